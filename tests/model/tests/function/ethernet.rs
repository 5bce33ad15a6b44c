// SPDX-License-Identifier: GPL-2.0-only

//! Virtual ports, filters, and frames in both directions.

use qed_hsi::common::*;
use qed_hsi::eth::*;
use qed_hsi::init::QM_RF_PQ_MAP_VOQ;
use qed_hsi::iro::IRO_MSTORM_ETH_PF_PRODS_GTT;
use qed_hsi::reg::*;
use qed_model::context::QM_TX_PQ_MAP;
use qed_model::grc::Storm;
use qed_model::packet::{be16, insert_vlan_tag, Ip};
use qed_model::resources::Resource;
use zerocopy::{FromZeros, Immutable, IntoBytes};

use crate::rig::*;

const VPORT: u8 = Resource::Vport.first_share().start as u8;
const QUEUE: u16 = Resource::L2Queue.first_share().start as u16;
const TX_CID: u32 = ETH_CID + 1;
const BUFFER_SIZE: usize = 256;

/// A driver's mistake, and the rules that it breaks.
type PortCase = (fn(&mut Port), &'static [&'static str]);

struct Port {
    rig: Rig,
    rx: RxQueueStartRamrodData,
    tx: TxQueueStartRamrodData,
    completions: u64,
    descriptors: u64,
    buffers: [u64; 2],
}

impl Port {
    fn new() -> Self {
        let mut rig = Rig::loaded();
        let (completions, descriptors) = (rig.alloc(4096), rig.alloc(4096));
        let buffers = [(); 2].map(|()| rig.alloc(BUFFER_SIZE));
        let sb_id = (STATUS_BLOCK as u16).into();
        let rx = RxQueueStartRamrodData {
            rx_queue_id: QUEUE.into(),
            num_of_pbl_pages: 1.into(),
            bd_max_bytes: (BUFFER_SIZE as u16).into(),
            sb_id,
            sb_index: 1,
            vport_id: VPORT,
            stats_counter_id: VPORT,
            complete_event_flg: 1,
            cqe_pbl_addr: rig.place(&completions).into(),
            bd_base: rig.place(&buffers).into(),
            ..Default::default()
        };
        let tx = TxQueueStartRamrodData {
            sb_id,
            sb_index: 2,
            vport_id: VPORT,
            stats_counter_id: VPORT,
            qm_pq_id: PQ.into(),
            queue_zone_id: QUEUE.into(),
            pbl_size: 1.into(),
            pbl_base_addr: rig.place(&descriptors).into(),
            ..Default::default()
        };
        Self {
            rig,
            rx,
            tx,
            completions,
            descriptors,
            buffers,
        }
    }

    fn ramrod(&mut self, command: u8, cid: u32, data: &(impl IntoBytes + Immutable)) {
        self.rig.ramrod(PROTOCOLID_ETH, command, cid, data);
    }

    fn start_vport(&mut self, vport_id: u8) {
        let data = VportStartRamrodData {
            vport_id,
            mtu: 1500.into(),
            inner_vlan_removal_en: 1,
            ..Default::default()
        };
        self.ramrod(ETH_RAMROD_VPORT_START, 0, &data);
    }

    fn start_queues(&mut self) {
        self.ramrod(ETH_RAMROD_RX_QUEUE_START, ETH_CID, &{ self.rx });
        self.ramrod(ETH_RAMROD_TX_QUEUE_START, TX_CID, &{ self.tx });
    }

    fn filter(&mut self, r#type: u8, vlan: u16) {
        let mut data = VportFilterUpdateRamrodData::default();
        (data.filter_cmd_hdr.rx, data.filter_cmd_hdr.cmd_cnt) = (1, 1);
        data.filter_cmds[0] = EthFilterCmd {
            r#type,
            vport_id: VPORT,
            action: ETH_FILTER_ACTION_ADD,
            mac_msb: 0x0200.into(),
            mac_lsb: 1.into(),
            vlan_id: vlan.into(),
            ..Default::default()
        };
        self.ramrod(ETH_RAMROD_FILTERS_UPDATE, 0, &data);
    }

    fn open() -> Self {
        let mut port = Self::new();
        port.start_vport(VPORT);
        port.start_queues();
        port.filter(ETH_FILTER_TYPE_MAC, 0);
        let mut update = VportUpdateRamrodData::new_zeroed();
        let common = &mut update.common;
        (
            common.vport_id,
            common.update_rx_active_flg,
            common.update_tx_active_flg,
        ) = (VPORT, 1, 1);
        (common.rx_active_flg, common.tx_active_flg) = (1, 1);
        port.ramrod(ETH_RAMROD_VPORT_UPDATE, 0, &update);
        port.rig.write(
            Storm::M.ram(IRO_MSTORM_ETH_PF_PRODS_GTT.at(QUEUE.into())),
            (128 << 16) | 2,
        );
        port.rig.expect(&[]);
        port
    }

    /// Posts a packet in three descriptors: `header_len` bytes, nothing, and the rest.
    fn send(&mut self, packet: &[u8], header_len: usize, flags: u8, mss: u16) {
        let (header, payload) = packet.split_at(header_len);
        let mut first = EthTx1stBd {
            addr: self.rig.place(header).into(),
            nbytes: (header.len() as u16).into(),
            ..Default::default()
        };
        (first.data.nbds, first.data.bd_flags.bitfields) = (3, flags);
        first.data.bitfields = ETH_TX_DATA_1ST_BD_PKT_LEN.val(packet.len() as u16).into();
        let mut third = EthTx3rdBd {
            addr: self.rig.place(payload).into(),
            nbytes: (payload.len() as u16).into(),
            ..Default::default()
        };
        third.data.bitfields = ETH_TX_DATA_3RD_BD_HDR_NBD.val(1).into();
        third.data.lso_mss = mss.into();
        self.rig.poke(self.descriptors, &first);
        self.rig.poke(self.descriptors + 32, &third);
        self.rig.ring(TX_CID, (3 << 16) | 0x1084);
    }

    fn received(&self) -> u16 {
        self.rig.peek(self.rig.status_block + 2)
    }
}

/// A TCP segment over IPv4 to the port itself, with PSH set and no checksums.
fn tcp_frame(payload: usize) -> Vec<u8> {
    let [high, low] = (40 + payload as u16).to_be_bytes();
    let ip = [
        0x45, 0, high, low, 0, 7, 0x40, 0, 64, 6, 0, 0, 192, 0, 2, 2, 192, 0, 2, 1,
    ];
    let tcp = [
        0, 1, 0, 2, 0, 0, 0, 100, 0, 0, 0, 0, 0x50, 0x18, 1, 0, 0, 0, 0, 0,
    ];
    let data: Vec<u8> = (0..payload).map(|index| index as u8).collect();
    [&MAC.0[..], &[2, 0, 0, 0, 0, 2, 8, 0], &ip, &tcp, &data].concat()
}

#[test]
fn ramrods_out_of_order_or_range_are_named() {
    let cases: [PortCase; 10] = [
        (|port| port.start_vport(0), &["id-range"]),
        (|port| port.start_vport(VPORT), &["eth-order"]),
        (Port::start_queues, &["eth-order", "eth-order"]),
        (
            |port| port.ramrod(ETH_RAMROD_VPORT_STOP, 0, &u64::from(VPORT)),
            &["eth-order"],
        ),
        (
            |port| port.ramrod(ETH_RAMROD_TX_QUEUE_START, 1, &{ port.tx }),
            &["cid-range"],
        ),
        (|port| port.rig.ring(TX_CID + 1, 0x1084), &["eth-order"]),
        (|port| port.rig.ring(TX_CID, 0), &["doorbell-format"]),
        (
            |port| port.send(&tcp_frame(1), 54, 0, 0),
            &["eth-descriptor"],
        ),
        (
            |port| port.send(&tcp_frame(99), 55, 0x2d, 10),
            &["eth-descriptor"],
        ),
        (|port| port.rig.unload(), &["left-running"]),
    ];
    for (act, rules) in cases {
        let mut port = Port::open();
        act(&mut port);
        port.rig.expect(rules);
    }
    let mut port = Port::new();
    port.start_queues();
    port.rig.expect(&["eth-order", "eth-order"]);
    port.start_vport(VPORT);
    (port.rx.num_of_pbl_pages, port.tx.qm_pq_id) = (0.into(), (PQ + 1).into());
    port.start_queues();
    port.rig.expect(&["eth-queue", "physical-queue"]);
}

#[test]
fn a_large_packet_leaves_as_valid_segments() {
    let mut port = Port::open();
    let packet = tcp_frame(2500);
    port.send(&packet, 54, 0x2d, 1000);
    let frames: Vec<_> = port.rig.wire.try_iter().collect();
    let fields = |frame: &Vec<u8>| {
        (
            be16(frame, 16).unwrap(),
            be16(frame, 18).unwrap(),
            be16(frame, 40).unwrap(),
            frame[47],
        )
    };
    let expected = [
        (1040, 7, 100, 0x10),
        (1040, 8, 1100, 0x10),
        (540, 9, 2100, 0x18),
    ];
    assert_eq!(frames.iter().map(fields).collect::<Vec<_>>(), expected);
    assert_eq!(
        frames
            .iter()
            .flat_map(|frame| frame[54..].to_vec())
            .collect::<Vec<_>>(),
        packet[54..]
    );
    for frame in &frames {
        let ip = Ip::find(frame).unwrap();
        assert!(
            ip.header_checksum_holds(frame) && ip.transport_checksum_holds(frame) == Some(true)
        );
    }
    assert_eq!(port.rig.peek::<u16>(port.rig.status_block + 4), 3);
}

#[test]
fn a_frame_spreads_over_buffers_without_its_vlan_tag() {
    let mut port = Port::open();
    let (plain, mut tagged) = (tcp_frame(300), tcp_frame(300));
    insert_vlan_tag(&mut tagged, 5);
    port.rig.function.frame_from_wire(&tagged);
    assert_eq!(port.received(), 0);
    port.filter(ETH_FILTER_TYPE_VLAN, 5);
    port.rig.function.frame_from_wire(&tagged);
    let cqe: EthFastPathRxRegCqe = port.rig.peek(port.completions);
    assert_eq!(
        (
            cqe.bd_num,
            cqe.pkt_len.get(),
            cqe.len_on_first_bd.get(),
            cqe.vlan_tag.get()
        ),
        (2, 354, 254, 5)
    );
    assert!(PARSING_AND_ERR_FLAGS_L4CHKSMERROR.is_set(cqe.pars_flags.flags));
    assert_eq!(
        port.rig.peek::<[u8; 254]>(port.buffers[0] + 2),
        plain[..254]
    );
    assert_eq!(port.rig.peek::<[u8; 100]>(port.buffers[1]), plain[254..]);

    port.rig.function.frame_from_wire(&plain);
    assert_eq!(
        (port.received(), port.rig.counter("eth-rx-no-buffer")),
        (1, 1)
    );
}

#[test]
fn a_frame_needs_the_link_the_gate_and_a_filter() {
    let blocks: [fn(&mut Port, &mut Vec<u8>); 3] = [
        |port, _| port.rig.set("link=down"),
        |port, _| port.rig.write(NIG_REG_RX_LLH_BRB_GATE_DNTFWD_PERPF, 1),
        |_, frame| frame[5] = 9,
    ];
    for block in blocks {
        let (mut port, mut frame) = (Port::open(), tcp_frame(10));
        port.rig.function.frame_from_wire(&frame);
        block(&mut port, &mut frame);
        port.rig.function.frame_from_wire(&frame);
        assert_eq!(port.received(), 1);
    }
}

#[test]
fn rdma_sees_unicast_only_through_a_port_filter() {
    let mut rig = Rig::loaded();
    rig.function.frame_from_wire(&tcp_frame(10));
    assert_eq!(rig.counter("rdma-frames"), 0);
    rig.dmae(NIG_REG_LLH_FUNC_FILTER_VALUE, &0x0200_0000_0001u64);
    rig.write(NIG_REG_LLH_FUNC_FILTER_EN, 1);
    rig.function.frame_from_wire(&tcp_frame(10));
    assert_eq!(rig.counter("rdma-frames"), 1);
}

#[test]
fn vlan_filters_run_out() {
    let mut port = Port::open();
    let codes = [0, 1].map(|extra| {
        for vlan in 1..=Resource::MacFilter.count() as u16 {
            port.filter(ETH_FILTER_TYPE_VLAN, vlan + extra * 100);
        }
        port.rig.last_event().fw_return_code
    });
    assert_eq!(codes, [0, ETH_FILTERS_VLAN_ADD_FAIL_FULL]);
}

const PQ_INDEX: u32 = PQ as u32 - CM_TX_PQ_BASE;

fn set_stopped(rig: &mut Rig, stopped: bool) {
    rig.write(QM_REG_SDMCMDADDR, 2);
    rig.write(QM_REG_SDMCMDDATALSB, u32::from(stopped) << (PQ_INDEX % 32));
    rig.write(QM_REG_SDMCMDDATAMSB, (PQ_INDEX / 32) << 16);
    rig.write(QM_REG_SDMCMDGO, 1);
}

fn set_class(rig: &mut Rig, class: u32) {
    rig.write(QM_TX_PQ_MAP + 4 * PQ_INDEX, 1 | QM_RF_PQ_MAP_VOQ.val(class));
}

#[test]
fn a_queue_changes_its_class_only_while_it_is_stopped() {
    let mut port = Port::open();
    set_stopped(&mut port.rig, true);
    set_class(&mut port.rig, 1);
    port.send(&tcp_frame(10), 54, 1, 0);
    assert_eq!(port.rig.wire.try_iter().count(), 0);
    set_stopped(&mut port.rig, false);
    assert_eq!(port.rig.wire.try_iter().count(), 1);
    port.rig.expect(&[]);
    set_class(&mut port.rig, 0);
    port.rig.expect(&["queue-remap"]);
}

#[test]
fn a_pause_holds_only_the_class_of_a_priority_with_flow_control() {
    for (class, priority, held) in [(2, 3, 1), (3, 3, 0), (0, 0, 0)] {
        let mut port = Port::open();
        set_stopped(&mut port.rig, true);
        set_class(&mut port.rig, class);
        set_stopped(&mut port.rig, false);
        port.rig.set("dcbx=pfc");
        port.rig.set(&format!("pause={priority}"));
        port.send(&tcp_frame(10), 54, 1, 0);
        assert_eq!(port.rig.wire.try_iter().count(), 1 - held);
        port.rig.set("pause=none");
        assert_eq!(port.rig.wire.try_iter().count(), held);
    }
}

#[test]
fn a_header_of_another_ip_version_is_not_parsed() {
    let mut frame = tcp_frame(10);
    assert!(Ip::find(&frame).is_some());
    frame[14] = 0x65;
    assert!(Ip::find(&frame).is_none());
}
