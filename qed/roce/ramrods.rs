// SPDX-License-Identifier: GPL-2.0-only

//! The data of the commands that create and change the halves of a QP.

use super::state::{Action, QpSettings};
use qed_hsi::roce::*;
use qed_ops::{MacAddr, Path, QpChange, RoceFlavor};
use zerocopy::little_endian::{U16, U32};

/// Completes `create`, which holds what was known when the QP was made.
pub(super) fn create_responder(
    create: RoceCreateQpRespRamrodData,
    settings: &QpSettings,
    [regular, low_latency]: [u16; 2],
) -> RoceCreateQpRespRamrodData {
    let (path, access) = (&settings.path, settings.access);
    let flags = create.flags.get()
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR.val(flavor(path).into())
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_RD_EN.flag(access.read)
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_WR_EN.flag(access.write)
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_ATOMIC_EN.flag(access.atomic)
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.val(settings.min_rnr_timer.into());
    RoceCreateQpRespRamrodData {
        flags: flags.into(),
        max_ird: settings.ird,
        initial_psn: settings.rq_psn.into(),
        p_key: settings.pkey.into(),
        dst_qp_id: settings.destination_qp.into(),
        mtu: settings.mtu.into(),
        traffic_class: path.traffic_class,
        hop_limit: path.hop_limit,
        flow_label: path.flow_label.into(),
        local_mac_addr: mac(path.source_mac),
        remote_mac_addr: mac(path.destination_mac),
        vlan_id: path.vlan_tci.into(),
        udp_src_port: path.udp_source_port.into(),
        src_gid: gid(path, path.source_gid),
        dst_gid: gid(path, path.destination_gid),
        regular_latency_phy_queue: regular.into(),
        low_latency_phy_queue: low_latency.into(),
        ..create
    }
}

/// Completes `create`, which holds what was known when the QP was made.
pub(super) fn create_requester(
    create: RoceCreateQpReqRamrodData,
    settings: &QpSettings,
    [regular, low_latency]: [u16; 2],
) -> RoceCreateQpReqRamrodData {
    let path = &settings.path;
    let flags = create.flags.get()
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_ROCE_FLAVOR.val(flavor(path).into())
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.val(settings.retry_count.into())
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.val(settings.rnr_retry_count.into());
    RoceCreateQpReqRamrodData {
        flags: flags.into(),
        max_ord: settings.ord,
        initial_psn: settings.sq_psn.into(),
        ack_timeout_val: settings.ack_timeout_ms.into(),
        p_key: settings.pkey.into(),
        dst_qp_id: settings.destination_qp.into(),
        mtu: settings.mtu.into(),
        traffic_class: path.traffic_class,
        hop_limit: path.hop_limit,
        flow_label: path.flow_label.into(),
        local_mac_addr: mac(path.source_mac),
        remote_mac_addr: mac(path.destination_mac),
        vlan_id: path.vlan_tci.into(),
        udp_src_port: path.udp_source_port.into(),
        src_gid: gid(path, path.source_gid),
        dst_gid: gid(path, path.destination_gid),
        regular_latency_phy_queue: regular.into(),
        low_latency_phy_queue: low_latency.into(),
        ..create
    }
}

/// The values come from `settings`; `change` says which of them count.
pub(super) fn modify_responder(
    action: Action,
    settings: &QpSettings,
    change: &QpChange,
) -> RoceModifyQpRespRamrodData {
    let (path, access) = (&settings.path, settings.access);
    let flags = ROCE_MODIFY_QP_RESP_RAMROD_DATA_MOVE_TO_ERR_FLG.flag(action == Action::Fail)
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_RD_EN.flag(access.read)
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_WR_EN.flag(access.write)
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_ATOMIC_EN.flag(access.atomic)
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_OPS_EN_FLG.flag(change.access.is_some())
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_P_KEY_FLG.flag(change.pkey.is_some())
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_ADDRESS_VECTOR_FLG.flag(reroutes(change))
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_MAX_IRD_FLG.flag(change.ird.is_some())
        | ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER_FLG
            .flag(change.min_rnr_timer.is_some());
    RoceModifyQpRespRamrodData {
        flags: flags.into(),
        fields: ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.val(settings.min_rnr_timer),
        max_ird: settings.ird,
        p_key: settings.pkey.into(),
        mtu: settings.mtu.into(),
        traffic_class: path.traffic_class,
        hop_limit: path.hop_limit,
        flow_label: path.flow_label.into(),
        src_gid: gid(path, path.source_gid),
        dst_gid: gid(path, path.destination_gid),
        ..Default::default()
    }
}

/// The values come from `settings`; `change` says which of them count.
pub(super) fn modify_requester(
    action: Action,
    settings: &QpSettings,
    change: &QpChange,
) -> RoceModifyQpReqRamrodData {
    let path = &settings.path;
    let drain = action == Action::Drain;
    let flags = ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_ERR_FLG.flag(action == Action::Fail)
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_SQD_FLG.flag(drain)
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_EN_SQD_ASYNC_NOTIFY.flag(drain && change.notify_drained)
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_P_KEY_FLG.flag(change.pkey.is_some())
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_ADDRESS_VECTOR_FLG.flag(reroutes(change))
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_MAX_ORD_FLG.flag(change.ord.is_some())
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT_FLG.flag(change.rnr_retry_count.is_some())
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT_FLG.flag(change.retry_count.is_some())
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_ACK_TIMEOUT_FLG.flag(change.ack_timeout_ms.is_some());
    RoceModifyQpReqRamrodData {
        flags: flags.into(),
        fields: ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.val(settings.retry_count)
            | ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.val(settings.rnr_retry_count),
        max_ord: settings.ord,
        ack_timeout_val: settings.ack_timeout_ms.into(),
        p_key: settings.pkey.into(),
        mtu: settings.mtu.into(),
        traffic_class: path.traffic_class,
        hop_limit: path.hop_limit,
        flow_label: path.flow_label.into(),
        src_gid: gid(path, path.source_gid),
        dst_gid: gid(path, path.destination_gid),
        ..Default::default()
    }
}

/// The firmware counts the MTU as part of the address vector.
fn reroutes(change: &QpChange) -> bool {
    change.path.is_some() || change.mtu.is_some()
}

fn flavor(path: &Path) -> u8 {
    match path.flavor {
        RoceFlavor::V1 => PLAIN_ROCE,
        RoceFlavor::V2Ipv4 => RROCE_IPV4,
        RoceFlavor::V2Ipv6 => RROCE_IPV6,
    }
}

fn mac([a, b, c, d, e, f]: MacAddr) -> [U16; 3] {
    [[a, b], [c, d], [e, f]].map(|pair| u16::from_be_bytes(pair).into())
}

/// Four numbers, most significant first. An IPv4 address is the last, without the mapped prefix.
fn gid(path: &Path, gid: [u8; 16]) -> [U32; 4] {
    let mut number = u128::from_be_bytes(gid);
    if path.flavor == RoceFlavor::V2Ipv4 {
        number &= u128::from(u32::MAX);
    }
    [96, 64, 32, 0].map(|shift| ((number >> shift) as u32).into())
}
