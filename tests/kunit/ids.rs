// SPDX-License-Identifier: GPL-2.0-only

//! Id pools.

use kernel::prelude::*;

use super::*;

fn take_all(pool: &Arc<IdPool>) -> Result<KVec<Id>> {
    let mut ids = KVec::new();
    while let Ok(id) = IdPool::alloc(pool) {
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
            let pool = IdPool::new(count)?;
            let ids = take_all(&pool)?;
            assert!(ids.iter().map(Id::get).eq(0..count));
            assert_eq!(pool.in_use(), count);
            assert_eq!(IdPool::alloc(&pool).err(), Some(ENOSPC));
            drop(ids);
            assert_eq!(pool.in_use(), 0);
        }
        Ok(())
    }

    #[test]
    fn an_id_taken_in_turn_rests_while_the_spare_ones_are_used() -> Result {
        let pool = IdPool::new(200)?;
        let _held = IdPool::alloc_in_turn(&pool, 70)?;
        for expected in (1..=70).cycle().take(73) {
            assert_eq!(IdPool::alloc_in_turn(&pool, 70)?.get(), expected);
        }
        let _all = take_all(&pool)?;
        assert_eq!(IdPool::alloc_in_turn(&pool, 70).err(), Some(ENOSPC));
        Ok(())
    }

    #[test]
    fn the_lowest_freed_id_goes_first() -> Result {
        let pool = IdPool::new(200)?;
        let mut ids = take_all(&pool)?;
        ids.retain(|id| id.get() != 150 && id.get() != 3);
        let (first, second) = (IdPool::alloc(&pool)?, IdPool::alloc(&pool)?);
        assert_eq!((first.get(), second.get()), (3, 150));
        Ok(())
    }

    #[test]
    fn a_run_is_aligned_and_leaves_holes_for_others() -> Result {
        let pool = IdPool::new(5)?;
        let _single = IdPool::alloc(&pool)?;
        let pair = IdPool::alloc_run(&pool, 2)?;
        assert_eq!((pair.get(), pool.in_use()), (2, 3));
        // Ids 1 and 4 are free, but are no pair, and 5 does not exist.
        assert_eq!(IdPool::alloc_run(&pool, 2).err(), Some(ENOSPC));
        assert_eq!(IdPool::alloc(&pool)?.get(), 1);
        drop(pair);
        assert_eq!(pool.in_use(), 1);
        assert_eq!(IdPool::alloc_run(&pool, 2)?.get(), 2);
        Ok(())
    }

    #[test]
    fn a_run_of_an_impossible_length_is_refused() -> Result {
        let pool = IdPool::new(256)?;
        for len in [0, 3, 128] {
            assert_eq!(IdPool::alloc_run(&pool, len).err(), Some(EINVAL));
        }
        assert_eq!(IdPool::alloc_run(&pool, 64)?.get(), 0);
        Ok(())
    }

    #[test]
    fn a_claimed_id_is_given_to_no_one_else() -> Result {
        let pool = IdPool::new(3)?;
        let _claimed = IdPool::claim(&pool, 1)?;
        assert_eq!(IdPool::claim(&pool, 1).err(), Some(EBUSY));
        assert_eq!(IdPool::claim(&pool, 3).err(), Some(EINVAL));
        assert_eq!(IdPool::claim(&pool, u32::MAX).err(), Some(EINVAL));
        assert!(take_all(&pool)?.iter().map(Id::get).eq([0, 2]));
        Ok(())
    }
}
