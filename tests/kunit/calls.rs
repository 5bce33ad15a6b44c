// SPDX-License-Identifier: GPL-2.0-only

//! The order in which `Calls` serves its callers, and waking by key on a `WaitQueue`.

use kbase::{
    calls::{Calls, Server},
    sync::WaitQueue,
    work::{Queue, Work, Worker},
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
    time::{delay::fsleep, Delta},
};

const SHORT: Delta = Delta::from_millis(10);
/// What a caller notes for a call that is closed.
const NO_ANSWER: u32 = u32::MAX;

/// Has room for two requests, each of which is its own tag.
#[derive(Default)]
struct Pair {
    busy: u32,
    /// The requests in the order of their start, a decimal digit each.
    started: u32,
}

impl Server for Pair {
    type Request = u16;
    type Answer = u32;

    fn start(&mut self, request: &u16, _data: &[u8]) -> Option<u16> {
        (self.busy < 2).then(|| {
            self.busy += 1;
            self.started = self.started * 10 + u32::from(*request);
            *request
        })
    }

    fn finish(&mut self, _tag: u16) {
        self.busy -= 1;
    }
}

struct Caller {
    calls: Arc<Calls<Pair>>,
    request: u16,
    is_waiting: Atomic<bool>,
    answer: Atomic<u32>,
}

impl Caller {
    fn run(&self) {
        let answer = self.calls.call(self.request, &[], SHORT, || {
            self.is_waiting.store(true, Relaxed);
            SHORT
        });
        self.answer.store(answer.unwrap_or(NO_ANSWER), Relaxed);
    }
}

/// Closes the calls before it waits for the callers, so that a failed test ends.
struct Crowd {
    calls: Arc<Calls<Pair>>,
    callers: KVec<(Arc<Caller>, Worker)>,
}

impl Drop for Crowd {
    fn drop(&mut self) {
        self.calls.close();
    }
}

impl Crowd {
    /// The requests 1 to 5, which arrive in this order.
    fn new() -> Result<Self> {
        let mut crowd = Self {
            calls: Arc::pin_init(Calls::new(Pair::default()), GFP_KERNEL)?,
            callers: KVec::with_capacity(5, GFP_KERNEL)?,
        };
        for request in 1..=5 {
            let caller = Caller {
                calls: crowd.calls.clone(),
                request,
                is_waiting: Atomic::new(false),
                answer: Atomic::new(0),
            };
            let caller = Arc::new(caller, GFP_KERNEL)?;
            crowd.callers.push(
                (caller.clone(), start(caller.clone(), Caller::run)?),
                GFP_KERNEL,
            )?;
            while !caller.is_waiting.load(Relaxed) {
                fsleep(SHORT);
            }
        }
        Ok(crowd)
    }

    fn started(&self) -> u32 {
        self.calls.with_server(|pair| pair.started)
    }

    fn ends_with(&self, answers: [u32; 5]) -> bool {
        self.calls.close();
        self.callers.iter().for_each(|(_, worker)| worker.flush());
        let callers = self.callers.iter();
        callers.map(|(one, _)| one.answer.load(Relaxed)).eq(answers)
    }
}

fn start<T: Send + Sync + 'static>(job: Arc<T>, run: fn(&T)) -> Result<Worker> {
    let worker = Work::new(&Queue::system())?.attach(job, move |job| run(job))?;
    worker.schedule();
    Ok(worker)
}

/// Waits for the key 1, until it has looked twice.
#[pin_data]
struct Sleeper {
    looks: Atomic<u32>,
    #[pin]
    queue: WaitQueue,
}

impl Sleeper {
    fn run(&self) {
        let look = || (self.looks.fetch_add(1, Relaxed) > 0).then_some(());
        let _ = self.queue.wait_for_key(1, Delta::from_secs(30), look);
    }
}

#[kunit_tests(qed_rs_calls)]
mod suite {
    use super::*;

    #[test]
    fn an_answer_starts_the_next_request_and_reaches_its_own_caller() -> Result {
        let crowd = Crowd::new()?;
        assert_eq!(crowd.started(), 12);
        for (tag, started) in [(2, 123), (1, 1234), (4, 12345), (5, 12345), (3, 12345)] {
            assert!(crowd.calls.answer(tag, 10 * u32::from(tag)));
            assert_eq!(crowd.started(), started);
        }
        assert!(crowd.ends_with([10, 20, 30, 40, 50]));
        Ok(())
    }

    #[test]
    fn only_a_started_request_takes_an_answer_and_closing_ends_all() -> Result {
        let crowd = Crowd::new()?;
        assert!(crowd.calls.answer(1, 10));
        for stray in [0, 1, 4] {
            assert!(!crowd.calls.answer(stray, 99));
        }
        assert!(crowd.ends_with([10, NO_ANSWER, NO_ANSWER, NO_ANSWER, NO_ANSWER]));
        assert_eq!(crowd.calls.call(6, &[], SHORT, || SHORT), None);
        assert_eq!(crowd.started(), 123);
        Ok(())
    }

    #[test]
    fn a_waiter_sleeps_through_another_key() -> Result {
        let sleeper = pin_init!(Sleeper {
            looks: Atomic::new(0),
            queue <- WaitQueue::new(),
        });
        let sleeper = Arc::pin_init(sleeper, GFP_KERNEL)?;
        let _worker = start(sleeper.clone(), Sleeper::run)?;
        let looks_after_a_pause = || {
            fsleep(Delta::from_millis(200));
            sleeper.looks.load(Relaxed)
        };
        while looks_after_a_pause() == 0 {}
        assert_eq!(looks_after_a_pause(), 1);
        sleeper.queue.wake(2);
        assert_eq!(looks_after_a_pause(), 1);
        sleeper.queue.wake(1);
        assert!((0..50).any(|_| looks_after_a_pause() == 2));
        Ok(())
    }
}
