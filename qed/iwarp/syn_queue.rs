// SPDX-License-Identifier: GPL-2.0-only

//! The job that sorts SYNs: those for a listener open a connection, and the rest go to the host's own
//! TCP.
//!
//! Every TCP connection to the host depends on it, so it waits for no ramrod, for no memory, and for
//! no mutex that another task takes.

use super::{
    cm::{Cm, Trouble},
    loopback::{piece_of, Ll2Loopback},
    proto::{aligner::AlignerIo, syn},
};
use crate::ll2::{Completion, Frame, Role};
use kbase::work::{Job, Work};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};

const BUFFERS: u16 = 256;

/// The longest headers: Ethernet with a VLAN tag, IPv4 and TCP, both full of options.
const HEADERS: usize = 18 + 60 + 60;

/// The job, which owns the SYN queue.
#[pin_data]
pub(super) struct SynQueue {
    cm: Arc<Cm>,
    #[pin]
    ll2: Mutex<KBox<Ll2Loopback>>,
}

impl SynQueue {
    pub(super) fn new(cm: &Arc<Cm>, work: &Work) -> Result<Arc<Self>> {
        let ll2 = Ll2Loopback::open(&cm.tables.rdma.function, Role::Syn, BUFFERS, work)?;
        let queue = pin_init!(Self {
            cm: cm.clone(),
            ll2 <- new_mutex!(ll2),
        });
        Arc::pin_init(queue, GFP_KERNEL)
    }

    /// Returns `None` if `frame` is for the host's own stack.
    fn take(&self, ll2: &Ll2Loopback, frame: &Frame) -> Option<()> {
        let (tables, mut space) = (&self.cm.tables, [0; HEADERS]);
        let headers = ll2.read(piece_of(frame), &mut space);
        let (syn, tcp_header) = syn::parse(headers, frame.length.into())
            .filter(|(syn, _)| syn.destination_mac == tables.netdev.mac())?;
        match self.cm.take_syn(
            tables.listeners.find(syn.local, syn.vlan_tci)?,
            &syn,
            tcp_header,
        ) {
            Ok(()) => {}
            Err(EADDRINUSE) => self.cm.count(Trouble::SynRepeated),
            Err(_) => self.cm.count(Trouble::SynOverBacklog),
        }
        Some(())
    }
}

impl Job for SynQueue {
    fn run(&self) {
        if self.cm.tables.rdma.function.hw.is_halted() {
            return;
        }
        let mut ll2 = self.ll2.lock();
        ll2.reclaim();
        // New buffers reach the device only at the commit, which bounds this loop.
        while let Some(completion) = ll2.poll() {
            let Completion::Frame(frame) = completion else {
                continue;
            };
            if !frame.damaged && self.take(&ll2, &frame).is_none() {
                // Tag 0 leads to the Ethernet queues.
                ll2.send(&[piece_of(&frame)], 0, 0, frame.length);
            }
            ll2.release(frame.buffer);
        }
        ll2.commit();
    }
}
