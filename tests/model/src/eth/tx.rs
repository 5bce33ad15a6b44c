// SPDX-License-Identifier: GPL-2.0-only

//! A transmit queue, with checksum offload, VLAN insertion and TCP segmentation.

use std::mem::offset_of;

use qed_hsi::common::*;
use qed_hsi::eth::*;
use qed_hsi::iro::*;
use zerocopy::transmute;

use super::count_frame;
use super::tunnel::{self, Tunnel};
use super::vport::Vport;
use crate::chip::{Chip, PAGE_SIZE};
use crate::grc::Storm;
use crate::packet::{be16, insert_vlan_tag, set_be16, Ip, ETHERNET_HEADER, TCP, UDP, VLAN_TAG};
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

const BD_SIZE: u64 = size_of::<EthTxBd>() as u64;
const TCP_FIN_PSH: u8 = 0x09;
const TCP_CWR: u8 = 0x80;

pub struct TxQueue {
    pub vport: u8,
    start: TxQueueStartRamrodData,
    produced: u64,
    consumed: u64,
    /// The `eth_tx_hangs` setting when the queue started.
    earlier_hangs: u32,
}

impl TxQueue {
    pub fn new(chip: &Chip, start: &TxQueueStartRamrodData) -> Result<Self> {
        chip.granted(Resource::L2Queue, start.queue_zone_id.get())?;
        chip.granted(Resource::StatusBlock, start.sb_id.get())?;
        chip.granted(Resource::Vport, start.stats_counter_id)?;
        chip.check_pq(start.qm_pq_id.get())?;
        require!(
            chip,
            start.pbl_size != 0,
            "eth-queue",
            "a Tx queue of no pages"
        );
        Ok(Self {
            vport: start.vport_id,
            start: *start,
            produced: 0,
            consumed: 0,
            earlier_hangs: chip.settings.eth_tx_hangs,
        })
    }

    fn ring_size(&self) -> u64 {
        u64::from(self.start.pbl_size.get()) * PAGE_SIZE
    }

    pub fn doorbell(&mut self, chip: &mut Chip, vport: &Vport, value: u32) -> Result {
        let doorbell: EthDbData = transmute!(value);
        let sets_producer = ETH_DB_DATA_DEST.get(doorbell.params) == DB_DEST_XCM
            && u32::from(ETH_DB_DATA_AGG_VAL_SEL.get(doorbell.params)) == DQ_XCM_ETH_TX_BD_PROD_CMD
            && u32::from(doorbell.agg_flags) & DQ_XCM_ETH_DQ_CF_CMD != 0;
        require!(
            chip,
            sets_producer,
            "doorbell-format",
            "{value:#x} for an Ethernet queue"
        );
        // Doorbell recovery may repeat an old producer.
        let fresh =
            (doorbell.bd_prod.get().wrapping_sub(self.consumed as u16) as i16).max(0) as u64;
        require!(
            chip,
            fresh * BD_SIZE <= self.ring_size(),
            "eth-descriptor",
            "{fresh} at once overrun the ring"
        );
        self.produced = self.produced.max(self.consumed + fresh);
        self.poll(chip, vport)
    }

    fn hangs(&self, chip: &Chip) -> bool {
        chip.settings.eth_tx_hangs != self.earlier_hangs
    }

    /// Sends the packets that have been rung, unless the `eth-tx` setting prevents it.
    pub fn poll(&mut self, chip: &mut Chip, vport: &Vport) -> Result {
        if self.consumed >= self.produced || chip.settings.eth_tx_paused || self.hangs(chip) {
            return Ok(());
        }
        // Taken, so that a packet that breaks a rule is not tried again at each poll.
        let end = std::mem::take(&mut self.produced);
        while self.consumed < end {
            self.consumed += self.send_packet(chip, vport, end - self.consumed)?;
        }
        self.publish(chip);
        Ok(())
    }

    pub fn drain(&mut self, chip: &mut Chip) {
        if self.consumed < self.produced && !self.hangs(chip) {
            self.consumed = self.produced;
            self.publish(chip);
        }
    }

    fn publish(&self, chip: &mut Chip) {
        let (block, slot) = (self.start.sb_id.get(), self.start.sb_index);
        chip.publish(block, slot, self.consumed as u16);
        let zone = IRO_XSTORM_ETH_QUEUE_ZONE_GTT.at(self.start.queue_zone_id.get().into());
        chip.coalesce(
            block,
            Storm::X.ram(zone),
            CAU_SB_ENTRY_TIMER_RES1,
            "eth-tx-delay-us",
        );
    }

    fn descriptor(&self, chip: &Chip, index: u64) -> Result<EthTxBd> {
        let offset = (self.consumed + index) * BD_SIZE % self.ring_size();
        chip.read(chip.in_pages(self.start.pbl_base_addr.get(), offset)?)
    }

    /// Gives the number of descriptors that the packet took.
    fn send_packet(&self, chip: &mut Chip, vport: &Vport, posted: u64) -> Result<u64> {
        let EthTx1stBd { data: first, .. } = transmute!(self.descriptor(chip, 0)?);
        let (flags, count) = (first.bd_flags.bitfields, u32::from(first.nbds));
        let segmented = ETH_TX_1ST_BD_FLAGS_LSO.is_set(flags);
        let allowed = match segmented {
            true => ETH_TX_MIN_BDS_PER_LSO_PKT..=ETH_TX_MAX_BDS_PER_LSO_PACKET,
            false => ETH_TX_MIN_BDS_PER_NON_LSO_PKT..=ETH_TX_MAX_BDS_PER_NON_LSO_PACKET,
        };
        require!(
            chip,
            ETH_TX_1ST_BD_FLAGS_START_BD.is_set(flags),
            "eth-descriptor",
            "the first lacks START_BD"
        );
        let whole = allowed.contains(&count) && u64::from(count) <= posted;
        require!(
            chip,
            whole,
            "eth-descriptor",
            "a packet of {count}, with {posted} posted"
        );

        let (mut packet, mut ends) = (Vec::new(), Vec::new());
        for index in 0..count {
            let descriptor = self.descriptor(chip, index.into())?;
            packet.extend(chip.read_vec(descriptor.addr.get(), descriptor.nbytes.get().into())?);
            ends.push(packet.len());
        }
        let (len, stated) = (
            packet.len(),
            ETH_TX_DATA_1ST_BD_PKT_LEN.get(first.bitfields),
        );
        let sound = len >= ETHERNET_HEADER && (segmented || len == usize::from(stated));
        require!(
            chip,
            sound,
            "eth-descriptor",
            "a packet of {len} bytes claims {stated}"
        );

        let is_tunnelled = ETH_TX_DATA_1ST_BD_TUNN_FLAG.is_set(first.bitfields);
        let find_tunnel = |chip: &Chip, frame: &[u8]| {
            is_tunnelled
                .then(|| Tunnel::find(chip, tunnel::SENT, frame))
                .flatten()
        };
        let tunnel = find_tunnel(chip, &packet);
        require!(
            chip,
            tunnel.is_some() == is_tunnelled,
            "eth-descriptor",
            "TUNN_FLAG on a packet of no tunnel that the chip knows"
        );
        chip.count_many("eth-tx-tunnelled", is_tunnelled.into());

        let frames = if segmented {
            let EthTx3rdBd { data: third, .. } = transmute!(self.descriptor(chip, 2)?);
            chip.count("eth-tx-segmented");
            let header_count = ETH_TX_DATA_3RD_BD_HDR_NBD.get(third.bitfields);
            let header_len = ends.iter().take(header_count.into()).last();
            header_len.and_then(|&len| segment(&packet, tunnel, len, third.lso_mss.get().into()))
        } else {
            Some(vec![packet])
        };
        let frames = frames.ok_or_else(|| {
            chip.violation(
                "eth-descriptor",
                "segmentation needs TCP, an MSS, and the headers in descriptors of their own",
            )
        })?;
        for mut frame in frames {
            let tunnel = find_tunnel(chip, &frame);
            fill_checksums(chip, &mut frame, tunnel, flags);
            if ETH_TX_1ST_BD_FLAGS_VLAN_INSERTION.is_set(flags) {
                insert_vlan_tag(&mut frame, first.vlan.get());
            }
            self.send_frame(chip, vport, frame);
        }
        Ok(count.into())
    }

    fn send_frame(&self, chip: &mut Chip, vport: &Vport, frame: Vec<u8>) {
        let statistics = Storm::P.ram(IRO_PSTORM_QUEUE_STAT.at(self.start.stats_counter_id.into()));
        if vport.tx_active && frame.len() <= ETHERNET_HEADER + 2 * VLAN_TAG + usize::from(vport.mtu)
        {
            chip.count("eth-tx-frames");
            count_frame(chip, statistics, &frame);
            chip.transmit_from(self.start.qm_pq_id.get(), frame);
        } else {
            chip.grc.add(
                statistics + offset_of!(EthPstormPerQueueStat, error_drop_pkts) as u32,
                1,
            );
        }
    }
}

/// As in hardware, a packet that cannot be parsed goes out as it is.
fn fill_checksums(chip: &mut Chip, frame: &mut [u8], tunnel: Option<Tunnel>, flags: u8) {
    let inner = tunnel.as_ref().map(|tunnel| tunnel.inner.clone());
    let Some(ip) = inner.or_else(|| Ip::find(frame)) else {
        return;
    };
    if ETH_TX_1ST_BD_FLAGS_IP_CSUM.is_set(flags) {
        ip.fill_header_checksum(frame);
    }
    if ETH_TX_1ST_BD_FLAGS_L4_CSUM.is_set(flags) && ip.fill_transport_checksum(frame).is_some() {
        chip.count("eth-tx-checksums");
    }
    if let Some(tunnel) = tunnel {
        if ETH_TX_1ST_BD_FLAGS_TUNN_IP_CSUM.is_set(flags) {
            tunnel.outer.fill_header_checksum(frame);
        }
        if ETH_TX_1ST_BD_FLAGS_TUNN_L4_CSUM.is_set(flags) {
            tunnel.fill_checksum(frame);
        }
    }
}

/// Cuts a TCP packet into frames, all but their checksums complete.
fn segment(
    packet: &[u8],
    tunnel: Option<Tunnel>,
    header_len: usize,
    mss: usize,
) -> Option<Vec<Vec<u8>>> {
    let mut layers = match tunnel {
        Some(tunnel) => vec![tunnel.outer, tunnel.inner],
        None => vec![Ip::find(packet)?],
    };
    let tcp = layers
        .last()
        .filter(|ip| ip.protocol == TCP && mss != 0)?
        .transport;
    let tcp_len = 4 * usize::from(packet.get(tcp + 12)? >> 4);
    if tcp_len < 20 || tcp + tcp_len != header_len {
        return None;
    }
    let (headers, payload) = packet.split_at(header_len);
    let sequence = u32::from_be_bytes(*headers[tcp + 4..].first_chunk()?);
    let count = payload.len().div_ceil(mss);
    let frames = payload.chunks(mss).enumerate().map(|(index, part)| {
        let mut frame = [headers, part].concat();
        for ip in &mut layers {
            ip.set_length(&mut frame);
            if let Some(id) = be16(headers, ip.start + 4).filter(|_| !ip.v6) {
                set_be16(&mut frame, ip.start + 4, id.wrapping_add(index as u16));
            }
            if ip.protocol == UDP {
                set_be16(&mut frame, ip.transport + 4, (ip.end - ip.transport) as u16);
            }
        }
        frame[tcp + 4..][..4]
            .copy_from_slice(&sequence.wrapping_add((index * mss) as u32).to_be_bytes());
        if index != 0 {
            frame[tcp + 13] &= !TCP_CWR;
        }
        if index != count - 1 {
            frame[tcp + 13] &= !TCP_FIN_PSH;
        }
        frame
    });
    Some(frames.collect())
}
