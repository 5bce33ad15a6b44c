// SPDX-License-Identifier: GPL-2.0-only

//! The registers of the port's PTP clock: a counter of nanoseconds, and a latch for each direction.

use super::Function;
use crate::hw::{Chip, Hw};
use kernel::prelude::*;
use knet::{PtpFilter, Stamping};
use qed_hsi::reg::*;

/// Masks that turn all of the rules, and all of their parameters, off.
const NO_RULES: u32 = 0x3fff;
const NO_PARAMETERS: u32 = 0x7ff;

/// The registers of one direction.
pub(crate) struct Latch {
    enable: u32,
    parameters: u32,
    rules: u32,
    /// The time lies behind it.
    state: u32,
}

pub(crate) const RECEIVED: Latch = Latch {
    enable: NIG_REG_RX_PTP_EN,
    parameters: NIG_REG_LLH_PTP_PARAM_MASK,
    rules: NIG_REG_LLH_PTP_RULE_MASK,
    state: NIG_REG_LLH_PTP_HOST_BUF_SEQID,
};
pub(crate) const SENT: Latch = Latch {
    enable: NIG_REG_TX_PTP_EN,
    parameters: NIG_REG_TX_LLH_PTP_PARAM_MASK,
    rules: NIG_REG_TX_LLH_PTP_RULE_MASK,
    state: NIG_REG_TX_LLH_PTP_BUF_SEQID,
};

impl Latch {
    /// Gives the counter's value at the last packet that a rule has picked, and frees the latch.
    pub(crate) fn take(&self, hw: &Hw) -> Option<u64> {
        hw.take_latched(self.state, QED_TIMESTAMP_MASK)
    }

    pub(crate) fn free(&self, hw: &Hw) {
        hw.write(self.state, QED_TIMESTAMP_MASK);
    }

    fn set_rules(&self, hw: &Hw, parameters: u32, rules: u32) {
        hw.write(self.parameters, parameters);
        hw.write(self.rules, rules);
    }
}

fn clear_rules(hw: &Hw, enable: u32) {
    for latch in [RECEIVED, SENT] {
        latch.set_rules(hw, NO_PARAMETERS, NO_RULES);
    }
    hw.write(SENT.enable, enable);
    hw.write(RECEIVED.enable, enable);
}

/// The interface shows a clock only if its first load has got it, so no other may take it later.
fn claim(Function { hw, mcp, info, .. }: &Function) -> Result<bool> {
    // Without locks, the first function of each port has it.
    let is_first = hw.id.abs_pf < info.ports_in_engine;
    let ask = || Ok::<_, Error>(mcp.claim_clock()?.unwrap_or(is_first));
    match hw.health.had_clock.as_ref() {
        None => ask().inspect(|&has| _ = hw.health.had_clock.populate(has)),
        Some(false) => Ok(false),
        Some(true) => {
            // The lock may still be that of a load that was halted.
            let has = ask()? || mcp.release_clock().and_then(|()| ask())?;
            if !has {
                dev_warn!(hw.dev(), "another function has taken the PTP clock\n");
            }
            Ok(has)
        }
    }
}

/// Starts the counter from zero, unless another function has the clock. Says whether it has.
pub(super) fn start(function: &Function) -> Result<bool> {
    const ALL_VERSIONS: u32 = 7;
    const PAUSE: u32 = 2;
    const RESUME: u32 = 4;

    let hw = &function.hw;
    if knet::is_kdump_kernel() || !claim(function)? {
        return Ok(false);
    }
    clear_rules(hw, ALL_VERSIONS);
    hw.write(NIG_REG_TS_OUTPUT_ENABLE_PDA, 1);
    let control = match hw.chip {
        Chip::Bb => NIG_REG_TIMESYNC_GEN_REG_BB,
        Chip::Ah => NIG_REG_TSGEN_FREECNT_UPDATE_K2,
    };
    hw.write(control, PAUSE);
    hw.write(NIG_REG_TSGEN_FREE_CNT_VALUE_LSB, 0);
    hw.write(NIG_REG_TSGEN_FREE_CNT_VALUE_MSB, 0);
    hw.write(control, RESUME);
    if hw.chip == Chip::Ah {
        hw.write(NIG_REG_PTP_LATCH_OSTS_PKT_TIME, 1);
    }
    hw.write(NIG_REG_TSGEN_DRIFT_CNTR_CONF, 0);
    hw.write(NIG_REG_TSGEN_RST_DRIFT_CNTR, 0);
    RECEIVED.free(hw);
    SENT.free(hw);
    Ok(true)
}

pub(super) fn stop(Function { hw, mcp, .. }: &Function) {
    // A halted device has let go of the lock, and a starved process may still hold its mailbox.
    if !hw.is_halted() && mcp.release_clock().is_ok() {
        clear_rules(hw, 0);
    }
}

/// Zero once the device is being stopped.
pub(crate) fn counter(hw: &Hw) -> u64 {
    // The low half must be read first.
    u64::from(hw.read(NIG_REG_TSGEN_SYNC_TIME_LSB))
        | u64::from(hw.read(NIG_REG_TSGEN_SYNC_TIME_MSB)) << 32
}

pub(crate) fn set_stamping(hw: &Hw, Stamping { filter, tx }: Stamping) {
    const VERSION_1: u32 = 3;
    const VERSION_2: u32 = 5;

    let (versions, rules) = match filter {
        PtpFilter::None => (0, NO_RULES),
        PtpFilter::V1Udp => (VERSION_1, 0x3ffa),
        PtpFilter::V2Udp => (VERSION_2, 0x3faa),
        PtpFilter::V2Ethernet => (VERSION_2, 0x3cff),
        PtpFilter::V2 => (VERSION_2, 0x3caa),
    };
    RECEIVED.set_rules(hw, QED_PTP_UCAST_PARAM_MASK, rules);
    hw.write(RECEIVED.enable, versions);
    hw.write(SENT.enable, if tx { versions } else { 0 });
    match tx {
        true => SENT.set_rules(hw, QED_PTP_UCAST_PARAM_MASK, rules),
        false => SENT.set_rules(hw, NO_PARAMETERS, NO_RULES),
    }
    RECEIVED.free(hw);
}

/// The counter gains or loses a step of up to 7 ns once in `16 * period + 8` ns. Gives the step and
/// the period that come nearest to `ppb`.
pub(crate) fn drift_steps(ppb: u32) -> (u32, u32) {
    const BILLION: u64 = 1_000_000_000;
    const LONGEST: u64 = (1 << QED_DRIFT_CNTR_ADJUSTMENT_SHIFT) - 1;

    let candidates = (1..=7).rev().filter_map(|step| {
        let period = ((step * BILLION).checked_div(ppb.into())? / 16).clamp(1, LONGEST - 1);
        // In millionths of a part per billion.
        let error =
            (step * BILLION * 1_000_000 / (16 * period + 8)).abs_diff(u64::from(ppb) * 1_000_000);
        Some((error, step, period))
    });
    let (_, step, period) = candidates
        .min_by_key(|&(error, ..)| error)
        .unwrap_or((0, 0, LONGEST));
    (step as u32, period as u32)
}

pub(crate) fn set_drift(hw: &Hw, ppb: i32) {
    let (step, period) = drift_steps(ppb.unsigned_abs());
    hw.write(NIG_REG_TSGEN_RST_DRIFT_CNTR, 1);
    // The counter must be held in reset before its setting changes.
    if hw.read(NIG_REG_TSGEN_RST_DRIFT_CNTR) & 1 != 0 {
        let direction = u32::from(ppb >= 0) << QED_DRIFT_CNTR_DIRECTION_SHIFT;
        hw.write(
            NIG_REG_TSGEN_DRIFT_CNTR_CONF,
            period | step << QED_DRIFT_CNTR_ADJUSTMENT_SHIFT | direction,
        );
    }
    hw.write(NIG_REG_TSGEN_RST_DRIFT_CNTR, 0);
}
