// SPDX-License-Identifier: GPL-2.0-only

//! Where things lie in the memory that the MFW shares.

use kernel::{prelude::*, time::Delta};
use qed_hsi::{mfw::*, reg};

use crate::hw::Hw;

/// Where the management processor's address space starts among the registers.
const MCP_BASE: u32 = 0xe0_0000;

/// The address of a field of the layout that starts at `base`.
macro_rules! field {
    ($base:expr, $layout:ty, $($name:ident).+) => {
        $base.wrapping_add(core::mem::offset_of!($layout, $($name).+) as u32)
    };
}

pub(super) use field;

/// The address of element `index` of an array of `size`-byte elements at `base`.
pub(super) fn element(base: u32, size: u32, index: u32) -> u32 {
    base.wrapping_add(size.wrapping_mul(index))
}

/// The MFW's number for this function.
pub(super) fn function_index(hw: &Hw) -> u32 {
    u32::from(hw.id.pf) | u32::from(hw.id.path) << 3
}

/// The addresses of this function's sections, until the MFW restarts.
#[derive(Clone, Copy)]
pub(super) struct Shmem {
    /// Changes when the MFW restarts.
    pub(super) boot_count: u32,
    pub(super) mailbox: u32,
    pub(super) events: u32,
    /// How many kinds of event the MFW knows.
    pub(super) event_kinds: u32,
    pub(super) global: u32,
    pub(super) path: u32,
    pub(super) port: u32,
    pub(super) function: u32,
    /// Of the whole card: one to four.
    pub(super) ports: u8,
    /// Which of them is ours.
    pub(super) port_index: u8,
}

impl Shmem {
    /// Fails with `ETIMEDOUT` unless the MFW has its shared memory ready within `patience`.
    pub(super) fn find(hw: &Hw, patience: Delta) -> Result<Self> {
        let mut layout = None;
        hw.poll(patience, || {
            layout = Self::read(hw);
            layout.is_some()
        })?;
        layout.ok_or(ETIMEDOUT)
    }

    fn read(hw: &Hw) -> Option<Self> {
        let boot_count = hw.read(reg::MISCS_REG_GENERIC_POR_0);
        let base = Some(hw.read(reg::MISC_REG_SHARED_MEM_ADDR)).filter(|&base| base != 0)?;
        let section = |kind, index| {
            let table = field!(base | MCP_BASE, McpPublicData, sections);
            let descriptor = hw.read(element(table, 4, kind));
            let start = element(reg::MCP_REG_SCRATCH, 4, OFFSIZE_OFFSET.get(descriptor));
            element(start, OFFSIZE_SIZE.get(descriptor) << 2, index)
        };

        let function = function_index(hw);
        let events = section(PUBLIC_MFW_MB, function);
        // The MFW writes this last.
        let event_kinds = hw.read(field!(events, PublicMfwMb, sup_msgs));
        (1..=u8::MAX.into()).contains(&event_kinds).then_some(())?;

        let global = section(PUBLIC_GLOBAL, 0);
        let ports = hw.read(field!(global, PublicGlobal, max_ports)) as u8;
        let port_index = hw
            .id
            .abs_pf
            .checked_rem(ports)
            .filter(|_| u32::from(ports) <= MODE_4P)?;
        Some(Self {
            boot_count,
            mailbox: section(PUBLIC_DRV_MB, function),
            events,
            event_kinds,
            global,
            path: section(PUBLIC_PATH, hw.id.path.into()),
            port: section(PUBLIC_PORT, port_index.into()),
            function: section(PUBLIC_FUNC, function),
            ports,
            port_index,
        })
    }

    /// The number of the last command.
    pub(super) fn sequence(&self, hw: &Hw) -> u16 {
        DRV_MSG_SEQ_NUMBER.get(hw.read(field!(self.mailbox, PublicDrvMb, drv_mb_header))) as u16
    }
}
