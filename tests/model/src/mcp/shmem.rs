// SPDX-License-Identifier: GPL-2.0-only

//! What a driver finds before it loads: identity registers and the MFW's shared memory.

use std::mem::offset_of;
use std::ops::Range;

use qed_hsi::mfw::*;
use qed_hsi::reg::*;
use zerocopy::FromZeros;

use crate::board::{Board, Mode};
use crate::chip::Chip;
use crate::grc::Grc;
use crate::packet::Mac;
use crate::settings::{Partition, Settings};

pub const SCRATCH: Range<u32> = MCP_REG_SCRATCH..MCP_REG_SCRATCH + 4 * MCP_REG_SCRATCH_SIZE;

// A driver finds all of these through pointers, so their places are the model's own choice.
const DIRECTORY: u32 = MCP_REG_SCRATCH + 0x100;
const NVM_POINTER: u32 = MCP_REG_SCRATCH + 0x200;
const GLOBAL: u32 = MCP_REG_SCRATCH + 0x300;
// Each of these is the function's element of an array, with empty room around it for the others.
pub const MAILBOX: u32 = MCP_REG_SCRATCH + 0x1000;
const EVENTS: u32 = MCP_REG_SCRATCH + 0x2000;
const PATH: u32 = MCP_REG_SCRATCH + 0x3000;
const FUNCTION: u32 = MCP_REG_SCRATCH + 0x8000;
const PORT: u32 = MCP_REG_SCRATCH + 0x1_8000;
const NVM: u32 = MCP_REG_SCRATCH + 0x2_8000;

pub const COMMAND: u32 = MAILBOX + offset_of!(PublicDrvMb, drv_mb_header) as u32;
pub const LINK_STATUS: u32 = PORT + offset_of!(PublicPort, link_status) as u32;
pub const DCBX_RESULTS: u32 = PORT + offset_of!(PublicPort, operational_dcbx_mib) as u32;

pub const DCBX_LOCAL: u32 = PORT + offset_of!(PublicPort, local_admin_dcbx_mib) as u32;
pub const DCBX_REMOTE: u32 = PORT + offset_of!(PublicPort, remote_dcbx_mib) as u32;
pub const LINK_CHANGES: u32 = PORT + offset_of!(PublicPort, link_change_count) as u32;
pub const EEE_STATUS: u32 = PORT + offset_of!(PublicPort, eee_status) as u32;
pub const MAC_COUNTERS: u32 = PORT + offset_of!(PublicPort, stats.eth) as u32;

pub const FUNCTION_STATUS: u32 = FUNCTION + offset_of!(PublicFunc, status) as u32;
pub const CHIP_RESETS: u32 = PATH + offset_of!(PublicPath, process_kill) as u32;

/// The event mailbox is a count of kinds, a byte-wide counter for each, and the driver's copy.
pub const EVENT_COUNTERS: u32 = EVENTS + 4;
/// How far the sections move at a restart, forth or back.
const SHIFT: u32 = 0x200;

const EXTENDED_NEGOTIATED: u32 = 0x1;
const EXTENDED_10G_AND_25G: u32 = 0x14;

pub fn event_bytes(board: Board) -> u32 {
    board.mfw.message_kinds.next_multiple_of(4)
}

/// Where something is now that lay at `address` before any restart.
pub fn moved(chip: &Chip, address: u32) -> u32 {
    address + chip.shmem_shift
}

pub fn set_doorbell_bar(grc: &mut Grc, settings: &Settings) {
    let code = settings.doorbell_bar_size().ilog2() - 15;
    let is_stated = settings.board.mfw.states_bar_size;
    grc.set(PGLUE_B_REG_PF_BAR1_SIZE, code * u32::from(is_stated));
}

pub fn set_identity(grc: &mut Grc, settings: &Settings) {
    let board = settings.board;
    grc.set(MISCS_REG_CHIP_NUM, board.device_id());
    grc.set(MISCS_REG_CHIP_REV, 1);
    // The bit of function 0 says that the others count.
    grc.set(
        MISCS_REG_FUNCTION_HIDE,
        (0xffff << board.visible_functions()) & 0xffff | 1,
    );
    grc.set(MISC_REG_PORT_MODE, board.ports_in_engine().ilog2());
    let paired = board.mode == Mode::TwoEngines;
    grc.set(
        MISCS_REG_CMT_ENABLED_FOR_PAIR,
        u32::from(paired) << board.pf(),
    );

    if paired {
        grc.set(
            PGLUE_B_REG_PF_BAR0_SIZE,
            board.register_bar_size().ilog2() - 15,
        );
    }
    set_doorbell_bar(grc, settings);
    grc.set(MISC_REG_SHARED_MEM_ADDR, DIRECTORY & 0xf_ffff);
    grc.set(MISC_REG_GEN_PURP_CR0, NVM_POINTER);
    grc.set(QM_REG_SDMCMDREADY, 1);
}

/// Each section: the place of the function's element, its size and its index.
fn sections(board: Board) -> [(u32, usize, u32); 6] {
    let function = board.pf() | (board.engine() << 3);
    [
        (MAILBOX, size_of::<PublicDrvMb>(), function),
        (EVENTS, 4 + 2 * event_bytes(board) as usize, function),
        (GLOBAL, size_of::<PublicGlobal>(), 0),
        (PATH, size_of::<PublicPath>(), board.engine()),
        (PORT, size_of::<PublicPort>(), board.function % board.ports),
        (FUNCTION, size_of::<PublicFunc>(), function),
    ]
}

fn list_sections(grc: &mut Grc, board: Board, shift: u32) {
    let sections = sections(board).map(|(address, size, index)| {
        let start = address + shift - index * size as u32 - MCP_REG_SCRATCH;
        OFFSIZE_OFFSET.val(start / 4) | OFFSIZE_SIZE.val(size as u32 / 4)
    });
    grc.set(DIRECTORY, sections.len() as u32);
    grc.store(DIRECTORY + 4, &sections);
}

/// Moves the sections, and empties both mailboxes. They are not ready until [`finish_restart`].
pub fn begin_restart(chip: &mut Chip) {
    let (board, from) = (chip.settings.board, chip.shmem_shift);
    chip.shmem_shift ^= SHIFT;
    for (address, size, _) in sections(board) {
        let mut content = chip.grc.bytes(address + from, size).to_vec();
        chip.grc.bytes_mut(address + from, size).fill(0);
        if [MAILBOX, EVENTS].contains(&address) {
            content.fill(0);
        }
        chip.grc.store(moved(chip, address), &content[..]);
    }
    list_sections(&mut chip.grc, board, chip.shmem_shift);
    let starts = chip.grc.get(MISCS_REG_GENERIC_POR_0);
    chip.grc.set(MISCS_REG_GENERIC_POR_0, starts + 1);
}

pub fn finish_restart(chip: &mut Chip) {
    let kinds = chip.settings.board.mfw.message_kinds;
    chip.grc.set(moved(chip, EVENTS), kinds);
}

/// Tells the function how the switch has set its partition up.
pub fn publish_partition(chip: &mut Chip) {
    let Partition {
        tag,
        class,
        uses_ets,
    } = chip.settings.partition;
    let mut set =
        |base, field: usize, value| chip.grc.set(base + chip.shmem_shift + field as u32, value);
    if chip.settings.board.mode.is_tagged() {
        set(FUNCTION, offset_of!(PublicFunc, ovlan_stag), tag.into());
    }
    if chip.settings.board.mode == Mode::Ufp {
        let scheduler = if uses_ets {
            OEM_CFG_SCHED_TYPE_ETS
        } else {
            OEM_CFG_SCHED_TYPE_VNIC_BW
        };
        let port = OEM_CFG_CHANNEL_TYPE.val(OEM_CFG_CHANNEL_TYPE_STAGGED)
            | OEM_CFG_SCHED_TYPE.val(scheduler);
        set(PORT, offset_of!(PublicPort, oem_cfg_port), port);
        let function = OEM_CFG_FUNC_TC.val(class)
            | OEM_CFG_FUNC_HOST_PRI_CTRL.val(OEM_CFG_FUNC_HOST_PRI_CTRL_VNIC);
        set(FUNCTION, offset_of!(PublicFunc, oem_cfg_func), function);
    }
}

pub fn publish(grc: &mut Grc, board: Board, mac: Mac) {
    let port = board.function % board.ports;
    list_sections(grc, board, 0);
    grc.set(EVENTS, board.mfw.message_kinds);
    grc.set(MISCS_REG_GENERIC_POR_0, 1);

    let global = PublicGlobal {
        max_path: 1,
        max_ports: board.ports,
        mfw_ver: board.mfw.version,
        ..FromZeros::new_zeroed()
    };
    grc.store(GLOBAL, &global);
    grc.set(
        PORT + offset_of!(PublicPort, media_type) as u32,
        MEDIA_DA_TWINAX,
    );
    let cable = ETH_TRANSCEIVER_STATE.val(ETH_TRANSCEIVER_STATE_PRESENT)
        | ETH_TRANSCEIVER_TYPE.val(match board.mode {
            Mode::TwoEngines => ETH_TRANSCEIVER_TYPE_100G_CR4,
            _ => ETH_TRANSCEIVER_TYPE_25G_CA_N,
        });
    grc.set(EEE_STATUS, super::link::eee_status(None, 0));
    grc.set(
        PORT + offset_of!(PublicPort, transceiver_data) as u32,
        cable,
    );

    let [a, b, c, d, e, f] = mac.0;
    let protocol = match board.mode {
        Mode::Storage => FUNC_MF_CFG_PROTOCOL_ISCSI,
        _ => FUNC_MF_CFG_PROTOCOL_ETHERNET,
    };
    let function = PublicFunc {
        mtu_size: 1500,
        config: protocol | FUNC_MF_CFG_MIN_BW.val(1) | FUNC_MF_CFG_MAX_BW.val(100),
        mac_upper: u32::from_be_bytes([0, 0, a, b]),
        mac_lower: u32::from_be_bytes([c, d, e, f]),
        ovlan_stag: FUNC_MF_CFG_OV_STAG_DEFAULT,
        ..FromZeros::new_zeroed()
    };
    grc.store(FUNCTION, &function);

    let mut nvm = NvmCfg1::new_zeroed();
    nvm.glob.generic_cont0 = NVM_CFG1_GLOB_MF_MODE.val(match board.mode {
        Mode::Npar => NVM_CFG1_GLOB_MF_MODE_NPAR1_0,
        Mode::Vlan => NVM_CFG1_GLOB_MF_MODE_MF_ALLOWED,
        Mode::Ufp => NVM_CFG1_GLOB_MF_MODE_UFP,
        Mode::Bd => NVM_CFG1_GLOB_MF_MODE_BD,
        _ => NVM_CFG1_GLOB_MF_MODE_DEFAULT,
    });
    nvm.glob.core_cfg = match board.ports {
        _ if board.mode == Mode::TwoEngines => NVM_CFG1_GLOB_NETWORK_PORT_MODE_BB_1X100G,
        1 => NVM_CFG1_GLOB_NETWORK_PORT_MODE_1X25G,
        2 => NVM_CFG1_GLOB_NETWORK_PORT_MODE_2X25G,
        _ => NVM_CFG1_GLOB_NETWORK_PORT_MODE_4X25G,
    };
    nvm.glob.device_capabilities = NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ETHERNET
        | NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ROCE
        | NVM_CFG1_GLOB_DEVICE_CAPABILITIES_IWARP;
    let port = &mut nvm.port[port as usize];
    port.speed_cap_mask = super::link::capabilities(board);
    // These count only where the MFW has the feature.
    port.link_settings = NVM_CFG1_PORT_FEC_FORCE_MODE.val(FEC_FORCE_MODE_AUTO);
    port.ext_phy =
        NVM_CFG1_PORT_EEE_POWER_SAVING_MODE.val(NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_BALANCED);
    port.extended_speed = NVM_CFG1_PORT_EXTENDED_SPEED.val(EXTENDED_NEGOTIATED)
        | NVM_CFG1_PORT_EXTENDED_SPEED_CAP.val(EXTENDED_10G_AND_25G);
    grc.store(NVM, &nvm);
    grc.set(NVM_POINTER + 4, NVM - MCP_REG_SCRATCH);
}
