// SPDX-License-Identifier: GPL-2.0-only

//! The objects of an RDMA device, each with the part of it that lasts only as long as the firmware.
//!
//! When the firmware stops, every object loses that part. Its owner is left with a dead handle,
//! which sends no ramrod. A lasting object gets the part again when the firmware next starts.
//!
//! An object's lock is held across its own ramrods, but never while user memory is touched or I/O
//! is started to free memory. So stopping the firmware cannot end up waiting for I/O that goes
//! through this port.

use crate::{iwarp::Manager, rdma::RdmaResources};
use core::ops::Deref;
use kbase::NoIo;
use kernel::{
    new_mutex, new_spinlock,
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::{
        atomic::{Acquire, Atomic, Release},
        Arc, Mutex, SpinLock,
    },
};

/// One run of the RDMA firmware.
pub(super) struct Firmware {
    pub(super) rdma: Arc<RdmaResources>,
    /// Present if the port speaks iWARP.
    pub(super) manager: Option<Manager>,
    /// Whether verbs may use it.
    is_open: Atomic<bool>,
}

impl Firmware {
    pub(super) fn new(rdma: Arc<RdmaResources>, manager: Option<Manager>) -> Self {
        Self {
            rdma,
            manager,
            is_open: Atomic::new(false),
        }
    }

    pub(super) fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Release);
    }

    fn is_usable(&self) -> bool {
        self.is_open.load(Acquire) && !self.rdma.function.hw.is_halted()
    }
}

/// The kinds of object. Each may refer to those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Tid,
    Cq,
    Srq,
    Datagrams,
    UdQp,
    Qp,
    Listener,
}

/// The part of an object that outlasts the firmware.
pub(super) trait Params: Send + Sync + 'static {
    /// The other part. Dropping it destroys the object in the firmware.
    type Live: Send + Unpin;
    const KIND: Kind;

    /// Whether the object is made again after a restart.
    fn is_lasting(&self) -> bool;

    fn create(&self, firmware: &Firmware) -> Result<Self::Live>;
}

enum State<L> {
    Live(L),
    Stopped,
    /// Its owner is done with it.
    Closed,
}

#[pin_data]
struct Object<P: Params> {
    params: P,
    #[pin]
    state: Mutex<State<P::Live>>,
}

trait AnyObject: Send + Sync {
    fn stop(&self, is_halted: bool);
    fn restore(&self, firmware: &Firmware) -> Result;
}

impl<P: Params> AnyObject for Object<P> {
    fn stop(&self, is_halted: bool) {
        // The lock's holder may get no CPU, and a halted device has let go of everything.
        let state = match is_halted && !self.params.is_lasting() {
            true => self.state.try_lock(),
            false => Some(self.state.lock()),
        };
        if let Some(mut state) = state.filter(|state| matches!(**state, State::Live(_))) {
            *state = State::Stopped;
        }
    }

    fn restore(&self, firmware: &Firmware) -> Result {
        if self.params.is_lasting() {
            let mut state = self.state.lock();
            if matches!(*state, State::Stopped) {
                *state = State::Live(self.params.create(firmware)?);
            }
        }
        Ok(())
    }
}

/// An object's kind and address.
type Key = (Kind, usize);

struct Table {
    firmware: Option<Arc<Firmware>>,
    objects: RBTree<Key, Arc<dyn AnyObject>>,
    qps: u32,
}

#[pin_data]
pub(super) struct Objects {
    #[pin]
    table: SpinLock<Table>,
}

impl Objects {
    pub(super) fn new() -> Result<Arc<Self>> {
        let table = Table {
            firmware: None,
            objects: RBTree::new(),
            qps: 0,
        };
        Arc::pin_init(
            pin_init!(Self { table <- new_spinlock!(table) }),
            GFP_KERNEL,
        )
    }

    pub(super) fn set_firmware(&self, firmware: Option<Arc<Firmware>>) {
        let last = core::mem::replace(&mut self.table.lock().firmware, firmware);
        drop(last);
    }

    /// The firmware, even while it starts or stops.
    pub(super) fn any_firmware(&self) -> Option<Arc<Firmware>> {
        self.table.lock().firmware.clone()
    }

    /// The firmware, or `EIO` if verbs cannot use it now.
    pub(super) fn firmware(&self) -> Result<Arc<Firmware>> {
        self.any_firmware().filter(|it| it.is_usable()).ok_or(EIO)
    }

    /// Queue pairs, dead ones included.
    pub(super) fn qps(&self) -> u32 {
        self.table.lock().qps
    }

    /// Calls `visit` for each object of `kind`, without the table's lock.
    fn for_each(&self, kind: Kind, visit: impl Fn(&dyn AnyObject) -> Result) -> Result {
        let first_from = |address| {
            let table = self.table.lock();
            let cursor = table.objects.cursor_lower_bound(&(kind, address))?;
            let (&(found, address), object) = cursor.current();
            (found == kind).then(|| (address, object.clone()))
        };
        let mut from = 0;
        while let Some((address, object)) = first_from(from) {
            visit(&*object)?;
            from = address + 1;
        }
        Ok(())
    }

    /// Takes every object out of the firmware, which must be closed to verbs.
    pub(super) fn stop_all(&self, firmware: &Firmware) {
        use Kind::*;
        let hw = &firmware.rdma.function.hw;
        for kind in [Listener, Qp, UdQp, Datagrams, Srq, Cq, Tid] {
            let _ = self.for_each(kind, |object| {
                object.stop(hw.is_halted());
                Ok(())
            });
        }
    }

    /// Makes the lasting objects of `kinds` again.
    pub(super) fn restore(&self, firmware: &Firmware, kinds: &[Kind]) -> Result {
        let restore = |&kind| self.for_each(kind, |object| object.restore(firmware));
        kinds.iter().try_for_each(restore)
    }
}

/// An object as its owner holds it. Dropping it destroys the object.
pub(super) struct Handle<P: Params> {
    objects: Arc<Objects>,
    object: Arc<Object<P>>,
}

impl<P: Params> Handle<P> {
    /// Adds an object that is not in the firmware yet.
    ///
    /// Only after this may a verb look whether the firmware is open. A stop or a start that comes
    /// in between then finds the object.
    pub(super) fn new(objects: &Arc<Objects>, params: P) -> Result<Self> {
        let object = pin_init!(Object::<P> {
            params,
            state <- new_mutex!(State::Stopped),
        });
        let this = Self {
            objects: objects.clone(),
            object: Arc::pin_init(object, GFP_KERNEL_ACCOUNT)?,
        };
        let object: Arc<dyn AnyObject> = this.object.clone();
        let node = RBTreeNode::new(this.key(), object, GFP_KERNEL_ACCOUNT)?;
        let mut table = objects.table.lock();
        table.objects.insert(node);
        table.qps += Self::QPS;
        Ok(this)
    }

    const QPS: u32 = matches!(P::KIND, Kind::Qp | Kind::UdQp) as u32;

    /// Adds an object, and creates it in the firmware.
    pub(super) fn create(objects: &Arc<Objects>, params: P) -> Result<Self> {
        let this = Self::new(objects, params)?;
        this.start_from_params()?;
        Ok(this)
    }

    pub(super) fn start_from_params(&self) -> Result {
        self.start(|firmware| self.object.params.create(firmware))
    }

    /// Has `create` put the object into the firmware, unless a restart has just done that.
    pub(super) fn start(&self, create: impl FnOnce(&Firmware) -> Result<P::Live>) -> Result {
        let _no_io = NoIo::enter();
        let mut state = self.object.state.lock();
        if matches!(*state, State::Stopped) {
            *state = State::Live(create(&*self.objects.firmware()?)?);
        }
        Ok(())
    }

    /// Calls `f` with the firmware's part, or with `None` if the object is dead.
    pub(super) fn with<R>(&self, f: impl FnOnce(Option<&P::Live>) -> R) -> R {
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
        if P::KIND == Kind::Listener {
            drop(state);
        }
        drop(last);
    }

    fn key(&self) -> Key {
        (P::KIND, Arc::as_ptr(&self.object).addr())
    }
}

impl<P: Params> Deref for Handle<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.object.params
    }
}

impl<P: Params> Drop for Handle<P> {
    fn drop(&mut self) {
        self.close();
        let mut table = self.objects.table.lock();
        if table.objects.remove(&self.key()).is_some() {
            table.qps -= Self::QPS;
        }
    }
}
