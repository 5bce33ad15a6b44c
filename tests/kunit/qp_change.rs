// SPDX-License-Identifier: GPL-2.0-only

//! What a consumer may ask of a QP, and what the firmware is then told.

use super::*;

type Field = fn(&mut QpModify) -> &mut Option<u8>;

fn translated(edit: impl FnOnce(&mut QpModify)) -> Result<QpChange> {
    let bounds = Bounds {
        mtu: Mtu::Mtu1024,
        ird: 32,
        ord: 16,
    };
    let mut request = QpModify::default();
    edit(&mut request);
    translate(&request, &QpStatus::default(), QpNumber(2), &bounds)
}

#[kunit_tests(qedr_qp_change)]
mod suite {
    use super::*;

    #[test]
    fn the_ack_timeout_is_never_shorter_than_asked() {
        assert_eq!(
            [0, 1, 8, 14, 31].map(ack_timeout_ms),
            [0, 1, 2, 68, 8_796_094]
        );
    }

    #[test]
    fn a_path_mtu_that_the_link_cannot_carry_is_refused() -> Result {
        assert_eq!(
            translated(|r| r.path_mtu = Some(Mtu::Mtu1024))?.mtu,
            Some(1024)
        );
        assert!(translated(|r| r.path_mtu = Some(Mtu::Mtu2048)).is_err());
        Ok(())
    }

    #[test]
    fn each_value_is_taken_up_to_its_limit_and_no_further() {
        let limits: [(Field, u8, u8); 6] = [
            (|r| &mut r.max_dest_rd_atomic, 32, 33),
            (|r| &mut r.max_rd_atomic, 16, 17),
            (|r| &mut r.timeout, 31, 32),
            (|r| &mut r.retry_cnt, 7, 8),
            (|r| &mut r.rnr_retry, 7, 8),
            (|r| &mut r.min_rnr_timer, 31, 32),
        ];
        for (field, largest, too_large) in limits {
            assert!(translated(|r| *field(r) = Some(largest)).is_ok());
            assert!(translated(|r| *field(r) = Some(too_large)).is_err());
        }
        assert!(translated(|r| r.dest_qp_num = Some(1 << 24)).is_err());
        assert!(translated(|r| r.state = Some(QpState::Sqe)).is_err());
    }

    #[test]
    fn sequence_numbers_keep_their_low_24_bits() -> Result {
        assert_eq!(
            translated(|r| r.sq_psn = Some(0x1234_5678))?.sq_psn,
            Some(0x34_5678)
        );
        Ok(())
    }
}
