// SPDX-License-Identifier: GPL-2.0-only

//! Doorbells, ramrods, events, interrupts and attentions.

use qed_hsi::common::*;
use qed_hsi::rdma::RDMA_RAMROD_CREATE_CQ;
use qed_hsi::reg::*;
use qed_hsi::spq::*;
use qed_model::grc::Storm;
use qed_model::mcp::shmem::LINK_STATUS;

use crate::rig::*;

#[test]
fn bad_doorbells_and_ramrods_are_named() {
    let cases: [Case; 9] = [
        (|rig| rig.ring(32, 0), "cid-range"),
        (|rig| rig.ring(0, 1 << 16), "doorbell-format"),
        (
            |rig| rig.function.doorbell_bar_write(0, &[0; 2]),
            "access-size",
        ),
        (|rig| rig.ring(0, (300 << 16) | 0x108c), "spq-overrun"),
        (|rig| rig.run(&[Step::Start]), "function-state"),
        (
            |rig| rig.ramrod(PROTOCOLID_COMMON, COMMON_RAMROD_VF_START, 0, &()),
            "unsupported",
        ),
        (
            |rig| rig.ramrod(PROTOCOLID_ROCE, RDMA_RAMROD_CREATE_CQ, 99, &()),
            "cid-range",
        ),
        (|rig| _ = rig.function.chip.task_context(1), "ilt"),
        (
            |rig| rig.igu_command(IGU_CMD_ATTN_BIT_CLR_UPPER, !0x100),
            "attention-order",
        ),
    ];
    for (act, rule) in cases {
        let mut rig = Rig::loaded();
        act(&mut rig);
        rig.expect(&[rule]);
    }
    let mut rig = Rig::prepared();
    rig.empty_ramrod();
    rig.expect(&["function-state"]);
}

#[test]
fn a_replayed_doorbell_runs_nothing_twice() {
    let mut rig = Rig::loaded();
    rig.empty_ramrod();
    rig.ring(0, (1 << 16) | 0x108c);
    rig.ring(0, (2 << 16) | 0x108c);
    assert_eq!(rig.events(), 2);
    rig.expect(&[]);
}

#[test]
fn the_event_queue_wraps_but_never_overruns() {
    let mut rig = Rig::loaded();
    (0..255).for_each(|_| rig.empty_ramrod());
    rig.write(Storm::U.ram(0), 1);
    rig.empty_ramrod();
    assert_eq!((rig.events(), rig.last_event().echo.get()), (257, 256));
    rig.expect(&[]);
    rig.empty_ramrod();
    rig.expect(&["eq-overrun"]);
}

#[test]
fn an_interrupt_masks_until_it_is_acknowledged() {
    let mut rig = Rig::loaded();
    let acknowledge = |rig: &mut Rig, index: u32| {
        let update = IGU_PROD_CONS_UPDATE_UPDATE_FLAG.flag(true);
        rig.igu_command(IGU_CMD_INT_ACK_BASE + STATUS_BLOCK, index | update);
        rig.counter("interrupts")
    };
    // The link's attention has been seen.
    let attention = IGU_PROD_CONS_UPDATE_SEGMENT_ACCESS.flag(true)
        | IGU_PROD_CONS_UPDATE_ENABLE_INT.val(IGU_INT_NOP.into());
    assert_eq!(acknowledge(&mut rig, 1 | attention), 1);
    rig.empty_ramrod();
    assert_eq!(rig.counter("interrupts"), 1);
    assert_eq!(acknowledge(&mut rig, 1), 2);
    assert_eq!(acknowledge(&mut rig, 2), 2);
}

fn lines(rig: &Rig) -> [u32; 2] {
    rig.peek(rig.attention_block)
}

fn answer_mfw(rig: &mut Rig) {
    assert_eq!(lines(rig), [0x100, 0]);
    rig.igu_command(IGU_CMD_ATTN_BIT_SET_UPPER, 0x100);
    assert_eq!(lines(rig), [0x100, 0]);
    rig.write(MISC_REG_AEU_GENERAL_ATTN_0, 0);
    assert_eq!(lines(rig), [0, 0x100]);
    rig.igu_command(IGU_CMD_ATTN_BIT_CLR_UPPER, !0x100);
}

#[test]
fn a_link_change_waits_for_the_attention_before_it() {
    let mut rig = Rig::loaded();
    assert_eq!(rig.read(LINK_STATUS), 0x11);
    rig.set("link=down");
    assert_eq!((rig.read(LINK_STATUS), rig.counter("attentions")), (0, 1));
    answer_mfw(&mut rig);
    answer_mfw(&mut rig);
    assert_eq!(rig.counter("attentions"), 2);
    rig.expect(&[]);
}

#[test]
fn doorbells_are_lost_until_an_overflow_is_cleared() {
    let mut rig = Rig::loaded();
    answer_mfw(&mut rig);
    rig.set("attention=doorbell");
    assert_eq!(lines(&rig), [1, 0]);
    assert_eq!(rig.read(MISC_REG_AEU_AFTER_INVERT_1_IGU + 4 * 5), 1 << 27);
    rig.empty_ramrod();
    assert_eq!(rig.events(), 1);
    rig.write(DORQ_REG_PF_OVFL_STICKY, 0);
    rig.ring(0, (2 << 16) | 0x108c);
    assert_eq!(rig.events(), 2);
}

#[test]
fn a_ramrod_without_data_must_point_at_zeros() {
    let mut rig = Rig::loaded();
    rig.ramrod(PROTOCOLID_COMMON, COMMON_RAMROD_PF_STOP, 0, &[1u8; 64]);
    rig.expect(&["ramrod-data"]);
}
