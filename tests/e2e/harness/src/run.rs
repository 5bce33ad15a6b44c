// SPDX-License-Identifier: GPL-2.0-only

//! `lab run` and `lab shell`: boots the guests, answers them, and judges the outcome.

use crate::{
    barrier::Barrier,
    console,
    guest::{Guest, Plan, Role},
    model,
    options::{Driver, Kernel, Options},
    process,
    terminal::{self, Keyboard},
    tree::Tree,
    wire,
};
use anyhow::{ensure, Context, Result};
use std::{
    env, fs,
    io::{self, Write},
    os::unix::net::UnixStream,
    path::Path,
    thread,
    time::{Duration, Instant},
};

const DEFAULT_TIMEOUT: u32 = 600;

pub fn script(options: &Options, script: &Path) -> Result<bool> {
    let path = fs::canonicalize(script).with_context(|| script.display().to_string())?;
    ensure!(path.is_file(), "{} is not a file", script.display());
    let folder = path.parent().expect("a file is in a folder");
    let timeout = options.timeout.unwrap_or(DEFAULT_TIMEOUT);
    run(options, folder, Some(&path), Some(timeout))
}

pub fn shell(options: &Options) -> Result<bool> {
    run(options, &env::current_dir()?, None, options.timeout)
}

fn run(
    options: &Options,
    folder: &Path,
    script: Option<&Path>,
    timeout: Option<u32>,
) -> Result<bool> {
    options.validate()?;
    ensure!(
        folder.parent().is_some(),
        "/ cannot be the guest's working directory; use a folder below it"
    );
    let tree = Tree::locate()?;
    if options.drivers().any(Driver::needs_adapter) {
        model::check_settings(&tree, options)?;
    }
    let scratch = tempfile::Builder::new().prefix("qed-lab.").tempdir()?;
    let ends = [Role::Main, Role::Peer].map(|role| role.socket(scratch.path(), "wire"));
    wire::connect(ends, options.pcap.as_deref())?;

    let logs = tree.new_log_folder()?;
    let mut plans = Vec::new();
    for (role, driver) in [Role::Main, Role::Peer].into_iter().zip(options.drivers()) {
        let is_judge = role == Role::Peer && driver != Driver::Rust;
        let kernel = if is_judge {
            Kernel::Stock
        } else {
            options.kernel
        };
        if driver == Driver::Rust || options.consumer {
            tree.build_modules(&options.module_build(kernel), options.consumer)?;
        }
        // With a prompt in the main guest, the peer only has to stay up.
        let idle = (role == Role::Peer).then_some(Path::new("/dev/null"));
        plans.push(Plan {
            tree: &tree,
            options,
            role,
            driver,
            kernel,
            kernel_folder: tree.kernel(kernel)?,
            folder,
            script: script.or(idle),
            scratch: scratch.path(),
            logs: &logs,
        });
    }

    let failures = supervise(&plans, timeout)?;
    for failure in &failures {
        eprintln!("lab: {failure}");
    }
    if !failures.is_empty() {
        for plan in &plans {
            eprintln!("lab: console log: {}", plan.log("console").display());
        }
    }
    Ok(failures.is_empty())
}

/// Runs the guests to their end, and returns everything that went wrong.
fn supervise(plans: &[Plan], timeout: Option<u32>) -> Result<Vec<String>> {
    let mut guests = plans.iter().map(Guest::boot).collect::<Result<Vec<_>>>()?;
    let limit = timeout.map_or(Duration::MAX, |s| Duration::from_secs(s.into()));
    let start = Instant::now();
    let barrier = Barrier::default();
    let mut failures = Vec::new();

    thread::scope(|scope| -> Result<()> {
        let mut conversations = Vec::new();
        for (plan, guest) in plans.iter().zip(&guests) {
            let (control, keyboard) = (guest.control.try_clone()?, guest.output.try_clone()?);
            let output = guest.output.try_clone()?;
            scope.spawn(move || relay_output(plan, output));
            let barrier = &barrier;
            conversations.push(scope.spawn(move || converse(plan, control, keyboard, barrier)));
        }
        let mut timed_out = false;
        for guest in &mut guests {
            if guest
                .qemu
                .wait_for(limit.saturating_sub(start.elapsed()))
                .is_none()
            {
                timed_out = true;
                guest.qemu.0.kill()?;
            }
        }
        if timed_out {
            failures.push(format!("timed out after {} s", limit.as_secs()));
        }
        for (plan, conversation) in plans.iter().zip(conversations) {
            let complaints = conversation.join().expect("it does not panic");
            failures.extend(
                complaints
                    .iter()
                    .map(|c| format!("{}: {c}", plan.role.name())),
            );
        }
        Ok(())
    })?;

    let expected = plans[0].options.expect_violation.as_deref();
    let mut expected_seen = false;
    for (plan, guest) in plans.iter().zip(guests) {
        let role = plan.role.name();
        let log = fs::read(plan.log("console")).unwrap_or_default();
        if let Some(line) = console::first_complaint(&String::from_utf8_lossy(&log)) {
            failures.push(format!("{role}: kernel: {}", line.trim()));
        }
        let violations = guest.models.into_iter().map(model::Model::finish);
        match violations.collect::<Result<Vec<_>>>() {
            Ok(violations) => {
                let (wanted, others): (Vec<_>, Vec<_>) = violations
                    .iter()
                    .flatten()
                    .partition(|violation| violation.split(':').next() == expected);
                expected_seen |= !wanted.is_empty();
                failures.extend(
                    others
                        .iter()
                        .take(5)
                        .map(|v| format!("{role}: violation: {v}")),
                );
            }
            Err(error) => failures.push(format!("{role}: {error}")),
        }
    }
    if let Some(rule) = expected.filter(|_| !expected_seen) {
        failures.push(format!("the model reported no violation of {rule}"));
    }
    Ok(failures)
}

fn relay_output(plan: &Plan, output: UnixStream) {
    // A closed stdout must not stop the guest, so write errors are dropped.
    if plan.script.is_none() || plan.options.peer.is_none() {
        let _ = terminal::show(output);
        return;
    }
    for line in process::lines(output) {
        let _ = writeln!(io::stdout(), "[{}] {line}", plan.role.name());
    }
}

/// Answers a guest's requests until it has gone, and returns its complaints.
fn converse(
    plan: &Plan,
    control: UnixStream,
    output: UnixStream,
    barrier: &Barrier,
) -> Vec<String> {
    let alone = plan.options.peer.is_none();
    let mut complaints = Vec::new();
    let mut finished = false;
    let mut keyboard = None;

    for line in process::lines(&control) {
        let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
        let ok = || String::from("ok");
        let reply = match verb {
            "sync" if alone => Ok(ok()),
            "sync" => barrier.meet(plan.role, argument).map(|()| ok()),
            "model" => model::request(&plan.socket("model"), argument).map_err(|e| e.to_string()),
            "prompt" => (|| Keyboard::attach(output.try_clone()?))()
                .map(|attached| keyboard = Some(attached))
                .map(|()| ok())
                .map_err(|error| error.to_string()),
            "ended" => {
                drop(keyboard.take());
                if argument != "0" {
                    complaints.push(format!("the script ended with status {argument}"));
                }
                // The device stays up for as long as the other script may need it.
                barrier.leave(plan.role);
                if !alone {
                    barrier.wait_until_left(plan.role.other());
                }
                Ok(ok())
            }
            "fail" => {
                complaints.push(argument.to_owned());
                Ok(ok())
            }
            "finished" => {
                finished = true;
                Ok(ok())
            }
            _ => Err("no such request".into()),
        };
        let reply = reply.unwrap_or_else(|error| format!("error {error}"));
        if (&control)
            .write_all(format!("{reply}\n").as_bytes())
            .is_err()
        {
            break;
        }
    }
    barrier.leave(plan.role);
    if !finished {
        complaints.push("the guest stopped before it had finished".into());
    }
    complaints
}
