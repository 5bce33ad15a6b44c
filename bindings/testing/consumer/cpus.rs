// SPDX-License-Identifier: GPL-2.0-only

//! Running code on every CPU at once, in each context that verbs may be called from.

use kernel::error::to_result;
use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};

use crate::macros::c_enum;
use crate::sys;

c_enum! {
    /// Where code runs.
    Context {
        Task = RS_CONSUMER_TASK,
        SoftIrq = RS_CONSUMER_SOFTIRQ,
        HardIrq = RS_CONSUMER_HARDIRQ,
    }
}

struct Call<'a> {
    work: &'a (dyn Fn() -> Result + Sync),
    errno: Atomic<c_int>,
}

/// # Safety
///
/// `call` points to a live [`Call`].
unsafe extern "C" fn run(call: *mut c_void) {
    // SAFETY: By the caller's promise.
    let call = unsafe { &*call.cast::<Call<'_>>() };
    if let Err(error) = (call.work)() {
        call.errno.store(error.to_errno(), Relaxed);
    }
}

/// Runs `work` once on each CPU, and waits for all. It may sleep only in [`Context::Task`].
pub fn on_each_cpu(context: Context, work: &(dyn Fn() -> Result + Sync)) -> Result {
    let errno = Atomic::new(0);
    let call = Call { work, errno };
    let place = (&raw const call).cast_mut().cast();
    // SAFETY: `call` may be shared between threads, and the shim is done with it on return.
    to_result(unsafe { sys::rs_consumer_on_each_cpu(context as u32, Some(run), place) })?;
    to_result(call.errno.load(Relaxed))
}

/// The number of CPUs that are online.
pub fn online_cpus() -> u32 {
    // SAFETY: It only reads a counter.
    unsafe { sys::rs_consumer_online_cpus() }
}
