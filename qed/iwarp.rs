// SPDX-License-Identifier: GPL-2.0-only

//! iWARP. The firmware runs TCP, MPA and RDMAP; the host manages connections, and looks after the
//! segments that the firmware cannot place at once.
//!
//! The slow-path thread only queues events here. Three jobs do the work: one for connections, which
//! waits for ramrods, one for SYNs and one for segments. Storage depends on all three, so each has a
//! queue with a reserve thread, and allocates without I/O.

mod aligner;
mod buffer_refs;
mod counters;
mod curfew;
mod dispatch;
mod endpoint_state;
mod isles;
mod listen;
mod listen_addr;
mod loopback;
mod manager;
mod mpa;
mod ooo_usage;
mod overdue;
mod qp;
mod qp_state;
mod ramrods;
mod request;
mod segments;
mod spares;
mod syn;
mod syn_queue;
mod table;

pub(crate) use counters::Counters;
pub(crate) use manager::Manager;
pub(crate) use qp::IwarpQp;

use crate::{
    function::Watch,
    hw::{Chip, Cid, Protocol},
    ll2::Role,
    rdma::{Cnqs, RdmaResources},
    spq::{Command, Subscription},
};
use dispatch::Dispatcher;
use kbase::work::{Queue, Work, Worker};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    iwarp::IwarpInitFuncRamrodData, rdma::RDMA_RAMROD_FUNC_INIT, reg::PRS_REG_SEARCH_TCP,
};
use qed_ops::NetDevRef;
use segments::Segments;
use syn_queue::SynQueue;
use zerocopy::FromZeros;

const FUNC_INIT: Command<IwarpInitFuncRamrodData> =
    Command::new("IWARP_FUNC_INIT", Protocol::Iwarp, RDMA_RAMROD_FUNC_INIT);

/// The largest TCP segment that the firmware handles.
const MAX_MSS: u16 = 4120;
/// The smallest that Linux's own TCP uses.
const MIN_MSS: u16 = 88;

/// The host's share of the running firmware. Drop it once the firmware has let go of all cids.
pub(crate) struct Services {
    _events: Subscription,
    _watch: Watch,
    _curfew: (Watch, Worker),
    _overdue: Worker,
    _syns: Worker,
    _connections: Worker,
    _segments: Worker,
    _manager: manager::Running,
}

/// Starts the iWARP firmware.
pub(crate) fn start(
    rdma: &Arc<RdmaResources>,
    cnqs: &Cnqs,
    netdev: &NetDevRef,
    counters: &Arc<Counters>,
) -> Result<(Manager, Services)> {
    let function = &rdma.function;
    let mut init = KBox::new(IwarpInitFuncRamrodData::new_zeroed(), GFP_KERNEL)?;
    cnqs.describe(rdma, &mut init.rdma)?;
    init.iwarp.ll2_ooo_q_index = Role::OutOfOrder.queue_id(function)?;
    init.tcp.tx_sws_timer = 500.into();
    init.tcp.two_msl_timer = 4000.into();
    init.tcp.max_fin_rt = 2;

    let window = receive_window(function.hw.chip, function.info.ports);
    let syns = Work::new(&Queue::for_reclaim(c"qed_rs_syns")?)?;
    let segments = Work::new(&Queue::for_reclaim(c"qed_rs_segments")?)?;
    let manager = Manager::new(rdma, netdev, counters, window)?;
    let running = manager::Running::new(&manager);
    let handler = Arc::new(manager.clone(), GFP_KERNEL)?;
    let services = Services {
        _events: function.spq.subscribe(handler.clone())?,
        _watch: function.watch(handler)?,
        _curfew: curfew::start(&manager)?,
        _overdue: manager
            .overdue
            .attach(Arc::new(overdue::Overdue(manager.clone()), GFP_KERNEL)?)?,
        _connections: manager.work.attach(Dispatcher::new(&manager)?)?,
        _syns: syns.attach(SynQueue::new(&manager, &syns)?)?,
        _segments: segments.attach(Segments::new(&manager, window, &segments)?)?,
        _manager: running,
    };

    function.hw.write(PRS_REG_SEARCH_TCP, 1);
    function
        .spq
        .run(FUNC_INIT, Cid(0), &*init)
        .inspect_err(|_| function.contexts.stop_rdma_search())?;
    Ok((manager, services))
}

/// The TCP receive window in bytes: a port's share of the chip's packet buffer.
fn receive_window(chip: Chip, ports: u8) -> u32 {
    let kib = match (chip, ports) {
        (Chip::Bb, 4) => 100,
        (Chip::Bb, _) => 200,
        (Chip::Ah, 4) => 90,
        (Chip::Ah, _) => 150,
    };
    kib * 1024
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/iwarp_connection.rs"]
mod tests;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/iwarp_syn.rs"]
mod syn_tests;
