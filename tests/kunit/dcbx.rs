// SPDX-License-Identifier: GPL-2.0-only

//! Reading the results of DCBX.

use kernel::prelude::*;
use qed_hsi::mfw::*;

use super::dcbx::{AppPriority, DcbxResults};

const ROCE_V2_ON_3: u32 = 0x12b7_3108;
const DEFAULT_ON_1: u32 = 0x0000_1002;

/// Priority 1 is in class 7, 3 in class 2, and 5 in class 1.
fn agree(version: u32, count: u32, entries: &[u32]) -> DcbxResults {
    let mut results = DcbxMib {
        flags: version,
        ..Default::default()
    };
    results.features.ets.pri_tc_tbl = [0x0702_0100];
    results.features.app.flags = DCBX_APP_NUM_ENTRIES.val(count);
    for (slot, &entry) in results.features.app.app_pri_tbl.iter_mut().zip(entries) {
        slot.entry = entry;
    }
    DcbxResults::new(&results, 0)
}

fn app(enforced: bool, priority: u8, class: u8) -> AppPriority {
    AppPriority {
        enforced,
        priority,
        class,
    }
}

#[kunit_tests(qed_dcbx)]
mod suite {
    use super::*;

    #[test]
    fn a_protocol_without_an_entry_takes_the_default() {
        let results = agree(DCBX_CONFIG_VERSION_IEEE, 2, &[ROCE_V2_ON_3, DEFAULT_ON_1]);
        assert_eq!(results.roce_v2, app(true, 3, 2));
        assert_eq!(results.roce_v1, app(true, 1, 7));
        assert_eq!(results.ethernet, app(false, 1, 7));
        assert_eq!(results.roce_class, Some(2));
    }

    #[test]
    fn only_ieee_tells_tcp_from_udp() {
        let on_tcp = [0x12b7_2120];
        assert_eq!(agree(DCBX_CONFIG_VERSION_IEEE, 1, &on_tcp).roce_class, None);
        assert_eq!(
            agree(DCBX_CONFIG_VERSION_CEE, 1, &on_tcp).roce_class,
            Some(1)
        );
    }

    #[test]
    fn entries_without_a_priority_or_beyond_the_count_are_passed_over() {
        let entries = [ROCE_V2_ON_3, 0x12b7_3100, 0x12b7_3120];
        let class = |count| agree(DCBX_CONFIG_VERSION_IEEE, count, &entries).roce_class;
        assert_eq!([0, 2, 3, 255].map(class), [None, Some(2), Some(1), Some(1)]);
    }

    #[test]
    fn without_dcbx_all_is_in_class_0() {
        let results = agree(DCBX_CONFIG_VERSION_DISABLED, 0, &[]);
        assert_eq!(results.table.class_of(3), 0);
        assert_eq!(results.roce_v2, app(false, 0, 0));
    }
}
