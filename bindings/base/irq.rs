// SPDX-License-Identifier: GPL-2.0-only

//! MSI-X vectors and their handlers.

use crate::{pci::Function, sys};
use core::marker::PhantomData;
use kernel::{
    container_of,
    error::to_result,
    fmt, new_spinlock,
    prelude::*,
    str::CString,
    sync::{Arc, SpinLock},
    types::Opaque,
};

/// Shows that a handler is running, and so that interrupts are off.
pub struct InHandler(PhantomData<*mut ()>);

/// Serves an interrupt in hard interrupt context.
pub trait Handler: Send + Sync {
    /// Called for each interrupt.
    fn handle(&self, context: &InHandler);
}

/// Starts to serve an interrupt in hard interrupt context, and goes on in a softirq if need be.
pub trait BhHandler: Send + Sync {
    /// Does a bounded amount of work, and says whether more remains.
    fn hard(&self) -> bool;

    /// Goes on in a softirq, and says whether more remains. Never runs twice at once.
    fn bottom_half(&self) -> bool;
}

/// Starts to serve an interrupt in hard interrupt context, and goes on in a thread if need be.
pub trait ThreadedHandler: Send + Sync {
    /// Does a bounded amount of work, and says whether to wake the thread.
    fn hard(&self) -> bool;

    /// Called in the thread, where it may sleep. Never runs twice at once.
    fn thread(&self);
}

/// # Invariants
///
/// The function has `len` MSI-X vectors, which this value owns.
struct Allocation {
    function: Function,
    len: u32,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let _config = self.function.lock_config();
        // SAFETY: The vectors are ours. Each `Irq` holds them, so none has a handler.
        unsafe { sys::pci_free_irq_vectors(self.function.as_raw()) };
    }
}

/// The MSI-X vectors of a function, freed once this is released or dropped and no [`Irq`] is left.
pub struct Vectors {
    allocation: Pin<KBox<SpinLock<Option<Arc<Allocation>>>>>,
    len: u32,
}

impl Vectors {
    /// Allocates between `min` and `max` vectors. Fails if the function has some already.
    pub fn alloc(function: &Function, min: u32, max: u32) -> Result<Self> {
        let len = {
            let _config = function.lock_config();
            // SAFETY: The device is valid and enabled, and the lock excludes other changes.
            unsafe { sys::pci_alloc_irq_vectors(function.as_raw(), min, max, sys::PCI_IRQ_MSIX) }
        };
        to_result(len)?;
        let allocation = Allocation {
            function: function.clone(),
            len: len.unsigned_abs(),
        };
        let allocation = Arc::new(allocation, GFP_KERNEL)?;
        Ok(Self {
            len: allocation.len,
            allocation: KBox::pin_init(new_spinlock!(Some(allocation)), GFP_KERNEL)?,
        })
    }

    /// Gives the vectors up ahead of the drop. Requests fail with `ENODEV` from then on.
    pub fn release(&self) {
        let allocation = self.allocation.lock().take();
        drop(allocation);
    }

    /// The number of vectors, which is at least one.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> u32 {
        self.len
    }

    /// Sends vector `index` to `handler`.
    pub fn request(
        &self,
        index: u32,
        name: fmt::Arguments<'_>,
        handler: Arc<dyn Handler>,
    ) -> Result<Irq> {
        self.connect(index, name, Target::Hard(handler))
    }

    /// Sends vector `index` to a handler with a bottom half.
    pub fn request_bh(
        &self,
        index: u32,
        name: fmt::Arguments<'_>,
        handler: Arc<dyn BhHandler>,
    ) -> Result<Irq> {
        self.connect(index, name, Target::Split(handler))
    }

    /// Sends vector `index` to a handler with a thread.
    pub fn request_threaded(
        &self,
        index: u32,
        name: fmt::Arguments<'_>,
        handler: Arc<dyn ThreadedHandler>,
    ) -> Result<Irq> {
        self.connect(index, name, Target::Threaded(handler))
    }

    fn connect(&self, index: u32, name: fmt::Arguments<'_>, target: Target) -> Result<Irq> {
        let vectors = self.allocation.lock().clone().ok_or(ENODEV)?;
        if index >= vectors.len {
            return Err(EINVAL);
        }
        // SAFETY: The device is valid, and has this vector.
        let number = unsafe { sys::pci_irq_vector(vectors.function.as_raw(), index) };
        to_result(number)?;
        let number = number.unsigned_abs();

        let thread = matches!(target, Target::Threaded(_)).then_some(Action::thread as Callback);
        let action = try_pin_init!(Action {
            // SAFETY: The slot is valid for writes, and pinned.
            work <- Opaque::ffi_init(|slot| unsafe {
                sys::rs_base_init_bh_work(slot, Some(Action::bottom_half))
            }),
            target,
            name: CString::try_from_fmt(name)?,
        });
        let action = KBox::pin_init(action, GFP_KERNEL)?;
        // SAFETY: The action and its name stay in place until `Irq` has freed the interrupt.
        to_result(unsafe {
            let name = action.name.as_char_ptr();
            sys::request_threaded_irq(
                number,
                Some(Action::interrupt),
                thread,
                0,
                name,
                action.cookie(),
            )
        })?;
        Ok(Irq {
            number,
            action,
            vectors,
        })
    }
}

type Callback = unsafe extern "C" fn(c_int, *mut c_void) -> sys::irqreturn_t;

enum Target {
    Hard(Arc<dyn Handler>),
    Split(Arc<dyn BhHandler>),
    Threaded(Arc<dyn ThreadedHandler>),
}

#[pin_data]
struct Action {
    #[pin]
    work: Opaque<sys::work_struct>,
    target: Target,
    name: CString,
}

// SAFETY: The workqueue functions may be called on `work` from any thread.
unsafe impl Send for Action {}
// SAFETY: As above.
unsafe impl Sync for Action {}

impl Action {
    fn cookie(&self) -> *mut c_void {
        core::ptr::from_ref(self).cast_mut().cast()
    }

    fn schedule(&self) {
        // SAFETY: The work is initialised, and `Irq` disables it before freeing it.
        unsafe { sys::rs_base_queue_bh_work(self.work.get()) };
    }

    /// # Safety
    ///
    /// `cookie` is that of a live `Action`.
    unsafe extern "C" fn interrupt(_: c_int, cookie: *mut c_void) -> sys::irqreturn_t {
        // SAFETY: The caller vouches for the cookie.
        let action = unsafe { &*cookie.cast::<Self>() };
        match &action.target {
            Target::Hard(handler) => handler.handle(&InHandler(PhantomData)),
            Target::Split(handler) => {
                if handler.hard() {
                    action.schedule();
                }
            }
            Target::Threaded(handler) => {
                if handler.hard() {
                    return sys::irqreturn::IRQ_WAKE_THREAD;
                }
            }
        }
        sys::irqreturn::IRQ_HANDLED
    }

    /// # Safety
    ///
    /// `cookie` is that of a live `Action`.
    unsafe extern "C" fn thread(_: c_int, cookie: *mut c_void) -> sys::irqreturn_t {
        // SAFETY: The caller vouches for the cookie.
        if let Target::Threaded(handler) = unsafe { &(*cookie.cast::<Self>()).target } {
            handler.thread();
        }
        sys::irqreturn::IRQ_HANDLED
    }

    /// # Safety
    ///
    /// `work` is that of a live `Action`.
    unsafe extern "C" fn bottom_half(work: *mut sys::work_struct) {
        // SAFETY: The caller vouches for the work.
        let action = unsafe { &*container_of!(Opaque::cast_from(work), Self, work) };
        if matches!(&action.target, Target::Split(handler) if handler.bottom_half()) {
            action.schedule();
        }
    }
}

/// A connected handler. Dropping it disconnects the handler and waits for it.
///
/// # Invariants
///
/// Interrupt `number` is requested with the cookie of `action`.
pub struct Irq {
    number: u32,
    action: Pin<KBox<Action>>,
    vectors: Arc<Allocation>,
}

impl Irq {
    /// The kernel's number for it.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Sleeps until the interrupts that have arrived are served, by both halves.
    pub fn synchronize(&self) {
        // SAFETY: The interrupt is ours, and the work is initialised.
        unsafe {
            sys::synchronize_irq(self.number);
            sys::flush_work(self.action.work.get());
        }
    }

    /// Runs the bottom half or the thread as if an interrupt had arrived. Any context.
    pub fn schedule(&self) {
        match self.action.target {
            // SAFETY: The interrupt is ours, with this cookie.
            Target::Threaded(_) => unsafe {
                sys::irq_wake_thread(self.number, self.action.cookie())
            },
            _ => self.action.schedule(),
        }
    }

    /// Steers the interrupt to the `nth` processor, counting those near the device first.
    pub fn set_affinity_hint(&self, nth: u32) {
        let node = self.vectors.function.numa_node();
        // SAFETY: The interrupt is ours, and the node is the device's.
        unsafe { sys::rs_base_irq_spread(self.number, nth, node) };
    }
}

impl Drop for Irq {
    fn drop(&mut self) {
        // SAFETY: The interrupt is ours by the invariant, and the work is initialised.
        unsafe {
            sys::rs_base_irq_clear_hint(self.number);
            sys::free_irq(self.number, self.action.cookie());
            sys::disable_work_sync(self.action.work.get());
        }
    }
}
