// SPDX-License-Identifier: GPL-2.0-only

//! The driver's side of the iWARP connection manager, `iw_cm`.
//!
//! `iw_cm` treats an event out of order as a fatal bug, and waits for ever for one that is owed. So
//! a driver reports through an [`IwConnection`], which knows what may come next.
//!
//! Verbs and events share only spinlocks here. A process that gets no CPU could hold a mutex, and
//! with it the events of every other connection.

mod accepts;
mod address;
mod alias;
mod connection;
mod listener;
mod port;
mod qps;

pub use address::IwRoute;
pub use connection::IwConnection;
pub use listener::{IwListen, IwListener, IwRequest};

use kbase::work::{Queue, Work, Worker};
use kernel::prelude::*;
use kernel::sync::atomic::Atomic;
use kernel::sync::{new_spinlock, new_spinlock_irq, Arc, SpinLock, SpinLockIrq};

use crate::device::{state, Transport};
use crate::{sys, DeviceConfig, Provider, Registration};

/// What one side states while connecting.
#[derive(Clone, Copy, Debug)]
pub struct IwOffer<'a> {
    /// Incoming reads in flight, seen from this host.
    pub ird: u32,
    /// Outgoing reads in flight, seen from this host.
    pub ord: u32,
    /// The consumer's private data. An event has room for 255 bytes, so a driver must refuse more.
    pub private_data: &'a [u8],
}

/// The verbs that an iWARP device adds. All may sleep.
///
/// The core closes a connection by moving its QP to `Sqd`, and aborts it with `Error`. Either must
/// lead to the connection's last event.
pub trait IwProvider: Provider {
    /// A listener, which stops when it is dropped.
    type Listener: Send + 'static;

    /// Starts to connect `qp`.
    fn connect(
        &self,
        qp: &Self::Qp,
        route: &IwRoute,
        offer: &IwOffer<'_>,
        connection: IwConnection,
    ) -> Result;

    /// Ends a QP's connection, and returns once its last event has been reported. Only that makes
    /// the core let go of a QP that is to be destroyed.
    fn abort(&self, qp: &Self::Qp);

    /// Starts to listen.
    fn listen(&self, spec: &IwListen, consumer: IwListener<Self>) -> Result<Self::Listener>;
}

/// What a device knows of its connections.
#[pin_data]
pub(crate) struct Tables<P: Provider> {
    #[pin]
    qps: SpinLockIrq<qps::Numbers>,
    #[pin]
    requests: SpinLock<listener::Requests<P>>,
    unclaimed: alias::Unclaimed,
    accepts: accepts::Accepts,
    sweep: Work,
    pub(crate) is_registered: Atomic<bool>,
}

impl<P: Provider> Tables<P> {
    /// Requests expire for as long as the worker lives.
    pub(crate) fn new() -> Result<(Arc<Self>, Worker)> {
        let sweep = Work::new(&Queue::for_reclaim(c"iw_requests")?)?;
        let unclaimed = alias::Unclaimed::new()?;
        let accepts = accepts::Accepts::new()?;
        let tables = pin_init!(Self {
            qps <- new_spinlock_irq!(qps::Numbers::new()),
            requests <- new_spinlock!(listener::Requests::new()),
            unclaimed,
            accepts,
            sweep,
            is_registered: Atomic::new(false),
        });
        let tables = Arc::<Self>::pin_init(tables, GFP_KERNEL)?;
        let worker = tables.sweep.attach(tables.clone())?;
        Ok((tables, worker))
    }
}

impl<P: IwProvider> Registration<P> {
    /// Registers an iWARP device. Verbs may be called before this returns.
    pub fn new_iwarp(config: &DeviceConfig<'_>, provider: P) -> Result<Self> {
        let transport = Transport {
            node_type: sys::RDMA_NODE_RNIC,
            core_caps: sys::RS_RDMA_PORT_IWARP,
            gids: 1,
            pkeys: 0,
            mad_size: 0,
        };
        Self::register(config, provider, transport, |ops| {
            ops.query_gid = Some(query_gid::<P>);
            qps::install::<P>(ops);
            connection::install::<P>(ops);
            listener::install::<P>(ops);
        })
    }
}

/// The only GID is the MAC address, padded with zeros.
///
/// # Safety
///
/// Only for the core to call, as `query_gid` of a device of `P`'s.
unsafe extern "C" fn query_gid<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
    _index: c_int,
    out: *mut sys::ib_gid,
) -> c_int {
    let mut raw = [0; 16];
    // SAFETY: The core passes one of `P`'s devices and an output for us to write.
    unsafe {
        raw[..6].copy_from_slice(&state::<P>(device).netdev.mac());
        out.write(sys::ib_gid { raw });
    }
    0
}

/// # Safety
///
/// `data` is null or readable for `len` bytes during `'a`.
unsafe fn private_data<'a>(data: *const c_void, len: usize) -> &'a [u8] {
    if data.is_null() {
        return &[];
    }
    // SAFETY: By the caller's promise.
    unsafe { core::slice::from_raw_parts(data.cast(), len) }
}

impl<'a> IwOffer<'a> {
    /// # Safety
    ///
    /// `params` is the argument of a verb that runs for all of `'a`.
    unsafe fn read(params: &sys::iw_cm_conn_param) -> Self {
        Self {
            ird: params.ird,
            ord: params.ord,
            // SAFETY: By the caller's promise.
            private_data: unsafe {
                private_data(params.private_data, params.private_data_len.into())
            },
        }
    }

    /// An event that points to the private data.
    fn event(&self, kind: sys::iw_cm_event_type, status: Result) -> sys::iw_cm_event {
        let clamp = |value: u32| u8::try_from(value).unwrap_or(u8::MAX);
        // SAFETY: The event is plain data, for which zero is valid.
        let mut event: sys::iw_cm_event = unsafe { core::mem::zeroed() };
        event.event = kind;
        event.status = status.err().map_or(0, Error::to_errno);
        (event.ird, event.ord) = (clamp(self.ird), clamp(self.ord));
        if !self.private_data.is_empty() {
            event.private_data = self.private_data.as_ptr().cast_mut().cast();
            event.private_data_len = self.private_data.len().try_into().unwrap_or(u8::MAX);
        }
        event
    }
}
