// SPDX-License-Identifier: GPL-2.0-only

//! The data of the ramrods that create and change the halves of a QP.

use super::state::{Action, QpSettings};
use crate::spq::commands::{address_words, mac_words};
use qed_hsi::roce::*;
use qed_ops::{Path, QpChange, RoceFlavor};
use zerocopy::little_endian::U32;

/// Sets the fields that all four ramrods have.
macro_rules! set_address_vector {
    ($data:ident, $settings:ident) => {
        let path = &$settings.path;
        $data.p_key = $settings.pkey.into();
        $data.mtu = $settings.mtu.into();
        $data.traffic_class = path.traffic_class;
        $data.hop_limit = path.hop_limit;
        $data.flow_label = path.flow_label.into();
        $data.src_gid = gid(path, path.source_gid);
        $data.dst_gid = gid(path, path.destination_gid);
    };
}

/// Sets the fields that both create ramrods have. `$pqs` are the regular and the low-latency PQ.
macro_rules! set_connection {
    ($data:ident, $settings:ident, $pqs:ident) => {
        set_address_vector!($data, $settings);
        $data.dst_qp_id = $settings.destination_qp.into();
        $data.local_mac_addr = mac_words($settings.path.source_mac);
        $data.remote_mac_addr = mac_words($settings.path.destination_mac);
        $data.vlan_id = $settings.path.vlan_tci.into();
        $data.udp_src_port = $settings.path.udp_source_port.into();
        [$data.regular_latency_phy_queue, $data.low_latency_phy_queue] = $pqs.map(Into::into);
    };
}

/// Completes `create`, which holds what was known when the QP was made.
pub(super) fn create_responder(
    create: RoceCreateQpRespRamrodData,
    settings: &QpSettings,
    pqs: [u16; 2],
) -> RoceCreateQpRespRamrodData {
    let (path, access) = (&settings.path, settings.access);
    let flags = create.flags.get()
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR.val(flavor(path).into())
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_RD_EN.flag(access.read)
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_WR_EN.flag(access.write)
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_ATOMIC_EN.flag(access.atomic)
        | ROCE_CREATE_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.val(settings.min_rnr_timer.into());
    let mut data = RoceCreateQpRespRamrodData {
        flags: flags.into(),
        max_ird: settings.ird,
        initial_psn: settings.rq_psn.into(),
        ..create
    };
    set_connection!(data, settings, pqs);
    data
}

/// Completes `create`, which holds what was known when the QP was made.
pub(super) fn create_requester(
    create: RoceCreateQpReqRamrodData,
    settings: &QpSettings,
    pqs: [u16; 2],
) -> RoceCreateQpReqRamrodData {
    let path = &settings.path;
    let flags = create.flags.get()
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_ROCE_FLAVOR.val(flavor(path).into())
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.val(settings.retry_count.into())
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.val(settings.rnr_retry_count.into());
    let mut data = RoceCreateQpReqRamrodData {
        flags: flags.into(),
        max_ord: settings.ord,
        initial_psn: settings.sq_psn.into(),
        ack_timeout_val: settings.ack_timeout_ms.into(),
        ..create
    };
    set_connection!(data, settings, pqs);
    data
}

/// The values come from `settings`; `change` says which of them count.
pub(super) fn modify_responder(
    action: Action,
    settings: &QpSettings,
    change: &QpChange,
) -> RoceModifyQpRespRamrodData {
    let access = settings.access;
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
    let mut data = RoceModifyQpRespRamrodData {
        flags: flags.into(),
        fields: ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.val(settings.min_rnr_timer),
        max_ird: settings.ird,
        ..Default::default()
    };
    set_address_vector!(data, settings);
    data
}

/// The values come from `settings`; `change` says which of them count.
pub(super) fn modify_requester(
    action: Action,
    settings: &QpSettings,
    change: &QpChange,
) -> RoceModifyQpReqRamrodData {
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
    let mut data = RoceModifyQpReqRamrodData {
        flags: flags.into(),
        fields: ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.val(settings.retry_count)
            | ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.val(settings.rnr_retry_count),
        max_ord: settings.ord,
        ack_timeout_val: settings.ack_timeout_ms.into(),
        ..Default::default()
    };
    set_address_vector!(data, settings);
    data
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

/// An IPv4 address is the last of the four words, without the mapped prefix.
fn gid(path: &Path, gid: [u8; 16]) -> [U32; 4] {
    let is_ipv4 = path.flavor == RoceFlavor::V2Ipv4;
    address_words(u128::from_be_bytes(gid) & if is_ipv4 { u32::MAX.into() } else { u128::MAX })
}
