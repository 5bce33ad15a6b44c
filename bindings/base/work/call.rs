// SPDX-License-Identifier: GPL-2.0-only

//! Running a closure on a workqueue, and waiting for it.

use super::Queue;
use crate::sys;
use core::mem::{ManuallyDrop, MaybeUninit};
use kernel::prelude::*;

struct Call<F, R> {
    function: ManuallyDrop<F>,
    result: MaybeUninit<R>,
}

impl<F: FnOnce() -> R, R> Call<F, R> {
    /// # Safety
    ///
    /// `call` points to a `Self` that nothing else uses meanwhile, and that has not run before.
    unsafe extern "C" fn run(call: *mut c_void) {
        // SAFETY: By the caller's promise.
        let call = unsafe { &mut *call.cast::<Self>() };
        // SAFETY: It is taken only this once.
        let function = unsafe { ManuallyDrop::take(&mut call.function) };
        call.result.write(function());
    }
}

impl Queue {
    /// Runs `function` on this queue, in its turn among the jobs. It needs no memory.
    ///
    /// A caller that gets no CPU thus holds none of the locks that `function` takes. A job of the
    /// same queue must not call this, since it would wait for itself.
    pub fn call<F: FnOnce() -> R + Send, R: Send>(&self, function: F) -> R {
        let mut call = Call {
            function: ManuallyDrop::new(function),
            result: MaybeUninit::uninit(),
        };
        let run = Call::<F, R>::run;
        // SAFETY: The queue is valid. The shim runs `run` exactly once and returns after it, so the
        // result has been written. Both it and the function may go to another thread.
        unsafe {
            sys::rs_base_call_on_queue(self.as_raw(), Some(run), (&raw mut call).cast());
            call.result.assume_init()
        }
    }
}
