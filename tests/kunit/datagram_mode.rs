// SPDX-License-Identifier: GPL-2.0-only

//! How the GSI QP and UD QPs go from carrying requests to flushing them.

use super::*;

#[kunit_tests(qedr_datagram_mode)]
mod suite {
    use super::*;

    #[test]
    fn what_was_finished_comes_before_the_flush() {
        let mut mode = Mode::Closed.follow(QpState::Rts, true);
        assert!(mode.poll(|| None::<u8>).is_none() && mode == Mode::Open);
        mode = mode.follow(QpState::Error, false);
        assert!(mode.poll(|| Some(1)) == Some(1) && mode == Mode::Stopped);
        assert!(mode.poll(|| None::<u8>).is_none() && mode == Mode::Flushing);
        assert!(mode.poll(|| Some(2)).is_none());
    }

    #[test]
    fn only_a_reset_ends_flushing() {
        for state in [QpState::Init, QpState::Rts, QpState::Error] {
            assert!(Mode::Flushing.follow(state, true) == Mode::Flushing);
        }
        assert!(Mode::Flushing.follow(QpState::Reset, true) == Mode::Closed);
        assert!(Mode::Closed.follow(QpState::Error, false) == Mode::Stopped);
    }
}
