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
pub(crate) enum Mode {
    Plain,
    /// By MAC address.
    Npar,
    /// By an outer tag: in plain switch-dependent mode, and in two kinds of it for blades.
    Vlan,
    Ufp,
    Bd,
    Unknown,
    Storage,
}

impl Mode {
    /// Whether the port sorts frames among its functions by an outer tag, and not by address.
    pub(crate) fn is_tagged(self) -> bool {
        matches!(self, Self::Vlan | Self::Ufp | Self::Bd)
    }

    /// The EtherType of that tag, unless it is left to the firmware.
    pub(crate) fn tag_type(self) -> Option<u16> {
        match self {
            Self::Ufp => Some(0x8100),
            Self::Bd => Some(0x88a8),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Npar => "npar",
            Self::Vlan => "vlan",
            Self::Ufp => "ufp",
            Self::Bd => "bd",
            Self::Unknown => "unknown",
            Self::Storage => "storage",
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
    pub(crate) mode: Mode,
    /// It is a 100G port, which takes both engines of the chip.
    pub(crate) has_two_engines: bool,
}

impl Identity {
    pub(crate) fn engines(&self) -> u32 {
        if self.has_two_engines {
            2
        } else {
            1
        }
    }

    fn mode_name(&self) -> &'static str {
        if self.has_two_engines && self.mode == Mode::Plain {
            "two-engines"
        } else {
            self.mode.name()
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (revision, mfw, function) = (self.chip_rev, self.mfw_version, self.function);
        f.write_fmt(fmt!("revision {revision}, management firmware {}, ", mfw))?;
        let (port, ports, mode) = (self.port, self.ports, self.mode_name());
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
            has_two_engines: hw.read(reg::MISCS_REG_CMT_ENABLED_FOR_PAIR) & 1 << hw.id.pf != 0,
            mode: match sharing {
                _ if protocol != FUNC_MF_CFG_PROTOCOL_ETHERNET => Mode::Storage,
                None | Some(NVM_CFG1_GLOB_MF_MODE_DEFAULT) => Mode::Plain,
                Some(NVM_CFG1_GLOB_MF_MODE_NPAR1_0) => Mode::Npar,
                Some(NVM_CFG1_GLOB_MF_MODE_MF_ALLOWED) => Mode::Vlan,
                Some(NVM_CFG1_GLOB_MF_MODE_UFP) => Mode::Ufp,
                Some(NVM_CFG1_GLOB_MF_MODE_BD) => Mode::Bd,
                Some(_) => Mode::Unknown,
            },
        };

        hw.note(fmt!("function={}", identity.function));
        hw.note(fmt!("ports={}", shmem.ports));
        hw.note(fmt!("mode={}", identity.mode_name()));
        hw.note(fmt!("mfw-version={}", identity.mfw_version));
        hw.note(fmt!("mfw-messages={}", shmem.event_kinds));
        identity
    }
}
