// SPDX-License-Identifier: GPL-2.0-only

//! The queue between a producer and a consumer.

use kbase::work::{Queue, Work};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
    task::might_sleep,
    time::{Delta, Instant, Monotonic},
};
use verbs_common::channel::{channel, Consumer, Producer};

const ITEMS: u32 = 200_000;
const LIMIT: Delta = Delta::from_secs(60);

/// Larger than any one store, so that a slot which is read too early or too late shows.
type Item = [u32; 16];

fn weight_of(serial: u32) -> u8 {
    (serial % 5) as u8
}

/// Repeats `attempt` until it has succeeded for each serial number. Returns how far it got.
fn for_each_serial(mut attempt: impl FnMut(u32) -> bool) -> u32 {
    let (start, mut serial) = (Instant::<Monotonic>::now(), 0);
    while serial < ITEMS {
        if attempt(serial) {
            serial = serial.wrapping_add(1);
        } else if start.elapsed() < LIMIT {
            might_sleep();
        } else {
            break;
        }
    }
    serial
}

#[pin_data]
struct Producing {
    #[pin]
    producer: Mutex<Producer<Item>>,
}

impl Producing {
    fn run(&self) {
        let mut producer = self.producer.lock();
        for_each_serial(|serial| {
            let room = producer.reserve(weight_of(serial));
            room.map(|room| room.fill([serial; 16])).is_ok() && producer.publish()
        });
    }
}

/// Returns how many items have arrived, and how many of those were wrong.
fn consume(mut consumer: Consumer<Item>) -> (u32, u32) {
    let mut wrong = 0;
    let arrived = for_each_serial(|serial| {
        let item = consumer.pop();
        wrong |= u32::from(item.is_some_and(|item| item != [serial; 16]));
        item.is_some()
    });
    (arrived, wrong)
}

#[kunit_tests(qed_rs_channel)]
mod suite {
    use super::*;

    #[test]
    fn items_cross_between_two_threads_whole_and_in_order() -> Result {
        let (producer, consumer) = channel(300, 500)?;
        let job = pin_init!(Producing { producer <- new_mutex!(producer) });
        let job: Arc<Producing> = Arc::pin_init(job, GFP_KERNEL)?;
        let worker = Work::new(&Queue::ordered(c"test")?)?.attach(job, |job| job.run())?;
        worker.schedule();
        assert_eq!(consume(consumer), (ITEMS, 0));
        Ok(())
    }

    #[test]
    fn both_the_depth_and_the_weight_are_limits() -> Result {
        let (mut producer, mut consumer) = channel(2, 5)?;
        producer.reserve(4)?.fill(1);
        assert_eq!(producer.reserve(2).err(), Some(ENOMEM));
        producer.reserve(1)?.fill(2);
        assert!(consumer.pop().is_none() && producer.publish());
        assert_eq!(producer.reserve(0).err(), Some(ENOMEM));
        assert_eq!(consumer.pop(), Some(1));
        assert_eq!(producer.reserve(5).err(), Some(ENOMEM));
        producer.reserve(4)?.fill(3);
        producer.publish();
        assert_eq!(consumer.waiting(), 2);
        Ok(())
    }
}
