// SPDX-License-Identifier: GPL-2.0-only

//! The doorbell BAR.

use super::{Cid, Hw};
use kbase::{
    doorbell::{DoorbellBar, DoorbellReg, Width},
    registry::{Members, Registered, Registry},
};
use kernel::{
    new_spinlock, new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
    time::Delta,
};
use qed_hsi::reg::*;

/// What was last written to one doorbell.
#[pin_data]
struct Record {
    register: DoorbellReg,
    #[pin]
    last: SpinLockIrq<Option<u64>>,
}

/// The doorbell BAR. Ringing may be done in any context.
pub(crate) struct Doorbells {
    pub(crate) bar: Arc<DoorbellBar>,
    records: Registry<Record>,
}

impl Doorbells {
    pub(super) fn new(bar: Arc<DoorbellBar>) -> Result<Self> {
        let records = Registry::new(new_spinlock!(Members::default()))?;
        Ok(Self { bar, records })
    }

    fn repeat(&self) {
        self.records.for_each(|record| {
            let last = record.last.lock();
            if let Some(value) = *last {
                record.register.ring(value);
            }
        });
    }
}

impl Hw {
    /// After an overflow the chip drops all of a function's doorbells until it is told not to.
    ///
    /// Says whether it has, and then rings every [`Doorbell`] again. Fails with `ETIMEDOUT` while the
    /// queue still holds older ones. Sleeps.
    pub(crate) fn recover_doorbells(&self) -> Result<bool> {
        const DRAIN_TIMEOUT: Delta = Delta::from_millis(100);

        // A device that is gone reads as all ones.
        if matches!(self.read(DORQ_REG_PF_OVFL_STICKY), 0 | u32::MAX) {
            return Ok(false);
        }
        self.write(DORQ_REG_DPM_FORCE_ABORT, 1);
        self.poll(DRAIN_TIMEOUT, || self.read(DORQ_REG_PF_USAGE_CNT) == 0)?;
        self.write(DORQ_REG_PF_OVFL_STICKY, 0);
        self.doorbells.repeat();
        Ok(true)
    }
}

/// A doorbell that is rung again if the chip drops it. Create and drop it in process context.
pub(crate) struct Doorbell(Registered<Record>);

impl Doorbell {
    pub(crate) fn new(hw: &Hw, offset: u32, width: Width) -> Result<Self> {
        let register = DoorbellReg::new(&hw.doorbells.bar, offset as usize, width)?;
        let record = Arc::pin_init(
            pin_init!(Record { register, last <- new_spinlock_irq!(None) }),
            GFP_KERNEL,
        )?;
        hw.doorbells.records.add(record, GFP_KERNEL).map(Self)
    }

    /// The doorbell of a connection.
    pub(crate) fn of(hw: &Hw, cid: Cid) -> Result<Self> {
        Self::new(hw, cid.doorbell_offset(), Width::U32)
    }

    pub(crate) fn ring(&self, value: impl Into<u64>) {
        let value = value.into();
        // Rung under the lock, so that a repeat cannot overtake it with an older value.
        let mut last = self.0.last.lock();
        *last = Some(value);
        self.0.register.ring(value);
    }
}
