// SPDX-License-Identifier: GPL-2.0-only

//! The doorbell BAR.

use super::{Cid, Hw};
use kbase::SpinLockIrqSave;
use kbase::{
    doorbell::{DoorbellReg, Width},
    registry::Registered,
};
use kernel::{prelude::*, sync::Arc, time::Delta};
use qed_hsi::{common::*, reg::*};

/// What was last written to one doorbell.
#[pin_data]
pub(super) struct Record {
    register: DoorbellReg,
    #[pin]
    last: SpinLockIrqSave<Option<u64>>,
}

impl Hw {
    /// After an overflow the chip drops all of a function's doorbells until it is told not to.
    ///
    /// Says whether it has, and then rings every [`Doorbell`] again. Fails with `ETIMEDOUT` while
    /// the queue still holds older ones. Sleeps.
    pub(crate) fn recover_doorbells(&self) -> Result<bool> {
        const DRAIN_TIMEOUT: Delta = Delta::from_millis(100);

        // A device that is gone reads as all ones.
        if matches!(self.read(DORQ_REG_PF_OVFL_STICKY), 0 | u32::MAX) {
            return Ok(false);
        }
        self.write(DORQ_REG_DPM_FORCE_ABORT, 1);
        self.poll(DRAIN_TIMEOUT, || self.read(DORQ_REG_PF_USAGE_CNT) == 0)?;
        self.write(DORQ_REG_PF_OVFL_STICKY, 0);
        self.doorbells.for_each(|record| {
            if let Some(value) = *record.last.lock() {
                record.register.ring(value);
            }
        });
        Ok(true)
    }
}

/// A doorbell that is rung again if the chip drops it. Create and drop it in process context.
pub(crate) struct Doorbell(Registered<Record>);

impl Doorbell {
    pub(crate) fn new(hw: &Hw, offset: u32, width: Width) -> Result<Self> {
        let offset = hw.doorbell_base as usize + offset as usize;
        let register = DoorbellReg::new(&hw.doorbell_bar, offset, width)?;
        let record = pin_init!(Record { register, last <- kbase::new_spinlock_irqsave!(None) });
        let record = Arc::pin_init(record, GFP_KERNEL)?;
        hw.doorbells.add(record, GFP_KERNEL).map(Self)
    }

    /// The doorbell of a connection.
    pub(crate) fn of(hw: &Hw, cid: Cid) -> Result<Self> {
        Self::new(hw, cid.doorbell_offset(), Width::U32)
    }

    /// Tells the firmware the `producer` of a core connection's ring, which `selector` names.
    pub(crate) fn ring_core(&self, operation: u8, selector: u32, producer: u16) {
        let data = CoreDbData {
            params: CORE_DB_DATA_DEST.val(DB_DEST_XCM)
                | CORE_DB_DATA_AGG_CMD.val(operation)
                | CORE_DB_DATA_AGG_VAL_SEL.val(selector as u8),
            agg_flags: DQ_XCM_CORE_DQ_CF_CMD as u8,
            spq_prod: producer.into(),
        };
        self.ring(u32::from_le(zerocopy::transmute!(data)));
    }

    #[inline]
    pub(crate) fn ring(&self, value: impl Into<u64>) {
        let value = value.into();
        // Rung under the lock, so that a repeat cannot overtake it with an older value.
        let mut last = self.0.last.lock();
        *last = Some(value);
        self.0.register.ring(value);
    }
}
