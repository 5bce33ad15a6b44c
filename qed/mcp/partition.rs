// SPDX-License-Identifier: GPL-2.0-only

//! What the MFW says of the function's place on its port: its outer tag, and its engines.

use super::{shmem::field, Mcp, Mode};
use kernel::prelude::*;
use qed_hsi::mfw::*;

const PRIORITY_SHIFT: u32 = 13;

/// What the switch has set for the function, in UFP mode.
#[derive(Clone, Copy)]
pub(crate) struct Ufp {
    pub(crate) class: u8,
    /// The switch schedules by partition, so RDMA is to have that class.
    pub(crate) fixes_class: bool,
    /// A frame's own priority goes into its outer tag.
    pub(crate) host_sets_priority: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Partition {
    /// The outer VLAN, if the function has been given one.
    pub(crate) vlan: Option<u16>,
    pub(crate) ufp: Option<Ufp>,
}

impl Partition {
    /// The outer tag, with its priority.
    pub(crate) fn tag(&self) -> u16 {
        let priority = self
            .ufp
            .map_or(0, |ufp| u16::from(ufp.class & 7) << PRIORITY_SHIFT);
        self.vlan.unwrap_or(0) | priority
    }
}

/// Which engine of a 100G port is to run each protocol: whether it is the second.
#[derive(Clone, Copy, Default)]
pub(crate) struct Affinity {
    pub(crate) roce: bool,
    pub(crate) iwarp: bool,
}

impl Mcp {
    pub(crate) fn partition(&self, mode: Mode) -> Partition {
        let (hw, shmem) = (&self.hw, self.shmem());
        let vlan = FUNC_MF_CFG_OV_STAG.get(hw.read(field!(shmem.function, PublicFunc, ovlan_stag)));
        let ufp = || {
            let port = hw.read(field!(shmem.port, PublicPort, oem_cfg_port));
            let own = hw.read(field!(shmem.function, PublicFunc, oem_cfg_func));
            Ufp {
                class: OEM_CFG_FUNC_TC.get(own) as u8,
                fixes_class: OEM_CFG_SCHED_TYPE.get(port) == OEM_CFG_SCHED_TYPE_VNIC_BW,
                host_sets_priority: OEM_CFG_FUNC_HOST_PRI_CTRL.get(own)
                    == OEM_CFG_FUNC_HOST_PRI_CTRL_OS,
            }
        };
        Partition {
            vlan: (vlan != FUNC_MF_CFG_OV_STAG_DEFAULT).then_some(vlan as u16),
            ufp: (mode == Mode::Ufp).then(ufp),
        }
    }

    /// The first engine, unless the MFW says otherwise.
    pub(crate) fn affinity(&self) -> Result<Affinity> {
        let response = self.command(DRV_MSG_CODE_GET_ENGINE_CONFIG, 0)?;
        let bits = if response.code == FW_MSG_CODE_UNSUPPORTED {
            0
        } else {
            response.param
        };
        Ok(Affinity {
            roce: FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALID.is_set(bits)
                && FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALUE.is_set(bits),
            iwarp: FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALID.is_set(bits)
                && FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALUE.is_set(bits),
        })
    }
}
