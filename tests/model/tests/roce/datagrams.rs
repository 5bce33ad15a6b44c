// SPDX-License-Identifier: GPL-2.0-only

//! LL2 queues, with GSI and UD traffic.

use std::net::Ipv6Addr;

use qed_hsi::common::*;
use qed_hsi::iro::IRO_TSTORM_LL2_RX_PRODS_GTT;
use qed_hsi::ll2::*;
use qed_hsi::reg::PRS_REG_SEARCH_ROCE;
use qed_hsi::roce::ROCE_RAMROD_CREATE_UD_QP;
use qed_model::firmware::Doorbell;
use qed_model::grc::Storm;
use qed_model::resources::Resource;
use qed_model::roce::packet::{Body, Packet};
use qed_model::roce::route::{Address, Flavor, Route};
use zerocopy::{transmute, IntoBytes};

use crate::host::*;
use crate::queues::Ring;

const CID: u16 = 900;
const ONE_BD: u16 = CORE_TX_BD_DATA_START_BD.val(1) | CORE_TX_BD_DATA_NBDS.val(1);
const V2: u16 = ONE_BD | CORE_TX_BD_DATA_ROCE_FLAV.val(1) | CORE_TX_BD_DATA_IP_CSUM.val(1);

fn frame(flavor: Flavor, destination_qp: u32) -> Vec<u8> {
    let address = |last: u8| Address {
        mac: [2, 3, 4, 5, 6, last],
        gid: Ipv6Addr::from_bits(0xc000_0200 + u128::from(last)),
    };
    let route = Route {
        flavor,
        source: address(1),
        destination: address(2),
        vlan: 0x6005,
        traffic_class: 0,
        hop_limit: 64,
        flow_label: 0,
        source_port: 0,
    };
    let packet = Packet {
        xrc: false,
        solicited: false,
        pkey: 0xffff,
        destination_qp,
        ack_request: false,
        psn: 0,
        body: Body::Datagram { source_qp: 77 },
        payload: &pattern(256),
    };
    route.frame(&packet.encode())
}

fn without_icrc(frame: &[u8]) -> Vec<u8> {
    frame[..frame.len() - 4].to_vec()
}

/// Its Rx descriptors are one page that links to itself.
struct Connection {
    rx: CoreRxStartRamrodData,
    tx: Ring,
    posted: u16,
}

impl Connection {
    fn start(host: &mut Host, queue_id: u16) -> Self {
        let (bds, tx) = (host.fixture.alloc(4096), Ring::new(host));
        host.fixture.write(bds + 4080, &bds).unwrap();
        let rx = CoreRxStartRamrodData {
            bd_base: bds.into(),
            cqe_pbl_addr: host.fixture.pbl(3).into(),
            num_of_pbl_pages: 3.into(),
            sb_id: first(Resource::StatusBlock).into(),
            sb_index: 1,
            complete_event_flg: 1,
            queue_id: queue_id as u8,
            main_func_queue: 1,
            gsi_offload_flag: 1,
            ..Default::default()
        };
        let tx_data = CoreTxStartRamrodData {
            pbl_base_addr: tx.pages.into(),
            pbl_size: 1.into(),
            sb_id: rx.sb_id,
            sb_index: 2,
            qm_pq_id: (CM_TX_PQ_BASE as u16 + first(Resource::PhysicalQueue)).into(),
            gsi_offload_flag: 1,
            ..Default::default()
        };
        assert!(host.ramrod_of(PROTOCOLID_CORE, CORE_RAMROD_RX_QUEUE_START, CID, &rx));
        assert!(host.ramrod_of(PROTOCOLID_CORE, CORE_RAMROD_TX_QUEUE_START, CID, &tx_data));
        Self { rx, tx, posted: 0 }
    }

    fn new(host: &mut Host) -> Self {
        Self::start(host, first(Resource::Ll2RamQueue))
    }

    fn post_buffer(&mut self, host: &mut Host, len: u64) -> u64 {
        self.posted += u16::from(self.posted % 256 == 255);
        let (buffer, slot) = (
            host.fixture.alloc(len as usize),
            u64::from(self.posted % 256),
        );
        host.fixture
            .write(self.rx.bd_base.get() + slot * 16, &[buffer, len])
            .unwrap();
        self.posted += 1;
        match u32::from(self.rx.queue_id) {
            id @ ..32 => (host.fixture.grc).store(
                Storm::T.ram(IRO_TSTORM_LL2_RX_PRODS_GTT.at(id)),
                &self.posted,
            ),
            _ => host.ring(
                0,
                DQ_PWM_OFFSET_TCM_LL2_PROD_UPDATE,
                [CID, 0x100, self.posted, 0].as_bytes(),
            ),
        }
        buffer
    }

    fn send(&mut self, host: &mut Host, frame: &[u8], flags: u16) {
        let bd = CoreTxBd {
            addr: host.fixture.place(frame).into(),
            nbytes: (frame.len() as u16).into(),
            bd_data: transmute!(flags),
            ..Default::default()
        };
        self.tx.push(host, bd.as_bytes());
        let (cid, value) = (CID.into(), 0x1084 | (u32::from(self.tx.entries) << 16));
        host.doorbell(Doorbell::Connection { cid, value });
    }

    fn cqe(&self, host: &Host, index: u64) -> CoreRxGsiOffloadCqe {
        let address = host
            .fixture
            .in_pages(self.rx.cqe_pbl_addr.get(), index * 32);
        host.fixture.read(address.unwrap()).unwrap()
    }
}

#[test]
fn a_mad_gains_its_checksums_and_arrives_behind_its_network_header() {
    for (flavor, flags, header) in [
        (Flavor::Ipv4, V2, 20),
        (Flavor::Ipv6, V2, 40),
        (Flavor::V1, ONE_BD, 40),
    ] {
        let mut host = Host::new();
        let (mut ll2, whole) = (Connection::new(&mut host), frame(flavor, 1));
        let (buffer, mut bare) = (ll2.post_buffer(&mut host, 296), without_icrc(&whole));
        if flavor == Flavor::Ipv4 {
            bare[28..30].fill(0);
        }
        ll2.send(&mut host, &bare, flags);
        assert_eq!(host.wire, [whole.clone()]);
        let received = host.fixture.read_vec(buffer, 296).unwrap();
        assert_eq!(received[40 - header..40], whole[18..18 + header]);
        assert_eq!(received[40..], pattern(256));
        let cqe = ll2.cqe(&host, 0);
        assert_eq!(
            (cqe.r#type, cqe.data_length.get(), cqe.vlan.get()),
            (2, 296, 0x6005)
        );
        assert_eq!(
            (cqe.src_mac_addrhi.get(), cqe.src_mac_addrlo.get()),
            (0x0203_0405, 0x0601)
        );
        assert_eq!((cqe.qp_id.get(), cqe.src_qp.get()), (1, 77));
    }
}

#[test]
fn buffers_follow_the_link_at_the_end_of_a_page() {
    for id in [
        first(Resource::Ll2RamQueue),
        32 + first(Resource::Ll2ContextQueue),
    ] {
        let mut host = Host::new();
        let mut ll2 = Connection::start(&mut host, id);
        for count in 1..=300 {
            let buffer = ll2.post_buffer(&mut host, 296);
            for _ in 0..2 {
                host.inject(&frame(Flavor::Ipv4, 1));
            }
            assert_eq!(
                host.fixture.read_vec(buffer + 40, 256).unwrap(),
                pattern(256)
            );
            assert_eq!(host.last_index, Some((1, count)));
        }
        assert_eq!(host.fixture.counter("ll2-dropped"), 300);
    }
}

#[test]
fn a_short_buffer_is_reported_and_left_alone() {
    let mut host = Host::new();
    let mut ll2 = Connection::new(&mut host);
    let buffer = ll2.post_buffer(&mut host, 295);
    host.inject(&frame(Flavor::Ipv6, 1));
    assert_eq!(ll2.cqe(&host, 0).data_length_error, 1);
    assert_eq!(host.fixture.read_vec(buffer, 296).unwrap(), [0; 296]);
}

#[test]
fn datagrams_need_the_parser_and_a_qp() {
    let mut host = Host::new();
    let mut ll2 = Connection::new(&mut host);
    ll2.post_buffer(&mut host, 296);
    host.inject(&frame(Flavor::Ipv4, 0xff_0008));
    assert!(host.ramrod(ROCE_RAMROD_CREATE_UD_QP, 8, &[0u8; 16]));
    host.fixture.grc.set(PRS_REG_SEARCH_ROCE, 0);
    assert!(!host.inject(&frame(Flavor::Ipv4, 0xff_0008)));
    assert_eq!(host.last_index, None);
    host.fixture.grc.set(PRS_REG_SEARCH_ROCE, 1);
    host.inject(&frame(Flavor::Ipv4, 0xff_0008));
    assert_eq!(ll2.cqe(&host, 0).qp_id, 8);
}

#[test]
fn ud_packets_go_only_to_the_queue_that_the_start_named() {
    let mut host = Host::new();
    let mut ll2 = Connection::start(&mut host, first(Resource::Ll2RamQueue) + 1);
    ll2.post_buffer(&mut host, 296);
    assert!(host.ramrod(ROCE_RAMROD_CREATE_UD_QP, 8, &[0u8; 16]));
    host.inject(&frame(Flavor::Ipv4, 0xff_0008));
    assert_eq!(host.last_index, None);
    host.inject(&frame(Flavor::Ipv4, 1));
    assert_eq!(ll2.cqe(&host, 0).qp_id, 1);
}

#[test]
fn rule_gsi_frame() {
    let mut host = Host::new();
    let (mut ll2, whole) = (Connection::new(&mut host), frame(Flavor::Ipv4, 1));
    ll2.send(&mut host, &whole, V2);
    host.broke("gsi-frame");
    ll2.send(&mut host, &without_icrc(&whole), ONE_BD);
    host.broke("gsi-frame");
}

#[test]
fn rule_ll2_descriptor() {
    for (len, flags) in [
        (60, CORE_TX_BD_DATA_NBDS.val(1)),
        (60, ONE_BD + 0x100),
        (13, ONE_BD),
    ] {
        let mut host = Host::new();
        Connection::new(&mut host).send(&mut host, &pattern(len), flags);
        host.broke("ll2-descriptor");
    }
}

#[test]
fn rule_ll2_state() {
    let mut host = Host::new();
    let ll2 = Connection::new(&mut host);
    for (command, cid) in [
        (CORE_RAMROD_RX_QUEUE_START, CID),
        (CORE_RAMROD_RX_QUEUE_START, CID + 1),
        (CORE_RAMROD_TX_QUEUE_STOP, CID + 1),
    ] {
        assert!(!host.ramrod_of(PROTOCOLID_CORE, command, cid, &ll2.rx));
        host.broke("ll2-state");
    }
    host.doorbell(Doorbell::Connection {
        cid: 1,
        value: 0x1084,
    });
    host.broke("ll2-state");
}
