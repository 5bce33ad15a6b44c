// SPDX-License-Identifier: GPL-2.0-only

//! Stopping the device, so that its memory can be freed whatever state the firmware is in.

use super::Hw;
use crate::health::{Reset, Text};
use kbase::registry::SleepingRegistered;
use kernel::{
    fmt,
    prelude::*,
    sync::{
        atomic::{Acquire, Release},
        Arc,
    },
    time::{delay::fsleep, Delta},
};
use qed_hsi::reg::*;

/// How long the chip gets to end its scans and the requests that it has under way.
const SETTLE: Delta = Delta::from_millis(100);

/// A layer above that takes part in a halt. Its methods may sleep, and must not use the device.
pub(crate) trait HaltObserver: Send + Sync {
    /// The device is about to be stopped. The doorbell BAR must not be written during the reset.
    fn stopping(&self) {}

    /// The device does no more DMA, and so will answer nothing.
    fn dma_ended(&self) {}

    /// Adds to a report on the device.
    fn describe(&self, _out: &mut Text) {}
}

/// Once this is dropped, its observer neither runs nor will run.
pub(crate) type Observing = SleepingRegistered<dyn HaltObserver>;

impl Hw {
    /// Fails with `EIO` if the halt has come already.
    pub(crate) fn observe(&self, observer: Arc<dyn HaltObserver>) -> Result<Observing> {
        let observing = self.observers.add(observer, GFP_KERNEL)?;
        self.check_running().map(|()| observing)
    }

    /// Logs `cause`, stops the device and asks for recovery. Returns the error to pass on.
    ///
    /// On return any DMA memory may be dropped: either the device can no longer reach it, or
    /// dropping it leaks it. Only the first cause is logged. Sleeps.
    pub(crate) fn halt(&self, cause: fmt::Arguments<'_>) -> Error {
        self.halt_for(Reset::Function, cause)
    }

    /// Like [`Hw::halt`], for a fault that needs another kind of reset. That is left to the next
    /// load.
    pub(crate) fn halt_for(&self, reset: Reset, cause: fmt::Arguments<'_>) -> Error {
        self.stop(|other| {
            dev_err!(self.dev(), "{cause}\n");
            self.stop_by_force(other, reset, cause);
            self.health
                .log_dump(self.dev(), |topic| topic == "assertions");
        });
        self.health.recovery.schedule();
        EIO
    }

    /// Like [`Hw::halt`], for a load that failed and has said why.
    pub(crate) fn abandon(&self) {
        self.stop(|other| self.stop_by_force(other, Reset::Function, fmt!("the load has failed")));
    }

    /// Ends the use of a device whose firmware has stopped in good order.
    pub(crate) fn retire(&self) {
        self.stop(|_| self.stop_dma());
    }

    /// Whether the device has been stopped. Any context.
    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(Acquire)
    }

    /// Fails with `EIO` if the device is being stopped, but only once it has been. Sleeps.
    pub(crate) fn check_running(&self) -> Result {
        if self.is_closed() {
            self.stop(|_| {});
            return Err(EIO);
        }
        Ok(())
    }

    /// Runs `f`, which must not use the device, unless that is being stopped. A stop waits for it.
    pub(crate) fn while_running(&self, f: impl FnOnce()) -> Result {
        let _stopping = self.lead().stopping.lock();
        (!self.is_halted()).then(f).ok_or(EIO)
    }

    pub(super) fn is_reachable(&self) -> bool {
        const VENDOR_ID: u8 = 0;
        self.pci
            .config_read16(VENDOR_ID)
            .is_ok_and(|vendor| vendor != u16::MAX)
    }

    fn lead(&self) -> &Self {
        self.lead.as_deref().unwrap_or(self)
    }

    /// `how` is given the function's other engine, if it has two.
    fn stop(&self, how: impl FnOnce(Option<&Self>)) {
        // Tested first, so that recovery never queues for the lock behind a thread without a CPU.
        let stopping = (!self.is_halted()).then(|| self.lead().stopping.lock());
        if self.is_halted() {
            return;
        }
        let other = self
            .lead
            .as_deref()
            .or(stopping.as_ref().and_then(|second| second.as_deref()));
        let engines = || [Some(self), other].into_iter().flatten();
        for hw in engines() {
            // The PTT's lock lets an access that is under way finish.
            let _ptt = hw.ptt.lock();
            hw.closed.store(true, core::sync::atomic::Ordering::Relaxed);
        }
        self.doorbell_bar.silence();
        engines().for_each(|hw| hw.observers.for_each(|observer| observer.stopping()));

        how(other);
        engines().for_each(|hw| hw.halted.store(true, Release));
        for hw in engines() {
            hw.waiters.wake_all();
            hw.observers.for_each(|observer| observer.dma_ended());
        }
    }

    fn stop_by_force(&self, other_engine: Option<&Self>, reset: Reset, cause: fmt::Arguments<'_>) {
        // First, since a reset destroys the evidence.
        self.health.take_dump(|out| {
            out.add("cause", cause);
            self.snapshot(out);
        });
        self.quiesce();
        other_engine.inspect(|other| other.quiesce());
        if reset == Reset::Function {
            return self.reset();
        }
        self.health.owe(reset);
        self.stop_dma();
    }

    /// Turns bus mastering off. A reset that is owed is done now, since an unbind would forget it,
    /// unless the MFW resets the function at each load.
    fn stop_dma(&self) {
        let resets = *self.health.resets.lock();
        if self.pci.stop_dma().is_err() || resets.owed != Reset::None && !resets.mfw_resets {
            self.reset();
        }
    }

    /// Ends the function's DMA through the chip's own registers. Timers that lose host memory in
    /// mid-scan would raise a fatal attention on all other functions.
    fn quiesce(&self) {
        let master = PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER;
        let registers = self.registers_if_answering();
        if let Some(registers) = registers.filter(|registers| registers.read(master) != 0) {
            registers.write(TM_REG_PF_ENABLE_CONN, 0);
            registers.write(TM_REG_PF_ENABLE_TASK, 0);
            // Or a second engine could write its old attention block once the first has DMA again.
            registers.write(IGU_REG_ATTENTION_ENABLE, 0);
            fsleep(SETTLE);
            registers.write(master, 0);
            // Flushes the posted writes, which a configuration access could overtake.
            registers.read(master);
        }
    }

    fn reset(&self) {
        // A function that is cut off can do no DMA, and a reset would wait a minute for it.
        if !self.is_reachable() {
            return;
        }
        let has_stopped = self.pci.stop_dma().is_ok();
        if has_stopped && !self.pci.can_reset() {
            return self.health.owe(Reset::Function);
        }
        // Requests that are still in flight end with the reset.
        if self.pci.reset().is_ok() && !self.pci.is_master() {
            let mut resets = self.health.resets.lock();
            if resets.owed == Reset::Function {
                resets.owed = Reset::None;
            }
        } else if self.is_reachable() {
            self.dma.mark_leaked();
            dev_crit!(self.dev(), "cannot reset the adapter; leaking its memory\n");
        }
    }
}
