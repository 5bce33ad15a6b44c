// SPDX-License-Identifier: GPL-2.0-only

//! What a driver finds before it loads: identity registers and the management firmware's
//! shared memory.

use std::mem::offset_of;
use std::ops::Range;

use qed_hsi::mfw::*;
use qed_hsi::reg::*;
use zerocopy::FromZeros;

use crate::board::{Board, Mode};
use crate::grc::Grc;
use crate::packet::Mac;
use crate::settings::Settings;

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

/// The event mailbox is a count of events, a byte-wide counter for each, and the driver's copy.
const EVENT_KINDS: u32 = 27;
pub const EVENT_BYTES: usize = EVENT_KINDS.next_multiple_of(4) as usize;
pub const EVENT_COUNTERS: u32 = EVENTS + 4;
pub const EVENT_ACKS: u32 = EVENT_COUNTERS + EVENT_BYTES as u32;

const MFW_VERSION: u32 = 0x083b_0100;

pub fn set_doorbell_bar(grc: &mut Grc, settings: &Settings) {
    let size = settings.doorbell_bar_size();
    grc.set(PGLUE_B_REG_PF_BAR1_SIZE, size.ilog2() - 15);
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

    set_doorbell_bar(grc, settings);
    grc.set(MISC_REG_SHARED_MEM_ADDR, DIRECTORY & 0xf_ffff);
    grc.set(MISC_REG_GEN_PURP_CR0, NVM_POINTER);
    grc.set(QM_REG_SDMCMDREADY, 1);
}

pub fn publish(grc: &mut Grc, board: Board, mac: Mac) {
    let (function, port) = (
        board.pf() | (board.engine() << 3),
        board.function % board.ports,
    );
    let sections = [
        (MAILBOX, size_of::<PublicDrvMb>(), function),
        (EVENTS, 4 + 2 * EVENT_BYTES, function),
        (GLOBAL, size_of::<PublicGlobal>(), 0),
        (PATH, size_of::<PublicPath>(), board.engine()),
        (PORT, size_of::<PublicPort>(), port),
        (FUNCTION, size_of::<PublicFunc>(), function),
    ]
    .map(|(address, size, index)| {
        let start = address - index * size as u32 - MCP_REG_SCRATCH;
        OFFSIZE_OFFSET.val(start / 4) | OFFSIZE_SIZE.val(size as u32 / 4)
    });
    grc.set(DIRECTORY, sections.len() as u32);
    grc.store(DIRECTORY + 4, &sections);
    grc.set(EVENTS, EVENT_KINDS);
    grc.set(MISCS_REG_GENERIC_POR_0, 1);

    let global = PublicGlobal {
        max_path: 1,
        max_ports: board.ports,
        mfw_ver: MFW_VERSION,
        ..FromZeros::new_zeroed()
    };
    grc.store(GLOBAL, &global);
    grc.set(
        PORT + offset_of!(PublicPort, media_type) as u32,
        MEDIA_DA_TWINAX,
    );
    let cable = ETH_TRANSCEIVER_STATE.val(ETH_TRANSCEIVER_STATE_PRESENT)
        | ETH_TRANSCEIVER_TYPE.val(ETH_TRANSCEIVER_TYPE_25G_CA_N);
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
        status: FUNC_STATUS_VIRTUAL_LINK_UP,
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
        _ => NVM_CFG1_GLOB_MF_MODE_DEFAULT,
    });
    nvm.glob.core_cfg = match board.ports {
        1 => NVM_CFG1_GLOB_NETWORK_PORT_MODE_1X25G,
        2 => NVM_CFG1_GLOB_NETWORK_PORT_MODE_2X25G,
        _ => NVM_CFG1_GLOB_NETWORK_PORT_MODE_4X25G,
    };
    nvm.glob.device_capabilities = NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ETHERNET
        | NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ROCE
        | NVM_CFG1_GLOB_DEVICE_CAPABILITIES_IWARP;
    nvm.port[port as usize].speed_cap_mask = super::link::CAPABILITIES;
    grc.store(NVM, &nvm);
    grc.set(NVM_POINTER + 4, NVM - MCP_REG_SCRATCH);
}
