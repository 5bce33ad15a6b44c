// SPDX-License-Identifier: GPL-2.0-only

//! The RDMA device as its driver sees it, from that driver's probe to its removal.
//!
//! Lock order: `life`, an object, `counters`.

use super::{
    counters::Counters,
    handles::{ListenerParams, QpHandle},
    notifier::PortNotifier,
    objects::{Handle, Kind, Objects},
    run::Run,
    Loaded,
};
use crate::{
    function::{Function, Watch},
    hw::{self, HaltObserver, Observing},
    ids::IdPool,
    iwarp,
    rdma::{CqParams, DpiRange, Limits, Numbered, Pools, SrqParams, TidParams},
    roce::{Datagrams, UdParams},
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, Mutex,
    },
};
use qed_ops::*;

enum Life {
    Running {
        run: Run,
        _watches: (Watch, Observing),
    },
    Stopped,
    /// The RDMA driver is done with the device.
    Closed,
}

#[pin_data]
pub(super) struct Device {
    pools: Pools,
    objects: Arc<Objects>,
    notifier: Arc<PortNotifier>,
    dma: Domain,
    netdev: NetDevRef,
    /// Its ids are the rights to open the queue of each [`DatagramService`].
    datagram_services: IdPool,
    /// Whether consumers may have missed objects that they make only once, such as QP 1.
    is_incomplete: Atomic<bool>,
    /// Whether the RDMA driver's probe has ended well.
    is_registered: Atomic<bool>,
    #[pin]
    life: Mutex<Life>,
    #[pin]
    counters: Mutex<Counters>,
    iwarp_counters: Arc<iwarp::Counters>,
}

impl Device {
    pub(super) fn new(
        function: &Function,
        limits: Limits,
        netdev: &NetDevRef,
    ) -> Result<Arc<Self>> {
        let device = try_pin_init!(Self {
            pools: Pools::new(limits)?,
            objects: Objects::new()?,
            notifier: PortNotifier::new(hw::map_doorbells(&function.hw.pci)?)?,
            dma: function.hw.dma.clone(),
            netdev: netdev.clone(),
            datagram_services: IdPool::new(0..2)?,
            is_incomplete: Atomic::new(false),
            is_registered: Atomic::new(false),
            life <- new_mutex!(Life::Stopped),
            counters <- new_mutex!(Counters::default()),
            iwarp_counters: Arc::new(iwarp::Counters::default(), GFP_KERNEL)?,
        });
        Arc::pin_init(device, GFP_KERNEL)
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.pools.limits
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(*self.life.lock(), Life::Closed)
    }

    /// Whether only registering the device anew can make it whole.
    pub(super) fn is_incomplete(&self) -> bool {
        self.is_incomplete.load(Relaxed)
    }

    /// Stops the firmware if its load has ended, and starts it on the present load, if there is one.
    pub(super) fn follow(&self, loaded: &Loaded) -> Result {
        let mut life = self.life.lock();
        let load = loaded.get();
        let load = load.filter(|load| load.limits.as_ref() == Some(self.limits()));
        let function = load.map(|load| load.function);
        match (&*life, &function) {
            (Life::Closed, _) => return Ok(()),
            (Life::Running { run, .. }, Some(function))
                if Arc::ptr_eq(&run.firmware.rdma.function, function) =>
            {
                return Ok(())
            }
            _ => self.stop_firmware(&mut life, Life::Stopped),
        }
        let Some(function) = function else {
            return Ok(());
        };
        self.start_firmware(&mut life, &function)
            .inspect_err(|_| self.stop_firmware(&mut life, Life::Stopped))
    }

    fn start_firmware(&self, life: &mut Life, function: &Arc<Function>) -> Result {
        let (objects, notifier) = (&self.objects, &self.notifier);
        let _watches = (
            function.watch(notifier.clone())?,
            function.hw.observe(notifier.clone())?,
        );
        let run = Run::new(function, &self.pools, &self.netdev, &self.iwarp_counters)?;
        let firmware = run.firmware.clone();
        *life = Life::Running { run, _watches };
        self.counters.lock().restart(&firmware.rdma);
        objects.set_firmware(Some(firmware.clone()));

        notifier.report(PortEvent::Starting);
        objects.restore(&firmware, &[Kind::Tid, Kind::Cq, Kind::Srq])?;
        // This rings doorbells, which must not reach a function that is being reset.
        function.hw.while_running(|| notifier.started())?;
        // Open before a connection request can arrive, whose consumer will create a QP.
        firmware.set_open(true);
        objects.restore(&firmware, &[Kind::Datagrams, Kind::UdQp, Kind::Listener])?;
        notifier.report(PortEvent::Ready);
        Ok(())
    }

    fn stop_firmware(&self, life: &mut Life, next: Life) {
        if let Life::Running { run, .. } = life {
            let firmware = &run.firmware;
            if !self.is_registered.load(Relaxed) {
                self.is_incomplete.store(true, Relaxed);
            }
            firmware.set_open(false);
            self.notifier.stopping();
            self.counters.lock().update(&firmware.rdma);
            self.objects.stop_all(firmware);
            self.notifier.stopped();
            self.objects.set_firmware(None);
        }
        *life = next;
    }

    fn check_ud(&self) -> Result {
        match self.limits().kernel_ud {
            true => Ok(()),
            false => Err(kbase::refuse!(EOPNOTSUPP, "kernel_ud is off")),
        }
    }

    fn roce(&self) -> Result {
        match self.attributes().transport {
            Transport::Roce => Ok(()),
            Transport::Iwarp => Err(EOPNOTSUPP),
        }
    }

    fn read_counters(&self) -> super::counters::Reading {
        let mut counters = self.counters.lock();
        if let Ok(firmware) = self.objects.firmware() {
            counters.update(&firmware.rdma);
        }
        counters.total
    }
}

impl RdmaOps for Device {
    fn attributes(&self) -> &DeviceAttributes {
        &self.limits().attributes
    }

    fn port(&self) -> PortAttributes {
        let firmware = self.objects.firmware().ok();
        PortAttributes {
            is_running: firmware.is_some(),
            speed: firmware.map_or(0, |it| it.rdma.function.link().speed_mbps),
        }
    }

    fn set_port_events(&self, events: Arc<dyn PortEvents>) {
        self.notifier.direct_to(Some(events));
    }

    fn confirm_registration(&self) -> Result {
        let _life = self.life.lock();
        if self.is_incomplete() || self.objects.firmware().is_err() {
            return Err(EIO);
        }
        self.is_registered.store(true, Relaxed);
        Ok(())
    }

    fn dma(&self) -> &Domain {
        &self.dma
    }

    fn netdev(&self) -> &NetDevRef {
        &self.netdev
    }

    fn alloc_dpi(&self) -> Result<KBox<dyn Dpi>> {
        let dpi = DpiRange::new(&self.pools, &self.notifier.bar)?;
        Ok(KBox::new(dpi, GFP_KERNEL_ACCOUNT)?)
    }

    fn alloc_pd(&self) -> Result<KBox<dyn Pd>> {
        Ok(KBox::new(Numbered::pd(&self.pools)?, GFP_KERNEL_ACCOUNT)?)
    }

    fn alloc_xrcd(&self) -> Result<KBox<dyn Xrcd>> {
        Ok(KBox::new(Numbered::xrcd(&self.pools)?, GFP_KERNEL_ACCOUNT)?)
    }

    fn register_memory(&self, spec: &MemorySpec) -> Result<KBox<dyn MemoryKey>> {
        let key = TidParams::new(&self.pools, spec)?;
        Ok(KBox::new(
            Handle::create(&self.objects, key)?,
            GFP_KERNEL_ACCOUNT,
        )?)
    }

    fn create_cq(&self, spec: &CqSpec<'_>, events: Arc<dyn CqEvents>) -> Result<KBox<dyn Cq>> {
        let cq = CqParams::new(&self.pools, &self.dma, spec, events)?;
        Ok(KBox::new(
            Handle::create(&self.objects, cq)?,
            GFP_KERNEL_ACCOUNT,
        )?)
    }

    fn create_srq(&self, spec: &SrqSpec<'_>, events: Arc<dyn SrqEvents>) -> Result<KBox<dyn Srq>> {
        let srq = SrqParams::new(&self.pools, &self.dma, spec, events)?;
        Ok(KBox::new(
            Handle::create(&self.objects, srq)?,
            GFP_KERNEL_ACCOUNT,
        )?)
    }

    fn create_qp(&self, spec: &QpSpec<'_>, events: Arc<dyn QpEvents>) -> Result<KBox<dyn Qp>> {
        let qp = QpHandle::new(&self.objects, self.attributes().transport, spec, events)?;
        Ok(KBox::new(qp, GFP_KERNEL_ACCOUNT)?)
    }

    fn create_ud_qp(&self) -> Result<KBox<dyn UdQp>> {
        self.roce()?;
        self.check_ud()?;
        let qp = UdParams::new(&self.objects.firmware()?.rdma)?;
        Ok(KBox::new(
            Handle::create(&self.objects, qp)?,
            GFP_KERNEL_ACCOUNT,
        )?)
    }

    fn open_datagrams(
        &self,
        spec: &DatagramSpec,
        events: Arc<dyn DatagramEvents>,
    ) -> Result<KBox<dyn DatagramQueue>> {
        self.roce()?;
        if spec.service == DatagramService::Ud {
            self.check_ud()?;
        }
        let claim = self.datagram_services.claim(spec.service as u32)?;
        let queue = Datagrams::new(&self.dma, claim, spec, events)
            .and_then(|queue| Handle::create(&self.objects, queue));
        // The MAD layer asks only once, and without QP 1 no connection can be made.
        if queue.is_err() && spec.service == DatagramService::Gsi {
            self.is_incomplete.store(true, Relaxed);
        }
        Ok(KBox::new(queue?, GFP_KERNEL)?)
    }

    fn copy(&self, from: BusAddr, to: BusAddr, len: u16) -> Result {
        let firmware = self.objects.firmware()?;
        firmware.rdma.function.hw.dmae_copy(from, to, len.into())
    }

    fn iwarp(&self) -> Option<&dyn IwarpOps> {
        (self.attributes().transport == Transport::Iwarp).then_some(self)
    }

    fn traffic(&self) -> Traffic {
        self.read_counters().traffic
    }

    fn roce_errors(&self) -> [u32; ROCE_ERRORS.len()] {
        self.read_counters().roce_errors
    }

    fn usage(&self) -> Usage {
        let pools = &self.pools;
        Usage {
            dpis: pools.dpis.in_use(),
            pds: pools.pds.in_use(),
            cqs: pools.cqs.in_use(),
            qps: self.objects.qps(),
            srqs: pools.srqs.in_use() + pools.xrc_srqs.in_use(),
            keys: pools.tids.in_use(),
        }
    }

    fn stop(&self) {
        self.stop_firmware(&mut self.life.lock(), Life::Closed);
        self.notifier.direct_to(None);
    }
}

impl IwarpOps for Device {
    fn connect(
        &self,
        qp: QpNumber,
        route: &Route,
        offer: &Offer<'_>,
        events: Arc<dyn ConnectionEvents>,
    ) -> Result {
        let firmware = self.objects.firmware()?;
        let manager = firmware.manager.as_ref().ok_or(EOPNOTSUPP)?;
        manager.connect(qp, route, offer, events)
    }

    fn listen(
        &self,
        spec: &ListenSpec,
        events: Arc<dyn ListenerEvents>,
    ) -> Result<KBox<dyn Listener>> {
        let spec = *spec;
        let listener = Handle::new(&self.objects, ListenerParams { spec, events })?;
        match listener.start_from_params() {
            // It listens from the next start on. rdma_cm would not ask again.
            Ok(()) | Err(EIO) => Ok(KBox::new(listener, GFP_KERNEL)?),
            Err(error) => Err(error),
        }
    }

    fn abort(&self, qp: QpNumber) {
        let firmware = self.objects.any_firmware();
        if let Some(manager) = firmware.as_ref().and_then(|it| it.manager.as_ref()) {
            manager.abort(qp);
        }
    }

    fn counters(&self) -> [u64; IWARP_COUNTERS.len()] {
        let firmware = self.objects.any_firmware();
        let manager = firmware.as_ref().and_then(|it| it.manager.as_ref());
        self.iwarp_counters.read(manager)
    }
}
