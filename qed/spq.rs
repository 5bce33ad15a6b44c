// SPDX-License-Identifier: GPL-2.0-only

//! The slow path queue, which carries commands ("ramrods") to the firmware, and the event queue,
//! which carries their completions and the firmware's own events back.

mod events;
mod function;
mod ledger;

use core::marker::PhantomData;

use kbase::dma::{BusAddr, Coherent};
use kernel::{
    new_mutex, new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
    time::Delta,
};
use qed_hsi::{
    common::*,
    init::*,
    spq::{RamrodHeader, SlowPathElement},
};
use zerocopy::{FromZeros, Immutable};

use crate::{
    hw::{Cid, Doorbell, Hw, Protocol},
    listeners::{Entries, Listeners},
    mcp::Mcp,
    ring::{Cursor, Paging, Ring, PAGE_BYTES},
};
use ledger::{Ledger, PLACES};

pub(crate) use events::{Event, EventHandler, EventQueue, Subscription};
pub(crate) use ledger::Reply;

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

struct Producer {
    ledger: KBox<Ledger>,
    cursor: Cursor,
}

/// The slow path queue. Any number of threads may post at once.
#[pin_data]
pub(crate) struct Spq {
    hw: Arc<Hw>,
    mcp: Arc<Mcp>,
    cid: Cid,
    ring: Ring<SlowPathElement>,
    data_pages: KVec<Coherent>,
    doorbell: Doorbell,
    #[pin]
    producer: SpinLockIrq<Producer>,
    subscribers: Arc<Listeners<events::Subscriber>>,
}

impl Spq {
    /// Allocates the queue of connection `cid`, whose context must then be [`Spq::context`].
    #[inline(never)] // Its large values must be off the stack before the load goes on.
    pub(crate) fn new(hw: &Arc<Hw>, mcp: &Arc<Mcp>, cid: Cid) -> Result<Arc<Self>> {
        let mut data_pages = KVec::new();
        for _ in 0..PLACES {
            data_pages.push(hw.dma.alloc(PAGE_BYTES)?, GFP_KERNEL)?;
        }
        let producer = Producer {
            ledger: KBox::new(Ledger::new(), GFP_KERNEL)?,
            cursor: Cursor::default(),
        };
        Arc::pin_init(
            try_pin_init!(Self {
                hw: hw.clone(),
                mcp: mcp.clone(),
                cid,
                ring: Ring::new(&hw.dma, QUEUE_ENTRIES, Paging::List)?,
                data_pages,
                doorbell: Doorbell::of(hw, *cid)?,
                producer <- new_spinlock_irq!(producer),
                subscribers: Listeners::new(new_mutex!(Entries::default()))?,
            }),
            GFP_KERNEL,
        )
    }

    /// The context through which the firmware finds the queue, and serves it from queue `pq`.
    pub(crate) fn context(&self, pq: u16) -> CoreConnContext {
        let mut context = CoreConnContext::new_zeroed();
        context.xstorm_st_context.spq_base_addr = self.ring.first_page().get().into();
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

    /// Runs a ramrod that takes memory away from the device, and halts the device if that fails.
    pub(crate) fn teardown<T>(&self, command: Command<T>, cid: Cid, data: &T)
    where
        T: IntoBytes + Immutable,
    {
        if let Ok(Reply {
            code: code @ 1.., ..
        }) = self.call(command, cid, data)
        {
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
        self.exchange(header, data.as_bytes())
            .map_err(|_| self.hw.halt(fmt!("ramrod {} timed out", command.name)))
    }

    /// Completes a ramrod that the firmware answers on another ring. Any context.
    pub(crate) fn complete(&self, echo: u16) {
        self.answer(echo, Reply::default());
    }

    fn answer(&self, echo: u16, reply: Reply) {
        if self.producer.lock().ledger.answer(echo, reply) {
            self.hw.wake();
        } else {
            kbase::dev_warn_ratelimited!(self.hw.dev(), "no ramrod awaits completion {echo}\n");
        }
    }

    fn exchange(&self, header: RamrodHeader, data: &[u8]) -> Result<Reply> {
        let echo = loop {
            match self.wait_for(|| self.try_post(header, data).transpose()) {
                // A place may be held by a thread that has its answer but no CPU. If the firmware
                // is at fault, the ramrod in that place times out and halts the device.
                Err(ETIMEDOUT) => {
                    kbase::dev_warn_ratelimited!(self.hw.dev(), "the ramrod queue stays full\n");
                }
                posted => break posted??,
            }
        };
        let collect = || self.wait_for(|| self.producer.lock().ledger.collect(echo));
        let reply = collect().or_else(|_| {
            // Some ramrods queue behind frames, which a peer can hold back with pause frames.
            self.mcp.drain_port()?;
            collect()
        })?;
        // Someone may be waiting for the place.
        self.hw.wake();
        Ok(reply)
    }

    fn wait_for<R>(&self, mut attempt: impl FnMut() -> Option<R>) -> Result<R> {
        let mut outcome = None;
        self.hw.wait(TIMEOUT, || {
            outcome = outcome.take().or_else(&mut attempt);
            outcome.is_some()
        })?;
        outcome.ok_or(EIO)
    }

    /// Returns the echo, or `None` if the queue is full.
    fn try_post(&self, mut header: RamrodHeader, data: &[u8]) -> Result<Option<u16>> {
        let mut producer = self.producer.lock();
        let Some(echo) = producer.ledger.post() else {
            return Ok(None);
        };
        header.echo = echo.into();
        let element = SlowPathElement {
            hdr: header,
            data_ptr: self.store(echo, data)?.get().into(),
        };
        self.ring.push(&mut producer.cursor, &element);

        let params = CORE_DB_DATA_DEST.val(DB_DEST_XCM)
            | CORE_DB_DATA_AGG_CMD.val(DB_AGG_CMD_MAX)
            | CORE_DB_DATA_AGG_VAL_SEL.val(DQ_XCM_CORE_SPQ_PROD_CMD as u8);
        let message = CoreDbData {
            params,
            agg_flags: DQ_XCM_CORE_DQ_CF_CMD as u8,
            spq_prod: producer.cursor.index().into(),
        };
        self.doorbell
            .ring(u32::from_le(zerocopy::transmute!(message)));
        Ok(Some(echo))
    }

    fn store(&self, echo: u16, data: &[u8]) -> Result<BusAddr> {
        let page = self
            .data_pages
            .get(usize::from(echo) % PLACES)
            .ok_or(EINVAL)?;
        page.write_bytes(0, data)?;
        Ok(page.addr())
    }
}
