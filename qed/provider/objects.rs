// SPDX-License-Identifier: GPL-2.0-only

//! The objects of an RDMA device, each with the part of it that lasts only as long as the firmware.
//!
//! When the firmware stops, every object loses that part. Its owner is left with a dead handle,
//! which sends no ramrod. A lasting object gets the part again when the firmware next starts.
//!
//! An object's lock is held across its own ramrods, but never while user memory is touched or I/O
//! is started to free memory. So stopping the firmware cannot end up waiting for I/O that goes
//! through this port.

use crate::{iwarp::Cm, rdma::RdmaResources};
use kbase::{
    registry::{Members, Registered, Registry},
    NoIo,
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex, new_spinlock,
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic},
        Arc, Mutex, SpinLock,
    },
};

/// One run of the RDMA firmware.
pub(super) struct Firmware {
    pub(super) rdma: Arc<RdmaResources>,
    /// Present if the port speaks iWARP.
    pub(super) cm: Option<Arc<Cm>>,
    /// Whether verbs may use it.
    pub(super) is_open: Atomic<bool>,
}

/// The kinds of object. Each may refer to those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Tid,
    Cq,
    Srq,
    Datagrams,
    UdQp,
    Qp,
    Listener,
}

enum State<L> {
    Live(L),
    Stopped,
    /// Its owner has destroyed it, so no restart makes it again.
    Closed,
}

/// Puts an object into the firmware. Dropping the result takes it out again.
pub(super) trait Create<L>: Fn(&Firmware) -> Result<L> + Send + Sync + 'static {}
impl<L, F: Fn(&Firmware) -> Result<L> + Send + Sync + 'static> Create<L> for F {}

#[pin_data]
struct Object<L, F> {
    create: F,
    /// Whether the object is made again after a restart.
    is_lasting: bool,
    #[pin]
    state: Mutex<State<L>>,
}

trait AnyObject: Send + Sync {
    fn stop(&self, is_halted: bool);
    fn restore(&self, firmware: &Firmware) -> Result;
}

impl<L: Send + Unpin, F: Create<L>> AnyObject for Object<L, F> {
    fn stop(&self, is_halted: bool) {
        // After a halt, do not wait for the lock: its holder may be preempted, and the device does
        // no more DMA.
        let state = match is_halted && !self.is_lasting {
            true => self.state.try_lock(),
            false => Some(self.state.lock()),
        };
        if let Some(mut state) = state.filter(|state| matches!(**state, State::Live(_))) {
            *state = State::Stopped;
        }
    }

    fn restore(&self, firmware: &Firmware) -> Result {
        if self.is_lasting {
            let mut state = self.state.lock();
            if matches!(*state, State::Stopped) {
                *state = State::Live((self.create)(firmware)?);
            }
        }
        Ok(())
    }
}

#[pin_data]
pub(super) struct Objects {
    #[pin]
    firmware: SpinLock<Option<Arc<Firmware>>>,
    by_kind: [Registry<dyn AnyObject>; Kind::Listener as usize + 1],
}

impl Objects {
    pub(super) fn new() -> impl PinInit<Self, Error> {
        let registry = |_| Registry::new(new_spinlock!(Members::default()));
        try_pin_init!(Self {
            firmware <- new_spinlock!(None),
        by_kind <- pin_init::init_array_from_fn(registry),
        })
    }

    pub(super) fn set_firmware(&self, firmware: Option<Arc<Firmware>>) {
        let last = core::mem::replace(&mut *self.firmware.lock(), firmware);
        drop(last);
    }

    /// The firmware, even while it starts or stops.
    pub(super) fn any_firmware(&self) -> Option<Arc<Firmware>> {
        self.firmware.lock().clone()
    }

    /// The firmware, or `EIO` if verbs cannot use it now.
    pub(super) fn firmware(&self) -> Result<Arc<Firmware>> {
        self.with_firmware(Arc::clone).ok_or(EIO)
    }

    /// Looks at that firmware under a spinlock.
    pub(super) fn with_firmware<R>(&self, look: impl FnOnce(&Arc<Firmware>) -> R) -> Option<R> {
        let is_usable =
            |it: &&Arc<Firmware>| it.is_open.load(Acquire) && !it.rdma.function.hw.is_halted();
        self.firmware.lock().as_ref().filter(is_usable).map(look)
    }

    /// Adds an object, and creates it in the firmware.
    pub(super) fn create<L: Send + Unpin + 'static, F: Create<L>, M>(
        &self,
        kind: Kind,
        is_lasting: bool,
        memory: M,
        create: F,
    ) -> Result<Handle<L, F, M>> {
        let handle = Handle::new(self, kind, is_lasting, memory, create)?;
        match handle.start(self, &handle.object.create) {
            // A listener made while the firmware is stopped starts with the next run: rdma_cm would
            // not ask again.
            Err(EIO) if kind == Kind::Listener => Ok(handle),
            outcome => outcome.map(|()| handle),
        }
    }

    /// The objects of `kind`, dead ones included.
    pub(super) fn count(&self, kind: Kind) -> u32 {
        self.by_kind.get(kind as usize).map_or(0, Registry::count)
    }

    /// Takes every object out of the firmware, which must be closed to verbs.
    pub(super) fn stop_all(&self, firmware: &Firmware) {
        for object in self.by_kind.iter().rev().flat_map(Registry::iter) {
            object.stop(firmware.rdma.function.hw.is_halted());
        }
    }

    /// Makes the lasting objects of `kinds` again.
    pub(super) fn restore(&self, firmware: &Firmware, kinds: &[Kind]) -> Result {
        let registries = kinds
            .iter()
            .filter_map(|&kind| self.by_kind.get(kind as usize));
        registries
            .flat_map(Registry::iter)
            .try_for_each(|object| object.restore(firmware))
    }
}

/// An object as its owner holds it. Its `Drop` destroys the object before any field goes.
pub(super) struct Handle<L: Unpin, F, M> {
    object: Arc<Object<L, F>>,
    kind: Kind,
    _registered: Registered<dyn AnyObject>,
    /// What the device may touch through the object. Only the handle holds that, since unpinning a
    /// process's pages can wait for I/O, and so must not be left to a recovery.
    pub(super) memory: M,
}

impl<L: Send + Unpin + 'static, F: Create<L>, M> Handle<L, F, M> {
    /// Adds an object that is not in the firmware yet.
    ///
    /// Only after this may a verb look whether the firmware is open. A stop or a start that comes
    /// in between then finds the object.
    pub(super) fn new(
        objects: &Objects,
        kind: Kind,
        is_lasting: bool,
        memory: M,
        create: F,
    ) -> Result<Self> {
        let object =
            pin_init!(Object::<L, F> { create, is_lasting, state <- new_mutex!(State::Stopped) });
        let object: Arc<Object<L, F>> = Arc::pin_init(object, GFP_KERNEL_ACCOUNT)?;
        let registry = objects.by_kind.get(kind as usize).ok_or(EINVAL)?;
        Ok(Self {
            _registered: registry.add(object.clone(), GFP_KERNEL)?,
            object,
            kind,
            memory,
        })
    }

    /// Has `create` put the object into the firmware, unless a restart has just done that.
    pub(super) fn start(
        &self,
        objects: &Objects,
        create: impl FnOnce(&Firmware) -> Result<L>,
    ) -> Result {
        let _no_io = NoIo::enter();
        let mut state = self.object.state.lock();
        if matches!(*state, State::Stopped) {
            *state = State::Live(create(&*objects.firmware()?)?);
        }
        Ok(())
    }
}

impl<L: Unpin, F, M> Handle<L, F, M> {
    /// Calls `f` with the firmware's part, or with `None` if the object is dead.
    pub(super) fn with<R>(&self, f: impl FnOnce(Option<&L>) -> R) -> R {
        let _no_io = NoIo::enter();
        match &*self.object.state.lock() {
            State::Live(live) => f(Some(live)),
            State::Stopped | State::Closed => f(None),
        }
    }

    /// Destroys the object in the firmware, for good.
    pub(super) fn close(&self) {
        let _no_io = NoIo::enter();
        let mut state = self.object.state.lock();
        let last = core::mem::replace(&mut *state, State::Closed);
        // A listener is not in the firmware, so a restart need not wait for its process.
        if self.kind == Kind::Listener {
            drop(state);
        }
        drop(last);
    }
}

impl<L: Unpin, F, M> Drop for Handle<L, F, M> {
    fn drop(&mut self) {
        self.close();
    }
}
