// SPDX-License-Identifier: GPL-2.0-only

//! Waiting for the device. A halt ends every wait.

use super::Hw;
use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta, Instant, Monotonic},
};

/// The key of the waits that concern no single connection.
const NO_CONNECTION: u32 = u32::MAX;

impl Hw {
    /// Sleeps and asks again until `done`. Only for state whose change raises no interrupt.
    ///
    /// Fails with `ETIMEDOUT`, or with `EIO` if the device is halted.
    pub(crate) fn poll(&self, timeout: Delta, mut done: impl FnMut() -> bool) -> Result {
        /// Most answers come sooner than a sleep would end.
        const SPIN: Delta = Delta::from_micros(200);
        const LONGEST_PAUSE: Delta = Delta::from_millis(10);

        let start = Instant::<Monotonic>::now();
        loop {
            // Taken first, so that being preempted cannot look like a timeout.
            let elapsed = start.elapsed();
            let finished = done();
            self.check_running()?;
            if finished {
                return Ok(());
            } else if elapsed > timeout {
                return Err(ETIMEDOUT);
            } else if elapsed > SPIN {
                fsleep(Delta::from_nanos(elapsed.as_nanos() >> 2).min(LONGEST_PAUSE));
            } else {
                core::hint::spin_loop();
            }
        }
    }

    /// Sleeps until `done`, which must not sleep, and which is asked again after [`Hw::wake`].
    ///
    /// Fails with `ETIMEDOUT`, or with `EIO` if the device is halted.
    pub(crate) fn wait(&self, timeout: Delta, done: impl FnMut() -> bool) -> Result {
        self.wait_for_connection(NO_CONNECTION, timeout, done)
    }

    /// Wakes all callers of [`Hw::wait`]. Any context.
    pub(crate) fn wake(&self) {
        self.wake_connection(NO_CONNECTION);
    }

    /// Like [`Hw::wait`], but woken by [`Hw::wake_connection`] with the same number.
    pub(crate) fn wait_for_connection(
        &self,
        number: u32,
        timeout: Delta,
        mut done: impl FnMut() -> bool,
    ) -> Result {
        self.waiters
            .wait_for_key(number as usize, timeout, || match self.is_halted() {
                true => Some(Err(EIO)),
                false => done().then_some(Ok(())),
            })?
    }

    /// Wakes only those that wait for this connection. Any context.
    pub(crate) fn wake_connection(&self, number: u32) {
        self.waiters.wake(number as usize);
    }
}
