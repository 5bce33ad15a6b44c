// SPDX-License-Identifier: GPL-2.0-only

//! Memory regions and windows.

use crate::{
    adapter::{Adapter, MAX_FAST_PAGES},
    context::{Pd, User},
    quota::Charge,
    user_pages::UserPages,
};
use kbase::{debug::at_most, dma::BusAddr, refuse};
use kernel::{prelude::*, sync::Arc};
use krdma::{Access, Details, MappedSg, MrChange, NewMr, SgList, UserRegion};
use qed_ops::{
    DmaPages, MemoryKey, MemoryKind, MemorySpec, Owned, Pbl, PblLayout, RemoteAccess, MAX_MR_SIZE,
    MR_PAGE_SIZES,
};

/// What a process has registered.
struct Pinned {
    region: UserRegion,
    pages: Arc<UserPages>,
    layout: PblLayout,
    is_writable: bool,
}

enum Backing {
    User { pinned: Pinned, _charge: Charge },
    Fast(Arc<Pbl>),
    Dma,
}

pub(crate) struct Mr {
    /// `None` if registering it anew has failed.
    key: Option<Owned<MemoryKey>>,
    backing: Backing,
}

pub(crate) struct Mw {
    _key: Owned<MemoryKey>,
    _charge: Charge,
}

pub(crate) fn remote_access(access: Access) -> RemoteAccess {
    RemoteAccess {
        read: access.contains(Access::REMOTE_READ),
        write: access.contains(Access::REMOTE_WRITE),
        atomic: access.contains(Access::REMOTE_ATOMIC),
    }
}

fn spec(adapter: &Adapter, pd: &Pd, access: Access, kind: MemoryKind) -> MemorySpec {
    MemorySpec {
        pd: pd.id(),
        kind,
        local_write: access.contains(Access::LOCAL_WRITE),
        remote: remote_access(access),
        bindable: access.contains(Access::MW_BIND) && adapter.limits.windows,
        preferred: None,
    }
}

/// Whether the core pins memory with these rights for writing.
fn is_writable(access: Access) -> bool {
    access.intersects(
        Access::LOCAL_WRITE | Access::REMOTE_WRITE | Access::REMOTE_ATOMIC | Access::MW_BIND,
    )
}

impl Pinned {
    /// It shares the pages of `same`, which has the same range, if those allow the access.
    fn new(
        adapter: &Adapter,
        region: UserRegion,
        same: Option<&Self>,
        user: &User<'_>,
    ) -> Result<Self> {
        // The firmware is not told that a region is zero-based, so the flag is accepted only at
        // address 0.
        let is_rebased = region.access.contains(Access::ZERO_BASED) && region.iova != 0;
        if is_rebased || region.access.contains(Access::ON_DEMAND) {
            return Err(refuse!(
                EOPNOTSUPP,
                "the region is zero-based or paged on demand"
            ));
        }
        let is_writable = is_writable(region.access);
        if let Some(same) = same.filter(|same| same.is_writable || !is_writable) {
            return Ok(Self {
                region,
                pages: same.pages.clone(),
                ..*same
            });
        }

        let length = at_most("the region's length", region.length, MAX_MR_SIZE)?;
        at_most(
            "the region's address",
            region.iova,
            !length.saturating_sub(1),
        )?;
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
        Ok(Self {
            region,
            layout: PblLayout::for_region(pages.count())?,
            pages,
            is_writable,
        })
    }

    fn kind(&self) -> MemoryKind {
        MemoryKind::Pages {
            iova: self.region.iova,
            length: self.region.length,
            page_shift: self.pages.page_size.trailing_zeros() as u8,
            pages: self.pages.clone(),
        }
    }
}

impl Mw {
    pub(crate) fn new(adapter: &Adapter, pd: &Pd) -> Result<NewMr<Self>> {
        if !adapter.limits.windows {
            return Err(refuse!(EOPNOTSUPP, "memory_windows is off"));
        }
        let _charge = adapter.quotas.mrs.charge()?;
        let _key =
            adapter
                .ops
                .register_memory(spec(adapter, pd, Access::NONE, MemoryKind::Window))?;
        Ok(NewMr {
            key: _key.id.0,
            mr: Self { _key, _charge },
        })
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
        let key = adapter
            .ops
            .register_memory(spec(adapter, pd, access, kind))?;
        Ok(NewMr {
            key: key.id.0,
            mr: Self {
                key: Some(key),
                backing,
            },
        })
    }

    pub(crate) fn for_user(
        adapter: &Adapter,
        pd: &Pd,
        region: UserRegion,
        user: &User<'_>,
    ) -> Result<NewMr<Self>> {
        let _charge = adapter.quotas.mrs.charge()?;
        let pinned = Pinned::new(adapter, region, None, user)?;
        Self::register(
            adapter,
            pd,
            region.access,
            pinned.kind(),
            Backing::User { pinned, _charge },
        )
    }

    /// Deregisters the region and registers it again, and returns its key. That stays the same,
    /// unless another region has taken it in between. Bad arguments change nothing.
    pub(crate) fn reregister(
        &mut self,
        adapter: &Adapter,
        pd: &Pd,
        change: MrChange,
        user: &User<'_>,
    ) -> Result<u32> {
        let Backing::User { pinned, .. } = &mut self.backing else {
            return Err(EINVAL);
        };
        let mut region = pinned.region;
        region.access = change.access.unwrap_or(region.access);
        if let Some(memory) = change.memory {
            (region.start, region.length, region.iova) = memory;
        }
        *pinned = Pinned::new(
            adapter,
            region,
            change.memory.is_none().then_some(pinned),
            user,
        )?;
        let mut spec = spec(adapter, pd, region.access, pinned.kind());
        spec.preferred = self.key.take().map(|old| old.id);
        Ok(self.key.insert(adapter.ops.register_memory(spec)?).id.0)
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
                pinned: Pinned { layout, pages, .. },
                ..
            } => {
                out.text(c"kind", c"user")?;
                out.number(c"page_size", pages.page_size)?;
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
