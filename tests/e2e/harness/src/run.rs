// SPDX-License-Identifier: GPL-2.0-only

//! `lab run` and `lab shell`: boots the guests, answers them, and judges the outcome.

use crate::{
    barrier::Barrier,
    console,
    guest::{Guest, Plan, Role},
    model,
    options::{Driver, Kernel, Options},
    process,
    record::{self, Record, Scope},
    terminal::{self, Keyboard},
    tree::Tree,
    wire,
};
use anyhow::{ensure, Context, Result};
use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    os::unix::net::UnixStream,
    path::Path,
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

const DEFAULT_TIMEOUT: u32 = 600;
/// How long a guest may go on once the other has crashed, to say what it has seen.
const AFTER_A_CRASH: Duration = Duration::from_secs(30);

pub fn script(options: &Options, script: &Path) -> Result<bool> {
    let path = fs::canonicalize(script).with_context(|| script.display().to_string())?;
    ensure!(path.is_file(), "{} is not a file", script.display());
    let folder = path.parent().expect("a file is in a folder");
    let timeout = options.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let run = |transcript| run(options, folder, Some(&path), Some(timeout), transcript);
    if !options.is_cached() {
        return run(None);
    }

    let tree = Tree::locate()?;
    ensure!(
        path.starts_with(tree.path("tests/e2e")),
        "--cached is only for scripts in tests/e2e, since it looks for changes nowhere else"
    );
    let name = format!("{:?}", Vec::from_iter(env::args_os().skip(1)));
    let name = name.replace(&*tree.checkout.to_string_lossy(), "");
    let record = || Record::new(&tree, &name, &[&path], Scope::WithoutModules);
    let (before, transcript) = (record()?, tempfile::NamedTempFile::new()?);
    let files = Vec::from_iter(
        [transcript.path()]
            .into_iter()
            .chain(options.trace.as_deref()),
    );
    if before.restore(&files, env::var_os(record::AGAIN).is_some())? {
        eprintln!("{}", record::NOTICE);
        io::copy(&mut File::open(&transcript)?, &mut io::stdout())?;
        return Ok(true);
    }
    let has_passed = run(Some(transcript.as_file()))?;
    if has_passed {
        before.keep(&files, &record()?)?;
    }
    Ok(has_passed)
}

pub fn shell(options: &Options) -> Result<bool> {
    run(options, &env::current_dir()?, None, options.timeout, None)
}

fn run(
    options: &Options,
    folder: &Path,
    script: Option<&Path>,
    timeout: Option<u32>,
    transcript: Option<&File>,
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

    let failures = supervise(&plans, timeout, transcript)?;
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
fn supervise(
    plans: &[Plan],
    timeout: Option<u32>,
    transcript: Option<&File>,
) -> Result<Vec<String>> {
    let mut guests = plans.iter().map(Guest::boot).collect::<Result<Vec<_>>>()?;
    let limit = timeout.map_or(Duration::MAX, |s| Duration::from_secs(s.into()));
    let (barrier, crash) = (Barrier::default(), OnceLock::new());
    let mut failures = Vec::new();

    thread::scope(|scope| -> Result<()> {
        let mut conversations = Vec::new();
        for (plan, guest) in plans.iter().zip(&guests) {
            let (control, keyboard) = (guest.control.try_clone()?, guest.output.try_clone()?);
            let output = guest.output.try_clone()?;
            scope.spawn(move || relay_output(plan, output, transcript));
            let (barrier, crash) = (&barrier, &crash);
            conversations
                .push(scope.spawn(move || converse(plan, control, keyboard, barrier, crash)));
        }
        let is_over = || {
            let has_outlasted_a_crash = crash.get().is_some_and(|at| at.elapsed() > AFTER_A_CRASH);
            (guests.iter_mut().all(|guest| guest.qemu.has_ended()) || has_outlasted_a_crash)
                .then_some(())
        };
        if process::poll(limit, is_over).is_none() {
            failures.push(format!("timed out after {} s", limit.as_secs()));
        }
        for guest in &mut guests {
            guest.qemu.0.kill()?;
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
        let log = String::from_utf8_lossy(&log);
        let rest = console::without_planned_crash(&log).filter(|_| plan.options.kdump);
        if let Some(line) = console::first_complaint(rest.as_deref().unwrap_or(&log)) {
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

fn relay_output(plan: &Plan, output: UnixStream, transcript: Option<&File>) {
    let is_one_of_two = plan.script.is_some() && plan.options.peer.is_some();
    // A closed stdout must not stop the guest, so write errors are dropped.
    if !is_one_of_two && transcript.is_none() {
        let _ = terminal::show(output);
        return;
    }
    for line in process::lines(output) {
        let line = match is_one_of_two {
            true => format!("[{}] {line}\n", plan.role.name()),
            false => line + "\n",
        };
        let _ = io::stdout().write_all(line.as_bytes());
        if let Some(mut transcript) = transcript {
            (transcript.write_all(line.as_bytes())).expect("the transcript can be written");
        }
    }
}

/// Answers a guest's requests until it has gone, and returns its complaints.
fn converse(
    plan: &Plan,
    control: UnixStream,
    output: UnixStream,
    barrier: &Barrier,
    crash: &OnceLock<Instant>,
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
        crash.get_or_init(Instant::now);
        complaints.push("the guest stopped before it had finished".into());
    }
    complaints
}
