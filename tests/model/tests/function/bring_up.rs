// SPDX-License-Identifier: GPL-2.0-only

//! The rules from the first register access to `LOAD_DONE`, and of unloading.

use qed_hsi::common::*;
use qed_hsi::mfw::*;
use qed_hsi::reg::*;
use qed_model::context::IltClient;
use qed_model::mcp::shmem::MAILBOX;
use qed_model::memory::Rights;
use qed_model::pci;

use crate::firmware::*;
use crate::rig::{Step::*, *};

fn load_without(setting: &str, skipped: &[Step]) -> Rig {
    let mut rig = Rig::new();
    rig.set(setting);
    let mut steps = [&PREPARATION[..], &[Start]].concat();
    steps.retain(|step| !skipped.contains(step));
    rig.run(&steps);
    rig
}

#[test]
fn each_skipped_step_is_named() {
    for (step, rule) in [
        (BusMaster, "dma-disabled"),
        (Request, "handshake"),
        (EnableMaster, "dma-disabled"),
        (Poll, "init-poll"),
        (AfterPoll, "dmae-early"),
        (Code, "init-ops"),
        (PortPhase, "init-ops"),
        (FunctionPhase, "doorbell-disabled"),
        (Ilt, "ilt"),
        (QueueMap, "physical-queue"),
        (Overlay, "overlay"),
        (Cleanup, "status-block"),
        (StatusBlock, "status-block"),
        (Attentions, "attention-setup"),
        (Context, "spq-context"),
    ] {
        let rig = load_without("load=engine", &[step]);
        assert_eq!(
            rig.function.chip.violations.take_rules().first(),
            Some(&rule),
            "{step:?}"
        );
    }
}

#[test]
fn a_start_that_breaks_a_rule_is_not_answered() {
    assert_eq!(load_without("load=engine", &[PortPhase]).events(), 0);
    assert_eq!(load_without("load=engine", &[]).events(), 1);
}

#[test]
fn short_loads_run_only_their_phases_after_a_final_cleanup() {
    let engine = [Begin, Poll, AfterPoll, Code];
    let above = [&engine[..], &[PortPhase]].concat();
    load_without("load=port", &engine).expect(&[]);
    load_without("load=function", &above).expect(&[]);
    load_without("load=function", &engine).expect(&["init-phase"]);
    load_without("load=port", &[]).expect(&["init-phase"]);
    load_without("load=function", &[&above[..], &[FinalCleanup]].concat())
        .expect(&["final-cleanup"]);
}

#[test]
fn only_a_boot_rom_may_be_driven_out() {
    let forced = LoadReqStc {
        fw_ver: VERSION,
        misc0: LOAD_REQ_FORCE.val(LOAD_REQ_FORCE_ALL),
        ..Default::default()
    };
    for (occupant, response, rules) in [
        ("boot-rom", FW_MSG_CODE_DRV_LOAD_ENGINE, &[][..]),
        (
            "old-driver",
            FW_MSG_CODE_DRV_LOAD_REFUSED_REJECT,
            &["handshake"],
        ),
    ] {
        let mut rig = Rig::new();
        rig.set("load=function");
        rig.set(&format!("occupant={occupant}"));
        let refusal = FW_MSG_CODE_DRV_LOAD_REFUSED_REQUIRES_FORCE;
        assert_eq!(rig.request_load(VERSION), Some(refusal));
        assert_eq!(
            rig.command(DRV_MSG_CODE_LOAD_REQ, 0, &forced),
            Some(response)
        );
        rig.expect(rules);
    }
}

#[test]
fn storm_code_must_be_the_files() {
    let mut rig = Rig::new();
    rig.run(&[BusMaster, Request, EnableMaster, Begin, Poll, AfterPoll]);
    rig.dmae(STORM_CODE, &[1u32, 2, 7, 4]);
    rig.expect(&["storm-code"]);
}

#[test]
fn a_polled_block_is_busy_at_first() {
    let mut rig = Rig::new();
    rig.run(&[Request, Begin]);
    assert_eq!([(); 3].map(|()| rig.read(POLLED_REGISTER)), [0, 0, 1]);
}

#[test]
fn an_earlier_load_hides_nothing() {
    let mut rig = Rig::loaded();
    rig.unload();
    rig.run(
        &PREPARATION
            .into_iter()
            .filter(|&step| step != QueueMap)
            .collect::<Vec<_>>(),
    );
    rig.expect(&[]);
    rig.run(&[Start]);
    rig.expect(&["physical-queue"]);
}

#[test]
fn pf_start_checks_what_it_finds() {
    let cases: [Case; 10] = [
        (
            |rig| rig.start_data.hsi_fp_ver.minor_ver_arr[0] = 10,
            "pf-start",
        ),
        (|rig| rig.start_data.consolid_q_num_pages = 0, "pf-start"),
        (|rig| rig.start_data.personality = 0, "pf-start"),
        (|rig| rig.write(QM_REG_PF_EN, 0), "pf-start"),
        (|rig| rig.start_data.event_ring_sb_id.set(0), "id-range"),
        (
            |rig| rig.start_data.event_ring_num_pages = 2,
            "dma-unmapped",
        ),
        (|rig| rig.poke(rig.overlay, &0u8), "overlay"),
        (
            |rig| rig.write(IltClient::Timers.first_line_register() + 4, 1),
            "ilt",
        ),
        (
            |rig| rig.dmae(PSWRQ2_REG_ILT_MEMORY + 8 * (FIRST_LINE + 1), &0u64),
            "ilt",
        ),
        (
            |rig| rig.write(IGU_REG_PF_CONFIGURATION, 0x9),
            "interrupts-disabled",
        ),
    ];
    for (tamper, rule) in cases {
        let mut rig = Rig::prepared();
        tamper(&mut rig);
        rig.run(&[Start]);
        rig.expect(&[rule]);
    }
}

#[test]
fn bad_accesses_are_named() {
    let cases: [Case; 9] = [
        (|rig| rig.bar_write(2 * FIRST_PTT, 1), "window"),
        (
            |rig| rig.bar_write(PXP_EXTERNAL_BAR_GLOBAL_WINDOW_START, 1),
            "window",
        ),
        (
            |rig| rig.function.register_bar_write(FIRST_PTT, &[1, 0]),
            "access-size",
        ),
        (|rig| rig.write(PSWRQ2_REG_ILT_MEMORY, 1), "wide-bus"),
        (
            |rig| rig.dmae(CAU_REG_PI_MEMORY, &[0u32; 0x2001]),
            "dmae-command",
        ),
        (|rig| rig.dmae(u32::MAX, &0u32), "dmae-command"),
        (
            |rig| rig.dmae_from(0x1000, CAU_REG_PI_MEMORY, 1),
            "dma-unmapped",
        ),
        (|rig| rig.dmae(CAU_REG_SB_ADDR_MEMORY, &1u64), "id-range"),
        (
            |rig| {
                let ram = vm_memory::MmapRegion::new(4096).unwrap().into();
                rig.function
                    .chip
                    .memory
                    .map(0x1000, 4096, Rights::WRITE, ram, 0);
                rig.dmae_from(0x1000, CAU_REG_PI_MEMORY, 1);
            },
            "dma-direction",
        ),
    ];
    for (access, rule) in cases {
        let mut rig = Rig::loaded();
        access(&mut rig);
        rig.expect(&[rule]);
    }
}

#[test]
fn a_write_as_another_function_does_not_count() {
    let mut rig = Rig::loaded();
    rig.bar_write(
        4,
        (u32::from(PXP_PRETEND_CMD_PRETEND_FUNCTION.flag(true)) << 16) | 1,
    );
    rig.write(QM_REG_PF_EN, 7);
    assert_eq!(rig.read(QM_REG_PF_EN), 7);
    rig.bar_write(4, 0);
    assert_eq!(rig.read(QM_REG_PF_EN), 1);
}

#[test]
fn the_handshake_keeps_its_order() {
    let mut rig = Rig::new();
    rig.run(&[Done]);
    rig.expect(&["handshake"]);
    assert_eq!(
        rig.request_load(VERSION + 0x100),
        Some(FW_MSG_CODE_DRV_LOAD_REFUSED_REJECT)
    );
    rig.expect(&["firmware-version"]);

    let mut rig = Rig::loaded();
    assert_eq!(
        rig.request_load(VERSION),
        Some(FW_MSG_CODE_DRV_LOAD_REFUSED_REJECT)
    );
    rig.expect(&["handshake"]);
    let last = rig.read(MAILBOX);
    rig.write(MAILBOX, last);
    rig.expect(&["mailbox-sequence"]);
    rig.command(DRV_MSG_CODE_UNLOAD_REQ, 0, &());
    rig.command(DRV_MSG_CODE_UNLOAD_DONE, 0, &());
    rig.expect(&["handshake"]);
}

#[test]
fn shares_are_set_under_the_lock_and_do_not_start_at_zero() {
    let mut rig = Rig::new();
    let lock = |opcode| 31 | RESOURCE_CMD_REQ_OPCODE.val(opcode);
    rig.command(DRV_MSG_SET_RESOURCE_VALUE_MSG, 0, &RESOURCE_CQS_E);
    rig.expect(&["resource-lock"]);
    rig.command(DRV_MSG_CODE_RESOURCE_CMD, lock(RESOURCE_OPCODE_REQ), &());
    rig.command(DRV_MSG_SET_RESOURCE_VALUE_MSG, 0, &RESOURCE_CQS_E);
    let info: ResourceInfo = rig.function.chip.grc.load(MAILBOX + 0x18);
    assert_eq!((info.offset, info.size), (20, 16));
    rig.run(&[Request]);
    rig.expect(&["resource-lock"]);
    rig.command(
        DRV_MSG_CODE_RESOURCE_CMD,
        lock(RESOURCE_OPCODE_RELEASE),
        &(),
    );
    assert_eq!(rig.request_load(VERSION), Some(FW_MSG_CODE_DRV_LOAD_ENGINE));
}

#[test]
fn the_overlay_stays_until_pf_stop() {
    let mut rig = Rig::loaded();
    rig.function.chip.memory.unmap(rig.overlay, 4096);
    rig.unload();
    rig.expect(&["dma-unmapped", "handshake"]);
}

#[test]
fn a_function_that_ignores_resets_runs_on() {
    let mut rig = Rig::loaded();
    rig.set("reset=ignored");
    rig.function.config_write(pci::COMMAND, &[0]);
    rig.function.config_write(
        pci::DEVICE_CONTROL,
        &pci::DEVICE_CONTROL_RESET.to_le_bytes(),
    );
    rig.empty_ramrod();
    rig.expect(&[]);
    assert_eq!(rig.counter("ramrods"), 2);
}

#[test]
fn a_reset_stops_the_function_and_allows_a_new_load() {
    let mut rig = Rig::loaded();
    rig.function.config_write(
        pci::DEVICE_CONTROL,
        &pci::DEVICE_CONTROL_RESET.to_le_bytes(),
    );
    rig.empty_ramrod();
    rig.run(&PREPARATION);
    assert_eq!(rig.counter("ramrods"), 1);
    rig.run(&[Start, Done]);
    rig.unload();
    rig.expect(&[]);
    assert_eq!(rig.counter("ramrods"), 3);
}
