// SPDX-License-Identifier: GPL-2.0-only

//! Reserves an id's TCP port in the host's own stack.
//!
//! rdma_cm numbers its ports apart from TCP, but both use the same ones on the wire. Only `iwpmd`
//! keeps them from meeting, and it need not be running.

use core::net::SocketAddr;
use core::ptr::NonNull;

use kbase::netdev::NetDevRef;
use kernel::alloc::flags::GFP_KERNEL_ACCOUNT;
use kernel::error::from_err_ptr;
use kernel::prelude::*;

use crate::sys;

/// # Invariants
///
/// The pointer is to a kernel socket that this value owns.
struct Socket(NonNull<sys::socket>);

// SAFETY: Any thread may release a socket, and nothing else is done with it.
unsafe impl Send for Socket {}

impl Socket {
    /// # Safety
    ///
    /// `socket` is a new kernel socket, or an error pointer.
    unsafe fn own(socket: *mut sys::socket) -> Result<Self> {
        NonNull::new(from_err_ptr(socket)?).map(Self).ok_or(ENOMEM)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // SAFETY: By the invariants.
        unsafe { sys::rs_rdma_iw_release_port(self.0.as_ptr()) }
    }
}

/// Sockets that are bound to the port, and do nothing else. Dropping them sleeps.
#[derive(Default)]
pub(crate) struct ReservedPort(KVec<Socket>);

impl ReservedPort {
    /// A wildcard gets a socket for `netdev` and for each of its VLANs. One for all interfaces
    /// would shut out the same listener on other iWARP devices. Nothing is reserved in the
    /// namespace of a container, for a listener outside it: the container could not end.
    ///
    /// `is_served` says whether the host's TCP listens on `local`.
    ///
    /// # Safety
    ///
    /// `id` is the argument of the running `iw_create_listen` verb.
    pub(crate) unsafe fn for_listener(
        id: *mut sys::iw_cm_id,
        netdev: &NetDevRef,
        local: SocketAddr,
        is_served: bool,
    ) -> Result<Self> {
        let (mut port, netdev) = (Self::default(), netdev.as_ptr().cast());
        // SAFETY: The id and the interface are alive, and the shim gives a new socket or an error.
        unsafe {
            if sys::rs_rdma_iw_is_remapped(id) || sys::rs_rdma_iw_is_in_foreign_net(netdev) {
                return Ok(port);
            }
            let bind =
                |index| Socket::own(sys::rs_rdma_iw_bind_listener(id, netdev, index, is_served));
            let ip = local.ip();
            // rdma_cm listens on every device for a loopback address too.
            if !ip.is_unspecified() && !ip.is_loopback() {
                port.0.push(bind(0)?, GFP_KERNEL_ACCOUNT)?;
                return Ok(port);
            }
            let mut index = sys::rs_rdma_iw_next_interface(netdev, 0);
            while index != 0 {
                port.0.push(bind(index)?, GFP_KERNEL_ACCOUNT)?;
                index = sys::rs_rdma_iw_next_interface(netdev, index);
            }
        }
        Ok(port)
    }

    /// If rdma_cm has picked an ephemeral port that is in use, this maps the id to a free one.
    ///
    /// # Safety
    ///
    /// `id` is the argument of the running `iw_connect` verb.
    pub(crate) unsafe fn for_caller(id: *mut sys::iw_cm_id, netdev: &NetDevRef) -> Result<Self> {
        let mut port = Self::default();
        // SAFETY: The id and the interface are alive, and the shim gives a new socket or an error.
        unsafe {
            if !sys::rs_rdma_iw_is_remapped(id) {
                let socket = Socket::own(sys::rs_rdma_iw_bind_caller(id, netdev.as_ptr().cast()))?;
                port.0.push(socket, GFP_KERNEL_ACCOUNT)?;
            }
        }
        Ok(port)
    }
}
