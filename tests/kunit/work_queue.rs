// SPDX-License-Identifier: GPL-2.0-only

//! Every posted request is completed once and in order, whatever the device reports.

use kernel::prelude::*;
use krdma::{Wc, WcOpcode, WcStatus};
use qed_queue::pending::*;

/// A consumer's array of completions.
struct Polled {
    room: usize,
    seen: KVec<(u32, WcStatus)>,
}

impl Polled {
    fn new(room: usize) -> Result<Self> {
        let seen = KVec::with_capacity(room, GFP_KERNEL)?;
        Ok(Self { room, seen })
    }
}

impl Sink<u32> for Polled {
    fn is_full(&self) -> bool {
        self.seen.len() == self.room
    }

    fn push(&mut self, id: u32, wc: Wc) {
        kbase::log::warn_on(self.seen.push_within_capacity((id, wc.status)).is_err());
    }
}

fn post(producer: &mut WrProducer<u32>, id: u32, signaled: bool) -> Result {
    let request = Request {
        signaled,
        opcode: WcOpcode::Send,
        byte_len: 0,
    };
    producer.reserve(request, 3)?.confirm(id);
    producer.publish();
    Ok(())
}

/// Requests 0 to 3, of which the odd ones are signalled.
fn four_requests() -> Result<(WrProducer<u32>, WrConsumer<u32>)> {
    let (mut producer, consumer) = WrConsumer::new(4, 256)?;
    (0..4).try_for_each(|id| post(&mut producer, id, id % 2 == 1))?;
    Ok((producer, consumer))
}

#[cfg_attr(not(test), kunit_tests(qedr_work_queue))]
mod suite {
    use super::*;
    use WcStatus::*;

    #[test]
    fn success_reports_only_signalled_requests() -> Result {
        let ((producer, mut consumer), mut out) = (four_requests()?, Polled::new(8)?);
        assert_eq!(
            consumer.complete_up_to(4, Success, &mut out),
            Progress::Finished
        );
        assert_eq!(*out.seen, [(1, Success), (3, Success)]);
        assert_eq!(producer.outstanding(), 0);
        Ok(())
    }

    #[test]
    fn an_error_belongs_to_the_last_request_signalled_or_not() -> Result {
        let ((_, mut consumer), mut out) = (four_requests()?, Polled::new(8)?);
        consumer.complete_up_to(3, RemoteAccess, &mut out);
        assert_eq!(*out.seen, [(1, Success), (2, RemoteAccess)]);
        Ok(())
    }

    #[test]
    fn a_full_array_resumes_where_it_stopped() -> Result {
        let ((_, mut consumer), mut out) = (four_requests()?, Polled::new(1)?);
        assert_eq!(
            consumer.complete_up_to(4, RetryExceeded, &mut out),
            Progress::Interrupted
        );
        assert_eq!(out.seen.pop(), Some((1, Success)));
        assert_eq!(
            consumer.complete_up_to(4, RetryExceeded, &mut out),
            Progress::Finished
        );
        assert_eq!(*out.seen, [(3, RetryExceeded)]);
        Ok(())
    }

    #[test]
    fn a_flush_crosses_the_end_of_the_ring_and_of_the_count() -> Result {
        let ((mut producer, mut consumer), mut out) = (WrConsumer::new(5, 256)?, Polled::new(8)?);
        for _ in 0..65534 {
            post(&mut producer, 9, false)?;
            consumer.retire();
        }
        (0..4).try_for_each(|id| post(&mut producer, id, false))?;
        assert_eq!(producer.posted(), 2);
        consumer.flush(&mut out);
        assert_eq!(
            *out.seen,
            [(0, Flushed), (1, Flushed), (2, Flushed), (3, Flushed)]
        );
        Ok(())
    }

    #[test]
    fn a_count_that_is_stale_or_was_never_posted_changes_nothing() -> Result {
        let ((_, mut consumer), mut out) = (four_requests()?, Polled::new(8)?);
        consumer.complete_up_to(1, Success, &mut out);
        for end in [0, 1, 5, 0x8000] {
            assert_eq!(
                consumer.complete_up_to(end, Flushed, &mut out),
                Progress::Finished
            );
        }
        assert!(out.seen.is_empty());
        assert_eq!(consumer.retire().map(|(id, _)| id), Some(1));
        Ok(())
    }

    #[test]
    fn withdrawn_requests_never_complete_and_leave_their_room() -> Result {
        let ((mut producer, mut consumer), mut out) = (four_requests()?, Polled::new(8)?);
        consumer.complete_up_to(4, Success, &mut Polled::new(8)?);
        (4..7).try_for_each(|id| post(&mut producer, id, true))?;
        consumer.complete_up_to(6, Success, &mut Polled::new(8)?);
        for id in [90, 91, 92] {
            producer.reserve(Request::RECEIVE, 3)?.confirm(id);
        }
        assert!(!producer.has_room(1, 3));
        producer.withdraw();
        assert!(!producer.publish() && producer.has_room(3, 9));
        post(&mut producer, 7, true)?;
        consumer.flush(&mut out);
        assert_eq!(*out.seen, [(6, Flushed), (7, Flushed)]);
        Ok(())
    }

    #[test]
    fn depth_and_ring_space_are_both_enforced() -> Result {
        let (mut full, _consumer) = four_requests()?;
        assert_eq!(post(&mut full, 4, true), Err(ENOMEM));

        let (mut narrow, mut consumer) = WrConsumer::new(4, 5)?;
        post(&mut narrow, 0, true)?;
        assert_eq!(post(&mut narrow, 1, true), Err(ENOMEM));
        consumer.retire();
        assert_eq!(post(&mut narrow, 1, true), Ok(()));
        Ok(())
    }

    #[test]
    fn a_reset_queue_counts_from_zero_and_has_all_its_room() -> Result {
        let ((mut producer, mut consumer), mut out) = (four_requests()?, Polled::new(8)?);
        producer.reset();
        consumer.reset();
        assert_eq!(producer.posted(), 0);
        (4..8).try_for_each(|id| post(&mut producer, id, true))?;
        consumer.complete_up_to(1, Success, &mut out);
        assert_eq!(*out.seen, [(4, Success)]);
        Ok(())
    }
}
