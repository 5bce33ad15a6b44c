// SPDX-License-Identifier: GPL-2.0-only

//! Configuration space: BARs, atomics, bus mastering and reset.

use super::Function;
use crate::{mmio::PhysAddr, sys};
use kernel::{error::to_result, prelude::*};

/// Where a memory BAR lies.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    /// Its first byte.
    pub start: PhysAddr,
    /// Its size, which is not zero.
    pub len: u64,
}

/// What the SR-IOV capability says of the virtual functions.
#[derive(Clone, Copy, Debug)]
pub struct Sriov {
    /// How many there can be.
    pub total: u16,
    /// The distance from the function's routing id to that of the first.
    pub first_offset: u16,
}

impl Function {
    /// A memory BAR. `ENODEV` if the function has none with this index.
    pub fn bar(&self, index: u32) -> Result<Bar> {
        if index >= sys::PCI_STD_NUM_BARS {
            return Err(EINVAL);
        }
        let len = self.pci().resource_len(index)?;
        // SAFETY: The device is valid, and the index is in range.
        if len == 0 || !unsafe { sys::rs_base_pci_bar_is_memory(self.as_raw(), index as c_int) } {
            return Err(ENODEV);
        }
        let start = PhysAddr(self.pci().resource_start(index)?);
        Ok(Bar { start, len })
    }

    /// Lets the function start DMA.
    pub fn set_master(&self) {
        let _config = self.lock_config();
        // SAFETY: The device is valid.
        unsafe { sys::pci_set_master(self.as_raw()) };
    }

    /// Forbids the function to start DMA.
    pub fn clear_master(&self) {
        let _config = self.lock_config();
        // SAFETY: The device is valid.
        unsafe { sys::pci_clear_master(self.as_raw()) };
    }

    /// Whether the function may start DMA. One that does not answer counts as one that may.
    pub fn is_master(&self) -> bool {
        let command = self.config_read16(sys::PCI_COMMAND as u8);
        !command.is_ok_and(|command| u32::from(command) & sys::PCI_COMMAND_MASTER == 0)
    }

    /// Reads a word of the standard configuration space.
    pub fn config_read16(&self, offset: u8) -> Result<u16> {
        let mut value = 0;
        // SAFETY: The device is valid, and has 256 bytes. The call checks the alignment.
        match unsafe { sys::pci_read_config_word(self.as_raw(), offset.into(), &mut value) } {
            0 => Ok(value),
            _ => Err(EIO),
        }
    }

    /// The SR-IOV capability, if the function has one and answers.
    pub fn sriov(&self) -> Option<Sriov> {
        let id = sys::PCI_EXT_CAP_ID_SRIOV as c_int;
        // SAFETY: The device is valid.
        let start = unsafe { sys::pci_find_ext_capability(self.as_raw(), id) };
        if start == 0
            || u32::from(start) + sys::PCI_EXT_CAP_SRIOV_SIZEOF > sys::PCI_CFG_SPACE_EXP_SIZE
        {
            return None;
        }
        let read = |field: u32| {
            let (offset, mut value) = (c_int::from(start) + field as c_int, 0);
            // SAFETY: The device is valid, and the capability lies within its extended space.
            let status = unsafe { sys::pci_read_config_word(self.as_raw(), offset, &mut value) };
            (status == 0).then_some(value)
        };
        Some(Sriov {
            total: read(sys::PCI_SRIOV_TOTAL_VF)?,
            first_offset: read(sys::PCI_SRIOV_VF_OFFSET)?,
        })
    }

    /// Turns bus mastering off and waits for the requests in flight. Sleeps.
    pub fn stop_dma(&self) -> Result {
        self.clear_master();
        // SAFETY: The device is valid.
        let drained = unsafe { sys::pci_wait_for_pending_transaction(self.as_raw()) } != 0;
        if drained && !self.is_master() {
            Ok(())
        } else {
            Err(EIO)
        }
    }

    /// Resets the function and restores its configuration, with bus mastering off. Sleeps.
    pub fn reset(&self) -> Result {
        let _config = self.lock_config();
        let pdev = self.as_raw();
        // SAFETY: The device is valid, and the lock keeps its MSI-X state from changing.
        unsafe {
            sys::pci_clear_master(pdev);
            to_result(sys::pci_save_state(pdev))?;
            let reset = to_result(sys::pcie_reset_flr(pdev, false));
            sys::pci_restore_state(pdev);
            reset
        }
    }

    /// Lets the function request 64-bit atomic operations, if the path to memory supports them.
    pub fn enable_atomics64(&self) -> Result {
        let _config = self.lock_config();
        // SAFETY: The device is valid.
        to_result(unsafe {
            sys::pci_enable_atomic_ops_to_root(self.as_raw(), sys::PCI_EXP_DEVCAP2_ATOMIC_COMP64)
        })
    }
}
