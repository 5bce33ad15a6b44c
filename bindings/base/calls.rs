// SPDX-License-Identifier: GPL-2.0-only

//! Blocking requests to a device with a limited number of slots, such as ramrods on the SPQ.
//!
//! The context that delivers an answer wakes its one caller and starts the next requests in line.
//! So no request waits for another caller to get a CPU. A call lies on its caller's stack, and
//! allocates nothing.

use crate::SpinLockIrqSave;
use crate::{jiffies, sys};
use core::{cell::Cell, ptr::NonNull};
use kernel::{
    prelude::*,
    time::{delay::udelay, Delta},
    types::Opaque,
};

/// A caller looks for its answer this often before it sleeps, as the C driver does.
const SPINS: u32 = 10;
const SPIN_TIME: Delta = Delta::from_micros(10);

/// The device's side. Its methods are called with interrupts off.
pub trait Server: Send + Unpin {
    /// What a caller asks for.
    type Request: Sync;
    /// What the caller gets back.
    type Answer: Send;

    /// Starts a request and returns the tag that its answer will bear, or `None` if there is no
    /// room.
    fn start(&mut self, request: &Self::Request, data: &[u8]) -> Option<u16>;

    /// Frees the room of a request that has been answered.
    fn finish(&mut self, tag: u16);
}

struct Call<S: Server> {
    request: S::Request,
    data: NonNull<[u8]>,
    tag: Cell<u16>,
    next: Cell<Option<NonNull<Self>>>,
    answer: Cell<Option<S::Answer>>,
    ended: Opaque<sys::completion>,
}

/// The right to use a call, and to end it.
///
/// # Invariants
///
/// The call and its data are valid, and `ended` is initialised. The caller touches nothing else of
/// it, and does not return, until `ended` is completed. A call has only one `Waiting`.
struct Waiting<S: Server>(NonNull<Call<S>>);

// SAFETY: The request and the data are only read, and are `Sync`. The answer is `Send`.
unsafe impl<S: Server> Send for Waiting<S> {}

impl<S: Server> Waiting<S> {
    fn call(&self) -> &Call<S> {
        // SAFETY: The call is valid by the invariant.
        unsafe { self.0.as_ref() }
    }

    fn start(&self, server: &mut S) -> bool {
        let call = self.call();
        // SAFETY: The data is valid by the invariant.
        let tag = server.start(&call.request, unsafe { call.data.as_ref() });
        tag.map(|tag| call.tag.set(tag)).is_some()
    }

    fn end(self, answer: Option<S::Answer>) {
        self.call().answer.set(answer);
        let ended = self.call().ended.get();
        // SAFETY: The completion is initialised, and `complete()` is done with it before its waiter
        // returns.
        unsafe { sys::complete(ended) };
    }
}

/// Calls in the order of their arrival.
///
/// # Invariants
///
/// The list owns the [`Waiting`] of each call that is linked from `first`. Unless it is empty,
/// `last` is the last of them.
struct List<S: Server> {
    first: Cell<Option<NonNull<Call<S>>>>,
    last: Option<NonNull<Call<S>>>,
}

// SAFETY: It owns nothing but `Waiting`s, which are `Send`.
unsafe impl<S: Server> Send for List<S> {}

impl<S: Server> List<S> {
    const fn new() -> Self {
        Self {
            first: Cell::new(None),
            last: None,
        }
    }

    /// The link that follows `call`, or the first one.
    ///
    /// # Safety
    ///
    /// `call` is in the list.
    unsafe fn link_after(&self, call: Option<NonNull<Call<S>>>) -> &Cell<Option<NonNull<Call<S>>>> {
        // SAFETY: A call in the list is valid, and ours to use.
        call.map_or(&self.first, |call| unsafe { &call.as_ref().next })
    }

    fn push(&mut self, waiting: Waiting<S>) {
        waiting.call().next.set(None);
        // SAFETY: `last` is in the list by the invariant.
        unsafe { self.link_after(self.last) }.set(Some(waiting.0));
        self.last = Some(waiting.0);
    }

    /// Takes the first call out, if `wanted` says so. Later calls are not looked at.
    fn pop_if(&mut self, wanted: impl FnOnce(&Waiting<S>) -> bool) -> Option<Waiting<S>> {
        let first = Waiting(self.first.get()?);
        // SAFETY: It is the first of this list.
        wanted(&first).then(|| unsafe { self.unlink(None, first) })
    }

    fn remove(&mut self, tag: u16) -> Option<Waiting<S>> {
        let mut previous = None;
        loop {
            // SAFETY: `previous` has been reached from `first`.
            let waiting = Waiting(unsafe { self.link_after(previous) }.get()?);
            if waiting.call().tag.get() == tag {
                // SAFETY: It has been reached from `previous`.
                return Some(unsafe { self.unlink(previous, waiting) });
            }
            previous = Some(waiting.0);
        }
    }

    /// # Safety
    ///
    /// `waiting` is in the list, and `previous` is the call before it.
    unsafe fn unlink(
        &mut self,
        previous: Option<NonNull<Call<S>>>,
        waiting: Waiting<S>,
    ) -> Waiting<S> {
        // SAFETY: The caller vouches for `previous`.
        unsafe { self.link_after(previous) }.set(waiting.call().next.get());
        if self.last == Some(waiting.0) {
            self.last = previous;
        }
        waiting
    }
}

struct State<S: Server> {
    server: S,
    started: List<S>,
    queued: List<S>,
    is_closed: bool,
}

impl<S: Server> State<S> {
    fn start_queued(&mut self) {
        while let Some(waiting) = self.queued.pop_if(|next| next.start(&mut self.server)) {
            self.started.push(waiting);
        }
    }
}

/// A [`Server`] and its callers, who are served first come, first served.
#[pin_data]
pub struct Calls<S: Server> {
    #[pin]
    state: SpinLockIrqSave<State<S>>,
}

impl<S: Server> Calls<S> {
    /// Calls to `server`, with none waiting yet.
    pub fn new(server: S) -> impl PinInit<Self> {
        pin_init!(Self {
            state <- crate::new_spinlock_irqsave!(State {
                server,
                started: List::new(),
                queued: List::new(),
                is_closed: false,
            }),
        })
    }

    /// Waits until the request is answered, or gives `None` once the calls are closed.
    ///
    /// If `patience` runs out first, it calls `overdue`, which may sleep, and says how long to wait
    /// until the next time. The only way to give up is [`Self::close`].
    pub fn call(
        &self,
        request: S::Request,
        data: &[u8],
        mut patience: Delta,
        mut overdue: impl FnMut() -> Delta,
    ) -> Option<S::Answer> {
        let call = Call {
            request,
            data: data.into(),
            tag: Cell::new(0),
            next: Cell::new(None),
            answer: Cell::new(None),
            ended: Opaque::uninit(),
        };
        // SAFETY: The completion is valid for writes, and is never moved.
        unsafe { sys::init_completion(call.ended.get()) };

        let mut state = self.state.lock();
        if state.is_closed {
            return None;
        }
        // INVARIANT: Only the completion ends the wait below, and the kernel does not unwind.
        let is_alone = state.started.last.is_none();
        state.queued.push(Waiting(NonNull::from(&call)));
        state.start_queued();
        drop(state);

        // Behind other calls the answer would be late, and a crowd would spin on every CPU.
        for _ in 0..if is_alone { SPINS } else { 0 } {
            udelay(SPIN_TIME);
            // SAFETY: The completion is initialised.
            if unsafe { sys::try_wait_for_completion(call.ended.get()) } {
                return call.answer.take();
            }
        }

        // SAFETY: The completion is initialised.
        while unsafe { sys::wait_for_completion_timeout(call.ended.get(), jiffies(patience)) } == 0
        {
            patience = overdue();
        }
        call.answer.take()
    }

    /// Ends the call that was started with `tag`. Returns false if there is none. Any context.
    pub fn answer(&self, tag: u16, answer: S::Answer) -> bool {
        let mut state = self.state.lock();
        let Some(waiting) = state.started.remove(tag) else {
            return false;
        };
        state.server.finish(tag);
        state.start_queued();
        drop(state);
        waiting.end(Some(answer));
        true
    }

    /// Ends every call without an answer, now and from now on. Any context.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let lists = [
            core::mem::replace(&mut state.started, List::new()),
            core::mem::replace(&mut state.queued, List::new()),
        ];
        drop(state);
        for mut list in lists {
            while let Some(waiting) = list.pop_if(|_| true) {
                waiting.end(None);
            }
        }
    }

    /// Runs `look` with interrupts off. Any context.
    pub fn with_server<R>(&self, look: impl FnOnce(&mut S) -> R) -> R {
        look(&mut self.state.lock().server)
    }
}
