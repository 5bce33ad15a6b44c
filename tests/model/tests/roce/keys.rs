// SPDX-License-Identifier: GPL-2.0-only

//! Keys, rights, bounds and PBLs.

use qed_hsi::queue::*;
use qed_hsi::rdma::*;
use qed_hsi::roce::*;
use qed_model::rdma::mr::Sge;
use zerocopy::IntoBytes;

use crate::host::*;
use crate::queues::{Done::*, *};

type Maker = fn(&mut Host) -> Sge;

/// Each gives a range that may not be written.
const FORBIDDEN: [Maker; 6] = [
    |host| host.region().at(Region::LENGTH - 7, 8),
    |host| Sge {
        address: Region::START - 1,
        ..host.region().at(0, 8)
    },
    |host| Sge {
        address: u64::MAX - 3,
        ..host.region().at(0, 8)
    },
    |host| host.region_with(|_, data| data.key = 1).at(0, 8),
    |host| host.region_with(|_, data| data.pd += 1).at(0, 8),
    |host| {
        let read_only = RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_READ.val(1)
            | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ.val(1);
        host.region_with(|_, data| data.flags = read_only.into())
            .at(0, 8)
    },
];

#[test]
fn a_peer_cannot_write_outside_its_rights() {
    let reserved: Maker = |host| Sge {
        address: host.fixture.alloc(8),
        length: 8,
        key: 0,
    };
    for forbidden in FORBIDDEN.into_iter().chain([reserved]) {
        let mut host = Host::new();
        let (mut a, b) = Qp::pair_with(&mut host, |qp| {
            ROCE_CREATE_QP_RESP_RAMROD_DATA_RESERVED_KEY_EN.set(&mut qp.responder.flags, 1);
        });
        let write = Work::write(forbidden(&mut host), &[host.region().at(0, 8)]);
        assert_eq!(
            a.run(&mut host, write),
            [Sent(1, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR)]
        );
        assert_eq!(
            host.take_events(),
            [(ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR, b.cid.into())]
        );
    }
}

#[test]
fn a_bad_local_range_fails_after_the_work_before_it() {
    for forbidden in FORBIDDEN {
        let mut host = Host::new();
        let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
        a.queue(&host, Work::write(memory.at(0, 8), &[memory.at(8, 8)]));
        let read = Work::read(memory.at(0, 8), &[forbidden(&mut host)]);
        let failed = Sent(2, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
        assert_eq!(a.run(&mut host, read), [Sent(1, 0), failed]);
    }
}

#[test]
fn a_bad_receive_buffer_fails_at_both_ends() {
    let mut host = Host::new();
    let ((mut a, mut b), forbidden) = (Qp::pair(&mut host), FORBIDDEN[0](&mut host));
    b.post_receive(&mut host, &[forbidden]);
    let done = a.run(&mut host, Work::inline(b"data"));
    assert_eq!(done, [Sent(1, RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR)]);
    assert_eq!(
        b.cq.poll(&mut host),
        [Received(0, RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR)]
    );
}

#[test]
fn only_a_privileged_qp_may_use_bus_addresses() {
    for (privileged, status) in [(1, 0), (0, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR)] {
        let mut host = Host::new();
        let (mut a, _b) = Qp::pair_with(&mut host, |qp| {
            ROCE_CREATE_QP_REQ_RAMROD_DATA_FMR_AND_RESERVED_EN
                .set(&mut qp.requester.flags, privileged);
        });
        let raw = Sge {
            address: host.fixture.place(b"data"),
            length: 4,
            key: 0,
        };
        let to = host.region();
        assert_eq!(
            a.run(&mut host, Work::write(to.at(0, 4), &[raw])),
            [Sent(1, status)]
        );
        assert_eq!(host.contents(to, 0, 4) == b"data", status == 0);
    }
}

#[test]
fn two_level_lists_large_pages_and_dma_regions_lead_to_the_right_bytes() {
    let mut host = Host::new();
    let ((mut a, _b), data) = (Qp::pair(&mut host), pattern(9000));
    let from = host.region();
    host.fill(from, 0, &data);
    let mut write =
        |host: &mut Host, target| a.post(host, Work::write(target, &[from.at(0, 9000)]));

    let two_level = host.region_with(|fixture, data| {
        let flat = data.pbl_base.get();
        let second_leaf = fixture
            .read_vec(flat + 4096, (Region::PAGES - 512) * 8)
            .unwrap();
        let directory = [flat, fixture.place(&second_leaf[..])];
        data.pbl_base = fixture.place(&directory).into();
        RDMA_REGISTER_TID_RAMROD_DATA_TWO_LEVEL_PBL.set(&mut data.flags, 1);
    });
    write(&mut host, two_level.at(511 * 4096, 0));
    assert_eq!(host.contents(two_level, 511 * 4096, 9000), data);

    let pages = [host.fixture.alloc(2 << 20), host.fixture.alloc(2 << 20)];
    let large = host.region_with(|fixture, data| {
        data.pbl_base = fixture.place(&pages).into();
        RDMA_REGISTER_TID_RAMROD_DATA_PAGE_SIZE_LOG.set(&mut data.flags, 9);
    });
    write(&mut host, large.at((2 << 20) - 0x123 - 1000, 0));
    assert_eq!(host.fixture.read_vec(pages[1], 8000).unwrap(), data[1000..]);

    let dma = host.region_with(|_, data| data.flags2 = RDMA_REGISTER_TID_RAMROD_DATA_DMA_MR.val(1));
    write(
        &mut host,
        Sge {
            address: pages[0],
            ..dma.at(0, 0)
        },
    );
    assert_eq!(host.fixture.read_vec(pages[0], 9000).unwrap(), data);
}

fn fast_region(host: &mut Host) -> Region {
    let mut region = host.region_with(|_, data| {
        RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE.set(&mut data.flags1, RDMA_TID_FMR);
    });
    region.key |= 0x5a;
    region
}

fn fast_register(region: Region) -> Work {
    let wqe = RdmaSqFmrWqe {
        addr: Region::START.into(),
        l_key: region.key.into(),
        req_type: RDMA_SQ_REQ_TYPE_FAST_MR,
        access_ctrl: 0x1f,
        length_lo: Region::LENGTH.into(),
        pbl_addr: region.pages.into(),
        ..Default::default()
    };
    Work(wqe.as_bytes().to_vec())
}

fn invalidate(region: Region) -> Work {
    let wqe = RdmaSqLocalInvWqe {
        inv_l_key: region.key.into(),
        req_type: RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE,
        ..Default::default()
    };
    Work(wqe.as_bytes().to_vec())
}

#[test]
fn a_fast_region_works_until_it_is_invalidated_in_any_way() {
    let ways: [fn(Region, Region) -> Work; 3] = [
        |fast, _| invalidate(fast),
        |fast, _| {
            Work::send(&[])
                .flags(0)
                .kind(RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, fast.key)
        },
        |fast, other| {
            Work::read(other.at(0, 8), &[fast.at(0, 8)]).flags(RDMA_SQ_RDMA_WQE_READ_INV_FLG.val(1))
        },
    ];
    for way in ways {
        let mut host = Host::new();
        let (mut a, mut b) = Qp::pair(&mut host);
        let (fast, other) = (fast_region(&mut host), host.region());
        b.post_receive(&mut host, &[other.at(0, 8)]);
        host.fill(other, 0, b"data");
        let write = || Work::write(fast.at(4090, 4), &[other.at(0, 4)]);
        a.queue(&host, fast_register(fast));
        assert_eq!(a.run(&mut host, write()), [Sent(2, 0)]);
        assert_eq!(host.contents(fast, 4090, 4), b"data");
        a.post(&mut host, way(fast, other));
        assert_eq!(
            a.run(&mut host, write()),
            [Sent(4, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR)]
        );
    }
}

#[test]
fn only_an_empty_fast_region_can_be_filled_and_no_other_emptied() {
    let failed = |count| [Sent(count, RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR)];
    let mut host = Host::new();
    let ((mut a, _), fast) = (Qp::pair(&mut host), fast_region(&mut host));
    a.post(&mut host, fast_register(fast));
    assert_eq!(a.run(&mut host, fast_register(fast)), failed(2));
    let ((mut a, _), ordinary) = (Qp::pair(&mut host), host.region());
    assert_eq!(a.run(&mut host, invalidate(ordinary)), failed(1));
}
