// SPDX-License-Identifier: GPL-2.0-only

//! What a driver adds to the objects that `rdma resource -dd` lists.

use crate::sys;
use core::marker::PhantomData;
use kernel::{error::to_result, prelude::*};

/// An object that is being listed.
pub enum Resource<'a, Qp, Cq, Srq, Mr> {
    /// A queue pair.
    Qp(&'a Qp),
    /// A completion queue.
    Cq(&'a Cq),
    /// A shared receive queue.
    Srq(&'a Srq),
    /// A memory region.
    Mr(&'a Mr),
}

/// Named values about one object. Any user can read them, so they must hold no address or key.
///
/// # Invariants
///
/// The pointer is to a netlink message that is ours to extend for `'a`.
pub struct Details<'a>(
    pub(crate) *mut sys::sk_buff,
    pub(crate) PhantomData<&'a mut sys::sk_buff>,
);

impl Details<'_> {
    /// Adds a number. Pass its error on: the core then tries again in a new message.
    pub fn number(&mut self, name: &CStr, value: impl Into<u64>) -> Result {
        // SAFETY: By the invariant; the name is copied.
        to_result(unsafe { sys::rdma_nl_put_driver_u64(self.0, name.as_char_ptr(), value.into()) })
    }

    /// Adds a word, in the manner of [`Self::number`].
    pub fn text(&mut self, name: &CStr, value: &CStr) -> Result {
        let (name, value) = (name.as_char_ptr(), value.as_char_ptr());
        // SAFETY: By the invariant; both strings are copied.
        to_result(unsafe { sys::rdma_nl_put_driver_string(self.0, name, value) })
    }
}
