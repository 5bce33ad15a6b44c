// SPDX-License-Identifier: GPL-2.0-only

//! The management firmware, which owns the link and shares the chip out among its functions.

#![deny(clippy::arithmetic_side_effects)]

mod dcbx;
mod discovery;
mod events;
mod handshake;
mod link;
mod mailbox;
mod resources;
mod shmem;
mod speeds;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/dcbx.rs"]
mod dcbx_tests;

use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
    time::Delta,
};
use qed_hsi::{mfw::*, reg};

use crate::hw::Hw;

pub(crate) use dcbx::{Agreement, ClassTable, Lane};
pub(crate) use discovery::{Info, Offer, Personality};
pub(crate) use events::Notice;
pub(crate) use handshake::LoadScope;
pub(crate) use link::{Bandwidth, Link, LinkChoice, LinkSettings};

/// This function's channel to the management firmware. Commands sleep.
#[pin_data]
pub(crate) struct Mcp {
    hw: Arc<Hw>,
    shmem: shmem::Layout,
    /// Changes when the firmware restarts.
    boot_count: u32,
    /// The number of the last command.
    #[pin]
    sequence: Mutex<u16>,
    #[pin]
    seen: Mutex<events::Counters>,
}

impl Mcp {
    pub(crate) fn new(hw: &Arc<Hw>) -> Result<Arc<Self>> {
        let shmem = shmem::Layout::find(hw)?;
        let header = hw.read(shmem::field!(shmem.mailbox, PublicDrvMb, drv_mb_header));
        Arc::pin_init(
            pin_init!(Self {
                hw: hw.clone(),
                shmem,
                boot_count: hw.read(reg::MISCS_REG_GENERIC_POR_0),
                sequence <- new_mutex!(DRV_MSG_SEQ_NUMBER.get(header) as u16),
                seen <- new_mutex!(events::Counters::default()),
            }),
            GFP_KERNEL,
        )
    }

    /// Tells management tools whether the network interface is up.
    pub(crate) fn report_active(&self, active: bool) -> Result {
        let state = if active {
            DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_ACTIVE
        } else {
            DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_DISABLED
        };
        self.notify(DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE, state)
    }

    /// Tells management tools the interface's MTU.
    pub(crate) fn report_mtu(&self, mtu: u16) -> Result {
        self.notify(DRV_MSG_CODE_OV_UPDATE_MTU, mtu.into())?;
        self.notify(DRV_MSG_CODE_OV_UPDATE_CURR_CFG, DRV_MB_PARAM_OV_CURR_CFG_OS)
    }

    /// Tells management tools the interface's address.
    pub(crate) fn report_mac(&self, mac: [u8; 6]) -> Result {
        let [a, b, c, d, e, f] = mac;
        let words = [[a, b, c, d], [e, f, 0, 0]].map(u32::from_be_bytes);
        let param = DRV_MSG_CODE_VMAC_TYPE.val(DRV_MSG_CODE_VMAC_TYPE_MAC)
            | shmem::function_index(&self.hw);
        self.exchange(DRV_MSG_CODE_SET_VMAC, param, &words)?;
        self.notify(DRV_MSG_CODE_OV_UPDATE_CURR_CFG, DRV_MB_PARAM_OV_CURR_CFG_OS)
    }

    /// Reads the latest results of DCBX. Fails with `ETIMEDOUT` if they keep changing.
    pub(crate) fn dcbx_agreement(&self) -> Result<Agreement> {
        const PATIENCE: Delta = Delta::from_millis(100);

        let start = shmem::field!(self.shmem.port, PublicPort, operational_dcbx_mib);
        let mut words = [0u32; size_of::<DcbxMib>() / 4];
        // The firmware counts its updates at both ends.
        self.hw.poll(PATIENCE, || {
            for (index, word) in (0..).zip(&mut words) {
                *word = self.hw.read(shmem::element(start, 4, index));
            }
            words.first() == words.last()
        })?;
        Ok(Agreement::new(&zerocopy::transmute!(words)))
    }

    /// Discards what the port has to send, for a second, in case the peer has paused it for good.
    pub(crate) fn drain_port(&self) -> Result {
        const MILLIS: u32 = 1000;
        self.notify(DRV_MSG_CODE_NIG_DRAIN, MILLIS)
    }
}
