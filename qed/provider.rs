// SPDX-License-Identifier: GPL-2.0-only

//! The implementation of the interface to the RDMA driver, on top of all other layers.
//!
//! The auxiliary device, and the RDMA device on it, last as long as the binding. Each load of the
//! function starts the RDMA firmware under them again. Only a load with another transport or other
//! limits needs new ones.

mod counters;
mod device;
mod handles;
mod notifier;
mod objects;
mod run;

use crate::{function::Function, rdma::Limits};
use device::Device;
use kbase::auxiliary::Child;
use kernel::{
    new_mutex, new_spinlock,
    prelude::*,
    sync::{Arc, Mutex, SpinLock},
};
use qed_ops::{NetDevRef, Payload, RdmaFunction, RdmaOps};

#[derive(Clone)]
struct Load {
    function: Arc<Function>,
    /// `None` if the function has no RDMA.
    limits: Option<Limits>,
}

/// The outcome of the RDMA driver's last probe. The auxiliary bus does not report it.
#[derive(Clone)]
enum Bound {
    /// No driver has tried, or the function lacks what RDMA needs.
    No,
    Failed,
    To(Arc<Device>),
    /// The PCI driver is being unbound.
    Closed,
}

impl RdmaFunction for Auxiliary {
    fn start(&self) -> Result<Arc<dyn RdmaOps>> {
        let mut bound = self.bound.lock();
        if matches!(&*bound, Bound::To(device) if !device.is_closed()) {
            return Err(EBUSY);
        }
        let outcome = self.start_device();
        *bound = match &outcome {
            Ok(device) => Bound::To(device.clone()),
            // `ENOSPC` is permanent, so recovery must not retry.
            Err(ENOSPC) => Bound::No,
            Err(_) => Bound::Failed,
        };
        Ok(outcome?)
    }
}

/// How RDMA stands on the present load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// It runs, or nobody wants it.
    Started,
    Failed,
    /// It needs [`Auxiliary::register`].
    NeedsRegistration,
}

/// The auxiliary device of a function. It holds a reference to itself until [`Auxiliary::close`].
#[pin_data]
pub(crate) struct Auxiliary {
    netdev: NetDevRef,
    /// The load that RDMA may use.
    #[pin]
    load: SpinLock<Option<Load>>,
    #[pin]
    bound: Mutex<Bound>,
    /// Held while the RDMA core waits for consumers and processes, which may take any time.
    #[pin]
    child: Mutex<Option<Child<Payload>>>,
}

impl Auxiliary {
    pub(crate) fn new(netdev: NetDevRef) -> Result<Arc<Self>> {
        let auxiliary = pin_init!(Self {
            netdev,
            load <- new_spinlock!(None),
            bound <- new_mutex!(Bound::No),
            child <- new_mutex!(None),
        });
        Arc::pin_init(auxiliary, GFP_KERNEL)
    }

    fn load(&self) -> Option<Load> {
        let load = self.load.lock().clone();
        load.filter(|load| !load.function.hw.is_halted())
    }

    fn start_device(&self) -> Result<Arc<Device>> {
        let Load { function, limits } = self.load().ok_or(EIO)?;
        let limits = limits.ok_or(EOPNOTSUPP)?;
        if limits.attributes.vectors == 0 {
            dev_err!(function.hw.dev(), "no interrupt vector is left for RDMA\n");
            return Err(ENOSPC);
        }
        let device = Device::new(&function, limits, &self.netdev)?;
        device.follow(|| self.load()).map(|()| device)
    }

    /// Sets the load that RDMA may use. It waits for nothing, and acts at the next call below.
    pub(crate) fn set_function(&self, function: Option<Arc<Function>>) {
        let load = function.map(|function| Load {
            limits: Limits::of(&function),
            function,
        });
        let last = core::mem::replace(&mut *self.load.lock(), load);
        drop(last);
    }

    /// The load that RDMA may use, unless it has been halted.
    pub(crate) fn function(&self) -> Option<Arc<Function>> {
        self.load().map(|load| load.function)
    }

    /// Stops the RDMA firmware of a load that has ended, and starts that of the present one.
    ///
    /// It waits for no consumer, and for no process that is outside this module.
    pub(crate) fn follow(&self) -> Outcome {
        let bound = self.bound.lock().clone();
        let limits = self.load().map(|load| load.limits);
        let device = match bound {
            Bound::To(device) => device,
            Bound::No | Bound::Failed => return Outcome::NeedsRegistration,
            Bound::Closed => return Outcome::Failed,
        };
        let has_changed =
            limits.is_some_and(|limits| limits.as_ref() != Some(&device.pools.limits));
        match device.follow(|| self.load()) {
            Err(_) => Outcome::Failed,
            Ok(()) if has_changed || device.is_incomplete() => Outcome::NeedsRegistration,
            Ok(()) => Outcome::Started,
        }
    }

    /// Replaces the auxiliary device if it does not suit the present load. Its driver probes at
    /// once.
    pub(crate) fn register(self: &Arc<Self>) -> Result<Outcome> {
        let mut child = self.child.lock();

        let Some(Load { function, limits }) = self.load() else {
            return Ok(Outcome::Failed);
        };
        match self.follow() {
            Outcome::NeedsRegistration => *child = None,
            outcome => return Ok(outcome),
        }
        *self.bound.lock() = Bound::No;
        if limits.is_some() {
            let payload = Payload {
                function: self.clone(),
            };
            let (name, module) = (qed_ops::AUX_NAME, qed_ops::AUX_MODULE);
            *child = Some(Child::register(&function.hw.pci, name, module, payload)?);
        }
        Ok(match &*self.bound.lock() {
            Bound::Failed | Bound::Closed => Outcome::Failed,
            Bound::To(device) if device.is_incomplete() => Outcome::Failed,
            Bound::No | Bound::To(_) => Outcome::Started,
        })
    }

    /// Removes the auxiliary device for good.
    pub(crate) fn close(&self) {
        let mut child = self.child.lock();
        *child = None;
        *self.bound.lock() = Bound::Closed;
    }
}
