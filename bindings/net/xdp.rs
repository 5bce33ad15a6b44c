// SPDX-License-Identifier: GPL-2.0-only

//! XDP: the program, and the frames that it sends.
//!
//! Such frames share the channel's first transmit queue with the stack, so XDP needs no rings of
//! its own. A frame of several buffers is left to the stack's generic XDP, which copies it.

use crate::{
    callback::callbacks,
    sys::{self, net_device},
    Queues,
};
use core::{
    mem::ManuallyDrop,
    ptr::NonNull,
    slice,
    sync::atomic::{AtomicPtr, Ordering},
};
use kernel::prelude::*;

/// # Invariants
///
/// The pointer is null, or this value holds a reference to that program. The stack detaches it
/// before the interface goes, and frees a program only after an RCU grace period.
#[derive(Default)]
pub(crate) struct Program(AtomicPtr<sys::bpf_prog>);

impl Program {
    /// The result stays valid until the NAPI poll ends.
    #[inline]
    pub(crate) fn get(&self) -> *mut sys::bpf_prog {
        self.0.load(Ordering::Acquire)
    }

    pub(crate) fn is_attached(&self) -> bool {
        !self.get().is_null()
    }
}

/// A frame to be sent. Dropping it gives it back to its pool, which no hard interrupt may do.
///
/// # Invariants
///
/// This value owns the `xdp_frame`, which has one buffer.
pub(crate) struct XdpFrame(NonNull<sys::xdp_frame>);

impl XdpFrame {
    /// # Safety
    ///
    /// `frame` is null, or the caller gives up a frame of one buffer.
    #[inline]
    pub(crate) unsafe fn from_raw(frame: *mut sys::xdp_frame) -> Option<Self> {
        NonNull::new(frame).map(Self)
    }

    /// Where its bytes are, and how many.
    #[inline]
    pub(crate) fn data(&self) -> (*mut c_void, u32) {
        // SAFETY: The frame is valid by the invariant.
        unsafe { (self.0.as_ref().data, self.0.as_ref().len) }
    }
}

impl Drop for XdpFrame {
    fn drop(&mut self) {
        // SAFETY: The frame is ours by the invariant.
        unsafe { sys::xdp_return_frame(self.0.as_ptr()) };
    }
}

callbacks! {
    pub(crate) fn command(call, request: &mut sys::netdev_bpf) -> Result {
        if request.command != sys::bpf_netdev_command_XDP_SETUP_PROG {
            return Err(EINVAL);
        }
        // SAFETY: This member goes with that command, and its `extack` is null or the request's.
        let (program, extack) = unsafe {
            let setup = &request.__bindgen_anon_1.__bindgen_anon_1;
            (setup.prog, setup.extack.as_mut())
        };
        let (xdp, why) = (!program.is_null(), &mut call.why(extack));
        let queues = call.ops.queues();
        let aggregates = queues.aggregates && !xdp;
        let outcome = call.ops.set_queues(&Queues { xdp, aggregates, ..queues }, why);
        // The stack cannot keep a program that it has let go of.
        if xdp {
            outcome?;
        }
        // INVARIANT: The stack hands its reference over.
        let old = call.shared.xdp.0.swap(program, Ordering::AcqRel);
        // SAFETY: The reference to `old` was ours, and the callback holds RTNL.
        unsafe {
            sys::rs_net_xdp_release(old);
            sys::netdev_update_features(call.dev());
        }
        Ok(())
    }

    pub(crate) fn transmit(
        call,
        count: c_int,
        frames: *mut *mut sys::xdp_frame,
        flags: u32,
    ) -> Result<c_int> {
        if flags & !sys::RS_NET_XDP_FLUSH != 0 {
            return Err(EINVAL);
        }
        // SAFETY: The stack passes so many frames, which is not none, and runs this in a softirq.
        let (frames, queue) = unsafe {
            (slice::from_raw_parts(frames, count.try_into()?), sys::rs_net_xdp_queue(call.dev()))
        };
        let sent = call.shared.with_sink(queue, |sink, counters| {
            let taken = frames.iter().take_while(|&&frame| {
                // SAFETY: The device has not claimed to take several buffers. The stack hands over
                // the frames that are counted as sent, and the first one that is not is not dropped.
                let frame = unsafe { XdpFrame::from_raw(frame) };
                frame.is_some_and(|frame| sink.send_frame(frame, None, counters).map_err(ManuallyDrop::new).is_ok())
            });
            let taken = taken.count();
            // Whatever the flags say: the stack may drop a later batch, and its flush with it.
            sink.kick();
            taken as c_int
        });
        sent.ok_or(ENETDOWN)
    }
}
