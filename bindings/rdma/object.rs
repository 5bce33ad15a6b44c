// SPDX-License-Identifier: GPL-2.0-only

//! Driver state attached to the core's objects, and references that do not outlive them.
//!
//! The atomics are Rust's own: each of the kernel crate's is a call into C, and these are used for
//! every request. C never touches them.

use core::{
    ptr::NonNull,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering},
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{Arc, Completion},
    types::Opaque,
};

/// An object of the core, `C`, followed by our state `T`.
///
/// The core allocates it zeroed, with the size that the operations table gives. `T` is valid from
/// a successful create verb until the destroy verb.
#[repr(C)]
pub(crate) struct Object<C, T> {
    core: Opaque<C>,
    state: T,
}

impl<C, T> Object<C, T> {
    /// The size for the operations table.
    pub(crate) const SIZE: usize = {
        assert!(align_of::<Self>() <= kernel::bindings::ARCH_SLAB_MINALIGN);
        size_of::<Self>()
    };

    /// Attaches `state` to `core`.
    ///
    /// # Safety
    ///
    /// `core` starts an allocation of [`Self::SIZE`] bytes, whose state nothing else accesses.
    pub(crate) unsafe fn attach(core: *mut C, state: T) {
        // SAFETY: By the caller's promise.
        unsafe { (&raw mut (*core.cast::<Self>()).state).write(state) }
    }

    /// Borrows the state.
    ///
    /// # Safety
    ///
    /// A `T` is attached to `core`, and stays so for `'a`.
    #[inline]
    pub(crate) unsafe fn state<'a>(core: *mut C) -> &'a T {
        // SAFETY: By the caller's promise.
        unsafe { &(*core.cast::<Self>()).state }
    }

    /// Borrows the state of an object that may be absent.
    ///
    /// # Safety
    ///
    /// `core` is null, or as for [`Self::state`].
    pub(crate) unsafe fn optional<'a>(core: *mut C) -> Option<&'a T> {
        // SAFETY: By the caller's promise.
        (!core.is_null()).then(|| unsafe { Self::state(core) })
    }

    /// Takes the state away.
    ///
    /// # Safety
    ///
    /// A `T` is attached to `core`, is not borrowed, and is not used again.
    pub(crate) unsafe fn detach(core: *mut C) -> T {
        // SAFETY: By the caller's promise.
        unsafe { (&raw const (*core.cast::<Self>()).state).read() }
    }
}

/// Names a work queue. No value is used twice.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct QueueId(u64);

impl QueueId {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A pointer to an object of the core that can be used, from any context, until it is revoked.
///
/// It takes no lock, so a consumer's handler may call back into the driver.
///
/// # Invariants
///
/// `target` is valid while `users` lacks [`REVOKED`], and after that until its count is zero.
#[pin_data]
pub(crate) struct Revocable<C, X> {
    target: NonNull<C>,
    users: AtomicUsize,
    #[pin]
    idle: Completion,
    #[pin]
    pub(crate) extra: X,
}

const REVOKED: usize = 1 << (usize::BITS - 1);

// SAFETY: The core's objects may be used from any thread.
unsafe impl<C, X: Send> Send for Revocable<C, X> {}
// SAFETY: As above; `users` and `idle` synchronise themselves.
unsafe impl<C, X: Sync> Sync for Revocable<C, X> {}

impl<C, X> Revocable<C, X> {
    /// Runs `f` on the target, unless it was revoked.
    #[inline]
    pub(crate) fn with<R>(&self, f: impl FnOnce(*mut C) -> R) -> Option<R> {
        let result = f(self.enter()?);
        // SAFETY: We entered above.
        unsafe { self.leave() };
        Some(result)
    }

    /// Keeps the target valid until [`Self::leave`], unless it was revoked.
    #[inline]
    pub(crate) fn enter(&self) -> Option<*mut C> {
        let mut users = self.users.load(Ordering::Relaxed);
        while users & REVOKED == 0 {
            let (success, failure) = (Ordering::Acquire, Ordering::Relaxed);
            match (self.users).compare_exchange_weak(users, users + 1, success, failure) {
                Ok(_) => return Some(self.target.as_ptr()),
                Err(now) => users = now,
            }
        }
        None
    }

    /// # Safety
    ///
    /// This ends one successful [`Self::enter`], whose pointer is not used again.
    #[inline]
    pub(crate) unsafe fn leave(&self) {
        if self.users.fetch_sub(1, Ordering::Release) == REVOKED + 1 {
            self.idle.complete_all();
        }
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.users.load(Ordering::Relaxed) & !REVOKED != 0
    }

    /// The target's address, unless it was revoked. Nothing keeps the target alive.
    #[inline]
    pub(crate) fn peek(&self) -> Option<*mut C> {
        (self.users.load(Ordering::Relaxed) & REVOKED == 0).then_some(self.target.as_ptr())
    }

    /// Stops further use of the target, and waits for current uses to end.
    pub(crate) fn revoke(&self) {
        if self.users.fetch_or(REVOKED, Ordering::Acquire) & !REVOKED != 0 {
            self.idle.wait_for_completion();
        }
    }
}

/// The reference to a [`Revocable`] that revokes it when dropped.
pub(crate) struct Owner<C, X>(pub(crate) Arc<Revocable<C, X>>);

impl<C, X> Owner<C, X> {
    /// # Safety
    ///
    /// `target` stays valid until the result is dropped.
    pub(crate) unsafe fn new(target: *mut C, extra: impl PinInit<X>) -> Result<Self> {
        // SAFETY: By the caller's promise.
        unsafe { Self::closed(target, extra) }.inspect(Self::open)
    }

    /// A reference that acts as revoked until [`Self::open`], for an object that is being created.
    ///
    /// Its consumer's handler could call verbs on state that is not there yet, and the core does
    /// not withdraw the events of an object whose creation fails.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`].
    pub(crate) unsafe fn closed(target: *mut C, extra: impl PinInit<X>) -> Result<Self> {
        let target = NonNull::new(target).ok_or(EINVAL)?;
        // INVARIANT: `drop` revokes the reference before the target goes.
        let reference = pin_init!(Revocable {
            target,
            users: AtomicUsize::new(REVOKED),
            idle <- Completion::new(),
            extra <- extra,
        });
        Ok(Self(Arc::pin_init(reference, GFP_KERNEL_ACCOUNT)?))
    }

    /// Lets the target be used. It may be repeated, but not once the reference has been revoked.
    pub(crate) fn open(&self) {
        self.0.users.fetch_and(!REVOKED, Ordering::Release);
    }
}

impl<C, X> Drop for Owner<C, X> {
    fn drop(&mut self) {
        self.0.revoke();
    }
}

/// Runs the body of a verb and turns its result into the C convention.
#[inline]
pub(crate) fn errno(verb: impl FnOnce() -> Result) -> c_int {
    let name = core::any::type_name_of_val(&verb);
    verb().map_or_else(|error| failed(name, error).to_errno(), |()| 0)
}

/// Logs a failed verb in the `verb` debug area. `closure` is the type name of the verb's body,
/// which starts with the callback's path.
#[cold]
pub(crate) fn failed(closure: &str, error: Error) -> Error {
    let callback = closure
        .split('<')
        .next()
        .unwrap_or(closure)
        .trim_end_matches("::{{closure}}");
    kbase::refuse!(error, "{callback} fails with {error:?}")
}
