// SPDX-License-Identifier: GPL-2.0-only

//! The miniature host's CQs and QPs.

use qed_hsi::common::*;
use qed_hsi::queue::*;
use qed_hsi::rdma::*;
use qed_hsi::roce::*;
use qed_model::rdma::mr::Sge;
use qed_model::rdma::wqe::{swap_words, total_length};
use qed_model::resources::Resource;
use zerocopy::{transmute, IntoBytes};

use crate::host::{first, Host, PD};

pub const SIGNAL: u8 = RDMA_SQ_COMMON_WQE_COMP_FLG.val(1);
pub const MTU: u32 = 1024;
pub const TIMEOUT_MS: u64 = 10;
/// Close to the end, so that PSNs wrap.
pub const FIRST_PSN: u32 = 0xff_fffd;

/// A ring of one page.
pub struct Ring {
    pub pages: u64,
    pub elements: u64,
    pub entries: u16,
}

impl Ring {
    pub fn new(host: &mut Host) -> Self {
        Self {
            pages: host.fixture.pbl(1),
            elements: 0,
            entries: 0,
        }
    }

    pub fn push(&mut self, host: &Host, entry: &[u8]) {
        for element in entry.chunks(16) {
            let address = host.fixture.in_pages(self.pages, self.elements % 256 * 16);
            host.fixture.write(address.unwrap(), element).unwrap();
            self.elements += 1;
        }
        self.entries = self.entries.wrapping_add(1);
    }
}

/// The fields of a CQE that tests look at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Done {
    /// `sq_cons` and status.
    Sent(u16, u8),
    /// Length and status.
    Received(u32, u8),
    /// `rq_cons`.
    ReceivesFlushed(u16),
}

pub struct Cq {
    pub id: u16,
    pub pages: u64,
    pub consumed: u32,
}

impl Cq {
    pub fn data(host: &mut Host) -> RdmaCreateCqRamrodData {
        RdmaCreateCqRamrodData {
            cq_handle: 0xc0ffee.into(),
            pbl_addr: host.fixture.pbl(1).into(),
            max_cqes: 127.into(),
            pbl_num_pages: 1.into(),
            cnq_id: first(Resource::Cnq) as u8,
            toggle_bit: 1,
            ..Default::default()
        }
    }

    pub fn new(host: &mut Host) -> Self {
        let (id, data) = (host.id(), Self::data(host));
        assert!(host.ramrod(RDMA_RAMROD_CREATE_CQ, id, &data));
        Self {
            id,
            pages: data.pbl_addr.get(),
            consumed: 0,
        }
    }

    pub fn ring(&self, host: &mut Host, arm: u32) {
        let data = RdmaPwmVal32Data {
            icid: self.id.into(),
            agg_flags: arm as u8,
            params: RDMA_PWM_VAL32_DATA_AGG_CMD.val(DB_AGG_CMD_MAX),
            value: self.consumed.into(),
        };
        host.ring(0, DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT, data.as_bytes());
    }

    pub fn next(&mut self, host: &mut Host) -> Option<RdmaCqeResponder> {
        let address = host
            .fixture
            .in_pages(self.pages, u64::from(self.consumed % 128) * 32);
        let cqe: RdmaCqeResponder = host.fixture.read(address.unwrap()).unwrap();
        if RDMA_CQE_COMMON_TOGGLE_BIT.is_set(cqe.flags) != (self.consumed / 128 % 2 == 0) {
            return None;
        }
        self.consumed += 1;
        self.ring(host, 0);
        Some(cqe)
    }

    pub fn poll(&mut self, host: &mut Host) -> Vec<Done> {
        let summary = |cqe: RdmaCqeResponder| match RDMA_CQE_COMMON_TYPE.get(cqe.flags) {
            RDMA_CQE_TYPE_REQUESTER => {
                let cqe: RdmaCqeRequester = transmute!(cqe);
                Done::Sent(cqe.sq_cons.get(), cqe.status)
            }
            _ if cqe.status == RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR => {
                Done::ReceivesFlushed(cqe.rq_cons_or_srq_id.get())
            }
            _ => Done::Received(cqe.length.get(), cqe.status),
        };
        std::iter::from_fn(|| self.next(host))
            .map(summary)
            .collect()
    }
}

/// A WQE, as the bytes of its elements.
pub struct Work(pub Vec<u8>);

impl Work {
    fn new(kind: u8, more: &[u8], sges: &[Sge]) -> Self {
        let first = RdmaSqSendWqe1st {
            length: (total_length(sges) as u32).into(),
            req_type: kind,
            flags: SIGNAL,
            ..Default::default()
        };
        let sges: Vec<_> = (sges.iter())
            .map(|sge| RdmaSqSge {
                length: sge.length.into(),
                addr: sge.address.into(),
                l_key: sge.key.into(),
            })
            .collect();
        Self([first.as_bytes(), more, sges.as_bytes()].concat())
    }

    pub fn send(sges: &[Sge]) -> Self {
        Self::new(RDMA_SQ_REQ_TYPE_SEND, &[0; 16], sges)
    }

    pub fn inline(bytes: &[u8]) -> Self {
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(16), 0);
        let mut work = Self::send(&[]).flags(SIGNAL | RDMA_SQ_COMMON_WQE_INLINE_FLG.val(1));
        work.0[4..8].copy_from_slice((bytes.len() as u32).as_bytes());
        work.0.extend(swap_words(&padded));
        work
    }

    pub fn write(target: Sge, sges: &[Sge]) -> Self {
        let remote = [target.address, target.key.into()];
        Self::new(RDMA_SQ_REQ_TYPE_RDMA_WR, remote.as_bytes(), sges)
    }

    pub fn read(source: Sge, sges: &[Sge]) -> Self {
        Self::write(source, sges).kind(RDMA_SQ_REQ_TYPE_RDMA_RD, 0)
    }

    pub fn atomic(kind: u8, target: Sge, [compare, swap]: [u64; 2], result: Sge) -> Self {
        let more = [target.address, target.key.into(), compare, swap];
        Self::new(kind, more.as_bytes(), &[result])
    }

    /// Sets the type, and the immediate or key that goes with it.
    pub fn kind(mut self, kind: u8, word: u32) -> Self {
        self.0[..4].copy_from_slice(word.as_bytes());
        self.0[12] = kind;
        self
    }

    pub fn flags(mut self, flags: u8) -> Self {
        self.0[13] = flags;
        self
    }

    pub fn xrc_srq(mut self, srq: u32) -> Self {
        self.0[8..12].copy_from_slice(srq.as_bytes());
        self
    }
}

pub struct Qp {
    pub cid: u16,
    pub cq: Cq,
    pub sq: Ring,
    pub rq: Ring,
    previous_size: u8,
    pub requester: RoceCreateQpReqRamrodData,
    pub responder: RoceCreateQpRespRamrodData,
}

macro_rules! shared_fields {
    ($cid:expr, $peer:expr, $cq:expr, $kind:ident { $($rest:tt)* }) => {{
        let queue = CM_TX_PQ_BASE as u16 + first(Resource::PhysicalQueue);
        $kind {
            hop_limit: 64,
            p_key: 0xffff.into(),
            dst_qp_id: (0xff_0000 | u32::from($peer)).into(),
            initial_psn: FIRST_PSN.into(),
            mtu: (MTU as u16).into(),
            pd: PD.into(),
            local_mac_addr: [0x0200, 0, $cid].map(Into::into),
            remote_mac_addr: [0x0200, 0, $peer].map(Into::into),
            src_gid: [0, 0, 0, 0xc000_0200 + u32::from($cid)].map(Into::into),
            dst_gid: [0, 0, 0, 0xc000_0200 + u32::from($peer)].map(Into::into),
            cq_cid: u32::from($cq.id).into(),
            qp_handle_for_cqe: (0x1000 + u64::from($cid)).into(),
            qp_handle_for_async: u64::from($cid).into(),
            stats_counter_id: first(Resource::RdmaStatsQueue) as u8,
            regular_latency_phy_queue: queue.into(),
            low_latency_phy_queue: queue.into(),
            $($rest)*
            ..Default::default()
        }
    }};
}

impl Qp {
    /// The firmware does not know of it yet.
    pub fn plan(host: &mut Host, cid: u16, peer: u16) -> Self {
        let (cq, sq, rq) = (Cq::new(host), Ring::new(host), Ring::new(host));
        let requester_flags = ROCE_CREATE_QP_REQ_RAMROD_DATA_ROCE_FLAVOR.val(RROCE_IPV4.into())
            | ROCE_CREATE_QP_REQ_RAMROD_DATA_FMR_AND_RESERVED_EN.val(1)
            | ROCE_CREATE_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.val(7)
            | ROCE_CREATE_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.val(2);
        let responder_flags = ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR.val(RROCE_IPV4.into())
            | ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_RD_EN.val(1)
            | ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_WR_EN.val(1)
            | ROCE_CREATE_QP_RESP_RAMROD_DATA_ATOMIC_EN.val(1)
            // 1.28 ms.
            | ROCE_CREATE_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.val(14);
        let requester = shared_fields!(
            cid,
            peer,
            cq,
            RoceCreateQpReqRamrodData {
                flags: requester_flags.into(),
                max_ord: 2,
                ack_timeout_val: (TIMEOUT_MS as u32).into(),
                sq_num_pages: 1.into(),
                sq_pbl_addr: sq.pages.into(),
                orq_num_pages: 1,
                orq_pbl_addr: host.fixture.alloc(4096).into(),
            }
        );
        let responder = shared_fields!(
            cid,
            peer,
            cq,
            RoceCreateQpRespRamrodData {
                flags: responder_flags.into(),
                max_ird: 2,
                rq_num_pages: 1.into(),
                rq_pbl_addr: rq.pages.into(),
                irq_num_pages: 1,
                irq_pbl_addr: host.fixture.alloc(4096).into(),
            }
        );
        Self {
            cid,
            cq,
            sq,
            rq,
            previous_size: 0,
            requester,
            responder,
        }
    }

    pub fn plan_pair(host: &mut Host) -> (Self, Self) {
        let (a, b) = (host.id(), host.id());
        (Self::plan(host, a, b), Self::plan(host, b, a))
    }

    pub fn create_responder(&self, host: &mut Host) -> bool {
        host.ramrod(ROCE_RAMROD_CREATE_QP, self.cid, &self.responder)
    }

    pub fn create_requester(&self, host: &mut Host) -> bool {
        host.ramrod(ROCE_RAMROD_CREATE_QP, self.cid + 1, &self.requester)
    }

    pub fn pair(host: &mut Host) -> (Self, Self) {
        Self::pair_with(host, |_| {})
    }

    pub fn pair_with(host: &mut Host, change: impl Fn(&mut Self)) -> (Self, Self) {
        let (mut a, mut b) = Self::plan_pair(host);
        for qp in [&mut a, &mut b] {
            change(qp);
            assert!(qp.create_responder(host) && qp.create_requester(host));
        }
        (a, b)
    }

    pub fn modify_requester(&self, host: &mut Host, flags: u16) {
        let data = RoceModifyQpReqRamrodData {
            flags: flags.into(),
            ..Default::default()
        };
        assert!(host.ramrod(ROCE_RAMROD_MODIFY_QP, self.cid + 1, &data));
    }

    /// Puts a request in the ring without ringing.
    pub fn queue(&mut self, host: &Host, Work(mut bytes): Work) {
        let size = (bytes.len() / 16) as u8;
        (bytes[14], bytes[15]) = (size, self.previous_size);
        self.previous_size = size;
        self.sq.push(host, &bytes);
    }

    pub fn ring(&self, host: &mut Host) {
        let (dpi, data) = (self.requester.dpi.get(), [self.cid + 1, self.sq.entries]);
        host.ring(dpi, DQ_PWM_OFFSET_XCM_RDMA_SQ_PROD, data.as_bytes());
    }

    pub fn post(&mut self, host: &mut Host, work: Work) {
        self.queue(host, work);
        self.ring(host);
    }

    /// Posts a request, and gives what then completes.
    pub fn run(&mut self, host: &mut Host, work: Work) -> Vec<Done> {
        self.post(host, work);
        self.cq.poll(host)
    }

    pub fn post_receive(&mut self, host: &mut Host, sges: &[Sge]) {
        let count = RDMA_RQ_SGE_NUM_SGES.val(sges.len() as u32);
        let sges: Vec<_> = (sges.iter())
            .map(|sge| RdmaRqSge {
                addr: sge.address.into(),
                length: sge.length.into(),
                flags: (sge.key | count).into(),
            })
            .collect();
        self.rq.push(host, sges.as_bytes());
        let (dpi, data) = (self.responder.dpi.get(), [self.cid, self.rq.entries]);
        host.ring(dpi, DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD, data.as_bytes());
    }
}
