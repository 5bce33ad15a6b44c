// SPDX-License-Identifier: GPL-2.0-only

//! The life cycle of a bound function.
//!
//! The network interface and the RDMA device last as long as the binding. Everything from the load
//! request up is one value, [`Loaded`], which `devlink dev reload` and recovery drop and build
//! again.

mod devlink_ops;
mod diagnosis;
mod driver;
mod recovery;

use crate::{
    eth,
    function::{Change, Function, LoadedFunction, Probed},
    health::{Health, Reset},
    hw::Chip,
    init::Firmware,
    mcp::{Capabilities, Identity},
    provider::{Auxiliary, Outcome},
    settings::Settings,
};
use diagnosis::Reports;
use kbase::{
    dma::Domain,
    work::{Queue, Work, Worker},
};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{atomic::Atomic, Arc, Mutex},
    time::{Delta, Instant, Monotonic},
};
use knet::devlink;

/// Why the function was loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    Request,
    Recovery,
}

/// How far RDMA has got on one load.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RdmaState {
    Starting {
        failed_attempts: u32,
    },
    /// It runs, is not wanted, or has been given up.
    Settled,
}

/// The running function and its Ethernet queues. The fields are dropped in this order.
struct Loaded {
    _ethernet: eth::Attachment,
    running: LoadedFunction,
    cause: Cause,
    rdma: RdmaState,
    /// When `rdma` took its present variant.
    since: Instant<Monotonic>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.is_halted() {
            self.give_notice();
        }
    }
}

impl Loaded {
    fn new(running: LoadedFunction, port: &Arc<eth::Port>, cause: Cause) -> Result<Self> {
        Ok(Self {
            _ethernet: port.attach(running.engines.clone())?,
            running,
            cause,
            rdma: RdmaState::Starting { failed_attempts: 0 },
            since: Instant::now(),
        })
    }

    fn is_halted(&self) -> bool {
        self.running.function.hw.is_halted()
    }

    fn settle(&mut self) {
        (self.rdma, self.since) = (RdmaState::Settled, Instant::now());
    }

    /// Tells the function's users that they are about to be stopped.
    fn give_notice(&self) {
        self.running.engines.report(if self.is_halted() {
            Change::Halted
        } else {
            Change::Departing
        });
    }
}

enum State {
    Up(Loaded),
    /// Not loaded, and staying so until someone asks.
    Down,
    /// Halted and unloaded, while devlink decides whether to recover.
    Reported {
        since: Instant<Monotonic>,
        /// Whether that load had worked for a while.
        has_lasted: bool,
    },
    /// Not loaded, and to be tried again once the pause is over.
    Recovering {
        since: Instant<Monotonic>,
        pause: Delta,
    },
    /// Not loaded, while the PCI core resets the function.
    Suspended,
    /// The system is going down, or the driver is being unbound.
    Closed,
}

struct Life {
    state: State,
    failed_attempts: u32,
    /// Whether we have had the chip reset for those attempts.
    has_reset_chip: bool,
    reports: Reports,
    /// What the last reload asked for. Recovery asks for the same.
    settings: Settings,
    /// The settings for the next reload. devlink has them too, but hides them while it validates a
    /// value.
    pending: Settings,
    /// As of the last load.
    capabilities: Capabilities,
    identity: Identity,
}

impl Life {
    fn forget_failures(&mut self) {
        (self.failed_attempts, self.has_reset_chip) = (0, false);
    }
}

#[pin_data]
struct Adapter {
    /// First, so that it is dropped before the interface.
    #[pin]
    life: Mutex<Life>,
    rdma: Arc<Auxiliary>,
    port: Arc<eth::Port>,
    dma: Domain,
    chip: Chip,
    /// Counted once: the RDMA device's limits depend on it, and other limits would replace that.
    cpus: u32,
    /// Kept, since the file system may be behind this very adapter when recovery needs it.
    firmware: Arc<Firmware>,
    health: Arc<Health>,
    /// Each job has a queue of its own, so that none waits for the one after it.
    reporter: Work,
    rdma_start: Work,
    rdma_registration: Work,
    /// How often devlink has answered a report by asking for a recovery.
    recoveries_asked: Atomic<u32>,
}

impl Adapter {
    /// Fails, and says why, if a reset has failed: the firmware of that load may still be running.
    fn check_stopped(&self) -> Result {
        if self.dma.is_leaked() {
            dev_err!(
                self.dma.function(),
                "the adapter could not be reset, so it stays off\n"
            );
            return Err(EIO);
        }
        Ok(())
    }

    /// Loads the function and starts Ethernet. RDMA may then be started too.
    fn load(&self, life: &mut Life, cause: Cause) -> Result<Arc<Function>> {
        self.check_stopped()?;
        life.reports.keeps_down = false;
        // All functions share the storms, and a reset of one does not start them again.
        let were_silent = core::mem::take(&mut self.health.resets.lock().storms_were_silent);
        if were_silent && life.failed_attempts > 0 && !life.has_reset_chip {
            life.has_reset_chip = true;
            self.health.owe(Reset::Chip);
        }
        let probed = Probed::new(&self.dma, self.chip, &self.health)?;
        life.identity = probed.identity;
        let running = LoadedFunction::load(probed, &self.firmware, &life.settings, self.cpus)?;
        let function = running.function.clone();
        life.capabilities = function.info.capabilities;
        life.state = State::Up(Loaded::new(running, &self.port, cause)?);
        self.rdma.set_function(Some(function.clone()));
        self.reporter.schedule();
        Ok(function)
    }

    /// Unloads the function, if it is loaded.
    fn unload(&self, life: &mut Life, next: State) {
        self.rdma.set_function(None);
        match &life.state {
            // A halted device has let go of everything, so RDMA can clear up in its own time.
            State::Up(loaded) if loaded.is_halted() => self.rdma_start.schedule(),
            State::Up(loaded) => {
                loaded.give_notice();
                self.rdma.follow();
            }
            _ => {}
        }
        life.state = next;
    }
}

/// Removes the RDMA device and unloads the adapter when dropped.
struct Open(Arc<Adapter>);

impl Drop for Open {
    fn drop(&mut self) {
        if let State::Up(loaded) = &self.0.life.lock().state {
            loaded.give_notice();
        }
        // First, so that consumers can close their connections in good order.
        self.0.rdma.close();
        self.0.unload(&mut self.0.life.lock(), State::Closed);
    }
}

/// All that exists while the driver is bound. The fields are dropped in this order.
pub(crate) struct Binding {
    _reporter: Worker,
    _devlink: Arc<devlink::Registration>,
    _jobs: [Worker; 3],
    adapter: Open,
    /// After the RDMA device, which holds a reference to the interface.
    _interface: knet::Registration,
}

impl Open {
    /// Loads the function and registers its interface.
    #[inline(never)] // Its large values must be off the stack before the RDMA driver's probe.
    fn new(dma: Domain, chip: Chip, health: Arc<Health>) -> Result<(Self, knet::Registration)> {
        let probed = Probed::new(&dma, chip, &health)?;
        let identity = probed.identity;
        let firmware = Arc::new(Firmware::request(dma.function().device())?, GFP_KERNEL)?;
        let reporter = Work::new(&Queue::ordered(c"qed_rs_health")?)?;
        let rdma_start = Work::new(&Queue::for_reclaim(c"qed_rs_rdma")?)?;
        let rdma_registration = Work::new(&Queue::ordered(c"qed_rs_register")?)?;
        let (settings, cpus) = (Settings::default(), kbase::cpu::present());
        let running = LoadedFunction::load(probed, &firmware, &settings, cpus)?;
        let function = running.function.clone();
        let port = eth::Port::new(&running.engines)?;
        let loaded = Loaded::new(running, &port, Cause::Request)?;
        let interface = port.host.interface.register(port.clone())?;

        let (info, netdev) = (&function.info, port.host.interface.netdev());
        let adapter = try_pin_init!(Adapter {
            life <- new_mutex!(Life {
                state: State::Up(loaded),
                failed_attempts: 0,
                has_reset_chip: false,
                reports: Reports::default(),
                settings, pending: Settings::new(info.personality),
                capabilities: info.capabilities,
                identity,
            }),
            rdma: Auxiliary::new(netdev)?,
            port,
            dma,
            chip,
            cpus,
            firmware,
            health,
            reporter,
            rdma_start,
            rdma_registration,
            recoveries_asked: Atomic::new(0),
        });
        let adapter = Arc::<Adapter>::pin_init(adapter, GFP_KERNEL)?;
        adapter.rdma.set_function(Some(function));
        Ok((Self(adapter), interface))
    }
}

impl Binding {
    fn new(dma: Domain, chip: Chip, health: Arc<Health>) -> Result<Self> {
        let pci = dma.function().clone();
        // In this order, so that an error drops the adapter first.
        let (interface, adapter);
        (adapter, interface) = Open::new(dma, chip, health)?;
        let this = &adapter.0;
        this.rdma.register()?;
        let settings = {
            let life = &mut *this.life.lock();
            if let State::Up(loaded) = &mut life.state {
                loaded.settle();
            }
            life.pending
        };
        let jobs = [
            this.health
                .recovery
                .attach(this.clone(), |this| this.run_recovery())?,
            this.rdma_start
                .attach(this.clone(), |this| this.step_rdma(|rdma| rdma.follow()))?,
            this.rdma_registration.attach(this.clone(), |this| {
                this.step_rdma(|rdma| rdma.register().unwrap_or(Outcome::Failed))
            })?,
        ];
        let devlink = devlink::Registration::new(&pci, this.clone(), &settings.pairs())?;
        let devlink = Arc::new(devlink, GFP_KERNEL)?;
        let both = (this.clone(), devlink.clone());
        let reporter = this
            .reporter
            .attach(both, |(this, devlink)| this.tell_devlink(devlink))?;
        // Starts recovery for a halt that came before its job was attached.
        this.health.recovery.schedule();
        reporter.schedule();

        Ok(Self {
            _reporter: reporter,
            _devlink: devlink,
            _jobs: jobs,
            adapter,
            _interface: interface,
        })
    }
}
