// SPDX-License-Identifier: GPL-2.0-only

//! The job that sorts SYNs: those for a listener go to the connection job, and the rest to the
//! host's own TCP.
//!
//! Every TCP connection to the host depends on it, so it waits for no ramrod and for no mutex that
//! another task takes.

use super::{
    aligner::AlignerIo,
    listen_addr,
    loopback::{piece_of, Ll2Loopback},
    syn::{self, Syn},
    Manager,
};
use crate::ll2::{Completion, Frame, Role};
use kbase::work::{Job, Work};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};

const BUFFERS: u16 = 256;
/// The longest TCP header.
const TCP_HEADER: usize = 60;
/// The longest headers: Ethernet with a VLAN tag, IPv4 and TCP, both full of options.
const HEADERS: usize = 18 + 60 + TCP_HEADER;

/// A SYN on its way to the connection job.
pub(super) struct Incoming {
    pub(super) syn: Syn,
    /// Where its listener was found.
    pub(super) port: listen_addr::ListenAddr,
    header: [u8; TCP_HEADER],
    header_length: usize,
}

impl Incoming {
    /// An empty list, which never grows.
    pub(super) fn list() -> Result<KVVec<Self>> {
        Ok(KVVec::with_capacity(BUFFERS.into(), GFP_KERNEL)?)
    }

    fn new(syn: Syn, port: listen_addr::ListenAddr, tcp_header: &[u8]) -> Option<Self> {
        let (mut header, header_length) = ([0; TCP_HEADER], tcp_header.len());
        header.get_mut(..header_length)?.copy_from_slice(tcp_header);
        Some(Self {
            syn,
            port,
            header,
            header_length,
        })
    }

    pub(super) fn tcp_header(&self) -> &[u8] {
        self.header.get(..self.header_length).unwrap_or_default()
    }
}

/// The job, which owns the SYN queue.
#[pin_data]
pub(super) struct SynQueue {
    manager: Manager,
    #[pin]
    channel: Mutex<KBox<Ll2Loopback>>,
}

impl SynQueue {
    pub(super) fn new(manager: &Manager, work: &Work) -> Result<Arc<Self>> {
        let channel = Ll2Loopback::open(&manager.rdma.function, Role::Syn, BUFFERS, work)?;
        let queue = pin_init!(Self {
            manager: manager.clone(),
            channel <- new_mutex!(channel),
        });
        Arc::pin_init(queue, GFP_KERNEL)
    }

    /// The SYN in `frame`, unless it is for the host's own stack.
    fn for_a_listener(&self, channel: &Ll2Loopback, frame: &Frame) -> Option<Incoming> {
        let mut space = [0; HEADERS];
        let headers = channel.read(piece_of(frame), &mut space);
        let (syn, tcp_header) = syn::parse(headers, frame.length.into())?;
        if syn.destination_mac != self.manager.netdev.mac() {
            return None;
        }
        let port = self.manager.listener_for(syn.local, syn.vlan_tci)?;
        Incoming::new(syn, port, tcp_header)
    }

    fn pass_on(&self, incoming: Incoming) {
        let manager = &self.manager;
        if manager.syns.lock().push_within_capacity(incoming).is_err() {
            manager.counters.syns_over_backlog.increment();
        }
        manager.work.schedule();
    }
}

impl Job for SynQueue {
    fn run(&self) {
        if self.manager.rdma.function.hw.is_halted() {
            return;
        }
        let mut channel = self.channel.lock();
        channel.reclaim();
        // New buffers reach the device only at the commit, which bounds this loop.
        while let Some(completion) = channel.poll() {
            let Completion::Frame(frame) = completion else {
                continue;
            };
            if !frame.damaged {
                match self.for_a_listener(&channel, &frame) {
                    Some(incoming) => self.pass_on(incoming),
                    // Tag 0 leads to the Ethernet queues.
                    None => channel.send(&[piece_of(&frame)], 0, 0, frame.length),
                }
            }
            channel.release(frame.buffer);
        }
        channel.commit();
    }
}
