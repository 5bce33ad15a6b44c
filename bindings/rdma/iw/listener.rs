// SPDX-License-Identifier: GPL-2.0-only

//! Listeners, and the requests that they report.
//!
//! The core drops a request without a word if it has no memory for it, or if the listener closes
//! while it is on its way. One that has arrived may wait for a process that has stopped. So requests
//! are kept by number, and refused once they have been left for a while.

use core::net::SocketAddr;

use kbase::netdev::TcpListener;
use kbase::work::Job;
use kernel::error::to_result;
use kernel::prelude::*;
use kernel::rbtree::{RBTree, RBTreeNodeReservation};
use kernel::sync::atomic::Relaxed;
use kernel::sync::Arc;
use kernel::time::{Delta, Instant, Monotonic};

use super::alias::Alias;
use super::connection::Side;
use super::port::ReservedPort;
use super::{address, private_data, qps, IwConnection, IwOffer, IwProvider, Tables};
use crate::device::{state, DeviceState};
use crate::object::{errno, Owner, Revocable};
use crate::{sys, Provider};

/// Longer than a peer waits for an MPA reply.
const LIFETIME: Delta = Delta::from_secs(20);

/// Where to listen.
#[derive(Clone, Copy, Debug)]
pub struct IwListen {
    /// The address, which may be unspecified, and the port on the wire.
    pub local: SocketAddr,
    /// Whether `::` leaves IPv4 alone.
    pub is_afonly: bool,
    /// Whether it takes the SYNs that the host's TCP listens for too.
    pub hides_tcp: bool,
    /// The VLAN id and priority of a specific address, or 0 for no tag.
    pub vlan_tci: u16,
    /// The TOS or traffic class of accepted connections.
    pub tos: u8,
    /// The most requests that may wait for an answer.
    pub backlog: u32,
}

/// A peer's wish to connect. At most one method is called; dropping it unanswered must refuse it.
pub trait IwRequest<P: Provider>: Send {
    /// Accepts on `qp`.
    fn accept(&self, qp: &P::Qp, offer: &IwOffer<'_>, connection: IwConnection) -> Result;

    /// Rejects.
    fn reject(&self, private_data: &[u8]) -> Result;
}

struct Pending<P: Provider> {
    request: KBox<dyn IwRequest<P>>,
    since: Instant<Monotonic>,
}

/// The requests that wait for an answer, oldest first. The core holds a request's key as its
/// `provider_data`.
pub(super) struct Requests<P: Provider> {
    pending: RBTree<usize, Pending<P>>,
    last_key: usize,
}

impl<P: Provider> Requests<P> {
    pub(super) fn new() -> Self {
        Self {
            pending: RBTree::new(),
            last_key: 0,
        }
    }

    /// The oldest request's key, and how long it has left.
    fn oldest(&self) -> Option<(usize, Delta)> {
        let (&key, pending) = self.pending.iter().next()?;
        Some((key, LIFETIME - pending.since.elapsed()))
    }
}

/// Requests are dropped outside the lock, since that calls the driver.
impl<P: Provider> Tables<P> {
    fn add_request(&self, request: KBox<dyn IwRequest<P>>) -> Result<usize> {
        let node = RBTreeNodeReservation::new(GFP_KERNEL)?;
        let since = Instant::now();
        let mut requests = self.requests.lock();
        let key = requests.last_key.wrapping_add(1);
        requests.last_key = key;
        let node = node.into_node(key, Pending { request, since });
        let is_oldest = requests.pending.is_empty();
        let replaced = requests.pending.insert(node);
        drop(requests);
        drop(replaced);
        if is_oldest {
            self.sweep.schedule_after(LIFETIME);
        }
        Ok(key)
    }

    fn take_request(&self, key: usize) -> Result<KBox<dyn IwRequest<P>>> {
        let pending = self.requests.lock().pending.remove(&key);
        Ok(pending.ok_or(ECONNABORTED)?.request)
    }
}

/// Refuses the requests that have expired.
impl<P: Provider> Job for Tables<P> {
    fn run(&self) {
        let oldest = || self.requests.lock().oldest();
        while let Some((key, left)) = oldest() {
            if left > Delta::ZERO {
                return self.sweep.schedule_after(left);
            }
            drop(self.take_request(key));
        }
    }
}

/// Reports requests to a listener's consumer, from process context.
pub struct IwListener<P: Provider> {
    id: Arc<Revocable<sys::iw_cm_id, ()>>,
    tables: Arc<Tables<P>>,
}

impl<P: Provider> IwListener<P> {
    /// A peer at `remote` asks for a connection to `local`.
    ///
    /// The request is dropped if the listener has closed, or its backlog is full.
    pub fn request(
        &self,
        request: KBox<dyn IwRequest<P>>,
        local: SocketAddr,
        remote: SocketAddr,
        offer: &IwOffer<'_>,
    ) {
        // This event, unlike the others, gives the depths as the peer sees them.
        let peers_view = IwOffer {
            ird: offer.ord,
            ord: offer.ird,
            ..*offer
        };
        let mut event = peers_view.event(sys::IW_CM_EVENT_CONNECT_REQUEST, Ok(()));
        address::write(local, &mut event.local_addr);
        address::write(remote, &mut event.remote_addr);
        self.id.with(|id| {
            let Ok(key) = self.tables.add_request(request) else {
                return;
            };
            event.provider_data = core::ptr::without_provenance_mut(key);
            // SAFETY: The reference keeps the id listening, and the core copies the private data.
            if unsafe { sys::rs_rdma_iw_report(id, &mut event) } != 0 {
                drop(self.tables.take_request(key));
            }
        });
    }
}

/// A listening id's `provider_data`. Fields drop in order: no request follows the first.
struct Listening<P: IwProvider> {
    _owner: Owner<sys::iw_cm_id, ()>,
    _driver: P::Listener,
    _port: ReservedPort,
}

pub(super) fn install<P: IwProvider>(ops: &mut sys::ib_device_ops) {
    ops.iw_create_listen = Some(listen::<P>);
    ops.iw_destroy_listen = Some(close::<P>);
    ops.iw_accept = Some(accept::<P>);
    ops.iw_reject = Some(reject::<P>);
}

/// # Safety
///
/// Only for the core to call, as `iw_create_listen` of a device of `P`'s.
unsafe extern "C" fn listen<P: IwProvider>(id: *mut sys::iw_cm_id, backlog: c_int) -> c_int {
    errno(|| {
        let mut vlan_tci = 0;
        // SAFETY: The core passes an id on one of `P`'s devices, which lives until we fail or until
        // `close`; both drop the owner.
        let (device, local, tos, owner) = unsafe {
            let device = state::<P>((*id).device);
            let netdev = device.netdev.as_ptr().cast();
            to_result(sys::rs_rdma_iw_listen_vlan(id, netdev, &mut vlan_tci))?;
            let local = address::read(&(*id).m_local_addr)?;
            (device, local, (*id).tos, Owner::new(id, ())?)
        };
        let service = device.netdev.tcp_listener(local, vlan_tci);
        // On a new device rdma_cm repeats anybody's wildcards, and gives the device up if one fails.
        let is_repeated = !device.iwarp.is_registered.load(Relaxed);
        // SAFETY: The shim only looks at the current task.
        let is_admin = !is_repeated && unsafe { sys::rs_rdma_iw_is_net_admin() };
        // The iSER target cannot be set up without a TCP listener on its own port.
        let hides_tcp = is_admin && service == Some(TcpListener::Kernel);
        // SAFETY: The id is this verb's.
        let port = match unsafe {
            ReservedPort::for_listener(id, &device.netdev, local, service.is_some())
        } {
            Err(_) if is_repeated || hides_tcp => ReservedPort::default(),
            port => port?,
        };
        let spec = IwListen {
            local,
            // SAFETY: The id is alive.
            is_afonly: unsafe { (*id).afonly() },
            hides_tcp,
            vlan_tci,
            tos,
            backlog: backlog.try_into()?,
        };
        let consumer = IwListener {
            id: owner.0.clone(),
            tables: device.iwarp.clone(),
        };
        let memory = KBox::new_uninit(GFP_KERNEL)?;
        let listening = memory.write(Listening::<P> {
            _driver: device.driver.listen(&spec, consumer)?,
            _owner: owner,
            _port: port,
        });
        // SAFETY: The field is the provider's.
        unsafe { (*id).provider_data = KBox::into_raw(listening).cast() };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `iw_destroy_listen` of a device of `P`'s.
unsafe extern "C" fn close<P: IwProvider>(id: *mut sys::iw_cm_id) -> c_int {
    // SAFETY: The core passes, once, an id that `listen` has set up.
    drop(unsafe { KBox::from_raw((*id).provider_data.cast::<Listening<P>>()) });
    0
}

/// Ends the connection that an earlier answer to this request is still making, and gives its QP.
fn undo_accept<P: IwProvider>(device: &DeviceState<P>, key: usize) -> Option<Arc<Alias>> {
    let alias = device.iwarp.accepts.withdraw(key)?;
    let abort = |qp: &P::Qp| {
        device.driver.abort(qp);
        Ok(())
    };
    // SAFETY: This device lent the alias. If the QP is going, that has aborted it.
    let _ = unsafe { qps::with::<P>(&alias, abort) };
    Some(alias)
}

/// # Safety
///
/// Only for the core to call, as `iw_accept` of a device of `P`'s.
unsafe extern "C" fn accept<P: IwProvider>(
    id: *mut sys::iw_cm_id,
    params: *mut sys::iw_cm_conn_param,
) -> c_int {
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    let (device, key) = unsafe { (state::<P>((*id).device), (*id).provider_data.addr()) };
    let tables = &device.iwarp;
    if let Some(earlier) = undo_accept(device, key) {
        // SAFETY: The core took a reference for the earlier accept. No event has made it give that
        // back, and it has just overwritten its pointer with this accept's.
        unsafe { Alias::take_back(earlier.as_lent()) };
        return EINVAL.to_errno();
    }
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    errno(|| unsafe {
        let (request, offer) = (tables.take_request(key)?, IwOffer::read(&*params));
        let alias = tables.unclaimed.claim()?;
        let side = Side::Passive(tables.accepts.add(key, alias.clone())?);
        qps::with::<P>(&alias, |qp| {
            IwConnection::begin(id, side, ReservedPort::default(), |connection| {
                request.accept(qp, &offer, connection)
            })
        })
    })
}

/// # Safety
///
/// Only for the core to call, as `iw_reject` of a device of `P`'s.
unsafe extern "C" fn reject<P: IwProvider>(
    id: *mut sys::iw_cm_id,
    data: *const c_void,
    len: u8,
) -> c_int {
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    let (device, key) = unsafe { (state::<P>((*id).device), (*id).provider_data.addr()) };
    let tables = &device.iwarp;
    if let Some(earlier) = undo_accept(device, key) {
        // SAFETY: The core took a reference for the accept, which is withdrawn only once. The id is
        // now idle or going, so all that follows this verb is to give that back.
        unsafe { earlier.abandon() };
        return EINVAL.to_errno();
    }
    // SAFETY: These are the verb's arguments.
    errno(|| unsafe {
        tables
            .take_request(key)?
            .reject(private_data(data, len.into()))
    })
}
