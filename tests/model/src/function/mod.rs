// SPDX-License-Identifier: GPL-2.0-only

//! The PCI function: it routes the host's accesses, frames and time to the blocks.

mod control;
mod dmae;
mod doorbell;
mod events;
mod injection;
mod neighbour;
mod port;
mod qm_commands;
mod ramrod_data;
mod ramrods;
mod register_bar;
mod registers;
mod resets;
mod slow_path;

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::sync::mpsc::Sender;
use std::sync::Arc;
use std::time::Instant;

use qed_hsi::reg::PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER;

pub use self::control::COUNTERS;
use self::events::EventQueue;
pub use self::neighbour::NeighbourMessage;
use self::register_bar::TranslationTables;
pub use self::register_bar::GTT_ENTRIES;
use self::slow_path::SlowPath;
use crate::bad_entry::History;
use crate::chip::{Chip, Event, Output};
use crate::eth::Ethernet;
use crate::firmware::RdmaFirmware;
use crate::grc::Grc;
use crate::init::{FirmwareFile, InitChecker};
use crate::irq::{self, Igu, Vectors};
use crate::mcp::{shmem, Effect, Mcp, State};
use crate::packet::Mac;
use crate::pci::ConfigSpace;
use crate::settings::{Load, Settings};
use crate::trace::Trace;
use crate::violation::Result;

pub struct Config {
    /// With the steps for the board in `settings`.
    pub firmware: FirmwareFile,
    pub mac: Mac,
    pub settings: Settings,
    pub trace: Trace,
    /// Takes the frames that leave the port.
    pub wire: Option<Sender<Vec<u8>>>,
    pub make_rdma: fn(&Chip) -> Box<dyn RdmaFirmware>,
    pub rdma_counters: Vec<&'static str>,
}

/// What exists from `LOAD_REQ` until the unload or a reset.
struct Session {
    init: InitChecker,
    final_cleanup_done: bool,
    igu: Igu,
    slow_path: SlowPath,
    /// The channel whose command `dmae=held` keeps waiting.
    held_dmae: Option<u32>,
    /// From `PF_START` on. It outlives the firmware, whose stop it has to report.
    events: Option<EventQueue>,
    firmware: Option<Firmware>,
}

/// What exists from `PF_START` until `PF_STOP`.
struct Firmware {
    ethernet: Ethernet,
    rdma: Box<dyn RdmaFirmware>,
    rdma_due: Option<Instant>,
    looped_frames: VecDeque<Vec<u8>>,
}

pub struct Function {
    pub chip: Chip,
    pub trace: Trace,
    mac: Mac,
    file: Arc<FirmwareFile>,
    make_rdma: fn(&Chip) -> Box<dyn RdmaFirmware>,
    rdma_counters: Vec<&'static str>,
    config: ConfigSpace,
    vectors: Vectors,
    translation: TranslationTables,
    /// What the driver wrote while pretending to be another function.
    foreign_registers: HashMap<(u16, u32), u32>,
    mcp: Mcp,
    session: Option<Session>,
    wire: Option<Sender<Vec<u8>>>,
    neighbour: Option<Sender<NeighbourMessage>>,
    /// Its number, once it has said so.
    neighbours_function: Option<u32>,
    load_lock: neighbour::LoadLock,
    qm_commands: qm_commands::QmCommands,
    /// Until when the port throws away what it has to send.
    drains_until: Option<Instant>,
    /// When the `noise` setting next strikes.
    noise_due: Option<Instant>,
    /// Frames handed to the wire that it has not yet sent.
    wire_backlog: usize,
    random: fastrand::Rng,
    /// Events and where they went, for the settings that bring them back.
    past_events: History<(u64, Event)>,
    /// A frame from the wire that waits for the next to pass, but only until then.
    overtaken: Option<(Vec<u8>, Instant)>,
    /// Reads give all ones, and writes go nowhere.
    pub unplugged: bool,
    /// The outer tag that the firmware gives to frames.
    outer_tag: u16,
    /// What the other of two engines has to take over.
    pub(crate) for_other_engine: VecDeque<Handover>,
}

/// What passes between the two engines of one port.
pub(crate) enum Handover {
    /// To the first, which has the MAC.
    Send(Vec<u8>),
    /// To the second, with whether one of the port's filters has matched.
    Receive(Vec<u8>, bool),
    FunctionReset,
    ChipReset,
}

impl Function {
    pub fn new(config: Config) -> Self {
        let chip = Chip::new(config.settings);
        let board = chip.settings.board;
        let mut function = Self {
            mac: config.mac,
            random: fastrand::Rng::with_seed(chip.settings.seed),
            chip,
            trace: config.trace,
            mcp: Mcp::new(config.firmware.version),
            file: Arc::new(config.firmware),
            make_rdma: config.make_rdma,
            rdma_counters: config.rdma_counters,
            config: ConfigSpace::new(board),
            vectors: Vectors::default(),
            translation: TranslationTables::new(board),
            foreign_registers: HashMap::new(),
            session: None,
            wire: config.wire,
            neighbour: None,
            neighbours_function: None,
            load_lock: Default::default(),
            qm_commands: Default::default(),
            drains_until: None,
            noise_due: None,
            wire_backlog: 0,
            past_events: History::default(),
            overtaken: None,
            unplugged: false,
            outer_tag: 0,
            for_other_engine: VecDeque::new(),
        };
        function.become_board();
        function
    }

    /// Powers up as the board that the settings name. `file` has to be for that board already.
    fn become_board(&mut self) {
        let Chip { grc, settings, .. } = &mut self.chip;
        *grc = Grc::default();
        shmem::set_identity(grc, settings);
        shmem::publish(grc, settings.board, self.mac);
        irq::assign_status_blocks(grc, settings.board);
        self.config.offer_virtual_functions(settings.board);
        self.translation = TranslationTables::new(settings.board);
        if settings.ptt_stale {
            self.translation.leave_pretending(settings.board);
        }
        self.chip.shmem_shift = 0;
        shmem::publish_partition(&mut self.chip);
    }

    pub fn config_read(&self, offset: usize, data: &mut [u8]) {
        self.config.read(offset, data);
    }

    pub fn config_write(&mut self, offset: usize, data: &[u8]) {
        let reset = self.config.write(offset, data);
        if self.chip.settings.stuck && self.chip.bus_master {
            self.config.keep_bus_master();
        } else if reset && self.chip.settings.board.has_flr {
            self.cut_dma();
            self.reset();
        } else if !self.config.bus_master() {
            self.cut_dma();
        }
        self.chip.bus_master = self.config.bus_master();
    }

    pub fn connect_vector(&mut self, vector: u32, eventfd: Option<File>) {
        self.vectors.connect(vector, eventfd);
        self.settle();
    }

    /// The driver is stopping the device by force. Accesses already on their way are dropped.
    fn is_halting(&self) -> bool {
        let was_running = self.firmware().is_some() || self.mcp.state() == State::Recovering;
        self.mcp.state() == State::Halted || was_running && !self.may_do_dma()
    }

    fn may_do_dma(&self) -> bool {
        self.chip.bus_master && self.chip.grc.get(PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER) != 0
    }

    fn storms_work(&self) -> bool {
        self.may_do_dma() && !self.chip.settings.storms_hung
    }

    fn firmware(&self) -> Option<&Firmware> {
        self.session.as_ref()?.firmware.as_ref()
    }

    /// Runs `action` if the firmware is started and may reach host memory.
    fn with_firmware<T>(
        &mut self,
        action: impl FnOnce(&mut Firmware, &mut Chip) -> T,
    ) -> Option<T> {
        let storms_work = self.storms_work();
        let firmware = self.session.as_mut()?.firmware.as_mut()?;
        storms_work.then(|| action(firmware, &mut self.chip))
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Load(granted) => self.begin_load(granted),
            Effect::Unload => {
                if self.firmware().is_some() {
                    self.chip
                        .violation("handshake", "the driver left without PF_STOP");
                }
                self.session = None;
                self.notify_neighbour(NeighbourMessage::Unloaded);
            }
            Effect::Reset => {
                self.reset_firmware();
                self.hand_over(Handover::FunctionReset);
            }
            Effect::Drain(time) => {
                self.drains_until = Some(self.chip.now + time);
                self.poll();
            }
        }
    }

    fn hand_over(&mut self, handover: Handover) {
        if self.chip.settings.board.own_engines() == 2 {
            self.for_other_engine.push_back(handover);
        }
    }

    pub(crate) fn take_over(&mut self, handover: Handover) {
        match handover {
            Handover::Send(frame) => self.send_on_wire(frame),
            Handover::Receive(frame, is_steered) => self.pass_gate(&frame, is_steered),
            Handover::FunctionReset => self.reset_firmware(),
            Handover::ChipReset => self.apply_chip_reset(),
        }
        self.settle();
    }

    /// As a rule a load starts from cleared registers, so that no earlier one can hide a missing step.
    fn begin_load(&mut self, granted: Load) {
        let mut grc = Grc::default();
        for kept in registers::KEPT {
            grc.store(kept.start, self.chip.grc.bytes(kept.start, kept.len()));
        }
        if granted == Load::Engine {
            self.restart_engine();
        } else if self.chip.settings.registers_kept {
            grc = std::mem::take(&mut self.chip.grc);
        }
        let mut init = InitChecker::new(self.file.clone(), granted, &mut grc);
        init.has_stuck_block = self.chip.settings.init_poll_stuck;
        shmem::set_identity(&mut grc, &self.chip.settings);
        self.chip.grc = grc;
        self.chip.dcqcn = Default::default();
        self.chip.scheduler = Default::default();
        self.chip.count("loads");
        self.chip.count(match granted {
            Load::Engine => "engine-loads",
            Load::Port => "port-loads",
            Load::Function => "function-loads",
        });
        let function = self.chip.settings.board.function;
        self.notify_neighbour(NeighbourMessage::Loaded { function });
        self.foreign_registers.clear();
        self.translation.begin_load(granted);
        self.plan_noise();
        self.session = Some(Session {
            init,
            final_cleanup_done: false,
            igu: Igu::new(&self.chip),
            slow_path: SlowPath::default(),
            held_dmae: None,
            events: None,
            firmware: None,
        });
    }

    /// When [`Function::poll`] next has work.
    pub fn next_due(&self) -> Option<Instant> {
        let session = self.session.as_ref().filter(|_| self.chip.bus_master);
        let working = session.filter(|_| self.storms_work());
        let firmware = working.and_then(|session| session.firmware.as_ref());
        let looped = firmware.is_some_and(|firmware| !firmware.looped_frames.is_empty());
        [
            self.mcp.next_due(),
            self.noise_due,
            session.and_then(|session| session.igu.next_due),
            working.and_then(|session| session.slow_path.next_due()),
            session.and_then(|session| session.igu.held_until()),
            firmware.and_then(|firmware| firmware.rdma_due),
            firmware.and_then(|firmware| firmware.ethernet.next_due()),
            looped.then_some(self.chip.now),
            session
                .and(self.overtaken.as_ref())
                .map(|&(_, until)| until),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Does a bounded part of the work that is due at `chip.now`.
    pub fn poll(&mut self) {
        let now = self.chip.now;
        self.mcp.poll(&mut self.chip);
        if self.mcp.answer_due.take_if(|due| *due <= now).is_some() {
            self.take_command();
        }
        self.make_noise();
        self.run_due_ramrods();
        self.receive_looped_frames();
        self.receive_overdue_frame();
        self.drains_until.take_if(|until| *until <= now);
        if self.drains_until.is_some() {
            self.with_firmware(|firmware, chip| firmware.ethernet.drain(chip));
        }
        // A violation is already recorded.
        self.with_firmware(|firmware, chip| firmware.ethernet.poll(chip));
        self.poll_rdma();
    }

    fn poll_rdma(&mut self) {
        self.with_firmware(|firmware, chip| firmware.rdma_due = firmware.rdma.poll(chip));
        self.settle();
    }

    /// Carries out what the blocks have asked for, and then interrupts.
    fn settle(&mut self) {
        while let Some(output) = self.chip.outputs.pop_front() {
            // A violation is already recorded, and must not hold up the other outputs.
            let _ = self.carry_out(output);
        }
        let Some(Session { igu, .. }) = self.session.as_mut().filter(|_| self.chip.bus_master)
        else {
            return;
        };
        let _ = igu
            .attention
            .raise_next(&mut self.chip, |chip| self.mcp.take_event(chip));
        igu.interrupt(&mut self.chip, &self.vectors);
    }

    fn carry_out(&mut self, output: Output) -> Result {
        let Some(session) = &mut self.session else {
            return Ok(());
        };
        match output {
            Output::Event(event) => {
                if let Some(events) = &mut session.events {
                    let address = events.post(&mut self.chip, &mut session.igu, event)?;
                    self.past_events.note((address, event));
                }
            }
            Output::Index {
                status_block,
                slot,
                value,
            } => {
                session.igu.publish(&self.chip, status_block, slot, value)?;
            }
            Output::HoldInterrupt {
                status_block,
                until,
            } => session.igu.hold(&self.chip, status_block, until)?,
            Output::Wire(frame) => self.send_on_wire(frame),
            Output::LoopBack(frame) => {
                self.with_firmware(|firmware, _| firmware.looped_frames.push_back(frame));
            }
            Output::Ethernet(frame) => {
                self.with_firmware(|firmware, chip| firmware.ethernet.receive(chip, &frame));
            }
        }
        Ok(())
    }
}
