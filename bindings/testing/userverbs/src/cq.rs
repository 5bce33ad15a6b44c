// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use crate::{context::extended, created, destroyed, readable, status, sys, Context, ParentDomain};
use std::{io, marker::PhantomData, ptr, time::Duration};

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    Flushed,
    RemoteAccessError,
    /// Another `ibv_wc_status`.
    Other(u32),
}

/// A completion. Only `id` and `status` mean anything unless the request succeeded.
#[derive(Clone, Copy, Debug)]
pub struct Completion {
    pub id: u64,
    pub status: Status,
    pub bytes: u32,
    pub immediate: Option<u32>,
}

/// The file through which a completion queue notifies.
struct Channel(*mut sys::ibv_comp_channel);

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: The channel is ours, and its queue has gone.
        destroyed("channel", unsafe { sys::ibv_destroy_comp_channel(self.0) });
    }
}

/// A completion queue.
pub struct Cq<'a> {
    pub(crate) raw: *mut sys::ibv_cq,
    channel: Option<Channel>,
    _context: PhantomData<&'a Context>,
}

// SAFETY: Any number of threads may call verbs on one CQ.
unsafe impl Sync for Cq<'_> {}

impl<'a> Cq<'a> {
    /// A queue whose ring comes from `parent`.
    pub fn within(parent: &'a ParentDomain<'_>, entries: u32) -> io::Result<Self> {
        let mut attr = sys::ibv_cq_init_attr_ex {
            cqe: entries,
            comp_mask: sys::IBV_CQ_INIT_ATTR_MASK_PD,
            parent_domain: parent.pd().0,
            ..Default::default()
        };
        // SAFETY: The domain outlives the result, and the attributes are ours.
        let raw = created(unsafe {
            let context = (*attr.parent_domain).context;
            (*extended(context))
                .create_cq_ex
                .ok_or(io::ErrorKind::Unsupported)?(context, &mut attr)
        })?;
        Ok(Self {
            raw: raw.cast(),
            channel: None,
            _context: PhantomData,
        })
    }

    /// A queue that can only be polled.
    pub fn new(context: &'a Context, entries: u32, vector: u32) -> io::Result<Self> {
        Self::create(context, entries, vector, None)
    }

    /// A queue that can be armed too.
    pub fn with_events(context: &'a Context, entries: u32, vector: u32) -> io::Result<Self> {
        // SAFETY: The context is open.
        let channel = created(unsafe { sys::ibv_create_comp_channel(context.0) })?;
        Self::create(context, entries, vector, Some(Channel(channel)))
    }

    fn create(
        context: &'a Context,
        entries: u32,
        vector: u32,
        channel: Option<Channel>,
    ) -> io::Result<Self> {
        let (user_data, events) = (ptr::null_mut(), channel.as_ref());
        let events = events.map_or(ptr::null_mut(), |channel| channel.0);
        // SAFETY: The context is open, both pointers are optional, and the channel outlives the CQ.
        let raw = created(unsafe {
            sys::ibv_create_cq(context.0, entries as i32, user_data, events, vector as i32)
        })?;
        Ok(Self {
            raw,
            channel,
            _context: PhantomData,
        })
    }

    /// Asks for one notification, of the next completion or the next solicited one.
    pub fn arm(&self, solicited_only: bool) -> io::Result<()> {
        // SAFETY: The CQ and its context are alive.
        status(unsafe {
            let arm = (*(*self.raw).context).ops.req_notify_cq;
            arm.ok_or(io::ErrorKind::Unsupported)?(self.raw, solicited_only.into())
        })
    }

    /// Waits for a notification, and returns whether one came.
    pub fn notified(&self, timeout: Duration) -> io::Result<bool> {
        let Channel(channel) = *self.channel.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        // SAFETY: The channel is alive and serves this CQ alone, and the outputs are ours.
        unsafe {
            if !readable((*channel).fd, timeout)? {
                return Ok(false);
            }
            if sys::ibv_get_cq_event(channel, &mut ptr::null_mut(), &mut ptr::null_mut()) != 0 {
                return Err(io::Error::last_os_error());
            }
            sys::ibv_ack_cq_events(self.raw, 1);
        }
        Ok(true)
    }

    /// Takes up to `N` completions in one call, and says how many.
    pub fn discard<const N: usize>(&self) -> usize {
        let mut room = std::mem::MaybeUninit::<[sys::ibv_wc; N]>::uninit();
        // SAFETY: The CQ and its context are alive, and there is room for that many.
        let count = unsafe {
            (*(*self.raw).context)
                .ops
                .poll_cq
                .map(|poll| poll(self.raw, N as i32, room.as_mut_ptr().cast()))
        };
        count.unwrap_or(0).max(0) as usize
    }

    /// Takes the next completion, if there is one.
    pub fn poll(&self) -> io::Result<Option<Completion>> {
        let mut wc = sys::ibv_wc::default();
        // SAFETY: The CQ and its context are alive, and there is room for one completion. Both
        // members of the union are integers.
        let (count, immediate) = unsafe {
            let poll = (*(*self.raw).context).ops.poll_cq;
            let count = poll.ok_or(io::ErrorKind::Unsupported)?(self.raw, 1, &mut wc);
            (count, u32::from_be(wc.__bindgen_anon_1.imm_data))
        };
        if count < 0 {
            return Err(io::Error::other("polling the CQ failed"));
        }
        Ok((count > 0).then(|| Completion {
            id: wc.wr_id,
            status: match wc.status {
                sys::IBV_WC_SUCCESS => Status::Success,
                sys::IBV_WC_WR_FLUSH_ERR => Status::Flushed,
                sys::IBV_WC_REM_ACCESS_ERR => Status::RemoteAccessError,
                other => Status::Other(other),
            },
            bytes: wc.byte_len,
            immediate: (wc.wc_flags & sys::IBV_WC_WITH_IMM != 0).then_some(immediate),
        }))
    }
}

impl Drop for Cq<'_> {
    fn drop(&mut self) {
        // SAFETY: The CQ is ours, and nothing borrows it.
        destroyed("CQ", unsafe { sys::ibv_destroy_cq(self.raw) });
    }
}
