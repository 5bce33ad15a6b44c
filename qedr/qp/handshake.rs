// SPDX-License-Identifier: GPL-2.0-only

//! Makes an iWARP QP flush its requests, however early it fails.
//!
//! The firmware flushes a QP that has had a connection, and every QP of a process. The driver
//! flushes the rest. While the QP is connecting the driver must not flush: the firmware may still
//! write to posted buffers.
//!
//! The firmware ignores the send doorbell of an idle QP, so that is rung again when the QP connects
//! or fails.

use super::work_queue::{Mode, WorkQueue};
use crate::doorbell::{Doorbell, Doorbells};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_spinlock,
    prelude::*,
    sync::{Arc, SpinLock},
};

#[derive(Default)]
struct History {
    /// Attempts to connect that are under way. A second one lasts only until it has been refused.
    handshakes: u32,
    connected: bool,
    failed: bool,
}

/// What the driver has of a QP's queues.
pub(super) enum Queues {
    /// The send queue, and the receive queue unless it is shared.
    Kernel([Option<Arc<WorkQueue>>; 2]),
    /// The send doorbell, if the process keeps a record of it.
    User(Arc<Doorbells>, Option<Arc<Doorbell>>),
}

#[pin_data]
pub(super) struct Flusher {
    queues: Queues,
    #[pin]
    history: SpinLock<History>,
}

impl Flusher {
    pub(super) fn new(queues: Queues) -> Result<Arc<Self>> {
        let flusher = pin_init!(Self {
            queues,
            history <- new_spinlock!(History::default()),
        });
        Arc::pin_init(flusher, GFP_KERNEL_ACCOUNT)
    }

    /// Notes that the QP is in the error state.
    pub(super) fn fail(&self) {
        self.update(|history| history.failed = true);
    }

    /// Notes that the firmware has a new, idle QP.
    pub(super) fn reset(&self) {
        self.update(|history| (history.connected, history.failed) = (false, false));
    }

    fn update(&self, change: impl FnOnce(&mut History)) {
        let mut history = self.history.lock();
        let was_connected = history.connected;
        change(&mut history);
        let has_just_connected = history.connected && !was_connected;
        let has_failed_idle = history.failed && !history.connected && history.handshakes == 0;
        match &self.queues {
            Queues::Kernel(queues) if has_failed_idle => {
                for queue in queues.iter().flatten() {
                    queue.advance(&[Mode::Offloaded], Mode::Flushing);
                }
            }
            Queues::Kernel([Some(send), _]) if has_just_connected => {
                send.advance(&[Mode::Offloaded], Mode::Offloaded);
            }
            Queues::User(all, Some(send)) if has_failed_idle || has_just_connected => {
                all.replay(send)
            }
            Queues::Kernel(_) | Queues::User(..) => {}
        }
    }
}

/// An attempt to connect a QP. Drop it once the firmware is done with the connection.
pub(crate) struct Handshake(Arc<Flusher>);

impl Handshake {
    pub(super) fn begin(flusher: &Arc<Flusher>) -> Self {
        flusher.update(|history| history.handshakes = history.handshakes.saturating_add(1));
        Self(flusher.clone())
    }

    pub(crate) fn established(&self) {
        self.0.update(|history| history.connected = true);
    }

    /// The attempt has failed, and the QP with it.
    pub(crate) fn failed(&self) {
        self.0.fail();
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        self.0
            .update(|history| history.handshakes = history.handshakes.saturating_sub(1));
    }
}
