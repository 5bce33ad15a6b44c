// SPDX-License-Identifier: GPL-2.0-only

//! Keeping track of outstanding ramrods.

use kernel::prelude::*;

use super::*;

fn post(pending: &mut PendingRamrods<u8>, note: u8) -> Option<u16> {
    pending.post(|| note)
}

#[cfg_attr(not(test), kunit_tests(qed_spq))]
mod suite {
    use super::*;

    #[test]
    fn ramrods_complete_in_any_order() {
        let mut pending = PendingRamrods::new();
        assert!((10..13)
            .filter_map(|note| post(&mut pending, note))
            .eq(0..3));
        assert_eq!(pending.complete(1), Some(11));
        assert_eq!(pending.oldest().copied(), Some(10));
        assert_eq!(pending.complete(0), Some(10));
        assert_eq!(pending.oldest().copied(), Some(12));
        assert_eq!(pending.complete(2), Some(12));
        assert_eq!(pending.oldest().copied(), None);
    }

    #[test]
    fn a_full_queue_opens_only_behind_its_oldest_ramrod() {
        let mut pending = PendingRamrods::new();
        assert!(core::iter::from_fn(|| post(&mut pending, 0)).eq(0..64));
        assert!(pending.complete(1).is_some());
        assert_eq!(post(&mut pending, 0), None);
        assert!(pending.complete(0).is_some());
        assert!(core::iter::from_fn(|| post(&mut pending, 0)).eq(64..66));
    }

    #[test]
    fn a_completion_from_another_round_is_not_taken_for_this_one() {
        let mut pending = PendingRamrods::new();
        for echo in 0..256 {
            assert_eq!(post(&mut pending, 0), Some(echo));
            assert!(pending.complete(echo).is_some());
        }
        assert_eq!(post(&mut pending, 1), Some(256));
        for stray in [0, 192, 255, 257, 320, u16::MAX] {
            assert_eq!(pending.complete(stray), None);
        }
        assert_eq!(pending.complete(256), Some(1));
    }

    #[test]
    fn echoes_wrap_with_ramrods_outstanding() -> Result {
        let mut pending = PendingRamrods::new();
        let mut previous = post(&mut pending, 0).ok_or(EBUSY)?;
        for _ in 0..70_000 {
            let echo = post(&mut pending, 0).ok_or(EBUSY)?;
            if echo != previous.wrapping_add(1) || pending.complete(previous).is_none() {
                return Err(EINVAL);
            }
            previous = echo;
        }
        assert_eq!(previous, 4464);
        Ok(())
    }
}
