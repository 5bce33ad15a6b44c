// SPDX-License-Identifier: GPL-2.0-only

//! Settings, the control requests and the trace.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use qed_hsi::common::*;
use qed_hsi::mfw::*;
use qed_hsi::reg::{MISCS_REG_GENERIC_POR_0, PGLUE_B_REG_PF_BAR1_SIZE};
use qed_hsi::spq::*;
use qed_model::trace::Trace;

use crate::rig::*;

#[test]
fn requests_work_as_typed_or_say_what_is_wrong() {
    let mut rig = Rig::loaded();
    for (request, reply) in [
        ("SET  Drop = 2.5 %\r", "ok"),
        ("set ramrod_latency=2 ms", "ok"),
        ("get Ramrods", "ok 1"),
        (
            "set drop=101",
            "error setting 'drop=101': expected a number from 0 to 100",
        ),
        (
            "set link=off",
            "error setting 'link=off': expected one of up, down",
        ),
        ("set link", "error setting 'link': expected KEY=VALUE"),
        (
            "get ramrod",
            "error no counter 'ramrod'; Documentation/model.md lists them",
        ),
        ("help", "error expected 'set KEY=VALUE' or 'get COUNTER'"),
    ] {
        assert_eq!(rig.function.control(request), reply);
    }
    let settings = &rig.function.chip.settings;
    assert_eq!(
        (settings.drop, settings.timing.ramrod_latency),
        (2.5, Duration::from_millis(2))
    );
}

#[test]
fn the_mfw_can_fall_silent_or_restart() {
    let mut rig = Rig::new();
    rig.set("mcp=silent");
    assert_eq!(rig.command(DRV_MSG_CODE_SET_DCBX, 0, &()), None);
    rig.set("mcp=normal");
    assert_eq!(
        rig.command(DRV_MSG_CODE_SET_DCBX, 0, &()),
        Some(FW_MSG_CODE_OK)
    );
    rig.set("mcp=restart");
    rig.run(&[Step::Request]);
    assert_eq!(rig.read(MISCS_REG_GENERIC_POR_0), 2);
}

#[test]
fn a_small_doorbell_bar_is_reported_and_ends_there() {
    let mut rig = Rig::loaded();
    rig.set("doorbell-bar=128K");
    assert_eq!(0x8000 << rig.read(PGLUE_B_REG_PF_BAR1_SIZE), 128 << 10);
    rig.function.doorbell_bar_write((128 << 10) - 8, &[0; 8]);
    rig.expect(&[]);
    rig.function.doorbell_bar_write(128 << 10, &[0; 8]);
    rig.expect(&["doorbell-range"]);
}

#[test]
fn ramrods_can_be_slow_fail_or_hang() {
    let mut rig = Rig::loaded();
    rig.set("ramrod-latency=5ms");
    rig.empty_ramrod();
    assert_eq!(rig.events(), 1);
    rig.function.chip.now = rig.function.next_due().unwrap();
    rig.set("ramrod-latency=0");
    assert_eq!(rig.events(), 2);

    rig.set(&format!(
        "ramrod-fail={PROTOCOLID_COMMON}:{COMMON_RAMROD_EMPTY}"
    ));
    rig.empty_ramrod();
    assert_eq!(rig.last_event().fw_return_code, 1);
    rig.ramrod(PROTOCOLID_ROCE, 1, 0, &());
    assert_eq!(rig.last_event().fw_return_code, 0);
    rig.set("ramrod-hang=any");
    rig.empty_ramrod();
    assert_eq!(rig.events(), 4);
    rig.expect(&[]);
}

#[test]
fn only_the_nth_ramrod_fails() {
    let mut rig = Rig::loaded();
    rig.set("ramrod-fail=3");
    let codes = [(); 5].map(|()| {
        rig.empty_ramrod();
        rig.last_event().fw_return_code
    });
    assert_eq!(codes, [0, 0, 1, 0, 0]);
}

#[test]
fn a_delayed_ramrod_is_answered_late_and_an_event_can_come_twice() {
    let mut rig = Rig::loaded();
    rig.set("ramrod-delay=1");
    rig.empty_ramrod();
    assert_eq!(rig.events(), 1);
    rig.function.chip.now += Duration::from_secs(6);
    rig.function.poll();
    let answer = rig.last_event().echo;
    rig.set("eq=repeat");
    assert_eq!((rig.events(), rig.last_event().echo), (3, answer));
}

#[test]
fn jitter_reorders_ramrods_of_different_connections_only() {
    let mut rig = Rig::loaded();
    rig.set("ramrod-jitter=10ms");
    (0..20).for_each(|index| rig.ramrod(PROTOCOLID_CORE, 1, 1 + index % 2, &()));
    rig.function.chip.now += Duration::from_millis(10);
    rig.function.poll();
    let events: [EventRingEntry; 20] = rig.peek(rig.event_page() + 16);
    let echoes = events.map(|event| event.echo.get());
    assert!(!echoes.is_sorted());
    assert!([0, 1]
        .iter()
        .all(|&parity| echoes.iter().filter(|&echo| echo % 2 == parity).is_sorted()));
}

#[test]
fn the_same_seed_drops_the_same_frames() {
    let pattern = |seed: &str| {
        let mut rig = Rig::loaded();
        rig.set("drop=25");
        rig.set(seed);
        [(); 400].map(|()| {
            rig.function.frame_from_wire(&[0; 60]);
            rig.counter("dropped-frames")
        })
    };
    assert_eq!(pattern("seed=1"), pattern("seed=1"));
    assert_ne!(pattern("seed=1"), pattern("seed=2"));
    assert!((70..130).contains(&pattern("seed=1")[399]));
}

#[test]
fn late_dma_is_caught_only_once_the_memory_is_gone() {
    let mut rig = Rig::loaded();
    rig.set("late-dma=once");
    rig.expect(&[]);
    rig.unload();
    let page = rig.event_page();
    rig.function.chip.memory.unmap(page, 4096);
    rig.set("late-dma=once");
    rig.expect(&["dma-unmapped"]);
}

#[test]
fn the_trace_shows_writes_however_they_came() {
    let (sink, mut source) = UnixStream::pair().unwrap();
    let mut rig = Rig::new();
    rig.function.trace = Trace::new(sink);
    rig.run(&PREPARATION);
    rig.run(&[Step::Start, Step::Done]);
    drop(rig);
    let mut trace = String::new();
    source.read_to_string(&mut trace).unwrap();
    for part in [
        "mailbox 1000 0 0 0 83b0100 0 0 0 0 0\nbar0 200 0\n",
        "write 2a0010 5\nwrite 1780000 1\nwrite 1780004 2\n",
        "context 0 170 80000000\n",
        "\nramrod 8 1 0 ",
    ] {
        assert!(trace.contains(part), "no {part:?} in {trace}");
    }
}
