// SPDX-License-Identifier: GPL-2.0-only

//! Fitting a function into small grants of ILT lines and PQs. The usual grants are compared with
//! the C driver instead.

use kernel::prelude::*;

use super::{
    layout::*,
    pqs::{PqKind, Pqs},
};
use crate::mcp::Personality;

fn roce(lines: u32, pqs: u32) -> Result<IltLayout, Shortage> {
    IltLayout::new(
        Personality::Roce,
        1,
        100..100 + lines,
        8..8 + pqs,
        0..0,
        0..0,
        256,
    )
}

fn limited(pqs: u32, limiters: u32) -> Result<Pqs, u32> {
    Pqs::new(Personality::Roce, 1, 8..8 + pqs, 40..40 + limiters, 0)
}

#[kunit_tests(qed_context_layout)]
mod suite {
    use super::*;

    #[test]
    fn memory_regions_give_way_to_a_small_table() -> Result {
        let roomy = roce(2000, 16).map_err(|_| EINVAL)?;
        let needed = roomy.lines.all().len() as u32;
        assert_eq!(roce(needed, 16).map_err(|_| EINVAL)?.tasks, roomy.tasks);

        let tight = roce(needed - 10, 16).map_err(|_| EINVAL)?;
        assert_eq!(tight.tasks, roomy.tasks - 10 * TASKS_PER_LINE);
        assert!(tight.lines.all().end <= 100 + needed - 10);
        Ok(())
    }

    #[test]
    fn too_small_a_table_is_named() {
        for lines in [0, 300] {
            let shortage = roce(lines, 16).err();
            assert!(matches!(
                shortage,
                Some(Shortage { of: "ILT lines", needed, granted }) if granted == lines && needed > 300
            ));
        }
    }

    #[test]
    fn rate_limited_queues_are_the_largest_power_of_two_that_fits() {
        let count = |pqs, limiters| limited(pqs, limiters).map(|queues| queues.limiters().len());
        assert_eq!(count(64, 15), Ok(8));
        assert_eq!(count(64, 1), Ok(1));
        assert_eq!(count(12, 15), Ok(4));
        assert_eq!(count(400, 200), Ok(64));
        assert_eq!(count(5, 15), Err(6));
    }

    #[test]
    fn traffic_classes_share_a_queue_when_queues_are_short() -> Result {
        let roomy = roce(2000, 13).map_err(|_| EINVAL)?.queues;
        assert_eq!(roomy.number(PqKind::Offload(3)), 0x200 + 8 + 8);
        assert_eq!(roomy.number(PqKind::LowLatency(3)), 0x200 + 8 + 12);

        let tight = roce(2000, 12).map_err(|_| EINVAL)?.queues;
        assert_eq!(tight.number(PqKind::Offload(3)), 0x200 + 8 + 5);
        assert_eq!(tight.number(PqKind::LowLatency(3)), 0x200 + 8 + 6);

        assert!(matches!(
            roce(2000, 6),
            Err(Shortage {
                needed: 7,
                granted: 6,
                ..
            })
        ));
        Ok(())
    }
}
