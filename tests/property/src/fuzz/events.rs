// SPDX-License-Identifier: GPL-2.0-only

//! What the firmware reports: ring indexes, answers to ramrods, and iWARP events.

use crate::endpoint::{Reaction, Stage};
use crate::geometry::{Cursor, Geometry, Paging, PAGE_BYTES};
use crate::ledger::{Ledger, Reply, PLACES};
use arbitrary::{Result, Unstructured};
use std::collections::BTreeMap;

pub fn decode(input: &mut Unstructured<'_>) -> Result<()> {
    let kinds: [super::Target; 3] = [indexes, answers, connection];
    input.choose(&kinds)?(input)
}

/// No index leads outside the ring, or onto a link.
fn indexes(input: &mut Unstructured<'_>) -> Result<()> {
    let entry_bytes = 8 << input.int_in_range(0..=4)?;
    let paging = *input.choose(&[Paging::List, Paging::Linked])?;
    let ring = Geometry::new(entry_bytes, input.int_in_range(0..=1000)?, paging).unwrap();
    let mut cursor = Cursor::default();
    while !input.is_empty() {
        let pending = ring.pending(cursor, input.arbitrary()?).unwrap_or(0);
        assert!(pending <= ring.capacity());
        for _ in 0..pending {
            let (page, offset) = ring.locate(cursor);
            assert!(page < ring.pages().into());
            assert!(offset + entry_bytes <= ring.link_offset().min(PAGE_BYTES));
            cursor = ring.next(cursor);
        }
    }
    Ok(())
}

/// Each ramrod gets the first answer that bears its echo, and no two share a place.
fn answers(input: &mut Unstructured<'_>) -> Result<()> {
    let mut ledger = Ledger::new();
    let mut waiting = BTreeMap::new();
    while !input.is_empty() {
        let (verb, echo, code): (u8, u16, u8) = input.arbitrary()?;
        match verb % 3 {
            0 => {
                let Some(echo) = ledger.post() else { continue };
                let place = |echo: &u16| usize::from(*echo) % PLACES;
                assert!(waiting.keys().all(|other| place(other) != place(&echo)));
                waiting.insert(echo, None);
            }
            1 => {
                let reply = Reply { code, data: [0; 8] };
                let unanswered = waiting.get_mut(&echo).filter(|code| code.is_none());
                assert_eq!(ledger.answer(echo, reply), unanswered.is_some());
                if let Some(answer) = unanswered {
                    *answer = Some(code);
                }
            }
            _ => {
                let collected = ledger.collect(echo).map(|reply| reply.code);
                assert_eq!(collected, waiting.get(&echo).copied().flatten());
                if collected.is_some() {
                    waiting.remove(&echo);
                }
            }
        }
    }
    Ok(())
}

/// A consumer hears of an establishment and a disconnection once at most, and in that order.
fn connection(input: &mut Unstructured<'_>) -> Result<()> {
    use Stage::*;
    let mut stage = *input.choose(&[Connecting, Awaiting, Accepting, Rejecting, Abandoned])?;
    let (mut established, mut disconnected) = (false, false);
    loop {
        let reaction = match input.arbitrary::<Option<(u8, u8)>>()? {
            Some((opcode, code)) => stage.advance(opcode, code),
            None if input.is_empty() => Some(stage.halted()),
            None => Some(stage.bad_fpdu()),
        };
        match reaction {
            Some(Reaction::Establish { .. }) => {
                assert!(!established);
                established = true;
            }
            Some(Reaction::Disconnect(..)) => {
                assert!(established && !disconnected);
                disconnected = true;
            }
            Some(last @ (Reaction::Close(_) | Reaction::Fail(_) | Reaction::Rejected)) => {
                assert_eq!(established, matches!(last, Reaction::Close(_)));
                return Ok(());
            }
            _ => {}
        }
    }
}
