// SPDX-License-Identifier: GPL-2.0-only

//! A port's hardware counters.

use crate::sys;
use core::ptr;
use kernel::prelude::*;

/// The descriptions of the counters. They must outlive the device's registration.
pub(crate) struct Counters(pub(crate) KVec<sys::rdma_stat_desc>);

impl Counters {
    pub(crate) fn new(list: impl FnOnce(&mut dyn FnMut(&'static CStr, u64))) -> Result<Self> {
        let (mut descriptions, mut outcome) = (KVec::new(), Ok(()));
        list(&mut |name, _| {
            let description = sys::rdma_stat_desc {
                name: name.as_char_ptr(),
                flags: 0,
                priv_: ptr::null(),
            };
            outcome = outcome.and(descriptions.push(description, GFP_KERNEL));
        });
        outcome?;
        Ok(Self(descriptions))
    }
}
