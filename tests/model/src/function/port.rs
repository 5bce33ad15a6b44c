// SPDX-License-Identifier: GPL-2.0-only

//! The network port: the link, lost frames, and who gets each frame that comes in.

use std::mem::offset_of;

use qed_hsi::eth::TstormPerPortStat;
use qed_hsi::init::{NIG_REG_PPF_TO_ENGINE_SEL_NON_ROCE, NIG_REG_PPF_TO_ENGINE_SEL_ROCE};
use qed_hsi::mfw::EthStats;
use qed_hsi::reg::*;

use super::{Function, Handover};
use crate::board::Mode;
use crate::chip::Chip;
use crate::eth::count_discard;
use crate::mcp::mac;
use crate::packet::{be16, vlan_tag, Ip, Mac, ETHERNET_HEADER, UDP, VLAN_TAG};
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

/// Whether the frame may reach the function's RDMA side.
fn is_steered(chip: &Chip, frame: &[u8]) -> bool {
    let target = Mac::destination(frame);
    chip.settings.board.mode.is_tagged() || target.is_multicast() || has_filter(chip, target)
}

/// Which of a port's two engines gets the frame.
fn engine_for(chip: &Chip, frame: &[u8]) -> u32 {
    const ROCE_V1: u16 = 0x8915;
    const ROCE_V2: u16 = 4791;
    const BOTH: u32 = 2;

    let ip = Ip::find(frame);
    let ports = ip
        .as_ref()
        .and_then(|ip| ip.ports(frame))
        .unwrap_or_default();
    let ethertype = be16(
        frame,
        ETHERNET_HEADER - 2 + vlan_tag(frame).map_or(0, |_| VLAN_TAG),
    );
    let is_roce = ethertype == Some(ROCE_V1)
        || ip.is_some_and(|ip| ip.protocol == UDP && ports[1] == ROCE_V2);
    let field = if is_roce {
        NIG_REG_PPF_TO_ENGINE_SEL_ROCE
    } else {
        NIG_REG_PPF_TO_ENGINE_SEL_NON_ROCE
    };
    match field.get(chip.grc.get(NIG_REG_PPF_TO_ENGINE_SEL + 4 * chip.pf())) {
        BOTH => (ports[0] ^ ports[1]).count_ones() % 2,
        engine => engine,
    }
}

/// Whether the frame holds six bytes of ones, and then `mac` 16 times.
fn is_magic_packet(frame: &[u8], mac: Mac) -> bool {
    let pattern = [Mac::BROADCAST.0.to_vec(), mac.0.repeat(16)].concat();
    frame.windows(pattern.len()).any(|window| window == pattern)
}

impl Function {
    /// Whether the switch takes frames with the function's outer tag, if the mode has one.
    fn has_right_tag(&self) -> bool {
        let (partition, mode) = (self.chip.settings.partition, self.chip.settings.board.mode);
        let priority = if mode == Mode::Ufp {
            partition.class as u16
        } else {
            0
        };
        !mode.is_tagged() || self.outer_tag == (priority << 13) | partition.tag
    }

    /// Whether the port sorts the frames with the switch's tag to this function.
    fn expects_right_tag(&self) -> bool {
        let Chip { grc, settings, .. } = &self.chip;
        !settings.board.mode.is_tagged()
            || grc.get(NIG_REG_LLH_FUNC_TAG_EN) != 0
                && grc.get(NIG_REG_LLH_FUNC_TAG_VALUE) == u32::from(settings.partition.tag)
    }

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
        if self.chip.settings.board.is_second_engine() {
            return self.hand_over(Handover::Send(frame));
        }
        if self.drains_until.is_some_and(|until| until > self.chip.now) || self.is_lost() {
            return;
        }
        if self.mcp.loops_back() {
            return self.chip.loop_back(frame);
        }
        if !self.has_right_tag() {
            return self.chip.count("mistagged-frames");
        }
        self.chip.count("tx-frames");
        if happens(&mut self.random, self.chip.settings.ecn_mark)
            && Ip::find(&frame).is_some_and(|ip| ip.mark_congestion(&mut frame))
        {
            self.chip.count("ecn-marked");
        }
        frame.resize(frame.len().max(MIN_FRAME), 0);
        mac::count_sent(&mut self.chip, &frame);
        self.chip.stamp_sent(&frame);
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
        if self
            .mcp
            .wakes_for
            .is_some_and(|mac| is_magic_packet(frame, mac))
        {
            self.chip.count("wake-ups");
        }
        if self.is_lost() || self.mcp.loops_back() || frame.len() < ETHERNET_HEADER {
            return;
        }
        if happens(&mut self.random, self.chip.settings.crc_errors) {
            return mac::count(&mut self.chip, offset_of!(EthStats, rfcs), 1);
        }
        self.chip.count("rx-frames");
        mac::count_received(&mut self.chip, frame);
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
        let is_steered = is_steered(&self.chip, frame);
        if !self.expects_right_tag() {
            self.chip.count("mistagged-frames");
            count_discard(
                &mut self.chip,
                offset_of!(TstormPerPortStat, mftag_filter_discard),
            );
        } else if self.chip.settings.board.own_engines() == 2 && engine_for(&self.chip, frame) == 1
        {
            self.hand_over(Handover::Receive(frame.to_vec(), is_steered));
        } else {
            self.pass_gate(frame, is_steered);
        }
    }

    pub(super) fn pass_gate(&mut self, frame: &[u8], is_steered: bool) {
        if self.chip.grc.get(NIG_REG_RX_LLH_BRB_GATE_DNTFWD_PERPF) == 0 {
            self.receive(frame, is_steered);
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
            if frame.len() >= ETHERNET_HEADER {
                // The port's filters are in the first engine's registers.
                let is_second = self.chip.settings.board.is_second_engine();
                self.receive(&frame, is_second || is_steered(&self.chip, &frame));
            }
        }
    }

    fn receive(&mut self, frame: &[u8], is_steered: bool) {
        // A violation is already recorded, and only costs the frame.
        self.with_firmware(|firmware, chip| {
            if is_steered && firmware.rdma.receive(chip, frame)? {
                return Ok(());
            }
            firmware.ethernet.receive(chip, frame)
        });
    }
}
