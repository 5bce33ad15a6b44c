// SPDX-License-Identifier: GPL-2.0-only

//! qedr's commands without libqedr, which sends only correct ones.
//!
//! The layouts come from the kernel's own headers. Where a method takes `sent`, the driver's part
//! of the request is cut to at most that many bytes.

use crate::{sys, Buffer, Context};
use std::{
    fs::File,
    io::{self, Write},
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    ptr, slice,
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

/// A part of the device that a context may map.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub offset: u64,
    pub len: usize,
}

/// An open device, and memory for its queues. Closing it destroys all that was created.
pub struct RawContext {
    file: File,
    _events: Option<OwnedFd>,
    rings: Buffer,
}

/// What follows a command's header, and what the reply holds.
#[repr(C)]
#[derive(Default)]
struct Parts<Core, Driver> {
    core: Core,
    driver: Driver,
}

impl RawContext {
    /// Opens the device of `sibling` again. Returns the context and its doorbell window.
    pub fn open(sibling: &Context, flags: u32, sent: usize) -> io::Result<(Self, Mapping)> {
        let path = format!("/dev/infiniband/{}", sibling.file_name());
        let mut this = Self {
            file: File::options().read(true).write(true).open(path)?,
            _events: None,
            rings: Buffer::new(RING_BYTES as usize),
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
        this._events = Some(unsafe { OwnedFd::from_raw_fd(reply.core.async_fd as i32) });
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

    /// Creates a reliable QP on the handles `pd` and `cq`, with these send and receive rings.
    pub fn create_qp(&self, pd: u32, cq: u32, rings: [Ring; 2], sent: usize) -> io::Result<()> {
        let [(sq_addr, sq_len), (rq_addr, rq_len)] = rings.map(|ring| self.locate(ring));
        let request = Parts {
            core: sys::ib_uverbs_create_qp {
                pd_handle: pd,
                send_cq_handle: cq,
                recv_cq_handle: cq,
                max_send_wr: 1,
                max_recv_wr: 1,
                qp_type: sys::IBV_QPT_RC as u8,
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
        let _: Parts<sys::ib_uverbs_create_qp_resp, sys::qedr_create_qp_uresp> =
            // SAFETY: These are the command's types, and the rings are from `locate`.
            unsafe { self.command(sys::IB_USER_VERBS_CMD_CREATE_QP, request, sent) }?;
        Ok(())
    }

    /// Maps `part`, and unmaps it again.
    pub fn map(&self, part: Mapping) -> io::Result<()> {
        let (protection, flags) = (sys::PROT_WRITE as i32, sys::MAP_SHARED as i32);
        let (fd, offset) = (self.file.as_raw_fd(), part.offset as i64);
        // SAFETY: The kernel chooses a free address, and nothing uses the mapping.
        unsafe {
            let address = sys::mmap(ptr::null_mut(), part.len, protection, flags, fd, offset);
            if address as isize == -1 {
                return Err(io::Error::last_os_error());
            }
            sys::munmap(address, part.len);
        }
        Ok(())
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
    /// The types are those of the command `code`: integers without padding in the request, of which
    /// the first is the reply's address. The device may write wherever the request points.
    unsafe fn command<C, D, R: Default>(
        &self,
        code: u32,
        request: Parts<C, D>,
        sent: usize,
    ) -> io::Result<R> {
        let mut reply = R::default();
        let len = size_of::<C>() + sent.min(size_of::<D>());
        // SAFETY: The request has that many bytes, and no padding by the caller's promise.
        let body = unsafe { slice::from_raw_parts(ptr::from_ref(&request).cast::<u8>(), len) };
        let words = |bytes: usize| (bytes as u16 / 4).to_ne_bytes();
        let message = [
            &code.to_ne_bytes()[..],
            &words(size_of::<sys::ib_uverbs_cmd_hdr>() + len),
            &words(size_of::<R>()),
            &ptr::from_mut(&mut reply).expose_provenance().to_ne_bytes(),
            &body[size_of::<u64>()..],
        ];
        (&self.file).write_all(&message.concat())?;
        Ok(reply)
    }
}
