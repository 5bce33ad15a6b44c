// SPDX-License-Identifier: GPL-2.0-only

//! The first look at the function, before a load.

use kbase::dma::Domain;
use kernel::{prelude::*, sync::Arc};
use qed_hsi::reg;

use crate::{
    health::Health,
    hw::{Chip, Hw},
    mcp::{Identity, Mcp},
};

/// A function whose registers and MFW are there.
pub(crate) struct Probed {
    pub(super) hw: Arc<Hw>,
    pub(super) mcp: Arc<Mcp>,
    pub(crate) identity: Identity,
}

impl Probed {
    /// Logs what the driver and the function are, and then the cause of a failure other than lack
    /// of memory.
    pub(crate) fn new(dma: &Domain, chip: Chip, health: &Arc<Health>) -> Result<Self> {
        let (pci, version, (family, short_name)) =
            (dma.function(), knet::module_version(), chip.names());
        health.begin_profile();
        health.note(fmt!("chip={short_name}"));
        health.note(fmt!(
            "flr={}",
            if pci.can_reset() { "present" } else { "absent" }
        ));
        let found = Hw::new(dma, chip, health).and_then(|hw| {
            clear_host_interface(&hw);
            Ok((Mcp::new(&hw)?, hw))
        });
        let cause = match found {
            Ok((mcp, hw)) => {
                let identity = mcp.identify();
                dev_info!(pci, "version {version} on a {family}, {identity}\n");
                return Ok(Self { hw, mcp, identity });
            }
            Err(EIO) => "the adapter does not answer register reads",
            Err(ETIMEDOUT) => "the management firmware is not running",
            Err(error) => return Err(error),
        };
        dev_info!(pci, "version {version} on a {family}\n");
        dev_err!(pci, "{cause}\n");
        Err(EIO)
    }
}

/// Undoes what firmware tools or an earlier driver may have left in the PCI block.
pub(super) fn clear_host_interface(hw: &Hw) {
    // The four registers through which configuration space reaches the others.
    let first = match hw.chip {
        Chip::Ah => reg::PGLUE_B_REG_PGL_ADDR_E8_F0_K2,
        Chip::Bb => reg::PGLUE_B_REG_PGL_ADDR_88_F0_BB,
    };
    (0..4).for_each(|index| hw.write(first + 4 * index, 0));
    clear_pci_error(hw);
    hw.write(reg::PGLUE_B_REG_INTERNAL_PFID_ENABLE_TARGET_READ, 1);
}

pub(super) fn clear_pci_error(hw: &Hw) {
    hw.write(reg::PGLUE_B_REG_WAS_ERROR_PF_31_0_CLR, 1 << hw.id.abs_pf);
}
