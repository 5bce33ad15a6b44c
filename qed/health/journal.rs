// SPDX-License-Identifier: GPL-2.0-only

//! The last ramrods, events and mailbox commands. Any context may record one.

use super::Text;
use core::fmt::Arguments;
use kbase::{tick::Tick, SpinLockIrqSave};
use kernel::prelude::*;

const ENTRIES: usize = 64;

const TOPICS: [&str; 3] = ["ramrods", "events", "mailbox"];

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    /// Its name and CID.
    Ramrod(&'static str, u32),
    /// Its protocol, opcode, return code and data.
    Event(u8, u8, u8, u64),
    /// A command to the MFW, and its parameter.
    Mailbox(u32, u32),
}

/// When an entry was added, and its answer: a return code, or a response and its parameter.
type Record = (Tick, Entry, Option<(u32, u32)>);

/// A record's topic and number.
pub(crate) struct Ticket(usize, usize);

/// The records of one topic, and how many have been added.
type Ring = (KVec<Option<Record>>, usize);

pub(crate) struct Journal(Pin<KBox<SpinLockIrqSave<[Ring; TOPICS.len()]>>>);

impl Journal {
    pub(super) fn new() -> Result<Self> {
        let ring = || KVec::from_elem(None, ENTRIES, GFP_KERNEL).map(|records| (records, 0));
        KBox::pin_init(
            kbase::new_spinlock_irqsave!([ring()?, ring()?, ring()?]),
            GFP_KERNEL,
        )
        .map(Self)
    }

    pub(crate) fn add(&self, entry: Entry) -> Option<Ticket> {
        let topic = match entry {
            Entry::Ramrod(..) => 0,
            Entry::Event(..) => 1,
            Entry::Mailbox(..) => 2,
        };
        let mut rings = self.0.lock();
        let (records, added) = rings.get_mut(topic)?;
        *records.get_mut(*added % ENTRIES)? = Some((Tick::now(), entry, None));
        *added += 1;
        Some(Ticket(topic, *added - 1))
    }

    /// Notes the answer, unless newer records have replaced that of `ticket`.
    pub(crate) fn answer(&self, ticket: Option<Ticket>, answer: (u32, u32)) -> Option<()> {
        let (Ticket(topic, number), mut rings) = (ticket?, self.0.lock());
        let (records, _) = rings
            .get_mut(topic)
            .filter(|(_, added)| added - number <= ENTRIES)?;
        records.get_mut(number % ENTRIES)?.as_mut()?.2 = Some(answer);
        Some(())
    }

    /// The oldest first.
    pub(super) fn describe(&self, out: &mut Text) {
        for (topic, (records, added)) in TOPICS.into_iter().zip(&*self.0.lock()) {
            let records = records.iter().cycle().skip(added % ENTRIES).take(ENTRIES);
            for &(at, entry, answer) in records.flatten() {
                let age = at.elapsed().as_millis();
                let mut add =
                    |line: Arguments<'_>| out.add(topic, format_args!("{age} ms ago: {line}"));
                match (entry, answer) {
                    (Entry::Ramrod(name, cid), None) => {
                        add(fmt!("{name} on cid {cid:#x}: no answer"))
                    }
                    (Entry::Ramrod(name, cid), Some((code, _))) => {
                        add(fmt!("{name} on cid {cid:#x}: code {code}"))
                    }
                    (Entry::Event(protocol, opcode, code, data), _) => add(fmt!(
                        "event {opcode} of protocol {protocol}, code {code}, data {data:#x}"
                    )),
                    (Entry::Mailbox(command, param), None) => {
                        add(fmt!("command {command:#06x}({param:#x}): no answer"))
                    }
                    (Entry::Mailbox(command, param), Some((code, value))) => add(fmt!(
                        "command {command:#06x}({param:#x}): {code:#06x}({value:#x})"
                    )),
                }
            }
        }
    }
}
