// SPDX-License-Identifier: GPL-2.0-only

//! The job that sorts SYNs: those for a listener open a connection, and the rest go to the host's
//! own TCP.
//!
//! Every TCP connection to the host depends on it, so it waits for no ramrod, for no memory, and
//! for no mutex that another task takes.

use super::{
    cm::{Cm, Trouble},
    loopback::{piece_of, Ll2Loopback},
    proto::{aligner::AlignerIo, syn},
};
use crate::ll2::{Completion, Frame, Role};
use kbase::work::{Queue, Work, Worker};
use kernel::{prelude::*, sync::Arc};

const BUFFERS: u16 = 256;

/// The longest headers: Ethernet with a VLAN tag, IPv4 and TCP, both full of options.
const HEADERS: usize = 18 + 60 + 60;

/// Opens the SYN queue, and serves it until the result is dropped.
pub(super) fn start(cm: &Arc<Cm>) -> Result<Worker> {
    let work = Work::new(&Queue::for_reclaim(c"qed_rs_syns")?)?;
    let ll2 = Ll2Loopback::open(&cm.tables.rdma.function, Role::Syn, BUFFERS, &work)?;
    work.attach((cm.clone(), ll2), |(cm, ll2)| serve(cm, ll2))
}

fn serve(cm: &Cm, ll2: &mut Ll2Loopback) {
    if cm.tables.hw().is_halted() {
        return;
    }
    ll2.reclaim();
    // New buffers reach the device only at the commit, which bounds this loop.
    while let Some(completion) = ll2.poll() {
        let Completion::Frame(frame) = completion else {
            continue;
        };
        if !frame.damaged && take(cm, ll2, &frame).is_none() {
            // Tag 0 leads to the Ethernet queues.
            ll2.send(&[piece_of(&frame)], 0, 0, frame.length);
        }
        ll2.release(frame.buffer);
    }
    ll2.commit();
}

/// Returns `None` if `frame` is for the host's own stack.
fn take(cm: &Cm, ll2: &Ll2Loopback, frame: &Frame) -> Option<()> {
    let (tables, mut space) = (&cm.tables, [0; HEADERS]);
    let headers = ll2.read(piece_of(frame), &mut space);
    let (syn, tcp_header) = syn::parse(headers, frame.length.into())
        .filter(|(syn, _)| syn.destination_mac == tables.netdev.mac())?;
    let listener = tables.listeners.find(syn.local, syn.vlan_tci)?;
    match cm.take_syn(listener, &syn, tcp_header) {
        Ok(()) => {}
        Err(EADDRINUSE) => cm.count(Trouble::SynRepeated),
        Err(_) => cm.count(Trouble::SynOverBacklog),
    }
    Some(())
}
