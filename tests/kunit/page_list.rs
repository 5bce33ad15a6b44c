// SPDX-License-Identifier: GPL-2.0-only

//! The shape of page lists, at each boundary.

use super::*;

/// Whether there are two levels, the table size, and the number of leaves.
fn shape(pages: usize) -> Result<(bool, usize, usize)> {
    let layout = Layout::new(pages)?;
    Ok((layout.is_two_level(), layout.table_size(), layout.leaves()))
}

#[kunit_tests(qedr_page_list)]
mod suite {
    use super::*;

    #[test]
    fn one_table_grows_to_64_kib() {
        assert_eq!(shape(0), Ok((false, 4096, 1)));
        assert_eq!(shape(1), Ok((false, 4096, 1)));
        assert_eq!(shape(512), Ok((false, 4096, 1)));
        assert_eq!(shape(513), Ok((false, 8192, 1)));
        assert_eq!(shape(8192), Ok((false, 65536, 1)));
    }

    #[test]
    fn longer_lists_get_a_directory_of_the_smallest_tables() {
        assert_eq!(shape(8193), Ok((true, 4096, 17)));
        assert_eq!(shape(512 * 512), Ok((true, 4096, 512)));
        assert_eq!(shape(512 * 512 + 1), Ok((true, 8192, 257)));
        assert_eq!(shape(8192 * 8192), Ok((true, 65536, 8192)));
    }

    #[test]
    fn oversized_lists_are_refused() {
        assert_eq!(shape(8192 * 8192 + 1), Err(EINVAL));
    }

    #[test]
    fn the_largest_fast_registration_has_one_level() {
        assert_eq!(
            shape(crate::mr::MAX_FAST_PAGES as usize),
            Ok((false, 65536, 1))
        );
    }
}
