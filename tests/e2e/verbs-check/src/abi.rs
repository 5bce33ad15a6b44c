// SPDX-License-Identifier: GPL-2.0-only

//! qedr's user ABI, as an old or a broken library uses it.

use crate::{
    endpoint::{pins_nothing, Device},
    limits::invalid,
};
use anyhow::{ensure, Context, Result};
use std::io;
use userverbs::{Mapping, RawContext, Ring};

const WHOLE: usize = usize::MAX;
const DOORBELL_RECORDS: u32 = 1 << 1;
const PAGE: usize = 4096;
const EFAULT: i32 = 14;

pub fn run(device: &Device) -> Result<()> {
    for (flags, sent) in [(0, 0), (u32::MAX, 4), (u32::MAX, WHOLE)] {
        let what = || format!("a context with flags {flags:#x} in {sent} bytes");
        let (context, window) =
            RawContext::open(&device.context, flags, sent).with_context(what)?;
        context.map(window).with_context(what)?;
        let (_, record) = context.create_cq(1, Ring::Good, WHOLE).with_context(what)?;
        let wanted = flags & DOORBELL_RECORDS != 0;
        ensure!((record != 0) == wanted, "{}: record {record:#x}", what());
    }

    let (context, window) = RawContext::open(&device.context, DOORBELL_RECORDS, WHOLE)?;
    let (cq, record) = context.create_cq(1, Ring::Good, WHOLE)?;
    let pd = context.alloc_pd()?;
    pins_nothing(|| bad_queues(&context, pd, cq))?;
    context.create_qp(pd, cq, [Ring::Good; 2], WHOLE)?;

    let record = Mapping {
        offset: record,
        len: PAGE,
    };
    context.map(record).context("the doorbell record")?;
    for part in [window, record] {
        let len = part.len + PAGE;
        invalid("mapping too much", context.map(Mapping { len, ..part }))?;
    }
    let (stranger, _) = RawContext::open(&device.context, DOORBELL_RECORDS, WHOLE)?;
    invalid("another context's record", stranger.map(record))
}

fn bad_queues(context: &RawContext, pd: u32, cq: u32) -> Result<()> {
    let create_cq = |entries, ring, sent| context.create_cq(entries, ring, sent);
    invalid("a CQ without a request", create_cq(1, Ring::Good, 0))?;
    invalid("a short CQ request", create_cq(1, Ring::Good, 8))?;
    invalid("an empty CQ ring", create_cq(1, Ring::Sized(0), WHOLE))?;
    invalid("a small CQ ring", create_cq(128, Ring::Sized(4096), WHOLE))?;
    faults("an unmapped CQ ring", create_cq(1, Ring::Unmapped, WHOLE))?;

    let create_qp = |receives, sent| context.create_qp(pd, cq, [Ring::Good, receives], sent);
    invalid("a short QP request", create_qp(Ring::Good, 24))?;
    invalid("an empty receive ring", create_qp(Ring::Sized(0), WHOLE))?;
    faults("an unmapped receive ring", create_qp(Ring::Unmapped, WHOLE))
}

fn faults<T>(what: &str, result: io::Result<T>) -> Result<()> {
    let code = result.err().and_then(|error| error.raw_os_error());
    ensure!(
        code == Some(EFAULT),
        "{what}: expected EFAULT, got {code:?}"
    );
    Ok(())
}
