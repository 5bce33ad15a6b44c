// SPDX-License-Identifier: GPL-2.0-only

//! The slow path queue, which carries commands ("ramrods") to the firmware, and the event queue,
//! which carries their completions and the firmware's own events back.

mod events;
mod function;
mod pending;
mod producer;

use crate::{
    hw::{Cid, HaltObserver, Hw, Observing, Protocol},
    mcp::Mcp,
    ring::PAGE_BYTES,
};
use core::marker::PhantomData;
use kbase::{
    calls::Calls,
    debug::{self, Area},
    registry::{Members, Registry, SleepingRegistry},
};
use kernel::{
    new_mutex,
    prelude::*,
    sync::Arc,
    time::{Delta, Instant, Monotonic},
};
use producer::{Due, Producer, Ramrod};
use qed_hsi::{init::*, spq::RamrodHeader};
use zerocopy::{FromZeros, Immutable};

pub(crate) use events::{Event, EventHandler, EventQueue, Subscription};

const QUEUE_ENTRIES: usize = 256;
/// How long a ramrod may take, and then again once the port has been drained.
const TIMEOUT: Delta = Delta::from_secs(5);

/// A kind of ramrod, whose data is a `T`.
pub(crate) struct Command<T> {
    name: &'static str,
    protocol: Protocol,
    id: u8,
    data: PhantomData<fn(&T)>,
}

impl<T> Command<T> {
    pub(crate) const fn new(name: &'static str, protocol: Protocol, id: u8) -> Self {
        const { assert!(size_of::<T>() <= PAGE_BYTES) };
        Self {
            name,
            protocol,
            id,
            data: PhantomData,
        }
    }
}

impl<T> Clone for Command<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Command<T> {}

/// The firmware's answer to a ramrod.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reply {
    /// Zero for success.
    pub(crate) code: u8,
}

impl HaltObserver for Calls<Producer> {
    fn dma_ended(&self) {
        self.close();
    }
}

/// The slow path queue. Any number of threads may call at once, and are served in that order.
pub(crate) struct Spq {
    hw: Arc<Hw>,
    mcp: Arc<Mcp>,
    cid: Cid,
    calls: Arc<Calls<Producer>>,
    _observing: Observing,
    subscribers: SleepingRegistry<dyn EventHandler>,
}

impl Spq {
    /// Allocates the queue of connection `cid`, whose context must then be [`Spq::context`].
    #[inline(never)] // Its large values must be off the stack before the load goes on.
    pub(crate) fn new(hw: &Arc<Hw>, mcp: &Arc<Mcp>, cid: Cid) -> Result<Arc<Self>> {
        let calls = Arc::pin_init(Calls::new(Producer::new(hw, cid)?), GFP_KERNEL)?;
        let spq = Self {
            hw: hw.clone(),
            mcp: mcp.clone(),
            cid,
            _observing: hw.observe(calls.clone())?,
            calls,
            subscribers: Registry::new(new_mutex!(Members::default()))?,
        };
        Ok(Arc::new(spq, GFP_KERNEL)?)
    }

    /// The context through which the firmware finds the queue, and serves it from queue `pq`.
    pub(crate) fn context(&self, pq: u16) -> CoreConnContext {
        let mut context = CoreConnContext::new_zeroed();
        let ring = self.calls.with_server(|producer| producer.ring_address());
        context.xstorm_st_context.spq_base_addr = ring.get().into();
        let aggregation = &mut context.xstorm_ag_context;
        aggregation.flags1 = XSTORM_CORE_CONN_AG_CTX_DQ_CF_ACTIVE.flag(true);
        aggregation.flags9 = XSTORM_CORE_CONN_AG_CTX_CONSOLID_PROD_CF_EN.flag(true);
        aggregation.flags10 = XSTORM_CORE_CONN_AG_CTX_DQ_CF_EN.flag(true);
        aggregation.physical_q0 = pq.into();
        context
    }

    /// The connection for ramrods that concern no other.
    pub(crate) fn cid(&self) -> Cid {
        self.cid
    }

    /// Runs a ramrod that has to succeed. Fails with `EIO`.
    pub(crate) fn run<T>(&self, command: Command<T>, cid: Cid, data: &T) -> Result
    where
        T: IntoBytes + Immutable,
    {
        let (name, code) = (command.name, self.call(command, cid, data)?.code);
        if code != 0 {
            kbase::dev_err_ratelimited!(self.hw.dev(), "ramrod {name} failed with code {code}\n");
            return Err(EIO);
        }
        Ok(())
    }

    /// Runs a ramrod whose return code the C driver never reads, and whose outcome an event will tell.
    /// Says whether the code was zero.
    pub(crate) fn submit<T>(&self, command: Command<T>, cid: Cid, data: &T) -> bool
    where
        T: IntoBytes + Immutable,
    {
        let reply = self.call(command, cid, data);
        if let Ok(Reply { code: code @ 1.. }) = reply {
            kbase::dev_warn_ratelimited!(
                self.hw.dev(),
                "ramrod {} gave code {code}\n",
                command.name
            );
        }
        reply.is_ok_and(|reply| reply.code == 0)
    }

    /// Runs a ramrod that takes memory away from the device, and halts the device if that fails.
    pub(crate) fn teardown<T>(&self, command: Command<T>, cid: Cid, data: &T)
    where
        T: IntoBytes + Immutable,
    {
        if let Ok(Reply { code: code @ 1.. }) = self.call(command, cid, data) {
            self.hw
                .halt(fmt!("ramrod {} failed with code {code}", command.name));
        }
    }

    /// Runs a ramrod and returns the firmware's answer. After an error the device is halted.
    pub(crate) fn call<T>(&self, command: Command<T>, cid: Cid, data: &T) -> Result<Reply>
    where
        T: IntoBytes + Immutable,
    {
        let header = RamrodHeader {
            cid: (u32::from(self.hw.id.opaque) << 16 | cid.0).into(),
            cmd_id: command.id,
            protocol_id: command.protocol.id(),
            echo: 0.into(),
        };
        let name = command.name;
        let (ramrod, data) = (Ramrod { name, header }, data.as_bytes());
        self.post(ramrod, cid, data).ok_or(EIO)
    }

    fn post(&self, ramrod: Ramrod, Cid(cid): Cid, data: &[u8]) -> Option<Reply> {
        let (name, journal) = (ramrod.name, &self.hw.health.journal);
        let start =
            (Area::Ramrod.is_on() || debug::traces_ramrods()).then(Instant::<Monotonic>::now);
        let ticket = journal.ramrod(name, cid);
        let reply = self
            .calls
            .call(ramrod, data, TIMEOUT, || self.supervise())?;
        journal.ramrod_answered(ticket, reply.code);
        if let Some(start) = start {
            let (code, micros) = (reply.code, start.elapsed().as_micros_ceil().unsigned_abs());
            kbase::debug!(
                Ramrod,
                self.hw.dev(),
                "{name} on cid {cid:#x}: code {code} after {micros} us"
            );
            debug::trace_ramrod(self.hw.dev(), name, cid, code, micros);
        }
        Some(reply)
    }

    /// Completes a ramrod that the firmware answers on another ring. Any context.
    pub(crate) fn complete(&self, echo: u16) {
        self.answer(echo, Reply::default());
    }

    fn answer(&self, echo: u16, reply: Reply) {
        if !self.calls.answer(echo, reply) {
            kbase::dev_warn_ratelimited!(self.hw.dev(), "no ramrod awaits completion {echo}\n");
        }
    }

    /// Deals with the oldest ramrod if it is late, and says when to look again. Every caller that
    /// has waited long does this, since the ramrod's own caller may get no CPU.
    #[cold]
    fn supervise(&self) -> Delta {
        loop {
            match self.calls.with_server(Producer::due) {
                Due::Wait(left) => return left,
                // Some ramrods queue behind frames, which a peer can hold back with pause frames.
                // A drain that fails has halted the device.
                Due::Drain => _ = self.mcp.drain_port(),
                Due::Halt(name) => {
                    self.hw.health.resets.lock().storms_were_silent = true;
                    self.hw.halt(fmt!("ramrod {name} timed out"));
                    return TIMEOUT;
                }
            }
        }
    }
}
