// SPDX-License-Identifier: GPL-2.0-only

//! aRFS (accelerated receive flow steering): a rule for each flow, to the queue of its reader's CPU.
//!
//! The stack asks in a softirq, so a job gives the firmware the rules.

use super::flows::{FlowTable, MAX_RULES};
use kbase::{
    work::{Queue, Work, Worker},
    NoIo,
};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, Mutex, SpinLockIrq},
    time::Delta,
};
use knet::{Action, Flow, Interface};

const EXPIRY_INTERVAL: Delta = Delta::from_secs(5);

#[derive(Clone, Copy)]
struct Wish {
    flow: Flow,
    queue: u16,
    flow_id: u32,
    /// The queue of its rule, if it has one.
    installed: Option<u16>,
}

#[pin_data]
pub(super) struct Arfs {
    /// The stack knows each by its place here.
    #[pin]
    wishes: SpinLockIrq<KVec<Option<Wish>>>,
    work: Work,
}

impl Arfs {
    pub(super) fn new() -> Result<Arc<Self>> {
        let work = Work::new(&Queue::system())?;
        Arc::pin_init(
            pin_init!(Self { wishes <- new_spinlock_irq!(KVec::new()), work }),
            GFP_KERNEL,
        )
    }

    /// As [`knet::Steering::follow`].
    pub(super) fn follow(&self, flow: Flow, queue: u16, flow_id: u32) -> Result<u16> {
        let mut wishes = self.wishes.lock();
        let same = wishes
            .iter()
            .position(|wish| wish.is_some_and(|wish| wish.flow == flow));
        let place = same
            .or_else(|| wishes.iter().position(Option::is_none))
            .unwrap_or(wishes.len());
        if place == wishes.len() && place < MAX_RULES {
            wishes.push(None, GFP_ATOMIC)?;
        }
        let slot = wishes.get_mut(place).ok_or(EBUSY)?;
        *slot = Some(Wish {
            flow,
            queue,
            flow_id,
            installed: slot.and_then(|wish| wish.installed),
        });
        self.work.schedule();
        Ok(place as u16)
    }

    /// Keeps rules in `table`, which has none of them yet, until the result is dropped.
    pub(super) fn start(
        self: &Arc<Self>,
        interface: &Interface,
        table: &Arc<Mutex<FlowTable>>,
        queues: u16,
    ) -> Result<Worker> {
        self.wishes
            .lock()
            .iter_mut()
            .flatten()
            .for_each(|wish| wish.installed = None);
        let state = (self.clone(), interface.clone(), table.clone());
        let worker = self.work.attach(state, move |(this, interface, table)| {
            // The port's state may be locked by someone who waits for this job.
            let _no_io = NoIo::enter();
            let count = this.wishes.lock().len() as u16;
            let kept = (0..count)
                .filter(|&place| this.serve(place, interface, table, queues))
                .count();
            (kept > 0).then_some(EXPIRY_INTERVAL)
        })?;
        if !self.wishes.lock().is_empty() {
            worker.schedule();
        }
        Ok(worker)
    }

    /// Brings one rule up to date, and says whether its wish still stands.
    fn serve(
        &self,
        place: u16,
        interface: &Interface,
        table: &Mutex<FlowTable>,
        queues: u16,
    ) -> bool {
        let Some(&Some(wish)) = self.wishes.lock().get(usize::from(place)) else {
            return false;
        };
        let is_current = wish.installed == Some(wish.queue);
        if is_current && !interface.may_expire(wish.queue, wish.flow_id, place) {
            return true;
        }
        let mut table = table.lock();
        if wish.installed.is_some() {
            // A failure has halted the device.
            let _ = table.remove(&wish.flow);
        }
        let is_added = !is_current
            && wish.queue < queues
            && table.obstacle(&wish.flow).is_none()
            && table.add(wish.flow, Action::Queue(wish.queue)).is_ok();

        let mut wishes = self.wishes.lock();
        let Some(slot) = wishes.get_mut(usize::from(place)) else {
            return false;
        };
        // If the stack has asked for another queue meanwhile, the job runs again.
        slot.take_if(|newest| !is_added && newest.queue == wish.queue);
        slot.iter_mut()
            .for_each(|newest| newest.installed = is_added.then_some(wish.queue));
        slot.is_some()
    }
}
