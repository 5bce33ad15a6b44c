// SPDX-License-Identifier: GPL-2.0-only

//! The ring of transmit descriptors.

use crate::{
    hw::{Cid, Doorbell, Hw},
    ring::{Cursor, Paging, Ring},
};
use kernel::{prelude::*, sync::Arc};
use knet::{Packet, Segment, Transmit};
use qed_hsi::{
    common::{DB_AGG_CMD_SET, DB_DEST_XCM, DQ_XCM_ETH_DQ_CF_CMD, DQ_XCM_ETH_TX_BD_PROD_CMD},
    eth::*,
};

pub(super) struct TxRing {
    /// The later descriptors of a packet differ from the first only in their data.
    ring: Ring<EthTx1stBd>,
    producer: Cursor,
    consumer: Cursor,
    doorbell: Option<Doorbell>,
    hw: Arc<Hw>,
}

impl TxRing {
    pub(super) fn new(hw: &Arc<Hw>, cid: Cid, descriptors: u16) -> Result<Self> {
        // One stays unused, so that a full ring does not look empty.
        let entries = usize::from(descriptors) + 1;
        Ok(Self {
            ring: Ring::new(&hw.dma, entries, Paging::Pbl)?,
            producer: Cursor::default(),
            consumer: Cursor::default(),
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
    pub(super) fn advance(&mut self, device_index: u16) -> usize {
        let posted = self.producer.since(self.consumer);
        let sent = self.ring.pending(self.consumer, device_index);
        let Some(sent) = sent.filter(|sent| *sent <= posted) else {
            kbase::dev_err_ratelimited!(
                self.hw.dev(),
                "the device completed transmit descriptors that it never had\n"
            );
            return 0;
        };
        for _ in 0..sent {
            self.ring.skip(&mut self.consumer);
        }
        sent
    }

    /// Whether a device at `device_index` has nothing left to send.
    pub(super) fn ends_at(&self, device_index: u16) -> bool {
        self.producer.index() == device_index
    }

    /// Gives up the doorbell, which must not be repeated for a queue that has stopped.
    pub(super) fn take_doorbell(&mut self) -> Option<Doorbell> {
        self.doorbell.take()
    }
}

/// What the first descriptor says of the whole packet, which is within the limits of [`TxRing`].
pub(super) fn packet_data(packet: &Packet) -> EthTxData1stBd {
    let is_cut = packet.mss.is_some();
    let len = if is_cut { 0 } else { packet.len as u16 };
    EthTxData1stBd {
        vlan: packet.vlan.unwrap_or(0).into(),
        nbds: packet.segments as u8,
        bd_flags: EthTx1stBdFlags {
            bitfields: ETH_TX_1ST_BD_FLAGS_START_BD.flag(true)
                | ETH_TX_1ST_BD_FLAGS_VLAN_INSERTION.flag(packet.vlan.is_some())
                | ETH_TX_1ST_BD_FLAGS_L4_CSUM.flag(packet.checksum)
                | ETH_TX_1ST_BD_FLAGS_LSO.flag(is_cut)
                | ETH_TX_1ST_BD_FLAGS_IP_CSUM.flag(is_cut),
        },
        bitfields: ETH_TX_DATA_1ST_BD_PKT_LEN.val(len).into(),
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

    fn post(&mut self, packet: &Packet, segments: impl Iterator<Item = Segment>) {
        for (index, segment) in segments.enumerate() {
            let descriptor = EthTx1stBd {
                addr: segment.addr.get().into(),
                nbytes: (segment.len as u16).into(),
                data: match (index, packet.mss) {
                    (0, _) => packet_data(packet),
                    (2, Some(mss)) => cut_data(mss),
                    _ => Default::default(),
                },
            };
            self.ring.push(&mut self.producer, &descriptor);
        }
    }

    fn kick(&mut self) {
        let data = EthDbData {
            params: ETH_DB_DATA_DEST.val(DB_DEST_XCM)
                | ETH_DB_DATA_AGG_CMD.val(DB_AGG_CMD_SET)
                | ETH_DB_DATA_AGG_VAL_SEL.val(DQ_XCM_ETH_TX_BD_PROD_CMD as u8),
            agg_flags: DQ_XCM_ETH_DQ_CF_CMD as u8,
            bd_prod: self.producer.index().into(),
        };
        if let Some(doorbell) = &self.doorbell {
            doorbell.ring(u32::from_le_bytes(zerocopy::transmute!(data)));
        }
    }
}
