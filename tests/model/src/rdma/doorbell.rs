// SPDX-License-Identifier: GPL-2.0-only

//! Decodes stores to the DPIs.

use std::fmt::Display;

use qed_hsi::common::*;
use qed_hsi::queue::RdmaPwmVal16Data;
use zerocopy::transmute;

use super::Firmware;
use crate::chip::Chip;
use crate::require;
use crate::violation::Result;

/// A DPI consists of WIDs: copies of one doorbell layout, so that CPUs can write DPMs side by side.
const WID_SIZE: u32 = 1 << DB_PWM_ADDR_WID.shift;

/// A doorbell page index (DPI): the part of the doorbell BAR that belongs to one process, or to the
/// kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dpi(pub u16);

impl Dpi {
    const KERNEL: Self = Self(0);

    /// Checks that a doorbell came through the DPI that its queue was created with.
    pub fn check_used(self, chip: &Chip, used: Self, kind: &str, icid: u16) -> Result {
        require!(
            chip,
            self == used,
            "doorbell-window",
            "{kind} {icid} belongs to DPI {}, and was rung through DPI {}",
            self.0,
            used.0
        );
        Ok(())
    }

    /// Reports a mistake by the DPI's owner. One made by a process is not the driver's fault.
    pub fn violation_if_kernel(
        self,
        chip: &Chip,
        rule: &'static str,
        detail: impl Display,
    ) -> Result {
        require!(chip, self != Self::KERNEL, rule, "{detail}");
        Ok(())
    }
}

impl Firmware {
    pub(super) fn dpi_write(
        &mut self,
        chip: &mut Chip,
        dpi: Dpi,
        offset: u32,
        len: usize,
        value: u64,
    ) -> Result {
        let word = DB_PWM_ADDR_OFFSET.get(offset);
        let wid = (dpi, offset / WID_SIZE);
        match (word, len) {
            _ if offset % 8 != 0 => {}
            (DQ_PWM_OFFSET_DPM_BASE, 8) => {
                let header: DbRdmaDpmData = transmute!(value);
                let (icid, producer) = (header.icid.get(), header.prod_val.get());
                self.ring_send(chip, dpi, icid, producer)?;
                let queue = (self.function.as_mut()).and_then(|f| f.transport.send_queue(icid));
                self.dpms.begin(chip, wid, &header, queue.as_deref());
                return Ok(());
            }
            (..=DQ_PWM_OFFSET_DPM_END, _) => {
                self.dpms.store(chip, wid, word, len, value);
                return Ok(());
            }
            // Recovery replays zeros for a queue that was never rung.
            _ if value == 0 => return Ok(()),
            (DQ_PWM_OFFSET_XCM_RDMA_SQ_PROD, 4) => {
                let data: RdmaPwmVal16Data = transmute!(value as u32);
                return self.ring_send(chip, dpi, data.icid.get(), data.value.get());
            }
            (DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD | DQ_PWM_OFFSET_TCM_IWARP_RQ_PROD, 4) => {
                return self.ring_receive(chip, dpi, word, transmute!(value as u32));
            }
            // The iWARP wake-up that follows each RQ doorbell.
            (DQ_PWM_OFFSET_TCM_FLAGS, 4) => return Ok(()),
            (DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT, 8) => {
                return match &mut self.function {
                    Some(function) => function.cqs.doorbell(chip, dpi, transmute!(value)),
                    None => ignore(chip),
                };
            }
            (DQ_PWM_OFFSET_TCM_LL2_PROD_UPDATE, 8) if dpi == Dpi::KERNEL => {
                return self.ll2.receive_doorbell(chip, transmute!(value));
            }
            _ => {}
        }
        let detail = format!("{len} bytes at offset {offset:#x} of a DPI are no doorbell");
        dpi.violation_if_kernel(chip, "doorbell-format", detail)
    }

    fn ring_send(&mut self, chip: &mut Chip, dpi: Dpi, icid: u16, producer: u16) -> Result {
        match (self.function.as_mut()).and_then(|function| function.transport.send_queue(icid)) {
            Some(queue) => queue.doorbell(chip, dpi, icid, producer),
            None => ignore(chip),
        }
    }

    fn ring_receive(
        &mut self,
        chip: &mut Chip,
        dpi: Dpi,
        word: u32,
        data: RdmaPwmVal16Data,
    ) -> Result {
        let icid = data.icid.get();
        match (self.function.as_mut()).and_then(|f| f.transport.receive_queue(icid, word)) {
            Some(queue) => queue.doorbell(chip, dpi, icid, data.value.get()),
            None => ignore(chip),
        }
    }
}

/// The host may ring a queue that the firmware does not have yet, or has no more.
fn ignore(chip: &mut Chip) -> Result {
    chip.count("doorbells-ignored");
    Ok(())
}
