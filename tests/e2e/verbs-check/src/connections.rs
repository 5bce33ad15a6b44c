// SPDX-License-Identifier: GPL-2.0-only

//! The ways in which an iWARP connection fails or ends. Each must give the right event, once.

use crate::{
    endpoint::{expect, Device, Queues, TIMEOUT},
    iwarp::{
        accept, call, connect, expect_close, expect_data, expect_no_event, idle_qp, listen, passed,
        take_request, HostTcp,
    },
    peer::Peer,
};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use std::{io, net::SocketAddrV4};
use userverbs::{
    Access, Buffer, CmEventKind as Kind, CmId, Operation, Qp, Region, Remote, Request, Status,
};

const REJECT_DATA: &[u8] = b"not today";
/// More than the endpoints that FastLinQ keeps for incoming connections.
const CYCLES_IN: usize = 300;
const CYCLES_OUT: usize = 20;

/// Each copy of the program calls the other in turn.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Group {
    /// Each ending, once.
    Endings,
    /// Hundreds of rejects, closes and aborts.
    Cycles,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Ending {
    /// A closed port refuses.
    Refuse,
    /// A reject brings its private data.
    Reject,
    /// The caller's close gives each side one event.
    CallerCloses,
    /// The listener's close gives each side one event.
    ListenerCloses,
    /// Destroying a connected QP gives each side one event.
    Abort,
    /// A write with a wrong key gives each side one event.
    Terminate,
    /// A listener that closes rejects the request that it has not read.
    ListenerGone,
    /// A request that has been read can be accepted after its listener has closed.
    LateAccept,
}

struct Side<'a> {
    queues: &'a Queues<'a>,
    region: Region<'a>,
    peer: Peer,
    host_tcp: HostTcp,
    /// Whether to wait and see that nothing follows the last event.
    thorough: bool,
}

pub fn run(device: &Device, group: Group, mut peer: Peer) -> Result<()> {
    let queues = Queues::new(device)?;
    let mut side = Side {
        queues: &queues,
        region: Region::new(&queues.pd, Buffer::new(64), 0, 0, Access::ALL)?,
        host_tcp: HostTcp::new(&mut peer)?,
        peer,
        thorough: group == Group::Endings,
    };
    if group == Group::Cycles {
        use Ending::*;
        let mixed =
            |cycles: usize| [Reject, CallerCloses, ListenerCloses, Abort].repeat(cycles / 4);
        side.series(true, &mixed(CYCLES_OUT))?;
        return side.series(false, &mixed(CYCLES_IN));
    }
    for &ending in Ending::value_variants() {
        side.series(true, &[ending])?;
        side.series(false, &[ending])?;
        passed(&side.peer, ending);
    }
    Ok(())
}

fn is_refusal(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().map(io::Error::kind) == Some(io::ErrorKind::ConnectionRefused)
}

impl Side<'_> {
    /// Makes a connection for each of the `endings`, all to one listener.
    fn series(&mut self, server_calls: bool, endings: &[Ending]) -> Result<()> {
        let (local, remote) = self.peer.rdma_addresses(server_calls.into())?;
        let calls = server_calls == self.peer.is_server;
        let listens = !calls && endings != [Ending::Refuse];
        let mut listener = listens.then(|| listen(local)).transpose()?;
        self.peer.sync()?;
        for (cycle, &ending) in endings.iter().enumerate() {
            match calls {
                true => self.call(ending, remote),
                false => self.answer(ending, &mut listener),
            }
            .with_context(|| format!("cycle {cycle}, {ending:?}, as caller: {calls}"))?;
            self.peer.sync()?;
            self.host_tcp.connect_once()?;
        }
        Ok(())
    }

    fn call(&mut self, ending: Ending, address: SocketAddrV4) -> Result<()> {
        let qp = idle_qp(self.queues)?;
        let refusal = match ending {
            Ending::Reject => REJECT_DATA,
            Ending::Refuse | Ending::ListenerGone => &[],
            _ => return self.end(ending, connect(&qp, address)?, qp, true),
        };
        let id = call(&qp, address);
        self.peer.sync()?;
        let id = match id {
            // siw connects within the call, so it reports a closed port at once.
            Err(error) if ending == Ending::Refuse && is_refusal(&error) => return Ok(()),
            id => id?,
        };
        expect_data(&id, Kind::Rejected, refusal)?;
        self.expect_silence(&id)
    }

    fn answer(&mut self, ending: Ending, listener: &mut Option<CmId>) -> Result<()> {
        let Some(listening) = listener else {
            return self.peer.sync();
        };
        let qp = idle_qp(self.queues)?;
        let id = match ending {
            Ending::Reject => {
                self.peer.sync()?;
                return Ok(take_request(listening)?.reject(REJECT_DATA)?);
            }
            Ending::ListenerGone => {
                self.peer.sync()?;
                ensure!(listening.has_event(TIMEOUT)?, "no request has come");
                *listener = None;
                return Ok(());
            }
            Ending::LateAccept => {
                let id = take_request(listening)?;
                *listener = None;
                accept(&qp, id)?
            }
            _ => accept(&qp, take_request(listening)?)?,
        };
        self.end(ending, id, qp, false)
    }

    /// Ends an established connection, which flushes a receive.
    fn end(&mut self, ending: Ending, id: CmId, qp: Qp<'_>, calls: bool) -> Result<()> {
        let aborts = ending == Ending::Abort && calls;
        if !aborts {
            qp.receive(1, &[self.region.span(0..64)])?;
        }
        self.peer.sync()?;
        match (ending, calls) {
            (Ending::Abort, true) => {
                drop(qp);
                expect_close(&id)?;
                return self.expect_silence(&id);
            }
            (Ending::CallerCloses | Ending::LateAccept, true) | (Ending::ListenerCloses, false) => {
                id.disconnect()?
            }
            (Ending::Terminate, true) => self.write_with_a_wrong_key(&qp)?,
            _ => {}
        }
        expect_close(&id)?;
        expect(&self.queues.receives, 1, Status::Flushed)?;
        drop(qp);
        self.expect_silence(&id)
    }

    fn write_with_a_wrong_key(&self, qp: &Qp<'_>) -> Result<()> {
        let to = Remote {
            address: 0x1000,
            key: 0x00ab_cd00,
        };
        let immediate = None;
        Ok(qp.post(Request {
            id: 2,
            operation: Operation::Write { to, immediate },
            spans: &[self.region.span(0..8)],
            signalled: false,
            inline: false,
        })?)
    }

    fn expect_silence(&self, id: &CmId) -> Result<()> {
        match self.thorough {
            true => expect_no_event(id),
            false => Ok(()),
        }
    }
}
