// SPDX-License-Identifier: GPL-2.0-only

//! Which members of a registry a visit reaches.

use kbase::registry::{Members, Registered, Registry};
use kernel::{new_spinlock, prelude::*, sync::Arc};

fn with_digits() -> Result<(Registry<u32>, [Registered<u32>; 3])> {
    let registry = Registry::new(new_spinlock!(Members::default()))?;
    let add = |digit| registry.add(Arc::new(digit, GFP_KERNEL)?, GFP_KERNEL);
    let members = [add(1)?, add(2)?, add(3)?];
    Ok((registry, members))
}

/// The visited digits, as one number.
fn visited(registry: &Registry<u32>) -> u32 {
    let mut number = 0;
    registry.for_each(|digit| number = number * 10 + digit);
    number
}

#[kunit_tests(qed_registry)]
mod suite {
    use super::*;

    #[test]
    fn members_are_visited_in_order_until_they_leave() -> Result {
        let (registry, [_first, second, _third]) = with_digits()?;
        assert_eq!((visited(&registry), registry.count()), (123, 3));
        drop(second);
        assert_eq!((visited(&registry), registry.count()), (13, 2));
        Ok(())
    }

    #[test]
    fn a_member_may_leave_during_an_iteration() -> Result {
        let (registry, [first, second, _third]) = with_digits()?;
        let mut members = registry.iter().map(|digit| *digit);
        assert_eq!(members.next(), Some(1));
        drop((first, second));
        assert!(members.eq([3]));
        Ok(())
    }

    #[test]
    fn a_key_is_not_used_again() -> Result {
        let (registry, [_first, _second, third]) = with_digits()?;
        let key = third.key();
        assert_eq!(registry.get(key).as_deref(), Some(&3));
        drop(third);
        let _fourth = registry.add(Arc::new(4, GFP_KERNEL)?, GFP_KERNEL)?;
        assert!(registry.get(key).is_none());
        Ok(())
    }
}
