// SPDX-License-Identifier: GPL-2.0-only

//! Runtime values that describe an [`IltLayout`] to the blocks that use context memory.

use core::ops::Range;

use qed_hsi::{common::*, reg::*, rt::*};

use super::{contexts::Contexts, layout::*, runtime::Runtime};
use crate::hw::Hw;

/// Each function has this many segments of task contexts; RDMA uses the one of RoCE's number.
const TASK_SEGMENTS: u32 = 4;

/// A segment that holds RDMA tasks (type 1) and starts at the first task line.
const RDMA_SEGMENT: u32 = 1 << CDU_SEG_TYPE_OFFSET_REG_TYPE_SHIFT;

/// Where the timers of a task segment start, in its configuration word.
const TIMERS_TASK_OFFSET_SHIFT: u32 = 30;
/// Where that word names the physical function of a virtual one.
const TIMERS_PARENT_SHIFT: u32 = 25;

/// Tells the engine's context distribution unit (CDU) how contexts fill a page.
pub(super) fn engine(runtime: &mut Runtime) {
    runtime.set(
        CDU_REG_CID_ADDR_PARAMS_RT_OFFSET,
        (CONNECTION_SIZE << CDU_REG_CID_ADDR_PARAMS_CONTEXT_SIZE_SHIFT)
            | ((LINE_SIZE % CONNECTION_SIZE) << CDU_REG_CID_ADDR_PARAMS_BLOCK_WASTE_SHIFT)
            | (CONNECTIONS_PER_LINE << CDU_REG_CID_ADDR_PARAMS_NCIB_SHIFT),
    );
    for (index, size) in [
        (CDU_REG_SEGMENT0_PARAMS_RT_OFFSET, STORAGE_TASK_SIZE),
        (CDU_REG_SEGMENT1_PARAMS_RT_OFFSET, TASK_SIZE),
    ] {
        // The two registers are alike, and count sizes in units of 8 bytes.
        runtime.set(
            index,
            ((size / 8) << CDU_REG_SEGMENT0_PARAMS_T0_TID_SIZE_SHIFT)
                | ((LINE_SIZE % size / 8) << CDU_REG_SEGMENT0_PARAMS_T0_TID_BLOCK_WASTE_SHIFT)
                | ((LINE_SIZE / size) << CDU_REG_SEGMENT0_PARAMS_T0_NUM_TIDS_IN_BLOCK_SHIFT),
        );
    }
}

pub(super) fn function(runtime: &mut Runtime, hw: &Hw, contexts: &Contexts) {
    let layout = &contexts.layout;
    doorbell_ranges(runtime, layout);
    if layout.tasks != 0 {
        runtime.set(CDU_REG_PF_SEG2_TYPE_OFFSET_RT_OFFSET, RDMA_SEGMENT);
        runtime.set(CDU_REG_PF_FL_SEG2_TYPE_OFFSET_RT_OFFSET, RDMA_SEGMENT);
    }
    ilt_bounds(runtime, &layout.lines);
    ilt_shares(runtime, &layout.lines);
    if !layout.vfs.is_empty() {
        runtime.set(PSWRQ2_REG_VF_BASE_RT_OFFSET, layout.vfs.start);
        runtime.set(PSWRQ2_REG_VF_LAST_ILT_RT_OFFSET, layout.vfs.end);
    }
    contexts.for_each_entry(|line, entry| {
        runtime.set_wide(PSWRQ2_REG_ILT_MEMORY_RT_OFFSET, line, entry);
    });
    searcher(runtime, contexts);
    timers(runtime, hw, layout);
}

/// Where each protocol's ids end, by which the doorbell block tells a doorbell's protocol.
fn doorbell_ranges(runtime: &mut Runtime, layout: &IltLayout) {
    for protocol in 0..NUM_OF_CONNECTION_TYPES as u8 {
        let vf_end = if protocol < PROTOCOLID_ETH {
            0
        } else {
            VF_CIDS
        };
        for (base, end) in [
            (DORQ_REG_PF_MAX_ICID_0_RT_OFFSET, layout.cid_end(protocol)),
            (DORQ_REG_VF_MAX_ICID_0_RT_OFFSET, vf_end),
        ] {
            runtime.set(base + u32::from(protocol), end / CID_STEP);
        }
    }
}

/// The first and last line and the page size of each client of the ILT.
fn ilt_bounds(runtime: &mut Runtime, lines: &Lines) {
    let mut client = |lines: &Range<u32>, first: u32, page_size: u32| {
        if !lines.is_empty() {
            runtime.set(first, lines.start);
            // Each client's entry for its last line follows that for its first.
            runtime.set(first + 1, lines.end - 1);
            runtime.set(
                page_size,
                LINE_SIZE.ilog2() - PXP_ILT_PAGE_SIZE_NUM_BITS_MIN,
            );
        }
    };
    client(
        &(lines.connections.start..lines.vf_connections.end),
        PSWRQ2_REG_CDUC_FIRST_ILT_RT_OFFSET,
        PSWRQ2_REG_CDUC_P_SIZE_RT_OFFSET,
    );
    client(
        &lines.tasks,
        PSWRQ2_REG_CDUT_FIRST_ILT_RT_OFFSET,
        PSWRQ2_REG_CDUT_P_SIZE_RT_OFFSET,
    );
    client(
        &lines.queues,
        PSWRQ2_REG_QM_FIRST_ILT_RT_OFFSET,
        PSWRQ2_REG_QM_P_SIZE_RT_OFFSET,
    );
    client(
        &lines.searcher,
        PSWRQ2_REG_SRC_FIRST_ILT_RT_OFFSET,
        PSWRQ2_REG_SRC_P_SIZE_RT_OFFSET,
    );
    client(
        &lines.timers,
        PSWRQ2_REG_TM_FIRST_ILT_RT_OFFSET,
        PSWRQ2_REG_TM_P_SIZE_RT_OFFSET,
    );
    client(
        &lines.srqs,
        PSWRQ2_REG_TSDM_FIRST_ILT_RT_OFFSET,
        PSWRQ2_REG_TSDM_P_SIZE_RT_OFFSET,
    );
}

/// How many lines the function has, and each virtual function after it, in the clients that both
/// can use.
fn ilt_shares(runtime: &mut Runtime, lines: &Lines) {
    let mut client = |pf_lines: usize, vf_lines: usize, [unit, pf, vf]: [u32; 3]| {
        if pf_lines != 0 {
            runtime.set(unit, (LINE_SIZE / PXP_ILT_BLOCK_FACTOR_MULTIPLIER).ilog2());
            runtime.set(pf, pf_lines as u32);
            runtime.set(vf, vf_lines as u32);
        }
    };
    client(
        lines.connections.len(),
        LINES_PER_VF as usize,
        [
            PSWRQ2_REG_CDUC_BLOCKS_FACTOR_RT_OFFSET,
            PSWRQ2_REG_CDUC_NUMBER_OF_PF_BLOCKS_RT_OFFSET,
            PSWRQ2_REG_CDUC_VF_BLOCKS_RT_OFFSET,
        ],
    );
    if !lines.tasks.is_empty() {
        // Counted from line 0 of the table, not from the first task line. That is the C driver's
        // value, and it only says where the lines of virtual functions would begin.
        client(
            lines.tasks.end as usize,
            0,
            [
                PSWRQ2_REG_CDUT_BLOCKS_FACTOR_RT_OFFSET,
                PSWRQ2_REG_CDUT_NUMBER_OF_PF_BLOCKS_RT_OFFSET,
                PSWRQ2_REG_CDUT_VF_BLOCKS_RT_OFFSET,
            ],
        );
    }
    client(
        lines.timers.len(),
        0,
        [
            PSWRQ2_REG_TM_BLOCKS_FACTOR_RT_OFFSET,
            PSWRQ2_REG_TM_NUMBER_OF_PF_BLOCKS_RT_OFFSET,
            PSWRQ2_REG_TM_VF_BLOCKS_RT_OFFSET,
        ],
    );
}

fn searcher(runtime: &mut Runtime, contexts: &Contexts) {
    let (layout, Some(list)) = (&contexts.layout, &contexts.searcher) else {
        return;
    };
    runtime.set(SRC_REG_COUNTFREE_RT_OFFSET, layout.searcher_entries());
    runtime.set(
        SRC_REG_NUMBER_HASH_BITS_RT_OFFSET,
        layout.searcher_buckets().trailing_zeros(),
    );
    runtime.set_wide(SRC_REG_FIRSTFREE_RT_OFFSET, 0, list.first.get());
    runtime.set_wide(SRC_REG_LASTFREE_RT_OFFSET, 0, list.last.get());
}

/// Connections have timers; tasks have none.
fn timers(runtime: &mut Runtime, hw: &Hw, layout: &IltLayout) {
    let count = u64::from(layout.timer_count());
    // In both tables the virtual functions come first.
    let (vfs, pf) = (hw.chip.limits().vfs, u32::from(hw.id.pf));
    for vf in layout.vfs.clone() {
        for table in [
            TM_REG_CONFIG_CONN_MEM_RT_OFFSET,
            TM_REG_CONFIG_TASK_MEM_RT_OFFSET,
        ] {
            runtime.set_wide(table, vf, u64::from(pf) << TIMERS_PARENT_SHIFT);
        }
    }
    runtime.set_wide(TM_REG_CONFIG_CONN_MEM_RT_OFFSET, vfs + pf, count);
    runtime.set(TM_REG_PF_ENABLE_CONN_RT_OFFSET, (count != 0).into());
    for segment in 0..TASK_SEGMENTS {
        runtime.set_wide(
            TM_REG_CONFIG_TASK_MEM_RT_OFFSET,
            vfs + pf * TASK_SEGMENTS + segment,
            count << TIMERS_TASK_OFFSET_SHIFT,
        );
    }
    runtime.set(TM_REG_PF_ENABLE_TASK_RT_OFFSET, 0);
}
