// SPDX-License-Identifier: GPL-2.0-only

//! MPA negotiation, and the state machines of iWARP connections and QPs.

use super::proto::{
    endpoint_state::{
        Reaction::{self, *},
        Stage,
    },
    mpa::MpaParams,
    ooo_usage::OooUsage,
    qp_state::{
        Ending::{Abort, Close},
        State,
    },
};
use kernel::prelude::*;
use qed_hsi::iwarp::*;
use qed_ops::{QpEvent, QpState};

const CONNECTED: u8 = IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE;
const REPLY: u8 = IWARP_EVENT_TYPE_ASYNC_ENHANCED_MPA_REPLY_ARRIVED;
const HANDSHAKE: u8 = IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE;
const EXCEPTION: u8 = IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED;
const IN_ERROR: u8 = IWARP_EVENT_TYPE_ASYNC_QP_IN_ERROR_STATE;

fn reaction(mut stage: Stage, opcode: u8, code: u8) -> Option<Reaction> {
    stage.advance(opcode, code)
}

fn peer(words: [u8; 4]) -> Result<MpaParams> {
    Ok(MpaParams::decode(true, &words).ok_or(EINVAL)?.0)
}

#[cfg_attr(not(test), kunit_tests(qed_iwarp_connection))]
mod suite {
    use super::*;

    #[test]
    fn a_request_offers_every_rtr_type() {
        assert_eq!(MpaParams::request(8, 0).encode(), Some([0xc0, 8, 0xc0, 1]));
    }

    #[test]
    fn a_reply_stays_within_the_peers_ird() -> Result {
        let reply = peer([0, 3, 0, 20])?.reply(16, 16);
        assert_eq!(reply.encode(), Some([0, 16, 0, 3]));
        // Depths have 14 bits, and all ones set no limit.
        assert_eq!(peer([1, 0, 0, 0])?.reply(16, 16).ord, 16);
        assert_eq!(peer([0x3f, 0xff, 0x3f, 0xff])?.reply(16, 16).ord, 16);
        Ok(())
    }

    #[test]
    fn a_reply_keeps_the_peers_rtr_type() -> Result {
        let reply = |words| peer(words).map(|peer| peer.reply(0, 0).encode());
        assert_eq!(reply([0xc0, 1, 0, 1])?, Some([0xc0, 0, 0, 0]));
        assert_eq!(reply([0x80, 1, 0x80, 1])?, Some([0x80, 0, 0x80, 0]));
        assert_eq!(reply([0x80, 1, 0x40, 1])?, Some([0x80, 1, 0x40, 0]));
        // The type bits mean nothing outside peer-to-peer mode.
        assert_eq!(reply([0x40, 1, 0xc0, 1])?, Some([0; 4]));
        Ok(())
    }

    #[test]
    fn private_data_has_bounds() -> Result {
        let data = KVec::from_elem(0, 513, GFP_KERNEL)?;
        let rest = |enhanced, length| {
            MpaParams::decode(enhanced, data.get(..length)?).map(|(_, rest)| rest.len())
        };
        assert_eq!(
            [3, 4, 512, 513].map(|n| rest(true, n)),
            [None, Some(0), Some(508), None]
        );
        assert_eq!(
            [0, 512, 513].map(|n| rest(false, n)),
            [Some(0), Some(512), None]
        );
        assert_eq!(MpaParams::UNSTATED.reply(4, 4).encode(), None);
        Ok(())
    }

    #[test]
    fn an_active_connection_runs_its_course() {
        let mut stage = Stage::Connecting;
        assert_eq!(stage.advance(CONNECTED, 0), Some(SendRequest));
        assert_eq!(stage.advance(REPLY, 0), Some(SendRtr));
        assert_eq!(
            stage.advance(HANDSHAKE, 0),
            Some(Establish { active: true })
        );
        let closed = IWARP_EXCEPTION_DETECTED_LLP_CLOSED;
        assert_eq!(
            stage.advance(EXCEPTION, closed),
            Some(Disconnect(Ok(()), None))
        );
        assert_eq!(stage.advance(EXCEPTION, closed), None);
        assert_eq!(stage.bad_fpdu(), Reaction::Abort);
        let good = IWARP_QP_IN_ERROR_GOOD_CLOSE;
        assert_eq!(stage.advance(IN_ERROR, good), Some(Reaction::Close(Ok(()))));
    }

    #[test]
    fn a_passive_connection_waits_for_its_peer_and_then_for_the_consumer() {
        let mut stage = Stage::Awaiting;
        assert!(stage.awaits_the_peer());
        assert_eq!(stage.name(), "awaiting");
        assert_eq!(stage.advance(CONNECTED, 0), Some(ReadRequest));
        assert!(stage == Stage::Offered && !stage.awaits_the_peer());
    }

    #[test]
    fn a_bad_close_is_a_reset_before_and_after_the_handshake() {
        let last = |stage| reaction(stage, IN_ERROR, IWARP_QP_IN_ERROR_BAD_CLOSE);
        for stage in [Stage::Requesting, Stage::Confirming, Stage::Accepting] {
            assert_eq!(last(stage), Some(Fail(ECONNRESET)));
        }
        for stage in [Stage::Established, Stage::Disconnected] {
            assert_eq!(last(stage), Some(Reaction::Close(Err(ECONNRESET))));
        }
    }

    #[test]
    fn a_broken_stream_and_a_bad_request_are_told_from_other_faults() {
        let fault = |code| reaction(Stage::Established, EXCEPTION, code);
        let reset = Disconnect(Err(ECONNRESET), None);
        assert_eq!(fault(IWARP_EXCEPTION_DETECTED_LLP_RESET), Some(reset));
        let silence = Disconnect(Err(ETIMEDOUT), Some(QpEvent::Fatal));
        assert_eq!(fault(IWARP_EXCEPTION_DETECTED_LLP_TIMEOUT), Some(silence));
        let invalid = Fault(QpEvent::InvalidRequest);
        assert_eq!(fault(IWARP_EXCEPTION_DETECTED_IRQ_FULL), Some(invalid));
    }

    #[test]
    fn an_oversized_fpdu_ends_a_connection_in_any_stage() {
        let (mut early, mut stage) = (Stage::Accepting, Stage::Established);
        assert_eq!(early.bad_fpdu(), Reaction::Abort);
        let fault = Disconnect(Err(EMSGSIZE), Some(QpEvent::InvalidRequest));
        assert_eq!(stage.bad_fpdu(), fault);
    }

    #[test]
    fn an_abandoned_connection_reports_only_its_failure() {
        let mut stage = Stage::Abandoned(EPROTO);
        let reset = IWARP_EXCEPTION_DETECTED_LLP_RESET;
        assert_eq!(stage.advance(EXCEPTION, reset), None);
        assert_eq!(stage.bad_fpdu(), Reaction::Abort);
        assert!(!stage.awaits_the_peer());
        let good = IWARP_QP_IN_ERROR_GOOD_CLOSE;
        assert_eq!(stage.advance(IN_ERROR, good), Some(Fail(EPROTO)));
    }

    #[test]
    fn a_reject_never_establishes() {
        for code in 0..MAX_IWARP_FW_RETURN_CODE {
            assert!(matches!(
                reaction(Stage::Rejecting, HANDSHAKE, code),
                Some(Fail(_))
            ));
        }
    }

    #[test]
    fn failures_name_their_cause() {
        let tcp = |code| reaction(Stage::Connecting, CONNECTED, code);
        assert_eq!(
            tcp(IWARP_CONN_ERROR_TCP_CONNECTION_RST),
            Some(Fail(ECONNREFUSED))
        );
        assert_eq!(
            tcp(IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT),
            Some(Fail(ETIMEDOUT))
        );
        let mpa = |code| reaction(Stage::Requesting, HANDSHAKE, code);
        assert_eq!(mpa(IWARP_CONN_ERROR_MPA_ERROR_REJECT), Some(Rejected));
        assert_eq!(mpa(IWARP_CONN_ERROR_MPA_TIMEOUT), Some(Fail(ETIMEDOUT)));
        assert_eq!(mpa(IWARP_CONN_ERROR_MPA_FIN), Some(Fail(ECONNREFUSED)));
        assert_eq!(mpa(IWARP_CONN_ERROR_MPA_RST), Some(Fail(ECONNRESET)));
        assert_eq!(mpa(IWARP_CONN_ERROR_MPA_INVALID_PACKET), Some(Fail(EPROTO)));
    }

    #[test]
    fn every_fault_reaches_the_qp() {
        let fault = |code| match reaction(Stage::Established, EXCEPTION, code) {
            Some(Fault(fault)) => Some(fault),
            Some(Disconnect(Err(_), fault)) => fault,
            _ => None,
        };
        assert!(
            (IWARP_EXCEPTION_DETECTED_IRQ_FULL..MAX_IWARP_FW_RETURN_CODE)
                .all(|code| fault(code).is_some())
        );
        let protection = IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR;
        assert_eq!(fault(protection), Some(QpEvent::AccessError));
    }

    #[test]
    fn events_out_of_turn_are_ignored() {
        assert_eq!(reaction(Stage::Awaiting, HANDSHAKE, 0), None);
        assert_eq!(reaction(Stage::Accepting, REPLY, 0), None);
        assert_eq!(reaction(Stage::Established, CONNECTED, 0), None);
        assert_eq!(reaction(Stage::Established, 0xff, 0), None);
    }

    #[test]
    fn a_closing_connection_gets_no_second_command() {
        assert_eq!(
            State::Rts.request(QpState::Sqd),
            Ok((State::Closing, Some(Close)))
        );
        assert_eq!(
            State::Closing.request(QpState::Sqd),
            Ok((State::Closing, None))
        );
        assert_eq!(
            State::Closing.request(QpState::Error),
            Ok((State::Failing, None))
        );
        assert_eq!(
            State::Error.request(QpState::Error),
            Ok((State::Error, None))
        );
    }

    #[test]
    fn an_ending_waits_for_the_tcp_handshake() -> Result {
        let (state, command) = State::Connecting(None).request(QpState::Error)?;
        assert_eq!(command, None);
        let (state, _) = state.request(QpState::Sqd)?;
        assert_eq!(state.offloaded(), (State::Error, Some(Abort)));
        Ok(())
    }

    #[test]
    fn only_an_abort_cuts_the_mpa_handshake_short() {
        let (state, _) = State::Connecting(None).offloaded();
        assert_eq!(state.connected(true), (State::Rts, None));
        assert_eq!(state.end(Abort), (State::Error, Some(Abort)));
        let (state, command) = state.end(Close);
        assert_eq!(command, None);
        assert_eq!(state.connected(true), (State::Closing, Some(Close)));
    }

    #[test]
    fn a_failed_handshake_aborts_only_what_the_firmware_still_has() {
        let negotiating = State::Negotiating { closes: false };
        assert_eq!(negotiating.handshake_failed(), (State::Error, Some(Abort)));
        assert_eq!(State::Failing.handshake_failed(), (State::Error, None));
    }

    #[test]
    fn verbs_see_the_state_that_an_ending_leads_to() {
        let connecting = [None, Some(Close), Some(Abort)].map(State::Connecting);
        let expected = [QpState::Rtr, QpState::Sqd, QpState::Error];
        assert_eq!(connecting.map(State::verbs), expected);
    }

    #[test]
    fn only_a_connection_or_an_ending_moves_a_qp() {
        let idle = State::Idle(QpState::Init);
        let renamed = State::Idle(QpState::Rts);
        assert_eq!(idle.request(QpState::Rts), Ok((renamed, None)));
        assert_eq!(idle.request(QpState::Sqd), Ok((idle, None)));
        for from in [
            State::Connecting(None),
            State::Rts,
            State::Closing,
            State::Failing,
            State::Error,
        ] {
            assert_eq!(from.request(QpState::Init), Ok((from, None)));
            assert_eq!(from.request(QpState::Reset), from.request(QpState::Error));
        }
        assert_eq!(State::Error.request(QpState::Rts), Err(EINVAL));
    }

    #[test]
    fn the_largest_holder_goes_when_islands_take_every_buffer() -> Result {
        let mut usage = OooUsage::new(4, 3)?;
        for (connection, buffer) in [(0, 0), (2, 1), (2, 2)] {
            usage.add(connection, buffer);
            assert_eq!(usage.choose_to_end(), None);
        }
        usage.add(1, 3);
        assert_eq!(usage.choose_to_end(), Some(2));
        for buffer in [0, 1, 2] {
            assert_eq!(usage.choose_to_end(), None);
            usage.remove(buffer);
            usage.add(1, buffer);
        }
        assert_eq!(usage.choose_to_end(), Some(1));
        Ok(())
    }
}
