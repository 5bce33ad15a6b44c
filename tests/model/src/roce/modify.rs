// SPDX-License-Identifier: GPL-2.0-only

//! Applies `MODIFY_QP`. A field counts only when its flag is set.

use std::time::Duration;

use qed_hsi::roce::*;
use qed_hsi::Field;

use super::create::{check_path, check_physical_queues, gid};
use super::requester::Requester;
use super::responder::Responder;
use crate::rdma::mr::{Access, Allowed};
use crate::rdma::Context;
use crate::violation::Result;

/// The two ramrods have these fields under the same names, but in different places. Their MTU is
/// left alone: the verbs allow no new one once the responder exists.
macro_rules! set_address_vector {
    ($path:expr, $data:expr) => {{
        let route = &mut $path.route;
        (route.source.gid, route.destination.gid) = (gid($data.src_gid), gid($data.dst_gid));
        (route.traffic_class, route.hop_limit) = ($data.traffic_class, $data.hop_limit);
        route.flow_label = $data.flow_label.get();
    }};
}

pub fn requester(
    cx: &mut Context<'_>,
    half: &mut Requester,
    data: &RoceModifyQpReqRamrodData,
) -> Result {
    let has = |flag: Field<u16>| flag.is_set(data.flags);
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_ERR_FLG) {
        return half.flush(cx);
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_P_KEY_FLG) {
        half.path.pkey = data.p_key.get();
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_ADDRESS_VECTOR_FLG) {
        set_address_vector!(half.path, data);
        check_path(cx.chip, &half.path)?;
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_PRI_FLG) {
        (half.path.route).set_priority(ROCE_MODIFY_QP_REQ_RAMROD_DATA_PRI.get(data.flags) as u8);
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_PHYSICAL_QUEUE_FLG) {
        check_physical_queues(
            cx.chip,
            [data.regular_latency_phy_queue, data.low_latency_phy_queue],
        )?;
        half.path.physical_queue = data.regular_latency_phy_queue.get();
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_MAX_ORD_FLG) {
        half.limits.max_ord = data.max_ord;
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT_FLG) {
        half.limits.rnr_retries = ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.get(data.fields);
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT_FLG) {
        half.limits.retries = ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.get(data.fields);
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_ACK_TIMEOUT_FLG) {
        half.limits.ack_timeout = Duration::from_millis(data.ack_timeout_val.get().into());
    }
    if has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_SQD_FLG) {
        half.drain(has(ROCE_MODIFY_QP_REQ_RAMROD_DATA_EN_SQD_ASYNC_NOTIFY));
    } else {
        half.resume();
    }
    Ok(())
}

pub fn responder(
    cx: &mut Context<'_>,
    half: &mut Responder,
    data: &RoceModifyQpRespRamrodData,
) -> Result {
    let has = |flag: Field<u16>| flag.is_set(data.flags);
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_MOVE_TO_ERR_FLG) {
        return half.flush(cx);
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_P_KEY_FLG) {
        half.path.pkey = data.p_key.get();
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_ADDRESS_VECTOR_FLG) {
        set_address_vector!(half.path, data);
        check_path(cx.chip, &half.path)?;
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_PRI_FLG) {
        (half.path.route).set_priority(ROCE_MODIFY_QP_RESP_RAMROD_DATA_PRI.get(data.fields));
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_PHYSICAL_QUEUE_FLG) {
        check_physical_queues(
            cx.chip,
            [data.regular_latency_phy_queue, data.low_latency_phy_queue],
        )?;
        half.path.physical_queue = data.regular_latency_phy_queue.get();
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_MAX_IRD_FLG) {
        half.limits.max_ird = data.max_ird;
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER_FLG) {
        half.limits.rnr_timer = ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.get(data.fields);
    }
    if has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_OPS_EN_FLG) {
        half.limits.allowed = Allowed::new([
            (
                Access::RemoteRead,
                has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_RD_EN),
            ),
            (
                Access::RemoteWrite,
                has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_WR_EN),
            ),
            (
                Access::Atomic,
                has(ROCE_MODIFY_QP_RESP_RAMROD_DATA_ATOMIC_EN),
            ),
        ]);
    }
    Ok(())
}
