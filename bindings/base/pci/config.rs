// SPDX-License-Identifier: GPL-2.0-only

//! Configuration space: BARs, atomics, bus mastering and reset.
//!
//! The configuration is saved at the probe, and our later changes are noted beside it. It is never
//! saved again: a function may have lost it by then, and the saved copy is the only good one.

use super::Function;
use crate::{mmio::PhysAddr, sys};
use kernel::{error::to_result, prelude::*, sync::MutexGuard};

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

/// What we have changed since the probe. The PCI core keeps the MSI-X state itself.
#[derive(Default)]
pub(crate) struct Changes {
    atomics64: bool,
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

    /// Whether the function answers reads of its configuration.
    pub fn is_present(&self) -> bool {
        // SAFETY: The device is valid.
        unsafe { sys::pci_device_is_present(self.as_raw()) }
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

    /// Whether the function has a reset of its own.
    pub fn can_reset(&self) -> bool {
        // SAFETY: The device is valid, and this only asks.
        unsafe { sys::pcie_reset_flr(self.as_raw(), true) == 0 }
    }

    /// Resets the function and restores its configuration, with bus mastering off. Sleeps.
    pub fn reset(&self) -> Result {
        let changes = self.lock_config();
        // SAFETY: The device is valid.
        let reset = to_result(unsafe {
            sys::pci_clear_master(self.as_raw());
            sys::pcie_reset_flr(self.as_raw(), false)
        });
        self.restore(&changes);
        reset
    }

    /// Restores the configuration, with bus mastering off, if someone else has reset the function.
    pub fn restore_if_lost(&self) {
        let changes = self.lock_config();
        // Every reset clears this bit, and a function that does not answer shows all ones.
        let command = self.config_read16(sys::PCI_COMMAND as u8);
        if command.is_ok_and(|command| u32::from(command) & sys::PCI_COMMAND_MEMORY == 0) {
            self.restore(&changes);
        }
    }

    /// Lets the function request 64-bit atomic operations, if the path to memory supports them.
    pub fn enable_atomics64(&self) -> Result {
        let mut changes = self.lock_config();
        self.request_atomics64()?;
        changes.atomics64 = true;
        Ok(())
    }

    /// Whether the function has logged no PCIe error, while another one on its bus has.
    pub(super) fn error_is_anothers(&self) -> bool {
        // SAFETY: The device is valid.
        unsafe { sys::rs_base_pci_error_is_anothers(self.as_raw()) }
    }

    pub(super) fn restore(&self, changes: &MutexGuard<'_, Changes>) {
        let pdev = self.as_raw();
        // SAFETY: The device is valid, and its state was saved in the probe. The lock keeps our
        // other changes away from that state and from the MSI-X state.
        unsafe {
            // An earlier kernel may have left mastering on for the probe to find.
            (*pdev).saved_config_space[sys::PCI_COMMAND as usize / 4] &= !sys::PCI_COMMAND_MASTER;
            sys::pci_restore_state(pdev);
        }
        if changes.atomics64 {
            // This succeeded before the reset, and the PCIe path to memory has not changed.
            let _ = self.request_atomics64();
        }
    }

    fn request_atomics64(&self) -> Result {
        // SAFETY: The device is valid.
        to_result(unsafe {
            sys::pci_enable_atomic_ops_to_root(self.as_raw(), sys::PCI_EXP_DEVCAP2_ATOMIC_COMP64)
        })
    }
}
