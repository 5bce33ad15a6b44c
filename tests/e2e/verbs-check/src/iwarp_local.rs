// SPDX-License-Identifier: GPL-2.0-only

//! iWARP beside the host's own TCP, and the states of its QPs. Every call is to the device itself.

use crate::{
    endpoint::{expect, expect_nothing, Device, Queues},
    iwarp::{
        accept, call, call_from, expect_close, expect_data, expect_failure, idle_qp, listen,
        take_request, ACCEPT_DATA, ECONNREFUSED,
    },
    states::Loopback,
};
use anyhow::{ensure, Result};
use clap::ValueEnum;
use std::{
    io::{self, ErrorKind},
    net::{Ipv4Addr, SocketAddrV4, TcpListener, TcpStream},
};
use userverbs::{Change, CmEventKind as Kind, CmId, Operation, Qp, Request, State, Status};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Case {
    /// A listener cannot have a TCP server's port.
    TcpFirst,
    /// A TCP server cannot have a listener's port, until that closes.
    ListenerFirst,
    /// A caller and a TCP server cannot have the same port.
    CallersPort,
    /// A caller whose ephemeral port is in use gets another.
    EphemeralPort,
    /// A listener can have the ephemeral port of a TCP connection, but not of a TCP server.
    PickedPort,
    /// A closed port of the host's own address refuses, and the QP flushes.
    ClosedPort,
    /// A QP that never connected flushes in the error state.
    IdleFlush,
    /// A QP whose call is rejected flushes.
    RejectedFlush,
    /// A QP that has failed, in any way, connects again after a reset.
    Reset,
    /// One that has had requests can be reset, and runs none again. It connects unless with libqedr.
    UsedReset,
    /// InfiniBand's moves around a connection change nothing.
    NeedlessMoves,
}

struct Rig<'a> {
    queues: &'a Queues<'a>,
    pair: Loopback<'a>,
    address: SocketAddrV4,
}

/// Each case takes two ports, from that of `first` on.
pub fn run(device: &Device, first: SocketAddrV4) -> Result<()> {
    let mut failures = 0;
    for (&case, port) in Case::value_variants()
        .iter()
        .zip((first.port()..).step_by(2))
    {
        let queues = Queues::new(device)?;
        let rig = Rig {
            queues: &queues,
            pair: Loopback::new(device, &queues)?,
            address: SocketAddrV4::new(*first.ip(), port),
        };
        let value = case.to_possible_value().expect("no case is hidden");
        let description = value.get_help().expect("each case has a description");
        match rig.check(case) {
            Ok(()) => println!("ok - {description}"),
            Err(error) => {
                println!("not ok - {description}: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} cases have failed");
    Ok(())
}

fn expect_error<T>(result: Result<T, impl Into<anyhow::Error>>, wanted: ErrorKind) -> Result<()> {
    let error = result.err().map(Into::into);
    let cause = error.as_ref().and_then(|it| it.downcast_ref::<io::Error>());
    let kind = cause.map(io::Error::kind);
    ensure!(kind == Some(wanted), "expected {wanted:?}, got {error:?}");
    Ok(())
}

impl Rig<'_> {
    fn check(&self, case: Case) -> Result<()> {
        let (qp, address) = (&self.pair.sender, self.address);
        let wildcard = SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, address.port());
        let overlaps = [address, wildcard].map(|one| [(one, address), (one, wildcard)]);
        let mut overlaps = overlaps.into_iter().flatten();
        match case {
            Case::TcpFirst => overlaps.try_for_each(|(tcp, iwarp)| {
                let _server = TcpListener::bind(tcp)?;
                expect_error(listen(iwarp), ErrorKind::AddrInUse)
            }),
            Case::ListenerFirst => overlaps.try_for_each(|(tcp, iwarp)| {
                let listener = listen(iwarp)?;
                expect_error(TcpListener::bind(tcp), ErrorKind::AddrInUse)?;
                drop(listener);
                Ok(TcpListener::bind(tcp).map(drop)?)
            }),
            Case::CallersPort => self.callers_port(),
            Case::EphemeralPort => {
                let taken = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?;
                let listener = listen(address)?;
                let caller = call_from(taken.local_addr()?.port(), qp, address)?;
                let _ids = self.answer(&listener, caller)?;
                self.pair.carry(1)
            }
            Case::PickedPort => {
                let own = |port| SocketAddrV4::new(*address.ip(), port);
                let server = TcpListener::bind(own(0))?;
                let served = server.local_addr()?;
                let client = TcpStream::connect(served)?;
                expect_error(listen(own(served.port())), ErrorKind::AddrInUse)?;
                listen(own(client.local_addr()?.port())).map(drop)
            }
            Case::ClosedPort => self.flushes(|| self.be_refused()),
            Case::IdleFlush => self.flushes(|| Ok(qp.modify(Change::To(State::Error))?)),
            Case::RejectedFlush => self.flushes(|| self.be_rejected()),
            Case::Reset => self.reset(),
            Case::UsedReset => {
                self.flushes(|| self.be_rejected())?;
                qp.modify(Change::To(State::Reset))?;
                if std::env::var("PROVIDER")? == "rust" {
                    let _ids = self.connect()?;
                    self.pair.carry(3)?;
                } else {
                    let _listener = listen(address)?;
                    expect_error(call(qp, address), ErrorKind::InvalidInput)?;
                }
                expect_nothing(&self.queues.sends)
            }
            Case::NeedlessMoves => {
                let moves = [State::Init, State::Rtr, State::Rts].map(Change::To);
                let go_up = || moves.iter().try_for_each(|&change| qp.modify(change));
                qp.modify(Change::To(State::Sqd))?;
                go_up()?;
                let _ids = self.connect()?;
                go_up()?;
                self.pair.carry(1)
            }
        }
    }

    fn answer(&self, listener: &CmId, caller: CmId) -> Result<[CmId; 2]> {
        let answerer = accept(&self.pair.receiver, take_request(listener)?)?;
        expect_data(&caller, Kind::Established, ACCEPT_DATA)?;
        Ok([caller, answerer])
    }

    fn connect(&self) -> Result<[CmId; 2]> {
        let listener = listen(self.address)?;
        self.answer(&listener, call(&self.pair.sender, self.address)?)
    }

    fn be_refused(&self) -> Result<()> {
        let caller = call(&self.pair.sender, self.address)?;
        expect_failure(&caller, Kind::Rejected, ECONNREFUSED, &[])
    }

    fn be_rejected(&self) -> Result<()> {
        let listener = listen(self.address)?;
        let caller = call(&self.pair.sender, self.address)?;
        take_request(&listener)?.reject(&[])?;
        expect_failure(&caller, Kind::Rejected, ECONNREFUSED, &[])
    }

    fn callers_port(&self) -> Result<()> {
        let own = SocketAddrV4::new(*self.address.ip(), self.address.port() + 1);
        let (listener, server) = (listen(self.address)?, TcpListener::bind(own)?);
        let call = |qp| call_from(own.port(), qp, self.address);
        let other = idle_qp(self.queues)?;
        expect_error(call(&other), ErrorKind::AddrInUse)?;
        drop(server);

        let [caller, _answerer] = self.answer(&listener, call(&self.pair.sender)?)?;
        expect_error(TcpListener::bind(own), ErrorKind::AddrInUse)?;
        caller.disconnect()?;
        expect_close(&caller)?;
        Ok(TcpListener::bind(own).map(drop)?)
    }

    /// What is posted before `fail`, and what is posted after it, comes back flushed.
    fn flushes(&self, fail: impl FnOnce() -> Result<()>) -> Result<()> {
        let post = |qp: &Qp<'_>, id| {
            let spans = &[self.pair.region.span(0..64)];
            qp.receive(id, spans)?;
            qp.post(Request {
                id,
                operation: Operation::Send { immediate: None },
                spans,
                signalled: true,
                inline: false,
            })
        };
        let is_flushed = |id| {
            expect(&self.queues.receives, id, Status::Flushed)?;
            expect(&self.queues.sends, id, Status::Flushed).map(drop)
        };
        post(&self.pair.sender, 1)?;
        fail()?;
        is_flushed(1)?;
        post(&self.pair.sender, 2)?;
        is_flushed(2)
    }

    fn reset(&self) -> Result<()> {
        let reset = |qp: &Qp<'_>| {
            qp.modify(Change::To(State::Reset))?;
            let state = qp.query()?.state;
            ensure!(state == Some(State::Reset), "the QP is in {state:?}");
            Ok(qp.modify(Change::INIT)?)
        };
        let (sender, receiver) = (&self.pair.sender, &self.pair.receiver);
        sender.modify(Change::To(State::Error))?;
        reset(sender)?;
        self.be_rejected()?;
        reset(sender)?;
        // The reset itself ends this connection.
        let ids = self.connect()?;
        reset(sender)?;
        ids.iter().try_for_each(expect_close)?;
        drop(ids);
        reset(receiver)?;
        let _ids = self.connect()?;
        self.pair.carry(1)
    }
}
