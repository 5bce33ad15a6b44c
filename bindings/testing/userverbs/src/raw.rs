// SPDX-License-Identifier: GPL-2.0-only

//! qedr's commands without libqedr, which sends only correct ones.
//!
//! The layouts come from the kernel's own headers. Where a method takes `sent`, the driver's part
//! of the request is cut to at most that many bytes.

use crate::{readable, sys, Buffer, Change, Context, Extras};
use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read, Write},
    mem::offset_of,
    os::fd::{AsRawFd, FromRawFd},
    ptr, slice,
    time::Duration,
};

const RING_BYTES: u64 = 1 << 16;

/// Where a command says that a queue is.
#[derive(Clone, Copy)]
pub enum Ring {
    /// In memory of the right kind and size.
    Good,
    /// In this many bytes of such memory.
    Sized(u16),
    /// At an address that a process cannot map.
    Unmapped,
}

/// What a QP is made from, by their handles.
#[derive(Clone, Copy)]
pub enum QpKind {
    Reliable { pd: u32, cq: u32 },
    XrcInitiator { pd: u32, cq: u32 },
    XrcTarget { xrcd: u32 },
}

/// A part of the device that a context may map.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub offset: u64,
    pub len: usize,
}

/// An open device, and memory for its queues. Closing it destroys all that was created.
pub struct RawContext {
    file: File,
    events: Option<File>,
    rings: Buffer,
    replies: RefCell<Vec<u8>>,
}

/// What follows a command's header, and what the reply holds.
#[repr(C)]
#[derive(Default)]
struct Parts<Core, Driver> {
    core: Core,
    driver: Driver,
}

/// A command, as it is written to the device's file.
pub(crate) fn message(code: u32, body: &[u8], reply_len: usize) -> Vec<u8> {
    let words = |bytes: usize| (bytes as u16 / 4).to_ne_bytes();
    let message = [
        &code.to_ne_bytes()[..],
        &words(size_of::<sys::ib_uverbs_cmd_hdr>() + body.len()),
        &words(reply_len),
        body,
    ];
    message.concat()
}

impl RawContext {
    /// What a reply is filled with before the kernel writes it.
    pub const UNWRITTEN: u8 = 0xc7;

    /// Opens the device of `sibling` again. Returns the context and its DPI.
    pub fn open(sibling: &Context, flags: u32, sent: usize) -> io::Result<(Self, Mapping)> {
        let path = format!("/dev/infiniband/{}", sibling.file_name());
        let mut this = Self {
            file: File::options().read(true).write(true).open(path)?,
            events: None,
            rings: Buffer::new(RING_BYTES as usize),
            replies: RefCell::default(),
        };
        let request = Parts {
            core: sys::ib_uverbs_get_context::default(),
            driver: sys::qedr_alloc_ucontext_req {
                context_flags: flags,
                reserved: flags,
            },
        };
        let reply: Parts<sys::ib_uverbs_get_context_resp, sys::qedr_alloc_ucontext_resp> =
            // SAFETY: These are the command's types, and the request holds no address.
            unsafe { this.command(sys::IB_USER_VERBS_CMD_GET_CONTEXT, request, sent) }?;
        // SAFETY: The command has just opened this file for us.
        this.events = Some(unsafe { File::from_raw_fd(reply.core.async_fd as i32) });
        let window = Mapping {
            offset: reply.driver.db_pa,
            len: reply.driver.db_size as usize,
        };
        Ok((this, window))
    }

    /// Returns the domain's handle.
    pub fn alloc_pd(&self) -> io::Result<u32> {
        let request = Parts::<sys::ib_uverbs_alloc_pd, ()>::default();
        let reply: Parts<sys::ib_uverbs_alloc_pd_resp, sys::qedr_alloc_pd_uresp> =
            // SAFETY: These are the command's types, and the request holds no address.
            unsafe { self.command(sys::IB_USER_VERBS_CMD_ALLOC_PD, request, 0) }?;
        Ok(reply.core.pd_handle)
    }

    /// Returns the queue's handle, and the offset of its doorbell record.
    pub fn create_cq(&self, entries: u32, ring: Ring, sent: usize) -> io::Result<(u32, u64)> {
        let (addr, len) = self.locate(ring);
        let request = Parts {
            core: sys::ib_uverbs_create_cq {
                cqe: entries,
                comp_channel: -1,
                ..Default::default()
            },
            driver: sys::qedr_create_cq_ureq { addr, len },
        };
        let reply: Parts<sys::ib_uverbs_create_cq_resp, sys::qedr_create_cq_uresp> =
            // SAFETY: These are the command's types, and the ring is from `locate`.
            unsafe { self.command(sys::IB_USER_VERBS_CMD_CREATE_CQ, request, sent) }?;
        Ok((reply.core.cq_handle, reply.driver.db_rec_addr))
    }

    /// Returns the domain's handle.
    pub fn open_xrcd(&self) -> io::Result<u32> {
        let core = sys::ib_uverbs_open_xrcd {
            fd: u32::MAX,
            ..Default::default()
        };
        let request = Parts { core, driver: () };
        let reply: Parts<sys::ib_uverbs_open_xrcd_resp, ()> =
            // SAFETY: These are the command's types, and the request holds no address.
            unsafe { self.command(sys::IB_USER_VERBS_CMD_OPEN_XRCD, request, 0) }?;
        Ok(reply.core.xrcd_handle)
    }

    /// Creates an SRQ with this ring and these producer counts. `xrc` is a domain and a CQ.
    pub fn create_srq(
        &self,
        pd: u32,
        xrc: Option<(u32, u32)>,
        rings: [Ring; 2],
        sent: usize,
    ) -> io::Result<()> {
        let [(srq_addr, srq_len), (prod_pair_addr, _)] = rings.map(|ring| self.locate(ring));
        let (xrcd_handle, cq_handle) = xrc.unwrap_or_default();
        let request = Parts {
            core: sys::ib_uverbs_create_xsrq {
                srq_type: xrc.is_some().into(),
                pd_handle: pd,
                max_wr: 1,
                max_sge: 1,
                xrcd_handle,
                cq_handle,
                ..Default::default()
            },
            driver: sys::qedr_create_srq_ureq {
                prod_pair_addr,
                srq_addr,
                srq_len,
            },
        };
        let _: Parts<sys::ib_uverbs_create_srq_resp, sys::qedr_create_srq_uresp> =
            // SAFETY: These are the command's types, and the rings are from `locate`.
            unsafe { self.command(sys::IB_USER_VERBS_CMD_CREATE_XSRQ, request, sent) }?;
        Ok(())
    }

    /// Creates a QP with these send and receive rings, and returns its handle.
    pub fn create_qp(&self, kind: QpKind, rings: [Ring; 2], sent: usize) -> io::Result<u32> {
        let (qp_type, pd, cq) = match kind {
            QpKind::Reliable { pd, cq } => (sys::IBV_QPT_RC, pd, cq),
            QpKind::XrcInitiator { pd, cq } => (sys::IBV_QPT_XRC_SEND, pd, cq),
            QpKind::XrcTarget { xrcd } => (sys::IBV_QPT_XRC_RECV, xrcd, 0),
        };
        let [(sq_addr, sq_len), (rq_addr, rq_len)] = rings.map(|ring| self.locate(ring));
        let request = Parts {
            core: sys::ib_uverbs_create_qp {
                pd_handle: pd,
                send_cq_handle: cq,
                recv_cq_handle: cq,
                max_send_wr: 1,
                max_recv_wr: 1,
                qp_type: qp_type as u8,
                ..Default::default()
            },
            driver: sys::qedr_create_qp_ureq {
                sq_addr,
                sq_len,
                rq_addr,
                rq_len,
                ..Default::default()
            },
        };
        let reply: Parts<sys::ib_uverbs_create_qp_resp, sys::qedr_create_qp_uresp> =
            // SAFETY: These are the command's types, and the rings are from `locate`.
            unsafe { self.command(sys::IB_USER_VERBS_CMD_CREATE_QP, request, sent) }?;
        Ok(reply.core.qp_handle)
    }

    /// Moves a QP to INIT or RTR.
    pub fn modify_qp(&self, qp_handle: u32, change: Change) -> io::Result<()> {
        let (attr, attr_mask) = change.to_raw(Extras::USUAL);
        let route = attr.ah_attr.grh;
        let request = sys::ib_uverbs_modify_qp {
            qp_handle,
            attr_mask,
            qp_state: attr.qp_state as u8,
            port_num: attr.port_num,
            path_mtu: attr.path_mtu as u8,
            dest_qp_num: attr.dest_qp_num,
            dest: sys::ib_uverbs_qp_dest {
                // SAFETY: A GID is plain bytes.
                dgid: unsafe { route.dgid.raw },
                sgid_index: route.sgid_index,
                is_global: attr.ah_attr.is_global,
                port_num: attr.ah_attr.port_num,
                ..Default::default()
            },
            ..Default::default()
        };
        let len = size_of_val(&request);
        // SAFETY: The request has that many bytes, and no padding.
        let body = unsafe { slice::from_raw_parts(ptr::from_ref(&request).cast::<u8>(), len) };
        self.send(sys::IB_USER_VERBS_CMD_MODIFY_QP, body, 0)
    }

    /// Waits for an asynchronous event, and returns whether it says that a QP has failed.
    pub fn qp_fails_within(&self, timeout: Duration) -> io::Result<bool> {
        type Event = sys::ib_uverbs_async_event_desc;
        let mut events = self.events.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        if !readable(events.as_raw_fd(), timeout)? {
            return Ok(false);
        }
        let mut event = [0; size_of::<Event>()];
        events.read_exact(&mut event)?;
        let fatal = sys::IBV_EVENT_QP_FATAL.to_ne_bytes();
        Ok(event[offset_of!(Event, event_type)..].starts_with(&fatal))
    }

    /// The driver's part of each reply so far.
    pub fn replies(&self) -> Vec<u8> {
        self.replies.borrow().clone()
    }

    /// Maps `part`, copies up to `wanted` bytes from its start, and unmaps it again.
    pub fn map(&self, part: Mapping, wanted: usize) -> io::Result<Vec<u8>> {
        self.with_mapping(part, |start| {
            // SAFETY: The reads stay within the mapping.
            let read = |index| unsafe { start.add(index).read_volatile() };
            (0..wanted.min(part.len)).map(read).collect()
        })
    }

    /// Writes the first word of `part`.
    pub fn store(&self, part: Mapping, value: u64) -> io::Result<()> {
        // SAFETY: A mapping is at least one aligned page.
        self.with_mapping(part, |start| unsafe {
            start.cast::<u64>().write_volatile(value)
        })
    }

    fn with_mapping<T>(&self, part: Mapping, access: impl FnOnce(*mut u8) -> T) -> io::Result<T> {
        let (protection, flags) = (sys::PROT_WRITE as i32, sys::MAP_SHARED as i32);
        let (fd, offset) = (self.file.as_raw_fd(), part.offset as i64);
        // SAFETY: The kernel chooses a free address.
        let start = unsafe { sys::mmap(ptr::null_mut(), part.len, protection, flags, fd, offset) };
        if start as isize == -1 {
            return Err(io::Error::last_os_error());
        }
        let result = access(start.cast());
        // SAFETY: The mapping is ours, and no longer in use.
        unsafe { sys::munmap(start, part.len) };
        Ok(result)
    }

    fn send(&self, code: u32, body: &[u8], reply_len: usize) -> io::Result<()> {
        (&self.file).write_all(&message(code, body, reply_len))
    }

    /// An address and a length that cover nothing but `rings`, which is never read.
    fn locate(&self, ring: Ring) -> (u64, u64) {
        match ring {
            Ring::Good => (self.rings.address(), RING_BYTES),
            Ring::Sized(len) => (self.rings.address(), len.into()),
            Ring::Unmapped => (0, 4096),
        }
    }

    /// # Safety
    ///
    /// The types are those of the command `code`: all integers. The request has no padding, and
    /// begins with the reply's address. The device may write wherever the request points.
    unsafe fn command<C, D, CoreReply, Reply>(
        &self,
        code: u32,
        request: Parts<C, D>,
        sent: usize,
    ) -> io::Result<Parts<CoreReply, Reply>> {
        let mut reply = vec![Self::UNWRITTEN; size_of::<Parts<CoreReply, Reply>>()];
        let len = size_of::<C>() + sent.min(size_of::<D>());
        // SAFETY: The request has that many bytes, and no padding by the caller's promise.
        let body = unsafe { slice::from_raw_parts(ptr::from_ref(&request).cast::<u8>(), len) };
        let address = reply.as_mut_ptr().expose_provenance().to_ne_bytes();
        let body = [&address, &body[address.len()..]].concat();
        self.send(code, &body, reply.len())?;
        let drivers = &reply[offset_of!(Parts<CoreReply, Reply>, driver)..][..size_of::<Reply>()];
        self.replies.borrow_mut().extend(drivers);
        // SAFETY: The bytes are as many as the reply has, and it consists of integers.
        Ok(unsafe { ptr::read_unaligned(reply.as_ptr().cast()) })
    }
}
