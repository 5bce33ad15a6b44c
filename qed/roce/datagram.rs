// SPDX-License-Identifier: GPL-2.0-only

//! The LL2 queues that carry the datagrams of QP 1 and of UD queue pairs.

use crate::{
    function::Function,
    hw::Hw,
    ids::Id,
    ll2::{self, Completion, Destination, Packet, Role, Rx, Tx},
};
use kbase::dma::Coherent;
use kernel::{
    new_mutex, new_spinlock_irq,
    prelude::*,
    sync::{Arc, Mutex, SpinLockIrq},
    time::Delta,
};
use qed_hsi::ll2::{CORE_ROCE, CORE_RROCE, CORE_TX_BD_DATA_IP_CSUM, CORE_TX_BD_DATA_ROCE_FLAV};
use qed_ops::*;

/// The largest path MTU with its headers, so that a queue outlasts changes of the link's MTU.
const MTU: u16 = 4096 + DATAGRAM_MAX_HEADER as u16;
/// A payload's fragments and its padding.
const TRAILING_FRAGMENTS: usize = DATAGRAM_MAX_FRAGMENTS + 1;
const SEND_TIMEOUT: Delta = Delta::from_secs(10);

struct Notifier {
    events: Arc<dyn DatagramEvents>,
    hw: Arc<Hw>,
}

impl ll2::Progress for Notifier {
    fn received(&self) {
        self.events.received();
    }

    fn sent(&self) {
        self.hw.wake();
        self.events.sent();
    }
}

struct Queues {
    /// Whether doorbells may reach the device.
    running: bool,
    rx: Rx,
    tx: Tx,
    /// Packets so far that were posted, that the device has finished, and that were polled.
    posted: usize,
    finished: usize,
    polled: usize,
}

impl Queues {
    fn count_finished(&mut self) -> usize {
        while self.tx.poll() {
            self.finished += 1;
        }
        self.finished
    }
}

/// An open queue.
#[pin_data]
pub(crate) struct Datagrams {
    /// Comes first, so that the device has stopped when the rest goes.
    #[pin]
    running: Mutex<Option<ll2::Running>>,
    #[pin]
    queues: SpinLockIrq<Queues>,
    /// A ring with a header for each packet in flight.
    headers: Coherent,
    /// Zeros.
    padding: Coherent,
    send_depth: usize,
    hw: Arc<Hw>,
    _claim: Id,
}

/// The queue as the RDMA driver holds it.
struct Handle(Pin<KBox<Datagrams>>);

impl Datagrams {
    /// Opens the queue. `claim` stands for the right to, and is kept until the queue is gone.
    pub(crate) fn open(
        function: &Arc<Function>,
        claim: Id,
        spec: &DatagramSpec,
        events: Arc<dyn DatagramEvents>,
    ) -> Result<impl DatagramQueue> {
        let depths = 1..=DATAGRAM_MAX_DEPTH;
        if !depths.contains(&spec.send_depth) || !depths.contains(&spec.receive_depth) {
            return Err(EINVAL);
        }
        let (hw, send_depth) = (function.hw.clone(), usize::from(spec.send_depth));
        let headers = hw.dma.alloc(send_depth * DATAGRAM_MAX_HEADER)?;
        let padding = hw.dma.alloc(size_of::<u32>())?;
        let notifier = Notifier {
            events,
            hw: hw.clone(),
        };
        let queue = ll2::Spec {
            role: match spec.service {
                DatagramService::Gsi => Role::Gsi,
                DatagramService::Ud => Role::Ud,
            },
            mtu: MTU,
            tx_mtu: MTU,
            rx_buffers: spec.receive_depth.into(),
            tx_fragments: send_depth * (1 + TRAILING_FRAGMENTS),
            progress: Arc::new(notifier, GFP_KERNEL)?,
        };
        let (running, rx, tx) = ll2::open(function, queue)?;
        let datagrams = pin_init!(Self {
            running <- new_mutex!(Some(running)),
            queues <- new_spinlock_irq!(Queues {
                running: true,
                rx,
                tx,
                posted: 0,
                finished: 0,
                polled: 0,
            }),
            headers,
            padding,
            send_depth,
            hw,
            _claim: claim,
        });
        KBox::pin_init(datagrams, GFP_KERNEL).map(Handle)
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

impl DatagramQueue for Handle {
    fn post_send(&self, packet: &DatagramPacket<'_>) -> Result {
        let this = &self.0;
        if packet.header.len() > DATAGRAM_MAX_HEADER {
            return Err(EINVAL);
        }
        let mut list = [Fragment::default(); TRAILING_FRAGMENTS];
        let rest = this.padded(packet.payload, &mut list)?;
        let flavor = match packet.flavor {
            RoceFlavor::V1 => CORE_ROCE,
            RoceFlavor::V2Ipv4 | RoceFlavor::V2Ipv6 => CORE_RROCE,
        };

        let mut queues = this.queues.lock();
        if queues.posted - queues.polled == this.send_depth {
            return Err(ENOMEM);
        }
        let offset = queues.posted % this.send_depth * DATAGRAM_MAX_HEADER;
        this.headers.write_bytes(offset, packet.header)?;
        queues.tx.push(&Packet {
            first: Fragment {
                address: this.headers.addr().offset(offset),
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
        self.0.queues.lock().rx.post(buffer, 0)
    }

    fn commit(&self) {
        let mut queues = self.0.queues.lock();
        if queues.running {
            queues.rx.commit();
            queues.tx.commit();
        }
    }

    fn poll_send(&self) -> bool {
        let mut queues = self.0.queues.lock();
        let finished = queues.count_finished() > queues.polled;
        queues.polled += usize::from(finished);
        finished
    }

    fn poll_receive(&self) -> Option<DatagramReceived> {
        let mut queues = self.0.queues.lock();
        core::iter::from_fn(|| queues.rx.poll()).find_map(|completion| match completion {
            Completion::Gsi(packet) => Some(packet),
            // Not a datagram, but it used up a buffer.
            Completion::Frame(_) => Some(DatagramReceived {
                truncated: true,
                ..Default::default()
            }),
            Completion::Notice(_) | Completion::Flush(_) => None,
        })
    }

    fn wait_sent(&self) {
        self.commit();
        let (queues, hw) = (&self.0.queues, &self.0.hw);
        let posted = queues.lock().posted;
        if hw.wait(SEND_TIMEOUT, || queues.lock().count_finished() >= posted) == Err(ETIMEDOUT) {
            let _ = hw.halt(fmt!("datagrams are not being sent"));
        }
    }

    fn stop(&self) {
        let mut running = self.0.running.lock();
        self.0.queues.lock().running = false;
        *running = None;
    }
}
