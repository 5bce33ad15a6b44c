// SPDX-License-Identifier: GPL-2.0-only

//! What to do about each source of an error attention.
//!
//! Most reach every function of the engine, and another function may have caused or cleared them.

use kbase::{debug, dev_err_ratelimited, dev_warn_ratelimited};
use kernel::prelude::*;
use qed_hsi::reg::*;

use crate::{
    health::Reset,
    hw::{
        sources::{Kind, SOURCE_REGISTERS},
        Hw, Source,
    },
};

/// Reading one of these clears a block's interrupt status. The C driver finds them in the debug
/// half of the firmware file.
const GRC_STATUS_CLEAR: u32 = 0x5_018c;
const PGLUE_STATUS_CLEAR: u32 = 0x2a_818c;
const PSWHST_STATUS_CLEAR: u32 = 0x2a_018c;
/// In `PGLUE_B_REG_LATCHED_ERRORS_CLR`.
pub(crate) const BLOCKED_DMA_LATCH: u32 = 1 << 2;
/// What a block that is being reset reads as.
const IN_RESET: u32 = 0xdead_beaf;

/// Deals with the sources that are routed to `group`. After an error the device is halted.
pub(super) fn serve(hw: &Hw, group: u32) -> Result {
    for register in 0..SOURCE_REGISTERS {
        let enables = MISC_REG_AEU_ENABLE1_IGU_OUT_0 + (group * SOURCE_REGISTERS + register) * 4;
        let raised = hw.read(MISC_REG_AEU_AFTER_INVERT_1_IGU + register * 4) & hw.read(enables);
        if raised == u32::MAX {
            return Err(hw.halt(fmt!("the adapter does not answer register reads")));
        }
        for source in Source::all_in(hw.chip, register, raised) {
            debug!(Attention, hw.dev(), "{source}");
            let mask = || hw.write(enables, hw.read(enables) & !(1 << source.bit));
            serve_source(hw, source, mask)?;
        }
    }
    Ok(())
}

fn serve_source(hw: &Hw, source: Source, mask: impl Fn()) -> Result {
    match source.kind {
        Kind::BlockedDma => clear_blocked_dma(hw),
        Kind::RegisterTimeout => clear_register_timeout(hw),
        Kind::WrongHostAccess => clear_wrong_access(hw),
        Kind::ManagementCpu => {
            let state = hw.read(MCP_REG_CPU_STATE);
            dev_warn_ratelimited!(
                hw.dev(),
                "the management processor reports state {state:#x}\n"
            );
            hw.write(MCP_REG_CPU_EVENT_MASK, u32::MAX);
        }
        // The MFW clears it, and announces the reset.
        Kind::ResetRequest => {}
        Kind::Parity => {
            dev_err_ratelimited!(hw.dev(), "{source}; the adapter may be failing\n");
            mask();
        }
        Kind::Assertion => {
            hw.write(MISC_REG_AEU_GENERAL_ATTN_32, 0);
            return Err(hw.halt_for(Reset::Chip, fmt!("an assertion failed in the firmware")));
        }
        Kind::Doorbells if clear_dropped_doorbells(hw) => {}
        Kind::Doorbells | Kind::Fatal => {
            mask();
            return Err(hw.halt_for(Reset::Chip, fmt!("fatal attention: {source}")));
        }
    }
    Ok(())
}

fn clear_blocked_dma(hw: &Hw) {
    const WRITE_VALID: u32 = 1 << 29;
    const READ_VALID: u32 = 1 << 26;
    const FUNCTION_SHIFT: u32 = 20;

    let write = [
        PGLUE_B_REG_TX_ERR_WR_DETAILS2,
        PGLUE_B_REG_TX_ERR_WR_DETAILS,
        PGLUE_B_REG_TX_ERR_WR_ADD_63_32,
        PGLUE_B_REG_TX_ERR_WR_ADD_31_0,
    ];
    let read = [
        PGLUE_B_REG_TX_ERR_RD_DETAILS2,
        PGLUE_B_REG_TX_ERR_RD_DETAILS,
        PGLUE_B_REG_TX_ERR_RD_ADD_63_32,
        PGLUE_B_REG_TX_ERR_RD_ADD_31_0,
    ];
    for (direction, valid, registers) in [("write", WRITE_VALID, write), ("read", READ_VALID, read)]
    {
        let [state, details, high, low] = registers.map(|register| hw.read(register));
        if state & valid != 0 {
            let function = details >> FUNCTION_SHIFT & 0xf;
            let address = u64::from(high) << 32 | u64::from(low);
            dev_warn_ratelimited!(
                hw.dev(),
                "a DMA was blocked: a {direction} of function {function} at {address:#x}, state {state:#x}\n"
            );
        }
    }
    hw.write(PGLUE_B_REG_LATCHED_ERRORS_CLR, BLOCKED_DMA_LATCH);
    let status = hw.read(PGLUE_STATUS_CLEAR);
    debug!(Attention, hw.dev(), "PGLUE had status {status:#x}");
}

fn clear_register_timeout(hw: &Hw) {
    const DWORD_ADDRESS: u32 = 0x7f_ffff;

    if hw.read(GRC_REG_TIMEOUT_ATTN_ACCESS_VALID) & 1 != 0 {
        let access = hw.read(GRC_REG_TIMEOUT_ATTN_ACCESS_DATA_0);
        let address = (access & DWORD_ADDRESS) * 4;
        let origin = hw.read(GRC_REG_TIMEOUT_ATTN_ACCESS_DATA_1);
        dev_warn_ratelimited!(
            hw.dev(),
            "a register access timed out at {address:#x}: {origin:#x} {access:#x}\n"
        );
    }
    hw.write(GRC_REG_TIMEOUT_ATTN_ACCESS_VALID, 0);
    hw.read(GRC_STATUS_CLEAR);
}

fn clear_wrong_access(hw: &Hw) {
    if hw.read(PSWHST_REG_INCORRECT_ACCESS_VALID) & 1 != 0 {
        let [address, details] = [
            PSWHST_REG_INCORRECT_ACCESS_ADDRESS,
            PSWHST_REG_INCORRECT_ACCESS_DATA,
        ]
        .map(|at| hw.read(at));
        dev_warn_ratelimited!(
            hw.dev(),
            "the host made a wrong access at {address:#x}: {details:#x}\n"
        );
    }
    hw.read(PSWHST_STATUS_CLEAR);
}

/// A process can make the chip drop doorbells. Says whether the queue reports nothing worse.
fn clear_dropped_doorbells(hw: &Hw) -> bool {
    const DROPS: u32 = DORQ_REG_INT_STS_DB_DROP | DORQ_REG_INT_STS_DORQ_FIFO_OVFL_ERR;

    let status = hw.read(DORQ_REG_INT_STS);
    if status == IN_RESET {
        return true;
    }
    if status & DROPS != 0 {
        let reason = hw.read(DORQ_REG_DB_DROP_REASON);
        dev_warn_ratelimited!(hw.dev(), "doorbell dropped, reason {reason:#x}\n");
        hw.write(DORQ_REG_DB_DROP_DETAILS_REL, 0);
        hw.write(DORQ_REG_INT_STS_WR, DROPS);
    }
    status & !(DROPS | DORQ_REG_INT_STS_DORQ_FIFO_AFULL) == 0
}
