// SPDX-License-Identifier: GPL-2.0-only

//! What the function is, as far as that can be read without a command.

use super::{shmem::field, Mcp};
use kernel::{fmt, prelude::*};
use qed_hsi::{
    common::{FW_ENGINEERING_VERSION, FW_MAJOR_VERSION, FW_MINOR_VERSION, FW_REVISION_VERSION},
    mfw::*,
    reg,
};

/// Four numbers, the first in the highest byte.
#[derive(Clone, Copy)]
pub(crate) struct Version(pub(crate) u32);

/// The version of the storms' firmware, which the driver loads.
pub(crate) const FIRMWARE_VERSION: Version = Version(
    FW_MAJOR_VERSION << 24
        | FW_MINOR_VERSION << 16
        | FW_REVISION_VERSION << 8
        | FW_ENGINEERING_VERSION,
);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.0.to_be_bytes();
        write!(f, "{a}.{b}.{c}.{d}")
    }
}

/// How the flash has the function share its port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Plain,
    /// By MAC address.
    Npar,
    /// By outer VLAN.
    Vlan,
    Storage,
    TwoEngines,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Npar => "npar",
            Self::Vlan => "vlan",
            Self::Storage => "storage",
            Self::TwoEngines => "two-engines",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub(crate) chip_rev: u8,
    pub(crate) mfw_version: Version,
    function: u8,
    /// The MFW's number for our port, and how many the card has.
    pub(crate) port: u8,
    pub(crate) ports: u8,
    /// The address of the MFW's copy of the settings in flash, if it has one.
    pub(super) nvm: Option<u32>,
    pub(super) mode: Mode,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (revision, mfw, function) = (self.chip_rev, self.mfw_version, self.function);
        f.write_fmt(fmt!("revision {revision}, management firmware {}, ", mfw))?;
        let (port, ports, mode) = (self.port, self.ports, self.mode.name());
        write!(
            f,
            "function {function}, port {port} of {ports}, mode {mode}"
        )
    }
}

impl Mcp {
    /// Also notes it in the profile.
    pub(crate) fn identify(&self) -> Identity {
        let (hw, shmem) = (&self.hw, self.shmem());
        let directory = Some(hw.read(reg::MISC_REG_GEN_PURP_CR0)).filter(|&address| address != 0);
        let nvm =
            directory.map(|at| reg::MCP_REG_SCRATCH.wrapping_add(hw.read(at.wrapping_add(4))));
        let sharing = nvm.map(|nvm| {
            NVM_CFG1_GLOB_MF_MODE.get(hw.read(field!(nvm, NvmCfg1, glob.generic_cont0)))
        });
        let protocol =
            FUNC_MF_CFG_PROTOCOL.get(hw.read(field!(shmem.function, PublicFunc, config)));
        let identity = Identity {
            chip_rev: (hw.read(reg::MISCS_REG_CHIP_REV) & 0xf) as u8,
            mfw_version: Version(hw.read(field!(shmem.global, PublicGlobal, mfw_ver))),
            function: hw.id.abs_pf,
            port: shmem.port_index,
            ports: shmem.ports,
            nvm,
            mode: match sharing {
                _ if hw.read(reg::MISCS_REG_CMT_ENABLED_FOR_PAIR) & 1 << hw.id.pf != 0 => {
                    Mode::TwoEngines
                }
                _ if protocol != FUNC_MF_CFG_PROTOCOL_ETHERNET => Mode::Storage,
                None | Some(NVM_CFG1_GLOB_MF_MODE_DEFAULT) => Mode::Plain,
                Some(NVM_CFG1_GLOB_MF_MODE_NPAR1_0) => Mode::Npar,
                Some(_) => Mode::Vlan,
            },
        };
        let health = &hw.health;
        health.note(fmt!("function={}", identity.function));
        health.note(fmt!("ports={}", shmem.ports));
        health.note(fmt!("mode={}", identity.mode.name()));
        health.note(fmt!("mfw-version={}", identity.mfw_version));
        health.note(fmt!("mfw-messages={}", shmem.event_kinds));
        identity
    }
}
