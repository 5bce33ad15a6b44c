// SPDX-License-Identifier: GPL-2.0-only

//! Link changes, as a verbs program sees them.

use crate::endpoint::{Device, QUIET};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use std::process::Command;
use userverbs::Event;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum State {
    Down,
    Up,
}

pub fn run(device: &Device, state: State, command: &[String]) -> Result<()> {
    let (active, event) = match state {
        State::Down => (false, Event::PortError),
        State::Up => (true, Event::PortActive),
    };
    let in_state = || anyhow::Ok(device.context.port()?.active == active);
    ensure!(!in_state()?, "the port is {state:?} already");

    let (program, arguments) = command.split_first().context("no command")?;
    let status = Command::new(program).args(arguments).status()?;
    ensure!(status.success(), "{program}: {status}");

    device.expect_event(event)?;
    ensure!(in_state()?, "the port is not {state:?} after {event:?}");
    while let Some(extra) = device.context.event(QUIET)? {
        ensure!(matches!(extra, Event::Other(_)), "{extra:?} came as well");
    }
    Ok(())
}
