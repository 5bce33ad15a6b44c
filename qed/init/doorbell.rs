// SPDX-License-Identifier: GPL-2.0-only

//! The division of the doorbell BAR.
//!
//! It starts with one word for each connection up to the last Ethernet one. The rest is cut into
//! DPIs, one for each process's context and one for the kernel.

use kernel::{page::PAGE_SIZE, prelude::*};
use qed_hsi::reg::*;

use super::contexts::Contexts;
use crate::{
    hw::{Hw, Protocol},
    mcp::Info,
};

/// The unit in which the doorbell block counts addresses.
const UNIT: u32 = 4096;
const DOORBELL_SIZE: u32 = 4;

/// The size of a WID. A DPI has one for each CPU, so that the DPM doorbells of two CPUs do not mix.
const WID_SIZE: u32 = 1024;
const MIN_DPIS: u32 = 8;

/// Where the DPIs lie in the BAR.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct DoorbellLayout {
    /// Where the engine's part of the BAR starts. The other offsets count from there.
    pub(crate) base: u32,
    /// The offset of DPI 0.
    pub(crate) dpi_start: u32,
    pub(crate) dpi_size: u32,
    pub(crate) dpi_count: u32,
    /// The WIDs of a DPI that may be used.
    pub(crate) wid_count: u16,
    /// Whether the DPIs are large enough for DPM.
    pub(crate) edpm: bool,
}

/// Divides the BAR, with a WID for each CPU if that leaves enough DPIs.
pub(crate) fn doorbell_bar(
    hw: &Hw,
    info: &Info,
    contexts: &Contexts,
    cpus: u32,
) -> Result<DoorbellLayout> {
    let host_page = PAGE_SIZE as u32;
    let dpi_start =
        (contexts.layout.cids(Protocol::Eth).end * DOORBELL_SIZE).next_multiple_of(host_page);
    let divide = |wids: u32, edpm: bool| {
        let dpi_size = (WID_SIZE * wids.next_power_of_two())
            .max(UNIT)
            .max(host_page);
        hw.write(DORQ_REG_PF_DPI_BIT_SHIFT, (dpi_size / UNIT).ilog2());
        DoorbellLayout {
            base: hw.doorbell_base,
            dpi_start,
            dpi_size,
            dpi_count: info.doorbell_bar_size.saturating_sub(dpi_start) / dpi_size,
            wid_count: wids as u16,
            edpm,
        }
    };

    let mut layout = divide(cpus, true);
    if layout.dpi_count < MIN_DPIS {
        layout = divide(1, false);
        hw.write(DORQ_REG_PF_DPM_ENABLE, 0);
    }
    if layout.dpi_count < MIN_DPIS {
        dev_err!(
            hw.dev(),
            "the doorbell BAR has {} bytes, but the function needs {}\n",
            info.doorbell_bar_size,
            dpi_start + MIN_DPIS * layout.dpi_size
        );
        return Err(ENOSPC);
    }
    hw.write(DORQ_REG_PF_ICID_BIT_SHIFT_NORM, (DOORBELL_SIZE / 4).ilog2());
    hw.write(DORQ_REG_PF_MIN_ADDR_REG1, dpi_start / UNIT);
    Ok(layout)
}
