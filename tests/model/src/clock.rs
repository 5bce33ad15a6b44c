// SPDX-License-Identifier: GPL-2.0-only

//! The port's PTP counter, and the time stamps that it latches.

use std::time::Instant;

use qed_hsi::common::*;
use qed_hsi::reg::*;

use crate::chip::Chip;
use crate::packet::{be16, vlan_tag, Ip, ETHERNET_HEADER, UDP, VLAN_TAG};

const ETHERTYPE_PTP: u16 = 0x88f7;
const EVENT_PORT: u16 = 319;
/// The message types below this are events: those that get a time stamp.
const FIRST_GENERAL_MESSAGE: u8 = 4;
/// The bits of a rule mask, each of which turns a rule off.
const UDP_RULE: u32 = 1 << 0;
const ETHERTYPE_RULE: u32 = 1 << 8;
const RESUME: u32 = 4;

/// One direction's registers.
struct Latch {
    enable: u32,
    rules: u32,
    sequence: u32,
    time: [u32; 2],
}

const RECEIVED: Latch = Latch {
    enable: NIG_REG_RX_PTP_EN,
    rules: NIG_REG_LLH_PTP_RULE_MASK,
    sequence: NIG_REG_LLH_PTP_HOST_BUF_SEQID,
    time: [
        NIG_REG_LLH_PTP_HOST_BUF_TS_LSB,
        NIG_REG_LLH_PTP_HOST_BUF_TS_MSB,
    ],
};
const SENT: Latch = Latch {
    enable: NIG_REG_TX_PTP_EN,
    rules: NIG_REG_TX_LLH_PTP_RULE_MASK,
    sequence: NIG_REG_TX_LLH_PTP_BUF_SEQID,
    time: [NIG_REG_TX_LLH_PTP_BUF_TS_LSB, NIG_REG_TX_LLH_PTP_BUF_TS_MSB],
};

/// The counter had the value `ns` at `since`, and runs fast by the share `drift`.
#[derive(Default)]
pub struct Clock {
    since: Option<Instant>,
    ns: u64,
    drift: f64,
}

impl Chip {
    fn counter_ns(&self) -> u64 {
        let Clock { since, ns, drift } = self.clock;
        let elapsed = since.map_or(0.0, |since| (self.now - since).as_nanos() as f64);
        let rate = 1.0 + drift + self.settings.clock_ppm / 1e6;
        ns + (elapsed * rate) as u64
    }

    pub(crate) fn clock_written(&mut self, address: u32, value: u32) {
        match address {
            NIG_REG_TIMESYNC_GEN_REG_BB | NIG_REG_TSGEN_FREECNT_UPDATE_K2 if value == RESUME => {
                let ns = self.grc.load(NIG_REG_TSGEN_FREE_CNT_VALUE_LSB);
                (self.clock.since, self.clock.ns) = (Some(self.now), ns);
            }
            NIG_REG_TSGEN_DRIFT_CNTR_CONF => {
                let period = value & ((1 << QED_DRIFT_CNTR_ADJUSTMENT_SHIFT) - 1);
                let step = f64::from((value >> QED_DRIFT_CNTR_ADJUSTMENT_SHIFT) & 7);
                let sign = if value >> QED_DRIFT_CNTR_DIRECTION_SHIFT == 1 {
                    1.0
                } else {
                    -1.0
                };
                self.clock = Clock {
                    since: self.clock.since.map(|_| self.now),
                    ns: self.counter_ns(),
                    drift: sign * step / (16.0 * f64::from(period) + 8.0),
                };
            }
            NIG_REG_LLH_PTP_HOST_BUF_SEQID | NIG_REG_TX_LLH_PTP_BUF_SEQID => {
                self.grc.set(address, 0)
            }
            _ => {}
        }
    }

    /// A read of the counter's low half latches the high one.
    pub(crate) fn read_clock(&mut self) -> u32 {
        let ns = self.counter_ns();
        self.grc.set(NIG_REG_TSGEN_SYNC_TIME_MSB, (ns >> 32) as u32);
        ns as u32
    }

    /// Gives `None` for a frame that no rule picks, and else whether the latch was free.
    fn stamp(&mut self, latch: &Latch, frame: &[u8]) -> Option<bool> {
        if self.grc.get(latch.enable) == 0 {
            return None;
        }
        let payload = ETHERNET_HEADER + vlan_tag(frame).map_or(0, |_| VLAN_TAG);
        let (rule, message) = match Ip::find(frame) {
            Some(ip) if ip.protocol == UDP && ip.ports(frame)?[1] == EVENT_PORT => {
                (UDP_RULE, ip.transport + 8)
            }
            None if be16(frame, payload - 2)? == ETHERTYPE_PTP => (ETHERTYPE_RULE, payload),
            _ => return None,
        };
        if self.grc.get(latch.rules) & rule != 0
            || frame.get(message)? & 0xf >= FIRST_GENERAL_MESSAGE
        {
            return None;
        }
        let is_free = self.grc.get(latch.sequence) & QED_TIMESTAMP_MASK == 0;
        if is_free {
            let (sequence, ns) = (be16(frame, message + 30)?, self.counter_ns());
            self.grc
                .set(latch.sequence, QED_TIMESTAMP_MASK | u32::from(sequence));
            self.grc.set(latch.time[0], ns as u32);
            self.grc.set(latch.time[1], (ns >> 32) as u32);
            self.count("ptp-stamps");
        }
        Some(is_free)
    }

    pub(crate) fn stamp_sent(&mut self, frame: &[u8]) {
        self.stamp(&SENT, frame);
    }

    /// Gives the parser's flags for the outcome.
    pub(crate) fn stamp_received(&mut self, frame: &[u8]) -> u16 {
        let outcome = self.stamp(&RECEIVED, frame);
        PARSING_AND_ERR_FLAGS_TIMESYNCPKT.flag(outcome.is_some())
            | PARSING_AND_ERR_FLAGS_TIMESTAMPRECORDED.flag(outcome == Some(true))
    }
}
