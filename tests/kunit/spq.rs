// SPDX-License-Identifier: GPL-2.0-only

//! Keeping track of outstanding ramrods.

use kernel::prelude::*;

use super::*;

fn reply(code: u8) -> Reply {
    Reply {
        code,
        data: [code; 8],
    }
}

fn finish(ledger: &mut Ledger, echo: u16) -> bool {
    ledger.answer(echo, reply(0)) && ledger.collect(echo).is_some()
}

#[kunit_tests(qed_spq)]
mod suite {
    use super::*;

    #[test]
    fn each_ramrod_gets_its_own_answer_in_any_order() -> Result {
        let mut ledger = Ledger::new();
        let (first, second) = (ledger.post().ok_or(EBUSY)?, ledger.post().ok_or(EBUSY)?);
        assert!(ledger.answer(second, reply(2)));
        assert!(ledger.collect(first).is_none());
        assert!(ledger.answer(first, reply(1)));
        assert!(ledger.collect(second) == Some(reply(2)));
        assert!(ledger.collect(first) == Some(reply(1)));
        Ok(())
    }

    #[test]
    fn a_full_queue_opens_only_behind_its_oldest_ramrod() {
        let mut ledger = Ledger::new();
        assert!(core::iter::from_fn(|| ledger.post()).eq(0..64));
        assert!(finish(&mut ledger, 1));
        assert_eq!(ledger.post(), None);
        assert!(finish(&mut ledger, 0));
        assert!(core::iter::from_fn(|| ledger.post()).eq(64..66));
    }

    #[test]
    fn a_repeated_completion_changes_nothing() {
        let mut ledger = Ledger::new();
        assert_eq!(ledger.post(), Some(0));
        assert!(ledger.answer(0, reply(1)));
        assert!(!ledger.answer(0, reply(2)));
        assert!(ledger.collect(0) == Some(reply(1)));
        assert!(!ledger.answer(0, reply(3)));
        assert!(ledger.collect(0).is_none());
    }

    #[test]
    fn a_completion_from_another_round_is_not_taken_for_this_one() {
        let mut ledger = Ledger::new();
        for echo in 0..256 {
            assert_eq!(ledger.post(), Some(echo));
            assert!(finish(&mut ledger, echo));
        }
        assert_eq!(ledger.post(), Some(256));
        for stray in [0, 192, 257, 320, u16::MAX] {
            assert!(!ledger.answer(stray, reply(1)));
        }
        assert!(finish(&mut ledger, 256));
    }

    #[test]
    fn echoes_wrap_with_ramrods_outstanding() -> Result {
        let mut ledger = Ledger::new();
        let mut previous = ledger.post().ok_or(EBUSY)?;
        for _ in 0..70_000 {
            let echo = ledger.post().ok_or(EBUSY)?;
            if echo != previous.wrapping_add(1) || !finish(&mut ledger, previous) {
                return Err(EINVAL);
            }
            previous = echo;
        }
        assert_eq!(previous, 4464);
        Ok(())
    }
}
