// SPDX-License-Identifier: GPL-2.0-only

//! The network port: the link, lost frames, and who gets each frame that comes in.

use qed_hsi::reg::*;

use super::Function;
use crate::chip::Chip;
use crate::packet::{Ip, Mac, ETHERNET_HEADER};
use crate::wire_faults::{happens, LONGEST_HOLD};

const MIN_FRAME: usize = 60;
const CONGESTED_BACKLOG: usize = 64;
const LOOPED_FRAMES_PER_POLL: usize = 64;

/// Whether one of the port's filters (LLH) steers this address to the function's RDMA side.
fn has_filter(chip: &Chip, mac: Mac) -> bool {
    let [a, b, c, d, e, f] = mac.0;
    let wanted = u64::from_be_bytes([0, 0, a, b, c, d, e, f]);
    (0..NIG_REG_LLH_FUNC_FILTER_EN_SIZE).any(|filter| {
        chip.grc.get(NIG_REG_LLH_FUNC_FILTER_EN + 4 * filter) != 0
            && chip
                .grc
                .load::<u64>(NIG_REG_LLH_FUNC_FILTER_VALUE + 8 * filter)
                == wanted
    })
}

impl Function {
    /// Counts the frame as lost if the link is down or the `drop` setting picks it.
    fn is_lost(&mut self) -> bool {
        if !self.mcp.link_up() {
            self.chip.count("link-down-frames");
        } else if happens(&mut self.random, self.chip.settings.drop) {
            self.chip.count("dropped-frames");
        } else {
            return false;
        }
        true
    }

    pub(super) fn send_on_wire(&mut self, mut frame: Vec<u8>) {
        if self.drains_until.is_some_and(|until| until > self.chip.now) || self.is_lost() {
            return;
        }
        self.chip.count("tx-frames");
        if happens(&mut self.random, self.chip.settings.ecn_mark)
            && Ip::find(&frame).is_some_and(|ip| ip.mark_congestion(&mut frame))
        {
            self.chip.count("ecn-marked");
        }
        frame.resize(frame.len().max(MIN_FRAME), 0);
        if self
            .wire
            .as_ref()
            .is_some_and(|wire| wire.send(frame).is_ok())
        {
            self.wire_backlog += 1;
            self.chip.wire_congested = self.wire_backlog > CONGESTED_BACKLOG;
        }
    }

    /// The wire has taken this many frames.
    pub fn frames_sent(&mut self, count: usize) {
        self.wire_backlog -= count;
        if self.chip.wire_congested && self.wire_backlog <= CONGESTED_BACKLOG {
            self.chip.wire_congested = false;
            self.poll();
        }
    }

    pub fn frame_from_wire(&mut self, frame: &[u8]) {
        if self.is_lost() {
            return;
        }
        self.chip.count("rx-frames");
        if let Some((earlier, _)) = self.overtaken.take() {
            self.chip.count("swapped-frames");
            self.admit(frame);
            self.admit(&earlier);
        } else if happens(&mut self.random, self.chip.settings.swap) {
            self.overtaken = Some((frame.to_vec(), self.chip.now + LONGEST_HOLD));
        } else {
            self.admit(frame);
        }
    }

    pub(super) fn receive_overdue_frame(&mut self) {
        if let Some((frame, _)) = self.overtaken.take_if(|(_, until)| *until <= self.chip.now) {
            self.admit(&frame);
        }
    }

    fn admit(&mut self, frame: &[u8]) {
        if self.chip.grc.get(NIG_REG_RX_LLH_BRB_GATE_DNTFWD_PERPF) == 0 {
            self.receive(frame);
            self.poll_rdma();
        }
    }

    pub(super) fn receive_looped_frames(&mut self) {
        for _ in 0..LOOPED_FRAMES_PER_POLL {
            let Some(Some(frame)) =
                self.with_firmware(|firmware, _| firmware.looped_frames.pop_front())
            else {
                break;
            };
            self.chip.count("looped-frames");
            self.receive(&frame);
        }
    }

    fn receive(&mut self, frame: &[u8]) {
        if frame.len() < ETHERNET_HEADER {
            return;
        }
        // A violation is already recorded, and only costs the frame.
        self.with_firmware(|firmware, chip| {
            let target = Mac::destination(frame);
            let steered = target.is_multicast() || has_filter(chip, target);
            if steered && firmware.rdma.receive(chip, frame)? {
                return Ok(());
            }
            firmware.ethernet.receive(chip, frame)
        });
    }
}
