// SPDX-License-Identifier: GPL-2.0-only

//! Work through rdma_cm.

use crate::rig::{measure, variable, Rig};
use anyhow::{bail, ensure, Context as _, Result};
use std::{
    net::{Ipv4Addr, SocketAddrV4},
    thread,
    time::Duration,
};
use userverbs::*;

const PATIENCE: Duration = Duration::from_secs(30);
/// Enough for a packet to leave, and for its completion to be handled.
const SENDING: Duration = Duration::from_millis(20);
const MOST_POLLS: u32 = 100_000_000;
const PORT: u16 = 7471;
const WRITE_BYTES: usize = 16 << 10;

fn expect(id: &CmId, kind: CmEventKind) -> Result<CmEvent> {
    match id.event(PATIENCE)? {
        Some(event) if event.kind == kind => Ok(event),
        other => bail!("expected {kind:?}, got {other:?}"),
    }
}

fn caller_of(address: SocketAddrV4) -> Result<CmId> {
    let caller = CmId::new()?;
    caller.resolve_address(SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, 0), address)?;
    expect(&caller, CmEventKind::AddressResolved)?;
    caller.resolve_route()?;
    expect(&caller, CmEventKind::RouteResolved)?;
    Ok(caller)
}

struct Listener {
    id: CmId,
    address: SocketAddrV4,
}

/// The caller's end, and then the callee's.
struct Connection<'a> {
    qps: [Qp<'a>; 2],
    ids: [CmId; 2],
}

impl Listener {
    fn new(port: u16) -> Result<Self> {
        let (id, address) = (CmId::new()?, SocketAddrV4::new(variable("LOCAL_IP")?, port));
        id.listen(address, 8)?;
        Ok(Self { id, address })
    }

    fn connect<'a>(&self, rig: &Rig<'a>) -> Result<Connection<'a>> {
        self.connect_with(rig, |call| call())
    }

    /// `around` runs the part from the call to the listener's event.
    fn connect_with<'a>(
        &self,
        rig: &Rig<'a>,
        around: fn(&dyn Fn() -> Result<bool>) -> Result<bool>,
    ) -> Result<Connection<'a>> {
        let (qps, caller) = ([rig.idle_qp()?, rig.idle_qp()?], caller_of(self.address)?);
        around(&|| {
            caller.connect(&qps[0], 1, &[])?;
            Ok(self.id.has_event(PATIENCE)?)
        })?;
        let callee = expect(&self.id, CmEventKind::Request)?.child;
        let callee = callee.context("a request without an id")?;
        callee.accept(&qps[1], 1, &[])?;
        // RoCE's caller has the last word.
        match caller.event(PATIENCE)?.map(|event| event.kind) {
            Some(CmEventKind::Response) => caller.establish()?,
            other => ensure!(
                other == Some(CmEventKind::Established),
                "the caller got {other:?}"
            ),
        }
        expect(&callee, CmEventKind::Established)?;
        let ids = [caller, callee];
        Ok(Connection { qps, ids })
    }
}

impl Connection<'_> {
    fn close(self) -> Result<()> {
        let [caller, callee] = &self.ids;
        caller.disconnect()?;
        expect(callee, CmEventKind::Disconnected)?;
        if variable::<String>("TRANSPORT")? == "roce" {
            callee.disconnect()?;
        }
        expect(caller, CmEventKind::Disconnected).map(drop)
    }
}

pub fn cycles(rig: &Rig<'_>, alive: u32, rounds: u32) -> Result<()> {
    let listener = Listener::new(PORT)?;
    let others = (0..alive).map(|_| listener.connect(rig));
    let others = others.collect::<Result<Vec<_>>>()?;
    measure(rounds, || listener.connect(rig)?.close())?;
    others.into_iter().try_for_each(Connection::close)
}

/// Calls the listener that was made in the middle, which a search from either end finds late.
pub fn syns(rig: &Rig<'_>, listeners: u16, rounds: u32) -> Result<()> {
    let all = (PORT..).take(listeners.into()).map(Listener::new);
    let all = all.collect::<Result<Vec<_>>>()?;
    let called = all.get(all.len() / 2).context("no listener")?;
    called.connect(rig)?.close()?;
    (0..rounds).try_for_each(|_| called.connect_with(rig, |call| counted(call))?.close())
}

pub fn writes(rig: &Rig<'_>, rounds: u32) -> Result<()> {
    let region = Region::new(rig.pd, Buffer::new(WRITE_BYTES), 0, 0, Access::ALL)?;
    let listener = Listener::new(PORT)?;
    let connection = listener.connect(rig)?;
    let request = Request {
        id: 0,
        operation: Operation::Write {
            to: region.remote(),
            immediate: None,
        },
        spans: &[region.span(0..WRITE_BYTES)],
        signalled: true,
        inline: false,
    };
    // Polling takes no instruction of the kernel's, but reading a clock might.
    let write = || {
        connection.qps[0].post(request)?;
        for _ in 0..MOST_POLLS {
            if let Some(completion) = rig.cq.poll()? {
                ensure!(completion.status == Status::Success, "{completion:?}");
                return Ok(());
            }
        }
        bail!("a write has not completed")
    };
    counted(|| (0..rounds).try_for_each(|_| write()))?;
    connection.close()
}

pub fn requests(rig: &Rig<'_>, to: Ipv4Addr, rounds: u32) -> Result<()> {
    let qp = rig.idle_qp()?;
    for _ in 0..rounds {
        let caller = caller_of(SocketAddrV4::new(to, PORT))?;
        counted(|| caller.connect(&qp, 1, &[]).map(|()| thread::sleep(SENDING)))?;
        // This sends a packet too.
        drop(caller);
        thread::sleep(SENDING);
    }
    Ok(())
}
