// SPDX-License-Identifier: GPL-2.0-only

//! The management firmware (MFW): its mailbox, the load handshake, resources and the link. It runs
//! on the management processor (MCP).

pub mod dcbx;
mod link;
pub mod mac;
pub mod messages;
mod queries;
mod release;
pub mod shmem;
mod storage;

use std::time::{Duration, Instant};

use qed_hsi::mfw::*;
use zerocopy::{FromBytes, IntoBytes};

pub use self::release::MfwRelease;
use self::shmem::moved;
use crate::chip::Chip;
use crate::packet::Mac;
use crate::settings::{Load, Occupant};

/// The lock under which the functions settle their shares.
const ALLOCATION_LOCK: u32 = 31;
/// The lock under which a function changes its queues.
const QUEUE_LOCK: u32 = 25;
/// How long the shared memory is not ready after a restart.
const RESTART_TIME: Duration = Duration::from_millis(300);
/// What an occupant runs.
const OLD_FIRMWARE: u32 = 0x082a_0200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Unloaded,
    Loading,
    Loaded,
    Unloading,
    /// Reset under a loaded driver, whose clean-up may still arrive and has no effect.
    Halted,
    /// The chip has been reset under a loaded driver, which is told so and has to load again.
    Recovering,
}

/// What a command means for the rest of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load(Load),
    Unload,
    Reset,
    /// For so long, the port throws away what it has to send.
    Drain(Duration),
}

pub struct Mcp {
    state: State,
    firmware_version: u32,
    /// One bit for each resource lock that the driver holds.
    pub locks: u32,
    /// The same for the chip's other function.
    pub neighbours_locks: u32,
    /// When the command in the mailbox is answered.
    pub answer_due: Option<Instant>,
    restarts_until: Option<Instant>,
    /// Since when the link has been wanted with its cable in, and when it next changes by itself.
    link_wanted: Option<Instant>,
    link_due: Option<Instant>,
    /// How the driver wants the link, if it wants one.
    phy: Option<EthPhyCfg>,
    link_status: u32,
    /// An event was posted, and no attention has been raised for it yet.
    event_posted: bool,
    /// The chip's other function, while it has a driver.
    pub running_neighbour: Option<u32>,
    host_has_set_dcbx: bool,
    /// A `DRV_MB_PARAM_SET_LED_MODE_*`.
    pub led: u32,
    unload_param: u32,
    /// The address for whose magic packet the port wakes the host, while no driver is loaded.
    pub wakes_for: Option<Mac>,
}

impl Mcp {
    pub fn new(firmware_version: u32) -> Self {
        Self {
            state: State::Unloaded,
            firmware_version,
            locks: 0,
            neighbours_locks: 0,
            answer_due: None,
            restarts_until: None,
            link_wanted: None,
            link_due: None,
            phy: None,
            link_status: 0,
            event_posted: false,
            running_neighbour: None,
            host_has_set_dcbx: false,
            led: DRV_MB_PARAM_SET_LED_MODE_OPER,
            unload_param: 0,
            wakes_for: None,
        }
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn link_up(&self) -> bool {
        self.link_status != 0
    }

    pub fn loops_back(&self) -> bool {
        self.phy.is_some_and(|phy| phy.loopback_mode != 0)
    }

    pub fn pause(&self) -> u32 {
        self.phy.map_or(ETH_PAUSE_NONE, |phy| phy.pause)
    }

    pub fn reset(&mut self, chip: &mut Chip) {
        if self.state != State::Unloaded {
            self.state = State::Halted;
        }
        self.locks = 0;
        self.phy = None;
        self.follow_link(chip);
    }

    /// Tells a loaded driver that the chip is reset.
    pub fn announce_chip_reset(&mut self, chip: &mut Chip) {
        let counter = moved(chip, shmem::CHIP_RESETS);
        chip.grc.set(counter, chip.grc.get(counter) + 1);
        (self.locks, self.neighbours_locks, self.running_neighbour) = (0, 0, None);
        if std::mem::take(&mut self.host_has_set_dcbx) {
            dcbx::negotiate(chip, false);
        }
        if !matches!(self.state, State::Unloaded | State::Halted) {
            self.state = State::Recovering;
            self.post_event(chip, MFW_DRV_MSG_ERROR_RECOVERY);
        }
    }

    /// It remembers the drivers and the link, but loses a command that it has not answered.
    pub fn restart(&mut self, chip: &mut Chip) {
        shmem::begin_restart(chip);
        (self.answer_due, self.restarts_until) = (None, Some(chip.now + RESTART_TIME));
    }

    pub fn next_due(&self) -> Option<Instant> {
        [self.answer_due, self.restarts_until, self.link_due]
            .into_iter()
            .flatten()
            .min()
    }

    /// Does what is due, but for answering.
    pub fn poll(&mut self, chip: &mut Chip) {
        if self
            .restarts_until
            .take_if(|until| *until <= chip.now)
            .is_some()
        {
            shmem::finish_restart(chip);
        }
        if self.link_due.is_some_and(|due| due <= chip.now) {
            self.follow_link(chip);
        }
    }

    pub fn holds_queue_lock(&self) -> bool {
        self.holds(QUEUE_LOCK)
    }

    /// Answers the command that is in the mailbox.
    pub fn command(&mut self, chip: &mut Chip) -> Option<Effect> {
        chip.count("mailbox-commands");
        if chip.settings.mcp_silent || self.restarts_until.is_some() {
            return None;
        }
        let mut mailbox: PublicDrvMb = chip.grc.load(moved(chip, shmem::MAILBOX));
        let sequence = DRV_MSG_SEQ_NUMBER.get(mailbox.drv_mb_header);
        if sequence == FW_MSG_SEQ_NUMBER.get(mailbox.fw_mb_header) {
            chip.violation(
                "mailbox-sequence",
                format_args!("number {sequence} was used last time"),
            );
            return None;
        }
        mailbox.fw_mb_param = 0;
        let (response, effect) = self.answer(chip, &mut mailbox);
        mailbox.fw_mb_header = response | sequence;
        chip.grc.store(moved(chip, shmem::MAILBOX), &mailbox);
        self.follow_link(chip);
        effect
    }

    fn answer(&mut self, chip: &mut Chip, mailbox: &mut PublicDrvMb) -> (u32, Option<Effect>) {
        let has_locks = chip.settings.board.mfw.has_locks;
        let response = match mailbox.drv_mb_header & DRV_MSG_CODE.val(u32::MAX) {
            DRV_MSG_CODE_LOAD_REQ => return self.load(chip, mailbox),
            DRV_MSG_CODE_LOAD_DONE => {
                self.advance(chip, "LOAD_DONE", State::Loading, State::Loaded);
                FW_MSG_CODE_DRV_LOAD_DONE
            }
            DRV_MSG_CODE_CANCEL_LOAD_REQ if self.state == State::Loading => {
                self.state = State::Unloaded;
                return (FW_MSG_CODE_OK, Some(Effect::Unload));
            }
            DRV_MSG_CODE_UNLOAD_REQ => {
                self.advance(chip, "UNLOAD_REQ", State::Loaded, State::Unloading);
                self.unload_param = mailbox.drv_mb_param;
                let beside = |function| chip.settings.board.load_beside(function);
                match self.running_neighbour.map(beside) {
                    None | Some(Load::Engine) => FW_MSG_CODE_DRV_UNLOAD_ENGINE,
                    Some(Load::Port) => FW_MSG_CODE_DRV_UNLOAD_PORT,
                    Some(Load::Function) => FW_MSG_CODE_DRV_UNLOAD_FUNCTION,
                }
            }
            DRV_MSG_CODE_UNLOAD_DONE => {
                self.advance(chip, "UNLOAD_DONE", State::Unloading, State::Unloaded);
                self.phy = None;
                let (mac, _) = McpMac::read_from_prefix(&mailbox.union_data).expect("it fits");
                let ([_, _, a, b], [c, d, e, f]) =
                    (mac.mac_upper.to_be_bytes(), mac.mac_lower.to_be_bytes());
                self.wakes_for = (self.unload_param == DRV_MB_PARAM_UNLOAD_WOL_ENABLED)
                    .then_some(Mac([a, b, c, d, e, f]));
                return (FW_MSG_CODE_DRV_UNLOAD_DONE, Some(Effect::Unload));
            }
            DRV_MSG_CODE_INITIATE_PF_FLR => return (FW_MSG_CODE_OK, Some(Effect::Reset)),
            DRV_MSG_CODE_RESOURCE_CMD if has_locks => {
                mailbox.fw_mb_param = self.lock(mailbox.drv_mb_param);
                FW_MSG_CODE_OK
            }
            DRV_MSG_SET_RESOURCE_VALUE_MSG if has_locks => {
                if !self.holds(ALLOCATION_LOCK) {
                    chip.violation(
                        "resource-lock",
                        "a share was set without the allocation lock",
                    );
                }
                queries::describe_resource(chip, mailbox)
            }
            command @ (DRV_MSG_CODE_INIT_PHY | DRV_MSG_CODE_LINK_RESET) => {
                let phy = EthPhyCfg::read_from_prefix(&mailbox.union_data).ok();
                self.phy = phy
                    .filter(|_| command == DRV_MSG_CODE_INIT_PHY)
                    .map(|(phy, _)| phy);
                FW_MSG_CODE_OK
            }
            DRV_MSG_CODE_SET_LED_MODE => {
                self.led = mailbox.drv_mb_param;
                chip.count("led-changes");
                FW_MSG_CODE_OK
            }
            DRV_MSG_CODE_SET_DCBX => {
                let is_new = DRV_MB_PARAM_LLDP_SEND.is_set(mailbox.drv_mb_param);
                if is_new {
                    self.host_has_set_dcbx = true;
                    dcbx::negotiate(chip, true);
                }
                if is_new || DRV_MB_PARAM_DCBX_NOTIFY.is_set(mailbox.drv_mb_param) {
                    self.post_event(chip, MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED);
                }
                FW_MSG_CODE_OK
            }
            DRV_MSG_CODE_NIG_DRAIN => {
                let time = Duration::from_millis(mailbox.drv_mb_param.into());
                return (FW_MSG_CODE_OK, Some(Effect::Drain(time)));
            }
            command => queries::answer(chip, command, mailbox),
        };
        (response, None)
    }

    fn advance(&mut self, chip: &Chip, command: &str, from: State, to: State) {
        if self.state == from {
            self.state = to;
        } else if !matches!(self.state, State::Halted | State::Recovering) {
            chip.violation(
                "handshake",
                format_args!("{command} while {:?}", self.state),
            );
        }
    }

    fn load(&mut self, chip: &mut Chip, mailbox: &mut PublicDrvMb) -> (u32, Option<Effect>) {
        let (request, _) = LoadReqStc::read_from_prefix(&mailbox.union_data).expect("it fits");
        let occupant = chip.settings.occupant;
        if chip.settings.board.mfw.handshake == 1
            && DRV_ID_MCP_HSI_VER.get(mailbox.drv_mb_param) != 1
        {
            return (FW_MSG_CODE_DRV_LOAD_REFUSED_HSI_1, None);
        }
        let role = match occupant {
            Occupant::Nobody => DRV_ROLE_NONE,
            Occupant::BootRom => DRV_ROLE_PREBOOT,
            Occupant::OldDriver => DRV_ROLE_OS,
        };
        let misc0 = LOAD_RSP_HSI.val(LOAD_REQ_HSI_VERSION) | LOAD_RSP_ROLE.val(role);
        let forced = LOAD_REQ_FORCE.get(request.misc0) == LOAD_REQ_FORCE_ALL;
        let may_displace = match LOAD_REQ_ROLE.get(request.misc0) {
            DRV_ROLE_KDUMP => Occupant::OldDriver,
            _ => Occupant::BootRom,
        };
        mailbox.union_data.fill(0);
        let response = LoadRspStc {
            misc0,
            fw_ver: if role == DRV_ROLE_NONE {
                0
            } else {
                OLD_FIRMWARE
            },
            ..Default::default()
        };
        response
            .write_to_prefix(&mut mailbox.union_data)
            .expect("it fits");

        if !matches!(
            self.state,
            State::Unloaded | State::Halted | State::Recovering
        ) {
            chip.violation("handshake", format_args!("LOAD_REQ while {:?}", self.state));
        } else if request.fw_ver != self.firmware_version {
            let (asked, file) = (request.fw_ver, self.firmware_version);
            chip.violation(
                "firmware-version",
                format_args!("{asked:#010x}; the file is {file:#010x}"),
            );
        } else if self.holds(ALLOCATION_LOCK) {
            chip.violation(
                "resource-lock",
                "LOAD_REQ with the allocation lock still held",
            );
        } else if occupant != Occupant::Nobody && !forced {
            return (FW_MSG_CODE_DRV_LOAD_REFUSED_REQUIRES_FORCE, None);
        } else if forced && occupant != may_displace {
            chip.violation(
                "handshake",
                "only a boot ROM may be driven out by force, and a driver only after a crash",
            );
        } else {
            chip.settings.occupant = Occupant::Nobody;
            let load = match self.running_neighbour {
                Some(function) => chip.settings.board.load_beside(function),
                None if forced => Load::Engine,
                None => chip.settings.load,
            };
            self.state = State::Loading;
            (self.event_posted, self.wakes_for) = (false, None);
            let response = match load {
                Load::Engine => FW_MSG_CODE_DRV_LOAD_ENGINE,
                Load::Port => FW_MSG_CODE_DRV_LOAD_PORT,
                Load::Function => FW_MSG_CODE_DRV_LOAD_FUNCTION,
            };
            return (response, Some(Effect::Load(load)));
        }
        (FW_MSG_CODE_DRV_LOAD_REFUSED_REJECT, None)
    }

    fn holds(&self, lock: u32) -> bool {
        self.locks & (1 << lock) != 0
    }

    fn lock(&mut self, request: u32) -> u32 {
        let lock = RESOURCE_CMD_REQ_RESC.get(request);
        let outcome = match RESOURCE_CMD_REQ_OPCODE.get(request) {
            RESOURCE_OPCODE_REQ..=RESOURCE_OPCODE_REQ_W_AGING
                if self.neighbours_locks & (1 << lock) != 0 =>
            {
                RESOURCE_OPCODE_BUSY
            }
            RESOURCE_OPCODE_REQ..=RESOURCE_OPCODE_REQ_W_AGING => {
                self.locks |= 1 << lock;
                RESOURCE_OPCODE_GNT
            }
            RESOURCE_OPCODE_RELEASE | RESOURCE_OPCODE_FORCE_RELEASE if self.holds(lock) => {
                self.locks &= !(1 << lock);
                RESOURCE_OPCODE_RELEASED
            }
            RESOURCE_OPCODE_RELEASE | RESOURCE_OPCODE_FORCE_RELEASE => {
                RESOURCE_OPCODE_RELEASED_PREVIOUS
            }
            _ => return RESOURCE_OPCODE_UNKNOWN_CMD,
        };
        RESOURCE_CMD_RSP_OPCODE.val(outcome)
    }

    /// Brings the link's status into line with the PHY and the `link` setting.
    pub fn follow_link(&mut self, chip: &mut Chip) {
        let phy = self
            .phy
            .filter(|_| !chip.settings.link_down || self.loops_back());
        self.link_wanted = phy.map(|_| self.link_wanted.unwrap_or(chip.now));
        let edges = self
            .link_wanted
            .iter()
            .flat_map(|&since| link::edges(&chip.settings).map(move |edge| since + edge));
        let (past, future): (Vec<_>, Vec<_>) = edges.partition(|&edge| edge <= chip.now);
        self.link_due = future.first().copied();
        let status = phy
            .filter(|_| past.len() % 2 == 1)
            .and_then(|phy| link::status(&chip.settings, phy))
            .unwrap_or(0);
        chip.grc.set(
            moved(chip, shmem::EEE_STATUS),
            link::eee_status(self.phy, status),
        );
        if std::mem::replace(&mut self.link_status, status) == status {
            return;
        }
        chip.grc.set(moved(chip, shmem::LINK_STATUS), status);
        let changes = moved(chip, shmem::LINK_CHANGES);
        chip.grc.set(changes, chip.grc.get(changes) + 1);
        let virtual_link = FUNC_STATUS_VIRTUAL_LINK_UP * u32::from(status != 0);
        chip.grc
            .set(moved(chip, shmem::FUNCTION_STATUS), virtual_link);
        if self.phy.is_some() {
            self.post_event(chip, MFW_DRV_MSG_LINK_CHANGE);
        }
    }

    pub fn renegotiate_dcbx(&mut self, chip: &mut Chip, result: dcbx::DcbxResult) {
        dcbx::hear_switch(chip, result);
        dcbx::negotiate(chip, self.host_has_set_dcbx);
        self.post_event(chip, MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED);
    }

    pub fn post_event(&mut self, chip: &mut Chip, kind: u32) {
        // Each dword holds four counters, the first in its most significant byte.
        let counter = &mut chip
            .grc
            .bytes_mut(moved(chip, shmem::EVENT_COUNTERS) + (kind ^ 3), 1)[0];
        *counter = counter.wrapping_add(1);
        self.event_posted = true;
    }

    /// Says, once, that there is an event which the driver has not acknowledged.
    pub fn take_event(&mut self, chip: &Chip) -> bool {
        let (counters, len) = (
            moved(chip, shmem::EVENT_COUNTERS),
            shmem::event_bytes(chip.settings.board),
        );
        let bytes = |address| chip.grc.bytes(address, len as usize);
        matches!(self.state, State::Loaded | State::Recovering)
            && !chip.settings.mcp_silent
            && self.restarts_until.is_none()
            && std::mem::take(&mut self.event_posted)
            && bytes(counters) != bytes(counters + len)
    }
}
