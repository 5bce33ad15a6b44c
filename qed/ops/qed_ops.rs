// SPDX-License-Identifier: GPL-2.0-only

//! What the PCI driver offers to the RDMA driver: traits, plain types, and the PBL that both fill.
//!
//! Every firmware object is an owned handle, which holds the memory that the device may touch
//! through it. Dropping the handle destroys the object, may sleep, and only then lets go of that
//! memory. After that the object's event handler neither runs nor will run. If the firmware does
//! not answer, the device is halted first, so the promise holds then too.
//!
//! The firmware stops at a recovery or a reload, and then starts again. DPIs and
//! domains are only numbers, and stay valid. Kernel keys, lasting CQs and SRQs, LL2 queues with
//! their receive buffers, UD QPs and listeners are made again under the same numbers. Every other
//! object is dead from then on: it keeps its number until it is dropped, and using it fails with
//! `EIO`. So does creating an object while the firmware is stopped.
//!
//! Methods may sleep unless they say otherwise.

#![forbid(unsafe_code)]

mod datagram;
mod device;
mod iwarp;
mod memory;
mod pbl;
mod qp;
mod queue;

pub use datagram::*;
pub use device::*;
pub use iwarp::*;
pub use memory::*;
pub use pbl::*;
pub use qp::*;
pub use queue::*;

pub use kbase::{
    dma::{BusAddr, Domain},
    netdev::NetDevRef,
    rdma::{ConnParams, ListenSpec, QpEvent, QpState, RoceFlavor, Route, SrqEvent, Traffic},
};

use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, auxiliary, prelude::*, sync::Arc};

/// The module half of the auxiliary device's name.
pub const AUX_MODULE: &CStr = c"qed_rs";
/// The function half of the auxiliary device's name.
pub const AUX_NAME: &CStr = c"rdma";

/// An Ethernet address, in wire order.
pub type MacAddr = [u8; 6];

/// An object of which its user needs only the number or the address. Dropping it destroys the
/// object.
pub struct Owned<I> {
    /// The number.
    pub id: I,
    _object: KBox<dyn Send + Sync>,
}

impl<I> Owned<I> {
    /// Charged to the current task.
    pub fn new(id: I, object: impl Send + Sync + 'static) -> Result<Self> {
        let _object = KBox::new(object, GFP_KERNEL_ACCOUNT)?;
        Ok(Self { id, _object })
    }
}

/// The registration data of the auxiliary device.
pub struct Payload {
    /// The RDMA side of the PCI function.
    pub function: Arc<dyn RdmaFunction>,
}

/// Returns the function behind an auxiliary device.
///
/// This is the RDMA driver's only way in, and a direct call on purpose. The symbol's name holds a
/// hash of this crate's sources, so a module built against other traits fails to load instead of
/// calling through a vtable that it misreads.
#[inline(never)]
pub fn function_of(
    adev: &auxiliary::Device<kernel::device::Bound>,
) -> Result<Arc<dyn RdmaFunction>> {
    let payload = kbase::auxiliary::data::<Payload>(adev)?;
    Ok(payload.function.clone())
}

/// A PCI function that can do RDMA.
pub trait RdmaFunction: Send + Sync {
    /// Starts the RDMA firmware. Fails with `EBUSY` until the last result has been stopped.
    fn start(&self) -> Result<Arc<dyn RdmaOps>>;
}

/// The RDMA side of one port, over all runs of its firmware.
pub trait RdmaOps: IwarpOps {
    /// Limits and identity. They do not change.
    fn attributes(&self) -> &DeviceAttributes;

    /// The link's speed in Mbit/s, or `None` while the firmware takes no verbs.
    fn speed(&self) -> Option<u32>;

    /// Sets the receiver of port events, which runs until [`RdmaOps::stop`] returns.
    fn set_port_events(&self, events: Arc<PortEvents>);

    /// Ends the probe. Fails with `EIO` if consumers could not make all their objects during it.
    fn confirm_registration(&self) -> Result;

    /// Where to allocate memory that the device will use.
    fn dma(&self) -> &Domain;

    /// The port's network device.
    fn netdev(&self) -> &NetDevRef;

    /// Takes a DPI. The RDMA driver takes the first for kernel consumers.
    fn alloc_dpi(&self) -> Result<Dpi>;

    /// Takes a protection domain.
    fn alloc_pd(&self) -> Result<Owned<PdId>>;

    /// Takes an XRC domain.
    fn alloc_xrcd(&self) -> Result<Owned<XrcdId>>;

    /// Takes a key and tells the firmware what it stands for.
    fn register_memory(&self, spec: MemorySpec) -> Result<Owned<MemoryKey>>;

    /// Creates a completion queue.
    fn create_cq(&self, spec: CqSpec, events: Arc<dyn CqEvents>) -> Result<Owned<CqId>>;

    /// Creates a shared receive queue.
    fn create_srq(&self, spec: SrqSpec, events: Arc<dyn SrqEvents>) -> Result<KBox<dyn Srq>>;

    /// Creates a queue pair, in the reset state.
    fn create_qp(&self, spec: QpSpec, events: Arc<dyn QpEvents>) -> Result<Arc<dyn Qp>>;

    /// Creates a UD queue pair. RoCE only. A restart makes a `lasting` one again.
    fn create_ud_qp(&self, lasting: bool) -> Result<Owned<QpNumber>>;

    /// Opens an LL2 queue. RoCE only, and one at a time for each service.
    fn open_datagrams(
        &self,
        spec: DatagramSpec,
        events: Arc<DatagramEvents>,
    ) -> Result<KBox<dyn DatagramHandle>>;

    /// Has the adapter copy `len` bytes of mapped memory. All three values are multiples of four.
    fn copy(&self, from: BusAddr, to: BusAddr, len: u16) -> Result;

    /// Reads the port's RDMA traffic counters.
    fn traffic(&self) -> Traffic;

    /// Gives the name and value of each of the port's counters, always in the same order.
    fn counters(&self, visit: &mut dyn FnMut(&'static CStr, u64));

    /// Stops the firmware for good, and releases its interrupts.
    fn stop(&self);
}
