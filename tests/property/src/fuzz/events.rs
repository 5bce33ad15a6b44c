// SPDX-License-Identifier: GPL-2.0-only

//! What the firmware reports: ring indexes, answers to ramrods, and iWARP events.

use crate::endpoint_state::{Reaction, Stage};
use crate::geometry::{Cursor, Geometry, Paging, PAGE_BYTES};
use crate::pending::{PendingRamrods, SLOTS};
use crate::prelude::EPROTO;
use arbitrary::{Result, Unstructured};
use std::collections::BTreeMap;

pub const PROPERTIES: super::Target = &[indexes, answers, connection];

/// No index leads outside the ring, or onto a link.
fn indexes(input: &mut Unstructured<'_>) -> Result<usize> {
    let entry_bytes = 8 << input.int_in_range(0..=4)?;
    let paging = *input.choose(&[Paging::Pbl, Paging::Linked])?;
    let ring = Geometry::new(entry_bytes, input.int_in_range(0..=1000)?, paging).unwrap();
    let (mut cursor, mut entries) = (Cursor::default(), 0);
    while !input.is_empty() {
        let pending = ring.pending(cursor, input.arbitrary()?).unwrap_or(0);
        assert!(pending <= ring.capacity());
        for _ in 0..pending {
            let (page, offset) = ring.locate(cursor);
            assert!(page < ring.pages().into());
            assert!(offset + entry_bytes <= ring.link_offset().min(PAGE_BYTES));
            cursor = ring.next(cursor);
            entries += 1;
        }
    }
    Ok(entries)
}

/// A ramrod is completed once, by its own echo, and no two share a slot.
fn answers(input: &mut Unstructured<'_>) -> Result<usize> {
    let mut pending = PendingRamrods::new();
    let (mut outstanding, mut completed) = (BTreeMap::new(), 0);
    for serial in 0u32.. {
        if input.is_empty() {
            break;
        } else if let Some(echo) = input.arbitrary::<Option<u16>>()? {
            // Few random echoes would name an outstanding ramrod.
            let right = outstanding.keys().nth(usize::from(echo) % (2 * SLOTS));
            let echo = right.copied().unwrap_or(echo);
            completed += usize::from(outstanding.contains_key(&echo));
            assert_eq!(pending.complete(echo), outstanding.remove(&echo));
        } else if let Some(echo) = pending.post(|| serial) {
            let slot = |echo: &u16| usize::from(*echo) % SLOTS;
            assert!(outstanding.keys().all(|other| slot(other) != slot(&echo)));
            outstanding.insert(echo, serial);
        }
        assert_eq!(pending.oldest().as_deref(), outstanding.values().min());
    }
    Ok(completed)
}

/// A consumer hears of an establishment and a disconnection once at most, and in that order.
fn connection(input: &mut Unstructured<'_>) -> Result<usize> {
    use Stage::*;
    let mut stage = *input.choose(&[
        Connecting,
        Awaiting,
        Accepting,
        Rejecting,
        Abandoned(EPROTO),
    ])?;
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
            Some(Reaction::Disconnect(..) | Reaction::Fault(_)) => {
                assert!(established && !disconnected);
                disconnected = true;
            }
            Some(last @ (Reaction::Close(_) | Reaction::Fail(_) | Reaction::Rejected)) => {
                assert_eq!(established, matches!(last, Reaction::Close(_)));
                return Ok(established.into());
            }
            _ => {}
        }
    }
}
