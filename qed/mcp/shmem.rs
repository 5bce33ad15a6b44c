// SPDX-License-Identifier: GPL-2.0-only

//! Where things lie in the memory that the management firmware shares.

use kernel::{prelude::*, time::Delta};
use qed_hsi::{mfw::*, reg};

use crate::hw::Hw;

/// Where the management processor's address space starts among the registers.
const MCP_BASE: u32 = 0xe0_0000;
const READY_TIMEOUT: Delta = Delta::from_secs(1);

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

/// The firmware's number for this function.
pub(super) fn function_index(hw: &Hw) -> u32 {
    u32::from(hw.id.pf) | u32::from(hw.id.path) << 3
}

/// The addresses of this function's sections.
pub(super) struct Layout {
    pub(super) mailbox: u32,
    pub(super) events: u32,
    /// How many kinds of event the firmware knows.
    pub(super) event_kinds: u32,
    pub(super) global: u32,
    pub(super) port: u32,
    pub(super) function: u32,
    /// Which of the chip's ports is ours.
    pub(super) port_index: u8,
}

impl Layout {
    pub(super) fn find(hw: &Hw) -> Result<Self> {
        let not_running = || {
            dev_err!(hw.dev(), "the management firmware is not running\n");
            EIO
        };
        let base = hw.read(reg::MISC_REG_SHARED_MEM_ADDR);
        if base == 0 {
            return Err(not_running());
        }
        let section = |kind, index| {
            let table = field!(base | MCP_BASE, McpPublicData, sections);
            let descriptor = hw.read(element(table, 4, kind));
            let start = element(reg::MCP_REG_SCRATCH, 4, OFFSIZE_OFFSET.get(descriptor));
            element(start, OFFSIZE_SIZE.get(descriptor) << 2, index)
        };

        let function = function_index(hw);
        let events = section(PUBLIC_MFW_MB, function);
        let mut event_kinds = 0;
        let ready = || {
            event_kinds = hw.read(field!(events, PublicMfwMb, sup_msgs));
            (1..=u8::MAX.into()).contains(&event_kinds)
        };
        hw.poll(READY_TIMEOUT, ready).map_err(|_| not_running())?;

        let global = section(PUBLIC_GLOBAL, 0);
        let ports = hw.read(field!(global, PublicGlobal, max_ports)) as u8;
        let port_index = hw.id.abs_pf.checked_rem(ports);
        let Some(port_index) = port_index.filter(|_| u32::from(ports) <= MODE_4P) else {
            dev_err!(hw.dev(), "the management firmware reports {ports} ports\n");
            return Err(EIO);
        };
        Ok(Self {
            mailbox: section(PUBLIC_DRV_MB, function),
            events,
            event_kinds,
            global,
            port: section(PUBLIC_PORT, port_index.into()),
            function: section(PUBLIC_FUNC, function),
            port_index,
        })
    }
}
