// SPDX-License-Identifier: GPL-2.0-only

//! The benchmarks' work in user space.

mod connections;
mod library;
mod rig;
mod sockets;

use anyhow::{ensure, Context as _, Result};
use clap::Parser;
use rig::{connect, measure, path, variable, Rig};
use std::{net::Ipv4Addr, process::Command, thread};
use userverbs::*;

/// The device is the lab's: RDMA_DEV, GID_INDEX and LOCAL_IP name it.
#[derive(Parser)]
enum Work {
    /// Registers and deregisters the same memory.
    Regions {
        bytes: usize,
        rounds: u32,
    },
    /// The same with a page in each of several threads.
    Threads {
        threads: u32,
        rounds: u32,
    },
    /// Creates, connects and destroys a RoCE QP, while `alive` others are connected.
    Qps {
        alive: u32,
        rounds: u32,
    },
    /// Sends a RoCE connection request that nobody answers.
    Requests {
        to: Ipv4Addr,
        rounds: u32,
    },
    /// Makes a connection to the host itself, and closes it, while `alive` others are open.
    Connections {
        alive: u32,
        rounds: u32,
    },
    /// The same, but counts only until the request is reported.
    Syns {
        listeners: u16,
        rounds: u32,
    },
    /// Writes 16 KiB over such a connection.
    Writes {
        rounds: u32,
    },
    /// Posts and polls sends in batches, inline if they have that many bytes.
    Sends {
        batch: usize,
        inline: usize,
        rounds: u32,
    },
    /// The same for receives.
    Receives {
        batch: usize,
        rounds: u32,
    },
    SharedReceives {
        batch: usize,
        rounds: u32,
    },
    /// Sends a datagram to the same QP, and sleeps until it has arrived.
    Datagrams {
        rounds: u32,
    },
    /// Calls a verb, or makes an object and destroys it.
    Verb {
        verb: library::Verb,
        /// The bytes of a region, or the entries of a queue.
        size: u32,
        rounds: u32,
    },
    /// Writes to the same QP, and sleeps until the CQ's event.
    Events {
        rounds: u32,
    },
    /// Sends or receives through the network interface.
    Socket(sockets::Traffic),
    /// Plays the other end of that, in the other guest.
    Serve,
    /// Counts the instructions of a command.
    Around {
        #[arg(trailing_var_arg = true, required = true)]
        command: Vec<String>,
    },
    /// Ends a sample of the instruction counter.
    Report,
}

fn connect_to_itself(qp: Qp<'_>, path: Path) -> Result<Qp<'_>> {
    connect(&qp, path, qp.number())?;
    Ok(qp)
}

fn on_the_device(work: Work) -> Result<()> {
    let context = Context::open(&variable::<String>("RDMA_DEV")?)?;
    let (pd, cq) = (&Pd::new(&context)?, &Cq::new(&context, 64, 0)?);
    let rig = Rig { pd, cq };
    match work {
        Work::Regions { bytes, rounds } => {
            let buffer = Buffer::new(bytes);
            measure(rounds, || Ok(buffer.register_briefly(pd, Access::ALL)?))
        }
        Work::Threads { threads, rounds } => {
            let register = || {
                let buffer = Buffer::new(4096);
                (0..rounds).try_for_each(|_| buffer.register_briefly(pd, Access::ALL))
            };
            measure(1, || {
                thread::scope(|scope| {
                    let all = Vec::from_iter((0..threads).map(|_| scope.spawn(register)));
                    all.into_iter()
                        .try_for_each(|one| Ok(one.join().expect("a thread has panicked")?))
                })
            })
        }
        Work::Qps { alive, rounds } => {
            let path = path(&context, "GID_INDEX", "GID_INDEX")?;
            let connected = || connect_to_itself(rig.idle_qp()?, path);
            let _others = (0..alive)
                .map(|_| connected())
                .collect::<Result<Vec<_>>>()?;
            measure(rounds, connected)
        }
        Work::Requests { to, rounds } => connections::requests(&rig, to, rounds),
        Work::Connections { alive, rounds } => connections::cycles(&rig, alive, rounds),
        Work::Syns { listeners, rounds } => connections::syns(&rig, listeners, rounds),
        Work::Writes { rounds } => connections::writes(&rig, rounds),
        Work::Sends {
            batch,
            inline,
            rounds,
        } => library::transfers(
            &context,
            pd,
            library::Counted::Sends { inline },
            batch,
            rounds,
        ),
        Work::Receives { batch, rounds } => {
            library::transfers(&context, pd, library::Counted::Receives, batch, rounds)
        }
        Work::SharedReceives { batch, rounds } => library::transfers(
            &context,
            pd,
            library::Counted::SharedReceives,
            batch,
            rounds,
        ),
        Work::Datagrams { rounds } => library::datagrams(&context, pd, rounds),
        Work::Verb { verb, size, rounds } => library::verb(&context, &rig, verb, size, rounds),
        Work::Events { rounds } => library::events(&context, pd, rounds),
        Work::Around { .. } | Work::Report | Work::Socket(_) | Work::Serve => {
            unreachable!("these need no device")
        }
    }
}

fn main() -> Result<()> {
    match Work::parse() {
        Work::Report => report_counts(),
        Work::Socket(traffic) => traffic.measure()?,
        Work::Serve => sockets::serve()?,
        Work::Around { command } => {
            let status = counted(|| Command::new(&command[0]).args(&command[1..]).status())
                .context("cannot run the command")?;
            ensure!(status.success(), "{}: {status}", command[0]);
        }
        work => on_the_device(work)?,
    }
    Ok(())
}
