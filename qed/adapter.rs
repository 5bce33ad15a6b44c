// SPDX-License-Identifier: GPL-2.0-only

//! The life cycle of a bound function.
//!
//! The network interface lasts as long as the binding. Everything from the load request up is one
//! value, [`Loaded`], which `devlink dev reload` and recovery drop and build again.
//!
//! Lock order: devlink, `Adapter::state`, then whatever the layers take (RTNL among them).

use kbase::{
    auxiliary::Child,
    dma::Domain,
    pci::Disruption,
    work::{Job, Queue, Work, Worker},
};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
    time::{Delta, Instant, Monotonic},
};
use knet::devlink::{self, Explanation, Parameter, Values};
use qed_hsi::common::{
    FW_ENGINEERING_VERSION, FW_MAJOR_VERSION, FW_MINOR_VERSION, FW_REVISION_VERSION,
};

use crate::{
    eth,
    function::{Config, Running},
    hw::Chip,
    init::Firmware,
    mcp::{Offer, Personality},
    provider::{self, Setback},
    settings::Settings, //
};

/// Recovery gives up after this many loads in a row that failed or did not last.
const ATTEMPTS: u32 = 5;
/// A load that is halted sooner than this did not last.
const PROBATION: Delta = Delta::from_secs(1);
/// The pause after the first attempt. It doubles with each further one.
const FIRST_PAUSE_MILLIS: i64 = 500;

/// The running function and its two users. The fields are dropped in this order.
struct Loaded {
    rdma: Option<Child<qed_ops::Payload>>,
    _ethernet: eth::Attachment,
    running: Running,
    /// When the RDMA driver's probe ended.
    since: Instant<Monotonic>,
    rdma_has_failed: bool,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.is_halted() {
            self.running.report_halt();
        } else {
            self.running.report_departure();
        }
    }
}

impl Loaded {
    fn new(running: Running, port: &eth::Port) -> Result<Self> {
        Ok(Self {
            rdma: None,
            _ethernet: port.attach(running.function().clone())?,
            running,
            since: Instant::now(),
            rdma_has_failed: false,
        })
    }

    /// The last step: the RDMA driver may bind, and use the interface, before this returns.
    fn offer_rdma(&mut self, port: &eth::Port) -> Result {
        let function = self.running.function();
        if function.info.personality != Personality::Ethernet {
            let setback = Setback::new()?;
            let payload = provider::payload(function.clone(), port, &setback)?;
            let (name, module) = (qed_ops::AUX_NAME, qed_ops::AUX_MODULE);
            self.rdma = Some(Child::register(&function.hw.pci, name, module, payload)?);
            self.rdma_has_failed = setback.has_happened();
        }
        self.since = Instant::now();
        Ok(())
    }

    fn is_halted(&self) -> bool {
        self.running.function().hw.is_halted()
    }
}

enum State {
    Up(Loaded),
    /// Not loaded, and staying so until someone asks.
    Down,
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

impl State {
    fn recovering(pause: Delta) -> Self {
        let since = Instant::now();
        Self::Recovering { since, pause }
    }
}

struct Life {
    state: State,
    failed_attempts: u32,
    /// What the last reload asked for. Recovery asks for the same.
    config: Config,
    /// What the next one will. devlink keeps that too, but does not tell.
    pending: Settings,
    /// As of the last load.
    offer: Offer,
}

#[pin_data]
struct Adapter {
    /// First, so that it is dropped before the interface.
    #[pin]
    life: Mutex<Life>,
    port: eth::Port,
    dma: Domain,
    chip: Chip,
    /// Kept, since the file system may be behind this very adapter when recovery needs it.
    firmware: Arc<Firmware>,
    recovery: Work,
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

    fn load(&self, life: &mut Life) -> Result<Loaded> {
        self.check_stopped()?;
        let (firmware, config) = (&self.firmware, &life.config);
        let running = Running::load(&self.dma, self.chip, firmware, config, &self.recovery)?;
        life.offer = running.function().info.offer;
        let mut loaded = Loaded::new(running, &self.port)?;
        loaded.offer_rdma(&self.port)?;
        Ok(loaded)
    }

    fn close(&self) {
        self.life.lock().state = State::Closed;
    }

    fn disrupted(&self, disruption: Disruption) {
        let mut life = self.life.lock();
        match (&life.state, disruption) {
            (State::Closed, _) => {}
            (State::Suspended, Disruption::Over) => {
                life.state = State::recovering(Delta::ZERO);
                life.failed_attempts = 0;
                self.recovery.schedule();
            }
            (_, Disruption::Over) => {}
            (state, Disruption::Reset | Disruption::Error | Disruption::Lost) => {
                if let State::Up(loaded) = state {
                    let cause = match disruption {
                        Disruption::Reset => "the function is being reset",
                        _ => "the PCI bus reports an error",
                    };
                    loaded.running.function().hw.halt(fmt!("{cause}"));
                }
                life.state = match disruption {
                    Disruption::Lost => State::Down,
                    _ => State::Suspended,
                };
            }
        }
    }

    /// Tries again later, or gives up.
    fn retry(&self, life: &mut Life) {
        life.failed_attempts += 1;
        if life.failed_attempts < ATTEMPTS {
            let pause = Delta::from_millis(FIRST_PAUSE_MILLIS << (life.failed_attempts - 1));
            life.state = State::recovering(pause);
            self.recovery.schedule_after(pause);
        } else {
            life.state = State::Down;
            dev_err!(
                self.dma.function(),
                "recovery failed {ATTEMPTS} times; giving up\n"
            );
        }
    }
}

/// Recovery, which a halt schedules.
impl Job for Adapter {
    fn run(&self) {
        let mut life = self.life.lock();
        match &life.state {
            State::Up(loaded) if loaded.is_halted() => {
                let lasted = loaded.since.elapsed() > PROBATION;
                life.state = State::recovering(Delta::ZERO);
                if !lasted {
                    return self.retry(&mut life);
                }
                life.failed_attempts = 0;
            }
            State::Recovering { since, pause } => {
                // The halt that ended the last attempt has asked for this run, without a pause.
                let left = *pause - since.elapsed();
                if left > Delta::ZERO {
                    return self.recovery.schedule_after(left);
                }
            }
            State::Up(_) | State::Down | State::Suspended | State::Closed => return,
        }
        if self.check_stopped().is_err() {
            life.state = State::Down;
            return;
        }
        // The last attempt settles for Ethernet.
        let is_last = life.failed_attempts + 1 >= ATTEMPTS;
        let will_do = |loaded: &Loaded| {
            let hw = &loaded.running.function().hw;
            hw.check_running().is_ok() && (is_last || !loaded.rdma_has_failed)
        };
        let Some(loaded) = self.load(&mut life).ok().filter(will_do) else {
            return self.retry(&mut life);
        };
        if loaded.rdma_has_failed {
            dev_err!(
                self.dma.function(),
                "RDMA does not start; going on without it\n"
            );
        } else {
            dev_info!(self.dma.function(), "recovered\n");
        }
        life.state = State::Up(loaded);
    }
}

impl devlink::Ops for Adapter {
    fn reload_down(&self) -> Result {
        let mut life = self.life.lock();
        if matches!(life.state, State::Suspended | State::Closed) {
            return Err(EBUSY);
        }
        life.state = State::Down;
        Ok(())
    }

    fn reload_up(&self, values: &mut Values<'_>, why: &mut Explanation) -> Result {
        let mut life = self.life.lock();
        if !matches!(life.state, State::Down) {
            return Err(EBUSY);
        }
        life.pending = Settings::read(values)?;
        life.config = life.pending.config();
        let loaded = self.load(&mut life).map_err(|error| {
            let message = fmt!("The adapter did not start; the kernel log has the cause");
            why.fail(error, message)
        })?;
        let personality = loaded.running.function().info.personality;
        life.state = State::Up(loaded);
        life.failed_attempts = 0;
        life.pending.follow(personality, values)
    }

    fn propose(&self, parameter: Parameter, value: u32, why: &mut Explanation) -> Result {
        let life = &mut *self.life.lock();
        life.pending.change(parameter, value, life.offer, why)
    }

    fn info(&self, info: &mut devlink::Info) -> Result {
        if let State::Up(loaded) = &self.life.lock().state {
            let [a, b, c, d] = loaded.running.function().info.mfw_version.to_be_bytes();
            info.running(c"fw.mgmt", fmt!("{a}.{b}.{c}.{d}"))?;
        }
        let (major, minor) = (FW_MAJOR_VERSION, FW_MINOR_VERSION);
        let (revision, build) = (FW_REVISION_VERSION, FW_ENGINEERING_VERSION);
        info.running(c"fw.app", fmt!("{major}.{minor}.{revision}.{build}"))
    }
}

/// Unloads the adapter when dropped.
struct Open(Arc<Adapter>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// All that exists while the driver is bound. The fields are dropped in this order.
pub(crate) struct Binding {
    _devlink: devlink::Registration,
    _recovery: Worker,
    adapter: Open,
    /// After the RDMA device, which holds a reference to the interface.
    _interface: eth::Registration,
}

impl Open {
    /// Loads the function and registers its interface.
    #[inline(never)] // Its large values must be off the stack before the RDMA driver's probe.
    fn new(dma: Domain, chip: Chip) -> Result<(Self, eth::Registration)> {
        let firmware = Arc::new(Firmware::request(dma.function().device())?, GFP_KERNEL)?;
        let recovery = Work::new(&Queue::system())?;
        let config = Config::default();
        let running = Running::load(&dma, chip, &firmware, &config, &recovery)?;
        let info = &running.function().info;
        let (personality, offer) = (info.personality, info.offer);
        let port = eth::Port::new(running.function())?;
        let loaded = Loaded::new(running, &port)?;
        let interface = port.register()?;

        let adapter = pin_init!(Adapter {
            life <- new_mutex!(Life {
                state: State::Up(loaded),
                failed_attempts: 0,
                config,
                pending: Settings::new(personality),
                offer,
            }),
            port,
            dma,
            chip,
            firmware,
            recovery,
        });
        Ok((Self(Arc::pin_init(adapter, GFP_KERNEL)?), interface))
    }
}

impl Binding {
    pub(crate) fn new(dma: Domain, chip: Chip) -> Result<Self> {
        let pci = dma.function().clone();
        // In this order, so that an error drops the adapter first.
        let (interface, adapter);
        (adapter, interface) = Open::new(dma, chip)?;
        let this = &adapter.0;
        let settings = {
            let life = &mut *this.life.lock();
            if let State::Up(loaded) = &mut life.state {
                loaded.offer_rdma(&this.port)?;
            }
            life.pending
        };
        let worker = this.recovery.attach(this.clone())?;
        // For a halt that came before there was anyone to tell.
        worker.schedule();

        Ok(Self {
            _devlink: devlink::Registration::new(&pci, this.clone(), settings.as_slice())?,
            _recovery: worker,
            adapter,
            _interface: interface,
        })
    }

    pub(crate) fn disrupted(&self, disruption: Disruption) {
        self.adapter.0.disrupted(disruption);
    }

    /// Leaves the device unable to do DMA, for good.
    pub(crate) fn shut_down(&self) {
        self.adapter.0.close();
    }
}
