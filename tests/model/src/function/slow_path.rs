// SPDX-License-Identifier: GPL-2.0-only

//! The slow-path queue (SPQ): it fetches ramrods, and runs each after its latency.

use std::time::{Duration, Instant};

use qed_hsi::init::*;
use qed_hsi::spq::SlowPathElement;

use super::Function;
use crate::chip::{Chip, PAGE_SIZE};
use crate::firmware::Ramrod;
use crate::require;
use crate::settings::RamrodMatch;
use crate::violation::Result;

const ENTRY_SIZE: u64 = size_of::<SlowPathElement>() as u64;
const ENTRIES: u16 = (PAGE_SIZE / ENTRY_SIZE) as u16;
/// The low half of the doorbell: to the XCM, keep the larger producer, wake the queue.
const DOORBELL_COMMAND: u16 = 0x108c;

/// What `ramrod-delay` adds: more than a driver waits before it suspects a blocked port.
const LONG_DELAY: Duration = Duration::from_secs(6);

#[derive(Default)]
pub struct SlowPath {
    /// No register names the queue's connection: it is the first core one whose doorbell rings.
    cid: Option<u32>,
    consumer: u16,
    /// Sorted by time.
    waiting: Vec<(Instant, Ramrod)>,
}

impl SlowPath {
    pub fn next_due(&self) -> Option<Instant> {
        self.waiting.first().map(|&(due, _)| due)
    }

    /// Ramrods may overtake each other, but not within a connection.
    fn hold(&mut self, due: Instant, ramrod: Ramrod) {
        let ahead = self
            .waiting
            .iter()
            .rfind(|(_, other)| other.cid == ramrod.cid);
        let due = ahead.map_or(due, |&(other, _)| due.max(other));
        let place = self.waiting.partition_point(|&(other, _)| other <= due);
        self.waiting.insert(place, (due, ramrod));
    }
}

/// Checks the queue's context, and gives the address of the ring.
fn ring_address(chip: &Chip, cid: u32) -> Result<u64> {
    let context: CoreConnContext = chip.read(chip.context(cid)?)?;
    let flags = &context.xstorm_ag_context;
    for (set, name) in [
        (
            XSTORM_CORE_CONN_AG_CTX_DQ_CF_ACTIVE.is_set(flags.flags1),
            "DQ_CF_ACTIVE",
        ),
        (
            XSTORM_CORE_CONN_AG_CTX_CONSOLID_PROD_CF_EN.is_set(flags.flags9),
            "CONSOLID_PROD_CF_EN",
        ),
        (
            XSTORM_CORE_CONN_AG_CTX_DQ_CF_EN.is_set(flags.flags10),
            "DQ_CF_EN",
        ),
    ] {
        require!(
            chip,
            set,
            "spq-context",
            "the context of cid {cid:#x} lacks {name}"
        );
    }
    chip.check_pq(flags.physical_q0.get())?;
    Ok(context.xstorm_st_context.spq_base_addr.get())
}

impl Function {
    pub(super) fn is_slow_path(&self, cid: u32) -> bool {
        self.session
            .as_ref()
            .is_some_and(|session| session.slow_path.cid.unwrap_or(cid) == cid)
    }

    pub(super) fn ring_slow_path(&mut self, cid: u32, doorbell: u32) -> Result {
        let (chip, Some(session)) = (&mut self.chip, &mut self.session) else {
            return Ok(());
        };
        let (command, producer) = (doorbell as u16, (doorbell >> 16) as u16);
        require!(
            chip,
            command == DOORBELL_COMMAND,
            "doorbell-format",
            "{doorbell:#x} for the SPQ"
        );
        let ring = ring_address(chip, cid)?;
        let queue = &mut session.slow_path;
        queue.cid = Some(cid);
        // Doorbell recovery may repeat an old producer.
        let fresh = (producer.wrapping_sub(queue.consumer) as i16).max(0) as u16;
        let busy = usize::from(fresh) + queue.waiting.len();
        require!(
            chip,
            busy <= ENTRIES.into(),
            "spq-overrun",
            "{busy} ramrods at once"
        );
        for _ in 0..fresh {
            let entry: SlowPathElement =
                chip.read(ring + u64::from(queue.consumer % ENTRIES) * ENTRY_SIZE)?;
            queue.consumer = queue.consumer.wrapping_add(1);
            let ramrod = Ramrod {
                cid: entry.hdr.cid.get() & 0xffff,
                protocol: entry.hdr.protocol_id,
                command: entry.hdr.cmd_id,
                echo: entry.hdr.echo.get(),
                data: entry.data_ptr.get(),
            };
            let mut delay = chip.settings.timing.ramrod_latency;
            if !chip.settings.timing.ramrod_jitter.is_zero() {
                delay += chip
                    .settings
                    .timing
                    .ramrod_jitter
                    .mul_f64(self.random.f64());
            }
            if RamrodMatch::picks(&mut chip.settings.ramrod_delay, &ramrod) {
                chip.count("ramrod-faults");
                delay += LONG_DELAY;
            }
            queue.hold(chip.now + delay, ramrod);
        }
        Ok(())
    }

    pub(super) fn run_due_ramrods(&mut self) {
        let storms_work = self.storms_work();
        while let Some(session) = self.session.as_mut().filter(|_| storms_work) {
            let queue = &mut session.slow_path;
            if queue.next_due().is_none_or(|due| due > self.chip.now) {
                break;
            }
            let (_, ramrod) = queue.waiting.remove(0);
            // A violation is already recorded, and the missing completion tells the driver.
            let _ = self.run_ramrod(&ramrod);
            self.settle();
        }
    }
}
