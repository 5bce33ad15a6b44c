// SPDX-License-Identifier: GPL-2.0-only

//! The last ramrods, events and mailbox commands. Record them in process context.

use kernel::{
    new_spinlock,
    prelude::*,
    sync::SpinLock,
    time::{Instant, Monotonic},
};

use super::Text;

const ENTRIES: usize = 64;

#[derive(Clone, Copy)]
enum Entry {
    Ramrod {
        name: &'static str,
        cid: u32,
    },
    Event {
        protocol: u8,
        opcode: u8,
        code: u8,
        data: u64,
    },
    Mailbox {
        command: u32,
        param: u32,
    },
}

#[derive(Clone, Copy)]
struct Record {
    at: Instant<Monotonic>,
    entry: Entry,
    /// A return code; or a response and its parameter.
    answer: Option<(u32, u32)>,
}

struct Ring {
    records: KVec<Option<Record>>,
    added: usize,
}

/// A record's number.
#[derive(Clone, Copy)]
pub(crate) struct Ticket(usize);

struct Log(Pin<KBox<SpinLock<Ring>>>);

impl Log {
    fn new() -> Result<Self> {
        let records = KVec::from_elem(None, ENTRIES, GFP_KERNEL)?;
        KBox::pin_init(new_spinlock!(Ring { records, added: 0 }), GFP_KERNEL).map(Self)
    }

    fn add(&self, entry: Entry) -> Ticket {
        let (at, ring) = (Instant::now(), &mut *self.0.lock());
        if let Some(place) = ring.records.get_mut(ring.added % ENTRIES) {
            *place = Some(Record {
                at,
                entry,
                answer: None,
            });
        }
        ring.added += 1;
        Ticket(ring.added - 1)
    }

    fn answer(&self, Ticket(number): Ticket, answer: (u32, u32)) {
        let ring = &mut *self.0.lock();
        let is_kept = ring.added - number <= ENTRIES;
        if let (true, Some(Some(record))) = (is_kept, ring.records.get_mut(number % ENTRIES)) {
            record.answer = Some(answer);
        }
    }

    /// The oldest first.
    fn describe(&self, topic: &str, out: &mut Text) {
        let ring = self.0.lock();
        let records = ring.records.iter().cycle().skip(ring.added % ENTRIES);
        for Record { at, entry, answer } in records.take(ENTRIES).flatten() {
            let age = at.elapsed().as_millis();
            let mut add = |line: core::fmt::Arguments<'_>| {
                out.add(topic, format_args!("{age} ms ago: {line}"))
            };
            match (*entry, *answer) {
                (Entry::Ramrod { name, cid }, None) => {
                    add(format_args!("{name} on cid {cid:#x}: no answer"))
                }
                (Entry::Ramrod { name, cid }, Some((code, _))) => {
                    add(format_args!("{name} on cid {cid:#x}: code {code}"))
                }
                (
                    Entry::Event {
                        protocol,
                        opcode,
                        code,
                        data,
                    },
                    _,
                ) => add(format_args!(
                    "event {opcode} of protocol {protocol}, code {code}, data {data:#x}"
                )),
                (Entry::Mailbox { command, param }, None) => add(format_args!(
                    "command {command:#06x}({param:#x}): no answer"
                )),
                (Entry::Mailbox { command, param }, Some((code, value))) => add(format_args!(
                    "command {command:#06x}({param:#x}): {code:#06x}({value:#x})"
                )),
            }
        }
    }
}

pub(crate) struct Journal {
    ramrods: Log,
    events: Log,
    mailbox: Log,
}

impl Journal {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            ramrods: Log::new()?,
            events: Log::new()?,
            mailbox: Log::new()?,
        })
    }

    pub(crate) fn ramrod(&self, name: &'static str, cid: u32) -> Ticket {
        self.ramrods.add(Entry::Ramrod { name, cid })
    }

    pub(crate) fn ramrod_answered(&self, ticket: Ticket, code: u8) {
        self.ramrods.answer(ticket, (code.into(), 0));
    }

    pub(crate) fn event(&self, protocol: u8, opcode: u8, code: u8, data: u64) {
        self.events.add(Entry::Event {
            protocol,
            opcode,
            code,
            data,
        });
    }

    pub(crate) fn command(&self, command: u32, param: u32) -> Ticket {
        self.mailbox.add(Entry::Mailbox { command, param })
    }

    pub(crate) fn command_answered(&self, ticket: Ticket, response: u32, param: u32) {
        self.mailbox.answer(ticket, (response, param));
    }

    pub(super) fn describe(&self, out: &mut Text) {
        self.ramrods.describe("ramrods", out);
        self.events.describe("events", out);
        self.mailbox.describe("mailbox", out);
    }
}
