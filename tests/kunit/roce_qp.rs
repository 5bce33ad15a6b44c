// SPDX-License-Identifier: GPL-2.0-only

//! The RoCE QP state machine, against chapter 10 of the InfiniBand specification.

use super::{
    ramrods,
    state::{Action::*, Half::*, Halves, Machine, QpSettings, Step},
};
use kernel::prelude::*;
use qed_hsi::roce::*;
use qed_ops::{
    Path, QpChange,
    QpState::{self, *},
    RoceFlavor,
};

const STATES: [QpState; 6] = [Reset, Init, Rtr, Rts, Sqd, Error];
const UPDATE: &[Step] = &[(Update, Responder), (Update, Requester)];
const FAIL: &[Step] = &[(Fail, Responder), (Fail, Requester)];
const DESTROY: &[Step] = &[(Destroy, Responder), (Destroy, Requester)];

/// Every legal transition of an RC QP. `Error` is reached from `Sqd`.
const LEGAL: &[(QpState, QpState, &[Step])] = &[
    (Reset, Reset, &[]),
    (Reset, Init, &[]),
    (Reset, Error, &[]),
    (Init, Reset, &[]),
    (Init, Init, &[]),
    (Init, Rtr, &[(Create, Responder)]),
    (Init, Error, &[]),
    (Rtr, Reset, &[(Destroy, Responder)]),
    (Rtr, Rts, &[(Create, Requester), (Update, Responder)]),
    (Rtr, Error, &[(Fail, Responder)]),
    (Rts, Reset, DESTROY),
    (Rts, Rts, UPDATE),
    (Rts, Sqd, &[(Drain, Requester)]),
    (Rts, Error, FAIL),
    (Sqd, Reset, DESTROY),
    (Sqd, Rts, UPDATE),
    (Sqd, Sqd, &[(Update, Responder), (Drain, Requester)]),
    (Sqd, Error, FAIL),
    (Error, Reset, DESTROY),
    (Error, Error, FAIL),
];

fn to(state: QpState) -> QpChange {
    QpChange {
        state: Some(state),
        mtu: Some(1024),
        ..Default::default()
    }
}

/// A QP with the given halves, taken through the states in order as far as `last`.
fn walked(responder: bool, requester: bool, last: QpState) -> Result<Machine> {
    let mut qp = Machine::new(Halves {
        responder,
        requester,
    });
    for state in STATES {
        qp = qp.plan(&to(state))?.next;
        if state == last {
            break;
        }
    }
    Ok(qp)
}

fn rc(state: QpState) -> Result<Machine> {
    walked(true, true, state)
}

fn runs(qp: &Machine, state: QpState, steps: &[Step]) -> bool {
    qp.plan(&to(state))
        .is_ok_and(|plan| plan.next.state == state && plan.steps().eq(steps.iter().copied()))
}

fn refuses(qp: &Machine, edit: impl FnOnce(&mut QpChange)) -> bool {
    let mut change = QpChange::default();
    edit(&mut change);
    qp.plan(&change).err() == Some(EINVAL)
}

#[kunit_tests(qed_roce_qp)]
mod suite {
    use super::*;

    #[test]
    fn each_legal_transition_runs_its_commands() -> Result {
        for &(from, state, steps) in LEGAL {
            assert!(runs(&rc(from)?, state, steps));
        }
        Ok(())
    }

    #[test]
    fn every_other_transition_is_refused() -> Result {
        let mut refused = 0;
        for from in STATES {
            for state in STATES {
                if !LEGAL.iter().any(|row| (row.0, row.1) == (from, state)) {
                    assert!(refuses(&rc(from)?, |change| *change = to(state)));
                    refused += 1;
                }
            }
        }
        assert_eq!(refused + LEGAL.len(), STATES.len().pow(2));
        Ok(())
    }

    #[test]
    fn a_change_without_a_state_stays_where_it_is() -> Result {
        let change = QpChange {
            min_rnr_timer: Some(12),
            ..Default::default()
        };
        let plan = rc(Rts)?.plan(&change)?;
        assert!(plan.steps().eq(UPDATE.iter().copied()));
        assert_eq!(plan.next.state, Rts);
        assert_eq!(plan.next.settings.min_rnr_timer, 12);
        assert_eq!(plan.next.settings.mtu, 1024);
        Ok(())
    }

    #[test]
    fn a_half_that_never_existed_is_not_destroyed() -> Result {
        let failed = rc(Rtr)?.plan(&to(Error))?.next;
        assert!(runs(&failed, Reset, &[(Destroy, Responder)]));
        let failed = rc(Init)?.plan(&to(Error))?.next;
        assert!(runs(&failed, Reset, &[]));
        Ok(())
    }

    #[test]
    fn missing_halves_are_created_before_they_fail() -> Result {
        let change = QpChange {
            create_missing: true,
            ..to(Error)
        };
        let both = [(Create, Responder), (Create, Requester)];
        for (from, missing) in [
            (Init, &both[..]),
            (Rtr, &both[1..]),
            (Rts, &[]),
            (Error, &[]),
        ] {
            let plan = rc(from)?.plan(&change)?;
            assert!(plan
                .steps()
                .eq(Iterator::chain(missing.iter(), FAIL).copied()));
            assert!(runs(&plan.next, Reset, DESTROY));
        }
        let initiator = walked(false, true, Init)?.plan(&change)?;
        assert!(initiator
            .steps()
            .eq([(Create, Requester), (Fail, Requester)]));
        Ok(())
    }

    #[test]
    fn a_reset_qp_is_as_new() -> Result {
        for state in STATES {
            assert_eq!(rc(state)?.plan(&to(Reset))?.next, rc(Reset)?);
        }
        Ok(())
    }

    #[test]
    fn an_xrc_initiator_has_no_responder() -> Result {
        let at = |state| walked(false, true, state);
        assert!(runs(&at(Init)?, Rtr, &[]));
        assert!(runs(&at(Rtr)?, Rts, &[(Create, Requester)]));
        assert!(runs(&at(Rts)?, Error, &[(Fail, Requester)]));
        assert!(runs(&at(Rts)?, Reset, &[(Destroy, Requester)]));
        Ok(())
    }

    #[test]
    fn an_xrc_target_has_no_requester() -> Result {
        let at = |state| walked(true, false, state);
        assert!(runs(&at(Rtr)?, Rts, &[(Update, Responder)]));
        assert!(runs(&at(Rts)?, Sqd, &[]));
        assert!(runs(&at(Rts)?, Reset, &[(Destroy, Responder)]));
        Ok(())
    }

    #[test]
    fn a_connected_qp_needs_a_path_mtu() -> Result {
        assert!(!refuses(&rc(Rts)?, |c| c.mtu = Some(1024)));
        assert!(refuses(&rc(Rts)?, |c| c.mtu = Some(1500)));
        Ok(())
    }

    #[test]
    fn a_connected_qp_keeps_what_no_command_can_change() -> Result {
        let (init, drained) = (rc(Init)?, rc(Sqd)?);
        let mut path = Path {
            hop_limit: 3,
            ..Default::default()
        };
        assert!(!refuses(&drained, |c| c.path = Some(path)));
        path.destination_mac = [2, 0, 0, 0, 0, 9];
        assert!(refuses(&drained, |c| c.path = Some(path)));
        assert!(!refuses(&init, |c| c.path = Some(path)));
        Ok(())
    }

    #[test]
    fn addresses_reach_the_firmware_as_numbers() {
        let mut settings = QpSettings::default();
        settings.path.destination_mac = [2, 0x11, 0x22, 0x33, 0x44, 0x55];
        settings.path.destination_gid = 0xffff_c000_0201_u128.to_be_bytes();
        let words = |settings: &QpSettings| {
            let data = ramrods::create_responder(Default::default(), settings, [0; 2]);
            let mac = data.remote_mac_addr.map(|word| word.get());
            (mac, data.dst_gid.map(|word| word.get()))
        };
        let mac = [0x0211, 0x2233, 0x4455];
        assert_eq!(words(&settings), (mac, [0, 0, 0xffff, 0xc000_0201]));
        settings.path.flavor = RoceFlavor::V2Ipv4;
        assert_eq!(words(&settings), (mac, [0, 0, 0, 0xc000_0201]));
    }

    #[test]
    fn a_modify_command_marks_only_what_changed() {
        let change = QpChange {
            retry_count: Some(3),
            notify_drained: true,
            ..Default::default()
        };
        let flags = |action| {
            let data = ramrods::modify_requester(action, &QpSettings::default(), &change);
            data.flags.get()
        };
        let retry = ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT_FLG.flag(true);
        let drain = ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_SQD_FLG.flag(true)
            | ROCE_MODIFY_QP_REQ_RAMROD_DATA_EN_SQD_ASYNC_NOTIFY.flag(true);
        assert_eq!(flags(Update), retry);
        assert_eq!(flags(Drain), retry | drain);
    }
}
