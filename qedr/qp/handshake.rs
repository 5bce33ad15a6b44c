// SPDX-License-Identifier: GPL-2.0-only

//! Who flushes a kernel consumer's iWARP QP: the firmware if it has had a connection, else the driver.
//!
//! During a handshake that is still open. The firmware may yet fill a posted buffer, so the driver
//! must not give it back.

use super::work_queue::{
    Mode,
    WorkQueue, //
};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{
        Arc,
        Mutex, //
    },
};

#[derive(Default)]
struct History {
    /// More than one only until the firmware has refused the second.
    handshakes: u32,
    connected: bool,
    failed: bool,
}

#[pin_data]
pub(super) struct Flusher {
    queues: [Option<Arc<WorkQueue>>; 2],
    #[pin]
    history: Mutex<History>,
}

impl Flusher {
    pub(super) fn new(queues: [Option<Arc<WorkQueue>>; 2]) -> Result<Arc<Self>> {
        let flusher = pin_init!(Self {
            queues,
            history <- new_mutex!(History::default()),
        });
        Arc::pin_init(flusher, GFP_KERNEL)
    }

    /// Notes that the QP is in the error state.
    pub(super) fn fail(&self) {
        self.update(|history| history.failed = true);
    }

    fn update(&self, change: impl FnOnce(&mut History)) {
        let mut history = self.history.lock();
        change(&mut history);
        if history.failed && !history.connected && history.handshakes == 0 {
            for queue in self.queues.iter().flatten() {
                queue.advance(&[Mode::Offloaded], Mode::Flushing);
            }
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
