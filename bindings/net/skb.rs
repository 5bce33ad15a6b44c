// SPDX-License-Identifier: GPL-2.0-only

//! An owned socket buffer.

use crate::sys;
use core::{
    mem::{ManuallyDrop, MaybeUninit},
    ptr::NonNull,
};

/// # Invariants
///
/// The pointer is to an `sk_buff` on which this value holds a reference.
pub(crate) struct Skb(NonNull<sys::sk_buff>);

// SAFETY: Any thread may use and free a buffer that it owns.
unsafe impl Send for Skb {}

impl Skb {
    /// # Safety
    ///
    /// `skb` is null, or the caller gives up a reference to it.
    #[inline]
    pub(crate) unsafe fn from_raw(skb: *mut sys::sk_buff) -> Option<Self> {
        NonNull::new(skb).map(Self)
    }

    #[inline]
    pub(crate) fn as_raw(&self) -> *mut sys::sk_buff {
        self.0.as_ptr()
    }

    #[inline]
    pub(crate) fn facts(&self) -> sys::rs_net_skb_facts {
        let mut facts = MaybeUninit::uninit();
        // SAFETY: The buffer is valid, and the call fills every field.
        unsafe {
            sys::rs_net_skb_describe(self.as_raw(), facts.as_mut_ptr());
            facts.assume_init()
        }
    }

    /// Takes another reference, and marks the buffer as waiting for the device's time stamp.
    pub(crate) fn share_for_stamp(&self) -> Self {
        // SAFETY: The buffer is valid, and the call takes the new value's reference.
        unsafe { sys::rs_net_skb_await_stamp(self.as_raw()) };
        Self(self.0)
    }

    /// Like [`Self::consume`], but faster.
    ///
    /// # Safety
    ///
    /// Bottom halves are off, and interrupts are on.
    #[inline]
    pub(crate) unsafe fn consume_in_softirq(self) {
        // SAFETY: The reference is ours, and `drop` does not run. Any budget but zero will do.
        unsafe { sys::napi_consume_skb(ManuallyDrop::new(self).as_raw(), 1) };
    }

    /// Frees a buffer that was sent, which drop monitors should not report.
    pub(crate) fn consume(self) {
        // SAFETY: The reference is ours, and `drop` does not run.
        unsafe { sys::rs_net_skb_free(ManuallyDrop::new(self).as_raw(), true) };
    }
}

impl Drop for Skb {
    fn drop(&mut self) {
        // SAFETY: The reference is ours by the invariant.
        unsafe { sys::rs_net_skb_free(self.as_raw(), false) };
    }
}
