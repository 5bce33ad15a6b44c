// SPDX-License-Identifier: GPL-2.0-only

//! The iWARP ramrods. Each is completed before the events that it causes.

use std::net::IpAddr;
use std::time::Duration;

use qed_hsi::iwarp::*;
use qed_hsi::rdma::RDMA_RETURN_OK;
use qed_hsi::reg::PRS_REG_SEARCH_TCP;
use qed_hsi::tcp::*;
use zerocopy::little_endian::{U16, U32};

use super::connection::{report_cleaned, timeout, Connection, EventTarget, Stage, Stream};
use super::inbound::Inbound;
use super::ll2_queue::Ll2Queue;
use super::mpa::MAX_PRIVATE_DATA;
use super::outbound::Outbound;
use super::qp::{QueuePair, State};
use super::reassembly::Reassembly;
use super::segment::{Endpoint, Route, Segment};
use super::segment_faults::SegmentFaults;
use super::tcp::{Keepalive, Options, Tcp};
use super::{flow_of, Iwarp};
use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::packet::Mac;
use crate::rdma::stats::Traffic;
use crate::rdma::Context;
use crate::require;
use crate::violation::Result;

fn endpoint(mac: [U16; 3], version: u8, address: [U32; 4], port: U16) -> Endpoint {
    let [[a, b], [c, d], [e, f]] = mac.map(|word| word.get().to_be_bytes());
    let words = address.map(|word| word.get().to_be_bytes());
    let address = match version {
        TCP_IPV4 => IpAddr::from(words[0]),
        _ => IpAddr::from(std::array::from_fn::<u8, 16, _>(|index| {
            words[index / 4][index % 4]
        })),
    };
    Endpoint {
        mac: Mac([a, b, c, d, e, f]),
        socket: (address, port.get()).into(),
    }
}

fn route(tcp: &TcpOffloadParamsOpt2) -> Route {
    let local_mac = [
        tcp.local_mac_addr_hi,
        tcp.local_mac_addr_mid,
        tcp.local_mac_addr_lo,
    ];
    let remote_mac = [
        tcp.remote_mac_addr_hi,
        tcp.remote_mac_addr_mid,
        tcp.remote_mac_addr_lo,
    ];
    // The host's neighbour table has no address for the host itself.
    let remote_mac = if tcp.remote_ip == tcp.local_ip {
        local_mac
    } else {
        remote_mac
    };
    Route {
        from: endpoint(local_mac, tcp.ip_version, tcp.local_ip, tcp.local_port),
        to: endpoint(remote_mac, tcp.ip_version, tcp.remote_ip, tcp.remote_port),
        vlan: Some(tcp.vlan_id.get()).filter(|&tag| tag != 0),
        hop_limit: tcp.ttl,
        traffic_class: tcp.tos_or_tc,
    }
}

fn options(chip: &Chip, tcp: &TcpOffloadParamsOpt2) -> Options {
    let millis = |time: U32| Duration::from_millis(time.get().into());
    Options {
        mss: tcp.mss.get(),
        scale: tcp.rcv_wnd_scale.min(14),
        timestamps: TCP_OFFLOAD_PARAMS_OPT2_TS_EN.is_set(tcp.flags),
        delayed_ack: TCP_OFFLOAD_PARAMS_OPT2_DA_EN.is_set(tcp.flags),
        keepalive: TCP_OFFLOAD_PARAMS_OPT2_KA_EN
            .is_set(tcp.flags)
            .then(|| Keepalive {
                idle: millis(tcp.ka_timeout),
                interval: millis(tcp.ka_interval),
                probes: tcp.ka_max_probe_cnt.into(),
            }),
        first_congestion_window: tcp.cwnd.get(),
        retransmit_limit: Some(millis(tcp.max_rt_time))
            .filter(|time| !time.is_zero())
            .unwrap_or(timeout(chip)),
    }
}

/// The SYN that a passive connection answers is still in the host's buffer.
fn read_syn(chip: &Chip, tcp: &TcpOffloadParamsOpt2) -> Result<Option<Segment>> {
    let address =
        (u64::from(tcp.syn_phy_addr_hi.get()) << 32) | u64::from(tcp.syn_phy_addr_lo.get());
    let header = chip.read_vec(address, tcp.syn_ip_payload_length.get().into())?;
    let ports = [tcp.remote_port, tcp.local_port]
        .map(|port| port.get().to_be_bytes())
        .concat();
    require!(
        chip,
        header.starts_with(&ports),
        "iwarp-offload",
        "no SYN with these ports is at {address:#x}"
    );
    Ok(Segment::parse(&header))
}

impl Iwarp {
    pub(super) fn run_ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        match ramrod.command {
            IWARP_RAMROD_CMD_ID_TCP_OFFLOAD => self.offload_tcp(cx, ramrod),
            IWARP_RAMROD_CMD_ID_MPA_OFFLOAD => self.offload_mpa(cx, ramrod),
            IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR => self.send_rtr(cx, ramrod),
            IWARP_RAMROD_CMD_ID_CREATE_QP => self.create_qp(cx, ramrod),
            IWARP_RAMROD_CMD_ID_MODIFY_QP => self.modify_qp(cx, ramrod),
            IWARP_RAMROD_CMD_ID_DESTROY_QP => self.destroy_qp(cx, ramrod),
            IWARP_RAMROD_CMD_ID_ABORT_TCP_OFFLOAD => self.abort_offload(cx, ramrod),
            command => {
                let detail = format!("no public source defines iWARP ramrod {command}");
                Err(cx.chip.violation("rdma-function", detail))
            }
        }
    }

    fn check_unused(&self, chip: &Chip, cid: u32) -> Result {
        let used = self.qps.contains_key(&(cid as u16))
            || self.on_tcp_cid(cid).is_some()
            || self.cleaning.contains_key(&cid);
        require!(
            chip,
            !used,
            "iwarp-cid",
            "cid {cid} is used again before its CID_CLEANED"
        );
        Ok(())
    }

    fn on_tcp_cid(&self, cid: u32) -> Option<u64> {
        let holds = |connection: &Connection| {
            connection.cid == cid && connection.stream.is_none() && connection.stage != Stage::Gone
        };
        self.connections
            .iter()
            .find(|(_, connection)| holds(connection))
            .map(|(&id, _)| id)
    }

    fn qp(&mut self, chip: &Chip, cid: u32) -> Result<&mut QueuePair> {
        (self.qps.get_mut(&(cid as u16)))
            .ok_or_else(|| chip.violation("qp-state", format_args!("cid {cid} is no QP")))
    }

    fn offload_tcp(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        for queue in [Ll2Queue::Syn, self.ooo, self.unaligned] {
            queue.check_started(cx)?;
        }
        let chip = &mut *cx.chip;
        let IwarpTcpOffloadRamrodData { tcp, iwarp } = chip.read(ramrod.data)?;
        self.check_unused(chip, ramrod.cid)?;
        chip.check_pq(iwarp.physical_q0.get())?;
        chip.check_pq(iwarp.physical_q1.get())?;
        require!(
            chip,
            chip.grc.get(PRS_REG_SEARCH_TCP) != 0,
            "iwarp-offload",
            "the parser's TCP search is off"
        );
        let passive = tcp.connect_mode == TCP_CONNECT_PASSIVE;
        let syn = if passive { read_syn(chip, &tcp)? } else { None };
        chip.complete(ramrod, RDMA_RETURN_OK);
        if TCP_OFFLOAD_PARAMS_OPT2_KA_EN.is_set(tcp.flags) {
            chip.count("iwarp-keepalives");
        }

        self.created += 1;
        let (id, route) = (self.created, route(&tcp));
        let seed = chip.settings.seed ^ id;
        let connection = Connection {
            stage: if passive {
                Stage::AwaitingRequest
            } else {
                Stage::Connecting
            },
            deadline: Some(chip.now + timeout(chip)),
            cid: ramrod.cid,
            passive,
            event_target: EventTarget {
                handle: iwarp.handle_for_async.get(),
                private_data: iwarp.incoming_ulp_buffer,
                output: iwarp.async_eqe_output_buf.get(),
            },
            route,
            tcp: Tcp::new(
                options(chip, &tcp),
                fastrand::Rng::with_seed(seed).u32(..),
                syn.as_ref(),
                chip.now,
            ),
            segment_faults: SegmentFaults::new(seed),
            reassembly: Reassembly::new(self.ooo, self.unaligned),
            crc: false,
            offer: Default::default(),
            stream: None,
            close_asked: None,
            end_due: None,
            fault: None,
        };
        self.connections.insert(id, connection);
        let taken = self
            .find(flow_of(&route))
            .is_some_and(|other| other.stage != Stage::Gone);
        if taken || passive && syn.is_none() {
            return self.with_connection(cx, id, |conn| {
                conn.refuse(IWARP_CONN_ERROR_TCP_CONNECT_INVALID_PACKET)
            });
        }
        self.flows.insert(flow_of(&route), id);
        self.touched.insert(id);
        Ok(())
    }

    fn abort_offload(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let id = self.on_tcp_cid(ramrod.cid);
        require!(
            cx.chip,
            id.is_none_or(|id| self.connections[&id].passive),
            "iwarp-offload",
            "no driver aborts the outgoing connection of cid {}",
            ramrod.cid
        );
        cx.chip.count("iwarp-aborted-offloads");
        cx.chip.complete(ramrod, RDMA_RETURN_OK);
        // The connection's last event may have crossed the ramrod.
        id.map_or(Ok(()), |id| {
            self.with_connection(cx, id, |conn| conn.withdraw())
        })
    }

    fn offload_mpa(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let chip = &mut *cx.chip;
        let offer: IwarpMpaOffloadRamrodData = chip.read(ramrod.data)?;
        let tcp_cid = offer.tcp_cid.get() & 0xffff;
        let id = self
            .on_tcp_cid(tcp_cid)
            .filter(|id| self.connections[id].stage == Stage::AwaitingOffload);
        let id = id.ok_or_else(|| {
            chip.violation(
                "iwarp-offload",
                format_args!("cid {tcp_cid} awaits no MPA_OFFLOAD"),
            )
        })?;
        let (reject, buffer) = (offer.common.reject != 0, offer.common.outgoing_ulp_buffer);
        let (passive, len) = (self.connections[&id].passive, usize::from(buffer.len.get()));
        let least = if offer.mode == MPA_NEGOTIATION_TYPE_ENHANCED {
            4
        } else {
            0
        };
        for (holds, fault) in [
            (
                passive == (offer.tcp_connect_side == TCP_CONNECT_PASSIVE),
                "it names the other side",
            ),
            (
                !reject || passive && ramrod.cid == tcp_cid,
                "a reject goes to a passive TCP cid",
            ),
            (
                (least..=MAX_PRIVATE_DATA).contains(&len),
                "the private data's length is wrong",
            ),
            (offer.rcv_wnd != 0, "the receive window is empty"),
        ] {
            require!(
                chip,
                holds,
                "iwarp-offload",
                "MPA_OFFLOAD for cid {tcp_cid}: {fault}"
            );
        }
        let private_data = chip.read_vec(buffer.addr.get(), len)?;

        let (mut stream, mut usable) = (None, true);
        if !reject {
            let traffic = Traffic::new(chip, offer.stats_counter_id)?;
            let qp = self.qp(chip, ramrod.cid)?;
            require!(
                chip,
                !matches!(qp.state, State::Bound(_)),
                "qp-state",
                "QP {} has a connection",
                ramrod.cid
            );
            qp.place(chip, offer.shared_queue_addr.get())?;
            usable = qp.state == State::Idle;
            if usable {
                qp.state = State::Bound(id);
            }
            let limits = offer.common.out_rq;
            let (inbound, outbound) = (
                Inbound::new(limits.ird.get()),
                Outbound::new(traffic, limits.ord.get()),
            );
            stream = Some(Stream {
                inbound,
                outbound,
                quiet_until: None,
            });
        }
        chip.complete(ramrod, RDMA_RETURN_OK);
        if !reject {
            report_cleaned(chip, tcp_cid);
        }
        let connection = self.connections.get_mut(&id).expect("it was just found");
        (connection.cid, connection.offer, connection.stream) = (ramrod.cid, offer, stream);
        connection.event_target = EventTarget {
            handle: offer.handle_for_async.get(),
            private_data: offer.incoming_ulp_buffer,
            output: offer.async_eqe_output_buf.get(),
        };
        self.with_connection(cx, id, |conn| match usable {
            true => conn.offload(private_data),
            false => conn.refuse(IWARP_CONN_ERROR_MPA_LOCAL_ERROR),
        })
    }

    fn send_rtr(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let id = match self.qp(cx.chip, ramrod.cid)?.state {
            State::Bound(id) => Some(id),
            // The host's own move to the error state has overtaken this ramrod.
            State::Error => {
                cx.chip.complete(ramrod, RDMA_RETURN_OK);
                return Ok(());
            }
            State::Idle => None,
        };
        let Some((id, Stage::AwaitingHost(rtr))) = id.map(|id| (id, self.connections[&id].stage))
        else {
            return Err(cx.chip.violation(
                "qp-state",
                format_args!("QP {} awaits no SEND_RTR", ramrod.cid),
            ));
        };
        cx.chip.complete(ramrod, RDMA_RETURN_OK);
        self.with_connection(cx, id, |conn| conn.send_rtr(rtr))
    }

    fn create_qp(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        self.check_unused(cx.chip, ramrod.cid)?;
        let data = cx.chip.read(ramrod.data)?;
        self.qps
            .insert(ramrod.cid as u16, QueuePair::create(cx, &data)?);
        cx.chip.complete(ramrod, RDMA_RETURN_OK);
        Ok(())
    }

    fn modify_qp(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let data: IwarpModifyQpRamrodData = cx.chip.read(ramrod.data)?;
        let qp = self.qp(cx.chip, ramrod.cid)?;
        cx.chip.complete(ramrod, RDMA_RETURN_OK);
        let graceful = data.transition_to_state == u16::from(IWARP_MODIFY_QP_STATE_CLOSING);
        match qp.state {
            _ if !IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN.is_set(data.flags) => Ok(()),
            State::Bound(id) => self.with_connection(cx, id, |conn| conn.modify(graceful)),
            State::Idle | State::Error => qp.flush(cx),
        }
    }

    fn destroy_qp(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let (chip, cid) = (&mut *cx.chip, ramrod.cid);
        let connected = matches!(self.qp(chip, cid)?.state, State::Bound(_));
        require!(
            chip,
            !connected,
            "qp-state",
            "QP {cid} is destroyed before its connection has ended"
        );
        let lingers = self
            .qps
            .remove(&(cid as u16))
            .is_some_and(|qp| qp.has_had_connection);
        chip.complete(ramrod, RDMA_RETURN_OK);
        match chip.settings.timing.time_wait {
            time if lingers && !time.is_zero() => _ = self.cleaning.insert(cid, chip.now + time),
            _ => report_cleaned(chip, cid),
        }
        Ok(())
    }
}
