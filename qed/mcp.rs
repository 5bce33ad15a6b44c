// SPDX-License-Identifier: GPL-2.0-only

//! The MFW (management firmware), which owns the link and divides the chip among its functions.
//!
//! It runs from flash on a processor of its own, the MCP, and takes commands through a mailbox in
//! shared memory.

#![deny(clippy::arithmetic_side_effects)]

mod dcbx;
mod discovery;
mod events;
mod handshake;
mod identity;
mod link;
mod locks;
mod mailbox;
mod resets;
mod resources;
mod shmem;
pub(crate) mod speeds;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/dcbx.rs"]
mod dcbx_tests;

use kernel::{
    new_mutex, new_spinlock,
    prelude::*,
    sync::{Arc, Mutex, SpinLock},
    time::Delta,
};
use qed_hsi::mfw::*;

use crate::hw::Hw;

pub(crate) use dcbx::{AppPriority, ClassTable, DcbxResults};
pub(crate) use discovery::{Capabilities, Info, Personality};
pub(crate) use events::MfwEvent;
pub(crate) use handshake::LoadScope;
pub(crate) use identity::{Identity, Version, FIRMWARE_VERSION};
pub(crate) use link::{Bandwidth, Link, LinkChoice, LinkSettings};

/// This function's channel to the MFW. Commands sleep.
#[pin_data]
pub(crate) struct Mcp {
    hw: Arc<Hw>,
    /// Replaced under `sequence`.
    #[pin]
    shmem: SpinLock<shmem::Shmem>,
    /// The number of the last command.
    #[pin]
    sequence: Mutex<u16>,
    #[pin]
    seen: Mutex<events::Seen>,
}

impl Mcp {
    /// Fails with `ETIMEDOUT` if the MFW is not running.
    pub(crate) fn new(hw: &Arc<Hw>) -> Result<Arc<Self>> {
        let shmem = shmem::Shmem::find(hw, Delta::from_secs(1))?;
        let sequence = shmem.sequence(hw);
        let this = pin_init!(Self {
            hw: hw.clone(),
            shmem <- new_spinlock!(shmem),
            sequence <- new_mutex!(sequence),
            seen <- new_mutex!(events::Seen::default()),
        });
        Arc::pin_init(this, GFP_KERNEL)
    }

    fn shmem(&self) -> shmem::Shmem {
        *self.shmem.lock()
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
    pub(crate) fn dcbx_results(&self) -> Result<DcbxResults> {
        const PATIENCE: Delta = Delta::from_millis(100);

        self.check_alive()?;
        let start = shmem::field!(self.shmem().port, PublicPort, operational_dcbx_mib);
        let mut words = [0u32; size_of::<DcbxMib>() / 4];
        // The MFW counts its updates at both ends.
        self.hw.poll(PATIENCE, || {
            for (index, word) in (0..).zip(&mut words) {
                *word = self.hw.read(shmem::element(start, 4, index));
            }
            words.first() == words.last()
        })?;
        Ok(DcbxResults::new(&zerocopy::transmute!(words)))
    }

    /// Discards what the port has to send, for a second, in case the peer has paused it for good.
    pub(crate) fn drain_port(&self) -> Result {
        const MILLIS: u32 = 1000;
        self.notify(DRV_MSG_CODE_NIG_DRAIN, MILLIS)
    }
}
