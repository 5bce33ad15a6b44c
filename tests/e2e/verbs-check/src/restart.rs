// SPDX-License-Identifier: GPL-2.0-only

//! What a process sees when the firmware restarts, at a recovery or a reload.

use crate::{
    all_verbs::Listener,
    endpoint::{expect, expect_nothing, Device, Mismatch, Queues, QUIET, TIMEOUT},
    exhaust::SMALLEST,
    faults::set_model,
    states::{expect_state, Loopback},
};
use anyhow::{ensure, Context, Result};
use std::{
    io,
    net::SocketAddrV4,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};
use userverbs::{Change, Cq, Event, Qp, State, Status};

const EIO: i32 = 5;
const ENETDOWN: i32 = 100;
/// Enough for the first CQs to go round, so that the flush does not begin at their start.
const WARM_UP: u64 = 300;

fn gives<T>(errno: i32, outcome: io::Result<T>) -> bool {
    outcome.is_err_and(|error| error.raw_os_error() == Some(errno))
}

/// Waits for the fatal event, and says whether it came.
fn has_failed(device: &Device, limit: Duration) -> Result<bool> {
    while let Some(event) = device.context.event(limit)? {
        if event == Event::DeviceFatal {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Runs `command`, which ends once the firmware has restarted, and rings doorbells all the while.
fn ring_during(cq: &Cq<'_>, command: &[String]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    let mut child = Command::new(program).args(arguments).spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{program}: {status}");
            return Ok(());
        }
        cq.arm(false)?;
        thread::sleep(Duration::from_millis(2));
    }
}

/// Keeps a context, a PD, a listener and a connection open while `command` restarts the firmware.
pub fn once(device: &Device, address: SocketAddrV4, command: &[String]) -> Result<()> {
    let (listener, old) = (Listener::new(address)?, Queues::new(device)?);
    let dead = Loopback::new(device, &old)?;
    let _ids = listener.connect(&dead, device)?;
    (0..WARM_UP).try_for_each(|id| dead.carry(id))?;
    // This leaves the CNQ masked, so no interrupt tells of what the firmware flushes as it stops.
    old.sends.arm(false)?;
    set_model("interrupts=lost")?;
    dead.carry(WARM_UP)?;
    set_model("interrupts=normal")?;

    (1..=3).try_for_each(|id| dead.receive(&dead.receiver, id))?;
    old.receives.arm(false)?;

    ring_during(&old.sends, command)?;
    ensure!(has_failed(device, TIMEOUT)?, "no fatal event came");
    ensure!(old.receives.notified(TIMEOUT)?, "the CQ stayed silent");
    (1..=3).try_for_each(|id| expect(&old.receives, id, Status::Flushed).map(drop))?;
    expect_state(&dead.sender, State::Error)?;
    ensure!(gives(
        ENETDOWN,
        dead.sender.modify(Change::To(State::Reset))
    ));
    ensure!(gives(
        EIO,
        Qp::new(&old.pd, &old.sends, &old.sends, SMALLEST)
    ));

    let new = Queues::new(device)?;
    let cqs = (&new.sends, &new.receives);
    let pair = Loopback::new(device, &new)?;
    let beside = Qp::new(&old.pd, cqs.0, cqs.1, SMALLEST).context("a QP in the old PD")?;
    for qp in [&pair.sender, &pair.receiver, &beside] {
        let number = qp.number();
        let is_taken = [dead.sender.number(), dead.receiver.number()].contains(&number);
        ensure!(!is_taken, "a dead QP's number {number} was used again");
    }
    let _new_ids = listener.connect(&pair, device).context("calling again")?;
    pair.carry(1)?;

    // The way in which programs drain a QP. Its doorbells now reach the new firmware.
    dead.sender.modify(Change::To(State::Error))?;
    dead.send(4)?;
    dead.receive(&dead.sender, 5)?;
    expect(&old.sends, 4, Status::Flushed)?;
    expect(&old.receives, 5, Status::Flushed)?;
    expect_nothing(&old.sends)?;
    expect_nothing(&old.receives)?;
    pair.carry(2)
}

/// Connects and carries messages until something fails, or the file `stop` exists.
fn carry_until(device: &Device, listener: &Listener, stop: &Path) -> Result<()> {
    let queues = Queues::new(device)?;
    let pair = Loopback::new(device, &queues)?;
    let _ids = listener.connect(&pair, device)?;
    for id in 0.. {
        pair.carry(id)?;
        if stop.exists() {
            break;
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

/// Keeps one context and one listener, and connects again after each restart, until `stop` exists.
pub fn persist(device: &Device, address: SocketAddrV4, stop: &Path) -> Result<()> {
    let listener = Listener::new(address)?;
    let (mut restarts, mut last_restart) = (0, None::<Instant>);
    while let Err(error) = carry_until(device, &listener, stop) {
        let noticed = Instant::now();
        // Connecting also fails while the link is down, or for a request from before the restart.
        let is_expected = last_restart.is_some_and(|last| noticed - last < 2 * TIMEOUT);
        if error.is::<Mismatch>() {
            return Err(error);
        } else if has_failed(device, if is_expected { QUIET } else { TIMEOUT })? {
            (restarts, last_restart) = (restarts + 1, Some(noticed));
        } else if !is_expected {
            return Err(error.context("without a fatal event"));
        }
        listener.drop_requests()?;
    }
    println!("# a process went on after {restarts} fatal events");
    ensure!(restarts > 0, "no fatal event came");
    Ok(())
}
