// SPDX-License-Identifier: GPL-2.0-only

//! The one LL2 queue of all UD queue pairs, and the job that sorts its packets.
//!
//! The firmware fills buffers in order, whichever QP a packet is for. So the queue has buffers of
//! its own, and each packet is copied from there. The adapter does that, since a consumer names its
//! buffers by bus address.

use super::{header, GRH_LEN};
use crate::adapter::Adapter;
use kbase::{
    dma::Coherent,
    fifo::Fifo,
    work::{Queue, Work, Worker},
};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::{Arc, Mutex, SpinLockIrq},
};
use qed_ops::{
    DatagramEvent, DatagramEvents, DatagramHandle, DatagramPacket, DatagramReceived,
    DatagramService, DatagramSpec, Fragment, QpNumber, RdmaOps,
};

/// Send requests of all QPs together.
const SEND_DEPTH: u16 = 1024;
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

struct Routes {
    /// By the low half of the QP's number.
    endpoints: RBTree<u16, Arc<UdRxQueue>>,
    /// The sender of each packet in the queue.
    senders: Fifo<Arc<UdRxQueue>>,
}

#[pin_data]
pub(super) struct UdDemux {
    ll2: KBox<dyn DatagramHandle>,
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
        let buffers = Arc::new(buffers, GFP_KERNEL)?;
        let routes = Routes {
            endpoints: RBTree::new(),
            senders: Fifo::new(SEND_DEPTH.into())?,
        };
        let spec = DatagramSpec {
            service: DatagramService::Ud,
            send_depth: SEND_DEPTH,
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
        for buffer in demux.buffers.iter() {
            demux.ll2.queue().post_receive(whole(buffer))?;
        }
        demux.commit();
        Ok(demux)
    }

    pub(super) fn add(&self, number: QpNumber, rx_queue: &Arc<UdRxQueue>) -> Result {
        let node = RBTreeNode::new(number.0 as u16, rx_queue.clone(), GFP_KERNEL)?;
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
            vacancy.fill(from.clone());
        }
        Ok(())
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

    fn next_sender(&self) -> Option<Arc<UdRxQueue>> {
        let mut routes = self.routes.lock();
        self.ll2
            .queue()
            .poll_send()
            .then(|| routes.senders.pop_front())?
    }

    /// Copies a packet to its QP. Without a QP or a receive request it is dropped.
    fn deliver(&self, mut packet: DatagramReceived, from: &Coherent) -> Option<()> {
        let endpoints = |routes: &Routes| routes.endpoints.get(&packet.destination).cloned();
        let rx_queue = endpoints(&self.routes.lock()).filter(|_| !packet.truncated)?;
        let payload_len = header::payload_len(&from.read(0).ok()?, packet.length)?;
        let len = GRH_LEN.checked_add(payload_len)?;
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
    fn sort_one(&self, next: &mut usize) -> Option<()> {
        let packet = self.ll2.queue().poll_receive()?;
        let buffer = self.buffers.get(*next)?;
        *next = next.wrapping_add(1).checked_rem(self.buffers.len())?;
        self.deliver(packet, buffer);
        // An IPv4 packet leaves the start of its buffer alone, where an old GRH would mislead. And
        // a packet may claim up to a GRH's length more than it has.
        let used = packet.length.saturating_add(GRH_LEN).min(BUFFER_LEN);
        buffer.fill(0, used.into(), 0).ok()?;
        self.ll2.queue().post_receive(whole(buffer)).ok()
    }

    /// The job. `next` is the buffer that the device fills next.
    ///
    /// Takes a queue's worth at most, so that it ends under any load. More come with an event.
    fn run(&self, next: &mut usize) {
        for rx_queue in (0..SEND_DEPTH).map_while(|_| self.next_sender()) {
            let mut rx = rx_queue.rx.lock();
            rx.sent = rx.sent.saturating_add(1);
            drop(rx);
            (rx_queue.events)(DatagramEvent::Sent);
        }
        if (0..BUFFERS).map_while(|_| self.sort_one(next)).count() > 0 {
            self.commit();
        }
    }
}

/// Fields drop in order: the job ends, and then the queue closes.
pub(crate) struct ActiveDemux {
    _worker: Worker,
    demux: Arc<UdDemux>,
    /// The part of [`SEND_DEPTH`] that no QP has been promised.
    free: u16,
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
    /// Fails with `ENOMEM` if other QPs have the room. `depth` is not zero.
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
                empty.insert(ActiveDemux {
                    _worker: demux
                        .work
                        .attach((demux.clone(), 0), |(demux, next)| demux.run(next))?,
                    demux,
                    free: SEND_DEPTH,
                })
            }
        };
        running.free = running.free.checked_sub(depth).ok_or(ENOMEM)?;
        let slot = slot.clone();
        Ok((Self { slot, depth }, running.demux.clone()))
    }
}

impl Drop for SendCredits {
    fn drop(&mut self) {
        self.slot.lock().take_if(|running| {
            running.free = running.free.saturating_add(self.depth);
            running.free == SEND_DEPTH
        });
    }
}
