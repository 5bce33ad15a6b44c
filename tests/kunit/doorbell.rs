// SPDX-License-Identifier: GPL-2.0-only

//! Where the doorbells are in a DPI.

use super::Kind;
use kernel::prelude::*;

#[kunit_tests(qedr_doorbell)]
mod suite {
    use super::*;

    #[test]
    fn each_doorbell_has_its_offset() {
        assert_eq!(Kind::Send.offset(), 0x210);
        assert_eq!(Kind::Completion.offset(), 0x260);
    }
}
