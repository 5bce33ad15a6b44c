// SPDX-License-Identifier: GPL-2.0-only

//! The two queues that have `unsafe` inside, against the standard library's.

use crate::{fifo::Fifo, for_seeds, prelude::*};
use std::{collections::VecDeque, rc::Rc};
use verbs_common::channel::channel;

#[test]
fn a_fifo_is_a_deque_with_a_limit() {
    for_seeds(100, |rng| {
        let depth = rng.usize(..10);
        let (mut fifo, mut deque) = (Fifo::new(depth).unwrap(), VecDeque::new());
        for item in 0..100 {
            match rng.u8(..8) {
                0 => assert_eq!(fifo.pop_front(), deque.pop_front()),
                1 => assert_eq!(fifo.pop_back(), deque.pop_back()),
                2 => {
                    fifo.skip(2);
                    deque.drain(..deque.len().min(2));
                }
                _ if deque.len() == depth => assert_eq!(fifo.push(item), Err(item)),
                _ => {
                    assert_eq!(fifo.push(item), Ok(()));
                    deque.push_back(item);
                }
            }
            assert!(fifo.iter().eq(&deque));
            assert_eq!(fifo.get(deque.len()), None);
            assert_eq!(fifo.back_mut(), deque.back_mut());
            assert_eq!(fifo.room(), depth - deque.len());
        }
    });
}

#[test]
fn a_channel_limits_number_and_weight_and_shows_only_what_is_published() {
    for_seeds(100, |rng| {
        let (depth, limit) = (rng.u16(1..6), rng.u32(..12));
        let (mut producer, mut consumer) = channel(depth, limit).unwrap();
        let (mut deque, mut published, mut popped) = (VecDeque::new(), 0, 0);
        for item in 0..100 {
            match rng.u8(..8) {
                0 => {
                    producer.withdraw();
                    deque.truncate(published);
                }
                1 | 2 => {
                    assert_eq!(producer.publish(), published < deque.len());
                    published = deque.len();
                }
                3 | 4 if published == 0 => assert_eq!(consumer.pop(), None),
                3 | 4 => {
                    assert_eq!(consumer.pop(), deque.pop_front().map(|(item, _)| item));
                    (published, popped) = (published - 1, popped + 1);
                }
                _ => {
                    let weight = rng.u32(..5);
                    let held: u32 = deque.iter().map(|(_, weight)| weight).sum();
                    let fits = deque.len() < depth.into() && held + weight <= limit;
                    assert_eq!(producer.has_room(1, weight), fits);
                    let added = producer.reserve(weight as u8).map(|room| room.fill(item));
                    assert_eq!(added, fits.then_some(()).ok_or(ENOMEM));
                    deque.extend(fits.then_some((item, weight)));
                }
            }
            assert_eq!(producer.outstanding() as usize, deque.len());
            assert_eq!(consumer.waiting() as usize, published);
            assert_eq!(consumer.popped(), popped);
        }
    });
}

#[test]
fn a_channel_without_depth_or_with_too_much_weight_is_refused() {
    assert_eq!(channel::<u8>(0, 1).err(), Some(EINVAL));
    assert_eq!(channel::<u8>(1, 1 << 31).err(), Some(EINVAL));
}

#[test]
fn items_that_wait_are_dropped_with_their_queue() {
    let item = Rc::new(());
    let (mut fifo, (mut producer, consumer)) = (Fifo::new(1).unwrap(), channel(1, 0).unwrap());
    fifo.push(item.clone()).unwrap();
    producer.reserve(0).unwrap().fill(item.clone());
    producer.publish();
    drop((fifo, producer, consumer));
    assert_eq!(Rc::strong_count(&item), 1);
}

#[test]
fn a_channel_allocates_once_and_its_last_end_frees_that() {
    let memory = allocation_counter::measure(|| {
        let (mut producer, mut consumer) = channel(4, 0).unwrap();
        for item in 0..10 {
            producer.reserve(0).unwrap().fill(item);
            assert!(producer.publish() && consumer.pop() == Some(item));
        }
    });
    assert_eq!((memory.count_total, memory.bytes_current), (1, 0));
}
