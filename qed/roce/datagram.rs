// SPDX-License-Identifier: GPL-2.0-only

//! The LL2 queues that carry the datagrams of the GSI QP and of UD queue pairs.
//!
//! Such a queue outlasts the firmware: the MAD layer never makes the GSI QP again, nor replaces a
//! receive buffer that is flushed. So each load gets an LL2 queue with the buffers that the last
//! one had.

use crate::{
    function::{Change, Function, Watch},
    hw::Hw,
    ids::Id,
    ll2::{self, Completion, Destination, Packet, Role, Rx, Tx},
};
use kbase::{
    dma::{Coherent, Domain},
    fifo::Fifo,
};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
    time::Delta,
};
use qed_hsi::ll2::{CORE_ROCE, CORE_RROCE, CORE_TX_BD_DATA_IP_CSUM, CORE_TX_BD_DATA_ROCE_FLAV};
use qed_ops::{
    DatagramEvent::{Dropped, Received, Sent},
    *,
};

/// The largest path MTU with its headers, so that a queue outlasts changes of the link's MTU.
const MTU: u16 = 4096 + DATAGRAM_MAX_HEADER as u16;
/// A payload's fragments and its padding.
const TRAILING_FRAGMENTS: usize = DATAGRAM_MAX_FRAGMENTS + 1;
const SEND_TIMEOUT: Delta = Delta::from_secs(10);

/// The LL2 queue of the last load that had one.
struct Ll2 {
    state: Ll2State,
    hw: Arc<Hw>,
    rx: Rx,
    tx: Tx,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ll2State {
    Running,
    /// Doorbells must not reach the device, but it may still read packets.
    Stopping,
    Stopped,
}

impl Ll2 {
    fn state(&self) -> Ll2State {
        match self.hw.is_halted() {
            true => Ll2State::Stopped,
            false => self.state,
        }
    }
}

struct Queues {
    ll2: Option<Ll2>,
    /// Whether the owner has stopped the queue, and will flush what is not sent.
    keeps_unsent: bool,
    /// Packets so far that were posted, that the device has finished, and that were polled.
    posted: usize,
    finished: usize,
    polled: usize,
    /// The receive buffers that are posted and not yet polled.
    buffers: Fifo<Fragment>,
}

impl Queues {
    fn count_finished(&mut self) -> usize {
        let Some(ll2) = &mut self.ll2 else {
            return self.finished;
        };
        while self.finished < self.posted && ll2.tx.poll() {
            self.finished += 1;
        }
        // Datagrams may be lost, and a sender would wait for ever for these.
        if ll2.state() == Ll2State::Stopped && !self.keeps_unsent {
            self.finished = self.posted;
        }
        self.finished
    }

    fn running(&mut self) -> Option<&mut Ll2> {
        let ll2 = self.ll2.as_mut()?;
        (ll2.state() == Ll2State::Running).then_some(ll2)
    }

    /// Returns whether there are packets for the owner to poll, once the queue has stopped.
    fn set_state(&mut self, state: Ll2State) -> bool {
        self.ll2.iter_mut().for_each(|ll2| ll2.state = state);
        self.posted > self.polled && !self.keeps_unsent
    }

    fn commit(&mut self) {
        if let Some(ll2) = self.running() {
            ll2.rx.commit();
            ll2.tx.commit();
        }
    }

    /// Gives the waiting receive buffers to `ll2`, and leaves the last queue in its place.
    fn move_to(&mut self, ll2: &mut Option<Ll2>) -> Result {
        self.finished = self.posted;
        let rx = &mut ll2.as_mut().ok_or(EINVAL)?.rx;
        self.buffers
            .iter()
            .try_for_each(|buffer| rx.post(*buffer, 0))?;
        core::mem::swap(&mut self.ll2, ll2);
        self.commit();
        Ok(())
    }
}

/// An LL2 queue, as far as it outlasts the firmware.
#[pin_data]
pub(crate) struct Datagrams {
    #[pin]
    queues: SpinLockIrq<Queues>,
    /// A ring with a header for each packet in flight.
    headers: Coherent,
    /// The zeros that pad a payload to a multiple of four bytes.
    padding: Coherent,
    role: Role,
    send_depth: usize,
    receive_depth: usize,
    events: Arc<DatagramEvents>,
    _claim: Id,
    _own_buffers: Option<Arc<dyn Send + Sync>>,
}

/// Keeps the firmware serving a [`Datagrams`].
pub(crate) struct OpenDatagrams {
    running: Option<ll2::Connection<Arc<Datagrams>>>,
    datagrams: Arc<Datagrams>,
    function: Arc<Function>,
    _watch: Watch,
}

impl OpenDatagrams {
    /// Waits until the device has let go of the packets added so far, if need be by halting it.
    pub(crate) fn wait_sent(&self) {
        self.datagrams.commit();
        let (queues, hw) = (&self.datagrams.queues, &self.function.hw);
        let posted = queues.lock().posted;
        let is_stuck =
            || hw.wait(SEND_TIMEOUT, || queues.lock().count_finished() >= posted) == Err(ETIMEDOUT);
        // A peer can pause the port for as long as it likes; then the packets are thrown away.
        if is_stuck() && (self.function.mcp.drain_port().is_err() || is_stuck()) {
            let _ = hw.halt(fmt!("datagrams are not being sent"));
        }
    }
}

impl Drop for OpenDatagrams {
    fn drop(&mut self) {
        let datagrams = &self.datagrams;
        let set = |state| datagrams.queues.lock().set_state(state);
        set(Ll2State::Stopping);
        self.running = None;
        if set(Ll2State::Stopped) {
            (datagrams.events)(Sent);
        }
    }
}

impl Datagrams {
    /// `claim` keeps others from opening the same service until this queue is gone.
    pub(crate) fn new(
        dma: &Domain,
        claim: Id,
        spec: DatagramSpec,
        events: Arc<DatagramEvents>,
    ) -> Result<Arc<Self>> {
        let (send_depth, receive_depth) = (spec.send_depth.into(), spec.receive_depth.into());
        let queues = Queues {
            ll2: None,
            keeps_unsent: false,
            posted: 0,
            finished: 0,
            polled: 0,
            buffers: Fifo::new(receive_depth)?,
        };
        let datagrams = try_pin_init!(Self {
            queues <- new_spinlock_irq!(queues),
            headers: dma.alloc(send_depth * DATAGRAM_MAX_HEADER)?,
            padding: dma.alloc(size_of::<u32>())?,
            role: match spec.service {
                DatagramService::Gsi => Role::Gsi,
                DatagramService::Ud => Role::Ud,
            },
            send_depth,
            receive_depth,
            events,
            _claim: claim, _own_buffers: spec.own_buffers,
        });
        Arc::pin_init(datagrams, GFP_KERNEL)
    }

    /// Opens an LL2 queue for it on `function`.
    pub(crate) fn open(this: &Arc<Self>, function: &Arc<Function>) -> Result<OpenDatagrams> {
        let hw = &function.hw;
        let [on_halt, on_receive, on_send] = [(); 3].map(|()| this.events.clone());
        let watch = function.monitor.watch(move |change| {
            if change == Change::Halted {
                on_halt(Sent)
            }
        })?;
        let waiters = hw.clone();
        let sent = move || {
            waiters.wake();
            on_send(Sent)
        };
        let queue = ll2::Spec {
            role: this.role,
            mtu: MTU,
            tx_mtu: MTU,
            rx_buffers: this.receive_depth,
            tx_fragments: this.send_depth * (1 + TRAILING_FRAGMENTS),
            received: Arc::new(move || on_receive(Received), GFP_KERNEL)?,
            sent: Arc::new(sent, GFP_KERNEL)?,
        };
        let (running, rx, tx) = ll2::open(function, queue, this.clone())?;
        // Freeing either queue sleeps, so it happens outside the lock.
        let mut ll2 = Some(Ll2 {
            state: Ll2State::Running,
            hw: hw.clone(),
            rx,
            tx,
        });
        this.queues.lock().move_to(&mut ll2)?;
        Ok(OpenDatagrams {
            running: Some(running),
            datagrams: this.clone(),
            function: function.clone(),
            _watch: watch,
        })
    }

    /// From now on a packet that the device leaves behind never finishes.
    pub(crate) fn keep_unsent(&self) {
        self.queues.lock().keeps_unsent = true;
    }

    /// Puts in `list` the payload's fragments and what makes them a multiple of four bytes.
    fn padded<'a>(&self, payload: &[Fragment], list: &'a mut [Fragment]) -> Result<&'a [Fragment]> {
        let bytes = payload.iter().map(|piece| usize::from(piece.length));
        let padding = Fragment {
            address: self.padding.addr(),
            length: (bytes.sum::<usize>().wrapping_neg() % 4) as u16,
        };
        let mut count = 0;
        for piece in Iterator::chain(payload.iter(), [&padding]) {
            if piece.length != 0 {
                *list.get_mut(count).ok_or(EINVAL)? = *piece;
                count += 1;
            }
        }
        list.get(..count).ok_or(EINVAL)
    }
}

impl DatagramQueue for Datagrams {
    fn post_send(&self, packet: &DatagramPacket<'_>) -> Result {
        if packet.header.len() > DATAGRAM_MAX_HEADER {
            return Err(EINVAL);
        }
        let mut list = [Fragment::default(); TRAILING_FRAGMENTS];
        let rest = self.padded(packet.payload, &mut list)?;
        let flavor = match packet.flavor {
            RoceFlavor::V1 => CORE_ROCE,
            RoceFlavor::V2Ipv4 | RoceFlavor::V2Ipv6 => CORE_RROCE,
        };

        let mut queues = self.queues.lock();
        if queues.posted - queues.polled == self.send_depth {
            return Err(ENOMEM);
        }
        let offset = queues.posted % self.send_depth * DATAGRAM_MAX_HEADER;
        self.headers.write_bytes(offset, packet.header)?;
        let Some(ll2) = queues.running() else {
            queues.posted += 1;
            drop(queues);
            (self.events)(Dropped);
            return Ok(());
        };
        ll2.tx.push(&Packet {
            first: Fragment {
                address: self.headers.addr().offset(offset),
                length: packet.header.len() as u16,
            },
            rest,
            destination: if packet.loopback {
                Destination::Loopback(0)
            } else {
                Destination::Network
            },
            offloads: CORE_TX_BD_DATA_ROCE_FLAV.val(flavor.into())
                | CORE_TX_BD_DATA_IP_CSUM.flag(packet.flavor == RoceFlavor::V2Ipv4),
            header_length: 0,
        })?;
        queues.posted += 1;
        Ok(())
    }

    fn post_receive(&self, buffer: Fragment) -> Result {
        let mut queues = self.queues.lock();
        if queues.buffers.room() == 0 {
            return Err(ENOMEM);
        }
        if let Some(ll2) = queues.running() {
            ll2.rx.post(buffer, 0)?;
        }
        queues.buffers.push(buffer).map_err(|_| ENOMEM)
    }

    fn commit(&self) {
        self.queues.lock().commit();
    }

    fn poll_send(&self) -> bool {
        let mut queues = self.queues.lock();
        let finished = queues.count_finished() > queues.polled;
        queues.polled += usize::from(finished);
        finished
    }

    fn poll_receive(&self) -> Option<DatagramReceived> {
        let mut queues = self.queues.lock();
        // The UD queue's owner clears its buffers in a restart.
        if matches!(self.role, Role::Ud) {
            queues.running()?;
        }
        let rx = &mut queues.ll2.as_mut()?.rx;
        let packet = core::iter::from_fn(|| rx.poll()).find_map(|completion| match completion {
            Completion::Gsi(packet) => Some(packet),
            // Not a datagram, but it used up a buffer.
            Completion::Frame(_) => Some(DatagramReceived {
                truncated: true,
                ..Default::default()
            }),
            Completion::Notice(_) | Completion::Flush(_) => None,
        })?;
        queues.buffers.pop_front().map(|_| packet)
    }
}
