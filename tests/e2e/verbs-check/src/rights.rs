// SPDX-License-Identifier: GPL-2.0-only

//! Requests that the device has to refuse, since their key does not allow them.

use crate::{
    endpoint::{compare, completion, pattern, Device, Queues, TIMEOUT},
    states::Loopback,
};
use anyhow::{ensure, Context, Result};
use userverbs::{Access, Buffer, Cq, Operation, Region, Request, Span, Status};

const LEN: usize = 8;
/// With this key, a kernel consumer's addresses are bus addresses.
const KERNEL_KEY: u32 = 0;

fn post(pair: &Loopback<'_>, operation: Operation, span: Span<'_>) -> Result<()> {
    let request = Request {
        id: 1,
        operation,
        spans: &[span],
        signalled: true,
        inline: false,
    };
    pair.sender.post(request).context("posting")
}

fn fails(cq: &Cq<'_>) -> Result<()> {
    let status = completion(cq, TIMEOUT)?.context("it never ended")?.status;
    ensure!(
        !matches!(status, Status::Success | Status::Flushed),
        "it ended with {status:?}"
    );
    Ok(())
}

/// On a new connection, `misuse` has to fail, and leave a region that has `access` as it is.
fn refuses(
    device: &Device,
    access: Access,
    misuse: impl FnOnce(&Loopback<'_>, &Queues<'_>, &Region<'_>) -> Result<()>,
) -> Result<()> {
    let queues = Queues::new(device)?;
    let pair = Loopback::new(device, &queues)?;
    pair.connect()?;
    let region = Region::new(&queues.pd, Buffer::new(LEN), 0, 0, access)?;
    region.write(0, &pattern(1, LEN));
    misuse(&pair, &queues, &region)?;
    compare(&region.read(0..LEN), &pattern(1, LEN))?;
    compare(&pair.region.read(0..LEN), &[0; LEN])
}

pub fn run(device: &Device) -> Result<()> {
    let (all, immediate) = (Access::WITH_ATOMICS, None);
    let send = Operation::Send { immediate };
    let remote = |access, operation: &dyn Fn(&Region<'_>) -> Operation| {
        refuses(device, access, |pair, queues, region| {
            post(pair, operation(region), pair.region.span(0..LEN))?;
            fails(&queues.sends)
        })
    };
    let read = |region: &Region<'_>| Operation::Read {
        from: region.remote(),
    };
    let write = |region: &Region<'_>| Operation::Write {
        to: region.remote(),
        immediate,
    };
    let add = |region: &Region<'_>| Operation::FetchAdd {
        at: region.remote(),
        add: 1,
    };
    remote(all.without(Access::REMOTE_READ), &read).context("a read")?;
    remote(all.without(Access::REMOTE_WRITE), &write).context("a write")?;
    remote(Access::ALL, &add).context("an atomic")?;

    let receive = |access, key: Option<u32>| {
        refuses(device, access, |pair, queues, region| {
            let span = region.span(0..LEN);
            let span = key.map_or(span, |key| span.with_key(key));
            pair.receiver.receive(1, &[span])?;
            post(pair, send, pair.region.span(0..LEN))?;
            fails(&queues.receives)
        })
    };
    receive(Access::NONE, None).context("a receive into read-only memory")?;
    receive(all, Some(KERNEL_KEY)).context("a receive with the kernel's key")?;
    refuses(device, all, |pair, queues, region| {
        pair.receiver.receive(1, &[pair.region.span(0..LEN)])?;
        post(pair, send, region.span(0..LEN).with_key(KERNEL_KEY))?;
        fails(&queues.sends)
    })
    .context("a send with the kernel's key")
}
