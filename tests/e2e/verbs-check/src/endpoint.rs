// SPDX-License-Identifier: GPL-2.0-only

//! One end of a connection, and the waits that every check needs.

use anyhow::{anyhow, bail, ensure, Context as _, Result};
use std::{
    fmt, fs, thread,
    time::{Duration, Instant},
};
use userverbs::{Capacity, Change, Completion, Context, Cq, Event, Path, Pd, Qp, Status};

/// How long anything that should happen may take, on a busy host.
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// How long to watch for something that should not happen.
pub const QUIET: Duration = Duration::from_millis(300);

pub const CAPACITY: Capacity = Capacity {
    sends: 64,
    receives: 64,
    send_sges: 4,
    receive_sges: 4,
    inline_bytes: 256,
};
/// As much as siw takes.
pub const IWARP_INLINE_BYTES: u32 = 64;
pub const READS: u8 = 4;
/// About half a second: an emulated peer can be slow to acknowledge.
pub const ACK_TIMEOUT: u8 = 17;
/// So close to 2^24 that every connection's sequence numbers wrap.
pub const FIRST_PSN: u32 = 0xff_fff0;

pub struct Device {
    pub context: Context,
    pub gid: [u8; 16],
    pub mtu: u32,
    gid_index: u8,
}

impl Device {
    pub fn open(name: &str, gid_index: u8) -> Result<Self> {
        let context = Context::open(name)?;
        Ok(Self {
            gid: context.gid(gid_index).context("reading the GID")?,
            mtu: context.port()?.mtu,
            context,
            gid_index,
        })
    }

    pub fn path(&self, peer_gid: [u8; 16], peer_qp: u32) -> Path {
        Path {
            gid_index: self.gid_index,
            peer_gid,
            peer_qp,
            mtu: self.mtu,
        }
    }

    /// Waits for `wanted`, passing over events of kinds that no check looks at.
    pub fn expect_event(&self, wanted: Event) -> Result<()> {
        loop {
            match self.context.event(TIMEOUT)? {
                Some(event) if event == wanted => return Ok(()),
                Some(Event::Other(_)) => {}
                other => bail!("expected the event {wanted:?}, got {other:?}"),
            }
        }
    }
}

/// What a queue pair is made from.
pub struct Queues<'a> {
    pub pd: Pd<'a>,
    pub sends: Cq<'a>,
    pub receives: Cq<'a>,
    pub capacity: Capacity,
}

impl<'a> Queues<'a> {
    pub fn new(device: &'a Device) -> Result<Self> {
        let cq =
            || Cq::with_events(&device.context, 2 * CAPACITY.sends, 0).context("creating a CQ");
        Ok(Self {
            pd: Pd::new(&device.context).context("allocating a PD")?,
            sends: cq()?,
            receives: cq()?,
            capacity: match device.context.is_iwarp() {
                true => Capacity {
                    inline_bytes: IWARP_INLINE_BYTES,
                    ..CAPACITY
                },
                false => CAPACITY,
            },
        })
    }

    pub fn qp(&self) -> Result<Qp<'_>> {
        Qp::new(&self.pd, &self.sends, &self.receives, self.capacity).context("creating a QP")
    }
}

/// The changes that take a queue pair from RESET to RTS.
pub fn steps_to_rts(path: Path) -> [Change; 3] {
    let (psn, reads, timeout) = (FIRST_PSN, READS, ACK_TIMEOUT);
    [
        Change::INIT,
        Change::Rtr { path, psn, reads },
        Change::Rts {
            psn,
            reads,
            timeout,
        },
    ]
}

pub fn connect(qp: &Qp<'_>, path: Path) -> Result<()> {
    steps_to_rts(path)
        .into_iter()
        .try_for_each(|step| qp.modify(step).with_context(|| format!("{step:?}")))
}

/// The next completion, if one comes within `limit`.
pub fn completion(cq: &Cq<'_>, limit: Duration) -> Result<Option<Completion>> {
    let deadline = Instant::now() + limit;
    loop {
        let completion = cq.poll()?;
        if completion.is_some() || Instant::now() > deadline {
            return Ok(completion);
        }
        // Spinning would take the host's CPU from the device.
        thread::sleep(Duration::from_micros(500));
    }
}

/// Checks that the next completion is that of request `id`, with `status`.
pub fn expect(cq: &Cq<'_>, id: u64, status: Status) -> Result<Completion> {
    let got = completion(cq, TIMEOUT)?.with_context(|| format!("request {id} never ended"))?;
    ensure!(
        (got.id, got.status) == (id, status),
        "expected request {id} to end with {status:?}, got {got:?}"
    );
    Ok(got)
}

pub fn expect_nothing(cq: &Cq<'_>) -> Result<()> {
    match completion(cq, QUIET)? {
        Some(got) => bail!("expected no completion, got {got:?}"),
        None => Ok(()),
    }
}

/// Runs `action`, and checks that it leaves as much of this process's memory pinned as it found.
pub fn pins_nothing<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    let pinned = || {
        let status = fs::read_to_string("/proc/self/status")?;
        let line = status.lines().find(|line| line.starts_with("VmPin:"));
        line.map(str::to_owned).context("no VmPin in the status")
    };
    let before = pinned()?;
    let result = action()?;
    let after = pinned()?;
    ensure!(after == before, "'{before}' became '{after}'");
    Ok(result)
}

/// Bytes that differ from seed to seed and repeat at no short distance.
pub fn pattern(seed: u64, len: usize) -> Vec<u8> {
    let word = |index: u64| {
        let mixed = ((seed << 32) + index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };
    let mut bytes = vec![0; len.next_multiple_of(8)];
    for (index, chunk) in (0..).zip(bytes.chunks_exact_mut(8)) {
        chunk.copy_from_slice(&word(index).to_be_bytes());
    }
    bytes.truncate(len);
    bytes
}

/// Marks an error as wrong data, which no fault excuses.
#[derive(Debug)]
pub struct Mismatch;

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the data differs")
    }
}

pub fn compare(got: &[u8], expected: &[u8]) -> Result<()> {
    ensure!(got.len() == expected.len(), "the lengths differ");
    if got != expected {
        let at = (0..got.len())
            .take_while(|&i| got[i] == expected[i])
            .count();
        let (len, got, expected) = (got.len(), got[at], expected[at]);
        return Err(
            anyhow!("byte {at} of {len} is {got:#04x}, not {expected:#04x}").context(Mismatch),
        );
    }
    Ok(())
}
