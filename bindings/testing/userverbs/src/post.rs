// SPDX-License-Identifier: GPL-2.0-only

//! Work requests, and the ways to post them.

use crate::{status, sys, Ah, Qp, Remote, Span, Srq, QKEY};
use std::{
    fs::File,
    io::{self, Write},
    marker::PhantomData,
    mem::ManuallyDrop,
    os::fd::FromRawFd,
    ptr,
};

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Send { immediate: Option<u32> },
    Write { to: Remote, immediate: Option<u32> },
    Read { from: Remote },
    FetchAdd { at: Remote, add: u64 },
    CompareSwap { at: Remote, compare: u64, swap: u64 },
}

/// What a request may ask for besides its completion.
#[derive(Clone, Copy, Debug)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    /// Wait for earlier reads and atomics.
    pub const FENCE: Self = Self(sys::IBV_SEND_FENCE);
    /// Wake a receiver that waits for solicited completions.
    pub const SOLICITED: Self = Self(sys::IBV_SEND_SOLICITED);
}

/// A request for the send queue.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub id: u64,
    pub operation: Operation,
    pub spans: &'a [Span<'a>],
    pub signalled: bool,
    /// Ignored for a read.
    pub inline: bool,
}

/// Requests that can be posted again and again, with no allocation.
///
/// # Invariants
///
/// `requests` is one list, whose buffers are named in `_sges` and last for `'a`.
pub struct Chain<'a, W> {
    requests: Vec<W>,
    _sges: Vec<Vec<sys::ibv_sge>>,
    _buffers: PhantomData<Span<'a>>,
}

pub type Sends<'a> = Chain<'a, sys::ibv_send_wr>;
pub type Receives<'a> = Chain<'a, sys::ibv_recv_wr>;

/// The first request of a chain that was not taken, and why.
#[derive(Debug)]
pub struct Refusal {
    pub index: usize,
    pub error: io::Error,
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

impl<W> Chain<'_, W> {
    fn link(
        parts: impl Iterator<Item = (W, Vec<sys::ibv_sge>)>,
        set_next: impl Fn(&mut W, *mut W),
    ) -> Self {
        let (mut requests, _sges): (Vec<_>, _) = parts.unzip();
        assert!(!requests.is_empty());
        let first = requests.as_mut_ptr();
        for index in 1..requests.len() {
            // SAFETY: Both are elements of the vector, which never grows.
            unsafe { set_next(&mut *first.add(index - 1), first.add(index)) };
        }
        Self {
            requests,
            _sges,
            _buffers: PhantomData,
        }
    }

    /// # Safety
    ///
    /// `post` is the verb of the live `queue`.
    unsafe fn post<Q>(
        &self,
        queue: *mut Q,
        post: Option<unsafe extern "C" fn(*mut Q, *mut W, *mut *mut W) -> i32>,
    ) -> Result<(), Refusal> {
        let (first, mut bad) = (self.requests.as_ptr().cast_mut(), ptr::null_mut());
        // SAFETY: The library reads the requests, and inline data, only during the call; later the
        // device can reach registered memory alone.
        let code = unsafe { post.expect("every provider can post")(queue, first, &mut bad) };
        status(code).map_err(|error| Refusal {
            index: bad.addr().wrapping_sub(first.addr()) / size_of::<W>(),
            error,
        })
    }
}

fn send_request(flags: Flags, request: &Request<'_>) -> (sys::ibv_send_wr, Vec<sys::ibv_sge>) {
    let mut atomic = None;
    let (opcode, remote, immediate) = match request.operation {
        Operation::Send { immediate: None } => (sys::IBV_WR_SEND, None, None),
        Operation::Send { immediate } => (sys::IBV_WR_SEND_WITH_IMM, None, immediate),
        Operation::Write { to, immediate } => match immediate {
            None => (sys::IBV_WR_RDMA_WRITE, Some(to), None),
            Some(_) => (sys::IBV_WR_RDMA_WRITE_WITH_IMM, Some(to), immediate),
        },
        Operation::Read { from } => (sys::IBV_WR_RDMA_READ, Some(from), None),
        Operation::FetchAdd { at, add } => {
            atomic = Some((at, add, 0));
            (sys::IBV_WR_ATOMIC_FETCH_AND_ADD, None, None)
        }
        Operation::CompareSwap { at, compare, swap } => {
            atomic = Some((at, compare, swap));
            (sys::IBV_WR_ATOMIC_CMP_AND_SWP, None, None)
        }
    };
    let inline = request.inline && opcode != sys::IBV_WR_RDMA_READ;
    let mut sges: Vec<_> = request.spans.iter().map(|span| span.sge(inline)).collect();
    let mut wr = sys::ibv_send_wr {
        wr_id: request.id,
        sg_list: sges.as_mut_ptr(),
        num_sge: sges.len() as i32,
        opcode,
        send_flags: flags.0
            | (u32::from(request.signalled) * sys::IBV_SEND_SIGNALED)
            | (u32::from(inline) * sys::IBV_SEND_INLINE),
        ..Default::default()
    };
    wr.__bindgen_anon_1.imm_data = immediate.unwrap_or(0).to_be();
    if let Some(remote) = remote {
        wr.wr.rdma.remote_addr = remote.address;
        wr.wr.rdma.rkey = remote.key;
    }
    if let Some((at, compare_add, swap)) = atomic {
        wr.wr.atomic.remote_addr = at.address;
        wr.wr.atomic.rkey = at.key;
        wr.wr.atomic.compare_add = compare_add;
        wr.wr.atomic.swap = swap;
    }
    (wr, sges)
}

impl<'a> Sends<'a> {
    pub fn new(flags: Flags, requests: &[Request<'a>]) -> Self {
        Self::link(
            requests.iter().map(|request| send_request(flags, request)),
            |wr, next| wr.next = next,
        )
    }

    /// For a UD QP.
    pub fn addressed(mut self, ah: &'a Ah<'_>, qp: u32) -> Self {
        for wr in &mut self.requests {
            (wr.wr.ud.ah, wr.wr.ud.remote_qpn, wr.wr.ud.remote_qkey) = (ah.0, qp, QKEY);
        }
        self
    }
}

impl<'a> Receives<'a> {
    pub fn new(requests: &[(u64, &[Span<'a>])]) -> Self {
        let request = |&(wr_id, spans): &(u64, &[Span<'_>])| {
            let mut sges: Vec<_> = spans.iter().map(|span| span.sge(false)).collect();
            let wr = sys::ibv_recv_wr {
                wr_id,
                next: ptr::null_mut(),
                sg_list: sges.as_mut_ptr(),
                num_sge: sges.len() as i32,
            };
            (wr, sges)
        };
        Self::link(requests.iter().map(request), |wr, next| wr.next = next)
    }
}

impl Qp<'_> {
    pub fn post(&self, request: Request<'_>) -> io::Result<()> {
        self.post_with(Flags::NONE, request)
    }

    pub fn post_with(&self, flags: Flags, request: Request<'_>) -> io::Result<()> {
        Ok(self.post_sends(&Sends::new(flags, &[request]))?)
    }

    pub fn post_sends(&self, chain: &Sends<'_>) -> Result<(), Refusal> {
        // SAFETY: The QP and its context are alive.
        unsafe { chain.post(self.qp, (*(*self.qp).context).ops.post_send) }
    }

    pub fn receive(&self, id: u64, spans: &[Span<'_>]) -> io::Result<()> {
        Ok(self.post_receives(&Receives::new(&[(id, spans)]))?)
    }

    pub fn post_receives(&self, chain: &Receives<'_>) -> Result<(), Refusal> {
        // SAFETY: The QP and its context are alive.
        unsafe { chain.post(self.qp, (*(*self.qp).context).ops.post_recv) }
    }

    /// Gives plain sends and writes to `ibv_wr_*`, and then completes the batch or aborts it.
    pub fn build(&self, chain: &Sends<'_>, completes: bool) -> io::Result<()> {
        const MISSING: &str = "an extended QP has it";
        // SAFETY: The QP is alive, the calls are in the manual's order, and the buffers are as for
        // `Chain::post`.
        unsafe {
            let qp = crate::created(sys::ibv_qp_to_qp_ex(self.qp))?;
            (*qp).wr_start.expect(MISSING)(qp);
            for wr in &chain.requests {
                ((*qp).wr_id, (*qp).wr_flags) = (wr.wr_id, wr.send_flags);
                match wr.opcode {
                    sys::IBV_WR_RDMA_WRITE => (*qp).wr_rdma_write.expect(MISSING)(
                        qp,
                        wr.wr.rdma.rkey,
                        wr.wr.rdma.remote_addr,
                    ),
                    _ => (*qp).wr_send.expect(MISSING)(qp),
                }
                (*qp).wr_set_sge_list.expect(MISSING)(qp, wr.num_sge as usize, wr.sg_list);
            }
            if completes {
                return status((*qp).wr_complete.expect(MISSING)(qp));
            }
            (*qp).wr_abort.expect(MISSING)(qp);
        }
        Ok(())
    }

    /// Sends the kernel a `POST_SEND` of that many blank requests, past the library.
    pub fn post_to_kernel(&self, requests: u32) -> io::Result<()> {
        let (mut reply, size) = (0u32, size_of::<sys::ib_uverbs_send_wr>());
        // SAFETY: The QP and its context are alive, and the file is never closed here.
        let (handle, file) = unsafe {
            (
                (*self.qp).handle,
                ManuallyDrop::new(File::from_raw_fd((*(*self.qp).context).cmd_fd)),
            )
        };
        let address = ptr::from_mut(&mut reply).expose_provenance() as u64;
        let fields = [handle, requests, 0, size as u32].map(u32::to_ne_bytes);
        let body = [
            &address.to_ne_bytes(),
            fields.as_flattened(),
            &vec![0; size * requests as usize],
        ]
        .concat();
        (&*file).write_all(&crate::raw::message(
            sys::IB_USER_VERBS_CMD_POST_SEND,
            &body,
            size_of_val(&reply),
        ))
    }
}

impl Srq<'_> {
    pub fn receive(&self, id: u64, spans: &[Span<'_>]) -> io::Result<()> {
        Ok(self.post_receives(&Receives::new(&[(id, spans)]))?)
    }

    pub fn post_receives(&self, chain: &Receives<'_>) -> Result<(), Refusal> {
        // SAFETY: The SRQ and its context are alive.
        unsafe { chain.post(self.0, (*(*self.0).context).ops.post_srq_recv) }
    }
}
