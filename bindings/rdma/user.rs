// SPDX-License-Identifier: GPL-2.0-only

//! A process's context, and the driver data that travels with its commands.

use crate::{
    mmap::{Mappings, MmapEntry, SharedPage},
    sys,
    umem::Umem,
};
use core::{marker::PhantomData, ops::Deref};
use kbase::dma::Domain;
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, error::to_result, prelude::*, sync::Arc};
use verbs_common::Access;
use zerocopy::Immutable;

/// The driver's part of a command from user space.
///
/// # Invariants
///
/// `udata` belongs to a command that the current task is running on `context` for all of `'a`, and
/// `mappings` and `dma` are that context's and its device's.
pub struct Udata<'a> {
    pub(crate) udata: *mut sys::ib_udata,
    pub(crate) context: *mut sys::ib_ucontext,
    pub(crate) mappings: &'a Arc<Mappings>,
    pub(crate) dma: &'a Domain,
    pub(crate) _command: PhantomData<&'a sys::ib_udata>,
}

impl Udata<'_> {
    /// Reads the request, of which the process must have sent at least `min_len` bytes.
    ///
    /// Missing bytes read as zero. Bytes beyond `T` must be zero, or this gives `EOPNOTSUPP`.
    pub fn read<T: FromBytes + IntoBytes>(&self, min_len: usize) -> Result<T> {
        let mut request = T::new_zeroed();
        let bytes = request.as_mut_bytes();
        // SAFETY: `udata` is valid by the invariants, and `bytes` is writable for its length.
        to_result(unsafe {
            sys::_ib_copy_validate_udata_in(
                self.udata,
                bytes.as_mut_ptr().cast(),
                bytes.len(),
                min_len,
            )
        })?;
        Ok(request)
    }

    /// Writes the response, cut or zero-filled to the size that the process expects.
    pub fn write<T: IntoBytes + Immutable>(&self, response: &T) -> Result {
        let bytes = response.as_bytes();
        // SAFETY: `udata` is valid by the invariants, and `bytes` is readable for its length.
        to_result(unsafe { sys::_ib_respond_udata(self.udata, bytes.as_ptr().cast(), bytes.len()) })
    }

    /// Pins `len` bytes of the process's memory, and maps them for the device.
    pub fn pin(&self, address: u64, len: u64, access: Access) -> Result<Umem> {
        // SAFETY: The context, and so its device, is alive while a command runs on it.
        unsafe { Umem::pin((*self.context).device, self.dma, address, len, access) }
    }

    /// Lets the process map `len` bytes of a BAR of the parent device, write-combining.
    ///
    /// `lease` is dropped once the entry is gone and the process has unmapped the range.
    pub fn mmap_io(
        &self,
        phys: u64,
        len: usize,
        lease: impl Send + Sync + 'static,
    ) -> Result<MmapEntry> {
        let lease = KBox::new(lease, GFP_KERNEL_ACCOUNT)?;
        // SAFETY: By the invariants.
        unsafe { Mappings::add_io(self.mappings, self.context, phys, len, lease) }
    }

    /// Maps the BAR again if [`crate::BarAccess`] has taken it away; `EIO` while it is suspended.
    ///
    /// Call it after creating a queue that the process will ring.
    pub fn restore_bar(&self) -> Result {
        // SAFETY: By the invariants.
        unsafe { self.mappings.restore_bar(self.context) }
    }

    /// Allocates a zeroed page that the process can map.
    pub fn mmap_page(&self) -> Result<(MmapEntry, SharedPage)> {
        let page = SharedPage::new()?;
        // SAFETY: By the invariants.
        let entry = unsafe { Mappings::add_page(self.mappings, self.context, page.clone()) }?;
        Ok((entry, page))
    }
}

/// Whether the current task may use what is kept back from ordinary users (`CAP_SYS_RESOURCE`).
pub fn may_use_reserves() -> bool {
    // SAFETY: It only reads the current task's credentials.
    unsafe { sys::rs_rdma_may_use_reserves() }
}

/// A command from a process that has opened the device.
pub struct User<'a, C> {
    pub(crate) udata: Udata<'a>,
    pub(crate) context: &'a C,
}

impl<'a, C> User<'a, C> {
    /// The process's context.
    pub fn context(&self) -> &'a C {
        self.context
    }
}

impl<'a, C> Deref for User<'a, C> {
    type Target = Udata<'a>;

    fn deref(&self) -> &Udata<'a> {
        &self.udata
    }
}
