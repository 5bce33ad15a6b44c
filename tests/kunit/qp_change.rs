// SPDX-License-Identifier: GPL-2.0-only

//! What a consumer may ask of a QP, and what the firmware is then told.

use super::*;

fn translated(edit: impl FnOnce(&mut QpModify)) -> Result<QpChange> {
    let bounds = Bounds {
        mtu: Mtu::Mtu1024,
        ird: 32,
        ord: 16,
    };
    let mut request = QpModify::default();
    edit(&mut request);
    Ok(translate(
        &fit(&request, &bounds)?,
        &QpStatus::default(),
        QpNumber(2),
    ))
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
    fn a_path_mtu_that_the_link_cannot_carry_is_lowered() -> Result {
        assert_eq!(
            translated(|r| r.path_mtu = Some(Mtu::Mtu512))?.mtu,
            Some(512)
        );
        assert_eq!(
            translated(|r| r.path_mtu = Some(Mtu::Mtu2048))?.mtu,
            Some(1024)
        );
        Ok(())
    }

    #[test]
    fn read_depths_are_taken_up_to_their_limits_and_no_further() {
        assert!(translated(|r| r.max_dest_rd_atomic = Some(32)).is_ok());
        assert!(translated(|r| r.max_dest_rd_atomic = Some(33)).is_err());
        assert!(translated(|r| r.max_rd_atomic = Some(16)).is_ok());
        assert!(translated(|r| r.max_rd_atomic = Some(17)).is_err());
    }

    #[test]
    fn timers_and_retry_counts_stop_at_their_largest() -> Result {
        let change = translated(|r| {
            (r.timeout, r.min_rnr_timer) = (Some(32), Some(32));
            (r.retry_cnt, r.rnr_retry) = (Some(8), Some(8));
        })?;
        assert_eq!(change.ack_timeout_ms, Some(ack_timeout_ms(31)));
        assert_eq!(change.min_rnr_timer, Some(31));
        assert_eq!(
            (change.retry_count, change.rnr_retry_count),
            (Some(7), Some(7))
        );
        Ok(())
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
