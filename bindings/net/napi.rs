// SPDX-License-Identifier: GPL-2.0-only

//! NAPI polling of a channel (a receive queue and its transmit queues), started by its interrupt.

use crate::{interface::ChannelSlot, sys, xdp::XdpFrame, Frame, Interface, Metadata, RxCounters};
use core::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem,
    ops::Deref,
    ptr::NonNull,
    sync::atomic::{AtomicU32, Ordering},
};
use kbase::{dma::BusAddr, irq};
use kernel::{
    container_of,
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic, Release},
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
    pub(crate) interface: &'a Interface,
    queue: u16,
    /// The queue's.
    pub counters: &'a RxCounters,
    /// Whether XDP has sent frames, and whether it has redirected any.
    has_sent: bool,
    pub(crate) has_redirected: bool,
}

impl Receiver<'_> {
    /// Hands a frame to the stack.
    #[inline(always)]
    pub fn receive(&mut self, frame: Frame, metadata: &Metadata) {
        self.hand_over(frame, metadata, core::ptr::null());
    }

    /// The same for one that an XDP program has yet to see.
    pub fn receive_through_xdp(&mut self, frame: Frame, metadata: &Metadata) {
        self.hand_over(frame, metadata, self.interface.0.xdp.get());
    }

    #[inline(always)]
    fn hand_over(&mut self, frame: Frame, metadata: &Metadata, program: *const sys::bpf_prog) {
        let (hash, hash_kind) = match metadata.hash {
            Some(hash) if hash.has_ports => (hash.value, sys::pkt_hash_types_PKT_HASH_TYPE_L4),
            Some(hash) => (hash.value, sys::pkt_hash_types_PKT_HASH_TYPE_L3),
            None => (0, sys::pkt_hash_types_PKT_HASH_TYPE_NONE),
        };
        let facts = sys::rs_net_rx_facts {
            hash,
            hash_kind,
            queue: self.queue,
            vlan: metadata.vlan.unwrap_or(0),
            has_vlan: metadata.vlan.is_some(),
            checksums: metadata.checksums,
        };
        let skb = mem::ManuallyDrop::new(frame.0).as_raw();
        // SAFETY: We give up the skb, which has an Ethernet header. We are in the poll of `napi`, for
        // which a program stays valid.
        let len = unsafe { sys::rs_net_receive(self.napi, skb, &facts, program) };
        self.counters.packets.add(1);
        self.counters.bytes.add(len.into());
    }

    /// Sends a frame out of the port that it came from. Its pool has mapped it at `addr`.
    pub(crate) fn send_back(&mut self, frame: XdpFrame, addr: BusAddr) {
        self.has_sent = true;
        let outcome = self.interface.0.with_sink(self.queue, |sink, counters| {
            sink.send_frame(frame, Some(addr), counters)
        });
        if !matches!(outcome, Some(Ok(()))) {
            self.counters.dropped.add(1);
        }
    }

    #[inline]
    fn finish(self) {
        if self.has_redirected {
            // SAFETY: We are in the poll that has redirected them.
            unsafe { sys::xdp_do_flush() };
        }
        if self.has_sent {
            self.interface
                .0
                .with_sink(self.queue, |sink, _| sink.kick());
        }
    }
}

/// An [`Instance`] whose device type is not known.
#[derive(Clone, Copy)]
struct Target {
    instance: NonNull<()>,
    /// It takes no reference, since the instance may be freed before it returns.
    poll: unsafe fn(NonNull<()>, &Slot, u32) -> u32,
}

/// A channel's `napi_struct`. It lasts as long as the interface, because removing it takes an RCU
/// grace period, for which a recovery must not wait: any preempted reader can prolong that.
///
/// # Invariants
///
/// While `napi` is enabled or `completing` is not zero, `target` is valid and does not change.
pub(crate) struct Slot {
    napi: Opaque<sys::napi_struct>,
    target: UnsafeCell<Option<Target>>,
    /// Whether a [`Napi`] has the slot.
    is_taken: Atomic<bool>,
    /// How many polls are ending. A poll still uses the target briefly after it has completed NAPI.
    completing: AtomicU32,
}

impl Default for Slot {
    fn default() -> Self {
        Self {
            napi: Opaque::zeroed(),
            target: UnsafeCell::new(None),
            is_taken: Atomic::new(false),
            completing: AtomicU32::new(0),
        }
    }
}

impl Slot {
    /// Adds the slot to `dev`, disabled.
    ///
    /// # Safety
    ///
    /// `dev` is valid, and has the receive queue `index`. This is the only call for either, and the
    /// slot stays in place until `dev` is freed.
    pub(crate) unsafe fn add(&self, dev: *mut sys::net_device, index: c_int) {
        // SAFETY: `napi` is zeroed, and the caller vouches for the rest.
        unsafe { sys::rs_net_napi_add(dev, self.napi.get(), Some(Self::poll), index) };
    }

    /// Tells the stack that the slot polls this queue.
    ///
    /// # Safety
    ///
    /// The slot has been added to `dev`, which has that queue. The caller holds RTNL, or `dev` is
    /// not registered.
    pub(crate) unsafe fn show(
        &self,
        dev: *mut sys::net_device,
        kind: sys::netdev_queue_type,
        queue: u16,
    ) {
        // SAFETY: The requirements are those of this function.
        unsafe { sys::netif_queue_set_napi(dev, queue.into(), kind, self.napi.get()) };
    }

    /// # Safety
    ///
    /// Only the stack calls this, for the `napi` of a `Slot`.
    unsafe extern "C" fn poll(napi: *mut sys::napi_struct, budget: c_int) -> c_int {
        // SAFETY: The slot outlives its interface.
        let this = unsafe { &*container_of!(Opaque::cast_from(napi), Self, napi) };
        // SAFETY: `napi` cannot be disabled before we return or complete, so the target is valid by
        // the invariant. We are its poll.
        let done = unsafe {
            (*this.target.get())
                .map(|target| (target.poll)(target.instance, this, budget.max(0) as u32))
        };
        done.unwrap_or(0) as c_int
    }
}

struct Instance<P: Poll> {
    /// Belongs to whoever NAPI lets poll.
    state: UnsafeCell<P::State>,
    poller: P,
    queue: u16,
    /// The slot of `interface` for `queue`.
    slot: NonNull<ChannelSlot>,
    interface: Interface,
}

// SAFETY: Any thread may use a slot, and the other fields are `Send`.
unsafe impl<P: Poll> Send for Instance<P> {}
// SAFETY: As above, and one thread at a time touches `state`.
unsafe impl<P: Poll> Sync for Instance<P> {}

impl<P: Poll> Instance<P> {
    fn slot(&self) -> &ChannelSlot {
        // SAFETY: `interface` keeps its slots in place.
        unsafe { self.slot.as_ref() }
    }

    fn napi(&self) -> *mut sys::napi_struct {
        self.slot().napi.napi.get()
    }
}

impl<P: Poll> Instance<P> {
    /// # Safety
    ///
    /// The caller is the poll of `slot`, and `instance` is that of its target, a `Self`.
    unsafe fn poll(instance: NonNull<()>, slot: &Slot, budget: u32) -> u32 {
        // SAFETY: It is valid until NAPI is completed, and after that while `completing` is raised.
        let this = unsafe { instance.cast::<Self>().as_ref() };
        if budget == 0 {
            this.poller.reap(&Netpoll(PhantomData));
            return 0;
        }
        let mut receiver = Receiver {
            napi: slot.napi.get(),
            interface: &this.interface,
            queue: this.queue,
            counters: &this.slot().counters,
            has_sent: false,
            has_redirected: false,
        };
        // SAFETY: NAPI lets no other poll begin before this one returns or completes.
        let state = unsafe { &mut *this.state.get() };
        let done = this.poller.poll(state, &mut receiver, budget).min(budget);
        receiver.finish();
        if done < budget {
            // Completing is a full barrier, so whoever then disables `napi` sees this.
            slot.completing.fetch_add(1, Ordering::Relaxed);
            // SAFETY: We are in the poll of `napi`, and done with the state.
            if unsafe { sys::napi_complete_done(slot.napi.get(), done as c_int) } {
                this.poller.unmask();
            }
            slot.completing.fetch_sub(1, Ordering::Release);
        }
        done
    }
}

impl<P: Poll> irq::Handler for Instance<P> {
    fn handle(&self, _: &irq::InHandler) {
        self.poller.mask();
        // SAFETY: `napi` was added, and interrupts are off. While it is disabled, it stays marked as
        // scheduled, and this call does nothing.
        unsafe { sys::rs_net_napi_schedule(self.napi()) };
    }
}

/// Shares the device's side of a [`Napi`], but does not keep it polled.
pub struct NapiHandle<P: Poll>(Arc<Instance<P>>);

impl<P: Poll> NapiHandle<P> {
    /// Polls without an interrupt, and says whether no poll was due anyway. Interrupts must be on.
    pub fn schedule(&self) -> bool {
        // SAFETY: `napi` was added.
        unsafe { sys::rs_net_napi_schedule_from_task(self.0.napi()) }
    }
}

impl<P: Poll> Deref for NapiHandle<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0.poller
    }
}

/// Polls a channel whenever its interrupt comes. Dropping it waits for the poll to end.
///
/// # Invariants
///
/// This value has taken the instance's slot, which is enabled with it as the target.
pub struct Napi<P: Poll>(NapiHandle<P>, Option<irq::Irq>);

impl<P: Poll> Napi<P> {
    /// Serves receive queue `queue` of the interface. `EBUSY` if another does.
    pub fn new(interface: &Interface, queue: u16, poller: P, state: P::State) -> Result<Self> {
        let slot = interface.0.channels.get(usize::from(queue)).ok_or(EINVAL)?;
        let instance = Instance {
            state: UnsafeCell::new(state),
            poller,
            queue,
            slot: slot.into(),
            interface: interface.clone(),
        };
        let instance = Arc::new(instance, GFP_KERNEL)?;
        if slot.napi.is_taken.xchg(true, Acquire) {
            return Err(EBUSY);
        }
        // SAFETY: The slot was free, and so is disabled and not polled. `drop` makes it so again
        // before it lets go of the instance.
        unsafe {
            *slot.napi.target.get() = Some(Target {
                instance: NonNull::from(&*instance).cast(),
                poll: Instance::<P>::poll,
            });
            sys::napi_enable(instance.napi());
        }
        Ok(Self(NapiHandle(instance), None))
    }

    /// Has `request` connect the channel's interrupt to a handler, and keeps it. aRFS expects the
    /// channels to be connected in the order of their numbers. `EBUSY` if this one is already.
    pub fn connect(
        &mut self,
        request: impl FnOnce(Arc<dyn irq::Handler>) -> Result<irq::Irq>,
    ) -> Result {
        if self.1.is_some() {
            return Err(EBUSY);
        }
        let number = self.1.insert(request(self.0 .0.clone())?).number();
        // SAFETY: `napi` was added, and `drop` undoes this before it frees the interrupt.
        unsafe { sys::rs_net_napi_set_irq(self.0 .0.napi(), number as c_int) };
        Ok(())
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

        let slot = &self.0 .0.slot().napi;
        // SAFETY: `napi` was added.
        unsafe { sys::rs_net_napi_set_irq(slot.napi.get(), -1) };
        self.1 = None;
        // SAFETY: `napi` is enabled by the invariant.
        unsafe { sys::rs_net_napi_disable(slot.napi.get()) };
        // An ending poll has only a few instructions left and wakes nobody, so this has to poll.
        while slot.completing.load(Ordering::Acquire) != 0 {
            fsleep(PAUSE);
        }
        slot.is_taken.store(false, Release);
    }
}
