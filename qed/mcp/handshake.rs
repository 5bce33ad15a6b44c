// SPDX-License-Identifier: GPL-2.0-only

//! Taking the function over, and handing it back.

use super::{identity::FIRMWARE_VERSION, mailbox::Response, Info, Mcp};
use kernel::prelude::*;
use qed_hsi::{common::*, mfw::*};

/// The parts that the driver has, for the MFW's records: Ethernet, RDMA and LL2.
const DRIVER_PARTS: u32 = 1 << 0 | 1 << 2 | 1 << 6;
/// The version of the handshake in which the response carries no data.
const OLD_HANDSHAKE: u32 = 1;

/// How much of the chip this function has to initialise, being the first to use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoadScope {
    Engine,
    Port,
    Function,
}

/// Our role, and that of the driver which ran before this kernel and so is gone by now.
fn roles() -> (u32, u32) {
    match knet::is_kdump_kernel() {
        true => (DRV_ROLE_KDUMP, DRV_ROLE_OS),
        false => (DRV_ROLE_OS, DRV_ROLE_PREBOOT),
    }
}

impl Mcp {
    /// Asks to load. Other functions wait from a success here until [`Mcp::load_done`].
    pub(crate) fn request_load(&self) -> Result<LoadScope> {
        let mut version = LOAD_REQ_HSI_VERSION;
        let mut response = self.load_request(version, LOAD_REQ_FORCE_NONE)?;
        if response.code == FW_MSG_CODE_DRV_LOAD_REFUSED_HSI_1 {
            version = OLD_HANDSHAKE;
            response = self.load_request(version, LOAD_REQ_FORCE_NONE)?;
        } else if response.code == FW_MSG_CODE_DRV_LOAD_REFUSED_REQUIRES_FORCE {
            let other: LoadRspStc = response.data()?;
            if LOAD_RSP_ROLE.get(other.misc0) != roles().1 {
                self.notify(DRV_MSG_CODE_CANCEL_LOAD_REQ, 0)?;
                dev_err!(
                    self.hw.dev(),
                    "another port's driver runs firmware {:#010x} on this adapter\n",
                    other.fw_ver
                );
                return Err(EBUSY);
            }

            response = self.load_request(version, LOAD_REQ_FORCE_ALL)?;
        }

        self.hw.note(fmt!("mfw-handshake={version}"));
        let scope = match response.code {
            FW_MSG_CODE_DRV_LOAD_ENGINE => LoadScope::Engine,
            FW_MSG_CODE_DRV_LOAD_PORT => LoadScope::Port,
            FW_MSG_CODE_DRV_LOAD_FUNCTION => LoadScope::Function,
            code => {
                dev_err!(
                    self.hw.dev(),
                    "the management firmware refuses to load: {code:#x}\n"
                );
                return Err(EBUSY);
            }
        };
        let flags = LOAD_RSP_FLAGS0.get(response.data::<LoadRspStc>()?.misc0);
        if version != OLD_HANDSHAKE && flags & LOAD_RSP_FLAGS0_DRV_EXISTS != 0 {
            dev_err!(self.hw.dev(), "another driver has this function loaded\n");
            return Err(EBUSY);
        }

        let features = DRV_MB_PARAM_FEATURE_SUPPORT_PORT_EEE
            | DRV_MB_PARAM_FEATURE_SUPPORT_PORT_FEC_CONTROL
            | DRV_MB_PARAM_FEATURE_SUPPORT_FUNC_VLINK;
        self.notify(DRV_MSG_CODE_FEATURE_SUPPORT, features)?;
        self.forget_events();
        Ok(scope)
    }

    fn load_request(&self, version: u32, force: u32) -> Result<Response> {
        let request = LoadReqStc {
            drv_ver_0: 0,
            drv_ver_1: DRIVER_PARTS,
            fw_ver: FIRMWARE_VERSION.0,
            misc0: LOAD_REQ_ROLE.val(roles().0) | LOAD_REQ_FORCE.val(force),
        };
        let param = DRV_ID_PDA_COMP_VER.val(FW_MINOR_VERSION << 8 | FW_MAJOR_VERSION)
            | DRV_ID_MCP_HSI_VER.val(version)
            | DRV_ID_DRV_TYPE_LINUX;
        self.exchange(DRV_MSG_CODE_LOAD_REQ, param, &request)
    }

    pub(crate) fn load_done(&self) -> Result {
        self.notify(DRV_MSG_CODE_LOAD_DONE, 0)
    }

    pub(crate) fn subscribe_to_dcbx(&self) -> Result {
        self.notify(DRV_MSG_CODE_SET_DCBX, DRV_MB_PARAM_DCBX_NOTIFY.flag(true))
    }

    /// Subscribes to the MFW's other news, and tells management tools what has been loaded.
    pub(crate) fn introduce_driver(&self, info: &Info) -> Result {
        self.notify(
            DRV_MSG_CODE_GET_OEM_UPDATES,
            DRV_MB_PARAM_DUMMY_OEM_UPDATES.flag(true),
        )?;
        self.notify(DRV_MSG_CODE_OV_UPDATE_STORM_FW_VER, FIRMWARE_VERSION.0)?;
        if self.configured_mtu().is_none() {
            self.notify(DRV_MSG_CODE_OV_UPDATE_MTU, info.mtu.into())?;
        }
        self.report_active(false)?;
        self.notify(
            DRV_MSG_CODE_OV_UPDATE_ESWITCH_MODE,
            DRV_MB_PARAM_ESWITCH_MODE_NONE,
        )?;

        // A version of zero, then the name, which the MFW reads as big-endian dwords.
        let words = [[0; 4], *b"qed_", *b"rs\0\0"].map(u32::from_be_bytes);
        self.exchange(DRV_MSG_CODE_SET_VERSION, 0, &words).map(drop)
    }

    /// Asks to unload. Other functions wait from here until [`Mcp::unload_done`].
    pub(crate) fn request_unload(&self) -> Result {
        let wake = match *self.wake.lock() {
            None => DRV_MB_PARAM_UNLOAD_WOL_MCP,
            Some((true, _)) => DRV_MB_PARAM_UNLOAD_WOL_ENABLED,
            Some((false, _)) => DRV_MB_PARAM_UNLOAD_WOL_DISABLED,
        };
        self.notify(DRV_MSG_CODE_UNLOAD_REQ, wake)
    }

    pub(crate) fn unload_done(&self) -> Result {
        let wake = self.wake.lock().filter(|(wakes, _)| *wakes);
        let [a, b, c, d, e, f] = wake.map_or([0; 6], |(_, mac)| mac);
        let mac = McpMac {
            mac_upper: u32::from_be_bytes([0, 0, a, b]),
            mac_lower: u32::from_be_bytes([c, d, e, f]),
        };
        self.exchange(DRV_MSG_CODE_UNLOAD_DONE, 0, &mac).map(drop)
    }

    pub(crate) fn report_unloaded(&self) -> Result {
        let state = DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_NOT_LOADED;
        self.notify(DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE, state)
    }
}
