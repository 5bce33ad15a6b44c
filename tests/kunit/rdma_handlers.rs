// SPDX-License-Identifier: GPL-2.0-only

//! Handles from the device reach the object that they were made for, or nothing.

use kernel::{prelude::*, sync::Arc};

use super::{Handle, Handlers};

fn found(table: &Handlers<char>, handle: Handle) -> Option<char> {
    let mut found = None;
    let echoed = Handle::from_bytes(handle.raw().to_le_bytes());
    table.call(echoed, |name| found = Some(*name));
    found
}

#[kunit_tests(qed_rdma_handlers)]
mod suite {
    use super::*;

    #[test]
    fn a_stale_handle_does_not_reach_the_next_owner() -> Result {
        let table = Handlers::new(4)?;
        let first = table.register(2, Arc::new('a', GFP_KERNEL)?)?;
        let stale = first.handle;
        assert_eq!(found(&table, stale), Some('a'));
        drop(first);
        assert_eq!(found(&table, stale), None);

        let second = table.register(2, Arc::new('b', GFP_KERNEL)?)?;
        assert_eq!(found(&table, stale), None);
        assert_eq!(found(&table, second.handle), Some('b'));
        assert_eq!(table.len(), 1);
        Ok(())
    }

    #[test]
    fn a_made_up_handle_reaches_nothing() -> Result {
        let table = Handlers::new(4)?;
        let _only = table.register(0, Arc::new('a', GFP_KERNEL)?)?;
        assert_eq!(found(&table, Handle::from_bytes([0; 8])), None);
        assert_eq!(found(&table, Handle::from_bytes([0xff; 8])), None);
        Ok(())
    }

    #[test]
    fn a_taken_or_absent_place_is_refused() -> Result {
        let table = Handlers::new(4)?;
        let name = Arc::new('a', GFP_KERNEL)?;
        let first = table.register(3, name.clone())?;
        assert!(table.register(3, name.clone()).is_err());
        assert!(table.register(4, name).is_err());
        assert_eq!(found(&table, first.handle), Some('a'));
        Ok(())
    }
}
