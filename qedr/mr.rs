// SPDX-License-Identifier: GPL-2.0-only

//! Memory regions.

pub(crate) mod layout;
mod page_list;

use crate::{
    adapter::Adapter,
    context::Pd,
    provider::User,
    quota::Charge, //
};
use kbase::{
    debug::at_most,
    dma::BusAddr,
    refuse, //
};
use kernel::prelude::*;
use krdma::{
    Access,
    Details,
    MappedSg,
    NewMr,
    SgList,
    Umem,
    UserRegion, //
};
use page_list::PageList;
use qed_ops::{
    MemoryKey,
    MemoryKind,
    MemorySpec,
    RemoteAccess, //
};

/// The most pages in a fast registration: the largest table. No driver has made two levels work.
pub(crate) const MAX_FAST_PAGES: u32 = 8192;

enum Backing {
    User {
        pages: PageList,
        page_size: u64,
        _memory: Umem,
        _charge: Charge,
    },
    Fast(PageList),
    Dma,
}

pub(crate) struct Mr {
    /// Dropped first: the firmware lets go before the memory is unpinned.
    _key: KBox<dyn MemoryKey>,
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
        let key = adapter.ops.register_memory(&MemorySpec {
            pd: pd.id(),
            kind,
            local_write: access.contains(Access::LOCAL_WRITE),
            remote: remote_access(access),
        })?;
        Ok(NewMr {
            key: key.key(),
            mr: Self { _key: key, backing },
        })
    }

    pub(crate) fn for_user(
        adapter: &Adapter,
        pd: &Pd,
        region: UserRegion,
        user: &User<'_>,
    ) -> Result<NewMr<Self>> {
        // The firmware is never told of the flag, which only address 0 makes true anyway.
        let is_rebased = region.access.contains(Access::ZERO_BASED) && region.iova != 0;
        if is_rebased || region.access.contains(Access::ON_DEMAND) {
            return Err(refuse!(
                EOPNOTSUPP,
                "the region is zero-based or paged on demand"
            ));
        }
        let length = at_most(
            "the region's length",
            region.length,
            adapter.limits.max_mr_size,
        )?;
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
        let mut blocks = memory.blocks(page_size)?;
        let pages = PageList::new(adapter.ops.dma(), blocks.len())?;
        let mut filler = pages.filler()?;
        blocks.try_for_each(|page| filler.push(page))?;

        let kind = MemoryKind::Pages {
            iova: region.iova,
            length: region.length,
            page_shift: page_size.trailing_zeros() as u8,
            table: pages.table(),
        };
        let backing = Backing::User {
            pages,
            page_size,
            _memory: memory,
            _charge: charge,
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
        let pages = PageList::new(adapter.ops.dma(), max_pages as usize)?;
        let kind = MemoryKind::FastRegistration {
            two_level: pages.table().two_level,
            table_shift: pages.table().table_shift,
        };
        Self::register(adapter, pd, Access::NONE, kind, Backing::Fast(pages))
    }

    pub(crate) fn describe(&self, out: &mut Details<'_>) -> Result {
        match &self.backing {
            Backing::User {
                pages, page_size, ..
            } => {
                out.text(c"kind", c"user")?;
                out.number(c"page_size", *page_size)?;
                pages.describe(out)
            }
            Backing::Fast(pages) => {
                out.text(c"kind", c"fast")?;
                pages.describe(out)
            }
            Backing::Dma => out.text(c"kind", c"dma"),
        }
    }

    fn fast_pages(&self) -> Result<&PageList> {
        match &self.backing {
            Backing::Fast(pages) => Ok(pages),
            Backing::User { .. } | Backing::Dma => Err(EINVAL),
        }
    }

    /// Where the firmware finds the pages of a fast-registration region.
    pub(crate) fn fast_page_list(&self) -> Result<BusAddr> {
        Ok(self.fast_pages()?.table().base)
    }

    /// Fills a fast-registration region with as much of `list` as fits.
    pub(crate) fn map(&self, adapter: &Adapter, list: SgList<'_>) -> Result<MappedSg> {
        let pages = self.fast_pages()?;
        let page_size = u64::from(list.page_size());
        if !page_size.is_power_of_two() || page_size & adapter.limits.page_sizes == 0 {
            return Err(refuse!(EINVAL, "there are no pages of {page_size} bytes"));
        }
        let mut filler = pages.filler()?;
        list.for_each_page(move |page| filler.push(BusAddr::new(page)))
    }
}
