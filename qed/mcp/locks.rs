// SPDX-License-Identifier: GPL-2.0-only

//! The locks that the MFW keeps for all functions, whatever their drivers.

use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};
use qed_hsi::mfw::*;

use super::Mcp;

const PAUSE: Delta = Delta::from_millis(10);
/// The MFW takes a lock away from its holder after 5 s.
const ATTEMPTS: u32 = 600;

#[derive(Clone, Copy)]
pub(super) enum Lock {
    /// Guards the queue manager's command registers. Marvell's own driver takes it, and Linux's
    /// does not.
    Queues = 25,
    /// Guards the division of resources.
    Allocation = 31,
}

impl Mcp {
    /// Returns false if the MFW has no such lock. Fails with `EBUSY` if it stays taken.
    pub(super) fn lock(&self, lock: Lock) -> Result<bool> {
        for _ in 0..ATTEMPTS {
            match self.lock_command(lock as u32, RESOURCE_OPCODE_REQ)? {
                Some(RESOURCE_OPCODE_GNT) => return Ok(true),
                Some(RESOURCE_OPCODE_BUSY) => fsleep(PAUSE),
                _ => return Ok(false),
            }
        }
        dev_err!(
            self.hw.dev(),
            "another function holds the firmware's lock {}\n",
            lock as u32
        );
        Err(EBUSY)
    }

    pub(super) fn unlock(&self, lock: Lock) -> Result {
        self.lock_command(lock as u32, RESOURCE_OPCODE_RELEASE)
            .map(drop)
    }

    /// Runs `f` while no other function gives the queue manager a command, as far as they take a
    /// lock.
    pub(crate) fn with_queue_manager(&self, f: impl FnOnce() -> Result) -> Result {
        kbase::sync::with_module_lock(|| {
            let is_locked = self.lock(Lock::Queues) == Ok(true);
            let outcome = f();
            is_locked
                .then(|| self.unlock(Lock::Queues))
                .unwrap_or(Ok(()))
                .and(outcome)
        })
    }

    /// The port's one PTP clock belongs to the function that holds this lock.
    fn clock_lock(&self) -> u32 {
        u32::from(self.shmem().port_index).wrapping_add(1)
    }

    /// Says whether the function has got the clock, or `None` if the MFW has no locks.
    pub(crate) fn claim_clock(&self) -> Result<Option<bool>> {
        let outcome = self.lock_command(self.clock_lock(), RESOURCE_OPCODE_REQ_WO_AGING)?;
        Ok(outcome.map(|outcome| outcome == RESOURCE_OPCODE_GNT))
    }

    pub(crate) fn release_clock(&self) -> Result {
        self.lock_command(self.clock_lock(), RESOURCE_OPCODE_RELEASE)
            .map(drop)
    }

    fn lock_command(&self, lock: u32, opcode: u32) -> Result<Option<u32>> {
        let param = RESOURCE_CMD_REQ_RESC.val(lock) | RESOURCE_CMD_REQ_OPCODE.val(opcode);
        let response = self.command(DRV_MSG_CODE_RESOURCE_CMD, param)?;
        let known = response.code != FW_MSG_CODE_UNSUPPORTED;
        Ok(known.then(|| RESOURCE_CMD_RSP_OPCODE.get(response.param)))
    }
}
