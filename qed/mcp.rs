// SPDX-License-Identifier: GPL-2.0-only

//! The MFW (management firmware), which owns the link and divides the chip among its functions.
//!
//! It runs from flash on a processor of its own, the MCP, and takes commands through a mailbox in
//! shared memory.

#![deny(clippy::arithmetic_side_effects)]

mod board;
pub(crate) mod dcb_settings;
mod dcbx;
mod discovery;
mod events;
mod handshake;
mod identity;
mod link;
mod locks;
mod mailbox;
mod partition;
mod resets;
mod resources;
mod shmem;
pub(crate) mod speeds;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/dcbx.rs"]
mod dcbx_tests;

use crate::hw::Hw;
use kernel::{
    new_mutex, new_spinlock,
    prelude::*,
    sync::{Arc, Mutex, SpinLock},
    time::Delta,
};
use knet::dcb;
use qed_hsi::mfw::*;

pub(crate) use dcb_settings::ClassTable;
pub(crate) use dcbx::{AppPriority, DcbxResults};
pub(crate) use discovery::{Capabilities, Info, Personality};
pub(crate) use events::MfwEvent;
pub(crate) use handshake::LoadScope;
pub(crate) use identity::{Identity, Mode, Version, FIRMWARE_VERSION};
pub(crate) use link::{Bandwidth, Link, LinkChoice, LinkSettings};
pub(crate) use partition::{Affinity, Partition};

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
    /// Whether a magic packet for this address is to wake the host, if the administrator has said.
    #[pin]
    wake: SpinLock<Option<(bool, [u8; 6])>>,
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
        wake <- new_spinlock!(None),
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
        self.wake
            .lock()
            .iter_mut()
            .for_each(|(_, address)| *address = mac);
        let [a, b, c, d, e, f] = mac;
        let words = [[a, b, c, d], [e, f, 0, 0]].map(u32::from_be_bytes);
        let param = DRV_MSG_CODE_VMAC_TYPE.val(DRV_MSG_CODE_VMAC_TYPE_MAC)
            | shmem::function_index(&self.hw);
        self.exchange(DRV_MSG_CODE_SET_VMAC, param, &words)?;
        self.notify(DRV_MSG_CODE_OV_UPDATE_CURR_CFG, DRV_MB_PARAM_OV_CURR_CFG_OS)
    }

    /// Sets wake-on-LAN, which takes effect at the unload.
    pub(crate) fn set_wake(&self, wakes: bool, mac: [u8; 6]) -> Result {
        *self.wake.lock() = Some((wakes, mac));
        let param = if wakes {
            DRV_MB_PARAM_WOL_ENABLED
        } else {
            DRV_MB_PARAM_WOL_DISABLED
        };
        self.notify(DRV_MSG_CODE_OV_UPDATE_WOL, param)?;
        self.notify(DRV_MSG_CODE_OV_UPDATE_CURR_CFG, DRV_MB_PARAM_OV_CURR_CFG_OS)
    }

    /// The second engine unloads last, and so must ask for the same.
    pub(crate) fn wake_like(&self, lead: &Self) {
        let wake = *lead.wake.lock();
        *self.wake.lock() = wake;
    }

    /// The settings of DCBX that are in force, or the switch's. Fails with `ETIMEDOUT` if they keep
    /// changing.
    fn dcbx_mib(&self, of_peer: bool) -> Result<DcbxMib> {
        const PATIENCE: Delta = Delta::from_millis(100);

        self.check_alive()?;
        let start = match of_peer {
            true => shmem::field!(self.shmem().port, PublicPort, remote_dcbx_mib),
            false => shmem::field!(self.shmem().port, PublicPort, operational_dcbx_mib),
        };
        let mut mib = DcbxMib::default();
        // The MFW counts its updates at both ends.
        self.hw.poll(PATIENCE, || {
            mib = self.hw.read_struct(start);
            mib.prefix_seq_num == mib.suffix_seq_num
        })?;
        Ok(mib)
    }

    pub(crate) fn dcbx_results(&self, default_class: u8) -> Result<DcbxResults> {
        Ok(DcbxResults::new(&self.dcbx_mib(false)?, default_class))
    }

    pub(crate) fn dcb(&self, of_peer: bool) -> Result<dcb::Settings> {
        Ok(dcb_settings::decode(&self.dcbx_mib(of_peer)?))
    }

    /// Gives the MFW the host's settings, and waits up to `patience` for their results.
    pub(crate) fn set_dcb(&self, settings: &dcb::Settings, patience: Delta) -> Result {
        let (before, port) = (self.dcbx_mib(false)?, self.shmem().port);
        let local = dcb_settings::encode(settings, &before.features);
        self.hw.write_struct(
            shmem::field!(port, PublicPort, local_admin_dcbx_mib),
            &local,
        );
        self.notify(DRV_MSG_CODE_SET_DCBX, DRV_MB_PARAM_LLDP_SEND.flag(true))?;
        // There may be none: the switch's settings can stay in force, or the link can be down.
        let updates = shmem::field!(port, PublicPort, operational_dcbx_mib.suffix_seq_num);
        let _ = self
            .hw
            .poll(patience, || self.hw.read(updates) != before.suffix_seq_num);
        Ok(())
    }

    /// Discards what the port has to send, for a second, in case the peer has paused it for good.
    pub(crate) fn drain_port(&self) -> Result {
        const MILLIS: u32 = 1000;
        self.notify(DRV_MSG_CODE_NIG_DRAIN, MILLIS)
    }
}
