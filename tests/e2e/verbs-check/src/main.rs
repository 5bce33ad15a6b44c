// SPDX-License-Identifier: GPL-2.0-only

//! Checks what perftest and rping leave unchecked. It works on any device, so rxe, siw and the C
//! driver can vouch for it.

mod abi;
mod all_verbs;
mod allocations;
mod cases;
mod concurrency;
mod connections;
mod data;
mod datagrams;
mod doorbells;
mod endpoint;
mod exhaust;
mod faults;
mod features;
mod iwarp;
mod iwarp_local;
mod iwarp_overflow;
mod iwarp_overtake;
mod lenient;
mod limits;
mod link;
mod memory_use;
mod peer;
mod port;
mod posting;
mod restart;
mod rights;
mod scripted;
mod states;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use endpoint::Device;
use std::{
    net::{IpAddr, SocketAddrV4},
    path::PathBuf,
};

#[derive(Parser)]
struct Options {
    /// The RDMA device.
    #[arg(short, long)]
    device: String,
    /// The source GID's place in the port's table.
    #[arg(short, long)]
    gid_index: u8,
    #[command(subcommand)]
    check: Check,
}

#[derive(Args)]
struct PeerArgs {
    /// The TCP port on which two copies of this program keep in step.
    #[arg(short, long)]
    port: u16,
    /// The other copy's address. Without it, this copy is the server.
    server: Option<IpAddr>,
}

impl PeerArgs {
    fn connect(self) -> Result<peer::Peer> {
        peer::Peer::connect(self.server, self.port)
    }
}

#[derive(Subcommand)]
enum Check {
    /// Moves data in both directions between two copies of this program, and compares every byte.
    Data {
        group: cases::Group,
        #[command(flatten)]
        peer_args: PeerArgs,
    },
    /// Uses one feature in both directions between two copies of this program.
    Feature {
        feature: features::Feature,
        #[command(flatten)]
        peer_args: PeerArgs,
    },
    /// Ends iWARP connections between two copies of this program, and checks the events.
    Connections {
        group: connections::Group,
        #[command(flatten)]
        peer_args: PeerArgs,
    },
    /// Has the client play an iWARP peer from scripts, good and bad.
    Scripted {
        group: scripted::Group,
        #[command(flatten)]
        peer_args: PeerArgs,
    },
    /// Has the model drop doorbells, and expects each request to run once or its QP to fail.
    Doorbells {
        scenario: doorbells::Scenario,
        /// One of the device's own, for the scenarios `dropped` and `lone-burst`.
        address: Option<SocketAddrV4>,
    },
    /// Uses UD queue pairs, well and badly.
    Datagrams { scenario: datagrams::Scenario },
    /// Posts in chains, in batches and from many threads.
    Posting { scenario: posting::Scenario },
    /// Checks iWARP's ports and QP states, with calls to one of the device's own addresses.
    IwarpLocal { address: SocketAddrV4 },
    /// Overflows the CQ of an iWARP connection, and prints the state of its QP.
    IwarpOverflow { address: SocketAddrV4 },
    /// Has the model delay an accept's ramrod, and expects other work to finish first.
    IwarpOvertake { address: SocketAddrV4 },
    /// Has the model fail firmware commands, and expects an error and no change.
    Faults,
    /// Fails each of the kernel's allocations in each verb. It needs fault injection.
    Allocations,
    /// Registers memory in many threads at once, and expects about one sleep for each verb.
    Crowd { threads: u32, rounds: u32 },
    /// Uses each verb and each step of connecting, with a listener at one of the device's addresses.
    Tour { address: SocketAddrV4 },
    /// Makes, uses and closes so many connections to such a listener.
    Cycles { address: SocketAddrV4, count: u32 },
    /// Makes one such connection with queues of the advertised sizes.
    Largest { address: SocketAddrV4 },
    /// Sends qedr's commands as an old or a broken library would.
    Abi,
    /// Uses up a kind of object, and expects the advertised number and then a clean refusal.
    Exhaust { kind: exhaust::Kind },
    /// Makes so many objects, and prints the kernel memory that each takes and is charged.
    Hoard {
        kind: memory_use::Kind,
        count: u32,
        /// The folder of this process's cgroup.
        cgroup: PathBuf,
    },
    /// Takes all objects of a kind that it may, says how many, and keeps them until it is killed.
    Keep { kind: exhaust::Kind },
    /// Has a connection while a command restarts the firmware, and expects to go on afterwards.
    Restart {
        address: SocketAddrV4,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Carries messages through any number of restarts, until the file exists.
    Persist {
        address: SocketAddrV4,
        stop: PathBuf,
    },
    /// Passes an unusual argument, and expects it to work as with the C driver.
    Lenient { input: lenient::Input },
    /// Goes past a limit, and expects the usual error and no change.
    Limits { limit: limits::Limit },
    /// Takes queue pairs connected to each other through their states.
    States { scenario: states::Scenario },
    /// Resets a connected queue pair, and connects it again from another GID.
    ChangeGid { gid_index: u8 },
    /// Runs a command, and expects an event that says that the port is now in the given state.
    Port {
        state: port::State,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = Device::open(&options.device, options.gid_index)?;
    match options.check {
        Check::Data { group, peer_args } => data::run(&device, group, peer_args.connect()?),
        Check::Connections { group, peer_args } => {
            connections::run(&device, group, peer_args.connect()?)
        }
        Check::Scripted { group, peer_args } => scripted::run(&device, group, peer_args.connect()?),
        Check::Feature { feature, peer_args } => {
            features::run(&device, feature, peer_args.connect()?)
        }
        Check::IwarpLocal { address } => iwarp_local::run(&device, address),
        Check::IwarpOverflow { address } => iwarp_overflow::run(&device, address),
        Check::IwarpOvertake { address } => iwarp_overtake::run(&device, address),
        Check::Allocations => allocations::run(&device, &options.device),
        Check::Crowd { threads, rounds } => concurrency::run(&device, threads, rounds),
        Check::Tour { address } => all_verbs::run(&device, address),
        Check::Cycles { address, count } => all_verbs::cycles(&device, address, count),
        Check::Largest { address } => all_verbs::largest(&device, address),
        Check::Abi => abi::run(&device),
        Check::Exhaust { kind } => exhaust::run(&device, kind),
        Check::Keep { kind } => exhaust::keep(&device, kind),
        Check::Restart { address, command } => restart::once(&device, address, &command),
        Check::Persist { address, stop } => restart::persist(&device, address, &stop),
        Check::Doorbells { scenario, address } => doorbells::run(&device, scenario, address),
        Check::Datagrams { scenario } => datagrams::run(&device, scenario),
        Check::Posting { scenario } => posting::run(&device, scenario),
        Check::Faults => faults::run(&device),
        Check::Hoard {
            kind,
            count,
            cgroup,
        } => memory_use::run(&device, &options.device, kind, count, &cgroup),
        Check::Lenient { input } => lenient::run(&device, input),
        Check::Limits { limit } => limits::run(&device, limit),
        Check::States { scenario } => states::run(&device, scenario),
        Check::ChangeGid { gid_index } => {
            states::change_gid(&device, &Device::open(&options.device, gid_index)?)
        }
        Check::Port { state, command } => port::run(&device, state, &command),
    }
}
