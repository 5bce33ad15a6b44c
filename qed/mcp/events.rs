// SPDX-License-Identifier: GPL-2.0-only

//! News from the management firmware.
//!
//! It counts each kind of event in a byte of shared memory, and then raises an attention.

use kernel::prelude::*;
use qed_hsi::mfw::*;

use super::{
    shmem::{element, field},
    Mcp,
};

/// The counters of the kinds that we know, four to a dword, the first in the highest byte.
pub(super) type Counters = [u32; MFW_DRV_MSG_MAX.div_ceil(4) as usize];

/// An event that concerns the layers above.
#[derive(Clone, Copy)]
pub(crate) enum Notice {
    LinkChanged,
    BandwidthChanged,
    DcbxNegotiated,
}

impl Mcp {
    /// Passes over what happened before this load.
    pub(super) fn forget_notices(&self) {
        *self.seen.lock() = self.read_counters();
    }

    /// Handles and acknowledges every event since the last call.
    pub(crate) fn take_notices(&self, mut handle: impl FnMut(Notice)) -> Result {
        let mut seen = self.seen.lock();
        let counters = self.read_counters();
        let bytes = |counters: Counters| counters.into_iter().flat_map(u32::to_be_bytes);
        let pairs = bytes(counters).zip(bytes(*seen));
        self.hw.check_running()?;
        for (kind, (now, before)) in (0..self.shmem.event_kinds).zip(pairs) {
            if now != before {
                self.dispatch(kind, &mut handle)?;
            }
        }

        let acks = element(self.counters_addr(), 4, self.counter_dwords());
        for (index, counter) in (0..self.counter_dwords()).zip(counters) {
            self.hw.write(element(acks, 4, index), counter);
        }
        *seen = counters;
        Ok(())
    }

    fn dispatch(&self, kind: u32, handle: &mut impl FnMut(Notice)) -> Result {
        match kind {
            MFW_DRV_MSG_LINK_CHANGE => handle(Notice::LinkChanged),
            MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED => handle(Notice::DcbxNegotiated),
            MFW_DRV_MSG_BW_UPDATE => {
                handle(Notice::BandwidthChanged);
                self.notify(DRV_MSG_CODE_BW_UPDATE_ACK, 0)?;
            }
            MFW_DRV_MSG_S_TAG_UPDATE => self.notify(DRV_MSG_CODE_S_TAG_UPDATE_ACK, 0)?,
            MFW_DRV_MSG_ERROR_RECOVERY => {
                return Err(self
                    .hw
                    .halt(fmt!("the management firmware is resetting the chip")));
            }
            MFW_DRV_MSG_FAILURE_DETECTED => {
                return Err(self
                    .hw
                    .halt(fmt!("the adapter's fan has failed or it is too hot")));
            }
            MFW_DRV_MSG_CRITICAL_ERROR_OCCURRED => {
                self.notify(DRV_MSG_CODE_MDUMP_CMD, DRV_MSG_CODE_MDUMP_ACK)?;
                return Err(self
                    .hw
                    .halt(fmt!("the management firmware reports a critical error")));
            }
            _ => {}
        }
        Ok(())
    }

    fn counters_addr(&self) -> u32 {
        field!(self.shmem.events, PublicMfwMb, msg)
    }

    /// The firmware's own count, which may differ from ours.
    fn counter_dwords(&self) -> u32 {
        self.shmem.event_kinds.div_ceil(4)
    }

    fn read_counters(&self) -> Counters {
        let mut counters = Counters::default();
        for (index, counter) in (0..self.counter_dwords()).zip(&mut counters) {
            *counter = self.hw.read(element(self.counters_addr(), 4, index));
        }
        counters
    }
}
