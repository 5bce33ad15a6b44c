// SPDX-License-Identifier: GPL-2.0-only

//! The LL2 queues behind the GSI QP and UD queue pairs.

use crate::{BusAddr, MacAddr, RoceFlavor};
use kernel::{prelude::*, sync::Arc};

/// The most header bytes in a packet.
pub const DATAGRAM_MAX_HEADER: usize = 128;

/// The most payload fragments in a packet.
pub const DATAGRAM_MAX_FRAGMENTS: usize = 4;

/// The most packets or buffers that either direction can hold.
pub const DATAGRAM_MAX_DEPTH: u16 = 4096;

/// Whose packets a queue receives. There is one queue for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatagramService {
    /// Those for the GSI QP (general services interface), which is QP 1 and carries management
    /// datagrams (MADs).
    Gsi,
    /// Those for any UD QP.
    Ud,
}

/// The queue to open.
pub struct DatagramSpec {
    /// Whose packets it receives.
    pub service: DatagramService,
    /// Packets sent and not yet polled: from 1 to [`DATAGRAM_MAX_DEPTH`].
    pub send_depth: u16,
    /// Buffers posted and not yet polled, likewise.
    pub receive_depth: u16,
    /// The receive buffers, if they are the RDMA driver's own. The queue keeps them while it runs.
    pub own_buffers: Option<Arc<dyn Send + Sync>>,
}

/// A piece of mapped memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fragment {
    /// Its first byte.
    pub address: BusAddr,
    /// Its length.
    pub length: u16,
}

/// A packet to send. It gets its padding, the ICRC and the IPv4 checksum on the way.
pub struct DatagramPacket<'a> {
    /// Everything from the Ethernet header to the DETH; it is copied.
    pub header: &'a [u8],
    /// The payload, which must stay mapped until the packet is polled.
    pub payload: &'a [Fragment],
    /// The network layer in `header`.
    pub flavor: RoceFlavor,
    /// Whether the packet is for this very port.
    pub loopback: bool,
}

/// A received packet. Its buffer holds 40 bytes for the network header, and then the payload.
#[derive(Clone, Copy, Debug, Default)]
pub struct DatagramReceived {
    /// The length that the device reports. Whether it counts the network header is not known.
    pub length: u16,
    /// Whether the buffer does not hold the packet.
    pub truncated: bool,
    /// The VLAN id and priority, or 0 for no tag.
    pub vlan_tci: u16,
    /// The sender's Ethernet address.
    pub source_mac: MacAddr,
    /// The sender's QP.
    pub source_qp: u32,
    /// The low half of the number of the QP that it is for.
    pub destination: u16,
}

/// What a queue has to poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatagramEvent {
    /// [`DatagramQueue::poll_send`] has something new.
    Sent,
    /// The same, but from inside [`DatagramQueue::post_send`], so the receiver must not poll.
    Dropped,
    /// [`DatagramQueue::poll_receive`] has something new.
    Received,
}

/// The receiver of a queue's events. It must not sleep, and may poll.
pub type DatagramEvents = dyn Fn(DatagramEvent) + Send + Sync;

/// A queue. Each direction finishes in posting order. No method sleeps.
pub trait DatagramQueue: Send + Sync {
    /// Adds a packet. Fails with `ENOMEM` if the queue is full.
    ///
    /// A packet that finds the firmware stopped, or that it leaves behind, counts as sent, as on a
    /// link that is down. `ib_cm` repeats a lost message, but never ends a connection after a
    /// refused one.
    fn post_send(&self, packet: &DatagramPacket<'_>) -> Result;

    /// Adds a receive buffer. Fails with `ENOMEM` if the queue is full.
    fn post_receive(&self, buffer: Fragment) -> Result;

    /// Tells the device of the packets and buffers added so far.
    fn commit(&self);

    /// Takes the oldest packet if it is finished, and says whether it was.
    fn poll_send(&self) -> bool;

    /// Takes the oldest buffer, if it is finished.
    fn poll_receive(&self) -> Option<DatagramReceived>;
}

/// The owner of a queue. Dropping it stops the queue.
pub trait DatagramHandle: Send + Sync {
    /// The queue.
    fn queue(&self) -> &dyn DatagramQueue;

    /// Waits until the device has let go of the packets added so far, if need be by halting it.
    fn wait_sent(&self);

    /// Makes the device let go of all packets and buffers. Later ones never finish.
    fn stop(&self);
}
