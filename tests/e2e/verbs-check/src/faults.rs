// SPDX-License-Identifier: GPL-2.0-only

//! Commands that the firmware turns down. It needs the lab's model.

use crate::endpoint::{connect, pins_nothing, steps_to_rts, Device, Queues};
use crate::states::Loopback;
use anyhow::{ensure, Context, Result};
use std::process::Command;
use userverbs::{Access, Buffer, Region};

/// RoCE's commands to create and to modify half a queue pair.
const CREATE: &str = "2:13";
const MODIFY: &str = "2:14";
const REGISTER_MR: &str = "2:3";

pub fn set_model(setting: &str) -> Result<()> {
    let status = Command::new("lab-model").args(["set", setting]).status()?;
    ensure!(status.success(), "lab-model: {status}");
    Ok(())
}

pub fn model_counter(name: &str) -> Result<u64> {
    let output = Command::new("lab-model").args(["get", name]).output()?;
    ensure!(output.status.success(), "lab-model: {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn fail_command(command: &str) -> Result<()> {
    set_model(&format!("ramrod-fail={command}"))
}

pub fn run(device: &Device) -> Result<()> {
    let queues = Queues::new(device)?;
    registration(&queues)?;
    transitions(device, &queues)
}

fn registration(queues: &Queues<'_>) -> Result<()> {
    pins_nothing(|| {
        fail_command(REGISTER_MR)?;
        let refused = Region::new(&queues.pd, Buffer::new(1 << 20), 0, 0, Access::ALL).is_err();
        fail_command("none")?;
        ensure!(refused, "memory was registered without the firmware");
        Ok(())
    })
}

fn transitions(device: &Device, queues: &Queues<'_>) -> Result<()> {
    let pair = Loopback::new(device, queues)?;
    let qp = &pair.sender;
    let [init, rtr, rts] = steps_to_rts(device.path(device.gid, pair.receiver.number()));
    qp.modify(init)?;
    // The move to RTS takes both commands, so the last fault comes when half of it is done.
    for (step, commands) in [(rtr, &[CREATE][..]), (rts, &[CREATE, MODIFY])] {
        let before = qp.query()?;
        for command in commands {
            fail_command(command)?;
            let result = qp.modify(step);
            fail_command("none")?;
            ensure!(result.is_err(), "{step:?} succeeded without {command}");
            let after = qp.query()?;
            ensure!(after == before, "{before:?} became {after:?}");
        }
        qp.modify(step).with_context(|| format!("{step:?} again"))?;
    }
    connect(&pair.receiver, device.path(device.gid, qp.number()))?;
    pair.carry(1)
}
