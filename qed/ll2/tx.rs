// SPDX-License-Identifier: GPL-2.0-only

//! The sending direction of a queue.

use super::Rings;
use crate::{
    function::Function,
    hw::{Cid, Doorbell},
    ring::Cursor,
};
use kbase::fifo::Fifo;
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{common::*, ll2::*};
use qed_ops::Fragment;

/// Where a packet goes.
#[derive(Clone, Copy)]
pub(crate) enum Destination {
    Network,
    /// Back into the device, with a tag that tells the firmware how to treat it.
    Loopback(u8),
}

/// A packet to send.
pub(crate) struct Packet<'a> {
    pub(crate) first: Fragment,
    pub(crate) rest: &'a [Fragment],
    pub(crate) destination: Destination,
    /// What the device is to do to the packet, as `CORE_TX_BD_DATA_*` bits.
    pub(crate) offloads: u16,
    /// The length of the headers, where the firmware needs it.
    pub(crate) header_length: u16,
}

/// Packets go in, and complete in the same order.
pub(crate) struct Tx {
    rings: Arc<Rings>,
    doorbell: Doorbell,
    producer: Cursor,
    announced: Cursor,
    consumer: Cursor,
    /// The fragment count of each packet in the ring.
    lengths: Fifo<u8>,
}

impl Tx {
    pub(super) fn new(function: &Function, rings: &Arc<Rings>, cid: Cid) -> Result<Self> {
        Ok(Self {
            rings: rings.clone(),
            doorbell: Doorbell::of(&function.hw, cid)?,
            producer: Cursor::default(),
            announced: Cursor::default(),
            consumer: Cursor::default(),
            lengths: Fifo::new(rings.tx.capacity())?,
        })
    }

    /// How many more fragments fit.
    pub(crate) fn room(&self) -> usize {
        // A spare slot keeps a full ring apart from an empty one.
        let free = self.rings.tx.free(self.producer, self.consumer);
        free.saturating_sub(1)
    }

    /// Adds a packet. The device hears of it at [`Tx::commit`].
    pub(crate) fn push(&mut self, packet: &Packet<'_>) -> Result {
        let fragments = u8::try_from(packet.rest.len() + 1)?;
        if usize::from(fragments) > self.room() {
            return Err(ENOMEM);
        }
        let (destination, tag) = match packet.destination {
            Destination::Network => (CORE_TX_DEST_NW, 0),
            Destination::Loopback(tag) => (CORE_TX_DEST_LB, tag),
        };
        let flags = packet.offloads
            | CORE_TX_BD_DATA_START_BD.flag(true)
            | CORE_TX_BD_DATA_NBDS.val(fragments.into());
        let routing = CORE_TX_BD_TX_DST.val(destination.into())
            | CORE_TX_BD_L4_HDR_OFFSET_W.val(packet.header_length / 4);
        let first = CoreTxBd {
            nw_vlan_or_lb_echo: u16::from(tag).into(),
            bd_data: CoreTxBdData {
                as_bitfield: flags.into(),
            },
            bitfield1: routing.into(),
            ..descriptor(&packet.first)
        };

        let ring = &self.rings.tx;
        self.lengths.vacancy()?.fill(fragments);
        ring.push(&mut self.producer, &first);
        for fragment in packet.rest {
            ring.push(&mut self.producer, &descriptor(fragment));
        }
        Ok(())
    }

    /// Hands the added packets to the device.
    pub(crate) fn commit(&mut self) {
        if core::mem::replace(&mut self.announced, self.producer) != self.producer {
            let producer = self.producer.index();
            self.doorbell
                .ring_core(DB_AGG_CMD_SET, DQ_XCM_CORE_TX_BD_PROD_CMD, producer);
        }
    }

    /// Retires the oldest packet if the device is done with it, and says whether it was.
    pub(crate) fn poll(&mut self) -> bool {
        let device = self.rings.tx_slot.value();
        let finished = self.rings.tx.pending(self.consumer, device).unwrap_or(0);
        let Some(&count) = self
            .lengths
            .get(0)
            .filter(|&&count| usize::from(count) <= finished)
        else {
            return false;
        };
        (0..count).for_each(|_| self.rings.tx.skip(&mut self.consumer));
        self.lengths.pop_front().is_some()
    }
}

fn descriptor(fragment: &Fragment) -> CoreTxBd {
    CoreTxBd {
        addr: fragment.address.get().into(),
        nbytes: fragment.length.into(),
        ..Default::default()
    }
}
