// SPDX-License-Identifier: GPL-2.0-only

//! The rings of empty buffers and of completions.

#![deny(clippy::arithmetic_side_effects)]

use super::{clock::PortClock, Host, NetdevSettings};
use crate::{
    function::Function,
    hw::Hw,
    ring::{Paging, Ring, PAGE_BYTES},
};
use kbase::dma::{BusAddr, Cursor};
use kernel::{prelude::*, sync::Arc};
use knet::{FlowHash, Frame, Metadata, Receiver, RxBuffers};
use qed_hsi::{
    common::*, eth::*, init::GTT_BAR0_MAP_REG_MSDM_RAM, iro::IRO_MSTORM_ETH_PF_PRODS_GTT,
};
use zerocopy::little_endian::U16;

/// Room beyond the MTU: the Ethernet header, two tags, an LLC header, and the firmware's padding.
const FRAME_OVERHEAD: u32 = 32;

/// The rings are supplied once so many of their entries are used, which spares writes to the device.
const REFILL_BATCH: u16 = 16;

/// The largest MTU with which a frame fits into one buffer.
pub(super) fn single_buffer_mtu() -> u32 {
    /// The firmware may start a frame so far into its buffer.
    const LARGEST_OFFSET: u32 = 64;
    RxBuffers::longest(false).saturating_sub(FRAME_OVERHEAD + LARGEST_OFFSET)
}

/// Whether the firmware joins TCP segments. Each must fit into one buffer.
pub(super) fn aggregates(settings: &NetdevSettings) -> bool {
    settings.queues.aggregates && u32::from(settings.mtu) <= single_buffer_mtu()
}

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

    #[inline]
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

/// The end of the ring of empty buffers.
struct Tail {
    place: Cursor<1>,
    /// It passes the link at the end of a page only with the first entry behind it.
    index: u16,
}

impl Tail {
    const INDEXES_PER_PAGE: u16 = (PAGE_BYTES / size_of::<EthRxBd>()) as u16;
    const LINK_INDEXES: u16 = 2;

    #[inline(always)]
    fn push(&mut self, addr: BusAddr) {
        if self.index % Self::INDEXES_PER_PAGE == Self::INDEXES_PER_PAGE - Self::LINK_INDEXES {
            (0..Self::LINK_INDEXES).for_each(|_| self.place.advance());
            self.index = self.index.wrapping_add(Self::LINK_INDEXES);
        }
        self.place.append(zerocopy::transmute!(EthRxBd {
            addr: addr.get().into()
        }));
        self.index = self.index.wrapping_add(1);
    }
}

pub(super) struct RxRing {
    buffers: RxBuffers,
    descriptors: Ring<EthRxBd>,
    tail: Tail,
    completions: Ring<EthFastPathRxRegCqe>,
    head: Cursor<4>,
    /// The index of `head`, and what it was when the rings were last supplied.
    consumed: u16,
    supplied_at: u16,
    zone: u16,
    pub(super) clock: Arc<PortClock>,
}

impl RxRing {
    /// Makes the rings of the stack's queue `index`, which is the engine's `zone`, full of buffers.
    #[inline(never)] // Its large values must be off the stack before the queues start.
    pub(super) fn new(
        host: &Host,
        hw: &Hw,
        (index, zone): (u16, u16),
        settings: &NetdevSettings,
    ) -> Result<Self> {
        let (queues, buffers) = (&settings.queues, settings.queues.rx_entries);
        let aggregations = if aggregates(settings) {
            ETH_TPA_MAX_AGGS_NUM as usize
        } else {
            0
        };
        // Each ring has more entries than there are buffers. The firmware drops frames while the ends
        // of aggregations, which take no buffer, have filled that of the completions.
        let entries = usize::from(buffers).saturating_add((buffers / 2).into());

        let frame_len = FRAME_OVERHEAD.saturating_add(settings.mtu.into());
        let descriptors = Ring::new(&hw.dma, entries, Paging::Linked)?;
        let completions = Ring::new(&hw.dma, entries, Paging::Pbl)?;
        let mut this = Self {
            buffers: RxBuffers::new(
                &host.interface,
                index,
                queues,
                &hw.dma,
                frame_len,
                aggregations,
            )?,
            tail: Tail {
                place: Cursor::new(descriptors.memory()),
                index: 0,
            },
            head: Cursor::new(completions.memory()),
            descriptors,
            completions,
            consumed: 0,
            supplied_at: 0,
            zone,
            clock: host.clock.clone(),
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
            buffers: self.tail.index,
            completions: self.consumed.wrapping_add(capacity),
        }
    }

    fn refill(&mut self) -> Result {
        self.buffers.fill(|addr| self.tail.push(addr))
    }

    /// Says whether the device has so few buffers that no interrupt would come to try again.
    #[inline(never)]
    fn supply(&mut self, hw: &Hw) -> bool {
        let is_short = self.refill().is_err();
        self.producers().publish(hw);
        // After a failure, the next poll tries again.
        self.supplied_at = self
            .consumed
            .wrapping_sub(if is_short { REFILL_BATCH } else { 0 });
        is_short && self.buffers.posted() <= ETH_RX_BD_THRESHOLD as usize
    }

    /// Handles up to `budget` of the completions before `device_index`, as [`knet::Poll::poll`].
    #[inline(always)]
    pub(super) fn poll(
        &mut self,
        function: &Function,
        device_index: u16,
        receiver: &mut Receiver<'_>,
        budget: u32,
    ) -> u32 {
        let pending = device_index.wrapping_sub(self.consumed);
        if usize::from(pending) > self.completions.capacity() {
            complain(&function.hw, fmt!("the device overran a receive ring"));
            return 0;
        }
        let count = budget.min(pending.into());
        for _ in 0..count {
            let words = self.head.read();
            self.head.advance();
            let completion: EthFastPathRxRegCqe = zerocopy::transmute!(words);
            let is_usual = completion.r#type == ETH_RX_CQE_TYPE_REGULAR
                && completion.bd_num <= 1
                && completion.pkt_len == completion.len_on_first_bd;
            let outcome = match is_usual {
                true => self.receive(words, receiver),
                false => self.take_other(words, function, receiver),
            };
            if outcome.is_err() {
                receiver.counters.dropped.add(1);
            }
        }
        self.consumed = self.consumed.wrapping_add(count as u16);
        let is_due = self.consumed.wrapping_sub(self.supplied_at) >= REFILL_BATCH
            || self.buffers.missing() >= REFILL_BATCH.into();
        if is_due && self.supply(&function.hw) {
            budget
        } else {
            count
        }
    }

    #[inline(never)] // So that a regular completion stays in registers.
    fn take_other(
        &mut self,
        words: [u64; 4],
        function: &Function,
        receiver: &mut Receiver<'_>,
    ) -> Result {
        let completion: EthFastPathRxRegCqe = zerocopy::transmute!(words);
        match completion.r#type {
            ETH_RX_CQE_TYPE_REGULAR => return self.gather(&completion, receiver),
            ETH_RX_CQE_TYPE_TPA_START => {
                return self.begin_aggregation(&zerocopy::transmute!(words), receiver)
            }
            ETH_RX_CQE_TYPE_TPA_CONT => {
                let next: EthFastPathRxTpaContCqe = zerocopy::transmute!(words);
                self.extend_aggregation(next.tpa_agg_index, &next.len_list);
            }
            ETH_RX_CQE_TYPE_TPA_END => {
                return self.end_aggregation(&zerocopy::transmute!(words), receiver)
            }
            ETH_RX_CQE_TYPE_SLOW_PATH => {
                let answer: EthSlowPathRxCqe = zerocopy::transmute!(words);
                function.spq.answer(answer.echo.get(), 0);
            }
            other => complain(
                &function.hw,
                fmt!("unexpected receive completion of type {other}"),
            ),
        }
        Ok(())
    }

    /// Uses up the one buffer of a completion, whether or not a frame comes of it.
    #[inline(always)]
    fn receive(&mut self, words: [u64; 4], receiver: &mut Receiver<'_>) -> Result {
        let completion: EthFastPathRxRegCqe = zerocopy::transmute!(words);
        let (start, len) = (
            completion.placement_offset.into(),
            completion.pkt_len.get().into(),
        );
        let frame = match self.buffers.has_xdp() {
            true => self
                .buffers
                .run_xdp(receiver, (start, len), |addr| self.tail.push(addr)),
            false => self.buffers.begin(receiver, start, len).map(Some),
        };
        let mut frame = frame.inspect_err(|_| self.note_flags(&completion, None, receiver))?;
        self.note_flags(&completion, frame.as_mut(), receiver);
        if let Some(frame) = frame {
            receiver.receive(frame, &metadata(&completion));
        }
        Ok(())
    }

    /// The same for several buffers.
    fn gather(&mut self, completion: &EthFastPathRxRegCqe, receiver: &mut Receiver<'_>) -> Result {
        let (start, first_len) = (
            completion.placement_offset,
            completion.len_on_first_bd.get(),
        );
        let mut frame = self.buffers.begin(receiver, start.into(), first_len.into());
        let mut rest = u32::from(completion.pkt_len.get().saturating_sub(first_len));
        for _ in 1..completion.bd_num {
            let len = rest.min(self.buffers.buffer_len());
            rest = rest.saturating_sub(len);
            match &mut frame {
                Ok(first) => frame = self.buffers.extend(first, len).and(frame),
                Err(_) => self.buffers.discard(),
            }
        }
        self.note_flags(completion, frame.as_mut().ok(), receiver);
        if rest > 0 {
            return Err(EMSGSIZE);
        }
        frame.map(|frame| receiver.receive_through_xdp(frame, &metadata(completion)))
    }

    /// Counts doubtful frames, and reads the time stamp's latch, which takes no other until then.
    #[inline(always)]
    fn note_flags(
        &self,
        completion: &EthFastPathRxRegCqe,
        frame: Option<&mut Frame>,
        receiver: &Receiver<'_>,
    ) {
        let flags = completion.pars_flags.flags.get();
        if flags & (DOUBTS | PARSING_AND_ERR_FLAGS_TIMESTAMPRECORDED.flag(true)) == 0 {
            return;
        }
        if PARSING_AND_ERR_FLAGS_TIMESTAMPRECORDED.is_set(flags) {
            if let (Some(time), Some(frame)) = (self.clock.received(), frame) {
                frame.set_timestamp(time);
            }
        }
        if PARSING_AND_ERR_FLAGS_IPV4FRAG.is_set(flags) {
            receiver.counters.fragments.add(1);
        } else if flags & DOUBTS != 0 {
            receiver.counters.checksum_errors.add(1);
        }
    }

    fn begin_aggregation(
        &mut self,
        start: &EthFastPathRxTpaStartCqe,
        receiver: &Receiver<'_>,
    ) -> Result {
        let (len, index) = (start.len_on_first_bd.get(), start.tpa_agg_index);
        let extent = (start.placement_offset.into(), len.into());
        // The fields that this reads lie where they do in a regular completion.
        let metadata = Metadata {
            checksums: 1,
            ..metadata(&zerocopy::transmute!(*start))
        };
        let mss = len.saturating_sub(start.header_len.into());
        let outcome = self
            .buffers
            .begin_aggregation(receiver, index.into(), extent, mss, metadata);
        self.extend_aggregation(index, &start.bw_ext_bd_len_list);
        outcome
    }

    fn extend_aggregation(&mut self, index: u8, lengths: &[U16]) {
        for len in lengths
            .iter()
            .map(|len| len.get())
            .take_while(|&len| len != 0)
        {
            self.buffers.extend_aggregation(index.into(), len.into());
        }
    }

    fn end_aggregation(
        &mut self,
        end: &EthFastPathRxTpaEndCqe,
        receiver: &mut Receiver<'_>,
    ) -> Result {
        self.extend_aggregation(end.tpa_agg_index, &end.len_list);
        let (segments, len) = (end.num_of_coalesced_segs.get(), end.total_packet_len.get());
        let (frame, metadata) = self.buffers.end_aggregation(
            receiver,
            end.tpa_agg_index.into(),
            segments,
            len.into(),
        )?;
        receiver.receive(frame, &metadata);
        Ok(())
    }
}

#[cold]
#[inline(never)]
pub(super) fn complain(hw: &Hw, message: core::fmt::Arguments<'_>) {
    kbase::dev_err_ratelimited!(hw.dev(), "{message}\n");
}

#[inline(always)]
fn metadata(completion: &EthFastPathRxRegCqe) -> Metadata {
    let flags = completion.pars_flags.flags.get();
    let kind = ETH_FAST_PATH_RX_REG_CQE_RSS_HASH_TYPE.get(completion.bitfields);
    Metadata {
        vlan: PARSING_AND_ERR_FLAGS_TAG8021QEXIST
            .is_set(flags)
            .then_some(completion.vlan_tag.get()),
        checksums: verified_checksums(flags, completion.tunnel_pars_flags.flags),
        hash: (kind != RSS_HASH_TYPE_DEFAULT).then_some(FlowHash {
            value: completion.rss_hash.get(),
            has_ports: !matches!(kind, RSS_HASH_TYPE_IPV4 | RSS_HASH_TYPE_IPV6),
        }),
    }
}

/// With any of these flags, the stack checks the frame itself.
const DOUBTS: u16 = PARSING_AND_ERR_FLAGS_L4CHKSMERROR.flag(true)
    | PARSING_AND_ERR_FLAGS_IPHDRERROR.flag(true)
    | PARSING_AND_ERR_FLAGS_IPV4FRAG.flag(true)
    | PARSING_AND_ERR_FLAGS_TUNNELIPHDRERROR.flag(true)
    | PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMERROR.flag(true);

/// How many checksums the parser vouches for, as the stack counts them.
#[inline(always)]
pub(super) fn verified_checksums(flags: u16, tunnel: u8) -> u8 {
    if flags & DOUBTS != 0 || !PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED.is_set(flags) {
        return 0;
    }
    if !PARSING_AND_ERR_FLAGS_TUNNELEXIST.is_set(flags) {
        return 1;
    }
    // A UDP header counts even if its checksum is zero, but a GRE header without one does not.
    let has_outer = PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMWASCALCULATED.is_set(flags)
        || ETH_TUNNEL_PARSING_FLAGS_TYPE.get(tunnel) != ETH_RX_TUNN_GRE;
    match ETH_TUNNEL_PARSING_FLAGS_IPV4_FRAGMENT.is_set(tunnel) {
        true => 0,
        false if has_outer => 2,
        false => 1,
    }
}
