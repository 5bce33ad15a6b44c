// SPDX-License-Identifier: GPL-2.0-only

//! The offloaded TCP: handshake, acknowledgements, retransmission and closing.
//!
//! It keeps no received data, since on the chip that is the host's job, and it never re-cuts what
//! it is given to send, so each FPDU stays one segment. A *position* is a sequence number that
//! starts at zero with the SYN and does not wrap.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::segment::*;

const FIRST_TIMEOUT: Duration = Duration::from_millis(200);
const LONGEST_TIMEOUT: Duration = Duration::from_millis(1600);
const ACK_DELAY: Duration = Duration::from_millis(20);
const DEFAULT_MSS: u16 = 536;
/// Small enough for any header, and large enough for any MPA frame to make progress.
const MIN_MSS: u16 = 88;
const MAX_SEGMENTS_IN_FLIGHT: usize = 64;
const DUPLICATE_ACKS: u8 = 3;

#[derive(Clone, Copy)]
pub struct Keepalive {
    pub idle: Duration,
    pub interval: Duration,
    pub probes: u32,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub mss: u16,
    pub scale: u8,
    pub timestamps: bool,
    pub delayed_ack: bool,
    pub keepalive: Option<Keepalive>,
    pub first_congestion_window: u32,
    /// How long to go on retransmitting.
    pub retransmit_limit: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    SynSent,
    SynReceived,
    Open,
    /// Both sides have sent a FIN, and ours is acknowledged.
    Closed,
    Reset,
    TimedOut,
}

struct Chunk {
    start: u64,
    /// SYN, FIN or PSH.
    flag: u8,
    payload: Vec<u8>,
}

impl Chunk {
    fn end(&self) -> u64 {
        self.start + (self.payload.len() as u64).max(1)
    }
}

/// The segments to send, and what it took.
#[derive(Default)]
pub struct Outbox {
    pub segments: Vec<Segment>,
    pub timeouts: u64,
    pub fast_retransmits: u64,
}

pub struct Tcp {
    state: State,
    options: Options,
    epoch: Instant,
    pub outbox: Outbox,

    own_start: u32,
    /// Not yet acknowledged. The first `in_flight` have been sent.
    chunks: VecDeque<Chunk>,
    in_flight: usize,
    acknowledged: u64,
    highest_sent: u64,
    queued: u64,
    closing: bool,
    peer_window: u64,
    peer_scale: u8,
    /// In segments.
    congestion_window: usize,
    duplicate_acks: u8,
    /// A loss is being repaired until this position is acknowledged.
    recovering_until: u64,
    timeout: Duration,
    retransmit_at: Option<Instant>,
    last_progress: Instant,

    peer_start: u32,
    received: u64,
    peer_fin: Option<u64>,
    peer_clock: u32,
    window: u64,
    advertised: u64,
    ack_at: Option<Instant>,
    last_heard: Instant,
    probes_sent: u32,
}

impl Tcp {
    /// Opens actively, or passively in answer to `syn`.
    pub fn new(options: Options, own_start: u32, syn: Option<&Segment>, now: Instant) -> Self {
        let segments = options.first_congestion_window / u32::from(options.mss.max(MIN_MSS));
        let mut tcp = Self {
            state: State::SynSent,
            options,
            epoch: now,
            outbox: Outbox::default(),
            own_start,
            chunks: VecDeque::new(),
            in_flight: 0,
            acknowledged: 0,
            highest_sent: 0,
            queued: 0,
            closing: false,
            peer_window: 1,
            peer_scale: 0,
            congestion_window: (segments as usize).clamp(1, MAX_SEGMENTS_IN_FLIGHT),
            duplicate_acks: 0,
            recovering_until: 0,
            timeout: FIRST_TIMEOUT,
            retransmit_at: None,
            last_progress: now,
            peer_start: 0,
            received: 0,
            peer_fin: None,
            peer_clock: 0,
            window: u16::MAX.into(),
            advertised: 0,
            ack_at: None,
            last_heard: now,
            probes_sent: 0,
        };
        tcp.push(SYN, Vec::new());
        if let Some(syn) = syn {
            tcp.learn(syn);
            tcp.state = State::SynReceived;
        }
        tcp
    }

    fn learn(&mut self, syn: &Segment) {
        (self.peer_start, self.received) = (syn.sequence, 1);
        self.options.mss = self
            .options
            .mss
            .min(syn.mss.unwrap_or(DEFAULT_MSS))
            .max(MIN_MSS);
        self.options.timestamps &= syn.timestamps.is_some();
        self.peer_clock = syn.timestamps.map_or(0, |(clock, _)| clock);
        match syn.scale.filter(|_| self.options.scale != 0) {
            Some(scale) => self.peer_scale = scale,
            None => self.options.scale = 0,
        }
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn is_over(&self) -> bool {
        matches!(self.state, State::Closed | State::Reset | State::TimedOut)
    }

    pub fn max_payload(&self) -> usize {
        usize::from(self.options.mss)
            - if self.options.timestamps {
                TIMESTAMP_SIZE
            } else {
                0
            }
    }

    /// Sets the receive window, in units of the scale.
    pub fn set_window(&mut self, window: u16) {
        self.window = u64::from(window) << self.options.scale;
    }

    pub fn window(&self) -> u64 {
        self.window
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    pub fn queued(&self) -> u64 {
        self.queued
    }

    pub fn peer_has_closed(&self) -> bool {
        self.peer_fin.is_some_and(|fin| self.received > fin)
    }

    pub fn has_room(&self) -> bool {
        self.state == State::Open && !self.closing && self.chunks.len() < self.congestion_window
    }

    fn push(&mut self, flag: u8, payload: Vec<u8>) {
        let chunk = Chunk {
            start: self.queued,
            flag,
            payload,
        };
        self.queued = chunk.end();
        self.chunks.push_back(chunk);
    }

    pub fn send(&mut self, bytes: &[u8]) {
        if !self.closing {
            bytes
                .chunks(self.max_payload())
                .for_each(|part| self.push(PSH, part.to_vec()));
        }
    }

    pub fn close(&mut self) {
        if !std::mem::replace(&mut self.closing, true) {
            self.push(FIN, Vec::new());
        }
    }

    pub fn abort(&mut self, now: Instant) {
        if matches!(self.state, State::SynReceived | State::Open) {
            self.emit(self.highest_sent, RST, Vec::new(), now);
        }
        self.state = State::Reset;
    }

    /// The position of one of the peer's sequence numbers. Old ones may lie below zero.
    pub fn position(&self, sequence: u32) -> i64 {
        let expected = self.peer_start.wrapping_add(self.received as u32);
        self.received as i64 + i64::from(sequence.wrapping_sub(expected) as i32)
    }

    /// Handles all of a segment but its payload, and says whether that is worth looking at.
    pub fn arrive(&mut self, segment: &Segment, now: Instant) -> bool {
        let unacknowledged = self.own_start.wrapping_add(self.acknowledged as u32);
        let step = i64::from(segment.acknowledged.wrapping_sub(unacknowledged) as i32);
        let plausible = segment.has(ACK) && step <= (self.highest_sent - self.acknowledged) as i64;
        if self.state == State::SynSent && plausible && step == 1 {
            if segment.has(RST) {
                self.state = State::Reset;
            } else if segment.has(SYN) {
                self.learn(segment);
                self.state = State::Open;
                self.take_ack(segment, 1, now);
                self.ack_at = Some(now);
            }
            return false;
        }
        if self.state == State::SynSent || self.is_over() {
            return false;
        }
        let position = self.position(segment.sequence);
        let ahead = position - self.received as i64;
        if segment.has(RST) {
            // After our acknowledgement of its FIN is lost, the peer's reset is one behind.
            if (-1..=self.window as i64).contains(&ahead) {
                self.state = State::Reset;
            }
            return false;
        }
        if segment.has(SYN) || !plausible || ahead > self.window as i64 {
            self.ack_at = Some(now);
            return false;
        }
        if self.state == State::SynReceived && step != 1 {
            return false;
        }
        self.state = State::Open;
        (self.last_heard, self.probes_sent) = (now, 0);
        if let Some((clock, _)) = segment.timestamps.filter(|_| ahead <= 0) {
            self.peer_clock = clock;
        }
        if let Ok(step) = step.try_into() {
            self.take_ack(segment, step, now);
        }
        let end = position + segment.payload.len() as i64;
        if segment.has(FIN) && end >= self.received as i64 && !self.peer_has_closed() {
            self.peer_fin = Some(end as u64);
        }
        // A probe, or a repeated FIN.
        if segment.payload.is_empty() && ahead < 0 {
            self.ack_at = Some(now);
        }
        self.take_fin(now);
        !segment.payload.is_empty()
    }

    fn take_ack(&mut self, segment: &Segment, step: u64, now: Instant) {
        let scale = if segment.has(SYN) { 0 } else { self.peer_scale };
        self.peer_window = u64::from(segment.window) << scale;
        if step == 0 {
            if self.peer_window == 0 {
                self.last_progress = now;
            } else if segment.payload.is_empty() && self.in_flight > 0 {
                self.duplicate_acks = self.duplicate_acks.saturating_add(1);
                if self.duplicate_acks == DUPLICATE_ACKS
                    && self.acknowledged >= self.recovering_until
                {
                    self.recovering_until = self.highest_sent;
                    self.congestion_window = (self.congestion_window / 2).max(4);
                    self.outbox.fast_retransmits += 1;
                    self.send_chunk(0, now);
                }
            }
            return;
        }
        self.acknowledged += step;
        while self
            .chunks
            .front()
            .is_some_and(|chunk| chunk.end() <= self.acknowledged)
        {
            self.chunks.pop_front();
            self.in_flight = self.in_flight.saturating_sub(1);
        }
        self.congestion_window = (self.congestion_window + 1).min(MAX_SEGMENTS_IN_FLIGHT);
        (self.duplicate_acks, self.timeout, self.last_progress) = (0, FIRST_TIMEOUT, now);
        self.retransmit_at = (!self.chunks.is_empty()).then(|| now + self.timeout);
        if self.acknowledged < self.recovering_until {
            self.send_chunk(0, now);
        }
    }

    /// Notes that the next `len` bytes have been dealt with.
    pub fn accept(&mut self, len: usize, now: Instant) {
        self.received += len as u64;
        let delay = self.options.delayed_ack && self.ack_at.is_none();
        self.ack_at = Some(if delay { now + ACK_DELAY } else { now });
        self.take_fin(now);
    }

    /// Tells the peer at once what is still missing.
    pub fn repeat_ack(&mut self, now: Instant) {
        self.emit(self.highest_sent, 0, Vec::new(), now);
    }

    fn take_fin(&mut self, now: Instant) {
        if self.peer_fin == Some(self.received) {
            self.received += 1;
            self.ack_at = Some(now);
        }
    }

    /// Sends what is due, and says when more will be. `withheld` bytes still fill the window.
    pub fn poll(&mut self, withheld: u64, now: Instant) -> Option<Instant> {
        if self.is_over() {
            return None;
        }
        let open = self.window.saturating_sub(withheld);
        if self.state == State::Open && self.advertised < self.window / 2 && open > self.advertised
        {
            self.ack_at = Some(now);
        }
        self.advertised = open;

        if self.retransmit_at.is_some_and(|at| at <= now) {
            self.retransmit(now);
        }
        while let Some(chunk) = self.chunks.get(self.in_flight).filter(|_| !self.is_over()) {
            if self.retransmit_at.is_none() {
                (self.retransmit_at, self.last_progress) = (Some(now + self.timeout), now);
            }
            let fits = chunk.end() <= self.acknowledged + self.peer_window;
            if !fits || self.in_flight >= self.congestion_window {
                break;
            }
            self.send_chunk(self.in_flight, now);
            self.in_flight += 1;
        }
        let probe_at = self.keep_alive(now);
        if self.ack_at.is_some_and(|at| at <= now) {
            match self.state {
                State::SynReceived => self.send_chunk(0, now),
                _ => self.repeat_ack(now),
            }
        }
        if self.closing && self.chunks.is_empty() && self.peer_has_closed() {
            self.state = State::Closed;
        }
        [self.retransmit_at, self.ack_at, probe_at]
            .into_iter()
            .flatten()
            .min()
    }

    /// Also probes a closed window, by sending past it.
    fn retransmit(&mut self, now: Instant) {
        if now >= self.last_progress + self.options.retransmit_limit {
            return self.give_up(now);
        }
        self.outbox.timeouts += 1;
        self.send_chunk(0, now);
        (
            self.in_flight,
            self.congestion_window,
            self.recovering_until,
        ) = (1, 1, 0);
        self.timeout = (2 * self.timeout).min(LONGEST_TIMEOUT);
        self.retransmit_at = Some(now + self.timeout);
    }

    fn give_up(&mut self, now: Instant) {
        self.abort(now);
        (self.state, self.ack_at) = (State::TimedOut, None);
    }

    fn keep_alive(&mut self, now: Instant) -> Option<Instant> {
        let keepalive = self
            .options
            .keepalive
            .filter(|_| self.state == State::Open && self.chunks.is_empty())?;
        let next =
            |tcp: &Self| tcp.last_heard + keepalive.idle + keepalive.interval * tcp.probes_sent;
        if next(self) <= now {
            if self.probes_sent == keepalive.probes {
                self.give_up(now);
                return None;
            }
            self.probes_sent += 1;
            self.emit(self.acknowledged - 1, 0, Vec::new(), now);
        }
        Some(next(self))
    }

    fn send_chunk(&mut self, index: usize, now: Instant) {
        if let Some(chunk) = self.chunks.get(index) {
            self.highest_sent = self.highest_sent.max(chunk.end());
            self.emit(chunk.start, chunk.flag, chunk.payload.clone(), now);
        }
    }

    fn emit(&mut self, position: u64, flag: u8, payload: Vec<u8>, now: Instant) {
        let (syn, options) = (flag == SYN, &self.options);
        let clock = self
            .own_start
            .wrapping_add((now - self.epoch).as_millis() as u32);
        let window = self.advertised >> if syn { 0 } else { options.scale };
        self.outbox.segments.push(Segment {
            sequence: self.own_start.wrapping_add(position as u32),
            acknowledged: self.peer_start.wrapping_add(self.received as u32),
            flags: if self.state == State::SynSent {
                flag
            } else {
                flag | ACK
            },
            window: window.min(u16::MAX.into()) as u16,
            mss: syn.then_some(options.mss),
            scale: (syn && options.scale != 0).then_some(options.scale),
            timestamps: options.timestamps.then_some((clock, self.peer_clock)),
            payload,
        });
        self.ack_at = None;
    }
}
