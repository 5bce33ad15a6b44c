// SPDX-License-Identifier: GPL-2.0-only

//! A receive queue: a linked ring of buffers, and a ring of completions.

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::time::Instant;

use qed_hsi::common::*;
use qed_hsi::eth::*;
use qed_hsi::iro::*;
use zerocopy::{Immutable, IntoBytes};

use super::count_frame;
use super::parser::Parsed;
use super::rss::Hash;
use super::tpa::{Aggregation, Segment};
use super::vport::Vport;
use crate::chip::{Chip, PAGE_SIZE};
use crate::firmware::Ramrod;
use crate::grc::Storm;
use crate::packet::{vlan_tag, without_vlan_tag, ETHERNET_HEADER, VLAN_TAG};
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

const BD_SIZE: u64 = 8;
const BDS_PER_PAGE: u16 = (PAGE_SIZE / BD_SIZE) as u16;
/// The link to the next page takes the last indexes of each.
const LINK_INDEX: u16 = BDS_PER_PAGE - ETH_RX_NUM_NEXT_PAGE_BDS as u16;
const CQE_SIZE: u64 = size_of::<EthFastPathRxRegCqe>() as u64;
const CACHE_LINE: usize = 64;
const IP_ALIGNMENT: usize = 2;
const MIN_BUFFER: usize = 64;

#[derive(Clone, Copy)]
struct BufferCursor {
    page: u64,
    index: u16,
}

impl BufferCursor {
    fn take(&mut self, chip: &Chip, producer: u16) -> Result<Option<u64>> {
        let entry = |cursor: &Self| {
            chip.read::<u64>(cursor.page + u64::from(cursor.index % BDS_PER_PAGE) * BD_SIZE)
        };
        if self.index != producer && self.index % BDS_PER_PAGE == LINK_INDEX {
            self.page = entry(self)?;
            self.index = self.index.wrapping_add(BDS_PER_PAGE - LINK_INDEX);
        }
        if self.index == producer {
            return Ok(None);
        }
        let buffer = entry(self)?;
        self.index = self.index.wrapping_add(1);
        Ok(Some(buffer))
    }
}

pub struct RxQueue {
    pub cid: u32,
    pub vport: u8,
    start: RxQueueStartRamrodData,
    buffers: BufferCursor,
    completed: u64,
    /// By their index in the completions.
    aggregations: BTreeMap<u8, Aggregation>,
}

impl RxQueue {
    pub fn new(chip: &Chip, cid: u32, start: &RxQueueStartRamrodData) -> Result<Self> {
        chip.granted(Resource::L2Queue, start.rx_queue_id.get())?;
        chip.granted(Resource::StatusBlock, start.sb_id.get())?;
        chip.granted(Resource::Vport, start.stats_counter_id)?;
        let (pages, size) = (
            start.num_of_pbl_pages.get(),
            usize::from(start.bd_max_bytes.get()),
        );
        let usable = pages != 0 && size >= MIN_BUFFER;
        require!(
            chip,
            usable,
            "eth-queue",
            "an Rx queue of {pages} pages with buffers of {size} bytes"
        );
        chip.check_pages(start.cqe_pbl_addr.get(), pages.into())?;
        let buffers = BufferCursor {
            page: start.bd_base.get(),
            index: 0,
        };
        Ok(Self {
            cid,
            vport: start.vport_id,
            start: *start,
            buffers,
            completed: 0,
            aggregations: BTreeMap::new(),
        })
    }

    /// Completes a ramrod on this queue, on the event queue or on both, as its flags ask.
    pub fn complete(
        &mut self,
        chip: &mut Chip,
        ramrod: &Ramrod,
        opcode: u8,
        here: u8,
        as_event: u8,
    ) -> Result {
        if here != 0 {
            let cqe = EthSlowPathRxCqe {
                r#type: ETH_RX_CQE_TYPE_SLOW_PATH,
                ramrod_cmd_id: ramrod.command,
                echo: ramrod.echo.into(),
                ..Default::default()
            };
            self.post(chip, &cqe)?;
        }
        if as_event != 0 {
            chip.complete(
                &Ramrod {
                    command: opcode,
                    ..*ramrod
                },
                ETH_OK,
            );
        }
        Ok(())
    }

    fn post(&mut self, chip: &mut Chip, cqe: &(impl IntoBytes + Immutable)) -> Result {
        let ring_size = u64::from(self.start.num_of_pbl_pages.get()) * PAGE_SIZE;
        chip.write(
            chip.in_pages(
                self.start.cqe_pbl_addr.get(),
                self.completed * CQE_SIZE % ring_size,
            )?,
            cqe,
        )?;
        self.completed += 1;
        chip.publish(
            self.start.sb_id.get(),
            self.start.sb_index,
            self.completed as u16,
        );
        let zone = IRO_USTORM_ETH_QUEUE_ZONE_GTT.at(self.start.rx_queue_id.get().into());
        chip.coalesce(
            self.start.sb_id.get(),
            Storm::U.ram(zone),
            CAU_SB_ENTRY_TIMER_RES0,
            "eth-rx-delay-us",
        );
        Ok(())
    }

    fn count(&self, chip: &mut Chip, statistic: usize, amount: u64) {
        let statistics = IRO_MSTORM_QUEUE_STAT.at(self.start.stats_counter_id.into());
        chip.grc
            .add(Storm::M.ram(statistics + statistic as u32), amount);
    }

    fn starve(&self, chip: &mut Chip) {
        chip.count("eth-rx-no-buffer");
        self.count(chip, offset_of!(EthMstormPerQueueStat, no_buff_discard), 1);
    }

    /// Takes enough buffers for `len` bytes, or counts the frame as lost.
    fn take_buffers(&mut self, chip: &mut Chip, len: usize) -> Result<Option<Vec<u64>>> {
        let place = IRO_MSTORM_ETH_PF_PRODS_GTT.at(self.start.rx_queue_id.get().into());
        let producers: EthRxProdData = chip.grc.load(Storm::M.ram(place));
        // One completion stays free for the ramrod that stops the queue, and one to end each
        // aggregation, of which this may begin another.
        let spare = 2 + self.aggregations.len() as u16;
        if producers.cqe_prod.get().wrapping_sub(self.completed as u16) <= spare {
            self.starve(chip);
            return Ok(None);
        }
        let mut cursor = self.buffers;
        let buffers: Option<Vec<u64>> = (0..len.div_ceil(self.start.bd_max_bytes.get().into()))
            .map(|_| cursor.take(chip, producers.bd_prod.get()))
            .collect::<Result<_>>()?;
        if buffers.is_some() {
            self.buffers = cursor;
        } else {
            self.starve(chip);
        }
        Ok(buffers)
    }

    pub fn deliver(
        &mut self,
        chip: &mut Chip,
        vport: &Vport,
        frame: &[u8],
        parsed: &Parsed,
        hash: Option<Hash>,
    ) -> Result {
        if frame.len() > ETHERNET_HEADER + 2 * VLAN_TAG + usize::from(vport.mtu) {
            self.count(
                chip,
                offset_of!(EthMstormPerQueueStat, packet_too_big_discard),
                1,
            );
            return Ok(());
        }
        let tag = vlan_tag(frame).filter(|_| vport.removes_vlan);
        let untagged = tag.map(|_| without_vlan_tag(frame));
        let data = untagged.as_deref().unwrap_or(frame);
        let segment = vport
            .aggregates()
            .then(|| Segment::new(data, parsed))
            .flatten();
        if let Some(segment) = &segment {
            if self.continue_aggregation(chip, vport, frame, tag, (data, segment))? {
                return Ok(());
            }
        }
        let offset = if vport.aligns_ip_header {
            let shift = chip.settings.placement_step * chip.counter("eth-rx-frames");
            (IP_ALIGNMENT + shift as usize) % CACHE_LINE
        } else {
            0
        };
        let Some(buffers) = self.take_buffers(chip, offset + data.len())? else {
            return Ok(());
        };

        let size = usize::from(self.start.bd_max_bytes.get());
        let (first, rest) = data.split_at(data.len().min(size - offset));
        chip.write(buffers[0] + offset as u64, first)?;
        for (&buffer, part) in buffers[1..].iter().zip(rest.chunks(size)) {
            chip.write(buffer, part)?;
        }
        let stamped = if vport.handles_ptp {
            chip.stamp_received(frame)
        } else {
            0
        };
        let cqe = EthFastPathRxRegCqe {
            r#type: ETH_RX_CQE_TYPE_REGULAR,
            bitfields: ETH_FAST_PATH_RX_REG_CQE_RSS_HASH_TYPE.val(hash.map_or(0, |hash| hash.kind)),
            pkt_len: (data.len() as u16).into(),
            pars_flags: ParsingAndErrFlags {
                flags: (parsed.flags | stamped).into(),
            },
            tunnel_pars_flags: EthTunnelParsingFlags {
                flags: parsed.tunnel_flags,
            },
            vlan_tag: tag.unwrap_or(0).into(),
            rss_hash: hash.map_or(0, |hash| hash.value).into(),
            len_on_first_bd: (first.len() as u16).into(),
            placement_offset: offset as u8,
            bd_num: buffers.len() as u8,
            ..Default::default()
        };
        self.count_frame(chip, frame);
        let index =
            (0..vport.tpa.tpa_max_aggs_num).find(|index| !self.aggregations.contains_key(index));
        let segment = segment.filter(|segment| buffers.len() == 1 && segment.may_start(&vport.tpa));
        let Some((segment, index)) = segment.zip(index) else {
            return self.post(chip, &cqe);
        };
        let aggregation = Aggregation::new(&segment, tag, buffers[0] + offset as u64, chip.now);
        self.aggregations.insert(index, aggregation);
        let start = EthFastPathRxTpaStartCqe {
            r#type: ETH_RX_CQE_TYPE_TPA_START,
            bitfields: cqe.bitfields,
            seg_len: (segment.payload.len() as u16).into(),
            pars_flags: cqe.pars_flags,
            vlan_tag: cqe.vlan_tag,
            rss_hash: cqe.rss_hash,
            len_on_first_bd: (segment.payload.end as u16).into(),
            placement_offset: cqe.placement_offset,
            tpa_agg_index: index,
            header_len: segment.payload.start as u8,
            ..Default::default()
        };
        self.post(chip, &start)
    }

    fn count_frame(&self, chip: &mut Chip, frame: &[u8]) {
        chip.count("eth-rx-frames");
        let statistics = IRO_USTORM_QUEUE_STAT.at(self.start.stats_counter_id.into());
        count_frame(chip, Storm::U.ram(statistics), frame);
    }

    /// Adds a segment to the aggregation of its flow, or else ends that. Says whether it has dealt
    /// with the frame.
    fn continue_aggregation(
        &mut self,
        chip: &mut Chip,
        vport: &Vport,
        frame: &[u8],
        tag: Option<u16>,
        (data, segment): (&[u8], &Segment),
    ) -> Result<bool> {
        let flow = segment.flow();
        let mut open = self.aggregations.iter();
        let Some((&index, aggregation)) = open.find(|(_, it)| it.flow == flow && it.tag == tag)
        else {
            return Ok(false);
        };
        if !aggregation.takes(segment, &vport.tpa) {
            return self.end_aggregation(chip, index, 0).map(|()| false);
        }
        let payload = &data[segment.payload.clone()];
        let Some(buffers) = self.take_buffers(chip, payload.len())? else {
            return Ok(true);
        };
        chip.write(buffers[0], payload)?;
        self.count_frame(chip, frame);
        let aggregation = self.aggregations.get_mut(&index).expect("it was found");
        if aggregation.add(segment, &vport.tpa, chip.now) {
            return self
                .end_aggregation(chip, index, payload.len() as u16)
                .map(|()| true);
        }
        let mut cqe = EthFastPathRxTpaContCqe {
            r#type: ETH_RX_CQE_TYPE_TPA_CONT,
            tpa_agg_index: index,
            ..Default::default()
        };
        cqe.len_list[0].set(payload.len() as u16);
        self.post(chip, &cqe).map(|()| true)
    }

    /// `last_len` is that of a segment which no completion has named yet, or zero.
    fn end_aggregation(&mut self, chip: &mut Chip, index: u8, last_len: u16) -> Result {
        let aggregation = self.aggregations.remove(&index).expect("it is open");
        let (segments, len, address) = (aggregation.segments, aggregation.len, aggregation.address);
        chip.write(address, &aggregation.final_headers()[..])?;
        for (statistic, amount) in [
            (offset_of!(EthMstormPerQueueStat, tpa_coalesced_events), 1),
            (
                offset_of!(EthMstormPerQueueStat, tpa_coalesced_pkts),
                segments.into(),
            ),
            (
                offset_of!(EthMstormPerQueueStat, tpa_coalesced_bytes),
                len as u64,
            ),
        ] {
            self.count(chip, statistic, amount);
        }
        chip.count_many("eth-rx-aggregated", u64::from(segments) - 1);
        let mut cqe = EthFastPathRxTpaEndCqe {
            r#type: ETH_RX_CQE_TYPE_TPA_END,
            tpa_agg_index: index,
            total_packet_len: (len as u16).into(),
            num_of_bds: segments as u8,
            num_of_coalesced_segs: segments.into(),
            ..Default::default()
        };
        cqe.len_list[0].set(last_len);
        self.post(chip, &cqe)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.aggregations
            .values()
            .map(|aggregation| aggregation.due)
            .min()
    }

    /// Ends the aggregations that have waited long enough, or `all`.
    pub fn end_aggregations(&mut self, chip: &mut Chip, all: bool) -> Result {
        let over = (self.aggregations.iter()).filter(|(_, it)| all || it.due <= chip.now);
        let over: Vec<u8> = over.map(|(&index, _)| index).collect();
        over.into_iter()
            .try_for_each(|index| self.end_aggregation(chip, index, 0))
    }
}
