// SPDX-License-Identifier: GPL-2.0-only

//! The TCP window of an iWARP connection, and the segments that the firmware hands over.

use super::{ramrods::TcpWindow, receive_window, segments::segment};
use crate::{hw::Chip, ll2::Frame};
use kernel::prelude::*;
use qed_hsi::iwarp::*;

#[kunit_tests(qed_iwarp_tcp)]
mod suite {
    use super::*;

    #[test]
    fn the_window_fits_sixteen_bits() {
        let parts = |kib: u32| TcpWindow::new(kib * 1024);
        assert_eq!((parts(150).size, parts(150).scale), (38400, 2));
        assert_eq!((parts(90).size, parts(90).scale), (46080, 1));
    }

    #[test]
    fn a_port_of_four_has_a_smaller_window() {
        let kib = |chip, ports| receive_window(chip, ports) / 1024;
        assert_eq!([1, 2, 4].map(|ports| kib(Chip::Ah, ports)), [150, 150, 90]);
        assert_eq!([1, 2, 4].map(|ports| kib(Chip::Bb, ports)), [200, 200, 100]);
    }

    #[test]
    fn offsets_outside_a_segment_are_refused() {
        let frame = Frame {
            buffer: 0,
            offset: 2,
            length: 100,
            damaged: false,
            opaque: [0; 8],
        };
        let data_length = |tcp_payload_offset, first: u16| {
            let about = UnalignedOpaqueData {
                tcp_payload_offset,
                first_mpa_offset: first.into(),
                ..Default::default()
            };
            segment(&frame, &about).map(|segment| segment.data.length)
        };
        assert_eq!(data_length(54, 6), Some(40));
        assert_eq!(data_length(101, 0), None);
        assert_eq!(data_length(54, 47), None);
        assert_eq!(data_length(54, u16::MAX), None);
    }
}
