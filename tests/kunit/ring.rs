// SPDX-License-Identifier: GPL-2.0-only

//! Ring arithmetic.

use kernel::prelude::*;

use super::*;

fn ring(entry_bytes: usize, entries: usize, paging: Paging) -> Result<Geometry> {
    Geometry::new(entry_bytes, entries, paging).ok_or(EINVAL)
}

fn after(ring: &Geometry, entries: usize) -> Cursor {
    (0..entries).fold(Cursor::default(), |cursor, _| ring.next(cursor))
}

#[cfg_attr(not(test), kunit_tests(qed_ring))]
mod suite {
    use super::*;

    #[test]
    fn a_ring_is_made_of_whole_pages() -> Result {
        let shape = |ring: Geometry| (ring.pages(), ring.capacity());
        assert_eq!(shape(ring(16, 0, Paging::Pbl)?), (1, 256));
        assert_eq!(shape(ring(16, 256, Paging::Pbl)?), (1, 256));
        assert_eq!(shape(ring(16, 257, Paging::Pbl)?), (2, 512));
        assert_eq!(shape(ring(8, 511, Paging::Linked)?), (2, 1020));
        assert_eq!(shape(ring(32, 1, Paging::Linked)?), (1, 127));
        Ok(())
    }

    #[test]
    fn a_ring_that_16_bits_cannot_index_is_refused() {
        assert!(ring(16, 255 * 256, Paging::Pbl).is_ok());
        assert!(ring(16, 255 * 256 + 1, Paging::Pbl).is_err());
        assert!(ring(16, usize::MAX, Paging::Pbl).is_err());
        for entry_bytes in [0, 24, 8192] {
            assert!(ring(entry_bytes, 1, Paging::Pbl).is_err());
        }
    }

    #[test]
    fn the_index_passes_a_link_with_the_entry_behind_it() -> Result {
        let ring = ring(8, 1020, Paging::Linked)?;
        assert_eq!(ring.link_offset(), 4080);
        assert_eq!(ring.locate(after(&ring, 509)), (0, 4072));
        assert_eq!(ring.locate(after(&ring, 510)), (1, 0));
        assert_eq!(after(&ring, 510).index(), 510);
        assert_eq!(after(&ring, 511).index(), 513);
        assert_eq!(ring.locate(after(&ring, 1020)), (0, 0));
        assert_eq!(after(&ring, 1021).index(), 1025);
        Ok(())
    }

    #[test]
    fn slot_and_index_wrap_independently() -> Result {
        let ring = ring(16, 3 * 256, Paging::Pbl)?;
        let cursor = after(&ring, 65_536 + 5);
        assert_eq!((cursor.index(), cursor.slot()), (5, 261));
        assert_eq!(ring.locate(cursor), (1, 80));
        Ok(())
    }

    #[test]
    fn links_take_no_room_from_the_count_of_free_entries() -> Result {
        let ring = ring(8, 1020, Paging::Linked)?;
        // The index wraps between these.
        let consumer = after(&ring, 65_000);
        assert_eq!(ring.free(consumer, consumer), 1020);
        assert_eq!(ring.free(after(&ring, 66_019), consumer), 1);
        assert_eq!(ring.free(after(&ring, 66_020), consumer), 0);
        Ok(())
    }

    #[test]
    fn an_index_that_the_device_cannot_have_reached_is_refused() -> Result {
        let ring = ring(16, 256, Paging::Pbl)?;
        let consumer = after(&ring, 65_530);
        assert_eq!(ring.pending(consumer, 65_530), Some(0));
        assert_eq!(ring.pending(consumer, 250), Some(256));
        assert_eq!(ring.pending(consumer, 251), None);
        assert_eq!(ring.pending(consumer, 65_529), None);
        Ok(())
    }
}
