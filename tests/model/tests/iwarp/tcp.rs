// SPDX-License-Identifier: GPL-2.0-only

//! Two of the model's TCPs, joined back to back.

use std::time::{Duration, Instant};

use qed_model::iwarp::segment::Segment;
use qed_model::iwarp::tcp::*;

const OPTIONS: Options = Options {
    mss: 1000,
    scale: 1,
    timestamps: true,
    delayed_ack: false,
    keepalive: None,
    first_congestion_window: 4000,
    retransmit_limit: Duration::from_secs(60),
};

struct Pair {
    ends: [Tcp; 2],
    received: Vec<u8>,
    now: Instant,
}

impl Pair {
    fn open(options: Options) -> Self {
        let now = Instant::now();
        let mut active = Tcp::new(options, u32::MAX - 5000, None, now);
        active.poll(0, now);
        let passive = Tcp::new(options, 7, active.outbox.segments.pop().as_ref(), now);
        let mut pair = Self {
            ends: [active, passive],
            received: Vec::new(),
            now,
        };
        pair.run(3, || false);
        assert_eq!(pair.states(), [State::Open; 2]);
        pair
    }

    fn states(&self) -> [State; 2] {
        self.ends.each_ref().map(Tcp::state)
    }

    /// Gives the segments sent in that many milliseconds. Only in-order data is kept.
    fn run(&mut self, milliseconds: u32, mut lost: impl FnMut() -> bool) -> Vec<Segment> {
        let mut sent = Vec::new();
        for from in (0..milliseconds).flat_map(|_| [0, 1]) {
            self.now += Duration::from_micros(500);
            self.ends[from].poll(0, self.now);
            for segment in std::mem::take(&mut self.ends[from].outbox.segments) {
                let to = &mut self.ends[1 - from];
                if !lost() && to.arrive(&segment, self.now) {
                    if to.position(segment.sequence) == to.received() as i64 {
                        to.accept(segment.payload.len(), self.now);
                        self.received.extend(&segment.payload);
                    } else {
                        to.repeat_ack(self.now);
                    }
                }
                sent.push(segment);
            }
        }
        sent
    }
}

#[test]
fn a_stream_survives_loss_and_closes() {
    let mut random = fastrand::Rng::with_seed(1);
    let data: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
    let mut pair = Pair::open(OPTIONS);
    pair.ends[0].send(&data);
    pair.run(30_000, || random.u8(..100) < 5);
    assert!(pair.received == data);
    pair.ends.iter_mut().for_each(Tcp::close);
    pair.run(5, || false);
    assert_eq!(pair.states(), [State::Closed; 2]);
}

#[test]
fn timestamps_and_delayed_acks_follow_the_options() {
    for on in [false, true] {
        let mut pair = Pair::open(Options {
            timestamps: on,
            delayed_ack: on,
            ..OPTIONS
        });
        pair.ends[0].send(b"x");
        let sent = pair.run(10, || false);
        assert_eq!(
            (sent.len(), sent[0].timestamps.is_some()),
            (if on { 1 } else { 2 }, on)
        );
        assert_eq!(pair.run(50, || false).len(), usize::from(on));
    }
}

#[test]
fn keepalive_ends_only_a_silent_connection() {
    let (idle, interval) = (Duration::from_millis(100), Duration::from_millis(10));
    let mut pair = Pair::open(Options {
        keepalive: Some(Keepalive {
            idle,
            interval,
            probes: 3,
        }),
        ..OPTIONS
    });
    assert!(pair.run(1000, || false).len() >= 18);
    assert_eq!(pair.states(), [State::Open; 2]);
    pair.run(200, || true);
    assert_eq!(pair.states(), [State::TimedOut; 2]);
}
