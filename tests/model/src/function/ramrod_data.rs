// SPDX-License-Identifier: GPL-2.0-only

//! The layout of each ramrod's data, for the trace.

use std::fmt::Debug;

use qed_hsi::{common::*, eth::*, iwarp::*, ll2::*, rdma::*, roce::*, spq::*};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::violation::Result;

pub struct Data {
    pub bytes: Vec<u8>,
    /// As `{:x?}` shows the layout.
    pub fields: String,
}

type Reader = fn(&Chip, u64) -> Result<Data>;

fn read<T: FromBytes + IntoBytes + Immutable + Debug>(chip: &Chip, address: u64) -> Result<Data> {
    let data: T = chip.read(address)?;
    Ok(Data {
        bytes: data.as_bytes().into(),
        fields: format!("{data:x?}"),
    })
}

/// Gives nothing for a ramrod without data.
pub fn of(chip: &Chip, ramrod: &Ramrod) -> Result<Option<Data>> {
    let reader = match (ramrod.protocol, ramrod.command) {
        (PROTOCOLID_COMMON, COMMON_RAMROD_PF_START) => Some(read::<PfStartRamrodData> as Reader),
        (PROTOCOLID_COMMON, COMMON_RAMROD_PF_UPDATE) => Some(read::<PfUpdateRamrodData> as Reader),
        (PROTOCOLID_COMMON, COMMON_RAMROD_RL_UPDATE) => Some(read::<RlUpdateRamrodData> as Reader),
        (PROTOCOLID_CORE, command) => ll2(command),
        (PROTOCOLID_ETH, command) => ethernet(command),
        (PROTOCOLID_ROCE, command) => roce(command, ramrod.cid % 2 == 0).or(rdma(command)),
        (PROTOCOLID_IWARP, command) => iwarp(command).or(rdma(command)),
        _ => None,
    };
    reader.map(|read| read(chip, ramrod.data)).transpose()
}

/// No source says that the firmware ignores the data of a ramrod without any, and drivers zero it.
pub fn check_unused(chip: &Chip, ramrod: &Ramrod) -> Result {
    let has_none = matches!(
        (ramrod.protocol, ramrod.command),
        (PROTOCOLID_COMMON, COMMON_RAMROD_PF_STOP)
            | (PROTOCOLID_ETH, ETH_RAMROD_TX_QUEUE_STOP)
            | (
                PROTOCOLID_IWARP,
                IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR | IWARP_RAMROD_CMD_ID_DESTROY_QP
            )
    );
    let is_clean = !has_none || chip.read::<[u8; 64]>(ramrod.data)? == [0; 64];
    crate::require!(
        chip,
        is_clean,
        "ramrod-data",
        "{ramrod:x?} points at stale bytes"
    );
    Ok(())
}

fn ll2(command: u8) -> Option<Reader> {
    Some(match command {
        CORE_RAMROD_RX_QUEUE_START => read::<CoreRxStartRamrodData>,
        CORE_RAMROD_TX_QUEUE_START => read::<CoreTxStartRamrodData>,
        CORE_RAMROD_RX_QUEUE_STOP => read::<CoreRxStopRamrodData>,
        _ => return None,
    })
}

fn ethernet(command: u8) -> Option<Reader> {
    Some(match command {
        ETH_RAMROD_VPORT_START => read::<VportStartRamrodData>,
        ETH_RAMROD_VPORT_UPDATE => read::<VportUpdateRamrodData>,
        ETH_RAMROD_VPORT_STOP => read::<VportStopRamrodData>,
        ETH_RAMROD_RX_QUEUE_START => read::<RxQueueStartRamrodData>,
        ETH_RAMROD_RX_QUEUE_STOP => read::<RxQueueStopRamrodData>,
        ETH_RAMROD_TX_QUEUE_START => read::<TxQueueStartRamrodData>,
        ETH_RAMROD_RX_UPDATE_GFT_FILTER => read::<RxUpdateGftFilterRamrodData>,
        ETH_RAMROD_FILTERS_UPDATE => read::<VportFilterUpdateRamrodData>,
        _ => return None,
    })
}

fn rdma(command: u8) -> Option<Reader> {
    Some(match command {
        RDMA_RAMROD_FUNC_CLOSE => read::<RdmaCloseFuncRamrodData>,
        RDMA_RAMROD_REGISTER_MR => read::<RdmaRegisterTidRamrodData>,
        RDMA_RAMROD_DEREGISTER_MR => read::<RdmaDeregisterTidRamrodData>,
        RDMA_RAMROD_CREATE_CQ => read::<RdmaCreateCqRamrodData>,
        RDMA_RAMROD_DESTROY_CQ => read::<RdmaDestroyCqRamrodData>,
        RDMA_RAMROD_CREATE_SRQ => read::<RdmaSrqCreateRamrodData>,
        RDMA_RAMROD_MODIFY_SRQ => read::<RdmaSrqModifyRamrodData>,
        RDMA_RAMROD_DESTROY_SRQ => read::<RdmaSrqDestroyRamrodData>,
        _ => return None,
    })
}

fn roce(command: u8, is_responder: bool) -> Option<Reader> {
    Some(match (command, is_responder) {
        (RDMA_RAMROD_FUNC_INIT, _) => read::<RoceInitFuncRamrodData>,
        (ROCE_RAMROD_CREATE_QP, true) => read::<RoceCreateQpRespRamrodData>,
        (ROCE_RAMROD_CREATE_QP, false) => read::<RoceCreateQpReqRamrodData>,
        (ROCE_RAMROD_MODIFY_QP, true) => read::<RoceModifyQpRespRamrodData>,
        (ROCE_RAMROD_MODIFY_QP, false) => read::<RoceModifyQpReqRamrodData>,
        (ROCE_RAMROD_QUERY_QP, true) => read::<RoceQueryQpRespRamrodData>,
        (ROCE_RAMROD_QUERY_QP, false) => read::<RoceQueryQpReqRamrodData>,
        (ROCE_RAMROD_DESTROY_QP, true) => read::<RoceDestroyQpRespRamrodData>,
        (ROCE_RAMROD_DESTROY_QP, false) => read::<RoceDestroyQpReqRamrodData>,
        _ => return None,
    })
}

fn iwarp(command: u8) -> Option<Reader> {
    Some(match command {
        RDMA_RAMROD_FUNC_INIT => read::<IwarpInitFuncRamrodData>,
        IWARP_RAMROD_CMD_ID_TCP_OFFLOAD => read::<IwarpTcpOffloadRamrodData>,
        IWARP_RAMROD_CMD_ID_MPA_OFFLOAD => read::<IwarpMpaOffloadRamrodData>,
        IWARP_RAMROD_CMD_ID_CREATE_QP => read::<IwarpCreateQpRamrodData>,
        IWARP_RAMROD_CMD_ID_MODIFY_QP => read::<IwarpModifyQpRamrodData>,
        _ => return None,
    })
}
