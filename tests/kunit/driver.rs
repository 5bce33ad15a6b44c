// SPDX-License-Identifier: GPL-2.0-only

//! How the FastLinQ devices that the model cannot show are refused.

use super::Binding;
use kbase::pci::Driver as _;
use kernel::{pci::Vendor, prelude::*};

#[kunit_tests(qed_rs_driver)]
mod suite {
    use super::*;

    #[test]
    fn a_refusal_names_its_cause() {
        let describe = Binding::describe_unknown;
        assert!(describe(Vendor::QLOGIC, 0x8090).contains("virtual function"));
        assert!(!describe(Vendor::INTEL, 0x1664).contains("virtual function"));
    }
}
