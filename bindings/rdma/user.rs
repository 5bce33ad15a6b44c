// SPDX-License-Identifier: GPL-2.0-only

//! A process's context, and the driver data that travels with its commands.

use core::marker::PhantomData;
use core::ops::Deref;

use kbase::dma::Domain;
use kernel::error::to_result;
use kernel::prelude::*;
use kernel::sync::Arc;
use zerocopy::Immutable;

use crate::device::state;
use crate::mmap::{Mappings, MmapEntry, SharedPage};
use crate::object::{errno, Object};
use crate::{sys, Access, Provider, Umem};

/// The driver's part of a command from user space.
///
/// # Invariants
///
/// `udata` belongs to a command that the current task is running on `context` for all of `'a`, and
/// `mappings` and `dma` are that context's and its device's.
pub struct Udata<'a> {
    udata: *mut sys::ib_udata,
    context: *mut sys::ib_ucontext,
    mappings: &'a Arc<Mappings>,
    dma: &'a Domain,
    _command: PhantomData<&'a sys::ib_udata>,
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
pub struct User<'a, P: Provider> {
    udata: Udata<'a>,
    context: &'a P::Context,
}

impl<'a, P: Provider> User<'a, P> {
    /// # Safety
    ///
    /// `udata` is null, or the argument of a create verb of `P` that runs for all of `'a`.
    pub(crate) unsafe fn new(udata: *mut sys::ib_udata) -> Option<Self> {
        if udata.is_null() {
            return None;
        }
        // SAFETY: A verb's `udata` is embedded in the command's attribute bundle.
        let context = unsafe { sys::rs_rdma_udata_context(udata) };
        // SAFETY: The core sets the context of a command that creates an object, and it outlives
        // the command.
        let (device, state) = unsafe {
            (
                state::<P>((*context).device),
                ContextObject::<P>::state(context),
            )
        };
        Some(Self {
            udata: Udata {
                udata,
                context,
                mappings: &state.mappings,
                dma: &device.dma,
                _command: PhantomData,
            },
            context: &state.driver,
        })
    }

    /// The process's context.
    pub fn context(&self) -> &'a P::Context {
        self.context
    }
}

impl<'a, P: Provider> Deref for User<'a, P> {
    type Target = Udata<'a>;

    fn deref(&self) -> &Udata<'a> {
        &self.udata
    }
}

struct ContextState<P: Provider> {
    driver: P::Context,
    mappings: Arc<Mappings>,
}

type ContextObject<P> = Object<sys::ib_ucontext, ContextState<P>>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_ucontext = ContextObject::<P>::SIZE;
    ops.alloc_ucontext = Some(alloc::<P>);
    ops.dealloc_ucontext = Some(dealloc::<P>);
    ops.disassociate_ucontext = Some(disassociate);
}

/// # Safety
///
/// Only for the core to call, as `alloc_ucontext` of a device of `P`'s.
unsafe extern "C" fn alloc<P: Provider>(
    context: *mut sys::ib_ucontext,
    udata: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core has set the new context's device, which is one of `P`'s.
        let device = unsafe { state::<P>((*context).device) };
        let mappings = Mappings::new(&device.bar_access)?;
        let driver = device
            .driver
            .alloc_context(&Udata {
                udata,
                context,
                mappings: &mappings,
                dma: &device.dma,
                _command: PhantomData,
            })
            .inspect_err(|_| mappings.remove_all())?;
        // SAFETY: The core allocated `size_ib_ucontext` bytes and has not published them.
        unsafe { ContextObject::<P>::attach(context, ContextState { driver, mappings }) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `dealloc_ucontext` of a device of `P`'s.
unsafe extern "C" fn dealloc<P: Provider>(context: *mut sys::ib_ucontext) {
    // SAFETY: This is the last use of a context that `alloc` set up.
    let state = unsafe { ContextObject::<P>::detach(context) };
    drop(state.driver);
    state.mappings.remove_all();
}

/// The core revokes the mappings itself. That this verb exists lets it do so at unbind, rather than
/// wait for every process to close the device.
extern "C" fn disassociate(_context: *mut sys::ib_ucontext) {}
