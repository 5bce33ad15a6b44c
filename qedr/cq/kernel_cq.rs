// SPDX-License-Identifier: GPL-2.0-only

//! Polling and arming for kernel consumers.

use super::Notifier;
use crate::{adapter::Restartable, doorbell::Doorbell};
use kbase::dma::Cursor;
use kbase::SpinLockIrqSave;
use kernel::{
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::Arc,
};
use krdma::{Completions, Notify, QpHandle, Wc, WrId};
use qed_queue::{
    cqe::{self, Cqe, QueueName, Side},
    pending::{Progress, Sink},
};

/// A work queue that completes on a [`KernelCq`]. No method sleeps.
pub(crate) trait Source: Send {
    /// Turns a CQE of the ring into completions. `out` is not full.
    fn complete(&mut self, _cqe: &Cqe, _out: &mut Completions<'_>) -> Progress {
        Progress::Finished
    }

    /// Takes note of a CQE that will never be polled.
    fn discard(&self, _cqe: &Cqe) {}

    /// Drops the requests of a queue that has been reset.
    fn forget_requests(&mut self) {}

    /// Delivers the completions that the firmware does not write to the ring.
    fn complete_in_software(&mut self, _out: &mut Completions<'_>) -> Progress {
        Progress::Finished
    }

    /// Takes over flushing from firmware that has stopped.
    fn flush_all(&self) {}
}

/// The completions of one QP.
pub(crate) struct QpSink<'a, 'b>(pub(crate) &'a QpHandle, pub(crate) &'a mut Completions<'b>);

impl Sink<WrId> for QpSink<'_, '_> {
    fn is_full(&self) -> bool {
        self.1.is_full()
    }

    #[inline(always)]
    fn push(&mut self, id: WrId, wc: Wc) {
        self.1.push(id, self.0, wc);
    }
}

type Place = Cursor<{ cqe::WORDS }>;

#[inline(always)]
fn is_written(place: &Place) -> bool {
    cqe::toggle(place.read_word(cqe::LAST_WORD)) == place.is_in_odd_lap()
}

/// The CQE at `place`, if the firmware has written it.
#[inline(always)]
fn entry(place: &Place) -> Option<Cqe> {
    if !is_written(place) {
        return None;
    }
    // The firmware writes the flags last.
    kbase::dma::read_barrier();
    Some(Cqe(place.read()))
}

struct State {
    head: Place,
    /// CQEs taken so far.
    consumed: u32,
    sources: RBTree<QueueName, KBox<dyn Source>>,
}

#[pin_data]
pub(crate) struct KernelCq {
    doorbell: Arc<Doorbell>,
    pub(crate) notifier: Arc<Notifier>,
    #[pin]
    state: SpinLockIrqSave<State>,
}

impl KernelCq {
    pub(super) fn new(
        head: Place,
        doorbell: Arc<Doorbell>,
        notifier: Arc<Notifier>,
    ) -> Result<Arc<Self>> {
        let state = State {
            head,
            consumed: 0,
            sources: RBTree::new(),
        };
        let cq = pin_init!(Self {
            doorbell,
            notifier,
            state <- kbase::new_spinlock_irqsave!(state),
        });
        Arc::pin_init(cq, GFP_KERNEL)
    }

    #[inline(always)]
    pub(crate) fn poll(&self, out: &mut Completions<'_>) {
        let mut state = self.state.lock();
        // What the firmware wrote comes before what the driver flushes.
        if self.poll_ring(&mut state, out) == Progress::Finished && self.notifier.take_sw_cqe() {
            self.poll_software(&mut state, out);
        }
    }

    #[inline(always)]
    fn poll_ring(&self, state: &mut State, out: &mut Completions<'_>) -> Progress {
        let consumed = state.consumed;
        let mut progress = Progress::Finished;
        while let Some(cqe) = entry(&state.head) {
            progress = match state.sources.get_mut(&cqe.owner()) {
                _ if out.is_full() => Progress::Interrupted,
                Some(source) => source.complete(&cqe, out),
                None => Progress::Finished,
            };
            if progress == Progress::Interrupted {
                break;
            }
            state.head.advance();
            state.consumed = state.consumed.wrapping_add(1);
            // Only a faulty device gets further than a lap without a doorbell, and it must not keep
            // us here.
            if state.consumed.wrapping_sub(consumed) as usize > state.head.entries() {
                break;
            }
        }
        if state.consumed != consumed {
            self.doorbell
                .ring_consumer(state.consumed, self.notifier.arm_bits());
        }
        progress
    }

    #[inline(never)]
    fn poll_software(&self, state: &mut State, out: &mut Completions<'_>) {
        let mut sources = state.sources.values_mut();
        if sources.any(|source| source.complete_in_software(out) == Progress::Interrupted) {
            self.notifier.note_sw_cqe();
        }
    }

    /// Asks for an event, and returns whether completions are waiting.
    #[inline(always)]
    pub(crate) fn arm(&self, on: Notify, report_missed: bool) -> bool {
        let state = self.state.lock();
        let in_software = self.notifier.arm(on);
        self.doorbell
            .ring_consumer(state.consumed, self.notifier.arm_bits());
        if in_software && !report_missed {
            self.notifier.signal_sw_cqe_later();
        }
        in_software || is_written(&state.head)
    }
}

impl Restartable for KernelCq {
    fn flush_all(&self) {
        self.state
            .lock()
            .sources
            .values()
            .for_each(|source| source.flush_all());
        self.notifier.signal_sw_cqe_later();
    }

    /// Empties the ring. Requests that lose their CQE are flushed.
    fn rewind(&self) {
        let mut state = self.state.lock();
        let mut place = Place::new(state.head.ring());
        (state.head, state.consumed) = (place.clone(), 0);
        for _ in 0..place.entries() {
            place.write_word(cqe::LAST_WORD, 0);
            place.advance();
        }
        self.doorbell.ring_consumer(0, self.notifier.arm_bits());
    }
}

/// A work queue's place on a completion queue. Drop it once the firmware has let go of the queue.
pub(crate) struct Attachment {
    cq: Arc<KernelCq>,
    key: QueueName,
}

impl Attachment {
    pub(crate) fn new(
        cq: &Arc<KernelCq>,
        (handle, side): (u64, Side),
        source: impl Source + 'static,
    ) -> Result<Self> {
        let source: KBox<dyn Source> = KBox::new(source, GFP_KERNEL)?;
        let key = QueueName::new(handle, side);
        let node = RBTreeNode::new(key, source, GFP_KERNEL)?;
        cq.state.lock().sources.insert(node);
        Ok(Self {
            cq: cq.clone(),
            key,
        })
    }

    /// Makes polls skip the work queue's CQEs that are still in the ring, and forgets its requests.
    pub(crate) fn purge(&self) {
        let State { head, sources, .. } = &mut *self.cq.state.lock();
        let Some(source) = sources.get_mut(&self.key) else {
            return;
        };
        let mut place = head.clone();
        for _ in 0..head.entries() {
            let Some(cqe) = entry(&place) else { break };
            if cqe.owner() == self.key {
                source.discard(&cqe);
                place.write_word(cqe::HANDLE_WORD, 0);
            }
            place.advance();
        }
        source.forget_requests();
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.purge();
        // The node may hold the last reference to DMA memory, which is freed with interrupts on.
        let node = self.cq.state.lock().sources.remove_node(&self.key);
        drop(node);
    }
}
