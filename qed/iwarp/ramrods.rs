// SPDX-License-Identifier: GPL-2.0-only

//! The commands that set up a connection, and the memory that they share with the firmware.

use super::{
    mpa::{self, MpaParams},
    MAX_MSS, MIN_MSS,
};
use crate::{
    hw::{Cid, Protocol},
    init::PqKind,
    rdma::RdmaResources,
    settings::IWARP_KEEPALIVE,
    spq::Command,
};
use core::net::{IpAddr, SocketAddr};
use kbase::{
    dma::{BusAddr, Coherent},
    netdev::Keepalive,
};
use kernel::prelude::*;
use qed_hsi::{iwarp::*, tcp::*};
use qed_ops::{MacAddr, Route};
use zerocopy::little_endian::{U16, U32, U64};

pub(super) const fn command<T>(name: &'static str, id: u8) -> Command<T> {
    Command::new(name, Protocol::Iwarp, id)
}

pub(super) const TCP_OFFLOAD: Command<IwarpTcpOffloadRamrodData> =
    command("TCP_OFFLOAD", IWARP_RAMROD_CMD_ID_TCP_OFFLOAD);
pub(super) const MPA_OFFLOAD: Command<IwarpMpaOffloadRamrodData> =
    command("MPA_OFFLOAD", IWARP_RAMROD_CMD_ID_MPA_OFFLOAD);
pub(super) const SEND_RTR: Command<()> =
    command("SEND_RTR", IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR);
pub(super) const ABORT_TCP_OFFLOAD: Command<()> =
    command("ABORT_TCP_OFFLOAD", IWARP_RAMROD_CMD_ID_ABORT_TCP_OFFLOAD);

/// The host's settings may be zero, which no driver gives the firmware.
const MIN_KEEPALIVE_MS: u32 = 1000;

/// A connection's DMA memory.
pub(super) struct EndpointDma {
    memory: Coherent,
    /// What the connection's events carry.
    pub(super) handle: u64,
    outgoing: u16,
}

impl EndpointDma {
    const INCOMING: usize = 0;
    const OUTGOING: usize = mpa::MAX_DATA;
    const RESULT: usize = 2 * mpa::MAX_DATA;
    const SYN: usize = Self::RESULT + 64;
    pub(super) const SIZE: usize = Self::SYN + 64;

    pub(super) fn new(memory: Coherent) -> Self {
        Self {
            memory,
            handle: 0,
            outgoing: 0,
        }
    }

    fn address(&self, offset: usize) -> U64 {
        self.memory.addr().offset(offset).get().into()
    }

    fn buffer(&self, offset: usize, length: u16) -> MpaUlpBuffer {
        MpaUlpBuffer {
            addr: self.address(offset),
            len: length.into(),
            ..Default::default()
        }
    }

    /// Sets the private data of the next MPA frame.
    pub(super) fn compose(&mut self, params: &MpaParams, private_data: &[u8]) -> Result {
        let header = params.encode();
        let header = header.as_slice().as_flattened();
        let length = header.len() + private_data.len();
        if length > mpa::MAX_DATA {
            return Err(EINVAL);
        }
        self.memory.write_bytes(Self::OUTGOING, header)?;
        self.memory
            .write_bytes(Self::OUTGOING + header.len(), private_data)?;
        self.outgoing = length as u16;
        Ok(())
    }

    /// Whether the peer's request was of revision 2.
    pub(super) fn request_is_enhanced(&self) -> bool {
        let result = self
            .memory
            .read::<IwarpEqeDataTcpAsyncCompletion>(Self::RESULT);
        result.is_ok_and(|result| result.mpa_handshake_mode == MPA_NEGOTIATION_TYPE_ENHANCED)
    }

    /// Copies out the private data of the peer's frame, unless its length is impossible.
    pub(super) fn received<'a>(&self, space: &'a mut [u8; mpa::MAX_DATA]) -> Option<&'a [u8]> {
        // The results for a request and for a reply both begin with the length.
        let length: U16 = self.memory.read(Self::RESULT).ok()?;
        let data = space.get_mut(..length.get().into())?;
        self.memory.read_bytes(Self::INCOMING, data).ok()?;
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

/// A TCP connection to hand to the firmware.
pub(super) struct Tcp<'a> {
    pub(super) route: &'a Route,
    pub(super) mac: MacAddr,
    pub(super) mtu: u32,
    pub(super) keepalive: Keepalive,
    pub(super) window: TcpWindow,
    /// On the passive side, the TCP header of the peer's SYN.
    pub(super) syn: Option<&'a [u8]>,
}

pub(super) fn tcp_offload(
    rdma: &RdmaResources,
    mailbox: &EndpointDma,
    tcp: &Tcp<'_>,
) -> Result<IwarpTcpOffloadRamrodData> {
    let route = tcp.route;
    let (ip_version, headers) = match (route.local, route.remote) {
        (SocketAddr::V4(_), SocketAddr::V4(_)) => (TCP_IPV4, 40),
        (SocketAddr::V6(_), SocketAddr::V6(_)) => (TCP_IPV6, 60),
        _ => return Err(EAFNOSUPPORT),
    };
    let mss = tcp
        .mtu
        .saturating_sub(headers)
        .clamp(MIN_MSS.into(), MAX_MSS.into());
    let [local_mac_addr_hi, local_mac_addr_mid, local_mac_addr_lo] = mac_words(tcp.mac);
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
        ka_max_probe_cnt: tcp.keepalive.probes.max(1),
        ka_timeout: tcp.keepalive.idle_ms.max(MIN_KEEPALIVE_MS).into(),
        ka_interval: tcp.keepalive.interval_ms.max(MIN_KEEPALIVE_MS).into(),
        ..Default::default()
    };
    if let Some(header) = tcp.syn {
        // With a copy, half-open connections cannot use up the buffers of the SYN queue.
        mailbox.memory.write_bytes(EndpointDma::SYN, header)?;
        let address = mailbox.memory.addr().offset(EndpointDma::SYN);
        params.connect_mode = TCP_CONNECT_PASSIVE;
        params.syn_ip_payload_length = (header.len() as u16).into();
        params.syn_phy_addr_lo = address.lo().into();
        params.syn_phy_addr_hi = address.hi().into();
    }
    let contexts = &rdma.function.contexts;
    Ok(IwarpTcpOffloadRamrodData {
        tcp: params,
        iwarp: IwarpOffloadParams {
            incoming_ulp_buffer: mailbox.buffer(EndpointDma::INCOMING, mpa::MAX_DATA as u16),
            async_eqe_output_buf: mailbox.address(EndpointDma::RESULT),
            handle_for_async: mailbox.handle.into(),
            physical_q0: contexts.pq(PqKind::Offload(0)).into(),
            physical_q1: contexts.pq(PqKind::PureAck).into(),
            mpa_mode: MPA_NEGOTIATION_TYPE_ENHANCED,
            ..Default::default()
        },
    })
}

/// The MPA frame to send, with the private data last composed.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    /// Each of these two moves the connection to the QP with this shared memory.
    Request(BusAddr),
    Accept(BusAddr),
    Reject,
}

pub(super) fn mpa_offload(
    rdma: &RdmaResources,
    mailbox: &EndpointDma,
    tcp_cid: Cid,
    window: TcpWindow,
    params: &MpaParams,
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
            outgoing_ulp_buffer: mailbox.buffer(EndpointDma::OUTGOING, mailbox.outgoing),
            ..Default::default()
        },
        tcp_cid: rdma.qualified(tcp_cid).into(),
        mode: if params.enhanced {
            MPA_NEGOTIATION_TYPE_ENHANCED
        } else {
            MPA_NEGOTIATION_TYPE_BASIC
        },
        tcp_connect_side: side,
        rtr_pref: IWARP_MPA_OFFLOAD_RAMROD_DATA_RTR_SUPPORTED.val(params.rtr),
        incoming_ulp_buffer: mailbox.buffer(EndpointDma::INCOMING, mpa::MAX_DATA as u16),
        async_eqe_output_buf: mailbox.address(EndpointDma::RESULT),
        handle_for_async: mailbox.handle.into(),
        shared_queue_addr: queues.unwrap_or_default().get().into(),
        rcv_wnd: window.size.into(),
        stats_counter_id: rdma.stats_id,
        ..Default::default()
    }
}

fn mac_words([a, b, c, d, e, f]: MacAddr) -> [U16; 3] {
    [[a, b], [c, d], [e, f]].map(|pair| u16::from_be_bytes(pair).into())
}

/// Four numbers, most significant first. Unlike in RoCE, an IPv4 address is the first.
fn ip_words(address: IpAddr) -> [U32; 4] {
    let number = match address {
        IpAddr::V4(v4) => u128::from(v4.to_bits()) << 96,
        IpAddr::V6(v6) => v6.to_bits(),
    };
    [96, 64, 32, 0].map(|shift| ((number >> shift) as u32).into())
}
