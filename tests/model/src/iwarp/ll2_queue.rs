// SPDX-License-Identifier: GPL-2.0-only

//! The three LL2 queues on which the firmware asks the host for help.

use qed_hsi::ll2::*;
use zerocopy::transmute;

use crate::ll2::{Ll2, RxQueue};
use crate::packet::{ETHERNET_HEADER, VLAN_TAG};
use crate::rdma::Context;
use crate::require;
use crate::violation::Result;

/// The placement offset that aligns the IP header.
const USUAL_OFFSET: u64 = 2;
/// Drivers leave this much room for an offset.
const CACHE_LINE: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub enum Ll2Queue {
    Syn,
    Ooo(u8),
    Unaligned(u8),
}

impl Ll2Queue {
    fn find(self, ll2: &mut Ll2) -> Option<&mut RxQueue> {
        ll2.rx_queue(|queue| match self {
            Self::Syn => queue.config().main_func_queue != 0,
            Self::Ooo(id) | Self::Unaligned(id) => queue.id() == id,
        })
    }

    pub fn check_started(self, cx: &mut Context<'_>) -> Result {
        require!(
            cx.chip,
            self.find(cx.ll2).is_some(),
            "iwarp-queues",
            "the LL2 queue {self:?} is not started"
        );
        Ok(())
    }

    /// Says whether the host had a buffer for the frame.
    pub fn deliver(self, cx: &mut Context<'_>, frame: &[u8], opaque: [u8; 8]) -> Result<bool> {
        // The OOO queue's buffers come without a length, so the MTU has to do.
        let fits = |queue: &&mut RxQueue| {
            frame.len() <= usize::from(queue.config().mtu.get()) + ETHERNET_HEADER + VLAN_TAG
        };
        let Some(queue) = self.find(cx.ll2).filter(fits) else {
            return Ok(false);
        };
        let Some(buffer) = queue.take_buffer(cx.chip)? else {
            return Ok(false);
        };
        let shift = cx.chip.settings.placement_step * cx.chip.counter("ll2-received");
        let placement_offset = ((USUAL_OFFSET + shift) % CACHE_LINE) as u8;
        cx.chip
            .write(buffer.addr.get() + u64::from(placement_offset), frame)?;
        let cqe = CoreRxFastPathCqe {
            r#type: CORE_RX_CQE_TYPE_REGULAR,
            placement_offset,
            parse_flags: transmute!(crate::eth::parse_flags(frame)),
            packet_length: (frame.len() as u16).into(),
            opaque_data: transmute!(opaque),
            ..Default::default()
        };
        queue.complete(cx.chip, transmute!(cqe)).map(|()| true)
    }

    /// Posts a CQE that has only opaque data, and takes no buffer.
    pub fn post_opaque(self, cx: &mut Context<'_>, opaque: [u8; 8]) -> Result {
        let cqe = CoreRxFastPathCqe {
            r#type: CORE_RX_CQE_TYPE_REGULAR,
            opaque_data: transmute!(opaque),
            ..Default::default()
        };
        self.find(cx.ll2)
            .map_or(Ok(()), |queue| queue.complete(cx.chip, transmute!(cqe)))
    }

    /// Has the host free what it holds for a connection.
    pub fn flush(self, cx: &mut Context<'_>, opaque: [u8; 8]) -> Result {
        let cqe = CoreRxSlowPathCqe {
            r#type: CORE_RX_CQE_TYPE_SLOW_PATH,
            ramrod_cmd_id: CORE_RAMROD_RX_QUEUE_FLUSH,
            opaque_data: transmute!(opaque),
            ..Default::default()
        };
        self.find(cx.ll2)
            .map_or(Ok(()), |queue| queue.complete(cx.chip, transmute!(cqe)))
    }
}
