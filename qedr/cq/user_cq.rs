// SPDX-License-Identifier: GPL-2.0-only

//! Flushing a process's requests once the firmware has stopped, so that it does not wait for ever.
//!
//! The driver writes the CQEs that the firmware would have written. It learns what has been
//! posted and polled from the doorbell records, and so looks at those for as long as the CQ lives.
//! The process may write anything to the ring and the records, and then harms only itself.

use super::Notifier;
use crate::{
    adapter::Restartable, doorbell::Doorbell, user_pages::UserPages, user_record::UserRecord,
};
use kbase::work::{Queue, Work, Worker};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex, new_spinlock,
    prelude::*,
    rbtree::RBTree,
    sync::{
        atomic::{Atomic, Relaxed},
        barrier::{smp_mb, Full, Write},
        Arc, Mutex, SetOnce, SpinLock,
    },
    time::Delta,
};
use qed_ops::{CqEvents, QUEUE_PAGE_SIZE};
use qed_queue::cqe::{self, Cqe, QueueName, Report, Side};

/// The longest pause between two looks at the records. Before the first, it lets a process that has
/// just rung a doorbell record it.
const LONGEST_PAUSE_MS: i64 = 500;
const PER_PAGE: usize = QUEUE_PAGE_SIZE / cqe::SIZE;
/// How many of the firmware's last CQEs are read, to find records that lag behind them.
const LOOK_BACK: usize = 4096;
/// The same when a QP is destroyed, which must not cost much.
const SHORT_LOOK_BACK: usize = 64;

/// A work queue that completes on the CQ.
struct Source {
    handle: u64,
    side: Side,
    doorbell: Arc<Doorbell>,
    /// The CQEs that had been polled when the queue began. They are another queue's.
    polled_before: u32,
    /// The requests that are known to have a CQE.
    completed: Option<u16>,
}

impl Source {
    /// The requests posted so far, if some may have no CQE yet.
    fn unflushed_end(&self) -> Option<u16> {
        let posted = self.doorbell.recorded_producer()?;
        // libqedr would go round its whole ring for an end that it has already passed.
        let is_ahead = |completed| posted.wrapping_sub(completed) as i16 > 0;
        self.completed.is_none_or(is_ahead).then_some(posted)
    }
}

/// Where the next CQE goes.
#[derive(Clone, Copy)]
struct Tail {
    slot: usize,
    toggle: bool,
}

struct State {
    sources: RBTree<QueueName, Source>,
    /// `None` until the driver has taken over from the firmware.
    tail: Option<Tail>,
}

#[pin_data]
pub(crate) struct UserCq {
    ring: Arc<UserPages>,
    slots: usize,
    notifier: Arc<Notifier>,
    doorbell: SetOnce<Arc<Doorbell>>,
    is_flushing: Atomic<bool>,
    #[pin]
    job: SpinLock<Job>,
    #[pin]
    state: Mutex<State>,
}

/// What runs [`UserCq::flush_more`]. Few CQs ever need it, so it is made only then.
enum Job {
    Unmade,
    Made {
        _worker: Worker,
    },
    /// The CQ is being destroyed.
    Ended,
}

/// Once this is dropped, nothing writes to the ring.
pub(super) struct OwnUserCq(pub(super) Arc<UserCq>);

impl Drop for OwnUserCq {
    fn drop(&mut self) {
        let job = core::mem::replace(&mut *self.0.job.lock(), Job::Ended);
        drop(job);
    }
}

impl OwnUserCq {
    pub(super) fn new(ring: Arc<UserPages>, slots: usize, notifier: Arc<Notifier>) -> Result<Self> {
        let cq = pin_init!(UserCq {
            ring,
            slots,
            notifier,
            doorbell: SetOnce::new(),
            is_flushing: Atomic::new(false),
            job <- new_spinlock!(Job::Unmade),
            state <- new_mutex!(State { sources: RBTree::new(), tail: None }),
        });
        Arc::pin_init(cq, GFP_KERNEL_ACCOUNT).map(Self)
    }

    /// Ends the CQ's creation. Without a record it is never flushed.
    pub(super) fn open(&self, record: Option<&UserRecord>) -> Result {
        if let Some(record) = record {
            self.0.doorbell.populate(record.doorbell.clone());
        }
        // The firmware has stopped meanwhile, so the CQ may be dead, or live and yet flushed by the
        // driver.
        (!self.0.is_flushing.load(Relaxed)).then_some(()).ok_or(EIO)
    }
}

impl UserCq {
    pub(crate) fn signaller(&self) -> Result<Signaller> {
        Ok(Signaller {
            doorbell: self.doorbell.as_ref().ok_or(EINVAL)?.clone(),
            notifier: self.notifier.clone(),
        })
    }

    fn polled(&self) -> u32 {
        let doorbell = self.doorbell.as_ref();
        doorbell.map_or(0, |doorbell| doorbell.recorded_consumer().0)
    }

    fn read(&self, slot: usize) -> Result<Cqe> {
        let mut entry = Cqe([0; cqe::WORDS]);
        let offset = slot.saturating_mul(cqe::SIZE);
        self.ring.memory.read(offset, entry.0.as_mut_bytes())?;
        Ok(entry)
    }

    /// The toggle bit changes at the slot that the firmware would have written next.
    fn find_tail(&self) -> Result<Tail> {
        let toggle = self.read(0)?.toggle();
        let (mut low, mut high) = (0, self.slots);
        while high.saturating_sub(low) > 1 {
            let middle = low.midpoint(high);
            match self.read(middle)?.toggle() == toggle {
                true => low = middle,
                false => high = middle,
            }
        }
        Ok(self.after(Tail { slot: low, toggle }))
    }

    fn after(&self, Tail { slot, toggle }: Tail) -> Tail {
        match slot.saturating_add(1) {
            slot if slot < self.slots => Tail { slot, toggle },
            _ => Tail {
                slot: 0,
                toggle: !toggle,
            },
        }
    }

    /// Notes how far the firmware's last CQEs have completed each queue.
    fn note_completed(&self, sources: &mut RBTree<QueueName, Source>, tail: Tail) -> Result {
        let polled = self.polled();
        let head = (polled as usize).checked_rem(self.slots).ok_or(EINVAL)?;
        let unpolled = (tail.slot.checked_sub(head))
            .unwrap_or_else(|| tail.slot.wrapping_add(self.slots).wrapping_sub(head));
        let newest_first = Iterator::chain(tail.slot..self.slots, 0..tail.slot).rev();
        for (age, slot) in newest_first.take(LOOK_BACK).enumerate() {
            let entry = self.read(slot)?;
            let source = sources.get_mut(&entry.owner());
            if let (Some(source), Report::Through { end, .. }) = (source, entry.report()) {
                let polled_since = polled.wrapping_sub(source.polled_before) as usize;
                if age < polled_since.saturating_add(unpolled) {
                    source.completed.get_or_insert(end);
                }
            }
        }
        Ok(())
    }

    fn write(&self, tail: Tail, source: &Source, end: u16) -> Result {
        let write = |toggle| {
            let entry = Cqe::flush(source.handle, source.side, end, toggle);
            let offset = tail.slot.saturating_mul(cqe::SIZE);
            self.ring.memory.write(offset, entry.0.as_bytes())
        };
        // The toggle bit makes the CQE valid, so it changes last.
        write(!tail.toggle)?;
        smp_mb(Write);
        write(tail.toggle)
    }

    /// Writes a CQE for each queue with new requests, as far as there is room. Says whether
    /// the process needs an event.
    fn flush(&self) -> Result<bool> {
        let State { sources, tail } = &mut *self.state.lock();
        let is_first = tail.is_none();
        let tail = match tail {
            Some(tail) => tail,
            None => {
                let found = self.find_tail()?;
                self.note_completed(sources, found)?;
                tail.insert(found)
            }
        };
        // The 32-bit count gives the consumer's place only within a page, once it has wrapped. The
        // ring has at least the room that it would have if it were that one page.
        let unpolled = tail.slot.wrapping_sub(self.polled() as usize) % PER_PAGE;
        let room = (PER_PAGE - 1).saturating_sub(unpolled);
        let unflushed = sources.values_mut();
        let unflushed = unflushed.filter_map(|source| Some((source.unflushed_end()?, source)));
        // The interrupt for the firmware's last CQEs may have been lost when it stopped.
        let mut needs_event = is_first && unpolled > 0;
        for (end, source) in unflushed.take(room) {
            self.write(*tail, source, end)?;
            (*tail, source.completed) = (self.after(*tail), Some(end));
            needs_event = true;
        }
        Ok(needs_event)
    }

    /// The job. Its pause doubles for as long as it finds nothing to flush.
    fn flush_more(&self, pause_ms: &mut i64) -> Option<Delta> {
        let doorbell = self.doorbell.as_ref()?;
        *pause_ms = pause_ms.saturating_mul(2).min(LONGEST_PAUSE_MS);
        if self.flush() == Ok(true) {
            // A process that arms its CQ polls it afterwards, so one of the two sees the CQEs.
            smp_mb(Full);
            if doorbell.recorded_consumer().1 {
                self.notifier.completion();
            }
            // One pass fills at most a page, so more may be waiting for the process to poll.
            *pause_ms = 1;
        }
        Some(Delta::from_millis(*pause_ms))
    }
}

impl Restartable for UserCq {
    fn flush_all(&self) {
        self.is_flushing.store(true, Relaxed);
    }

    fn start_job(self: Arc<Self>) -> Result {
        if !self.is_flushing.load(Relaxed) || !matches!(*self.job.lock(), Job::Unmade) {
            return Ok(());
        }
        let state = (self.clone(), LONGEST_PAUSE_MS);
        let worker =
            Work::new(&Queue::system())?.attach(state, |(cq, pause)| cq.flush_more(pause))?;
        let mut job = self.job.lock();
        if matches!(*job, Job::Unmade) {
            worker.schedule_after(Delta::from_millis(LONGEST_PAUSE_MS));
            *job = Job::Made { _worker: worker };
        }
        Ok(())
    }
}

/// Raises a CQ's events for the completions of UD QPs. It does not keep the ring pinned.
pub(crate) struct Signaller {
    doorbell: Arc<Doorbell>,
    notifier: Arc<Notifier>,
}

impl Signaller {
    /// Raises the event if the CQ is armed with one of `bits`.
    pub(crate) fn signal(&self, bits: u8) {
        if self.doorbell.take_armed(bits) {
            self.notifier.completion();
        }
    }
}

/// The place of a process's work queue on its CQ.
pub(crate) struct UserAttachment {
    cq: Arc<UserCq>,
    name: QueueName,
}

impl UserAttachment {
    pub(crate) fn new(
        cq: &Arc<UserCq>,
        (handle, side): (u64, Side),
        record: &UserRecord,
    ) -> Result<Self> {
        let name = QueueName::new(handle, side);
        let source = Source {
            handle,
            side,
            doorbell: record.doorbell.clone(),
            polled_before: cq.polled(),
            completed: None,
        };
        let sources = &mut cq.state.lock().sources;
        sources.try_create_and_insert(name, source, GFP_KERNEL_ACCOUNT)?;
        Ok(Self {
            cq: cq.clone(),
            name,
        })
    }

    /// Whether the CQ's last CQEs show that all of the queue's requests have completed.
    pub(crate) fn is_finished(&self) -> bool {
        let (cq, state) = (&self.cq, self.cq.state.lock());
        let posted = state
            .sources
            .get(&self.name)
            .and_then(|source| source.doorbell.recorded_producer());
        let latest_end = || {
            let tail = cq.find_tail().ok()?;
            let newest_first = Iterator::chain(tail.slot..cq.slots, 0..tail.slot).rev();
            let mut entries = newest_first
                .take(SHORT_LOOK_BACK)
                .map_while(|slot| cq.read(slot).ok());
            match entries.find(|entry| entry.owner() == self.name)?.report() {
                Report::Through { end, .. } => Some(end),
                _ => None,
            }
        };
        posted.is_none() || posted == latest_end()
    }

    /// Follows a reset of the QP, after which its requests count from zero.
    pub(crate) fn reset(&self) {
        if let Some(source) = self.cq.state.lock().sources.get_mut(&self.name) {
            source.polled_before = self.cq.polled();
        }
    }
}

impl Drop for UserAttachment {
    fn drop(&mut self) {
        self.cq.state.lock().sources.remove(&self.name);
    }
}
