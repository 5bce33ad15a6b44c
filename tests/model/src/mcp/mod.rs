// SPDX-License-Identifier: GPL-2.0-only

//! The management firmware: its mailbox, the load handshake, resources and the link.

pub mod dcbx;
mod link;
pub mod shmem;

use qed_hsi::mfw::*;
use zerocopy::{FromBytes, IntoBytes};

use crate::chip::Chip;
use crate::resources::Resource;
use crate::settings::{Load, Occupant, Transport};

/// The lock under which the functions settle their shares.
const ALLOCATION_LOCK: u32 = 31;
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
}

/// What a command means for the rest of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load(Load),
    Unload,
    Reset,
    /// The port throws away what it has to send.
    Drain,
}

pub struct Mcp {
    state: State,
    firmware_version: u32,
    /// One bit for each resource lock that the driver holds.
    locks: u32,
    /// How the driver wants the link, if it wants one.
    phy: Option<EthPhyCfg>,
    link_status: u32,
    /// An event was posted, and no attention has been raised for it yet.
    event_posted: bool,
    /// The chip's other function, while it has a driver.
    pub running_neighbour: Option<u32>,
}

impl Mcp {
    pub fn new(firmware_version: u32) -> Self {
        Self {
            state: State::Unloaded,
            firmware_version,
            locks: 0,
            phy: None,
            link_status: 0,
            event_posted: false,
            running_neighbour: None,
        }
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn link_up(&self) -> bool {
        self.link_status != 0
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

    /// Answers the command that is in the mailbox.
    pub fn command(&mut self, chip: &mut Chip) -> Option<Effect> {
        chip.count("mailbox-commands");
        if chip.settings.mcp_silent {
            return None;
        }
        let mut mailbox: PublicDrvMb = chip.grc.load(shmem::MAILBOX);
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
        chip.grc.store(shmem::MAILBOX, &mailbox);
        self.follow_link(chip);
        effect
    }

    fn answer(&mut self, chip: &mut Chip, mailbox: &mut PublicDrvMb) -> (u32, Option<Effect>) {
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
                return (FW_MSG_CODE_DRV_UNLOAD_DONE, Some(Effect::Unload));
            }
            DRV_MSG_CODE_INITIATE_PF_FLR => return (FW_MSG_CODE_OK, Some(Effect::Reset)),
            DRV_MSG_CODE_GET_PF_RDMA_PROTOCOL => {
                mailbox.fw_mb_param = match chip.settings.transport {
                    Transport::Roce => FW_MB_PARAM_GET_PF_RDMA_ROCE,
                    Transport::Iwarp => FW_MB_PARAM_GET_PF_RDMA_IWARP,
                    Transport::Both => FW_MB_PARAM_GET_PF_RDMA_BOTH,
                    Transport::Neither => FW_MB_PARAM_GET_PF_RDMA_NONE,
                };
                FW_MSG_CODE_OK
            }
            DRV_MSG_CODE_RESOURCE_CMD => {
                mailbox.fw_mb_param = self.lock(mailbox.drv_mb_param);
                FW_MSG_CODE_OK
            }
            DRV_MSG_SET_RESOURCE_VALUE_MSG => {
                if !self.holds(ALLOCATION_LOCK) {
                    chip.violation(
                        "resource-lock",
                        "a share was set without the allocation lock",
                    );
                }
                describe_resource(chip, mailbox)
            }
            DRV_MSG_GET_RESOURCE_ALLOC_MSG => describe_resource(chip, mailbox),
            command @ (DRV_MSG_CODE_INIT_PHY | DRV_MSG_CODE_LINK_RESET) => {
                let phy = EthPhyCfg::read_from_prefix(&mailbox.union_data).ok();
                self.phy = phy
                    .filter(|_| command == DRV_MSG_CODE_INIT_PHY)
                    .map(|(phy, _)| phy);
                FW_MSG_CODE_OK
            }
            DRV_MSG_CODE_SET_DCBX => {
                if DRV_MB_PARAM_DCBX_NOTIFY.is_set(mailbox.drv_mb_param)
                    && dcbx::is_negotiated(chip)
                {
                    self.post_event(chip, MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED);
                }
                FW_MSG_CODE_OK
            }
            DRV_MSG_CODE_NIG_DRAIN => return (FW_MSG_CODE_OK, Some(Effect::Drain)),
            _ => FW_MSG_CODE_UNSUPPORTED,
        };
        (response, None)
    }

    fn advance(&mut self, chip: &Chip, command: &str, from: State, to: State) {
        if self.state == from {
            self.state = to;
        } else if self.state != State::Halted {
            chip.violation(
                "handshake",
                format_args!("{command} while {:?}", self.state),
            );
        }
    }

    fn load(&mut self, chip: &mut Chip, mailbox: &mut PublicDrvMb) -> (u32, Option<Effect>) {
        let (request, _) = LoadReqStc::read_from_prefix(&mailbox.union_data).expect("it fits");
        let occupant = chip.settings.occupant;
        let role = match occupant {
            Occupant::Nobody => DRV_ROLE_NONE,
            Occupant::BootRom => DRV_ROLE_PREBOOT,
            Occupant::OldDriver => DRV_ROLE_OS,
        };
        let misc0 = LOAD_RSP_HSI.val(LOAD_REQ_HSI_VERSION) | LOAD_RSP_ROLE.val(role);
        let forced = LOAD_REQ_FORCE.get(request.misc0) == LOAD_REQ_FORCE_ALL;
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

        if !matches!(self.state, State::Unloaded | State::Halted) {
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
        } else if forced && occupant != Occupant::BootRom {
            chip.violation("handshake", "only a boot ROM may be driven out by force");
        } else {
            chip.settings.occupant = Occupant::Nobody;
            let load = match self.running_neighbour {
                Some(function) => chip.settings.board.load_beside(function),
                None if forced => Load::Engine,
                None => chip.settings.load,
            };
            self.state = State::Loading;
            self.event_posted = false;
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
            RESOURCE_OPCODE_REQ | RESOURCE_OPCODE_REQ_WO_AGING | RESOURCE_OPCODE_REQ_W_AGING => {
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
        let phy = self.phy.filter(|_| !chip.settings.link_down);
        let status = phy.and_then(link::status).unwrap_or(0);
        if std::mem::replace(&mut self.link_status, status) == status {
            return;
        }
        chip.grc.set(shmem::LINK_STATUS, status);
        if self.phy.is_some() {
            self.post_event(chip, MFW_DRV_MSG_LINK_CHANGE);
        }
    }

    pub fn renegotiate_dcbx(&mut self, chip: &mut Chip, terms: dcbx::Terms) {
        dcbx::publish(chip, terms);
        self.post_event(chip, MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED);
    }

    fn post_event(&mut self, chip: &mut Chip, kind: u32) {
        // Each dword holds four counters, the first in its most significant byte.
        let counter = &mut chip.grc.bytes_mut(shmem::EVENT_COUNTERS + (kind ^ 3), 1)[0];
        *counter = counter.wrapping_add(1);
        self.event_posted = true;
    }

    /// Says, once, that there is an event which the driver has not acknowledged.
    pub fn take_event(&mut self, chip: &Chip) -> bool {
        let bytes = |address| chip.grc.bytes(address, shmem::EVENT_BYTES);
        self.state == State::Loaded
            && !chip.settings.mcp_silent
            && std::mem::take(&mut self.event_posted)
            && bytes(shmem::EVENT_COUNTERS) != bytes(shmem::EVENT_ACKS)
    }
}

fn describe_resource(chip: &Chip, mailbox: &mut PublicDrvMb) -> u32 {
    let (asked, _) = ResourceInfo::read_from_prefix(&mailbox.union_data).expect("it fits");
    let range = match asked.res_id {
        RESOURCE_NUM_SB_E => chip.share_of(Resource::StatusBlock),
        RESOURCE_NUM_L2_QUEUE_E => chip.share_of(Resource::L2Queue),
        RESOURCE_NUM_VPORT_E => chip.share_of(Resource::Vport),
        RESOURCE_NUM_RSS_ENGINES_E => chip.share_of(Resource::RssEngine),
        RESOURCE_NUM_PQ_E => chip.share_of(Resource::PhysicalQueue),
        RESOURCE_NUM_RL_E => chip.share_of(Resource::RateLimiter),
        RESOURCE_VFC_FILTER_E => chip.share_of(Resource::MacFilter),
        RESOURCE_ILT_E => chip.share_of(Resource::IltLine),
        RESOURCE_CQS_E => chip.share_of(Resource::Cnq),
        RESOURCE_RDMA_STATS_QUEUE_E => chip.share_of(Resource::RdmaStatsQueue),
        RESOURCE_LL2_QUEUE_E => chip.share_of(Resource::Ll2RamQueue),
        RESOURCE_LL2_CQS_E => chip.share_of(Resource::Ll2ContextQueue),
        RESOURCE_BDQ_E => 0..0,
        _ => return FW_MSG_CODE_RESOURCE_ALLOC_UNKNOWN,
    };
    let (res_id, offset, size) = (asked.res_id, range.start, range.len() as u32);
    let info = ResourceInfo {
        res_id,
        size,
        offset,
        ..Default::default()
    };
    info.write_to_prefix(&mut mailbox.union_data)
        .expect("it fits");
    mailbox.fw_mb_param = mailbox.drv_mb_param;
    FW_MSG_CODE_RESOURCE_ALLOC_OK
}
