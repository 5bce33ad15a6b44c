// SPDX-License-Identifier: GPL-2.0-only

//! The implementation of the interface to the RDMA driver, on top of all other layers.

mod relay;

use crate::{
    eth,
    function::{Function, Watch},
    hw::Cid,
    ids::{Id, IdPool},
    iwarp::{self, IwarpQp},
    mcp::Personality,
    rdma::{Cnqs, Engine, FirmwareCq, FirmwareSrq, Key, Numbered, Window},
    roce::{self, Datagrams, RoceQp, RoceUdQp},
};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, Mutex,
    },
};
use qed_hsi::rdma::RDMA_RAMROD_FUNC_CLOSE;
use qed_ops::*;
use relay::Relay;

/// Tells whether the RDMA driver has been left without a usable device. The bus keeps the outcome
/// of that driver's probe to itself.
#[derive(Clone)]
pub(crate) struct Setback(Arc<Atomic<bool>>);

impl Setback {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self(Arc::new(Atomic::new(false), GFP_KERNEL)?))
    }

    fn note(&self) {
        self.0.store(true, Relaxed);
    }

    pub(crate) fn has_happened(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The data of the function's auxiliary device.
pub(crate) fn payload(
    function: Arc<Function>,
    port: &eth::Port,
    setback: &Setback,
) -> Result<Payload> {
    let transport = match function.info.personality {
        Personality::Roce => Transport::Roce,
        Personality::Iwarp => Transport::Iwarp,
        Personality::Ethernet => return Err(EOPNOTSUPP),
    };
    let relay = Relay::new()?;
    let provider = Provider {
        _watches: (function.watch(relay.clone())?, port.watch(relay.clone())?),
        relay,
        function,
        netdev: port.netdev(),
        transport,
        run: IdPool::new(1)?,
        setback: setback.clone(),
    };
    Ok(Payload {
        function: Arc::new(provider, GFP_KERNEL)?,
    })
}

struct Provider {
    _watches: (Watch, eth::Watch),
    relay: Arc<Relay>,
    function: Arc<Function>,
    netdev: NetDevRef,
    transport: Transport,
    /// Its one id is the right to run the firmware.
    run: Arc<IdPool>,
    setback: Setback,
}

impl RdmaFunction for Provider {
    fn start(&self) -> Result<Arc<dyn RdmaOps>> {
        let claim = IdPool::alloc(&self.run).map_err(|_| EBUSY)?;
        self.start_firmware(claim).inspect_err(|&error| {
            self.function.contexts.release_rdma_pages();
            // A function without the resources for RDMA is as good as it gets.
            if error != ENOSPC {
                self.setback.note();
            }
        })
    }
}

impl Provider {
    fn start_firmware(&self, claim: Id) -> Result<Arc<dyn RdmaOps>> {
        let function = &self.function;
        let engine = Engine::new(function, self.transport)?;
        if engine.attributes.vectors == 0 {
            dev_err!(function.hw.dev(), "no interrupt vector is left for RDMA\n");
            return Err(ENOSPC);
        }
        let datagram_services = IdPool::new(2)?;

        let cnqs = Cnqs::new(&engine)?;
        let (manager, services) = match self.transport {
            Transport::Roce => {
                let _jobs = roce::start(&engine, &cnqs)?;
                (None, Services::Roce { _jobs })
            }
            Transport::Iwarp => {
                let (manager, _jobs) = iwarp::start(&engine, &cnqs, &self.netdev)?;
                (Some(manager), Services::Iwarp { _jobs })
            }
        };
        let run = Run {
            services: Some(services),
            engine: engine.clone(),
            cnqs,
            relay: self.relay.clone(),
            _claim: claim,
        };
        let ops = pin_init!(Ops {
            run <- new_mutex!(Some(run)),
            engine,
            netdev: self.netdev.clone(),
            datagram_services,
            manager,
            setback: self.setback.clone(),
        });
        Ok(Arc::<Ops>::pin_init(ops, GFP_KERNEL)?)
    }
}

/// What a protocol keeps going until the firmware has let go of all connections.
enum Services {
    Roce { _jobs: roce::Services },
    Iwarp { _jobs: iwarp::Services },
}

/// The firmware runs for as long as this value lives.
struct Run {
    engine: Arc<Engine>,
    services: Option<Services>,
    cnqs: Cnqs,
    relay: Arc<Relay>,
    _claim: Id,
}

impl Drop for Run {
    fn drop(&mut self) {
        let engine = &self.engine;
        let function = &engine.function;
        self.relay.direct_to(None);
        let left = engine.usage();
        if left.cqs + left.qps + left.srqs + left.keys > 0 {
            let _ = function.hw.halt(fmt!("RDMA stopped while in use"));
        }
        // A wait that fails has halted the device.
        if engine.attributes.transport == Transport::Iwarp {
            // A handshake ends only while the firmware still sees its segments.
            let _ = engine.releases.wait_for_all();
        }
        function.contexts.stop_rdma_search();
        if engine.attributes.transport == Transport::Roce {
            roce::accept_v1(&function.hw, false);
        }
        let _ = engine.releases.wait_for_all();
        self.services = None;
        let close = engine.command("RDMA_FUNC_CLOSE", RDMA_RAMROD_FUNC_CLOSE);
        function
            .spq
            .teardown(close, Cid(0), &self.cnqs.close_command());
        function.contexts.release_rdma_pages();
    }
}

#[pin_data]
struct Ops {
    #[pin]
    run: Mutex<Option<Run>>,
    engine: Arc<Engine>,
    netdev: NetDevRef,
    /// Its ids are the rights to open the queue of each [`DatagramService`].
    datagram_services: Arc<IdPool>,
    /// Present if the port speaks iWARP.
    manager: Option<iwarp::Manager>,
    setback: Setback,
}

impl Ops {
    /// The engine, if the firmware still runs.
    fn running(&self) -> Result<&Arc<Engine>> {
        self.run.lock().as_ref().map(|_| &self.engine).ok_or(ENODEV)
    }

    /// The same, if it speaks RoCE.
    fn roce(&self) -> Result<&Arc<Engine>> {
        match self.engine.attributes.transport {
            Transport::Roce => self.running(),
            Transport::Iwarp => Err(EOPNOTSUPP),
        }
    }
}

impl RdmaOps for Ops {
    fn attributes(&self) -> &DeviceAttributes {
        &self.engine.attributes
    }

    fn port(&self) -> PortAttributes {
        let link = self.engine.function.link();
        PortAttributes {
            link_up: link.up && self.netdev.is_running(),
            speed: link.speed_mbps,
            mtu: self.netdev.mtu().try_into().unwrap_or(u16::MAX),
            mac: self.netdev.mac(),
        }
    }

    fn set_port_events(&self, events: Option<Arc<dyn PortEvents>>) {
        if let Some(run) = self.run.lock().as_ref() {
            run.relay.direct_to(events);
        }
    }

    fn dma(&self) -> &Domain {
        &self.engine.function.hw.dma
    }

    fn netdev(&self) -> &NetDevRef {
        &self.netdev
    }

    fn alloc_doorbell_window(&self) -> Result<KBox<dyn DoorbellWindow>> {
        Ok(KBox::new(Window::new(self.running()?)?, GFP_KERNEL)?)
    }

    fn alloc_pd(&self) -> Result<KBox<dyn Pd>> {
        Ok(KBox::new(Numbered::pd(self.running()?)?, GFP_KERNEL)?)
    }

    fn alloc_xrcd(&self) -> Result<KBox<dyn Xrcd>> {
        Ok(KBox::new(Numbered::xrcd(self.running()?)?, GFP_KERNEL)?)
    }

    fn register_memory(&self, spec: &MemorySpec) -> Result<KBox<dyn MemoryKey>> {
        let key = Key::register(self.running()?, spec)?;
        Ok(KBox::new(key, GFP_KERNEL_ACCOUNT)?)
    }

    fn create_cq(&self, spec: &CqSpec<'_>, events: Arc<dyn CqEvents>) -> Result<KBox<dyn Cq>> {
        let cq = FirmwareCq::create(self.running()?, spec, events)?;
        Ok(KBox::new(cq, GFP_KERNEL_ACCOUNT)?)
    }

    fn create_srq(&self, spec: &SrqSpec<'_>, events: Arc<dyn SrqEvents>) -> Result<KBox<dyn Srq>> {
        let srq = FirmwareSrq::create(self.running()?, spec, events)?;
        Ok(KBox::new(srq, GFP_KERNEL_ACCOUNT)?)
    }

    fn create_qp(&self, spec: &QpSpec<'_>, events: Arc<dyn QpEvents>) -> Result<KBox<dyn Qp>> {
        let engine = self.running()?;
        match &self.manager {
            Some(manager) => Ok(KBox::new(
                IwarpQp::new(manager, spec, events)?,
                GFP_KERNEL_ACCOUNT,
            )?),
            None => Ok(KBox::new(
                RoceQp::new(engine, spec, events)?,
                GFP_KERNEL_ACCOUNT,
            )?),
        }
    }

    fn create_ud_qp(&self) -> Result<KBox<dyn UdQp>> {
        Ok(KBox::new(RoceUdQp::new(self.roce()?)?, GFP_KERNEL)?)
    }

    fn open_datagrams(
        &self,
        spec: &DatagramSpec,
        events: Arc<dyn DatagramEvents>,
    ) -> Result<KBox<dyn DatagramQueue>> {
        let function = &self.roce()?.function;
        let claim =
            IdPool::claim(&self.datagram_services, spec.service as u32).map_err(|_| EBUSY)?;
        // Without the queue of QP 1, no connection can be made.
        let queue =
            Datagrams::open(function, claim, spec, events).inspect_err(|_| self.setback.note())?;
        Ok(KBox::new(queue, GFP_KERNEL)?)
    }

    fn copy(&self, from: BusAddr, to: BusAddr, len: u16) -> Result {
        self.engine.function.hw.dmae_copy(from, to, len.into())
    }

    fn iwarp(&self) -> Option<&dyn IwarpOps> {
        self.manager
            .as_ref()
            .map(|manager| manager as &dyn IwarpOps)
    }

    fn traffic(&self) -> Result<Traffic> {
        Ok(self.running()?.traffic())
    }

    fn roce_errors(&self) -> Result<[u32; ROCE_ERRORS.len()]> {
        Ok(roce::errors(&self.roce()?.function.hw))
    }

    fn usage(&self) -> Usage {
        self.engine.usage()
    }

    fn stop(&self) {
        self.setback.note();
        *self.run.lock() = None;
    }
}
