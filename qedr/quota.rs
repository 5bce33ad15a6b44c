// SPDX-License-Identifier: GPL-2.0-only

//! Keeps a part of each kind of object from ordinary users, for kernel consumers and for root.

use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use qed_ops::DeviceAttributes;

/// One part in this many is kept back.
const RESERVE_DIVISOR: u32 = 16;
/// The least that is kept back: the kernel's own DPI, and one for root.
const SMALLEST_RESERVE: u32 = 2;

/// Address handles are only host memory, but the RDMA core charges its part to no cgroup.
pub(crate) const MAX_AHS: u32 = 1 << 17;

/// How many more objects of one kind all ordinary users together may have.
pub(crate) struct Quota(Arc<Atomic<u32>>);

impl Quota {
    fn new(limit: u32) -> Result<Self> {
        let reserve = (limit / RESERVE_DIVISOR).max(SMALLEST_RESERVE);
        // A device that is too small for a reserve must still serve somebody.
        let left = limit.saturating_sub(reserve).max(1);
        Ok(Self(Arc::new(Atomic::new(left), GFP_KERNEL)?))
    }

    /// Counts an object of the calling process, unless that is privileged. `ENOMEM` if none is
    /// left.
    pub(crate) fn charge(&self) -> Result<Charge> {
        if krdma::may_use_reserves() {
            return Ok(Charge(None));
        }
        let mut left = self.0.load(Relaxed);
        let used_up = || kbase::refuse!(ENOMEM, "the rest is kept for privileged users");
        while let Err(now) =
            (self.0).cmpxchg(left, left.checked_sub(1).ok_or_else(used_up)?, Relaxed)
        {
            left = now;
        }
        Ok(Charge(Some(self.0.clone())))
    }

    /// The same for an object that may be a kernel consumer's.
    pub(crate) fn charge_any(&self, is_users: bool) -> Result<Charge> {
        is_users.then(|| self.charge()).unwrap_or(Ok(Charge(None)))
    }
}

/// An object's part of a [`Quota`]. Drop it after the object.
#[derive(Default)]
pub(crate) struct Charge(Option<Arc<Atomic<u32>>>);

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some(left) = &self.0 {
            left.fetch_add(1, Relaxed);
        }
    }
}

pub(crate) struct Quotas {
    pub(crate) contexts: Quota,
    pub(crate) pds: Quota,
    pub(crate) cqs: Quota,
    pub(crate) qps: Quota,
    pub(crate) srqs: Quota,
    pub(crate) mrs: Quota,
    pub(crate) ahs: Quota,
}

impl Quotas {
    pub(crate) fn new(limits: &DeviceAttributes) -> Result<Self> {
        Ok(Self {
            contexts: Quota::new(limits.max_dpis)?,
            pds: Quota::new(limits.max_pd)?,
            cqs: Quota::new(limits.max_cq)?,
            qps: Quota::new(limits.max_qp)?,
            srqs: Quota::new(limits.max_srq)?,
            mrs: Quota::new(limits.max_mr)?,
            ahs: Quota::new(MAX_AHS)?,
        })
    }
}
