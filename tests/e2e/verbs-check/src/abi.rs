// SPDX-License-Identifier: GPL-2.0-only

//! qedr's user ABI, as an old or a broken library uses it.

use crate::{
    endpoint::{pins_nothing, Device},
    limits::invalid,
};
use anyhow::{ensure, Context, Result};
use std::io;
use userverbs::{Mapping, QpKind, RawContext, Ring};

pub const WHOLE: usize = usize::MAX;
pub const DOORBELL_RECORDS: u32 = 1 << 1;
const PAGE: usize = 4096;
const EFAULT: i32 = 14;

pub fn run(device: &Device) -> Result<()> {
    for (flags, sent) in [(0, 0), (u32::MAX, 4), (u32::MAX, WHOLE)] {
        let what = || format!("a context with flags {flags:#x} in {sent} bytes");
        let (context, dpi) = RawContext::open(&device.context, flags, sent).with_context(what)?;
        context.map(dpi, 0).with_context(what)?;
        let (_, record) = context.create_cq(1, Ring::Good, WHOLE).with_context(what)?;
        let wanted = flags & DOORBELL_RECORDS != 0;
        ensure!((record != 0) == wanted, "{}: record {record:#x}", what());
    }

    let (context, dpi) = RawContext::open(&device.context, DOORBELL_RECORDS, WHOLE)?;
    let (cq, record) = context.create_cq(1, Ring::Good, WHOLE)?;
    let pd = context.alloc_pd()?;
    pins_nothing(|| bad_queues(&context, pd, cq))?;
    context.create_qp(QpKind::Reliable { pd, cq }, [Ring::Good; 2], WHOLE)?;
    context.create_srq(pd, None, [Ring::Good; 2], WHOLE)?;
    reveals_nothing(&context.replies())?;

    let record = Mapping {
        offset: record,
        len: PAGE,
    };
    let page = context.map(record, PAGE).context("the doorbell record")?;
    ensure!(page == [0; PAGE], "a new doorbell record has contents");
    for part in [dpi, record] {
        let len = part.len + PAGE;
        invalid("mapping too much", context.map(Mapping { len, ..part }, 0))?;
    }
    let (stranger, _) = RawContext::open(&device.context, DOORBELL_RECORDS, WHOLE)?;
    invalid("another context's record", stranger.map(record, 0))
}

fn bad_queues(context: &RawContext, pd: u32, cq: u32) -> Result<()> {
    let create_cq = |entries, ring, sent| context.create_cq(entries, ring, sent);
    invalid("a CQ without a request", create_cq(1, Ring::Good, 0))?;
    invalid("a short CQ request", create_cq(1, Ring::Good, 8))?;
    invalid("an empty CQ ring", create_cq(1, Ring::Sized(0), WHOLE))?;
    invalid("a small CQ ring", create_cq(128, Ring::Sized(4096), WHOLE))?;
    faults("an unmapped CQ ring", create_cq(1, Ring::Unmapped, WHOLE))?;

    let create_qp = |receives, sent| {
        context.create_qp(QpKind::Reliable { pd, cq }, [Ring::Good, receives], sent)
    };
    invalid("a short QP request", create_qp(Ring::Good, 24))?;
    invalid("an empty receive ring", create_qp(Ring::Sized(0), WHOLE))?;
    faults("an unmapped receive ring", create_qp(Ring::Unmapped, WHOLE))?;

    let create_srq = |ring, counts, sent| context.create_srq(pd, None, [ring, counts], sent);
    invalid(
        "a short SRQ request",
        create_srq(Ring::Good, Ring::Good, 16),
    )?;
    invalid(
        "an empty SRQ ring",
        create_srq(Ring::Sized(0), Ring::Good, WHOLE),
    )?;
    faults(
        "an unmapped SRQ ring",
        create_srq(Ring::Unmapped, Ring::Good, WHOLE),
    )?;
    faults(
        "unmapped SRQ counts",
        create_srq(Ring::Good, Ring::Unmapped, WHOLE),
    )
}

/// Each reply is written in full, with no kernel address and no byte of fresh or freed memory.
fn reveals_nothing(replies: &[u8]) -> Result<()> {
    const SLAB_POISON: [u8; 2] = [0x5a, 0x6b];
    ensure!(!replies.is_empty(), "there has been no reply");
    for word in replies.chunks(8) {
        let is_filler = |pair: &[u8]| {
            pair[0] == pair[1]
                && (pair[0] == RawContext::UNWRITTEN || SLAB_POISON.contains(&pair[0]))
        };
        let is_address = word.ends_with(&[0xff, 0xff]);
        ensure!(
            !is_address && !word.windows(2).any(is_filler),
            "a reply holds {word:02x?}"
        );
    }
    Ok(())
}

fn faults<T>(what: &str, result: io::Result<T>) -> Result<()> {
    let code = result.err().and_then(|error| error.raw_os_error());
    ensure!(
        code == Some(EFAULT),
        "{what}: expected EFAULT, got {code:?}"
    );
    Ok(())
}
