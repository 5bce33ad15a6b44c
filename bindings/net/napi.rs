// SPDX-License-Identifier: GPL-2.0-only

//! Polling of a queue pair, started by its interrupt.

use crate::{stats::Traffic, sys, Frame, Interface};
use core::{cell::UnsafeCell, mem, ops::Deref};
use kbase::irq;
use kernel::{container_of, prelude::*, sync::Arc, types::Opaque};

/// A device's queue pair. No call may sleep.
pub trait Poll: Send + Sync + 'static {
    /// What only [`Poll::poll`] touches, and thus needs no lock.
    type State: Send;

    /// Turns the interrupt off. Runs in hard interrupt context.
    fn mask(&self);

    /// Handles up to `budget` received frames, and returns how many. All of it means "call again".
    fn poll(&self, state: &mut Self::State, receiver: &mut Receiver<'_>, budget: u32) -> u32;

    /// Turns the interrupt on. It must fire if anything arrived since the last poll began.
    fn unmask(&self);
}

/// The way up the stack, during a poll.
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

#[pin_data]
struct Instance<P: Poll> {
    #[pin]
    napi: Opaque<sys::napi_struct>,
    /// Belongs to whoever NAPI lets poll.
    state: UnsafeCell<P::State>,
    poller: P,
    queue: u16,
    interface: Interface,
}

// SAFETY: The stack locks `napi`, and the other fields are `Send`.
unsafe impl<P: Poll> Send for Instance<P> {}
// SAFETY: As above, and one thread at a time touches `state`.
unsafe impl<P: Poll> Sync for Instance<P> {}

impl<P: Poll> Instance<P> {
    /// # Safety
    ///
    /// Only the stack calls this, for the `napi` of an `Instance<P>`.
    unsafe extern "C" fn poll(napi: *mut sys::napi_struct, budget: c_int) -> c_int {
        // SAFETY: `Napi` holds the instance until it has disabled polling.
        let this = unsafe { &*container_of!(Opaque::cast_from(napi), Self, napi) };
        // Netpoll calls with no budget and with interrupts off, which `TxQueue` cannot serve.
        let (Ok(budget @ 1..), Ok(lane)) = (u32::try_from(budget), this.interface.lane(this.queue))
        else {
            return 0;
        };
        let mut receiver = Receiver {
            napi,
            interface: &this.interface,
            queue: this.queue,
            traffic: &lane.rx,
        };
        // SAFETY: NAPI lets no other poll begin before this one returns or completes.
        let state = unsafe { &mut *this.state.get() };
        let done = this.poller.poll(state, &mut receiver, budget).min(budget);
        // SAFETY: We are in the poll of `napi`, and done with its state.
        if done < budget && unsafe { sys::napi_complete_done(napi, done as c_int) } {
            this.poller.unmask();
        }
        done as c_int
    }
}

impl<P: Poll> irq::Handler for Instance<P> {
    fn handle(&self) {
        self.poller.mask();
        // SAFETY: `napi` was added. Once it is disabled, it stays marked as scheduled, and this
        // call does nothing.
        unsafe { sys::rs_net_napi_schedule(self.napi.get()) };
    }
}

/// Polls a queue pair whenever its [`Napi::handler`] runs. Dropping it waits for the poll to end.
///
/// # Invariants
///
/// The instance's `napi` is added to its interface, and enabled.
pub struct Napi<P: Poll>(Arc<Instance<P>>);

impl<P: Poll> Napi<P> {
    /// Serves receive queue `queue` of the interface.
    pub fn new(interface: &Interface, queue: u16, poller: P, state: P::State) -> Result<Self> {
        interface.lane(queue)?;
        let instance = pin_init!(Instance::<P> {
            napi: Opaque::zeroed(),
            state: UnsafeCell::new(state),
            poller,
            queue,
            interface: interface.clone(),
        });
        let instance = Arc::pin_init(instance, GFP_KERNEL)?;
        // SAFETY: The device is valid, and `napi` is zeroed and pinned until `drop` removes it.
        unsafe {
            let napi = instance.napi.get();
            sys::rs_net_napi_add(interface.as_raw(), napi, Some(Instance::<P>::poll));
            sys::napi_enable(napi);
        }
        Ok(Self(instance))
    }

    /// The handler for the queue pair's interrupt.
    pub fn handler(&self) -> Arc<dyn irq::Handler> {
        self.0.clone()
    }
}

impl<P: Poll> Deref for Napi<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0.poller
    }
}

impl<P: Poll> Drop for Napi<P> {
    fn drop(&mut self) {
        // SAFETY: `napi` is added and enabled by the invariant. Removing it waits for an RCU grace
        // period, and so for a poll that has completed but not yet returned.
        unsafe {
            sys::napi_disable(self.0.napi.get());
            sys::rs_net_napi_del(self.0.napi.get());
        }
    }
}
