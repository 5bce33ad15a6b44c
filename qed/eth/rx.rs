// SPDX-License-Identifier: GPL-2.0-only

//! The rings of empty buffers and of completions.

#![deny(clippy::arithmetic_side_effects)]

use crate::{
    function::Function,
    hw::Hw,
    ring::{Cursor, Paging, Ring},
};
use kernel::prelude::*;
use knet::{FlowHash, Frame, Receiver, RxBuffers};
use qed_hsi::{
    common::*, eth::*, init::GTT_BAR0_MAP_REG_MSDM_RAM, iro::IRO_MSTORM_ETH_PF_PRODS_GTT,
};

/// Room beyond the MTU: the Ethernet header, two tags, an LLC header, and the firmware's padding.
const FRAME_OVERHEAD: u32 = 32;

/// How far the driver has supplied both rings, and where the firmware reads that.
#[derive(Clone, Copy)]
pub(super) struct Producers {
    bar_offset: u32,
    buffers: u16,
    completions: u16,
}

impl Producers {
    /// The firmware expects zeros when the queue starts.
    pub(super) fn clear(&self, hw: &Hw) {
        hw.bar_write32(self.bar_offset, 0);
    }

    pub(super) fn publish(&self, hw: &Hw) {
        let data = EthRxProdData {
            bd_prod: self.buffers.into(),
            cqe_prod: self.completions.into(),
        };
        hw.bar_write32(
            self.bar_offset,
            u32::from_le_bytes(zerocopy::transmute!(data)),
        );
    }
}

pub(super) struct RxRing {
    buffers: RxBuffers,
    descriptors: Ring<EthRxBd>,
    next_descriptor: Cursor,
    completions: Ring<EthFastPathRxRegCqe>,
    next_completion: Cursor,
    zone: u16,
}

impl RxRing {
    /// Makes the rings of the engine's queue `zone`, full of buffers.
    #[inline(never)] // Its large values must be off the stack before the queues start.
    pub(super) fn new(hw: &Hw, zone: u16, mtu: u16, buffers: u16) -> Result<Self> {
        // Neither ring can fill up: each has more entries than there are buffers.
        let entries = usize::from(buffers).saturating_add((buffers / 2).into());

        let frame_len = FRAME_OVERHEAD.saturating_add(mtu.into());
        let mut this = Self {
            buffers: RxBuffers::new(&hw.dma, buffers.into(), frame_len)?,
            descriptors: Ring::new(&hw.dma, entries, Paging::Linked)?,
            next_descriptor: Cursor::default(),
            completions: Ring::new(&hw.dma, entries, Paging::Pbl)?,
            next_completion: Cursor::default(),
            zone,
        };
        this.refill()?;
        Ok(this)
    }

    /// The rings' part of the ramrod that starts them.
    pub(super) fn describe(&self) -> RxQueueStartRamrodData {
        RxQueueStartRamrodData {
            bd_max_bytes: u16::try_from(self.buffers.buffer_len())
                .unwrap_or(u16::MAX)
                .into(),
            bd_base: self.descriptors.first_page().get().into(),
            num_of_pbl_pages: self.completions.pages().into(),
            cqe_pbl_addr: self.completions.pbl().get().into(),
            ..Default::default()
        }
    }

    pub(super) fn producers(&self) -> Producers {
        let zone_offset = IRO_MSTORM_ETH_PF_PRODS_GTT.at(self.zone.into());
        let capacity = self.completions.capacity() as u16;
        Producers {
            bar_offset: GTT_BAR0_MAP_REG_MSDM_RAM.wrapping_add(zone_offset),
            buffers: self.next_descriptor.index(),
            completions: self.next_completion.index().wrapping_add(capacity),
        }
    }

    fn refill(&mut self) -> Result {
        for _ in 0..self.buffers.missing() {
            let addr = self.buffers.post()?.get().into();
            self.descriptors
                .push(&mut self.next_descriptor, &EthRxBd { addr });
        }
        Ok(())
    }

    /// Handles up to `budget` of the completions before `device_index`, as [`knet::Poll::poll`].
    pub(super) fn poll(
        &mut self,
        function: &Function,
        device_index: u16,
        receiver: &mut Receiver<'_>,
        budget: u32,
    ) -> u32 {
        let hw = &function.hw;
        let Some(pending) = self.completions.pending(self.next_completion, device_index) else {
            kbase::dev_err_ratelimited!(hw.dev(), "the device overran a receive ring\n");
            return 0;
        };
        let count = budget.min(pending.try_into().unwrap_or(budget));
        if count == 0 && self.buffers.missing() == 0 {
            return 0;
        }
        for _ in 0..count {
            let completion = self.completions.pop(&mut self.next_completion);
            match completion.r#type {
                ETH_RX_CQE_TYPE_REGULAR => match self.assemble(&completion, receiver) {
                    Ok(frame) => receiver.receive(frame),
                    Err(_) => receiver.count_dropped(),
                },
                ETH_RX_CQE_TYPE_SLOW_PATH => {
                    let answer: EthSlowPathRxCqe = zerocopy::transmute!(completion);
                    function.spq.answer(answer.echo.get(), 0);
                }
                other => kbase::dev_err_ratelimited!(
                    hw.dev(),
                    "unexpected receive completion of type {other}\n"
                ),
            }
        }

        let is_starved =
            self.refill().is_err() && self.buffers.posted() <= ETH_RX_BD_THRESHOLD as usize;
        self.producers().publish(hw);
        // Without buffers no interrupt would come to try again.
        if is_starved {
            budget
        } else {
            count
        }
    }

    /// Uses up the buffers of a completion, whether or not a frame comes of them.
    fn assemble(
        &mut self,
        completion: &EthFastPathRxRegCqe,
        receiver: &Receiver<'_>,
    ) -> Result<Frame> {
        let first_len = u32::from(completion.len_on_first_bd.get());
        let mut rest = u32::from(completion.pkt_len.get()).saturating_sub(first_len);
        let mut frame = self
            .buffers
            .begin(receiver, completion.placement_offset.into(), first_len);
        for _ in 1..completion.bd_num {
            let len = rest.min(self.buffers.buffer_len());
            rest = rest.saturating_sub(len);
            frame = match frame {
                Ok(mut frame) => self.buffers.extend(&mut frame, len).map(|()| frame),
                Err(error) => {
                    self.buffers.discard();
                    Err(error)
                }
            };
        }
        let mut frame = frame?;
        if rest > 0 {
            return Err(EMSGSIZE);
        }
        let flags = completion.pars_flags.flags.get();
        frame.checksum_verified = is_checksum_verified(flags);
        frame.vlan = PARSING_AND_ERR_FLAGS_TAG8021QEXIST
            .is_set(flags)
            .then_some(completion.vlan_tag.get());
        frame.hash = flow_hash(completion);
        Ok(frame)
    }
}

fn flow_hash(completion: &EthFastPathRxRegCqe) -> Option<FlowHash> {
    let kind = ETH_FAST_PATH_RX_REG_CQE_RSS_HASH_TYPE.get(completion.bitfields);
    (kind != RSS_HASH_TYPE_DEFAULT).then_some(FlowHash {
        value: completion.rss_hash.get(),
        has_ports: !matches!(kind, RSS_HASH_TYPE_IPV4 | RSS_HASH_TYPE_IPV6),
    })
}

/// Whether the parser vouches for a frame. The stack checks tunnels and all doubtful cases itself.
pub(super) fn is_checksum_verified(flags: u16) -> bool {
    let doubts = [
        PARSING_AND_ERR_FLAGS_L4CHKSMERROR,
        PARSING_AND_ERR_FLAGS_IPHDRERROR,
        PARSING_AND_ERR_FLAGS_IPV4FRAG,
        PARSING_AND_ERR_FLAGS_TUNNELEXIST,
    ];
    PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED.is_set(flags)
        && !doubts.iter().any(|doubt| doubt.is_set(flags))
}
