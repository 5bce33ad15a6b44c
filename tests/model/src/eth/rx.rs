// SPDX-License-Identifier: GPL-2.0-only

//! A receive queue: a linked ring of buffers, and a ring of completions.

use std::mem::offset_of;

use qed_hsi::common::*;
use qed_hsi::eth::*;
use qed_hsi::iro::*;
use zerocopy::{Immutable, IntoBytes};

use super::count_frame;
use super::rss::Hash;
use super::vport::Vport;
use crate::chip::{Chip, PAGE_SIZE};
use crate::firmware::Ramrod;
use crate::grc::Storm;
use crate::packet::{vlan_tag, without_vlan_tag, Ip, ETHERNET_HEADER, TCP, UDP, VLAN_TAG};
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
}

/// What the parser has found out about a frame.
pub fn parse_flags(frame: &[u8]) -> u16 {
    let tagged = PARSING_AND_ERR_FLAGS_TAG8021QEXIST.flag(vlan_tag(frame).is_some());
    let Some(ip) = Ip::find(frame) else {
        return tagged;
    };
    let network = if ip.v6 {
        e_l3_type_ipv6
    } else {
        e_l3_type_ipv4
    };
    let transport = match ip.protocol {
        TCP => e_l4_protocol_tcp,
        UDP => e_l4_protocol_udp,
        _ => e_l4_protocol_none,
    };
    let checksum = ip.transport_checksum_holds(frame);
    tagged
        | PARSING_AND_ERR_FLAGS_L3TYPE.val(network.into())
        | PARSING_AND_ERR_FLAGS_L4PROTOCOL.val(transport.into())
        | PARSING_AND_ERR_FLAGS_IPV4FRAG.flag(ip.fragment)
        | PARSING_AND_ERR_FLAGS_IPHDRERROR.flag(!ip.header_checksum_holds(frame))
        | PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED.flag(checksum.is_some())
        | PARSING_AND_ERR_FLAGS_L4CHKSMERROR.flag(checksum == Some(false))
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
        Ok(())
    }

    fn discard(&self, chip: &mut Chip, statistic: usize) {
        let statistics = IRO_MSTORM_QUEUE_STAT.at(self.start.stats_counter_id.into());
        chip.grc.add(Storm::M.ram(statistics + statistic as u32), 1);
    }

    /// Takes enough buffers for `len` bytes, or none.
    fn take_buffers(&mut self, chip: &Chip, len: usize) -> Result<Option<Vec<u64>>> {
        let place = IRO_MSTORM_ETH_PF_PRODS_GTT.at(self.start.rx_queue_id.get().into());
        let producers: EthRxProdData = chip.grc.load(Storm::M.ram(place));
        // One completion stays free for the ramrod that stops the queue.
        if producers.cqe_prod.get().wrapping_sub(self.completed as u16) <= 1 {
            return Ok(None);
        }
        let mut cursor = self.buffers;
        let buffers: Option<Vec<u64>> = (0..len.div_ceil(self.start.bd_max_bytes.get().into()))
            .map(|_| cursor.take(chip, producers.bd_prod.get()))
            .collect::<Result<_>>()?;
        if buffers.is_some() {
            self.buffers = cursor;
        }
        Ok(buffers)
    }

    pub fn deliver(
        &mut self,
        chip: &mut Chip,
        vport: &Vport,
        frame: &[u8],
        hash: Option<Hash>,
    ) -> Result {
        if frame.len() > ETHERNET_HEADER + 2 * VLAN_TAG + usize::from(vport.mtu) {
            self.discard(
                chip,
                offset_of!(EthMstormPerQueueStat, packet_too_big_discard),
            );
            return Ok(());
        }
        let tag = vlan_tag(frame).filter(|_| vport.removes_vlan);
        let untagged = tag.map(|_| without_vlan_tag(frame));
        let data = untagged.as_deref().unwrap_or(frame);
        let offset = if vport.aligns_ip_header {
            let shift = chip.settings.placement_step * chip.counter("eth-rx-frames");
            (IP_ALIGNMENT + shift as usize) % CACHE_LINE
        } else {
            0
        };
        let Some(buffers) = self.take_buffers(chip, offset + data.len())? else {
            chip.count("eth-rx-no-buffer");
            self.discard(chip, offset_of!(EthMstormPerQueueStat, no_buff_discard));
            return Ok(());
        };

        let size = usize::from(self.start.bd_max_bytes.get());
        let (first, rest) = data.split_at(data.len().min(size - offset));
        chip.write(buffers[0] + offset as u64, first)?;
        for (&buffer, part) in buffers[1..].iter().zip(rest.chunks(size)) {
            chip.write(buffer, part)?;
        }
        let cqe = EthFastPathRxRegCqe {
            r#type: ETH_RX_CQE_TYPE_REGULAR,
            bitfields: ETH_FAST_PATH_RX_REG_CQE_RSS_HASH_TYPE.val(hash.map_or(0, |hash| hash.kind)),
            pkt_len: (data.len() as u16).into(),
            pars_flags: ParsingAndErrFlags {
                flags: parse_flags(frame).into(),
            },
            vlan_tag: tag.unwrap_or(0).into(),
            rss_hash: hash.map_or(0, |hash| hash.value).into(),
            len_on_first_bd: (first.len() as u16).into(),
            placement_offset: offset as u8,
            bd_num: buffers.len() as u8,
            ..Default::default()
        };
        chip.count("eth-rx-frames");
        count_frame(
            chip,
            Storm::U.ram(IRO_USTORM_QUEUE_STAT.at(self.start.stats_counter_id.into())),
            frame,
        );
        self.post(chip, &cqe)
    }
}
