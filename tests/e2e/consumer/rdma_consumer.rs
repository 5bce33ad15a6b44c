// SPDX-License-Identifier: GPL-2.0-only

//! A kernel consumer that checks an RDMA device, whichever driver has it.
//!
//! Writing a line to `rdma_consumer/run` in debugfs runs one case, and fails if the case does:
//!
//! ```text
//! CASE NETDEV GID_INDEX IP MAC [PEER_IP PEER_MAC PEER_QP]
//! ```

#![forbid(unsafe_code)]

/// Fails the case, and logs where, unless the condition holds.
macro_rules! ensure {
    ($condition:expr) => {
        if !$condition {
            pr_err!(
                "{}:{}: not so: {}\n",
                file!(),
                line!(),
                stringify!($condition)
            );
            return Err(EIO);
        }
    };
}

#[path = "../../bench/kernel.rs"]
mod bench;
mod concurrency;
mod datagrams;
mod flush;
mod lenient;
mod objects;
mod regions;
mod restart;
mod rig;
mod transfers;

use core::str::{FromStr, SplitWhitespace};
use kconsumer::Device;
use kernel::{debugfs, prelude::*, str::CString, uaccess::UserSliceReader};
use rig::{Address, Rig};

const MAX_LINE: usize = 256;

fn word<T: FromStr>(words: &mut SplitWhitespace<'_>) -> Result<T> {
    words
        .next()
        .and_then(|word| word.parse().ok())
        .ok_or(EINVAL)
}

fn address(words: &mut SplitWhitespace<'_>) -> Result<Address> {
    let ip = word(words)?;
    let (mut mac, mut octets) = ([0; 6], words.next().ok_or(EINVAL)?.split(':'));
    for octet in &mut mac {
        *octet = u8::from_str_radix(octets.next().ok_or(EINVAL)?, 16).map_err(|_| EINVAL)?;
    }
    Ok(Address { ip, mac })
}

fn run_case(case: &str, rig: &Rig<'_>, rest: &mut SplitWhitespace<'_>) -> Result {
    match case {
        "data" => transfers::data(rig),
        "writes" => transfers::writes(rig),
        "immediates" => transfers::immediates(rig),
        "atomics" => transfers::atomics(rig),
        "fence" => transfers::fence(rig),
        "pause" => transfers::pause(rig),
        "refusals" => transfers::refusals(rig),
        "lenient" => lenient::each_input(rig),
        "invalidation" => regions::invalidation(rig),
        "largest-region" => regions::largest(rig),
        "objects" => objects::each_kind(rig),
        "flush" => flush::in_every_state(rig),
        "iwarp-reset" => flush::after_a_reset(rig),
        "drain" => flush::drain(rig),
        "halt" => flush::after_a_halt(rig),
        "restart" => restart::lasting_objects(rig),
        "contexts" => concurrency::contexts(rig),
        "vectors" => concurrency::vectors(rig),
        "shared-receives" => concurrency::shared_receives(rig, word(rest)?),
        "shared-limits" => concurrency::shared_limits(rig),
        "armed-teardown" => concurrency::armed_teardown(rig),
        "datagrams" => datagrams::local(rig),
        "datagram-chains" => datagrams::chains(rig),
        "growing-datagram" => datagrams::growing(rig, word(rest)?),
        "bad-mads" => datagrams::bad_mads(rig),
        "echo" => datagrams::echo(rig),
        "call" => datagrams::call(rig, address(rest)?, word(rest)?),
        "bench-writes" => bench::writes(rig, word(rest)?, word(rest)?),
        "bench-receives" => bench::receives(rig, word(rest)?),
        "bench-registrations" => bench::registrations(rig, word(rest)?),
        "bench-send-queues" => bench::send_queues(rig, word(rest)?, word(rest)?),
        _ => Err(ENOENT),
    }
}

fn run(_: &(), input: &mut UserSliceReader) -> Result {
    let mut line = [0; MAX_LINE];
    let line = line.get_mut(..input.len()).ok_or(E2BIG)?;
    input.read_slice(line)?;
    let words = &mut core::str::from_utf8(line)?.split_whitespace();

    let (case, netdev) = words.next().zip(words.next()).ok_or(EINVAL)?;
    let netdev = CString::try_from_fmt(fmt!("{netdev}"))?;
    let (gid_index, local) = (word(words)?, address(words)?);
    Device::with(&netdev, |device| {
        let rig = Rig {
            device,
            gid_index,
            local,
        };
        run_case(case, &rig, words)
    })
}

struct Consumer {
    _run: Pin<KBox<debugfs::File<()>>>,
}

impl kernel::Module for Consumer {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let folder = debugfs::Dir::new(c"rdma_consumer");
        let file = folder.write_callback_file(c"run", Ok::<(), Error>(()), &run);
        Ok(Self {
            _run: KBox::pin_init(file, GFP_KERNEL)?,
        })
    }
}

module! {
    type: Consumer,
    name: "rdma_consumer",
    description: "Checks of the kernel verbs of an RDMA device",
    license: "GPL v2",
}
