// SPDX-License-Identifier: GPL-2.0-only

//! Which members of a roster a visit reaches.

use super::*;

/// Each member is one bit, so a sum shows who was visited, and how often.
fn enrol(roster: &Arc<Roster<u32>>) -> Result<[Enrolled<u32>; 3]> {
    let member = |bit| Enrolled::new(roster, Arc::new(bit, GFP_KERNEL)?);
    Ok([member(1)?, member(4)?, member(16)?])
}

fn all(roster: &Roster<u32>) -> u32 {
    let sum = Cell::new(0u32);
    roster.for_each(|bit| sum.set(sum.get().wrapping_add(*bit)));
    sum.get()
}

fn marked(roster: &Roster<u32>) -> u32 {
    let sum = Cell::new(0u32);
    roster.retain_marks(|bit| {
        sum.set(sum.get().wrapping_add(*bit));
        true
    });
    sum.get()
}

#[kunit_tests(qedr_rs_roster)]
mod suite {
    use super::*;

    #[test]
    fn the_marked_are_visited_without_the_others() -> Result {
        let roster = Roster::new()?;
        let [_first, _second, third] = enrol(&roster)?;
        assert_eq!((all(&roster), marked(&roster)), (21, 0));
        roster.mark_each_if(|&bit| bit == 4);
        roster.mark_if(&third, |_| true);
        assert_eq!((all(&roster), marked(&roster)), (21, 20));
        assert_eq!(roster.retain_marks(|&bit| bit == 4), 1);
        assert_eq!((all(&roster), marked(&roster)), (21, 4));
        assert_eq!(roster.retain_marks(|_| false), 0);
        Ok(())
    }

    #[test]
    fn a_marked_member_can_go_and_is_not_marked_again() -> Result {
        let roster = Roster::new()?;
        let [first, second, _third] = enrol(&roster)?;
        roster.mark_each_if(|_| true);
        drop(first);
        roster.retain(|&bit| bit != 4);
        roster.mark_if(&second, |_| true);
        assert_eq!((all(&roster), marked(&roster)), (16, 16));
        Ok(())
    }
}
