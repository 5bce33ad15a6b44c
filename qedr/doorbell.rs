// SPDX-License-Identifier: GPL-2.0-only

//! Doorbells, and the records from which they are rung again if the adapter drops some.

mod recovery;

pub(crate) use recovery::Doorbells;

use core::sync::atomic::{AtomicU64, Ordering};
use kbase::{
    doorbell::{DoorbellReg, Width},
    registry::Registered,
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_spinlock_irq,
    prelude::*,
    sync::{
        atomic::{Acquire, Relaxed},
        barrier::{self, smp_mb},
        Arc, SpinLockIrq,
    },
};
use krdma::SharedPage;
use qed_hsi::{common::*, queue::*};
use qed_ops::{Dpi, Transport};
use qed_queue::{abi::record, doorbell::*};

/// Which doorbell of a DPI.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Completion,
    Send,
    Receive(Transport),
}

/// The offset of the doorbell that must follow each iWARP receive doorbell.
pub(crate) const IWARP_WAKE_OFFSET: u32 = DB_PWM_ADDR_OFFSET.val(DQ_PWM_OFFSET_TCM_FLAGS);

impl Kind {
    pub(crate) fn offset(self) -> u32 {
        DB_PWM_ADDR_OFFSET.val(match self {
            Self::Completion => DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT,
            Self::Send => DQ_PWM_OFFSET_XCM_RDMA_SQ_PROD,
            Self::Receive(Transport::Roce) => DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD,
            Self::Receive(Transport::Iwarp) => DQ_PWM_OFFSET_TCM_IWARP_RQ_PROD,
        })
    }
}

/// Where the last value is kept. Zero means that the doorbell has not been rung.
pub(crate) enum Record {
    Kernel(AtomicU64),
    User(SharedPage),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Replay {
    Idle,
    /// A process's record was replayed with this value, and a newer one may be overdue.
    Watching(u64),
    /// The queue is gone, and its CID may be another's.
    Retired,
}

/// The doorbell of one queue.
#[pin_data]
pub(crate) struct Doorbell {
    register: DoorbellReg,
    /// What must follow an iWARP receive doorbell.
    wake: Option<DoorbellReg>,
    kind: Kind,
    icid: u16,
    record: Record,
    /// A replay holds the lock from reading to ringing. If it were preempted in between, the
    /// producer could move on by half its range, and the old value would look new.
    #[pin]
    replay: SpinLockIrq<Replay>,
    _dpi: Arc<Dpi>,
}

impl Doorbell {
    pub(crate) fn new(
        doorbells: &Doorbells,
        dpi: &Arc<Dpi>,
        kind: Kind,
        icid: u16,
        record: Record,
    ) -> Result<Registered<Self>> {
        let wakes = kind == Kind::Receive(Transport::Iwarp);
        let wake = wakes.then(|| dpi.register(IWARP_WAKE_OFFSET, Width::U32));
        let wake = wake.transpose()?;
        let register = match kind {
            Kind::Completion => dpi.register(kind.offset(), Width::U64),
            _ => dpi.register(kind.offset(), Width::U32),
        }?;
        let doorbell = pin_init!(Self {
            register,
            wake,
            kind,
            icid,
            record,
            replay <- new_spinlock_irq!(Replay::Idle),
            _dpi: dpi.clone(),
        });
        doorbells
            .all
            .add(Arc::pin_init(doorbell, GFP_KERNEL_ACCOUNT)?, GFP_KERNEL)
    }

    #[inline(always)]
    pub(crate) fn ring_producer(&self, posted: u16) {
        let value = producer_value(self.icid, posted).into();
        self.remember(value);
        self.write(value);
    }

    #[inline(always)]
    pub(crate) fn ring_consumer(&self, consumed: u32, arm: u8) {
        let value = consumer_value(self.icid, consumed, arm);
        self.remember(value);
        self.register.ring(value);
    }

    /// Forgets the last value, as the firmware does when a QP is reset.
    pub(crate) fn reset(&self) {
        let mut replay = self.replay.lock();
        if *replay != Replay::Retired {
            *replay = Replay::Idle;
        }
        match &self.record {
            Record::Kernel(last) => last.store(0, Ordering::Release),
            Record::User(page) => page.word::<{ record::VALUE }>().store(0, Relaxed),
        }
    }

    pub(crate) fn retire(&self) {
        *self.replay.lock() = Replay::Retired;
    }

    /// Rings the last value again. The firmware is assumed to ignore one that it has passed.
    fn replay(&self) {
        let mut replay = self.replay.lock();
        if *replay != Replay::Retired {
            let value = self.recorded();
            self.repeat(value);
            if let Record::User(_) = self.record {
                *replay = Replay::Watching(value);
            }
        }
    }

    /// Rings a record that has changed since its replay. Returns whether it still has to be
    /// watched.
    fn replay_if_changed(&self) -> bool {
        let mut replay = self.replay.lock();
        let Replay::Watching(old) = *replay else {
            return false;
        };
        let value = self.recorded();
        if value != old {
            *replay = Replay::Idle;
            self.repeat(value);
        }
        value == old
    }

    fn repeat(&self, value: u64) {
        match self.kind {
            _ if value == 0 => {}
            // libqedr's command sets the consumer, so a record that lags would move it back.
            Kind::Completion => {
                let data: RdmaPwmVal32Data = zerocopy::transmute!(value.to_le());
                self.write(consumer_value(
                    data.icid.get(),
                    data.value.get(),
                    data.agg_flags,
                ));
            }
            Kind::Send | Kind::Receive(_) => self.write(value),
        }
    }

    fn is_lasting(&self) -> bool {
        self.kind == Kind::Completion && matches!(self.record, Record::Kernel(_))
    }

    /// The requests posted so far, or `None` if there has been none.
    pub(crate) fn recorded_producer(&self) -> Option<u16> {
        let value = self.recorded() as u32;
        let data: RdmaPwmVal16Data = zerocopy::transmute!(value.to_le());
        (value != 0).then_some(data.value.get())
    }

    /// The entries polled so far, and whether the CQ is armed.
    pub(crate) fn recorded_consumer(&self) -> (u32, bool) {
        let data: RdmaPwmVal32Data = zerocopy::transmute!(self.recorded().to_le());
        (data.value.get(), data.agg_flags != 0)
    }

    /// Whether a process has armed its CQ with one of `bits`, which this undoes.
    pub(crate) fn take_armed(&self, bits: u8) -> bool {
        let Record::User(page) = &self.record else {
            return false;
        };
        let armed = page.word::<{ record::ARMED }>();
        // The process arms and then polls, so one of the two sees the completion.
        smp_mb(barrier::Full);
        armed.load(Relaxed) & arm_value(bits) != 0 && armed.xchg(0, Relaxed) != 0
    }

    pub(crate) fn recorded(&self) -> u64 {
        match &self.record {
            Record::Kernel(last) => last.load(Ordering::Acquire),
            Record::User(page) => u64::from_le(page.word::<{ record::VALUE }>().load(Acquire)),
        }
    }

    #[inline(always)]
    fn remember(&self, value: u64) {
        if let Record::Kernel(last) = &self.record {
            // A replay on another CPU must not announce entries that are not yet visible.
            last.store(value, Ordering::Release);
        }
    }

    #[inline(always)]
    fn write(&self, value: u64) {
        self.register.ring(value);
        if let Some(wake) = &self.wake {
            wake.ring(iwarp_wake_value(self.icid).into());
        }
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/doorbell.rs"]
mod tests;
