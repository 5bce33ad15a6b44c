// SPDX-License-Identifier: GPL-2.0-only

//! iWARP. The firmware runs TCP, MPA and RDMAP; the host manages connections, and looks after the
//! segments that the firmware cannot place at once.
//!
//! The slow path's interrupt only queues events here. Each connection has a work item, and there is
//! one job for SYNs and one for segments. Storage depends on them all, so each runs on a queue with
//! a reserve thread, and allocates without I/O.

mod cm;
mod deadline;
mod endpoint;
mod listener;
mod loopback;
mod proto;
mod qp;
mod qp_handle;
mod ramrods;
mod segments;
mod syn_queue;
mod tables;
mod unload;

pub(crate) use cm::{Cm, Counters};
pub(crate) use qp_handle::IwarpQp;

use crate::{
    hw::{Chip, Cid},
    ll2::Role,
    rdma::{Cnqs, RdmaResources},
    spq::{commands::IWARP_FUNC_INIT, Subscription},
};
use kbase::work::Worker;
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{iwarp::IwarpInitFuncRamrodData, reg::PRS_REG_SEARCH_TCP};
use qed_ops::NetDevRef;
use ramrods::TcpWindow;
use tables::Tables;
use unload::Unloader;
use zerocopy::FromZeros;

/// The largest TCP segment that the firmware handles.
const MAX_MSS: u16 = 4120;
/// The smallest that Linux's own TCP uses.
const MIN_MSS: u16 = 88;

/// The host's share of the running firmware. Drop it once the firmware has let go of all CIDs.
pub(crate) struct Services {
    _events: Subscription,
    _jobs: [Worker; 4],
    pub(crate) unloader: Unloader,
}

/// Starts the iWARP firmware.
pub(crate) fn start(
    rdma: &Arc<RdmaResources>,
    cnqs: &Cnqs,
    netdev: &NetDevRef,
    counters: &Arc<Counters>,
) -> Result<(Arc<Cm>, Services)> {
    let function = &rdma.function;
    let mut init = KBox::new(IwarpInitFuncRamrodData::new_zeroed(), GFP_KERNEL)?;
    cnqs.describe(rdma, &mut init.rdma)?;
    init.iwarp.ll2_ooo_q_index = Role::OutOfOrder.queue_id(function)?;
    init.tcp.tx_sws_timer = 500.into();
    init.tcp.two_msl_timer = 4000.into();
    init.tcp.max_fin_rt = 2;

    let window = receive_window(function.hw.chip, function.info.identity.ports);
    let cm = Cm::new(Tables::new(rdma, netdev, TcpWindow::new(window))?, counters)?;
    let own = cm.clone();
    let services = Services {
        unloader: Unloader::new(&cm)?,
        _events: function.spq.subscribe(move |event| own.event(event))?,
        _jobs: [
            cm.tables.timer.attach(cm.clone(), |cm| cm.tick())?,
            cm.overflows.attach(cm.clone(), |cm| cm.follow_all())?,
            syn_queue::start(&cm)?,
            segments::start(&cm, window)?,
        ],
    };

    function.hw.write(PRS_REG_SEARCH_TCP, 1);
    function
        .spq
        .run(IWARP_FUNC_INIT, Cid(0), &*init)
        .inspect_err(|_| function.contexts.stop_rdma_search())?;
    Ok((cm, services))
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

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/iwarp_tcp.rs"]
mod tcp_tests;
