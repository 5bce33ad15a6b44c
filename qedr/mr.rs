// SPDX-License-Identifier: GPL-2.0-only

//! Memory regions.

use crate::{
    adapter::{Adapter, MAX_FAST_PAGES},
    context::{Pd, User},
    quota::Charge,
    user_pages::UserPages,
};
use kbase::{debug::at_most, dma::BusAddr, refuse};
use kernel::{prelude::*, sync::Arc};
use krdma::{Access, Details, MappedSg, NewMr, SgList, UserRegion};
use qed_ops::{
    DmaPages, MemoryKey, MemoryKind, MemorySpec, Owned, Pbl, PblLayout, RemoteAccess, MAX_MR_SIZE,
    MR_PAGE_SIZES,
};

enum Backing {
    User {
        layout: PblLayout,
        page_size: u64,
        _charge: Charge,
    },
    Fast(Arc<Pbl>),
    Dma,
}

pub(crate) struct Mr {
    _key: Owned<MemoryKey>,
    backing: Backing,
}

pub(crate) fn remote_access(access: Access) -> RemoteAccess {
    RemoteAccess {
        read: access.contains(Access::REMOTE_READ),
        write: access.contains(Access::REMOTE_WRITE),
        atomic: access.contains(Access::REMOTE_ATOMIC),
    }
}

impl Mr {
    fn register(
        adapter: &Adapter,
        pd: &Pd,
        access: Access,
        kind: MemoryKind,
        backing: Backing,
    ) -> Result<NewMr<Self>> {
        let key = adapter.ops.register_memory(MemorySpec {
            pd: pd.id(),
            kind,
            local_write: access.contains(Access::LOCAL_WRITE),
            remote: remote_access(access),
        })?;
        Ok(NewMr {
            key: key.id.0,
            mr: Self { _key: key, backing },
        })
    }

    pub(crate) fn for_user(
        adapter: &Adapter,
        pd: &Pd,
        region: UserRegion,
        user: &User<'_>,
    ) -> Result<NewMr<Self>> {
        // The firmware is not told that a region is zero-based, so the flag is accepted only at
        // address 0.
        let is_rebased = region.access.contains(Access::ZERO_BASED) && region.iova != 0;
        if is_rebased || region.access.contains(Access::ON_DEMAND) {
            return Err(refuse!(
                EOPNOTSUPP,
                "the region is zero-based or paged on demand"
            ));
        }
        let length = at_most("the region's length", region.length, MAX_MR_SIZE)?;
        at_most(
            "the region's address",
            region.iova,
            !length.saturating_sub(1),
        )?;

        let charge = adapter.quotas.mrs.charge()?;
        // An empty region has a page too, as with the C driver.
        let mut memory = user.pin(region.start, region.length.max(1), region.access)?;
        let page_size = memory.best_page_size(adapter.limits.region_page_sizes, region.iova);
        let page_size = page_size.ok_or_else(|| {
            refuse!(
                EINVAL,
                "address {:#x} and memory {:#x} differ within a page",
                region.iova,
                region.start
            )
        })?;
        let pages = UserPages::new(memory, page_size)?;
        let backing = Backing::User {
            layout: PblLayout::for_region(pages.count())?,
            page_size,
            _charge: charge,
        };
        let kind = MemoryKind::Pages {
            iova: region.iova,
            length: region.length,
            page_shift: page_size.trailing_zeros() as u8,
            pages,
        };
        Self::register(adapter, pd, region.access, kind, backing)
    }

    pub(crate) fn for_dma(adapter: &Adapter, pd: &Pd, access: Access) -> Result<NewMr<Self>> {
        Self::register(adapter, pd, access, MemoryKind::Dma, Backing::Dma)
    }

    pub(crate) fn for_fast_registration(
        adapter: &Adapter,
        pd: &Pd,
        max_pages: u32,
    ) -> Result<NewMr<Self>> {
        at_most("max_num_sg", max_pages, MAX_FAST_PAGES)?;
        let pbl = Pbl::new(
            adapter.ops.dma(),
            PblLayout::for_region(max_pages as usize)?,
        )?;
        let pbl = Arc::new(pbl, GFP_KERNEL)?;
        let kind = MemoryKind::FastRegistration(pbl.clone());
        Self::register(adapter, pd, Access::NONE, kind, Backing::Fast(pbl))
    }

    pub(crate) fn describe(&self, out: &mut Details<'_>) -> Result {
        let layout = match &self.backing {
            Backing::User {
                layout, page_size, ..
            } => {
                out.text(c"kind", c"user")?;
                out.number(c"page_size", *page_size)?;
                layout
            }
            Backing::Fast(pbl) => {
                out.text(c"kind", c"fast")?;
                pbl.layout()
            }
            Backing::Dma => return out.text(c"kind", c"dma"),
        };
        out.number(c"list_bytes", layout.bytes() as u64)
    }

    /// The PBL of a fast-registration region.
    pub(crate) fn fast_pbl(&self) -> Result<&Pbl> {
        match &self.backing {
            Backing::Fast(pbl) => Ok(pbl),
            Backing::User { .. } | Backing::Dma => Err(EINVAL),
        }
    }

    /// Fills a fast-registration region with as much of `list` as fits.
    pub(crate) fn map(&self, list: SgList<'_>) -> Result<MappedSg> {
        let page_size = u64::from(list.page_size());
        if !page_size.is_power_of_two() || page_size & MR_PAGE_SIZES == 0 {
            return Err(refuse!(EINVAL, "there are no pages of {page_size} bytes"));
        }
        let mut pbl = self.fast_pbl()?.writer()?;
        list.for_each_page(move |page| pbl.push(BusAddr::new(page)))
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/pbl.rs"]
mod tests;
