// SPDX-License-Identifier: GPL-2.0-only

//! WQEs and CQEs, against their layouts spelled out in words.

use crate::srq::tags::Tags;
use kernel::prelude::*;
use krdma::{Access, FastReg, Remote, SendFlags, Sge, Wc, WcExtra, WcOpcode, WcStatus};
use qed_hsi::queue::*;
use qed_queue::{
    cqe::*,
    doorbell::{consumer_value, producer_value},
    wqe::*,
};

const BUFFER: Sge = Sge {
    addr: 0x1122_3344_5566_7788,
    length: 0x100,
    lkey: 0xabcd01,
};
const TARGET: Remote = Remote {
    addr: 0x0a0b_0000_1000,
    rkey: 0x777,
};

/// Whether the entry consists of these little-endian words.
fn holds(entry: &impl Wqe, expected: &[[u32; 4]]) -> bool {
    let (mut rest, mut is_same) = (expected.iter(), usize::from(entry.size()) == expected.len());
    entry.write(|element| {
        let words: [u32; 4] = zerocopy::transmute!(element);
        is_same &= rest.next() == Some(&words.map(u32::from_le));
    });
    is_same && rest.next().is_none()
}

/// A CQE for the QP with handle 7. `last` holds the count, the flags and the status.
fn report(last: u32) -> Report {
    let words = [0x21, 0x43, 7, 0, 0xdead_beef, 100, 0, last];
    Cqe(zerocopy::transmute!(words.map(u32::to_le))).report()
}

fn received(opcode: WcOpcode, extra: WcExtra) -> Wc {
    Wc {
        status: WcStatus::Success,
        opcode,
        byte_len: 100,
        extra,
    }
}

#[cfg_attr(not(test), kunit_tests(qedr_queue_entries))]
mod suite {
    use super::*;

    #[test]
    fn a_write_names_its_target_and_buffers() -> Result {
        let head = WqeHeader::transfer(RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, TARGET, 0x55, 0x100);
        let flags = SendFlags::SIGNALED | SendFlags::FENCE | SendFlags::SOLICITED;
        let wqe = SendWqe::new(head, SgeList(&[BUFFER]), flags, 6);
        let expected = [
            [0x55, 0x100, 0, 0x0603_0b04],
            [0x1000, 0x0a0b, 0x777, 0],
            [0x100, 0x5566_7788, 0x1122_3344, 0xabcd01],
        ];
        assert!(holds(&wqe, &expected));
        Ok(())
    }

    #[test]
    fn inline_data_is_joined_and_reversed_in_eights() -> Result {
        let head = WqeHeader::transfer(RDMA_SQ_REQ_TYPE_SEND, Remote { addr: 0, rkey: 0 }, 0, 10);
        let pieces: [&[u8]; 2] = [&[1, 2, 3], &[4, 5, 6, 7, 8, 9, 10]];
        let room = &mut [0; MAX_INLINE];
        let wqe = SendWqe::new(
            head,
            Inline::join(pieces.into_iter(), room)?,
            SendFlags::NONE,
            0,
        );
        let data = [0x0506_0708, 0x0102_0304, 0, 0x090a_0000];
        assert!(holds(&wqe, &[[0, 10, 0, 0x0003_1000], [0; 4], data]));
        Ok(())
    }

    #[test]
    fn inline_data_ends_at_256_bytes() -> Result {
        let size = |data: &[u8]| Inline::new(data).map(|inline| inline.size());
        assert_eq!(size(&[0; 256]), Ok(16));
        assert_eq!(size(&[0; 257]), Err(EINVAL));
        assert_eq!(max_send_elements(4, 256), MAX_ELEMENTS);
        Ok(())
    }

    #[test]
    fn a_fast_registration_keeps_40_bits_of_length() -> Result {
        let mut region = FastReg {
            key: 0x1234,
            access: Access::LOCAL_WRITE | Access::REMOTE_WRITE,
            iova: 0x9000,
            length: 0x12_0000_0034,
            page_size: 1 << 21,
        };
        let expected = [
            [0x9000, 0, 0x1234, 0x2_0009],
            [0x1200_1a09, 0x34, 0x8000, 7],
        ];
        let wqe = SendWqe::new(
            WqeHeader::fast_register(&region, 0x7_0000_8000)?,
            SgeList(&[]),
            SendFlags::NONE,
            0,
        );
        assert!(holds(&wqe, &expected));
        region.length = 1 << 40;
        assert!(WqeHeader::fast_register(&region, 0x7_0000_8000).is_err());
        Ok(())
    }

    #[test]
    fn only_the_first_receive_buffer_carries_the_count() -> Result {
        let element = |flags| [0x5566_7788, 0x1122_3344, 0x100, flags];
        let expected = [element(0x08ab_cd01), element(0xab_cd01)];
        assert!(holds(&ReceiveWqe::new(&[BUFFER; 2]), &expected));
        assert!(holds(&ReceiveWqe::new(&[]), &[[0, 0, 0, 1 << 26]]));
        Ok(())
    }

    #[test]
    fn doorbells_carry_the_queue_and_the_count() {
        assert_eq!(producer_value(0x21, 0x1234), 0x1234_0021);
        assert_eq!(consumer_value(5, 9, 0x10), 0x9_0310_0005);
    }

    #[test]
    fn send_completions_and_flushes_are_cumulative() {
        let through = |end, status| Report::Through { end, status };
        assert_eq!(report(0x0001_0000), through(0x21, WcStatus::Success));
        assert_eq!(report(0x0a01_0000), through(0x21, WcStatus::RetryExceeded));
        assert_eq!(report(0xee01_0000), through(0x21, WcStatus::General));
        assert_eq!(report(0x0703_0009), through(9, WcStatus::Flushed));
    }

    #[test]
    fn receive_completions_carry_what_came_with_the_message() {
        let write = received(WcOpcode::RecvRdmaWithImm, WcExtra::Immediate(0xdead_beef));
        assert_eq!(report(0x0033_0000), Report::Received(write));
        let (tag, wc) = (
            0x43_0000_0021,
            received(WcOpcode::Recv, WcExtra::Invalidated(0xdead_beef)),
        );
        assert_eq!(report(0x000d_0000), Report::SharedReceived { tag, wc });
        let impossible = report(0x001b_0000);
        assert!(matches!(impossible, Report::Received(wc) if wc.status == WcStatus::General));
    }

    #[test]
    fn a_shared_receive_tag_is_redeemed_once_and_never_again() -> Result {
        let mut tags = Tags::new(1)?;
        let mut issued = 0;
        let mut issue = |tags: &mut Tags<char>, name| {
            let write = |tag| {
                issued = tag;
                name
            };
            tags.issue(write).map(|()| issued)
        };
        let stale = issue(&mut tags, 'a')?;
        assert_eq!(issue(&mut tags, 'x'), Err(ENOMEM));
        assert_eq!(tags.redeem(stale), Some('a'));
        assert_eq!(tags.redeem(stale), None);
        let fresh = issue(&mut tags, 'b')?;
        assert_eq!(tags.redeem(stale), None);
        assert_eq!(tags.redeem(u64::MAX), None);
        assert!(tags.outstanding().eq([(fresh, &'b')]));
        assert_eq!(tags.redeem(fresh), Some('b'));
        Ok(())
    }
}
