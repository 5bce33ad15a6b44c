// SPDX-License-Identifier: GPL-2.0-only

//! Overflows the CQ of an iWARP connection's receiver.

use crate::{
    all_verbs::Listener,
    endpoint::{expect, Device, Queues, QUIET},
    states::Loopback,
};
use anyhow::Result;
use std::{net::SocketAddrV4, thread};
use userverbs::{Capacity, Cq, Event, Status};

pub const CQ_ERROR: Event = Event::Other(0);

/// Prints the receiver's state afterwards.
pub fn run(device: &Device, address: SocketAddrV4) -> Result<()> {
    /// The smallest ring has as many slots, and keeps one empty.
    const MESSAGES: u32 = 128;
    let usual = Queues::new(device)?;
    let queues = Queues {
        receives: Cq::new(&device.context, 1, 0)?,
        capacity: Capacity {
            receives: MESSAGES,
            ..usual.capacity
        },
        ..usual
    };
    let pair = Loopback::new(device, &queues)?;
    let _ids = Listener::new(address)?.connect(&pair, device)?;
    (0..MESSAGES.into()).try_for_each(|id| pair.receive(&pair.receiver, id))?;
    for id in 1..MESSAGES.into() {
        pair.send(id)?;
        expect(&queues.sends, id, Status::Success)?;
    }
    pair.send(0)?;
    device.expect_event(CQ_ERROR)?;
    thread::sleep(5 * QUIET);
    println!("{:?}", pair.receiver.query()?.state);
    Ok(())
}
