// SPDX-License-Identifier: GPL-2.0-only

//! Keeping track of outstanding ramrods.

use kernel::prelude::*;

use super::*;

fn post(ledger: &mut Ledger<u8>, note: u8) -> Option<u16> {
    ledger.post(|| note)
}

#[kunit_tests(qed_spq)]
mod suite {
    use super::*;

    #[test]
    fn ramrods_complete_in_any_order() {
        let mut ledger = Ledger::new();
        assert!((10..13).filter_map(|note| post(&mut ledger, note)).eq(0..3));
        assert_eq!(ledger.complete(1), Some(11));
        assert_eq!(ledger.oldest().copied(), Some(10));
        assert_eq!(ledger.complete(0), Some(10));
        assert_eq!(ledger.oldest().copied(), Some(12));
        assert_eq!(ledger.complete(2), Some(12));
        assert_eq!(ledger.oldest().copied(), None);
    }

    #[test]
    fn a_full_queue_opens_only_behind_its_oldest_ramrod() {
        let mut ledger = Ledger::new();
        assert!(core::iter::from_fn(|| post(&mut ledger, 0)).eq(0..64));
        assert!(ledger.complete(1).is_some());
        assert_eq!(post(&mut ledger, 0), None);
        assert!(ledger.complete(0).is_some());
        assert!(core::iter::from_fn(|| post(&mut ledger, 0)).eq(64..66));
    }

    #[test]
    fn a_completion_from_another_round_is_not_taken_for_this_one() {
        let mut ledger = Ledger::new();
        for echo in 0..256 {
            assert_eq!(post(&mut ledger, 0), Some(echo));
            assert!(ledger.complete(echo).is_some());
        }
        assert_eq!(post(&mut ledger, 1), Some(256));
        for stray in [0, 192, 255, 257, 320, u16::MAX] {
            assert_eq!(ledger.complete(stray), None);
        }
        assert_eq!(ledger.complete(256), Some(1));
    }

    #[test]
    fn echoes_wrap_with_ramrods_outstanding() -> Result {
        let mut ledger = Ledger::new();
        let mut previous = post(&mut ledger, 0).ok_or(EBUSY)?;
        for _ in 0..70_000 {
            let echo = post(&mut ledger, 0).ok_or(EBUSY)?;
            if echo != previous.wrapping_add(1) || ledger.complete(previous).is_none() {
                return Err(EINVAL);
            }
            previous = echo;
        }
        assert_eq!(previous, 4464);
        Ok(())
    }
}
