// SPDX-License-Identifier: GPL-2.0-only

//! A kernel consumer's send queue or receive queue.

use crate::{
    cq::{Notifier, QpSink, Source},
    doorbell::Doorbell,
    ring::RingTail,
};
use kbase::dma::{Cursor, Pages};
use kbase::SpinLockIrqSave;
use kernel::{prelude::*, sync::Arc};
use krdma::{Completions, QpHandle, SendFlags, WcStatus, WrId};
use qed_queue::{
    batch,
    cqe::Cqe,
    pending::{Progress, WrConsumer},
};

/// What becomes of a posted request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// It is refused.
    Closed,
    /// It waits in the ring, of which the firmware knows nothing yet.
    Staging,
    /// The firmware carries it out or flushes it.
    Offloaded,
    /// The driver flushes it, since the firmware will not.
    Flushing,
}

struct State {
    mode: Mode,
    batch: Batch,
}

pub(super) type Batch = batch::Batch<WrId, RingTail>;

/// The posting half of a work queue.
#[pin_data]
pub(super) struct WorkQueue {
    doorbell: Arc<Doorbell>,
    notifier: Arc<Notifier>,
    #[pin]
    state: SpinLockIrqSave<State>,
}

impl WorkQueue {
    /// Returns the other half, which holds this one.
    pub(super) fn create(
        ring: &Arc<Pages>,
        depth: u16,
        doorbell: Arc<Doorbell>,
        qp: QpHandle,
        notifier: Arc<Notifier>,
    ) -> Result<Completer> {
        let tail = Cursor::new(ring);
        let (producer, consumer) = WrConsumer::new(depth, tail.entries())?;
        let state = State {
            mode: Mode::Closed,
            batch: Batch::new(producer, RingTail(tail)),
        };
        let queue = pin_init!(Self {
            doorbell,
            notifier,
            state <- kbase::new_spinlock_irqsave!(state),
        });
        let queue = Arc::pin_init(queue, GFP_KERNEL)?;
        Ok(Completer {
            queue,
            consumer,
            qp,
        })
    }

    /// Posts what `fill` adds to a batch, even if it then fails.
    #[inline(always)]
    pub(super) fn post(&self, fill: impl FnOnce(&mut Batch) -> Result) -> Result {
        let mut state = self.state.lock();
        if state.mode == Mode::Closed {
            return Err(EINVAL);
        }

        let result = fill(&mut state.batch);
        if state.batch.producer.publish() {
            self.hand_over(&state);
        }
        result
    }

    /// Tells whoever completes requests in this mode that there are more.
    #[inline(always)]
    fn hand_over(&self, state: &State) {
        match state.mode {
            Mode::Offloaded => self.doorbell.ring_producer(state.batch.producer.posted()),
            Mode::Flushing => self.notifier.signal_sw_cqe_later(),
            Mode::Closed | Mode::Staging => {}
        }
    }

    /// Moves to `mode` if the queue is in one of the modes `from`.
    pub(super) fn advance(&self, from: &[Mode], mode: Mode) {
        let mut state = self.state.lock();
        if from.contains(&state.mode) {
            state.mode = mode;
            if state.batch.producer.outstanding() != 0 {
                self.hand_over(&state);
            }
        }
    }

    /// Sets whether every send request completes, signalled or not.
    pub(super) fn signal_all(&self, on: bool) {
        self.state.lock().batch.implied_flags = if on {
            SendFlags::SIGNALED
        } else {
            SendFlags::NONE
        };
    }

    /// Keeps the doorbell from being rung, also by doorbell recovery, until the next reset.
    pub(super) fn silence(&self) {
        self.advance(&[Mode::Offloaded], Mode::Staging);
        self.doorbell.reset();
    }

    /// Starts again, as the firmware has. The other half must then be purged.
    pub(super) fn reset(&self) {
        let State { mode, batch } = &mut *self.state.lock();
        *mode = Mode::Closed;
        batch.producer.reset();
        batch.tail.0 = Cursor::new(batch.tail.0.ring());
        batch.previous_size = 0;
        self.doorbell.reset();
    }
}

/// The polling half of a work queue, which its completion queue owns and locks.
pub(super) struct Completer {
    pub(super) queue: Arc<WorkQueue>,
    consumer: WrConsumer<WrId>,
    qp: QpHandle,
}

impl Completer {
    /// All but successful sends, which stay apart so that their path is straight.
    #[inline(never)]
    fn complete_other(&mut self, cqe: &Cqe, out: &mut Completions<'_>) -> Progress {
        cqe.report()
            .complete(&mut self.consumer, &mut QpSink(&self.qp, out))
    }
}

impl Source for Completer {
    fn complete(&mut self, cqe: &Cqe, out: &mut Completions<'_>) -> Progress {
        match cqe.sent_through() {
            Some(end) => {
                self.consumer
                    .complete_up_to(end, WcStatus::Success, &mut QpSink(&self.qp, out))
            }
            None => self.complete_other(cqe, out),
        }
    }

    fn forget_requests(&mut self) {
        self.consumer.reset();
    }

    fn complete_in_software(&mut self, out: &mut Completions<'_>) -> Progress {
        let state = self.queue.state.lock();
        if state.mode != Mode::Flushing {
            return Progress::Finished;
        }
        self.consumer.flush(&mut QpSink(&self.qp, out))
    }

    fn flush_all(&self) {
        self.queue.state.lock().mode = Mode::Flushing;
    }
}
