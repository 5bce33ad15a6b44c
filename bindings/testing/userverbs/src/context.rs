// SPDX-License-Identifier: GPL-2.0-only

//! An open device.

use crate::{created, destroyed, readable, status, sys, Path, PORT};
use std::{ffi::CStr, io, marker::PhantomData, ptr, slice, time::Duration};

/// The limits that a device advertises.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cq_entries: u32,
    pub comp_vectors: u32,
    pub qp_requests: u32,
    pub sges: u32,
    pub reads_out: u32,
    pub reads_in: u32,
    pub srq_requests: u32,
    pub srq_sges: u32,
    pub pds: u32,
    pub cqs: u32,
    pub qps: u32,
    pub srqs: u32,
    pub regions: u32,
}

/// The state of the port.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub active: bool,
    /// As an `ibv_mtu`: 1 is 256 bytes, and each step doubles it.
    pub mtu: u32,
}

/// An asynchronous event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    DeviceFatal,
    PortActive,
    PortError,
    /// The send queue of the QP with this number has drained.
    SqDrained(u32),
    /// The QP with this number has failed.
    QpFatal(u32),
    SrqLimitReached,
    /// Another `ibv_event_type`.
    Other(u32),
}

/// An open device.
pub struct Context(pub(crate) *mut sys::ibv_context);

/// The rest of a context, which has the extended verbs.
pub(crate) fn extended(context: *mut sys::ibv_context) -> *mut sys::verbs_context {
    context
        .wrapping_byte_sub(std::mem::offset_of!(sys::verbs_context, context))
        .cast()
}

impl Context {
    /// Opens the device called `name`.
    pub fn open(name: &str) -> io::Result<Self> {
        let mut count = 0;
        // SAFETY: The list holds `count` devices with names, until it is freed. An open device
        // outlives the list.
        unsafe {
            let list = created(sys::ibv_get_device_list(&mut count))?;
            let context = slice::from_raw_parts(list, count as usize)
                .iter()
                .find(|&&device| {
                    CStr::from_ptr(sys::ibv_get_device_name(device)).to_bytes() == name.as_bytes()
                })
                .ok_or_else(|| io::Error::other(format!("no RDMA device is called {name}")))
                .and_then(|&device| created(sys::ibv_open_device(device)));
            sys::ibv_free_device_list(list);
            context.map(Self)
        }
    }

    pub fn is_iwarp(&self) -> bool {
        // SAFETY: An open context has a device.
        unsafe { (*(*self.0).device).transport_type == sys::IBV_TRANSPORT_IWARP }
    }

    /// The name of the device's file in /dev/infiniband.
    pub(crate) fn file_name(&self) -> String {
        // SAFETY: An open context has a device, whose name is terminated.
        let name = unsafe { CStr::from_ptr((*(*self.0).device).dev_name.as_ptr()) };
        name.to_string_lossy().into_owned()
    }

    pub fn limits(&self) -> io::Result<Limits> {
        let mut attr = sys::ibv_device_attr::default();
        // SAFETY: The context is open, and the output is ours.
        let comp_vectors = unsafe {
            status(sys::ibv_query_device(self.0, &mut attr))?;
            (*self.0).num_comp_vectors
        };
        Ok(Limits {
            cq_entries: attr.max_cqe as u32,
            comp_vectors: comp_vectors as u32,
            qp_requests: attr.max_qp_wr as u32,
            sges: attr.max_sge as u32,
            reads_out: attr.max_qp_init_rd_atom as u32,
            reads_in: attr.max_qp_rd_atom as u32,
            srq_requests: attr.max_srq_wr as u32,
            srq_sges: attr.max_srq_sge as u32,
            pds: attr.max_pd as u32,
            cqs: attr.max_cq as u32,
            qps: attr.max_qp as u32,
            srqs: attr.max_srq as u32,
            regions: attr.max_mr as u32,
        })
    }

    pub fn port(&self) -> io::Result<Port> {
        let mut attr = sys::ibv_port_attr::default();
        // SAFETY: The context is open, and the function fills a prefix of the structure.
        status(unsafe { sys::ibv_query_port(self.0, PORT, ptr::from_mut(&mut attr).cast()) })?;
        Ok(Port {
            active: attr.state == sys::IBV_PORT_ACTIVE,
            mtu: attr.active_mtu,
        })
    }

    pub fn gid(&self, index: u8) -> io::Result<[u8; 16]> {
        let mut gid = sys::ibv_gid::default();
        // SAFETY: The context is open, the output is ours, and a GID is plain bytes.
        unsafe {
            match sys::ibv_query_gid(self.0, PORT, index.into(), &mut gid) {
                0 => Ok(gid.raw),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    /// Waits for the next asynchronous event.
    pub fn event(&self, timeout: Duration) -> io::Result<Option<Event>> {
        let mut event = sys::ibv_async_event::default();
        // SAFETY: The context is open and the outputs are ours. An event's QP cannot be destroyed
        // before the event is acknowledged.
        unsafe {
            if !readable((*self.0).async_fd, timeout)? {
                return Ok(None);
            }
            if sys::ibv_get_async_event(self.0, &mut event) != 0 {
                return Err(io::Error::last_os_error());
            }
            let known = match event.event_type {
                sys::IBV_EVENT_DEVICE_FATAL => Event::DeviceFatal,
                sys::IBV_EVENT_PORT_ACTIVE => Event::PortActive,
                sys::IBV_EVENT_PORT_ERR => Event::PortError,
                sys::IBV_EVENT_SQ_DRAINED => Event::SqDrained((*event.element.qp).qp_num),
                sys::IBV_EVENT_QP_FATAL => Event::QpFatal((*event.element.qp).qp_num),
                sys::IBV_EVENT_SRQ_LIMIT_REACHED => Event::SrqLimitReached,
                other => Event::Other(other),
            };
            sys::ibv_ack_async_event(&mut event);
            Ok(Some(known))
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: Every object borrows the context, so none is left.
        destroyed("context", unsafe { sys::ibv_close_device(self.0) });
    }
}

/// A protection domain.
pub struct Pd<'a>(
    pub(crate) *mut sys::ibv_pd,
    pub(crate) PhantomData<&'a Context>,
);

// SAFETY: Any number of threads may call verbs on one domain.
unsafe impl Sync for Pd<'_> {}

impl<'a> Pd<'a> {
    pub fn new(context: &'a Context) -> io::Result<Self> {
        // SAFETY: The context is open.
        created(unsafe { sys::ibv_alloc_pd(context.0) }).map(|pd| Self(pd, PhantomData))
    }
}

impl Drop for Pd<'_> {
    fn drop(&mut self) {
        // SAFETY: The PD is ours, and nothing borrows it.
        destroyed("PD", unsafe { sys::ibv_dealloc_pd(self.0) });
    }
}

/// An address handle.
pub struct Ah<'a>(pub(crate) *mut sys::ibv_ah, PhantomData<&'a Pd<'a>>);

impl<'a> Ah<'a> {
    pub fn new(pd: &'a Pd<'_>, path: Path) -> io::Result<Self> {
        // SAFETY: The PD outlives the result, and the attributes are ours.
        created(unsafe { sys::ibv_create_ah(pd.0, &mut path.to_raw()) })
            .map(|ah| Self(ah, PhantomData))
    }
}

impl Drop for Ah<'_> {
    fn drop(&mut self) {
        // SAFETY: The handle is ours, and nothing borrows it.
        destroyed("address handle", unsafe { sys::ibv_destroy_ah(self.0) });
    }
}
