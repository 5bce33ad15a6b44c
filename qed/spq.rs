// SPDX-License-Identifier: GPL-2.0-only

//! The SPQ (slow path queue), which carries ramrods, the commands to the firmware; and the EQ
//! (event queue), which carries their completions and the firmware's own events back.

pub(crate) mod commands;
mod events;
mod function;
mod pending;
mod producer;

use crate::{
    health::Entry,
    hw::{Cid, HaltObserver, Hw, Observing, Protocol},
    mcp::{Mcp, Personality},
};
use kbase::{
    calls::Calls,
    debug::{self, Area},
    registry::{IrqRegistry, Members, Registry},
};
use kernel::{
    prelude::*,
    sync::Arc,
    time::{Delta, Instant, Monotonic},
};
use producer::{Due, Producer, Ramrod};
use qed_hsi::{init::*, spq::RamrodHeader};
use zerocopy::FromZeros;

pub(crate) use commands::{Command, Data};
pub(crate) use events::{Event, EventQueue, Subscription};

const QUEUE_ENTRIES: usize = 256;
/// How long a ramrod may take, and then again once the port has been drained.
const TIMEOUT: Delta = Delta::from_secs(5);

impl HaltObserver for Calls<Producer> {
    fn dma_ended(&self) {
        self.close();
    }
}

/// The SPQ. Any number of threads may call at once, and are served in that order.
pub(crate) struct Spq {
    hw: Arc<Hw>,
    mcp: Arc<Mcp>,
    /// The connection for ramrods that concern no other.
    pub(crate) cid: Cid,
    /// RoCE or iWARP.
    rdma: Protocol,
    calls: Arc<Calls<Producer>>,
    _observing: Observing,
    subscribers: IrqRegistry<events::EventHandler>,
}

impl Spq {
    /// Allocates the queue of connection `cid`, whose context must then be [`Spq::context`].
    #[inline(never)] // Its large values must be off the stack before the load goes on.
    pub(crate) fn new(
        hw: &Arc<Hw>,
        mcp: &Arc<Mcp>,
        cid: Cid,
        personality: Personality,
    ) -> Result<Arc<Self>> {
        let calls = Arc::pin_init(Calls::new(Producer::new(hw, cid)?), GFP_KERNEL)?;
        let spq = Self {
            hw: hw.clone(),
            mcp: mcp.clone(),
            cid,
            rdma: personality.protocol().unwrap_or(Protocol::Roce),
            _observing: hw.observe(calls.clone())?,
            calls,
            subscribers: Registry::new(kbase::new_spinlock_irqsave!(Members::default()))?,
        };
        Ok(Arc::new(spq, GFP_KERNEL)?)
    }

    /// The context through which the firmware finds the queue, and serves it from the PQ `pq`.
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

    /// Runs a ramrod that has to succeed. Fails with `EIO`.
    pub(crate) fn run<T: Data>(&self, command: &Command<T>, cid: Cid, data: &T) -> Result {
        let (name, code) = (command.name, self.call(command, cid, data)?);
        if code != 0 {
            kbase::dev_err_ratelimited!(self.hw.dev(), "ramrod {name} failed with code {code}\n");
            return Err(EIO);
        }
        Ok(())
    }

    /// Runs a ramrod whose return code the C driver never reads, and whose outcome an event will
    /// tell. Says whether the code was zero.
    pub(crate) fn submit<T: Data>(&self, command: &Command<T>, cid: Cid, data: &T) -> bool {
        let reply = self.call(command, cid, data);
        if let Ok(code @ 1..) = reply {
            kbase::dev_warn_ratelimited!(
                self.hw.dev(),
                "ramrod {} gave code {code}\n",
                command.name
            );
        }
        reply == Ok(0)
    }

    /// Runs a ramrod that takes memory away from the device, and halts the device if that fails.
    pub(crate) fn teardown<T: Data>(&self, command: &Command<T>, cid: Cid, data: &T) {
        if let Ok(code @ 1..) = self.call(command, cid, data) {
            self.hw
                .halt(fmt!("ramrod {} failed with code {code}", command.name));
        }
    }

    /// Has [`Spq::teardown`] run when the result is dropped, and keeps `kept` until after that.
    pub(crate) fn on_drop<T: Data, K>(
        self: &Arc<Self>,
        command: &'static Command<T>,
        cid: Cid,
        data: T,
        kept: K,
    ) -> Teardown<T, K> {
        let spq = self.clone();
        Teardown {
            spq,
            command,
            cid,
            data,
            kept,
        }
    }

    /// Runs a ramrod and returns the firmware's return code. After an error the device is halted.
    pub(crate) fn call<T: Data>(&self, command: &Command<T>, cid: Cid, data: &T) -> Result<u8> {
        let header = RamrodHeader {
            cid: (u32::from(self.hw.id.opaque) << 16 | cid.0).into(),
            cmd_id: command.id,
            protocol_id: command.protocol.unwrap_or(self.rdma).id(),
            echo: 0.into(),
        };
        self.post(command.name, header, cid, data.as_bytes())
            .ok_or(EIO)
    }

    fn post(
        &self,
        name: &'static str,
        header: RamrodHeader,
        Cid(cid): Cid,
        data: &[u8],
    ) -> Option<u8> {
        let (ramrod, journal) = (Ramrod { name, header }, &self.hw.health.journal);
        let start =
            (Area::Ramrod.is_on() || debug::traces_ramrods()).then(Instant::<Monotonic>::now);
        let ticket = journal.add(Entry::Ramrod(name, cid));
        let code = self
            .calls
            .call(ramrod, data, TIMEOUT, || self.supervise())?;
        journal.answer(ticket, (code.into(), 0));
        if let Some(start) = start {
            let micros = start.elapsed().as_micros_ceil().unsigned_abs();
            kbase::debug!(
                Ramrod,
                self.hw.dev(),
                "{name} on cid {cid:#x}: code {code} after {micros} us"
            );
            debug::trace_ramrod(self.hw.dev(), name, cid, code, micros);
        }
        Some(code)
    }

    /// Completes a ramrod, whichever ring its answer has come on. Any context.
    pub(crate) fn answer(&self, echo: u16, code: u8) {
        if !self.calls.answer(echo, code) {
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

/// An object in the firmware, with what the device may use until that is destroyed.
///
/// Dropping it runs the ramrod that destroys the object, or else halts the device, before `K` goes.
pub(crate) struct Teardown<T: Data + 'static, K = ()> {
    pub(crate) spq: Arc<Spq>,
    command: &'static Command<T>,
    cid: Cid,
    pub(crate) data: T,
    pub(crate) kept: K,
}

impl<T: Data, K> Drop for Teardown<T, K> {
    fn drop(&mut self) {
        self.spq.teardown(self.command, self.cid, &self.data);
    }
}
