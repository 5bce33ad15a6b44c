// SPDX-License-Identifier: GPL-2.0-only

//! Looks at the running queues each second, and restarts those that have stalled.
//!
//! The stack's `ndo_tx_timeout` would not do. It sees only a transmit queue that is full, and so
//! neither one that is stuck with a few packets, nor a lost interrupt of a queue that only
//! receives.

use super::{
    channel::{Channel, Poller, Progress, DRAIN_TIMEOUT},
    Host, MAX_CLASSES,
};
use crate::function::Function;
use kbase::work::{Work, Worker};
use kernel::{prelude::*, sync::Arc, time::Delta};
use knet::{NapiHandle, Topic};

const INTERVAL: Delta = Delta::from_secs(1);
/// How many intervals a transmit queue may go without sending. qede allows as long.
const TX_TIMEOUT_INTERVALS: u32 = 5;
/// After so many lost interrupts with none in between, only a reset is left to try.
const MAX_LOST_INTERRUPTS: u32 = 10;

/// What the last checks of a channel found.
struct Record {
    index: usize,
    queue: NapiHandle<Poller>,
    /// How far the polls had got, if the device was further.
    behind_at: Option<Progress>,
    lost_interrupts: u32,
    /// The device's place in each transmit ring, and for how many intervals packets have waited
    /// there.
    tx: [(u16, u32); MAX_CLASSES],
}

struct Watchdog {
    function: Arc<Function>,
    host: Host,
}

impl Watchdog {
    /// Polls a channel whose status block has been ahead of its polls for a whole interval. That
    /// also unmasks its interrupt.
    fn check_interrupt(&self, record: &mut Record) -> Result {
        let (index, queue) = (record.index, &record.queue);
        if queue.take_interrupted() {
            record.lost_interrupts = 0;
        }
        let polled = queue.polled();
        let behind_at = (queue.progress() != polled).then_some(polled);
        let earlier = core::mem::replace(&mut record.behind_at, behind_at);
        // A poll that is scheduled already only lacks a CPU.
        if behind_at.is_none() || behind_at != earlier || !queue.schedule() {
            return Ok(());
        }
        record.lost_interrupts += 1;
        if record.lost_interrupts == MAX_LOST_INTERRUPTS {
            let hw = &self.function.hw;
            return Err(hw.halt(fmt!("Ethernet queue {index} gets no interrupts")));
        }
        self.host.interface.warn(
            Topic::Interrupt,
            fmt!("queue {index} has stalled on a lost interrupt; polling it"),
        );
        Ok(())
    }

    /// Drains the port if a transmit queue sends nothing, and halts the device if that is no help.
    fn check_transmit(&self, record: &mut Record, class: usize) -> Result {
        let (index, queue) = (record.index, &record.queue);
        let sender = || queue.senders().nth(class);
        let Some(((ring, place), (last_place, waited))) = sender().zip(record.tx.get_mut(class))
        else {
            return Ok(());
        };
        let has_moved = core::mem::replace(last_place, place) != place;
        let has_sent_all = ring.with_ring(|ring| ring.ends_at(place));
        if has_moved || has_sent_all || !self.function.monitor.link().up {
            *waited = 0;
            return Ok(());
        }
        *waited += 1;
        if *waited < TX_TIMEOUT_INTERVALS {
            return Ok(());
        }
        // The peer may have paused the port for good, which is no fault of the device.
        self.host.interface.warn(
            Topic::TxError,
            fmt!("transmit queue {index} has stalled and timed out; draining the port"),
        );
        let Function { hw, mcp, .. } = &*self.function;
        mcp.drain_port()?;
        hw.poll(DRAIN_TIMEOUT, || {
            sender().is_some_and(|(_, now)| now != place)
        })
        .map_err(|_| hw.halt(fmt!("transmit queue {index} does not drain")))
    }

    /// Fails once the device is halted.
    fn check(&self, records: &mut [Record]) -> Result {
        self.function.hw.check_running()?;

        for record in records {
            self.check_interrupt(record)?;
            (0..record.queue.tx.len()).try_for_each(|class| self.check_transmit(record, class))?;
        }
        Ok(())
    }
}

/// Watches until the result is dropped, which must happen before the queues stop.
pub(super) fn start(function: &Arc<Function>, host: &Host, queues: &[Channel]) -> Result<Worker> {
    let mut records = KVec::with_capacity(queues.len(), GFP_KERNEL)?;
    for (index, queue) in queues.iter().enumerate() {
        let record = Record {
            index,
            queue: queue.napi().handle(),
            behind_at: None,
            lost_interrupts: 0,
            tx: Default::default(),
        };
        records.push(record, GFP_KERNEL)?;
    }
    let watchdog = Watchdog {
        function: function.clone(),
        host: host.clone(),
    };
    let check = move |records: &mut KVec<_>| watchdog.check(records).is_ok().then_some(INTERVAL);
    let worker = Work::new(&host.work_queue)?.attach(records, check)?;
    worker.schedule_after(INTERVAL);
    Ok(worker)
}
