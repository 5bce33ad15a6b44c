// SPDX-License-Identifier: GPL-2.0-only

//! Every ramrod that the driver sends, with the layout of its data. The log shows these names.

use crate::{hw::Protocol, ring::PAGE_BYTES};
use core::marker::PhantomData;
use qed_hsi::{eth::*, iwarp::*, ll2::*, rdma::*, roce::*, spq::*};
use zerocopy::{
    little_endian::{U16, U32, U64},
    Immutable, IntoBytes,
};

/// The data of a ramrod.
pub(crate) trait Data: IntoBytes + Immutable {}
impl<T: IntoBytes + Immutable> Data for T {}

/// A kind of ramrod, whose data is a `T`.
pub(crate) struct Command<T> {
    pub(super) name: &'static str,
    /// `None` stands for RoCE or iWARP, whichever the function runs.
    pub(super) protocol: Option<Protocol>,
    pub(super) id: u8,
    data: PhantomData<fn(&T)>,
}

macro_rules! commands {
    ($protocol:expr; $($name:ident($data:ty) = $id:ident,)*) => {$(
        const _: () = assert!(size_of::<$data>() <= PAGE_BYTES);
        pub(crate) const $name: &Command<$data> =
            &Command { name: stringify!($name), protocol: $protocol, id: $id, data: PhantomData };
    )*};
}

commands! { Some(Protocol::Common);
    RL_UPDATE(RlUpdateRamrodData) = COMMON_RAMROD_RL_UPDATE,
    PF_START(PfStartRamrodData) = COMMON_RAMROD_PF_START,
    PF_UPDATE(PfUpdateRamrodData) = COMMON_RAMROD_PF_UPDATE,
    PF_STOP(()) = COMMON_RAMROD_PF_STOP,
    EMPTY(()) = COMMON_RAMROD_EMPTY,
}

commands! { Some(Protocol::Core);
    LL2_RX_START(CoreRxStartRamrodData) = CORE_RAMROD_RX_QUEUE_START,
    LL2_TX_START(CoreTxStartRamrodData) = CORE_RAMROD_TX_QUEUE_START,
    LL2_RX_STOP(CoreRxStopRamrodData) = CORE_RAMROD_RX_QUEUE_STOP,
    LL2_TX_STOP(()) = CORE_RAMROD_TX_QUEUE_STOP,
}

commands! { Some(Protocol::Eth);
    RX_QUEUE_START(RxQueueStartRamrodData) = ETH_RAMROD_RX_QUEUE_START,
    RX_QUEUE_STOP(RxQueueStopRamrodData) = ETH_RAMROD_RX_QUEUE_STOP,
    TX_QUEUE_START(TxQueueStartRamrodData) = ETH_RAMROD_TX_QUEUE_START,
    TX_QUEUE_STOP(()) = ETH_RAMROD_TX_QUEUE_STOP,
    VPORT_START(VportStartRamrodData) = ETH_RAMROD_VPORT_START,
    VPORT_UPDATE(VportUpdateRamrodData) = ETH_RAMROD_VPORT_UPDATE,
    VPORT_STOP(VportStopRamrodData) = ETH_RAMROD_VPORT_STOP,
    FILTERS_UPDATE(VportFilterUpdateRamrodData) = ETH_RAMROD_FILTERS_UPDATE,
    GFT_UPDATE(RxUpdateGftFilterRamrodData) = ETH_RAMROD_RX_UPDATE_GFT_FILTER,
}

commands! { None;
    CREATE_CQ(RdmaCreateCqRamrodData) = RDMA_RAMROD_CREATE_CQ,
    DESTROY_CQ(RdmaDestroyCqRamrodData) = RDMA_RAMROD_DESTROY_CQ,
    CREATE_SRQ(RdmaSrqCreateRamrodData) = RDMA_RAMROD_CREATE_SRQ,
    MODIFY_SRQ(RdmaSrqModifyRamrodData) = RDMA_RAMROD_MODIFY_SRQ,
    DESTROY_SRQ(RdmaSrqDestroyRamrodData) = RDMA_RAMROD_DESTROY_SRQ,
    REGISTER_MR(RdmaRegisterTidRamrodData) = RDMA_RAMROD_REGISTER_MR,
    DEREGISTER_MR(RdmaDeregisterTidRamrodData) = RDMA_RAMROD_DEREGISTER_MR,
    RDMA_FUNC_CLOSE(RdmaCloseFuncRamrodData) = RDMA_RAMROD_FUNC_CLOSE,
}

commands! { Some(Protocol::Roce);
    ROCE_FUNC_INIT(RoceInitFuncRamrodData) = RDMA_RAMROD_FUNC_INIT,
    CREATE_UD_QP(RoceCreateUdQpRamrodData) = ROCE_RAMROD_CREATE_UD_QP,
    DESTROY_UD_QP(RoceDestroyUdQpRamrodData) = ROCE_RAMROD_DESTROY_UD_QP,
    CREATE_RESPONDER(RoceCreateQpRespRamrodData) = ROCE_RAMROD_CREATE_QP,
    CREATE_REQUESTER(RoceCreateQpReqRamrodData) = ROCE_RAMROD_CREATE_QP,
    MODIFY_RESPONDER(RoceModifyQpRespRamrodData) = ROCE_RAMROD_MODIFY_QP,
    MODIFY_REQUESTER(RoceModifyQpReqRamrodData) = ROCE_RAMROD_MODIFY_QP,
    QUERY_QP(U64) = ROCE_RAMROD_QUERY_QP,
    DESTROY_QP(RoceDestroyQpRespRamrodData) = ROCE_RAMROD_DESTROY_QP,
}

commands! { Some(Protocol::Iwarp);
    IWARP_FUNC_INIT(IwarpInitFuncRamrodData) = RDMA_RAMROD_FUNC_INIT,
    TCP_OFFLOAD(IwarpTcpOffloadRamrodData) = IWARP_RAMROD_CMD_ID_TCP_OFFLOAD,
    MPA_OFFLOAD(IwarpMpaOffloadRamrodData) = IWARP_RAMROD_CMD_ID_MPA_OFFLOAD,
    SEND_RTR(()) = IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR,
    ABORT_TCP_OFFLOAD(()) = IWARP_RAMROD_CMD_ID_ABORT_TCP_OFFLOAD,
    IWARP_CREATE_QP(IwarpCreateQpRamrodData) = IWARP_RAMROD_CMD_ID_CREATE_QP,
    IWARP_MODIFY_QP(IwarpModifyQpRamrodData) = IWARP_RAMROD_CMD_ID_MODIFY_QP,
    IWARP_DESTROY_QP(()) = IWARP_RAMROD_CMD_ID_DESTROY_QP,
}

/// A MAC address as ramrods hold it: three numbers, the most significant first.
pub(crate) fn mac_words([a, b, c, d, e, f]: [u8; 6]) -> [U16; 3] {
    [[a, b], [c, d], [e, f]].map(|pair| u16::from_be_bytes(pair).into())
}

/// An IP address or a GID as ramrods hold it: four numbers, the most significant first.
pub(crate) fn address_words(address: u128) -> [U32; 4] {
    [96, 64, 32, 0].map(|shift| ((address >> shift) as u32).into())
}
