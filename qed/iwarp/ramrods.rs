// SPDX-License-Identifier: GPL-2.0-only

//! The ramrods that set up a connection, and the memory that they share with the firmware.

use super::{
    proto::mpa::{self, MpaParams},
    MAX_MSS, MIN_MSS,
};
use crate::{
    hw::Cid,
    init::PqKind,
    rdma::RdmaResources,
    settings::IWARP_KEEPALIVE,
    spq::commands::{address_words, mac_words},
};
use core::net::{IpAddr, SocketAddr};
use kbase::{
    debug::at_most,
    dma::{BusAddr, Coherent},
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{iwarp::*, tcp::*};
use qed_ops::*;
use zerocopy::little_endian::{U16, U32, U64};

pub(super) const VLAN_ID: u16 = 0xfff;

/// The host's settings may be zero, which no driver gives the firmware.
const MIN_KEEPALIVE_MS: u32 = 1000;

/// A connection's DMA memory.
pub(super) struct EndpointDma(pub(super) Coherent);

impl EndpointDma {
    const INCOMING: usize = 0;
    const OUTGOING: usize = mpa::MAX_DATA;
    const RESULT: usize = 2 * mpa::MAX_DATA;
    const SYN: usize = Self::RESULT + 64;
    pub(super) const SIZE: usize = Self::SYN + 64;

    fn address(&self, offset: usize) -> U64 {
        self.0.addr().offset(offset).get().into()
    }

    fn buffer(&self, offset: usize, length: u16) -> MpaUlpBuffer {
        MpaUlpBuffer {
            addr: self.address(offset),
            len: length.into(),
            ..Default::default()
        }
    }

    /// Keeps a SYN's TCP header, so that half-open connections cannot use up the SYN queue's
    /// buffers.
    pub(super) fn store_syn(&self, header: &[u8]) -> Result {
        self.0.write_bytes(Self::SYN, header)
    }

    /// Sets the private data of the next MPA frame, and returns its length.
    pub(super) fn compose(&self, params: &MpaParams, private_data: &[u8]) -> Result<u16> {
        let header = params.encode();
        let header = header.as_slice().as_flattened();
        let length = header.len() + private_data.len();
        if length > mpa::MAX_DATA {
            return Err(EINVAL);
        }
        self.0.write_bytes(Self::OUTGOING, header)?;
        self.0
            .write_bytes(Self::OUTGOING + header.len(), private_data)?;
        Ok(length as u16)
    }

    /// Whether the peer's request was of revision 2.
    pub(super) fn request_is_enhanced(&self) -> bool {
        let result = self.0.read::<IwarpEqeDataTcpAsyncCompletion>(Self::RESULT);
        result.is_ok_and(|result| result.mpa_handshake_mode == MPA_NEGOTIATION_TYPE_ENHANCED)
    }

    /// Copies out the private data of the peer's frame, unless its length is impossible.
    pub(super) fn received<'a>(&self, space: &'a mut [u8; mpa::MAX_DATA]) -> Option<&'a [u8]> {
        // The results for a request and for a reply both begin with the length.
        let length: U16 = self.0.read(Self::RESULT).ok()?;
        let data = space.get_mut(..length.get().into())?;
        self.0.read_bytes(Self::INCOMING, data).ok()?;
        Some(data)
    }
}

/// The TCP receive window, as a 16-bit size and a shift.
#[derive(Clone, Copy)]
pub(super) struct TcpWindow {
    pub(super) size: u16,
    pub(super) scale: u8,
}

impl TcpWindow {
    pub(super) fn new(bytes: u32) -> Self {
        let scale = u16::BITS.saturating_sub(bytes.leading_zeros());
        Self {
            size: (bytes >> scale) as u16,
            scale: scale as u8,
        }
    }
}

/// What the ramrods say of one connection.
pub(super) struct Tcp {
    pub(super) route: Route,
    /// Carries the connection until it moves to its QP. The firmware says when it is free.
    pub(super) cid: Cid,
    pub(super) dma: EndpointDma,
    pub(super) window: TcpWindow,
    /// On the passive side, the length of the stored SYN.
    pub(super) syn_length: Option<u16>,
}

/// The connection's events will carry `handle`.
pub(super) fn tcp_offload(
    rdma: &RdmaResources,
    netdev: &NetDevRef,
    tcp: &Tcp,
    handle: u64,
) -> Result<IwarpTcpOffloadRamrodData> {
    let (Tcp { route, dma, .. }, keepalive) = (tcp, netdev.keepalive());
    let mtu = netdev.path_mtu(
        route.local.ip(),
        route.remote.ip(),
        route.vlan_tci & VLAN_ID,
    );
    let (ip_version, headers) = match (route.local, route.remote) {
        (SocketAddr::V4(_), SocketAddr::V4(_)) => (TCP_IPV4, 40),
        (SocketAddr::V6(_), SocketAddr::V6(_)) => (TCP_IPV6, 60),
        _ => return Err(EAFNOSUPPORT),
    };
    let mss = mtu
        .saturating_sub(headers)
        .clamp(MIN_MSS.into(), MAX_MSS.into());
    let [local_mac_addr_hi, local_mac_addr_mid, local_mac_addr_lo] = mac_words(netdev.mac());
    let [remote_mac_addr_hi, remote_mac_addr_mid, remote_mac_addr_lo] = mac_words(route.next_hop);
    let mut params = TcpOffloadParamsOpt2 {
        local_mac_addr_lo,
        local_mac_addr_mid,
        local_mac_addr_hi,
        remote_mac_addr_lo,
        remote_mac_addr_mid,
        remote_mac_addr_hi,
        vlan_id: route.vlan_tci.into(),
        flags: (TCP_OFFLOAD_PARAMS_OPT2_TS_EN.flag(true)
            | TCP_OFFLOAD_PARAMS_OPT2_KA_EN.flag(rdma.function.settings.is_on(IWARP_KEEPALIVE)))
        .into(),
        ip_version,
        local_ip: ip_words(route.local.ip()),
        remote_ip: ip_words(route.remote.ip()),
        local_port: route.local.port().into(),
        remote_port: route.remote.port().into(),
        ttl: 64,
        tos_or_tc: route.tos,
        mss: (mss as u16).into(),
        cwnd: (4 * mss).into(),
        rcv_wnd_scale: tcp.window.scale,
        connect_mode: TCP_CONNECT_ACTIVE,
        ka_max_probe_cnt: keepalive.probes.max(1),
        ka_timeout: keepalive.idle_ms.max(MIN_KEEPALIVE_MS).into(),
        ka_interval: keepalive.interval_ms.max(MIN_KEEPALIVE_MS).into(),
        ..Default::default()
    };
    if let Some(length) = tcp.syn_length {
        let address = dma.0.addr().offset(EndpointDma::SYN);
        params.connect_mode = TCP_CONNECT_PASSIVE;
        params.syn_ip_payload_length = length.into();
        params.syn_phy_addr_lo = address.lo().into();
        params.syn_phy_addr_hi = address.hi().into();
    }
    let contexts = &rdma.function.contexts;
    Ok(IwarpTcpOffloadRamrodData {
        tcp: params,
        iwarp: IwarpOffloadParams {
            incoming_ulp_buffer: dma.buffer(EndpointDma::INCOMING, mpa::MAX_DATA as u16),
            async_eqe_output_buf: dma.address(EndpointDma::RESULT),
            handle_for_async: handle.into(),
            physical_q0: contexts.pq(PqKind::Offload(0)).into(),
            physical_q1: contexts.pq(PqKind::PureAck).into(),
            mpa_mode: MPA_NEGOTIATION_TYPE_ENHANCED,
            ..Default::default()
        },
    })
}

/// The MPA frame to send.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    /// Each of these two moves the connection to the QP with this shared memory.
    Request(BusAddr),
    Accept(BusAddr),
    Reject,
}

pub(super) fn mpa_offload(
    rdma: &RdmaResources,
    Tcp {
        cid, dma, window, ..
    }: &Tcp,
    handle: u64,
    (params, length): (MpaParams, u16),
    frame: Frame,
) -> IwarpMpaOffloadRamrodData {
    let (side, queues) = match frame {
        Frame::Request(queues) => (TCP_CONNECT_ACTIVE, Some(queues)),
        Frame::Accept(queues) => (TCP_CONNECT_PASSIVE, Some(queues)),
        Frame::Reject => (TCP_CONNECT_PASSIVE, None),
    };
    IwarpMpaOffloadRamrodData {
        common: MpaOutgoingParams {
            crc_needed: 1,
            reject: queues.is_none().into(),
            out_rq: MpaRqParams {
                ird: u32::from(params.ird).into(),
                ord: u32::from(params.ord).into(),
            },
            outgoing_ulp_buffer: dma.buffer(EndpointDma::OUTGOING, length),
            ..Default::default()
        },
        tcp_cid: rdma.qualified(*cid).into(),
        mode: if params.enhanced {
            MPA_NEGOTIATION_TYPE_ENHANCED
        } else {
            MPA_NEGOTIATION_TYPE_BASIC
        },
        tcp_connect_side: side,
        rtr_pref: IWARP_MPA_OFFLOAD_RAMROD_DATA_RTR_SUPPORTED.val(params.rtr),
        incoming_ulp_buffer: dma.buffer(EndpointDma::INCOMING, mpa::MAX_DATA as u16),
        async_eqe_output_buf: dma.address(EndpointDma::RESULT),
        handle_for_async: handle.into(),
        shared_queue_addr: queues.unwrap_or_default().get().into(),
        rcv_wnd: window.size.into(),
        stats_counter_id: rdma.stats_id,
        ..Default::default()
    }
}

/// Unlike in RoCE, an IPv4 address is the first of the four words.
fn ip_words(address: IpAddr) -> [U32; 4] {
    address_words(match address {
        IpAddr::V4(v4) => u128::from(v4.to_bits()) << 96,
        IpAddr::V6(v6) => v6.to_bits(),
    })
}

/// The data of `IWARP_CREATE_QP`, and the memory in which a connection will find the QP's PBLs.
pub(super) fn create_qp(
    rdma: &RdmaResources,
    spec: &QpSpec,
) -> Result<(IwarpCreateQpRamrodData, Coherent)> {
    let (send, rq, srq, receive_cq) = match (&spec.send, &spec.receive) {
        (Some(send), Some(ReceiveQueue::Own { ring, cq })) => (send, Some(ring), None, *cq),
        (Some(send), Some(ReceiveQueue::Shared { srq, cq })) => (send, None, Some(*srq), *cq),
        _ => return Err(EOPNOTSUPP),
    };
    let (function, limits) = (&rdma.function, &rdma.attributes);
    let queues = function
        .hw
        .dma
        .alloc_accounted(IWARP_SHARED_QUEUE_PAGE_SIZE as usize)?;
    let write_pbl = |ring: &Arc<dyn DmaPages>, offset: u32, max_pages: u32| -> Result<u16> {
        let pages = at_most(
            "the ring's number of pages",
            ring.count(),
            max_pages as usize,
        )?;
        ring.list(&mut PblWriter::within(&queues, offset as usize, pages)?)?;
        Ok(pages as u16)
    };
    let sq_pages = write_pbl(
        &send.ring,
        IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET,
        limits.max_sq_pages,
    )?;
    let rq_pages = rq.map_or(Ok(0), |ring| {
        write_pbl(
            ring,
            IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET,
            limits.max_rq_pages,
        )
    })?;

    let create = IwarpCreateQpRamrodData {
        flags: IWARP_CREATE_QP_RAMROD_DATA_FMR_AND_RESERVED_EN.flag(spec.privileged)
            | IWARP_CREATE_QP_RAMROD_DATA_SIGNALED_COMP.flag(spec.signal_all)
            | IWARP_CREATE_QP_RAMROD_DATA_SRQ_FLG.flag(srq.is_some()),
        pd: spec.pd.0.into(),
        dpi: spec.dpi.number.id.0.into(),
        sq_num_pages: sq_pages.into(),
        rq_num_pages: rq_pages.into(),
        srq_id: rdma.qualified_srq(srq.unwrap_or(SrqId(0))),
        cq_cid_for_sq: rdma.qualified_cq(send.cq).into(),
        cq_cid_for_rq: rdma.qualified_cq(receive_cq).into(),
        qp_handle_for_cqe: spec.cqe_handle.into(),
        physical_q0: function.contexts.pq(PqKind::Offload(0)).into(),
        physical_q1: function.contexts.pq(PqKind::PureAck).into(),
        ..Default::default()
    };
    Ok((create, queues))
}
