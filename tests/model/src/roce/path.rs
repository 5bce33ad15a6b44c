// SPDX-License-Identifier: GPL-2.0-only

//! The path from a requester or a responder to its peer.

use super::packet::{Body, Packet};
use super::route::{RoceFrame, Route};
use crate::chip::Chip;
use crate::rdma::stats::Traffic;

/// The top bit of a partition key only says whether its holder is a full member.
const PARTITION: u16 = 0x7fff;

pub struct Path {
    pub route: Route,
    pub destination_qp: u32,
    pub pkey: u16,
    pub mtu: u16,
    pub xrc: bool,
    pub force_loop_back: bool,
    pub physical_queue: u16,
    pub traffic: Traffic,
}

impl Path {
    /// A packet for the peer, with no flag set.
    pub fn packet<'a>(&self, psn: u32, body: Body, payload: &'a [u8]) -> Packet<'a> {
        Packet {
            xrc: self.xrc,
            solicited: false,
            pkey: self.pkey,
            destination_qp: self.destination_qp,
            ack_request: false,
            psn,
            body,
            payload,
        }
    }

    pub fn send(&self, chip: &mut Chip, packet: &Packet<'_>) {
        let frame = self.route.frame(&packet.encode());
        self.traffic.sent(chip, frame.len());
        chip.count("roce-sent");
        if self.force_loop_back || self.route.source.mac == self.route.destination.mac {
            chip.loop_back(frame);
        } else {
            chip.transmit_from(self.physical_queue, frame);
        }
    }

    pub fn admits(&self, frame: &RoceFrame<'_>, packet: &Packet<'_>) -> bool {
        self.route.is_answered_by(frame)
            && packet.xrc == self.xrc
            && (packet.pkey ^ self.pkey) & PARTITION == 0
    }
}
