// SPDX-License-Identifier: GPL-2.0-only

//! A host with one QP and the three LL2 queues, and a peer that sends what a test tells it to.

use std::time::Duration;

use qed_hsi::common::*;
use qed_hsi::iro::IRO_TSTORM_LL2_RX_PRODS_GTT;
use qed_hsi::iwarp::*;
use qed_hsi::ll2::*;
use qed_hsi::rdma::*;
use qed_hsi::reg::PRS_REG_SEARCH_TCP;
use qed_hsi::tcp::*;
use qed_model::chip::Output;
use qed_model::firmware::{Doorbell, RdmaFirmware};
use qed_model::fixture::Fixture;
use qed_model::grc::Storm;
use qed_model::iwarp::mpa::{Frame, REQUEST_KEY};
use qed_model::iwarp::segment::*;
use qed_model::packet::{Ip, Mac};
use qed_model::rdma::Firmware;
use qed_model::resources::Resource;
use zerocopy::{FromZeros, Immutable, IntoBytes};

pub const TCP_CID: u32 = 20;
pub const QP_CID: u32 = 300;
const PEER_START: u32 = u32::MAX - 30;

fn first(resource: Resource) -> u16 {
    resource.first_share().start as u16
}

fn from_peer() -> Route {
    let end = |host: u8| Endpoint {
        mac: Mac([2, 0, 0, 0, 0, host]),
        socket: ([192, 0, 2, host], host.into()).into(),
    };
    Route {
        from: end(2),
        to: end(1),
        vlan: None,
        hop_limit: 64,
        traffic_class: 0,
    }
}

pub struct Host {
    pub fixture: Fixture,
    pub offload: IwarpTcpOffloadRamrodData,
    pub offer: IwarpMpaOffloadRamrodData,
    /// What the firmware has sent to the peer.
    pub wire: Vec<Segment>,
    /// The position of the peer's next byte.
    pub position: u32,
    firmware: Firmware,
    events: Vec<(u8, u8)>,
    acknowledged: u32,
    descriptors: u64,
    returned: u16,
}

impl Host {
    /// Starts this many of the LL2 queues.
    pub fn new(queues: u8) -> Self {
        let mut fixture = Fixture::default();
        fixture.settings.apply("transport=iwarp").unwrap();
        fixture.grc.set(PRS_REG_SEARCH_TCP, 1);
        let mut host = Self {
            firmware: Firmware::new(&fixture),
            descriptors: fixture.alloc(4096),
            fixture,
            offload: FromZeros::new_zeroed(),
            offer: FromZeros::new_zeroed(),
            wire: Vec::new(),
            position: 1,
            events: Vec::new(),
            acknowledged: 0,
            returned: 0,
        };
        host.start_ll2(queues);
        host.start_rdma();
        host.prepare_offloads();
        host
    }

    fn start_ll2(&mut self, queues: u8) {
        let sb_id = first(Resource::StatusBlock).into();
        for index in 0..queues {
            let buffer = [self.fixture.alloc(2048), 2048];
            let queue_id = first(Resource::Ll2RamQueue) as u8 + index;
            let data = CoreRxStartRamrodData {
                bd_base: self.fixture.place(&[buffer; 100]).into(),
                cqe_pbl_addr: self.fixture.pbl(1).into(),
                num_of_pbl_pages: 1.into(),
                mtu: 1500.into(),
                sb_id,
                complete_event_flg: 1,
                queue_id,
                main_func_queue: (index == 2).into(),
                ..Default::default()
            };
            self.ramrod_of(
                PROTOCOLID_CORE,
                CORE_RAMROD_RX_QUEUE_START,
                index.into(),
                &data,
            );
            self.fixture.grc.set(
                Storm::T.ram(IRO_TSTORM_LL2_RX_PRODS_GTT.at(queue_id.into())),
                100,
            );
        }
        let data = CoreTxStartRamrodData {
            pbl_base_addr: self.fixture.place(&{ self.descriptors }).into(),
            pbl_size: 1.into(),
            sb_id,
            qm_pq_id: self.pq(),
            ..Default::default()
        };
        self.ramrod_of(PROTOCOLID_CORE, CORE_RAMROD_TX_QUEUE_START, 0, &data);
    }

    fn pq(&self) -> zerocopy::little_endian::U16 {
        (CM_TX_PQ_BASE as u16 + first(Resource::PhysicalQueue)).into()
    }

    fn start_rdma(&mut self) {
        let mut data = IwarpInitFuncRamrodData::new_zeroed();
        data.iwarp.ll2_ooo_q_index = first(Resource::Ll2RamQueue) as u8;
        data.rdma.params_header.cnq_start_offset = first(Resource::Cnq) as u8;
        data.rdma.params_header.num_cnqs = 1;
        data.rdma.cnq_params[0] = RdmaCnqParams {
            sb_num: first(Resource::StatusBlock).into(),
            num_pbl_pages: 1,
            pbl_base_addr: self.fixture.pbl(1).into(),
            queue_zone_num: first(Resource::L2Queue).into(),
            ..Default::default()
        };
        self.ramrod(RDMA_RAMROD_FUNC_INIT, 0, &data);
        let cq = RdmaCreateCqRamrodData {
            pbl_addr: self.fixture.pbl(1).into(),
            pbl_num_pages: 1.into(),
            max_cqes: 127.into(),
            cnq_id: first(Resource::Cnq) as u8,
            toggle_bit: 1,
            ..Default::default()
        };
        self.ramrod(RDMA_RAMROD_CREATE_CQ, 0, &cq);
        self.create_qp(QP_CID);
    }

    pub fn create_qp(&mut self, cid: u32) {
        let qp = IwarpCreateQpRamrodData {
            sq_num_pages: 1.into(),
            rq_num_pages: 1.into(),
            physical_q0: self.pq(),
            physical_q1: self.pq(),
            ..Default::default()
        };
        self.ramrod(IWARP_RAMROD_CMD_ID_CREATE_QP, cid, &qp);
    }

    fn prepare_offloads(&mut self) {
        let buffer = MpaUlpBuffer {
            addr: self.fixture.alloc(512).into(),
            len: 512.into(),
            ..Default::default()
        };
        let (output, pq) = (self.fixture.alloc(8).into(), self.pq());
        let IwarpTcpOffloadRamrodData { tcp, iwarp } = &mut self.offload;
        (iwarp.incoming_ulp_buffer, iwarp.async_eqe_output_buf) = (buffer, output);
        (iwarp.physical_q0, iwarp.physical_q1) = (pq, pq);
        (tcp.local_ip[0], tcp.remote_ip[0]) = (0xc000_0201.into(), 0xc000_0202.into());
        (tcp.local_port, tcp.remote_port, tcp.remote_mac_addr_lo) = (1.into(), 2.into(), 2.into());
        (tcp.mss, tcp.cwnd, tcp.connect_mode) = (1460.into(), 5840.into(), TCP_CONNECT_PASSIVE);
        let syn = Segment {
            sequence: PEER_START,
            flags: SYN,
            ..Default::default()
        }
        .to_frame(&from_peer());
        let address = self.fixture.place(&syn[34..]);
        (tcp.syn_phy_addr_lo, tcp.syn_phy_addr_hi) =
            ((address as u32).into(), ((address >> 32) as u32).into());
        tcp.syn_ip_payload_length = 20.into();

        let (shared, page) = (self.fixture.alloc(0x8000), self.fixture.alloc(4096));
        for offset in [
            IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET,
            IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET,
        ] {
            self.fixture
                .write(shared + u64::from(offset), &page)
                .unwrap();
        }
        self.offer = IwarpMpaOffloadRamrodData {
            tcp_cid: TCP_CID.into(),
            mode: MPA_NEGOTIATION_TYPE_BASIC,
            tcp_connect_side: TCP_CONNECT_PASSIVE,
            incoming_ulp_buffer: buffer,
            async_eqe_output_buf: output,
            shared_queue_addr: shared.into(),
            rcv_wnd: u16::MAX.into(),
            stats_counter_id: first(Resource::RdmaStatsQueue) as u8,
            ..Default::default()
        };
    }

    /// A passive connection whose MPA request has been reported.
    pub fn requested() -> Self {
        let mut host = Self::new(3);
        host.offload_tcp();
        let request = Frame {
            crc: true,
            reject: false,
            enhanced: false,
            private_data: b"hi".to_vec(),
        }
        .to_bytes(REQUEST_KEY);
        request.chunks(15).for_each(|part| host.peer_sends(0, part));
        host.expect(&[(IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE, 0)]);
        host
    }

    pub fn established() -> Self {
        let mut host = Self::requested();
        host.offload_mpa(QP_CID);
        host.expect(&[
            (IWARP_EVENT_TYPE_ASYNC_CID_CLEANED, 0),
            (IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE, 0),
        ]);
        host
    }

    pub fn offload_tcp(&mut self) {
        self.ramrod(IWARP_RAMROD_CMD_ID_TCP_OFFLOAD, TCP_CID, &{ self.offload });
    }

    pub fn offload_mpa(&mut self, cid: u32) {
        self.ramrod(IWARP_RAMROD_CMD_ID_MPA_OFFLOAD, cid, &{ self.offer });
    }

    pub fn modify(&mut self, state: u8) {
        let flags = IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN.flag(true).into();
        let data = IwarpModifyQpRamrodData {
            transition_to_state: u16::from(state).into(),
            flags,
            ..Default::default()
        };
        self.ramrod(IWARP_RAMROD_CMD_ID_MODIFY_QP, QP_CID, &data);
    }

    pub fn ramrod(&mut self, command: u8, cid: u32, data: &(impl IntoBytes + Immutable)) {
        self.ramrod_of(PROTOCOLID_IWARP, command, cid, data);
    }

    fn ramrod_of(
        &mut self,
        protocol: u8,
        command: u8,
        cid: u32,
        data: &(impl IntoBytes + Immutable),
    ) {
        let ramrod = self.fixture.ramrod(protocol, command, cid, data);
        let _ = self.firmware.ramrod(&mut self.fixture, &ramrod);
        self.wait(0);
    }

    /// The peer's frame for this position. It acknowledges all that the peer has seen.
    pub fn frame(&self, position: u32, flags: u8, payload: &[u8]) -> Vec<u8> {
        let segment = Segment {
            sequence: PEER_START.wrapping_add(position),
            acknowledged: self.acknowledged,
            flags: flags | ACK,
            window: u16::MAX,
            payload: payload.to_vec(),
            ..Default::default()
        };
        segment.to_frame(&from_peer())
    }

    pub fn arrives(&mut self, frame: &[u8]) {
        assert_eq!(self.firmware.receive(&mut self.fixture, frame), Ok(true));
        self.wait(0);
    }

    pub fn peer_sends(&mut self, flags: u8, payload: &[u8]) {
        self.arrives(&self.frame(self.position, flags, payload));
        self.position += payload.len() as u32 + u32::from(flags == FIN);
    }

    /// Hands a frame back on the loop-back path.
    pub fn give_back(&mut self, tag: u8, frame: &[u8]) {
        let mut descriptor = CoreTxBd {
            addr: self.fixture.place(frame).into(),
            nbytes: (frame.len() as u16).into(),
            nw_vlan_or_lb_echo: u16::from(tag).into(),
            bitfield1: CORE_TX_BD_TX_DST.val(CORE_TX_DEST_LB.into()).into(),
            ..Default::default()
        };
        descriptor.bd_data.as_bitfield =
            (CORE_TX_BD_DATA_START_BD.val(1) | CORE_TX_BD_DATA_NBDS.val(1)).into();
        self.fixture
            .write(
                self.descriptors + 16 * u64::from(self.returned),
                &descriptor,
            )
            .unwrap();
        self.returned += 1;
        let value = (u32::from(self.returned) << 16) | 0x1084;
        let _ = self
            .firmware
            .doorbell(&mut self.fixture, Doorbell::Connection { cid: 0, value });
        self.wait(0);
    }

    pub fn wait(&mut self, seconds: u64) {
        self.fixture.now += Duration::from_secs(seconds);
        self.firmware.poll(&mut self.fixture);
        for output in self.fixture.take_outputs() {
            match output {
                Output::Event(event) if event.echo.is_none() => {
                    self.events.push((event.opcode, event.return_code))
                }
                Output::Wire(frame) => {
                    let (_, segment) =
                        Segment::from_frame(&frame, &Ip::find(&frame).unwrap()).unwrap();
                    let len = segment.payload.len() as u32 + u32::from(segment.has(SYN | FIN));
                    self.acknowledged = segment.sequence.wrapping_add(len);
                    self.wire.push(segment);
                }
                _ => {}
            }
        }
    }

    /// Asserts the asynchronous events since the last call, and that no rule was broken.
    #[track_caller]
    pub fn expect(&mut self, events: &[(u8, u8)]) {
        assert_eq!(self.fixture.take_violations(), [""; 0]);
        assert_eq!(std::mem::take(&mut self.events), events);
    }
}
