// SPDX-License-Identifier: GPL-2.0-only

//! The shape of PBLs, at each boundary.

use kernel::prelude::*;
use qed_ops::PblLayout;

/// The table size, and the number of tables below a directory.
fn shape(pages: usize) -> Result<(usize, usize)> {
    let layout = PblLayout::for_region(pages)?;
    Ok((layout.table_size, layout.leaves))
}

#[kunit_tests(qedr_pbl)]
mod suite {
    use super::*;

    #[test]
    fn one_table_grows_to_64_kib() {
        assert_eq!(shape(0), Ok((4096, 0)));
        assert_eq!(shape(1), Ok((4096, 0)));
        assert_eq!(shape(512), Ok((4096, 0)));
        assert_eq!(shape(513), Ok((8192, 0)));
        assert_eq!(shape(8192), Ok((65536, 0)));
    }

    #[test]
    fn longer_lists_get_a_directory_of_the_smallest_tables() {
        assert_eq!(shape(8193), Ok((4096, 17)));
        assert_eq!(shape(512 * 512), Ok((4096, 512)));
        assert_eq!(shape(512 * 512 + 1), Ok((8192, 257)));
        assert_eq!(shape(8192 * 8192), Ok((65536, 8192)));
    }

    #[test]
    fn oversized_lists_are_refused() {
        assert_eq!(shape(8192 * 8192 + 1), Err(EINVAL));
    }

    #[test]
    fn the_largest_fast_registration_has_one_level() {
        assert_eq!(shape(crate::mr::MAX_FAST_PAGES as usize), Ok((65536, 0)));
    }
}
