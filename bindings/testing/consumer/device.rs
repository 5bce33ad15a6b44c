// SPDX-License-Identifier: GPL-2.0-only

//! A device, its protection domain, and the objects that requests may name.

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use kernel::error::from_err_ptr;
use kernel::new_mutex;
use kernel::prelude::*;
use kernel::sync::Mutex;
use kernel::types::Opaque;

use crate::sys;

/// What a device can do.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Buffers in a request.
    pub max_sge: u32,
    /// Requests in a queue.
    pub max_qp_wr: u32,
    /// Pages in a fast registration.
    pub max_fast_reg_pages: u32,
    /// Completion vectors.
    pub comp_vectors: u32,
    /// Whether it speaks iWARP rather than RoCE.
    pub iwarp: bool,
    /// Whether it has atomics.
    pub atomics: bool,
}

/// An object that a queue may use until that is destroyed.
pub(crate) enum Kept {
    Memory(KBox<sys::rs_consumer_memory>),
    Mr(*mut sys::ib_mr),
    Ah(*mut sys::ib_ah),
}

/// # Invariants
///
/// `raw` is a device that we hold a reference to, `pd` is our PD on it, and we own what is `kept`.
#[pin_data(PinnedDrop)]
struct Opened {
    raw: NonNull<sys::ib_device>,
    pd: *mut sys::ib_pd,
    #[pin]
    kept: Mutex<KVec<Kept>>,
}

// SAFETY: Verbs may be called from any thread.
unsafe impl Sync for Opened {}

#[pinned_drop]
impl PinnedDrop for Opened {
    fn drop(self: Pin<&mut Self>) {
        let mut kept = self.kept.lock();
        let ours = kept.iter().filter(|kept| !matches!(kept, Kept::Memory(_)));
        // SAFETY: The PD is valid.
        if unsafe { sys::rs_consumer_pd_is_used(self.pd, ours.count() as c_int) } {
            // A queue was leaked and may still use any of these objects, so leak them too.
            return core::mem::forget(core::mem::take(&mut *kept));
        }
        let (device, no_udata) = (self.raw.as_ptr(), ptr::null_mut());
        // SAFETY: All is ours, and no queue is left to use it. A region goes before its memory,
        // which is older.
        unsafe {
            while let Some(object) = kept.pop() {
                match object {
                    Kept::Memory(memory) => sys::rs_consumer_free(device, &*memory),
                    Kept::Mr(mr) => _ = sys::ib_dereg_mr_user(mr, no_udata),
                    Kept::Ah(ah) => {
                        sys::rdma_destroy_ah_user(ah, sys::RDMA_DESTROY_AH_SLEEPABLE, no_udata);
                    }
                }
            }
            sys::ib_dealloc_pd_user(self.pd, no_udata);
            sys::ib_device_put(device);
        }
    }
}

/// An open device. No two share a lifetime `'d`, so their objects cannot be mixed up.
#[derive(Clone, Copy)]
pub struct Device<'d>(&'d Opened, PhantomData<fn(&'d ()) -> &'d ()>);

impl Device<'_> {
    /// Runs `work` on the RDMA device of the interface `netdev`, whose removal waits meanwhile.
    pub fn with<T>(netdev: &CStr, work: impl FnOnce(Device<'_>) -> Result<T>) -> Result<T> {
        let place = KBox::<Opened>::new_uninit(GFP_KERNEL)?;
        // SAFETY: `netdev` is a C string.
        let raw = unsafe { sys::rs_consumer_device_get(netdev.as_char_ptr()) };
        let raw = NonNull::new(raw).ok_or(ENODEV)?;
        // SAFETY: We hold a reference to the device, and give it back only on failure.
        let pd = unsafe {
            from_err_ptr(sys::rs_consumer_alloc_pd(raw.as_ptr()))
                .inspect_err(|_| sys::ib_device_put(raw.as_ptr()))?
        };
        let opened = place.write_pin_init(pin_init!(Opened {
            raw,
            pd,
            kept <- new_mutex!(KVec::new()),
        }))?;
        work(Device(&opened, PhantomData))
    }

    /// What it can do.
    pub fn limits(self) -> Limits {
        // SAFETY: The device is valid, and zero is valid for the numbers that the call fills in.
        let limits = unsafe {
            let mut limits = core::mem::zeroed();
            sys::rs_consumer_limits(self.raw(), &mut limits);
            limits
        };
        Limits {
            max_sge: limits.max_sge,
            max_qp_wr: limits.max_qp_wr,
            max_fast_reg_pages: limits.max_fast_reg_pages,
            comp_vectors: limits.comp_vectors,
            iwarp: limits.iwarp,
            atomics: limits.atomics,
        }
    }

    /// Runs `work`, which can ask whether the device has reported a fatal error since.
    pub fn watching<T>(self, work: impl FnOnce(&dyn Fn() -> bool) -> T) -> T {
        let place = Opaque::<sys::rs_consumer_watch>::uninit();
        let watch = place.get();
        // SAFETY: The device is valid. The watch stays in place until it is unregistered below.
        unsafe { sys::rs_consumer_watch_start(self.raw(), watch) };
        // SAFETY: The watch has been started, and outlives the closure.
        let result = work(&|| unsafe { sys::rs_consumer_watch_has_failed(watch) });
        // SAFETY: The handler is registered. On return it no longer runs.
        unsafe { sys::ib_unregister_event_handler(&raw mut (*watch).handler) };
        result
    }

    pub(crate) fn raw(self) -> *mut sys::ib_device {
        self.0.raw.as_ptr()
    }

    pub(crate) fn pd(self) -> *mut sys::ib_pd {
        self.0.pd
    }

    /// Keeps what `create` makes until the device is closed.
    ///
    /// # Safety
    ///
    /// `create` returns a new object of this device and its PD, which nothing else destroys.
    pub(crate) unsafe fn keep<T>(self, create: impl FnOnce() -> Result<(Kept, T)>) -> Result<T> {
        let mut kept = self.0.kept.lock();
        kept.reserve(1, GFP_KERNEL)?;
        let (object, handle) = create()?;
        kept.push_within_capacity(object).map_err(|_| ENOMEM)?;
        Ok(handle)
    }
}
