// SPDX-License-Identifier: GPL-2.0-only

//! Stopping the device, so that its memory can be freed whatever state the firmware is in.

use kernel::{
    fmt,
    prelude::*,
    sync::{
        atomic::{Acquire, Relaxed, Release},
        Arc,
    },
};

use super::Hw;
use crate::listeners::{Listeners, Listening};

/// Has its own way to the doorbell BAR, which must not be written while the function is reset.
pub(crate) trait StopWatcher: Send + Sync {
    /// The device is about to be stopped. Called in process context; it must not use the device.
    fn stopping(&self);
}

/// Once this is dropped, its watcher neither runs nor will run.
pub(crate) type StopWatch = Listening<Arc<dyn StopWatcher>>;

impl Hw {
    pub(crate) fn watch_stop(&self, watcher: Arc<dyn StopWatcher>) -> Result<StopWatch> {
        Listeners::add(&self.stop_watchers, watcher)
    }

    /// Logs `cause`, stops the device and asks for recovery. Returns the error to pass on.
    ///
    /// On return any DMA memory may be dropped: either the device can no longer reach it, or
    /// dropping it leaks it. Only the first cause is logged. Sleeps.
    pub(crate) fn halt(&self, cause: fmt::Arguments<'_>) -> Error {
        self.stop(|| {
            dev_err!(self.dev(), "{cause}\n");
            self.reset();
        });
        self.recovery.schedule();
        EIO
    }

    /// Like [`Hw::halt`], for a load that failed and has said why.
    pub(crate) fn abandon(&self) {
        self.stop(|| self.reset());
    }

    /// Ends the use of a device whose firmware has stopped in good order.
    pub(crate) fn retire(&self) {
        self.stop(|| {
            if self.pci.stop_dma().is_err() {
                self.reset();
            }
        });
    }

    /// Whether the device has been stopped. Any context.
    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(Acquire)
    }

    /// Fails with `EIO` if the device is being stopped, but only once it has been. Sleeps.
    pub(crate) fn check_running(&self) -> Result {
        if self.closed.load(Relaxed) {
            self.stop(|| {});
            return Err(EIO);
        }
        Ok(())
    }

    /// Runs `f`, which must not use the device, unless that is being stopped. A stop waits for it.
    pub(crate) fn while_running(&self, f: impl FnOnce()) -> Result {
        let _stopping = self.stopping.lock();
        (!self.is_halted()).then(f).ok_or(EIO)
    }

    fn is_reachable(&self) -> bool {
        const VENDOR_ID: u8 = 0;
        self.pci
            .config_read16(VENDOR_ID)
            .is_ok_and(|vendor| vendor != u16::MAX)
    }

    fn stop(&self, how: impl FnOnce()) {
        // Tested first, so that recovery never queues for the lock behind a thread without a CPU.
        let _stopping = (!self.is_halted()).then(|| self.stopping.lock());
        if self.is_halted() {
            return;
        }
        // The window's lock lets an access that is under way finish.
        let window = self.window.lock();
        self.closed.store(true, Relaxed);
        drop(window);
        self.doorbells.bar.silence();
        self.stop_watchers.for_each(|watcher| watcher.stopping());

        how();
        self.halted.store(true, Release);
        self.end_waits();
    }

    fn reset(&self) {
        // A function that is cut off can do no DMA, and a reset would wait a minute for it.
        if !self.is_reachable() {
            return;
        }
        // Requests that are still in flight end with the reset.
        let _ = self.pci.stop_dma();
        let stopped = self.pci.reset().is_ok() && !self.pci.is_master();
        if !stopped && self.is_reachable() {
            self.dma.mark_leaked();
            dev_crit!(self.dev(), "cannot reset the adapter; leaking its memory\n");
        }
    }
}
