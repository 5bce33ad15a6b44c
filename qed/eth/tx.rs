// SPDX-License-Identifier: GPL-2.0-only

//! The ring of transmit descriptors.

use super::rx::complain;
use crate::{
    hw::{Cid, Doorbell, Hw},
    ring::{Paging, Ring},
};
use kbase::dma::Cursor;
use kernel::{prelude::*, sync::Arc};
use knet::{Packet, Segment, Transmit};
use qed_hsi::{
    common::{DB_AGG_CMD_SET, DB_DEST_XCM, DQ_XCM_ETH_DQ_CF_CMD, DQ_XCM_ETH_TX_BD_PROD_CMD},
    eth::*,
};

pub(super) struct TxRing {
    /// The later descriptors of a packet differ from the first only in their data.
    ring: Ring<EthTx1stBd>,
    tail: Cursor<2>,
    producer: u16,
    consumer: u16,
    doorbell: Option<Doorbell>,
    hw: Arc<Hw>,
}

impl TxRing {
    pub(super) fn new(hw: &Arc<Hw>, cid: Cid, descriptors: u16) -> Result<Self> {
        // One stays unused, so that a full ring does not look empty.
        let entries = usize::from(descriptors) + 1;
        let ring = Ring::new(&hw.dma, entries, Paging::Pbl)?;
        Ok(Self {
            tail: Cursor::new(ring.memory()),
            ring,
            producer: 0,
            consumer: 0,
            doorbell: Some(Doorbell::of(hw, cid)?),
            hw: hw.clone(),
        })
    }

    /// The ring's part of the ramrod that starts it.
    pub(super) fn describe(&self) -> TxQueueStartRamrodData {
        TxQueueStartRamrodData {
            pbl_size: self.ring.pages().into(),
            pbl_base_addr: self.ring.pbl().get().into(),
            ..Default::default()
        }
    }

    /// Catches up with the device's index, and returns the number of descriptors that it has sent.
    #[inline]
    pub(super) fn advance(&mut self, device_index: u16) -> usize {
        let sent = device_index.wrapping_sub(self.consumer);
        if sent > self.producer.wrapping_sub(self.consumer) {
            complain(
                &self.hw,
                fmt!("the device completed transmit descriptors that it never had"),
            );
            return 0;
        }
        self.consumer = device_index;
        sent.into()
    }

    /// Whether a device at `device_index` has nothing left to send.
    pub(super) fn ends_at(&self, device_index: u16) -> bool {
        self.producer == device_index
    }

    /// Gives up the doorbell, which must not be repeated for a queue that has stopped.
    pub(super) fn take_doorbell(&mut self) -> Option<Doorbell> {
        self.doorbell.take()
    }
}

/// What the first descriptor says of the whole packet, which is within the limits of [`TxRing`].
#[inline(always)]
pub(super) fn packet_data(packet: &Packet) -> EthTxData1stBd {
    let is_cut = packet.mss.is_some();
    let len = if is_cut { 0 } else { packet.len as u16 };
    EthTxData1stBd {
        vlan: packet.vlan.unwrap_or(0).into(),
        nbds: packet.segments,
        bd_flags: EthTx1stBdFlags {
            bitfields: ETH_TX_1ST_BD_FLAGS_START_BD.flag(true)
                | ETH_TX_1ST_BD_FLAGS_VLAN_INSERTION.flag(packet.vlan.is_some())
                | ETH_TX_1ST_BD_FLAGS_L4_CSUM.flag(packet.checksum)
                | ETH_TX_1ST_BD_FLAGS_LSO.flag(is_cut)
                | ETH_TX_1ST_BD_FLAGS_IP_CSUM.flag(is_cut || packet.is_tunnelled)
                | ETH_TX_1ST_BD_FLAGS_TUNN_IP_CSUM.flag(is_cut && packet.is_tunnelled)
                | ETH_TX_1ST_BD_FLAGS_TUNN_L4_CSUM.flag(packet.outer_checksum),
        },
        bitfields: (ETH_TX_DATA_1ST_BD_PKT_LEN.val(len)
            | ETH_TX_DATA_1ST_BD_TUNN_FLAG.flag(packet.is_tunnelled))
        .into(),
    }
}

/// The third descriptor's data for a TSO packet, whose headers take one descriptor.
fn cut_data(mss: u16) -> EthTxData1stBd {
    zerocopy::transmute!(EthTxData3rdBd {
        lso_mss: mss.into(),
        bitfields: ETH_TX_DATA_3RD_BD_HDR_NBD.val(1).into(),
        ..Default::default()
    })
}

impl Transmit for TxRing {
    const MAX_SEGMENTS: usize = ETH_TX_MAX_BDS_PER_NON_LSO_PACKET as usize;
    const MIN_CUT_SEGMENTS: usize = ETH_TX_MIN_BDS_PER_LSO_PKT as usize;
    const MAX_LEN: u32 = ETH_TX_MAX_NON_LSO_PKT_LEN;

    #[inline(always)]
    fn post(&mut self, packet: &Packet, segments: impl Iterator<Item = Segment>) {
        let none = EthTxData1stBd::default();
        let mut data = [packet_data(packet), none, packet.mss.map_or(none, cut_data)].map(|data| {
            let [_, word]: [u64; 2] = zerocopy::transmute!(EthTx1stBd {
                data,
                ..Default::default()
            });
            word
        });
        for segment in segments {
            let [addr, len]: [u64; 2] = zerocopy::transmute!(EthTx1stBd {
                addr: segment.addr.get().into(),
                nbytes: (segment.len as u16).into(),
                data: none,
            });
            let [own, next, third] = data;
            self.tail.append([addr, len | own]);
            data = [next, third, 0];
        }
        self.producer = self.producer.wrapping_add(packet.segments.into());
    }

    #[inline]
    fn kick(&mut self) {
        let data = EthDbData {
            params: ETH_DB_DATA_DEST.val(DB_DEST_XCM)
                | ETH_DB_DATA_AGG_CMD.val(DB_AGG_CMD_SET)
                | ETH_DB_DATA_AGG_VAL_SEL.val(DQ_XCM_ETH_TX_BD_PROD_CMD as u8),
            agg_flags: DQ_XCM_ETH_DQ_CF_CMD as u8,
            bd_prod: self.producer.into(),
        };
        if let Some(doorbell) = &self.doorbell {
            doorbell.ring(u32::from_le_bytes(zerocopy::transmute!(data)));
        }
    }
}
