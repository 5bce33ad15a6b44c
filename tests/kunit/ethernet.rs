// SPDX-License-Identifier: GPL-2.0-only

//! The Ethernet filters, descriptors and counters.

use super::{
    filter::{multicast_bin, Filter},
    rx::verified_checksums,
    tx::packet_data,
};
use crate::{counters::Totals, function::clock::drift_steps};
use kernel::prelude::*;
use knet::{Mac, Packet};

/// The bins are the top byte, reversed, of the kernel's `crc32c(0, address + two zeros)`.
const GROUPS: [(Mac, u8); 4] = [
    ([0x33, 0x33, 0x00, 0x00, 0x00, 0x01], 119),
    ([0x01, 0x00, 0x5e, 0x00, 0x00, 0x01], 212),
    ([0x33, 0x33, 0xff, 0x12, 0x34, 0x56], 100),
    ([0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e], 57),
];

#[kunit_tests(qed_rs_ethernet)]
mod suite {
    use super::*;

    #[test]
    fn groups_fall_in_the_bins_of_the_reflected_crc() {
        for (group, bin) in GROUPS {
            assert_eq!(multicast_bin(group), bin);
        }
    }

    #[test]
    fn each_group_sets_its_own_bit() {
        let filter = Filter::new(false, false, GROUPS.into_iter().map(|(group, _)| group));
        let bits: u32 = filter.bins.iter().map(|word| word.count_ones()).sum();
        assert_eq!(bits, 4);
        for (_, bin) in GROUPS {
            let word = filter.bins.get(usize::from(bin / 32));
            assert!(word.is_some_and(|word| (word >> (bin % 32)) & 1 == 1));
        }
    }

    #[test]
    fn promiscuous_mode_takes_multicasts_too() {
        let modes = |promiscuous, all_multicast| {
            let filter = Filter::new(promiscuous, all_multicast, core::iter::empty());
            (filter.rx_mode(), filter.tx_mode())
        };
        assert_eq!(modes(false, false), (0x20, 0x10));
        assert_eq!(modes(false, true), (0x30, 0x18));
        assert_eq!(modes(true, false), (0x34, 0x1a));
    }

    #[test]
    fn any_doubt_leaves_the_checksum_to_the_stack() {
        const CALCULATED: u16 = 1 << 6;
        assert_eq!(verified_checksums(CALCULATED, 0), 1);
        assert_eq!(verified_checksums(0, 0), 0);
        for doubt in [4, 9, 10, 13, 15] {
            assert_eq!(verified_checksums(CALCULATED | (1 << doubt), 0), 0);
        }
    }

    #[test]
    fn a_tunnel_adds_a_checksum_unless_it_is_plain_gre() {
        const TUNNELLED: u16 = (1 << 6) | (1 << 11);
        const OUTER_CALCULATED: u16 = 1 << 14;
        let (gre, vxlan, fragment) = (2, 3, 1 << 6);
        assert_eq!(verified_checksums(TUNNELLED, vxlan), 2);
        assert_eq!(verified_checksums(TUNNELLED, gre), 1);
        assert_eq!(verified_checksums(TUNNELLED | OUTER_CALCULATED, gre), 2);
        assert_eq!(verified_checksums(TUNNELLED, vxlan | fragment), 0);
    }

    #[test]
    fn the_drift_is_set_to_within_a_thousandth() {
        for ppb in [1, 17, 999, 25_000, 100_000, 1_000_000] {
            let (step, period) = drift_steps(ppb);
            let micro_ppb = u64::from(step) * 1_000_000_000_000_000 / (16 * u64::from(period) + 8);
            assert!(micro_ppb.abs_diff(u64::from(ppb) * 1_000_000) <= u64::from(ppb) * 1000);
        }
        assert_eq!(drift_steps(0).0, 0);
    }

    #[test]
    fn the_first_descriptor_describes_the_packet() {
        let packet = Packet {
            len: 9614,
            segments: 3,
            vlan: Some(0x6005),
            checksum: true,
            ..Packet::default()
        };
        assert_eq!(
            packet_data(&packet).as_bytes(),
            [0x05, 0x60, 3, 0x19, 0x38, 0x96]
        );
    }

    #[test]
    fn sums_of_counters_never_go_backwards() {
        let mut totals = Totals::<1>::ZERO;
        totals.restart([100]);
        // A rise; a halted device; a device that is gone; another rise.
        for count in [110, 0, u64::MAX, 115] {
            totals.add([count], u64::MAX);
        }
        assert_eq!(totals.sums, [15]);

        // The next load's counter has 32 bits, and wraps.
        totals.restart([0xffff_fffe]);
        totals.add([3], u32::MAX.into());
        assert_eq!(totals.sums, [20]);
    }
}
