// SPDX-License-Identifier: GPL-2.0-only

//! News from the MFW.
//!
//! It counts each kind of event in a byte of shared memory, and then raises an attention.

use kernel::prelude::*;
use qed_hsi::mfw::*;

use super::{
    shmem::{element, field, Shmem},
    Mcp,
};
use crate::{health::Reset, hw::Hw};

/// The counters of the kinds that we know, four to a dword, the first in the highest byte.
type Counters = [u32; MFW_DRV_MSG_MAX.div_ceil(4) as usize];

/// The counters as we last handled them, and the start of the MFW that they are from.
#[derive(Default)]
pub(super) struct Seen {
    counters: Counters,
    boot_count: u32,
}

/// An event that concerns the layers above.
#[derive(Clone, Copy)]
pub(crate) enum MfwEvent {
    LinkChanged,
    BandwidthChanged,
    DcbxNegotiated,
    OuterTagChanged,
    UfpChanged,
    /// Answer it with [`Mcp::report_packets`].
    StatisticsWanted,
}

impl Shmem {
    /// The MFW's own count, which may differ from ours.
    fn counter_dwords(&self) -> u32 {
        self.event_kinds.div_ceil(4)
    }

    fn counters(&self) -> u32 {
        field!(self.events, PublicMfwMb, msg)
    }

    /// Our copy of the counters.
    fn acknowledgements(&self) -> u32 {
        element(self.counters(), 4, self.counter_dwords())
    }

    fn read_counters(&self, hw: &Hw, start: u32) -> Counters {
        let mut counters = Counters::default();
        for (index, counter) in (0..self.counter_dwords()).zip(&mut counters) {
            *counter = hw.read(element(start, 4, index));
        }
        counters
    }
}

impl Mcp {
    /// Passes over what happened before this load.
    pub(super) fn forget_events(&self) {
        let shmem = self.shmem();
        *self.seen.lock() = Seen {
            counters: shmem.read_counters(&self.hw, shmem.counters()),
            boot_count: shmem.boot_count,
        };
    }

    /// Handles and acknowledges every event since the last call.
    pub(crate) fn take_events(&self, mut handle: impl FnMut(MfwEvent)) -> Result {
        self.check_alive()?;
        let (hw, shmem, mut seen) = (&self.hw, self.shmem(), self.seen.lock());
        if seen.boot_count != shmem.boot_count {
            seen.counters = shmem.read_counters(hw, shmem.acknowledgements());
        }
        let counters = shmem.read_counters(hw, shmem.counters());
        // Counters of all ones would look like news of every kind.
        self.check_alive()?;
        let bytes = |counters: Counters| counters.into_iter().flat_map(u32::to_be_bytes);
        let pairs = (0..shmem.event_kinds).zip(bytes(counters).zip(bytes(seen.counters)));
        let mut fault = None;
        for (kind, _) in pairs.filter(|(_, (now, before))| now != before) {
            kbase::debug!(Mailbox, hw.dev(), "message {kind}");
            let found = self.dispatch(kind, &mut handle)?;
            fault = fault.or(found);
        }

        for (index, counter) in (0..shmem.counter_dwords()).zip(counters) {
            hw.write(element(shmem.acknowledgements(), 4, index), counter);
        }
        *seen = Seen {
            counters,
            boot_count: shmem.boot_count,
        };
        fault.map_or(Ok(()), |(reset, cause)| {
            Err(hw.halt_for(reset, fmt!("{cause}")))
        })
    }

    /// Gives the reset and the cause, if the event calls for a halt.
    fn dispatch(
        &self,
        kind: u32,
        handle: &mut impl FnMut(MfwEvent),
    ) -> Result<Option<(Reset, &'static str)>> {
        let no_statistics = |kind| self.notify(DRV_MSG_CODE_GET_STATS, kind);
        match kind {
            MFW_DRV_MSG_LINK_CHANGE => handle(MfwEvent::LinkChanged),
            MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED => handle(MfwEvent::DcbxNegotiated),
            MFW_DRV_MSG_BW_UPDATE => {
                handle(MfwEvent::BandwidthChanged);
                self.notify(DRV_MSG_CODE_BW_UPDATE_ACK, 0)?;
            }
            MFW_DRV_MSG_S_TAG_UPDATE => {
                handle(MfwEvent::OuterTagChanged);
                self.notify(DRV_MSG_CODE_S_TAG_UPDATE_ACK, 0)?;
            }
            MFW_DRV_MSG_OEM_CFG_UPDATE => handle(MfwEvent::UfpChanged),
            MFW_DRV_MSG_GET_LAN_STATS => handle(MfwEvent::StatisticsWanted),
            MFW_DRV_MSG_GET_FCOE_STATS => no_statistics(DRV_MSG_CODE_STATS_TYPE_FCOE)?,
            MFW_DRV_MSG_GET_ISCSI_STATS => no_statistics(DRV_MSG_CODE_STATS_TYPE_ISCSI)?,
            MFW_DRV_MSG_GET_RDMA_STATS => no_statistics(DRV_MSG_CODE_STATS_TYPE_RDMA)?,
            // A TLV that is left as it is counts as one that the driver does not have.
            MFW_DRV_MSG_GET_TLV_REQ => self.notify(DRV_MSG_CODE_GET_TLV_DONE, 0)?,
            MFW_DRV_MSG_ERROR_RECOVERY => {
                return Ok(Some((
                    Reset::Announced,
                    "the management firmware is resetting the chip",
                )));
            }
            MFW_DRV_MSG_FAILURE_DETECTED => {
                return Ok(Some((
                    Reset::Function,
                    "the adapter's fan has failed or it is too hot",
                )));
            }
            MFW_DRV_MSG_CRITICAL_ERROR_OCCURRED => {
                self.notify(DRV_MSG_CODE_MDUMP_CMD, DRV_MSG_CODE_MDUMP_ACK)?;
                return Ok(Some((
                    Reset::Chip,
                    "the management firmware reports a critical error",
                )));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Tells management tools how many unicast packets the function has received and sent.
    pub(crate) fn report_packets(&self, ucast_rx_pkts: u64, ucast_tx_pkts: u64) -> Result {
        const UNKNOWN: u32 = u32::MAX;
        let statistics = LanStatsStc {
            ucast_rx_pkts,
            ucast_tx_pkts,
            fcs_err: UNKNOWN,
            rserved: 0,
        };
        self.exchange(
            DRV_MSG_CODE_GET_STATS,
            DRV_MSG_CODE_STATS_TYPE_LAN,
            &statistics,
        )
        .map(drop)
    }
}
