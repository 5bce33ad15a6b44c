// SPDX-License-Identifier: GPL-2.0-only

//! RoCE: queue pairs, their events, and the LL2 queues for datagrams.

mod datagram;
mod dcqcn;
mod edpm;
mod errors;
mod qp;
mod ramrods;
mod state;
mod ud;

pub(crate) use datagram::{Datagrams, OpenDatagrams};
pub(crate) use errors::{errors, ROCE_ERRORS};
pub(crate) use qp::RoceQp;
pub(crate) use ud::UdParams;

use crate::{
    function::Watch,
    hw::{Cid, Hw},
    ll2::Role,
    rdma::{Cnqs, Handle, RdmaResources},
    settings::KERNEL_UD,
    spq::{commands::ROCE_FUNC_INIT, Event, Subscription},
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    reg::{PRS_REG_LIGHT_L2_ETHERTYPE_EN, PRS_REG_ROCE_DEST_QP_MAX_PF},
    roce::*,
};
use qed_ops::{QpEvent, SrqEvent};
use zerocopy::FromZeros;

/// What has to last as long as the RoCE firmware runs.
pub(crate) struct Services {
    _limiters: Option<dcqcn::Limiters>,
    _edpm: Watch,
    _events: Subscription,
}

/// Starts the RoCE firmware.
pub(crate) fn start(rdma: &Arc<RdmaResources>, cnqs: &Cnqs) -> Result<Services> {
    let function = &rdma.function;
    // The parity of a CID tells the firmware which half of a QP it is.
    if rdma.cid(0).0 % 2 != 0 {
        return Err(EINVAL);
    }
    let mut init = KBox::new(RoceInitFuncRamrodData::new_zeroed(), GFP_KERNEL)?;
    cnqs.describe(rdma, &mut init.rdma)?;
    dcqcn::describe(function, &mut init.roce)?;
    if function.settings.is_on(KERNEL_UD) {
        // A function that has no queue to spare gets no UD QP either.
        init.roce.ll2_queue_id = Role::Ud.queue_id(function).unwrap_or(0);
    }
    let own = rdma.clone();
    let services = Services {
        _events: function
            .spq
            .subscribe(move |event| handle_event(&own, event))?,
        _edpm: edpm::follow_dcbx(rdma)?,
        _limiters: dcqcn::is_reaction_point(function)
            .then(|| dcqcn::start_limiters(function))
            .transpose()?,
    };

    function.hw.write(PRS_REG_ROCE_DEST_QP_MAX_PF, 0);
    accept_v1(&function.hw, true);
    function
        .spq
        .run(ROCE_FUNC_INIT, Cid(0), &*init)
        .inspect_err(|_| accept_v1(&function.hw, false))?;
    Ok(services)
}

/// Sets whether the parser picks out the RoCE v1 EtherType.
pub(crate) fn accept_v1(hw: &Hw, accept: bool) {
    let others = hw.read(PRS_REG_LIGHT_L2_ETHERTYPE_EN) & !1;
    hw.write(PRS_REG_LIGHT_L2_ETHERTYPE_EN, others | u32::from(accept));
}

fn handle_event(rdma: &RdmaResources, event: &Event) {
    let handle = Handle::from_bytes(event.data);
    let report = |event| rdma.qps.call(handle, |events| events.event(event));
    match event.opcode {
        ROCE_ASYNC_EVENT_DESTROY_QP_DONE => {
            let [a, b, c, d, ..] = event.data;
            rdma.release_cid(u32::from_le_bytes([a, b, c, d]));
        }
        ROCE_ASYNC_EVENT_COMM_EST => report(QpEvent::Established),
        ROCE_ASYNC_EVENT_SQ_DRAINED => report(QpEvent::SqDrained),
        ROCE_ASYNC_EVENT_LAST_WQE_REACHED => report(QpEvent::LastWqeReached),
        ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR => report(QpEvent::InvalidRequest),
        ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR
        | ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR
        | ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR => report(QpEvent::AccessError),
        ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR => report(QpEvent::Fatal),
        ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR | ROCE_ASYNC_EVENT_XRC_SRQ_CATASTROPHIC_ERR => {
            rdma.cqs.call(handle, |events| events.error());
        }
        ROCE_ASYNC_EVENT_SRQ_LIMIT => rdma.report_srq(event.data, SrqEvent::LimitReached),
        ROCE_ASYNC_EVENT_SRQ_EMPTY => rdma.report_srq(event.data, SrqEvent::Error),
        other => kbase::dev_warn_ratelimited!(
            rdma.function.hw.dev(),
            "unexpected RoCE event {}\n",
            other
        ),
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/roce_qp.rs"]
mod tests;
