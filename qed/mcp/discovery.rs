// SPDX-License-Identifier: GPL-2.0-only

//! Finding out what the function is and what it has.

use super::{
    identity::{Identity, Mode},
    resources::{PfPosition, Resources},
    shmem::{element, field},
    Bandwidth, LinkSettings, Mcp, Partition,
};
use crate::hw::{Chip, Hw, Igu, Protocol};
use core::ops::Range;
use kernel::prelude::*;
use qed_hsi::{common::MAX_NUM_VFS_BB, mfw::*, reg};

/// The only revision of the BB chip that was sold.
const BB_REVISION_B0: u8 = 1;
const DEFAULT_MTU: u16 = 1500;

/// What the function does besides Ethernet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Personality {
    Ethernet,
    Roce,
    Iwarp,
}

impl Personality {
    /// Its RDMA protocol, if it has one.
    pub(crate) fn protocol(self) -> Option<Protocol> {
        match self {
            Self::Ethernet => None,
            Self::Roce => Some(Protocol::Roce),
            Self::Iwarp => Some(Protocol::Iwarp),
        }
    }
}

/// What the adapter's settings allow the function.
#[derive(Clone, Copy)]
pub(crate) struct Capabilities {
    pub(crate) roce: bool,
    pub(crate) iwarp: bool,
    pub(crate) rate_limiters: bool,
}

impl Capabilities {
    /// What is `wanted` if that is allowed, or else the adapter's own choice.
    fn settle(self, wanted: Option<Personality>) -> Personality {
        match wanted {
            Some(Personality::Ethernet) => Personality::Ethernet,
            Some(Personality::Iwarp) if self.iwarp => Personality::Iwarp,
            _ if self.roce => Personality::Roce,
            _ if self.iwarp => Personality::Iwarp,
            _ => Personality::Ethernet,
        }
    }
}

/// Facts that hold for the length of one load.
pub(crate) struct Info {
    pub(crate) personality: Personality,
    pub(crate) capabilities: Capabilities,
    pub(crate) mac: [u8; 6],
    pub(crate) mtu: u16,
    /// As it was at the load.
    pub(crate) partition: Partition,
    pub(crate) can_wake: bool,
    pub(crate) identity: Identity,
    /// One, two or four.
    pub(crate) ports_in_engine: u8,

    pub(crate) bandwidth: Bandwidth,
    /// The port is partitioned, and its functions can reach each other.
    pub(crate) inter_pf_switch: bool,
    /// One bit for each of the port's filter banks that is ours. Not zero.
    pub(crate) filter_banks: u8,
    pub(crate) link_settings: LinkSettings,
    /// The engine's numbers for the function's virtual ones. None is ever enabled.
    pub(crate) vfs: Range<u32>,
    pub(crate) resources: Resources,
    pub(crate) igu: Igu,
    /// How many status blocks are set aside for RDMA, and how many for Ethernet.
    pub(crate) cnqs: u32,
    pub(crate) l2_queues: u32,
    pub(crate) doorbell_bar_size: u32,
}

fn unsupported(hw: &Hw, what: &str) -> Error {
    dev_err!(hw.dev(), "{what} is not supported\n");
    EOPNOTSUPP
}

/// Counts the functions of this engine that are not hidden.
fn share_of_engine(hw: &Hw, has_two_engines: bool) -> PfPosition {
    let hidden = hw.read(reg::MISCS_REG_FUNCTION_HIDE);
    let pf = u32::from(hw.id.pf);
    // Function 0 cannot be hidden; its bit says whether the others mean anything.
    if hidden & 1 == 0 {
        let of = hw.chip.limits().pfs;
        return PfPosition { index: pf, of };
    }
    let on_engine = match (hw.chip, hw.id.path) {
        (Chip::Ah, _) => 0xffff,
        (Chip::Bb, path) if path == 0 || has_two_engines => 0x5555,
        (Chip::Bb, _) => 0xaaaa,
    };
    let hidden = hidden & on_engine & !1;
    let hidden_before_us = hidden & !(u32::MAX << hw.id.abs_pf);
    PfPosition {
        index: pf.saturating_sub(hidden_before_us.count_ones()),
        of: (on_engine & !hidden).count_ones(),
    }
}

/// Virtual functions follow the 16 physical ones with ARI, and begin on the next bus without it.
fn virtual_functions(hw: &Hw) -> Range<u32> {
    const WITH_ARI: u32 = 16;
    const NEXT_BUS: u32 = 256;

    let Some(sriov) = hw.pci.sriov().filter(|sriov| sriov.total != 0) else {
        return 0..0;
    };
    let routing_id = u32::from(sriov.first_offset).saturating_add(hw.id.abs_pf.into());
    let first = routing_id.checked_sub(NEXT_BUS).unwrap_or_else(|| {
        let of_first_engine = MAX_NUM_VFS_BB.saturating_mul(hw.id.path.into());
        routing_id
            .saturating_sub(WITH_ARI)
            .saturating_sub(of_first_engine)
    });
    first..first.saturating_add(sriov.total.into())
}

/// The engine's part.
fn doorbell_bar_size(hw: &Hw, identity: &Identity) -> u32 {
    let size = hw.bar_size(reg::PGLUE_B_REG_PF_BAR1_SIZE);
    match hw.read(reg::PGLUE_B_REG_PF_BAR1_SIZE) {
        0 => hw.note(fmt!("doorbell-bar=unstated")),
        _ => hw.note(fmt!("doorbell-bar={}k", size >> 10)),
    }
    size.min(hw.doorbell_bar.size().try_into().unwrap_or(u32::MAX))
        >> u32::from(identity.has_two_engines)
}

impl Mcp {
    /// Reads the configuration, settles the resources, and has the function reset.
    #[inline(never)] // Its large values must be off the stack before the load goes on.
    pub(crate) fn discover(
        &self,
        identity: &Identity,
        wanted: Option<Personality>,
        chip_was_reset: bool,
    ) -> Result<KBox<Info>> {
        let (hw, chip_rev) = (&self.hw, identity.chip_rev);
        match identity.mode {
            _ if hw.chip == Chip::Bb && chip_rev != BB_REVISION_B0 => {
                Err("this revision of the chip")
            }
            Mode::Unknown => Err("this way of partitioning a port"),
            Mode::Storage => Err("a storage function"),
            Mode::Plain | Mode::Npar | Mode::Vlan | Mode::Ufp | Mode::Bd => Ok(()),
        }
        .map_err(|what| unsupported(hw, what))?;
        let Some(nvm) = identity.nvm else {
            dev_err!(hw.dev(), "the management firmware has no NVM settings\n");
            return Err(EIO);
        };
        let ports_in_engine = match hw.read(reg::MISC_REG_PORT_MODE) {
            _ if identity.has_two_engines => 1,
            0 => 1,
            1 => 2,
            2 => 4,
            _ => return Err(unsupported(hw, "the chip's port mode")),
        };

        let features = self.command(DRV_MSG_CODE_GET_MFW_FEATURE_SUPPORT, 0)?.param;
        hw.note(fmt!("mfw-features={features:#x}"));
        let nvm_port = element(
            field!(nvm, NvmCfg1, port),
            size_of::<NvmCfg1Port>() as u32,
            self.shmem().port_index.into(),
        );
        let (roce, iwarp) = self.protocols(nvm)?;
        let mac = self.mac()?;
        let can_wake = self.command(DRV_MSG_CODE_OS_WOL, 0)?.code == FW_MSG_CODE_OS_WOL_SUPPORTED;

        let (vfs, share) = (
            virtual_functions(hw),
            share_of_engine(hw, identity.has_two_engines),
        );
        let transport = match (roce, iwarp) {
            (true, true) => "both",
            (true, false) => "roce",
            (false, true) => "iwarp",
            (false, false) => "none",
        };
        let engines = if hw.chip == Chip::Bb { 2 } else { 1 };
        hw.note(fmt!("transport={transport}"));
        hw.note(fmt!("vfs={}", vfs.len()));
        hw.note(fmt!("functions={}", share.of.saturating_mul(engines)));
        let resources = self.allocate_resources(share)?;
        let capabilities = Capabilities {
            roce,
            iwarp,
            rate_limiters: !resources.spare_limiters().is_empty(),
        };
        let personality = capabilities.settle(wanted);
        // The port's filters, its flash and the function's reset are the first engine's matters.
        let filter_banks = if hw.is_lead() {
            self.filter_banks(ports_in_engine)?
        } else {
            1
        };
        let igu = Igu::claim(hw, resources.status_blocks, &vfs)?;
        let blocks = igu.blocks.len() as u32;
        let cnqs = match personality {
            Personality::Ethernet => 0,
            Personality::Roce | Personality::Iwarp => resources.cnqs.count.min(blocks / 2),
        };

        if hw.is_lead() {
            if !chip_was_reset {
                self.reset_function()?;
            }
            // The C driver lists them here. We keep to its sequence.
            self.flash_images(|_| Ok(()))?;
        }

        let info = Info {
            personality,
            capabilities,
            mac,
            mtu: self.configured_mtu().unwrap_or(DEFAULT_MTU),
            partition: self.partition(identity.mode),
            can_wake,
            identity: *identity,
            ports_in_engine,

            bandwidth: self.bandwidth(),
            inter_pf_switch: identity.mode == Mode::Npar,
            filter_banks,
            link_settings: LinkSettings::from_nvm(hw, nvm_port, features),
            cnqs,
            l2_queues: resources.l2_queues.count.min(blocks.saturating_sub(cnqs)),
            vfs,
            resources,
            igu,
            doorbell_bar_size: doorbell_bar_size(hw, identity),
        };
        Ok(KBox::new(info, GFP_KERNEL)?)
    }

    pub(super) fn configured_mtu(&self) -> Option<u16> {
        let mtu = self
            .hw
            .read(field!(self.shmem().function, PublicFunc, mtu_size)) as u16;
        (mtu != 0).then_some(mtu)
    }

    /// Whether the function may run RoCE, and whether iWARP.
    fn protocols(&self, nvm: u32) -> Result<(bool, bool)> {
        let response = self.command(DRV_MSG_CODE_GET_PF_RDMA_PROTOCOL, 0)?;
        let capabilities = self.hw.read(field!(nvm, NvmCfg1, glob.device_capabilities));
        let can_roce = capabilities & NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ROCE != 0;
        Ok(match (response.code, response.param) {
            (FW_MSG_CODE_OK, FW_MB_PARAM_GET_PF_RDMA_NONE) => (false, false),
            (FW_MSG_CODE_OK, FW_MB_PARAM_GET_PF_RDMA_ROCE) => (true, false),
            (FW_MSG_CODE_OK, FW_MB_PARAM_GET_PF_RDMA_IWARP) => (false, true),
            (FW_MSG_CODE_OK, FW_MB_PARAM_GET_PF_RDMA_BOTH) => (true, true),
            // An MFW too old to answer is too old for iWARP.
            _ => (can_roce, false),
        })
    }

    fn mac(&self) -> Result<[u8; 6]> {
        let upper = self
            .hw
            .read(field!(self.shmem().function, PublicFunc, mac_upper));
        let lower = self
            .hw
            .read(field!(self.shmem().function, PublicFunc, mac_lower));
        let ([_, _, a, b], [c, d, e, f]) = (upper.to_be_bytes(), lower.to_be_bytes());
        let mac = [a, b, c, d, e, f];
        if mac == [0; 6] || a & 1 != 0 {
            dev_err!(self.hw.dev(), "the function has no valid MAC address\n");
            return Err(EADDRNOTAVAIL);
        }
        Ok(mac)
    }

    fn filter_banks(&self, ports_in_engine: u8) -> Result<u8> {
        let own = match self.hw.chip {
            Chip::Bb => Some(self.hw.id.pf),
            Chip::Ah => self.hw.id.pf.checked_div(ports_in_engine),
        };
        let own = own.and_then(|bank| 1u8.checked_shl(bank.into()));
        let own = own.ok_or_else(|| unsupported(&self.hw, "a ninth function on a port"))?;
        let response = self.command(DRV_MSG_CODE_GET_PPFID_BITMAP, 0)?;
        let granted = FW_MB_PARAM_PPFID_BITMAP.get(response.param) as u8;
        let usable = response.code != FW_MSG_CODE_UNSUPPORTED && granted & own != 0;
        Ok(if usable { granted } else { own })
    }
}
