// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues.

use crate::{created, destroyed, status, sys, Pd};
use std::{io, marker::PhantomData};

/// What a query returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SrqAttr {
    pub requests: u32,
    pub sges: u32,
    /// An event comes when fewer requests than this are left. Zero if none is due.
    pub limit: u32,
}

pub struct Srq<'a>(pub(crate) *mut sys::ibv_srq, PhantomData<&'a Pd<'a>>);

impl<'a> Srq<'a> {
    pub fn new(pd: &'a Pd<'_>, requests: u32, sges: u32) -> io::Result<Self> {
        let mut init = sys::ibv_srq_init_attr::default();
        (init.attr.max_wr, init.attr.max_sge) = (requests, sges);
        // SAFETY: The PD outlives the result.
        created(unsafe { sys::ibv_create_srq(pd.0, &mut init) }).map(|srq| Self(srq, PhantomData))
    }

    pub fn set_limit(&self, srq_limit: u32) -> io::Result<()> {
        let mut attr = sys::ibv_srq_attr {
            srq_limit,
            ..Default::default()
        };
        // SAFETY: The SRQ is alive, and the attributes are ours.
        status(unsafe { sys::ibv_modify_srq(self.0, &mut attr, sys::IBV_SRQ_LIMIT as i32) })
    }

    pub fn query(&self) -> io::Result<SrqAttr> {
        let mut attr = sys::ibv_srq_attr::default();
        // SAFETY: The SRQ is alive, and the output is ours.
        status(unsafe { sys::ibv_query_srq(self.0, &mut attr) })?;
        Ok(SrqAttr {
            requests: attr.max_wr,
            sges: attr.max_sge,
            limit: attr.srq_limit,
        })
    }
}

impl Drop for Srq<'_> {
    fn drop(&mut self) {
        // SAFETY: The SRQ is ours, nothing borrows it, and its events have been acknowledged.
        destroyed("SRQ", unsafe { sys::ibv_destroy_srq(self.0) });
    }
}
