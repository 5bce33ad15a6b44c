// SPDX-License-Identifier: GPL-2.0-only

//! Id pools.

use kernel::prelude::*;

use super::*;

fn take_all(pool: &IdPool) -> Result<KVec<Id>> {
    let mut ids = KVec::new();
    while let Ok(id) = pool.alloc() {
        ids.push(id, GFP_KERNEL)?;
    }
    Ok(ids)
}

#[kunit_tests(qed_ids)]
mod suite {
    use super::*;

    #[test]
    fn a_pool_gives_each_id_once_and_no_more() -> Result {
        for count in [0, 1, 63, 64, 65, 200] {
            let pool = IdPool::new(0..count)?;
            let ids = take_all(&pool)?;
            assert!(ids.iter().map(Id::get).eq(0..count));
            assert_eq!(pool.in_use(), count);
            assert_eq!(pool.alloc().err(), Some(ENOSPC));
            drop(ids);
            assert_eq!(pool.in_use(), 0);
        }
        Ok(())
    }

    #[test]
    fn an_id_taken_in_turn_rests_while_the_spare_ones_are_used() -> Result {
        let pool = IdPool::new(0..200)?;
        let _held = pool.alloc_in_turn(70)?;
        for expected in (1..=70).cycle().take(73) {
            assert_eq!(pool.alloc_in_turn(70)?.get(), expected);
        }
        let _all = take_all(&pool)?;
        assert_eq!(pool.alloc_in_turn(70).err(), Some(ENOSPC));
        Ok(())
    }

    #[test]
    fn the_lowest_freed_id_goes_first() -> Result {
        let pool = IdPool::new(0..200)?;
        let mut ids = take_all(&pool)?;
        ids.retain(|id| id.get() != 150 && id.get() != 3);
        let (first, second) = (pool.alloc()?, pool.alloc()?);
        assert_eq!((first.get(), second.get()), (3, 150));
        Ok(())
    }

    #[test]
    fn a_run_is_aligned_and_leaves_holes_for_others() -> Result {
        let pool = IdPool::new(0..5)?;
        let _single = pool.alloc()?;
        let pair = pool.alloc_run(2)?;
        assert_eq!((pair.get(), pool.in_use()), (2, 3));
        // Ids 1 and 4 are free, but are no pair, and 5 does not exist.
        assert_eq!(pool.alloc_run(2).err(), Some(ENOSPC));
        assert_eq!(pool.alloc()?.get(), 1);
        drop(pair);
        assert_eq!(pool.in_use(), 1);
        assert_eq!(pool.alloc_run(2)?.get(), 2);
        Ok(())
    }

    #[test]
    fn ids_below_the_range_are_never_given() -> Result {
        let pool = IdPool::new(70..73)?;
        assert_eq!(pool.in_use(), 0);
        assert!(take_all(&pool)?.iter().map(Id::get).eq(70..73));
        assert_eq!(pool.claim(69).err(), Some(EBUSY));
        Ok(())
    }

    #[test]
    fn a_claimed_id_is_given_to_no_one_else() -> Result {
        let pool = IdPool::new(0..3)?;
        let _claimed = pool.claim(1)?;
        assert_eq!(pool.claim(1).err(), Some(EBUSY));
        assert_eq!(pool.claim(3).err(), Some(EBUSY));
        assert_eq!(pool.claim(u32::MAX).err(), Some(EBUSY));
        assert!(take_all(&pool)?.iter().map(Id::get).eq([0, 2]));
        Ok(())
    }
}
