// SPDX-License-Identifier: GPL-2.0-only

//! The parts of `kbase` that need no device.

use kbase::{
    log::RateLimit,
    sync::{Completion, WaitQueue},
    work::{Queue, Work},
    zlib::Inflater,
    NoIo,
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
    time::{Delta, Instant, Monotonic},
};

const SHORT: Delta = Delta::from_millis(20);
const LONG: Delta = Delta::from_secs(30);

/// "ab", twenty times.
const PACKED: [u8; 13] = [
    0x78, 0x9c, 0x4b, 0x4c, 0x4a, 0x24, 0xa, 0x2, 0x0, 0x38, 0x7b, 0xf, 0x3d,
];

#[pin_data]
struct Counting {
    runs: Atomic<u32>,
    #[pin]
    changed: WaitQueue,
}

impl Counting {
    fn new() -> Result<Arc<Self>> {
        let job = pin_init!(Self {
            runs: Atomic::new(0),
            changed <- WaitQueue::new(),
        });
        Arc::pin_init(job, GFP_KERNEL)
    }

    fn runs(&self) -> u32 {
        self.runs.load(Relaxed)
    }

    fn wait_for_run(&self, limit: Delta) -> Result {
        self.changed
            .wait_timeout(limit, || (self.runs() > 0).then_some(()))
    }

    fn run(&self) {
        self.runs.fetch_add(1, Relaxed);
        self.changed.wake_all();
    }
}

/// A job that schedules, flushes and cancels other work, as recovery does. The kernel warns if it
/// flushes a queue that has no rescuer.
struct Tidying {
    has_succeeded: Atomic<bool>,
}

impl Tidying {
    fn tidy(&self) -> Result<bool> {
        let job = Counting::new()?;
        let own =
            Work::new(&Queue::for_reclaim(c"test_inner")?)?.attach(job.clone(), |job| job.run())?;
        own.schedule_after(LONG);
        own.flush();
        let has_flushed = job.runs() == 1;
        let shared = Work::new(&Queue::system())?.attach(job, |job| job.run())?;
        own.schedule();
        shared.schedule();
        Ok(has_flushed && NoIo::is_entered())
    }

    fn run(&self) {
        self.has_succeeded.store(self.tidy() == Ok(true), Relaxed);
    }
}

#[kunit_tests(qed_rs_base)]
mod suite {
    use super::*;

    #[test]
    fn work_wakes_a_waiter_and_overtakes_its_own_delay() -> Result {
        let (job, work) = (Counting::new()?, Work::new(&Queue::ordered(c"test")?)?);
        let worker = work.attach(job.clone(), |job| job.run())?;
        let start = Instant::<Monotonic>::now();
        worker.schedule_after(LONG);
        assert_eq!(job.wait_for_run(SHORT), Err(ETIMEDOUT));
        assert!(start.elapsed() >= SHORT);
        worker.schedule();
        job.wait_for_run(LONG)?;
        assert!(start.elapsed() < LONG);
        Ok(())
    }

    #[test]
    fn a_job_keeps_its_state_and_runs_again_as_often_as_it_asks() -> Result {
        let job = Counting::new()?;
        let worker = Work::new(&Queue::system())?.attach((job.clone(), 3), |(job, left)| {
            job.run();
            *left -= 1;
            (*left > 0).then_some(SHORT)
        })?;
        worker.schedule();
        job.changed
            .wait_timeout(LONG, || (job.runs() == 3).then_some(()))?;
        worker.flush();
        worker.flush();
        assert_eq!(job.runs(), 3);
        Ok(())
    }

    #[test]
    fn work_ends_with_its_worker() -> Result {
        let (job, work) = (Counting::new()?, Work::new(&Queue::system())?);
        let worker = work.attach(job.clone(), |job| job.run())?;
        assert_eq!(work.attach(job.clone(), |job| job.run()).err(), Some(EBUSY));
        work.schedule_after(LONG);
        drop(worker);
        work.schedule();

        // Neither request reaches the next job.
        let worker = work.attach(job.clone(), |job| job.run())?;
        worker.flush();
        assert_eq!(job.runs(), 0);
        drop(worker);
        assert!(Arc::into_unique_or_drop(job).is_some());
        Ok(())
    }

    #[test]
    fn a_job_for_reclaim_starts_no_io_and_may_end_other_work() -> Result {
        let has_succeeded = Atomic::new(false);
        let job = Arc::new(Tidying { has_succeeded }, GFP_KERNEL)?;
        let worker =
            Work::new(&Queue::for_reclaim(c"test")?)?.attach(job.clone(), |job| job.run())?;
        worker.schedule();
        worker.flush();
        assert!(job.has_succeeded.load(Relaxed));
        assert!(!NoIo::is_entered());
        Ok(())
    }

    #[test]
    fn a_completion_counts_its_events() -> Result {
        let done = KBox::pin_init(Completion::new(), GFP_KERNEL)?;
        done.complete();
        assert_eq!(done.wait_timeout(SHORT), Ok(()));
        assert_eq!(done.wait_timeout(SHORT), Err(ETIMEDOUT));
        Ok(())
    }

    #[test]
    fn a_flood_of_events_is_cut_to_a_burst() {
        let limit = RateLimit::new();
        let admitted = (0..1000).filter(|_| limit.admit()).count();
        // The rate limit may begin a new period meanwhile.
        assert!((10..=20).contains(&admitted));
    }

    #[test]
    fn only_whole_streams_inflate() -> Result {
        let (mut inflater, mut output) = (Inflater::new()?, [0; 41]);
        let [cut @ .., _] = PACKED;
        assert_eq!(inflater.inflate(&cut, &mut output), Err(EINVAL));
        assert_eq!(inflater.inflate(&PACKED, &mut [0; 39]), Err(EINVAL));
        assert_eq!(inflater.inflate(&PACKED, &mut output), Ok(40));
        assert!(output.ends_with(b"abab\0"));
        Ok(())
    }
}
