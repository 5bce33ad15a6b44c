// SPDX-License-Identifier: GPL-2.0-only

//! The table of attention sources.

use kernel::prelude::*;

use super::*;

fn is(chip: Chip, (register, bit): (u32, u32), name: &str, kind: Kind) -> bool {
    let source = Source::at(chip, register, bit);
    (source.name, source.kind) == (name, kind)
}

#[kunit_tests(qed_attention_sources)]
mod suite {
    use super::*;

    #[test]
    fn each_register_ends_where_the_chip_has_it() {
        for (register, last) in (0..).zip([31, 31, 31, 31, 31, 31, 31, 29, 3]) {
            assert!(look_up(register, last).is_some());
            assert!(look_up(register, last + 1).is_none());
        }
    }

    #[test]
    fn a_block_has_its_parity_bit_first() {
        assert!(is(Chip::Ah, (5, 26), "DORQ", Kind::Parity));
        assert!(is(Chip::Ah, (5, 27), "DORQ", Kind::Doorbells));
        assert!(is(Chip::Ah, (7, 13), "PSWHST2", Kind::Fatal));
        assert!(is(
            Chip::Ah,
            (3, 3),
            "general attention 35",
            Kind::ResetRequest
        ));
    }

    #[test]
    fn the_chips_differ_in_their_network_blocks() {
        assert!(is(Chip::Ah, (3, 4), "NWS", Kind::Parity));
        assert!(is(Chip::Bb, (3, 4), "CNIG", Kind::Fatal));
    }
}
