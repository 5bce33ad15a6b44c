// SPDX-License-Identifier: GPL-2.0-only

//! The one LL2 queue of all UD queue pairs, and the job that sorts its packets.
//!
//! The firmware fills buffers in order, whichever QP a packet is for. So the queue has buffers of
//! its own, and each packet is copied from there. For a kernel consumer the adapter does that, since
//! it names its buffers by bus address.
//!
//! Processes send through buffers of the queue's too, a packet each in turn.

use super::{
    header::{self, Datagram, Header},
    rings::UserRings,
    GRH_LEN,
};
use crate::adapter::{Adapter, Restartable};
use kbase::{
    dma::Coherent,
    fifo::Fifo,
    registry::Registered,
    work::{Queue, Work, Worker},
};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::{Arc, Mutex, SpinLockIrq},
};
use krdma::Mtu;
use qed_ops::{
    DatagramEvent, DatagramEvents, DatagramHandle, DatagramPacket, DatagramReceived,
    DatagramService, DatagramSpec, Fragment, Path, QpNumber, RdmaOps,
};
use qed_queue::ud;

/// Send requests of all kernel consumers' QPs together.
const SEND_DEPTH: u16 = 1024;
/// Packets of all processes that can be in flight beside those.
const USER_DEPTH: u16 = 64;
/// Packets that can wait to be sorted.
const BUFFERS: u16 = 128;
const BUFFER_LEN: u16 = GRH_LEN + 4096;
/// The adapter copies whole, aligned words.
pub(super) const COPY_UNIT: u16 = 4;

/// What passes between one QP and the demux.
pub(super) struct UdRxState {
    /// Whether packets go in and out.
    pub(super) open: bool,
    pub(super) buffers: Fifo<Fragment>,
    pub(super) received: Fifo<DatagramReceived>,
    /// Packets that the device has finished and the QP has not polled.
    pub(super) sent: usize,
}

#[pin_data]
pub(super) struct UdRxQueue {
    events: Arc<DatagramEvents>,
    #[pin]
    pub(super) rx: SpinLockIrq<UdRxState>,
}

impl UdRxQueue {
    pub(super) fn new(depth: u16, events: Arc<DatagramEvents>) -> Result<Arc<Self>> {
        let rx = UdRxState {
            open: false,
            buffers: Fifo::new(depth.into())?,
            received: Fifo::new(depth.into())?,
            sent: 0,
        };
        let rx_queue = pin_init!(Self {
            events,
            rx <- new_spinlock_irq!(rx),
        });
        Arc::pin_init(rx_queue, GFP_KERNEL)
    }
}

/// Where a QP's packets go.
#[derive(Clone)]
pub(super) enum Endpoint {
    Kernel(Arc<UdRxQueue>),
    User(Arc<UserRings>),
}

/// What only the job uses.
#[derive(Default)]
struct Progress {
    /// The buffers that the device fills next, and that a process's packet goes into next.
    next_receive: usize,
    next_send: usize,
    /// Packets of processes that the device has not finished.
    in_flight: u16,
}

struct Routes {
    /// By the low half of the QP's number.
    endpoints: RBTree<u16, Endpoint>,
    /// The sender of each packet in the queue, or `None` for a process.
    senders: Fifo<Option<Arc<UdRxQueue>>>,
    /// The processes' QPs that have packets to send.
    turns: Fifo<Arc<UserRings>>,
}

#[pin_data]
pub(super) struct UdDemux {
    ll2: KBox<dyn DatagramHandle>,
    /// [`BUFFERS`] to receive in, and then [`USER_DEPTH`] to send from.
    buffers: Arc<KVec<Coherent>>,

    ops: Arc<dyn RdmaOps>,
    work: Work,
    #[pin]
    routes: SpinLockIrq<Routes>,
}

fn whole(buffer: &Coherent) -> Fragment {
    Fragment {
        address: buffer.addr(),
        length: BUFFER_LEN,
    }
}

impl UdDemux {
    fn new(ops: &Arc<dyn RdmaOps>) -> Result<Arc<Self>> {
        let mut buffers = KVec::new();
        for _ in 0..BUFFERS {
            buffers.push(ops.dma().alloc(BUFFER_LEN.into())?, GFP_KERNEL)?;
        }
        for _ in 0..USER_DEPTH {
            buffers.push(ops.dma().alloc(ud::MAX_MTU)?, GFP_KERNEL)?;
        }
        let buffers = Arc::new(buffers, GFP_KERNEL)?;
        let routes = Routes {
            endpoints: RBTree::new(),
            senders: Fifo::new((SEND_DEPTH + USER_DEPTH).into())?,
            turns: Fifo::new((ops.attributes().max_qp as usize).saturating_add(1))?,
        };
        let spec = DatagramSpec {
            service: DatagramService::Ud,
            send_depth: SEND_DEPTH + USER_DEPTH,
            receive_depth: BUFFERS,
            own_buffers: Some(buffers.clone()),
        };
        let work = Work::new(&Queue::for_reclaim(c"qedr_rs_ud")?)?;
        let trigger = work.clone();
        let ll2 = ops.open_datagrams(spec, Arc::new(move |_| trigger.schedule(), GFP_KERNEL)?)?;
        let demux = pin_init!(Self { ll2,
            buffers,

            ops: ops.clone(),
            work,
            routes <- new_spinlock_irq!(routes),
        });
        let demux = Arc::<Self>::pin_init(demux, GFP_KERNEL)?;
        for buffer in demux.buffers.iter().take(BUFFERS.into()) {
            demux.ll2.queue().post_receive(whole(buffer))?;
        }
        demux.commit();
        Ok(demux)
    }

    pub(super) fn add(&self, number: QpNumber, endpoint: Endpoint) -> Result {
        let node = RBTreeNode::new(number.0 as u16, endpoint, GFP_KERNEL)?;
        self.routes.lock().endpoints.insert(node);
        Ok(())
    }

    pub(super) fn remove(&self, number: QpNumber) {
        let node = self.routes.lock().endpoints.remove_node(&(number.0 as u16));
        drop(node);
    }

    /// Adds a packet, unless the RX queue has been closed: its QP is about to flush the request.
    pub(super) fn post_send(&self, from: &Arc<UdRxQueue>, packet: &DatagramPacket<'_>) -> Result {
        let mut routes = self.routes.lock();
        if from.rx.lock().open {
            let vacancy = routes.senders.vacancy()?;
            self.ll2.queue().post_send(packet)?;
            vacancy.fill(Some(from.clone()));
        }
        Ok(())
    }

    /// Gives a process's QP a turn to send.
    pub(super) fn enqueue(&self, rings: &Arc<UserRings>) -> Result {
        let turns = &mut self.routes.lock().turns;
        // The last place is for the QP whose turn it is now.
        if turns.room() < 2 {
            return Err(ENOMEM);
        }
        turns.vacancy()?.fill(rings.clone());
        self.work.schedule();
        Ok(())
    }

    /// Takes a closed QP out of the turns, where it would keep its DPI while the port is paused.
    pub(super) fn dequeue(&self, closed: &Arc<UserRings>) {
        let turns = &mut self.routes.lock().turns;
        for _ in 0..turns.len() {
            if let Some(other) = turns
                .pop_front()
                .filter(|rings| !Arc::ptr_eq(rings, closed))
            {
                _ = turns.push(other);
            }
        }
    }

    fn send_copy(
        &self,
        progress: &mut Progress,
        path: &Path,
        datagram: &Datagram,
        words: &[u64],
    ) -> Result {
        let length = datagram.payload_len;
        kbase::debug::at_most(
            "a datagram's length",
            length,
            Mtu::for_ethernet(self.ops.netdev().mtu()).bytes(),
        )?;
        let index = progress.next_send.wrapping_add(BUFFERS.into());
        let buffer = self.buffers.get(index).ok_or(EINVAL)?;
        buffer.write_bytes(0, words.as_bytes().get(..length.into()).ok_or(EINVAL)?)?;
        let (header, address) = (Header::new(path, datagram)?, buffer.addr());

        let mut routes = self.routes.lock();
        let vacancy = routes.senders.vacancy()?;
        self.ll2
            .queue()
            .post_send(&header.packet(path, &[Fragment { address, length }]))?;
        vacancy.fill(None);
        progress.next_send = progress
            .next_send
            .wrapping_add(1)
            .checked_rem(USER_DEPTH.into())
            .unwrap_or(0);
        progress.in_flight = progress.in_flight.saturating_add(1);
        Ok(())
    }

    /// Gives the next process its turn. Returns `None` if there is none, or no buffer for it.
    fn send_one(&self, progress: &mut Progress, scratch: &mut [u64]) -> Option<()> {
        (progress.in_flight < USER_DEPTH).then_some(())?;
        let rings = self.routes.lock().turns.pop_front()?;
        let send =
            |path: &_, datagram: &_, words: &_| self.send_copy(progress, path, datagram, words);
        if rings.send_next(scratch, send) {
            // `enqueue` has left room.
            let refused = self.routes.lock().turns.push(rings);
            drop(refused);
        }
        Some(())
    }

    pub(super) fn commit(&self) {
        self.ll2.queue().commit();
    }

    /// Lets no more packets into or out of `rx_queue`. Some may be under way until
    /// [`Self::wait_idle`].
    pub(super) fn close(&self, rx_queue: &UdRxQueue) {
        let _no_post_under_way = self.routes.lock();
        rx_queue.rx.lock().open = false;
    }

    /// Waits until the packets that are being sent or copied now have reached their QPs' queues.
    pub(super) fn wait_idle(&self) {
        self.ll2.wait_sent();
        self.work.schedule();
        self.work.flush();
    }

    fn next_sender(&self) -> Option<Option<Arc<UdRxQueue>>> {
        let mut routes = self.routes.lock();
        self.ll2
            .queue()
            .poll_send()
            .then(|| routes.senders.pop_front())?
    }

    /// Copies a packet to its QP. Without a QP or a receive request it is dropped.
    fn deliver(
        &self,
        mut packet: DatagramReceived,
        from: &Coherent,
        scratch: &mut [u64],
    ) -> Option<()> {
        let endpoints = |routes: &Routes| routes.endpoints.get(&packet.destination).cloned();
        let endpoint = endpoints(&self.routes.lock()).filter(|_| !packet.truncated)?;
        let payload_len = header::payload_len(&from.read(0).ok()?, packet.length)?;
        let len = GRH_LEN.checked_add(payload_len)?;
        let rx_queue = match endpoint {
            Endpoint::Kernel(rx_queue) => rx_queue,
            Endpoint::User(rings) => {
                // The rest of the last word must not keep what was in another QP's packet.
                let words = scratch.get_mut(..usize::from(len).div_ceil(size_of::<u64>()))?;
                *words.last_mut()? = 0;
                from.read_bytes(0, words.as_mut_bytes().get_mut(..len.into())?)
                    .ok()?;
                return rings.deliver(packet.source_qp, len, words);
            }
        };
        let padding = len.wrapping_neg() % COPY_UNIT;
        let words = len.checked_add(padding)?;
        // What is there may be left from another QP's packet.
        from.fill(len.into(), padding.into(), 0).ok()?;

        let rx = rx_queue.rx.lock();
        let to = *rx.buffers.get(0).filter(|_| rx.open)?;
        drop(rx);
        packet.length = payload_len;
        packet.truncated = words > to.length;
        if !packet.truncated {
            // This fails if the firmware has stopped. The request then waits for another packet.
            self.ops.copy(from.addr(), to.address, words).ok()?;
        }
        let mut rx = rx_queue.rx.lock();
        rx.buffers.pop_front()?;
        rx.received.vacancy().ok()?.fill(packet);
        drop(rx);
        (rx_queue.events)(DatagramEvent::Received);
        Some(())
    }

    /// Sorts the oldest packet and gives its buffer back. Returns `None` if there was none.
    fn sort_one(&self, next: &mut usize, scratch: &mut [u64]) -> Option<()> {
        let packet = self.ll2.queue().poll_receive()?;
        let buffer = self.buffers.get(*next)?;
        *next = next.wrapping_add(1).checked_rem(BUFFERS.into())?;
        self.deliver(packet, buffer, scratch);
        // An IPv4 packet leaves the start of its buffer alone, where an old GRH would mislead. And
        // a packet may claim up to a GRH's length more than it has.
        let used = match packet.truncated {
            true => BUFFER_LEN,
            false => packet.length.saturating_add(GRH_LEN).min(BUFFER_LEN),
        };
        buffer.fill(0, used.into(), 0).ok()?;
        self.ll2.queue().post_receive(whole(buffer)).ok()
    }

    /// The job. `scratch` holds a packet on its way to or from a process.
    ///
    /// Takes a queue's worth at most, so that it ends under any load. More come with an event.
    fn run(&self, progress: &mut Progress, scratch: &mut [u64]) {
        for sender in (0..SEND_DEPTH + USER_DEPTH).map_while(|_| self.next_sender()) {
            let Some(rx_queue) = sender else {
                progress.in_flight = progress.in_flight.saturating_sub(1);
                continue;
            };
            let mut rx = rx_queue.rx.lock();
            rx.sent = rx.sent.saturating_add(1);
            drop(rx);
            (rx_queue.events)(DatagramEvent::Sent);
        }
        let sorted = (0..BUFFERS)
            .map_while(|_| self.sort_one(&mut progress.next_receive, scratch))
            .count();
        let turns = (0..USER_DEPTH)
            .map_while(|_| self.send_one(progress, scratch))
            .count();
        if sorted > 0 || turns > 0 {
            self.commit();
        }
        // Requests that were refused bring no event.
        if turns == usize::from(USER_DEPTH) {
            self.work.schedule();
        }
    }
}

impl Restartable for UdDemux {
    /// A buffer that was filled but never completed is posted again, and must be as blank as the rest.
    fn rewind(&self) {
        for buffer in self.buffers.iter().take(BUFFERS.into()) {
            _ = buffer.fill(0, BUFFER_LEN.into(), 0);
        }
    }
}

/// Fields drop in order: the job ends, and then the queue closes.
pub(crate) struct ActiveDemux {
    _worker: Worker,
    _registered: Registered<dyn Restartable>,
    demux: Arc<UdDemux>,
    /// The part of [`SEND_DEPTH`] that no QP has been promised.
    free: u16,
    /// How many [`SendCredits`] there are.
    users: usize,
}

/// Holds a port's demux for as long as the port has a UD QP.
pub(crate) type UdDemuxSlot = Mutex<Option<ActiveDemux>>;

/// Room in the demux for a number of packets. Dropping the last of these closes the demux, so drop
/// other references to the demux first.
pub(super) struct SendCredits {
    slot: Arc<UdDemuxSlot>,
    depth: u16,
}

impl SendCredits {
    /// Fails with `ENOMEM` if other QPs have the room. A process's QP needs none.
    pub(super) fn take(
        adapter: &Adapter,
        slot: &Arc<UdDemuxSlot>,
        depth: u16,
    ) -> Result<(Self, Arc<UdDemux>)> {
        kbase::debug::at_most("max_send_wr", depth, SEND_DEPTH)?;
        let mut guard = slot.lock();
        let running = match &mut *guard {
            Some(running) => running,
            empty => {
                let demux = UdDemux::new(&adapter.ops)?;
                let scratch = KVVec::from_elem(0, ud::MAX_WORDS, GFP_KERNEL)?;
                let job = (demux.clone(), Progress::default(), scratch);
                empty.insert(ActiveDemux {
                    _worker: demux.work.attach(job, |(demux, progress, scratch)| {
                        demux.run(progress, scratch)
                    })?,
                    _registered: adapter.datagram_queues.add(demux.clone(), GFP_KERNEL)?,
                    demux,
                    free: SEND_DEPTH,
                    users: 0,
                })
            }
        };
        running.free = running.free.checked_sub(depth).ok_or(ENOMEM)?;
        running.users = running.users.saturating_add(1);
        let slot = slot.clone();
        Ok((Self { slot, depth }, running.demux.clone()))
    }
}

impl Drop for SendCredits {
    fn drop(&mut self) {
        self.slot.lock().take_if(|running| {
            running.free = running.free.saturating_add(self.depth);
            running.users = running.users.saturating_sub(1);
            if running.users == 0 {
                // A process has been told that its last packets are sent.
                running.demux.wait_idle();
            }
            running.users == 0
        });
    }
}
