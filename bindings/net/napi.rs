// SPDX-License-Identifier: GPL-2.0-only

//! NAPI polling of a channel (a receive and a transmit queue), started by its interrupt.

use crate::{interface::Lane, stats::Traffic, sys, Frame, Interface};
use core::{cell::UnsafeCell, marker::PhantomData, mem, ops::Deref, ptr::NonNull};
use kbase::irq;
use kernel::{
    container_of,
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic, Relaxed, Release},
        Arc,
    },
    time::{delay::fsleep, Delta},
    types::Opaque,
};

/// A device's channel. No call may sleep.
pub trait Poll: Send + Sync + 'static {
    /// What only [`Poll::poll`] touches, and thus needs no lock.
    type State: Send;

    /// Turns the interrupt off. Runs in hard interrupt context.
    fn mask(&self);

    /// Handles up to `budget` received frames, and returns how many. Returning `budget` asks for
    /// another poll.
    fn poll(&self, state: &mut Self::State, receiver: &mut Receiver<'_>, budget: u32) -> u32;

    /// Turns the interrupt on. It must fire if anything arrived since the last poll began.
    fn unmask(&self);

    /// Only frees what has been sent. It runs within `printk()`, so it must wake no task.
    fn reap(&self, netpoll: &Netpoll);
}

/// Shows that netpoll is calling, and so that this CPU runs no softirq.
pub struct Netpoll(PhantomData<*mut ()>);

/// Passes received frames to the stack, during a poll.
pub struct Receiver<'a> {
    napi: *mut sys::napi_struct,
    interface: &'a Interface,
    queue: u16,
    traffic: &'a Traffic,
}

impl Receiver<'_> {
    /// Hands a frame to the stack.
    pub fn receive(&mut self, frame: Frame) {
        let skb = frame.skb.as_raw();
        // SAFETY: The skb is ours, with an Ethernet header, and we are in the poll of `napi`.
        let taken = unsafe {
            if let Some(tag) = frame.vlan {
                sys::rs_net_skb_set_vlan(skb, tag);
            }
            if frame.checksum_verified {
                sys::rs_net_skb_set_verified(skb, self.interface.as_raw());
            }
            if let Some(hash) = frame.hash {
                sys::rs_net_skb_set_hash(skb, self.interface.as_raw(), hash.value, hash.has_ports);
            }
            sys::rs_net_receive(self.napi, skb, self.queue)
        };
        if taken {
            mem::forget(frame.skb);
            self.traffic.packets.add(1);
            self.traffic.bytes.add(frame.len.into());
        }
    }

    /// Counts a frame that was lost in the driver.
    pub fn count_dropped(&mut self) {
        self.traffic.dropped.add(1);
    }
}

/// An [`Instance`] whose device type is not known.
trait Target {
    /// # Safety
    ///
    /// The caller is the poll of the instance's slot.
    unsafe fn poll(&self, budget: u32) -> u32;

    fn unmask(&self);
}

/// A channel's `napi_struct`. It lasts as long as the interface, because removing it takes an RCU
/// grace period, for which a recovery must not wait: any preempted reader can prolong that.
///
/// # Invariants
///
/// While `napi` is enabled or `completing` is not zero, `target` is valid and does not change.
pub(crate) struct Slot {
    napi: Opaque<sys::napi_struct>,
    target: UnsafeCell<Option<NonNull<dyn Target>>>,
    /// Whether a [`Napi`] has the slot.
    is_taken: Atomic<bool>,
    /// How many polls are ending. A poll still uses the target briefly after it has completed NAPI.
    completing: Atomic<u32>,
}

impl Default for Slot {
    fn default() -> Self {
        Self {
            napi: Opaque::zeroed(),
            target: UnsafeCell::new(None),
            is_taken: Atomic::new(false),
            completing: Atomic::new(0),
        }
    }
}

impl Slot {
    /// Adds the slot to `dev`, disabled.
    ///
    /// # Safety
    ///
    /// `dev` is valid. This is the only call for the slot, which stays in place until `dev` is
    /// freed.
    pub(crate) unsafe fn add(&self, dev: *mut sys::net_device) {
        // SAFETY: `napi` is zeroed, and the caller vouches for the rest.
        unsafe { sys::rs_net_napi_add(dev, self.napi.get(), Some(Self::poll)) };
    }

    /// # Safety
    ///
    /// Only the stack calls this, for the `napi` of a `Slot`.
    unsafe extern "C" fn poll(napi: *mut sys::napi_struct, budget: c_int) -> c_int {
        // SAFETY: The slot outlives its interface.
        let this = unsafe { &*container_of!(Opaque::cast_from(napi), Self, napi) };
        let budget = u32::try_from(budget).unwrap_or(0);
        // SAFETY: `napi` cannot be disabled before we return or complete, so the target is valid by
        // the invariant. It is not used after that, unless `completing` is raised.
        let Some(target) = (unsafe { (*this.target.get()).map(|target| target.as_ref()) }) else {
            return 0;
        };
        // SAFETY: We are its poll.
        let done = unsafe { target.poll(budget) }.min(budget);
        if done < budget {
            // Completing is a full barrier, so whoever then disables `napi` sees this.
            this.completing.add(1, Relaxed);
            // SAFETY: We are in the poll of `napi`, and done with the target's state.
            if unsafe { sys::napi_complete_done(napi, done as c_int) } {
                target.unmask();
            }
            this.completing.fetch_sub(1, Release);
        }
        done as c_int
    }
}

struct Instance<P: Poll> {
    /// Belongs to whoever NAPI lets poll.
    state: UnsafeCell<P::State>,
    poller: P,
    queue: u16,
    /// The lane of `interface` for `queue`.
    lane: NonNull<Lane>,
    interface: Interface,
}

// SAFETY: Any thread may use a lane, and the other fields are `Send`.
unsafe impl<P: Poll> Send for Instance<P> {}
// SAFETY: As above, and one thread at a time touches `state`.
unsafe impl<P: Poll> Sync for Instance<P> {}

impl<P: Poll> Instance<P> {
    fn lane(&self) -> &Lane {
        // SAFETY: `interface` keeps its lanes in place.
        unsafe { self.lane.as_ref() }
    }

    fn napi(&self) -> *mut sys::napi_struct {
        self.lane().napi.napi.get()
    }
}

impl<P: Poll> Target for Instance<P> {
    unsafe fn poll(&self, budget: u32) -> u32 {
        if budget == 0 {
            self.poller.reap(&Netpoll(PhantomData));
            return 0;
        }
        let mut receiver = Receiver {
            napi: self.napi(),
            interface: &self.interface,
            queue: self.queue,
            traffic: &self.lane().rx,
        };
        // SAFETY: NAPI lets no other poll begin before this one returns or completes.
        let state = unsafe { &mut *self.state.get() };
        self.poller.poll(state, &mut receiver, budget)
    }

    fn unmask(&self) {
        self.poller.unmask();
    }
}

impl<P: Poll> irq::Handler for Instance<P> {
    fn handle(&self) {
        self.poller.mask();
        // SAFETY: `napi` was added. While it is disabled, it stays marked as scheduled, and this
        // call does nothing.
        unsafe { sys::rs_net_napi_schedule(self.napi()) };
    }
}

/// Shares the device's side of a [`Napi`], but does not keep it polled.
pub struct NapiHandle<P: Poll>(Arc<Instance<P>>);

impl<P: Poll> NapiHandle<P> {
    /// Polls without an interrupt, and says whether no poll was due anyway. Interrupts must be on.
    pub fn schedule(&self) -> bool {
        // SAFETY: As in the interrupt's handler.
        unsafe { sys::rs_net_napi_schedule_from_task(self.0.napi()) }
    }
}

impl<P: Poll> Deref for NapiHandle<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0.poller
    }
}

/// Polls a channel whenever its [`Napi::handler`] runs. Dropping it waits for the poll to end.
///
/// # Invariants
///
/// This value has taken the slot of the instance's lane, which is enabled with it as the target.
pub struct Napi<P: Poll>(NapiHandle<P>);

impl<P: Poll> Napi<P> {
    /// Serves receive queue `queue` of the interface. `EBUSY` if another does.
    pub fn new(interface: &Interface, queue: u16, poller: P, state: P::State) -> Result<Self> {
        let lane = interface.lane(queue)?;
        let instance = Instance {
            state: UnsafeCell::new(state),
            poller,
            queue,
            lane: lane.into(),
            interface: interface.clone(),
        };
        let instance = Arc::new(instance, GFP_KERNEL)?;
        if lane.napi.is_taken.xchg(true, Acquire) {
            return Err(EBUSY);
        }
        // SAFETY: The slot was free, and so is disabled and not polled. `drop` makes it so again
        // before it lets go of the instance.
        unsafe {
            *lane.napi.target.get() = Some(NonNull::from(&*instance as &dyn Target));
            sys::napi_enable(instance.napi());
        }
        Ok(Self(NapiHandle(instance)))
    }

    /// The handler for the channel's interrupt.
    pub fn handler(&self) -> Arc<dyn irq::Handler> {
        self.0 .0.clone()
    }

    /// A handle for another thread.
    pub fn handle(&self) -> NapiHandle<P> {
        NapiHandle(self.0 .0.clone())
    }
}

impl<P: Poll> Deref for Napi<P> {
    type Target = NapiHandle<P>;

    fn deref(&self) -> &NapiHandle<P> {
        &self.0
    }
}

impl<P: Poll> Drop for Napi<P> {
    fn drop(&mut self) {
        const PAUSE: Delta = Delta::from_micros(20);

        let slot = &self.0 .0.lane().napi;
        // SAFETY: `napi` is enabled by the invariant.
        unsafe { sys::napi_disable(slot.napi.get()) };
        // An ending poll has only a few instructions left and wakes nobody, so this has to poll.
        while slot.completing.load(Acquire) != 0 {
            fsleep(PAUSE);
        }
        slot.is_taken.store(false, Release);
    }
}
