// SPDX-License-Identifier: GPL-2.0-only

//! The RDMA device as its driver sees it, from that driver's probe to its removal.

use super::{
    counters::Counters,
    handles::{Ll2Handle, QpHandle, SrqHandle},
    notifier::PortNotifier,
    objects::{Firmware, Kind, Objects},
    run::Run,
    Load,
};
use crate::{
    function::{Function, Watch},
    hw::{self, HaltObserver, Observing},
    ids::IdPool,
    iwarp,
    rdma::{self, CqParams, Limits, Pools, SrqParams, TidParams, TRAFFIC},
    roce::{Datagrams, UdParams, ROCE_ERRORS},
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed, Release},
        Arc, Mutex, MutexGuard,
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
    pub(super) pools: Pools,
    #[pin]
    objects: Objects,
    notifier: Arc<PortNotifier>,
    dma: Domain,
    netdev: NetDevRef,
    /// One id for each [`DatagramService`], so that its LL2 queue is opened only once.
    datagram_services: IdPool,
    /// Whether consumers may have missed objects that they make only once, such as the GSI QP.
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
            objects <- Objects::new(),
            notifier: PortNotifier::new(hw::map_doorbells(&function.hw.pci)?)?,
            dma: function.hw.dma.clone(),
            netdev: netdev.clone(),
            datagram_services: IdPool::new(0..2)?,
            is_incomplete: Atomic::new(false),
            is_registered: Atomic::new(false),
            life <- new_mutex!(Life::Stopped),
            counters <- new_mutex!(Counters::ZERO),
            iwarp_counters: Arc::new(iwarp::Counters::new(), GFP_KERNEL)?,
        });
        Arc::pin_init(device, GFP_KERNEL)
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(*self.life.lock(), Life::Closed)
    }

    /// Whether the device has to be registered anew, so that consumers make what they missed.
    pub(super) fn is_incomplete(&self) -> bool {
        self.is_incomplete.load(Relaxed)
    }

    /// Stops the firmware if its load has ended, and starts it on the present load, if there is
    /// one.
    pub(super) fn follow(&self, load: impl FnOnce() -> Option<Load>) -> Result {
        let mut life = self.life.lock();
        let load = load().filter(|load| load.limits.as_ref() == Some(&self.pools.limits));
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
        let (objects, notifier, own) = (&self.objects, &self.notifier, self.notifier.clone());
        let _watches = (
            function.monitor.watch(move |change| own.follow(change))?,
            function.hw.observe(notifier.clone())?,
        );
        let run = Run::new(function, &self.pools, &self.netdev, &self.iwarp_counters)
            .inspect_err(|_| function.contexts.release_rdma_pages())?;
        let firmware = run.firmware.clone();
        *life = Life::Running { run, _watches };
        self.counters.lock().restart(&firmware.rdma);
        objects.set_firmware(Some(firmware.clone()));

        notifier.report(PortEvent::Starting);
        objects.restore(&firmware, &[Kind::Tid, Kind::Cq, Kind::Srq])?;
        // This rings doorbells, which must not reach a function that is being reset.
        function.hw.while_running(|| notifier.started())?;
        // Open before a connection request can arrive, whose consumer will create a QP.
        firmware.is_open.store(true, Release);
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
            firmware.is_open.store(false, Release);
            self.notifier.stopping();
            self.counters.lock().update(&firmware.rdma);
            self.objects.stop_all(firmware);
            self.notifier.stopped();
            self.objects.set_firmware(None);
        }
        *life = next;
    }

    fn check_service(&self, service: DatagramService) -> Result {
        match (self.attributes().transport, service) {
            (Transport::Iwarp, _) => Err(EOPNOTSUPP),
            (_, DatagramService::Ud) if !self.pools.limits.kernel_ud => {
                Err(kbase::refuse!(EOPNOTSUPP, "kernel_ud is off"))
            }
            _ => Ok(()),
        }
    }

    fn read_counters(&self) -> MutexGuard<'_, Counters> {
        let mut counters = self.counters.lock();
        if let Ok(firmware) = self.objects.firmware() {
            counters.update(&firmware.rdma);
        }
        counters
    }
}

impl RdmaOps for Device {
    fn attributes(&self) -> &DeviceAttributes {
        &self.pools.limits.attributes
    }

    fn speed(&self) -> Option<u32> {
        self.objects
            .with_firmware(|it| it.rdma.function.monitor.link().speed_mbps)
    }

    fn set_port_events(&self, events: Arc<PortEvents>) {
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

    fn alloc_dpi(&self) -> Result<Dpi> {
        let (layout, id) = (&self.pools.limits.doorbells, rdma::take(&self.pools.dpis)?);
        Ok(Dpi {
            bar: self.notifier.bar.clone(),
            start: layout.base + layout.dpi_start + id.get() * layout.dpi_size,
            size: layout.dpi_size,
            wid_count: layout.wid_count,
            number: Owned::new(DpiId(id.get() as u16), id)?,
        })
    }

    fn alloc_pd(&self) -> Result<Owned<PdId>> {
        let id = rdma::take(&self.pools.pds)?;
        Owned::new(PdId(id.get() as u16), id)
    }

    fn alloc_xrcd(&self) -> Result<Owned<XrcdId>> {
        let id = rdma::take(&self.pools.xrcds)?;
        Owned::new(XrcdId(id.get() as u16), id)
    }

    fn register_memory(&self, spec: MemorySpec) -> Result<Owned<MemoryKey>> {
        let tid = TidParams::new(&self.pools, &self.dma, &spec)?;
        // Only kernel consumers have these keys, and they keep them in pools.
        let is_lasting = matches!(spec.kind, MemoryKind::FastRegistration(_) | MemoryKind::Dma);
        let key = MemoryKey(tid.key());
        let create = move |it: &Firmware| tid.create(&it.rdma.function);
        Owned::new(
            key,
            self.objects.create(Kind::Tid, is_lasting, spec, create)?,
        )
    }

    fn create_cq(&self, spec: CqSpec, events: Arc<dyn CqEvents>) -> Result<Owned<CqId>> {
        let cq = CqParams::new(&self.pools, &self.dma, &spec, events)?;
        let (id, dpi, vector, is_lasting) =
            (cq.id, spec.dpi.number.id, spec.vector, spec.is_lasting);
        let create = move |it: &Firmware| cq.create(&it.rdma, dpi, vector);
        Owned::new(id, self.objects.create(Kind::Cq, is_lasting, spec, create)?)
    }

    fn create_srq(&self, spec: SrqSpec, events: Arc<dyn SrqEvents>) -> Result<KBox<dyn Srq>> {
        let srq = SrqParams::new(&self.pools, &self.dma, &spec, events)?;
        let (id, is_lasting) = (srq.id, spec.is_lasting);
        let create = move |it: &Firmware| srq.create(&it.rdma);
        let handle = self.objects.create(Kind::Srq, is_lasting, spec, create)?;
        Ok(KBox::new(SrqHandle(id, handle), GFP_KERNEL_ACCOUNT)?)
    }

    fn create_qp(&self, spec: QpSpec, events: Arc<dyn QpEvents>) -> Result<Arc<dyn Qp>> {
        let qp = QpHandle::new(&self.objects, self.attributes().transport, spec, events)?;
        Ok(Arc::new(qp, GFP_KERNEL_ACCOUNT)?)
    }

    fn create_ud_qp(&self, lasting: bool) -> Result<Owned<QpNumber>> {
        self.check_service(DatagramService::Ud)?;
        let qp = UdParams::new(&self.objects.firmware()?.rdma)?;
        let (number, create) = (qp.number, move |it: &Firmware| qp.create(&it.rdma));
        Owned::new(
            number,
            self.objects.create(Kind::UdQp, lasting, (), create)?,
        )
    }

    fn open_datagrams(
        &self,
        spec: DatagramSpec,
        events: Arc<DatagramEvents>,
    ) -> Result<KBox<dyn DatagramHandle>> {
        let service = spec.service;
        self.check_service(service)?;
        let claim = self.datagram_services.claim(service as u32)?;
        let open = || -> Result<_> {
            let queue = Datagrams::new(&self.dma, claim, spec, events)?;
            let own = queue.clone();
            let create = move |firmware: &Firmware| Datagrams::open(&own, &firmware.rdma.function);
            let handle = self.objects.create(Kind::Datagrams, true, (), create)?;
            Ok(KBox::new(Ll2Handle(queue, handle), GFP_KERNEL)?)
        };
        let handle = open();
        // The MAD layer asks only once, and without the GSI QP no connection can be made.
        if handle.is_err() && service == DatagramService::Gsi {
            self.is_incomplete.store(true, Relaxed);
        }
        Ok(handle?)
    }

    fn copy(&self, from: BusAddr, to: BusAddr, len: u16) -> Result {
        let firmware = self.objects.firmware()?;
        firmware.rdma.function.hw.dmae_copy(from, to, len.into())
    }

    fn traffic(&self) -> Traffic {
        let [sent_bytes, sent_packets, received_bytes, received_packets] =
            self.read_counters().traffic.sums;
        Traffic {
            sent_bytes,
            sent_packets,
            received_bytes,
            received_packets,
        }
    }

    fn counters(&self, visit: &mut dyn FnMut(&'static CStr, u64)) {
        let (pools, objects, reading) = (&self.pools, &self.objects, self.read_counters());
        TRAFFIC
            .into_iter()
            .zip(reading.traffic.sums)
            .for_each(|(name, value)| visit(name, value));
        for (name, in_use) in [
            (c"doorbell_windows", pools.dpis.in_use()),
            (c"pds", pools.pds.in_use()),
            (c"cqs", pools.cqs.in_use()),
            (c"qps", objects.count(Kind::Qp) + objects.count(Kind::UdQp)),
            (c"srqs", pools.srq_places.in_use()),
            (c"mrs", pools.tids.in_use()),
        ] {
            visit(name, in_use.into());
        }
        if self.attributes().transport == Transport::Roce {
            ROCE_ERRORS
                .into_iter()
                .zip(reading.roce_errors.sums)
                .for_each(|(name, value)| visit(name, value));
        } else {
            let firmware = objects.any_firmware();
            let cm = firmware.as_ref().and_then(|it| it.cm.as_deref());
            self.iwarp_counters
                .read(cm)
                .for_each(|(name, value)| visit(name, value));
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
        offer: &ConnParams<'_>,
        events: Arc<ConnectionEvents>,
    ) -> Result {
        let firmware = self.objects.firmware()?;
        let cm = firmware.cm.as_ref().ok_or(EOPNOTSUPP)?;
        cm.connect(qp, route, offer, events)
    }

    fn listen(&self, spec: &ListenSpec, events: Arc<ListenerEvents>) -> Result<Owned<()>> {
        let spec = *spec;
        let create = move |firmware: &Firmware| {
            let cm = firmware.cm.as_ref().ok_or(EOPNOTSUPP)?;
            cm.listen(spec, events.clone())
        };
        Owned::new((), self.objects.create(Kind::Listener, true, (), create)?)
    }

    fn abort(&self, qp: QpNumber) {
        let firmware = self.objects.any_firmware();
        if let Some(cm) = firmware.as_ref().and_then(|it| it.cm.as_ref()) {
            cm.abort(qp);
        }
    }
}
