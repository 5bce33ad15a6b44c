// SPDX-License-Identifier: GPL-2.0-only

//! The transmit side of an LL2 connection.

use qed_hsi::common::*;
use qed_hsi::ll2::*;

use super::StatusIndex;
use crate::chip::Chip;
use crate::memory::Rights;
use crate::packet::{insert_vlan_tag, Ip, ETHERNET_HEADER};
use crate::rdma::ring::{self, Ring};
use crate::require;
use crate::violation::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Network,
    LoopBack,
    Drop,
}

/// A packet from the host, with the lengths and checksums that it asked for.
pub struct Packet {
    pub frame: Vec<u8>,
    pub destination: Destination,
    /// The `CORE_TX_BD_DATA_*` bits of the first descriptor.
    pub flags: u16,
    /// A VLAN tag to insert, or on the loop-back path the firmware's queue for the frame.
    pub tag: u16,
    /// The queue was started with GSI offload.
    pub gsi: bool,
}

impl Packet {
    pub fn send(mut self, chip: &mut Chip) {
        if CORE_TX_BD_DATA_VLAN_INSERTION.is_set(self.flags) {
            insert_vlan_tag(&mut self.frame, self.tag);
        }
        match self.destination {
            Destination::Network => chip.transmit(self.frame),
            Destination::LoopBack => chip.loop_back(self.frame),
            Destination::Drop => {}
        }
    }
}

pub struct TxQueue {
    ring: Ring,
    status_index: StatusIndex,
    gsi: bool,
    consumed: u64,
}

impl TxQueue {
    pub fn start(chip: &Chip, data: &CoreTxStartRamrodData) -> Result<Self> {
        chip.check_pq(data.qm_pq_id.get())?;
        let (pbl, pages) = (data.pbl_base_addr.get(), data.pbl_size.get());
        Ok(Self {
            ring: Ring::new(chip, pbl, pages, Rights::READ)?,
            status_index: StatusIndex::new(chip, data.sb_id.get(), data.sb_index)?,
            gsi: data.gsi_offload_flag != 0,
            consumed: 0,
        })
    }

    pub fn check_stop(&self, chip: &Chip) -> Result {
        self.ring.check_mapped(chip)
    }

    pub fn next_packet(&mut self, chip: &mut Chip, doorbell: CoreDbData) -> Result<Option<Packet>> {
        let params = CORE_DB_DATA_DEST.val(DB_DEST_XCM)
            | CORE_DB_DATA_AGG_CMD.val(DB_AGG_CMD_SET)
            | CORE_DB_DATA_AGG_VAL_SEL.val(DQ_XCM_CORE_TX_BD_PROD_CMD as u8);
        require!(
            chip,
            (doorbell.params, doorbell.agg_flags.into()) == (params, DQ_XCM_CORE_DQ_CF_CMD),
            "doorbell-format",
            "an LL2 Tx doorbell has parameters {:#x} and flags {:#x}",
            doorbell.params,
            doorbell.agg_flags
        );
        let posted = ring::advance(self.consumed as u16, doorbell.spq_prod.get());
        if posted == 0 {
            return Ok(None);
        }
        let first: CoreTxBd = self.ring.read(chip, self.consumed)?;
        let flags = first.bd_data.as_bitfield.get();
        let count = CORE_TX_BD_DATA_NBDS.get(flags);
        require!(
            chip,
            CORE_TX_BD_DATA_START_BD.is_set(flags)
                && (1..=posted).contains(&count)
                && u64::from(posted) <= self.ring.capacity::<CoreTxBd>(),
            "ll2-descriptor",
            "of {posted} descriptors posted, the first has flags {flags:#x}"
        );
        let destination = match CORE_TX_BD_TX_DST.get(first.bitfield1) as u8 {
            CORE_TX_DEST_NW => Destination::Network,
            CORE_TX_DEST_LB => Destination::LoopBack,
            _ => Destination::Drop,
        };
        let mut frame = Vec::new();
        for _ in 0..count {
            let bd: CoreTxBd = self.ring.read(chip, self.consumed)?;
            frame.extend(chip.read_vec(bd.addr.get(), bd.nbytes.get().into())?);
            self.consumed += 1;
        }
        require!(
            chip,
            frame.len() >= ETHERNET_HEADER || destination == Destination::Drop,
            "ll2-descriptor",
            "{} bytes are no Ethernet frame",
            frame.len()
        );
        fill_in(&mut frame, flags);
        self.status_index.publish(chip, self.consumed as u16);
        chip.count("ll2-sent");
        Ok(Some(Packet {
            frame,
            destination,
            flags,
            tag: first.nw_vlan_or_lb_echo.get(),
            gsi: self.gsi,
        }))
    }
}

fn fill_in(frame: &mut [u8], flags: u16) {
    let Some(mut ip) = Ip::find(frame) else {
        return;
    };
    if CORE_TX_BD_DATA_IP_LEN.is_set(flags) {
        ip.set_length(frame);
    }
    if CORE_TX_BD_DATA_IP_CSUM.is_set(flags) {
        ip.fill_header_checksum(frame);
    }
    if CORE_TX_BD_DATA_L4_CSUM.is_set(flags) {
        ip.fill_transport_checksum(frame);
    }
}
