// SPDX-License-Identifier: GPL-2.0-only

//! Handshakes that the calling peer spoils.

use super::{wire::*, Player, Script, Setting, Subject};
use crate::{
    endpoint::READS,
    iwarp::{
        expect_close, expect_failure, idle_qp, listen, take_request, ACCEPT_DATA, ECONNRESET,
        EPROTO, ETIMEDOUT, REQUEST_DATA,
    },
};
use anyhow::{ensure, Result};
use clap::ValueEnum;
use std::io::ErrorKind;
use userverbs::{Change, CmEventKind as Kind, State};
use Fault::*;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Fault {
    /// A request that is not MPA is refused.
    RequestKey,
    /// A request with over 512 bytes of private data is refused.
    RequestTooLong,
    /// A request with more private data than `iw_cm` carries is refused.
    RequestPastIwCm,
    /// A request too short for its read depths is refused.
    RequestTooShort,
    /// A request of an unknown revision is refused.
    RequestRevision,
    /// A request for markers is refused.
    RequestMarkers,
    /// A close in mid-request gives no event.
    RequestCut,
    /// A reset before the request gives no event.
    RequestReset,
    /// A caller that stays silent is cut off.
    RequestNever,
    /// A request that comes after its listener has closed is rejected.
    RequestLate,
    /// A request whose length the firmware gets wrong is rejected.
    RequestMiscounted,
    /// An accept that fails rejects the request.
    AcceptFails,
    /// A request can be rejected after its caller has reset.
    ResetThenReject,
    /// Accepting a caller that has reset fails, once.
    ResetThenAccept,
    /// A reset instead of the ready-to-receive message fails the accept, once.
    ReadyReset,
    /// A ready-to-receive message that never comes fails the accept, once.
    ReadyNever,
    /// A ready-to-receive message of the wrong kind fails the accept, once.
    ReadyWrong,
    /// A second accept during the handshake is refused, and ends it without an event.
    AcceptThenAccept,
    /// A reject during the handshake does the same. The QP can be used again, and go before the ids.
    AcceptThenReject,
}

const WORDS: [u16; 2] = [PEER_TO_PEER | READS as u16, BY_WRITE | READS as u16];

impl Script for Fault {
    fn endure(self, subject: &mut Subject<'_>) -> Result<()> {
        let qp = idle_qp(subject.queues)?;
        let listener = listen(subject.local)?;
        let waits = matches!(
            self,
            RequestNever | ReadyNever | AcceptThenAccept | AcceptThenReject
        );
        let _timeout = waits.then(Setting::short_timeout).transpose()?;
        let _miscount = (self == RequestMiscounted)
            .then(Setting::miscount_private_data)
            .transpose()?;
        subject.peer.sync()?;
        match self {
            RequestLate => {
                subject.peer.sync()?;
                drop(listener);
                return subject.peer.sync();
            }
            AcceptFails => {
                qp.modify(Change::To(State::Error))?;
                let id = take_request(&listener)?;
                ensure!(id.accept(&qp, READS, &[]).is_err(), "a failed QP connects");
                subject.finished.push(id);
            }
            ResetThenReject | ResetThenAccept | ReadyReset | ReadyNever | ReadyWrong => {
                let id = take_request(&listener)?;
                subject.peer.sync()?;
                subject.peer.sync()?;
                if self == ResetThenReject {
                    id.reject(&[])?;
                } else {
                    id.accept(&qp, READS, ACCEPT_DATA)?;
                    let error = match self {
                        ReadyNever => ETIMEDOUT,
                        ReadyWrong => EPROTO,
                        _ => ECONNRESET,
                    };
                    // iw_cm has no other way to say that an accept has failed.
                    expect_failure(&id, Kind::Established, error, &[])?;
                    expect_close(&id)?;
                }
                subject.finished.push(id);
            }
            AcceptThenAccept | AcceptThenReject => {
                let other = idle_qp(subject.queues)?;
                for _ in 0..self.calls() {
                    let id = take_request(&listener)?;
                    subject.peer.sync()?;
                    subject.peer.sync()?;
                    id.accept(&qp, READS, ACCEPT_DATA)?;
                    let second = match self {
                        AcceptThenAccept => id.accept(&other, READS, ACCEPT_DATA),
                        _ => id.reject(&[]),
                    };
                    let is_refused =
                        matches!(&second, Err(e) if e.kind() == ErrorKind::InvalidInput);
                    ensure!(is_refused, "the second answer gives {second:?}");
                    // So the id outlives the QPs.
                    subject.finished.push(id);
                    qp.modify(Change::To(State::Reset))?;
                    subject.peer.sync()?;
                }
            }
            _ => {}
        }
        subject.finished.push(listener);
        // The model's setting must last until the peer has called.
        if matches!(self, RequestNever | RequestMiscounted) {
            subject.peer.sync()?;
        }
        Ok(())
    }

    fn play(self, player: &mut Player<'_>) -> Result<()> {
        let request = enhanced(REQUEST, CRC, &WORDS, REQUEST_DATA);
        let mut wire = Wire::call(player)?;
        let refused = match self {
            RequestKey => frame(b"GET / HTTP/1.1\r\n", CRC, 1, &[]),
            RequestTooLong => frame(REQUEST, CRC, 1, &[0; 513]),
            RequestPastIwCm => enhanced(REQUEST, CRC, &WORDS, &[0; 256]),
            RequestTooShort => enhanced(REQUEST, CRC, &WORDS[..1], &[]),
            RequestRevision => frame(REQUEST, CRC, 3, &[]),
            RequestMarkers => frame(REQUEST, CRC | MARKERS, 1, &[]),
            RequestCut => return wire.send(&request[..10]),
            RequestReset => return wire.reset(),
            RequestNever => return wire.provoke(&[]).and_then(|()| player.peer.sync()),
            RequestLate | RequestMiscounted | AcceptFails => {
                if self == RequestLate {
                    player.peer.sync()?;
                    player.peer.sync()?;
                }
                wire.send(&request)?;
                wire.expect(REPLY)?;
                let rest = wire.read_to_close()?;
                let rejects = rest.first().is_some_and(|flags| flags & REJECT != 0);
                ensure!(rejects, "the reply is no reject: {rest:02x?}");
                if self == RequestMiscounted {
                    player.peer.sync()?;
                }
                return Ok(());
            }
            AcceptThenAccept | AcceptThenReject => {
                let mut first = Some(wire);
                for _ in 0..self.calls() {
                    let mut wire = first.take().map_or_else(|| Wire::call_now(player), Ok)?;
                    wire.send(&request)?;
                    self.spoil_the_answer(wire, player)?;
                    player.peer.sync()?;
                }
                return Ok(());
            }
            _ => {
                wire.send(&request)?;
                return self.spoil_the_answer(wire, player);
            }
        };
        wire.send(&refused)?;
        let answer = wire.read_to_close()?;
        let rejects = answer.get(REPLY.len()).is_none_or(|f| f & REJECT != 0);
        ensure!(rejects, "the request was accepted: {answer:02x?}");
        Ok(())
    }
}

impl Fault {
    fn calls(self) -> usize {
        1 + usize::from(self == AcceptThenReject)
    }

    fn spoil_the_answer(self, mut wire: Wire, player: &mut Player<'_>) -> Result<()> {
        player.peer.sync()?;
        if matches!(self, ResetThenReject | ResetThenAccept) {
            wire.reset()?;
            return player.peer.sync();
        }
        player.peer.sync()?;
        wire.expect(&enhanced(REPLY, CRC, &WORDS, ACCEPT_DATA))?;
        match self {
            ReadyReset => wire.reset(),
            ReadyWrong => wire.provoke(&send(1, &[])),
            _ => wire.provoke(&[]),
        }
    }
}
