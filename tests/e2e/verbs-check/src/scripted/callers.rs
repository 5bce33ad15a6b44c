// SPDX-License-Identifier: GPL-2.0-only

//! Handshakes that the calling peer spoils.

use super::{wire::*, DeviceSide, PeerSide, Script, Setting};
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
    fn run_device_side(self, device_side: &mut DeviceSide<'_>) -> Result<()> {
        let qp = idle_qp(device_side.queues)?;
        let listener = listen(device_side.local)?;
        let waits = matches!(
            self,
            RequestNever | ReadyNever | AcceptThenAccept | AcceptThenReject
        );
        let _timeout = waits.then(Setting::short_timeout).transpose()?;
        let _miscount = (self == RequestMiscounted)
            .then(Setting::miscount_private_data)
            .transpose()?;
        device_side.peer.sync()?;
        match self {
            RequestLate => {
                device_side.peer.sync()?;
                drop(listener);
                return device_side.peer.sync();
            }
            AcceptFails => {
                qp.modify(Change::To(State::Error))?;
                let id = take_request(&listener)?;
                ensure!(id.accept(&qp, READS, &[]).is_err(), "a failed QP connects");
                device_side.finished.push(id);
            }
            ResetThenReject | ResetThenAccept | ReadyReset | ReadyNever | ReadyWrong => {
                let id = take_request(&listener)?;
                device_side.peer.sync()?;
                device_side.peer.sync()?;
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
                device_side.finished.push(id);
            }
            AcceptThenAccept | AcceptThenReject => {
                let other = idle_qp(device_side.queues)?;
                for _ in 0..self.calls() {
                    let id = take_request(&listener)?;
                    device_side.peer.sync()?;
                    device_side.peer.sync()?;
                    id.accept(&qp, READS, ACCEPT_DATA)?;
                    let second = match self {
                        AcceptThenAccept => id.accept(&other, READS, ACCEPT_DATA),
                        _ => id.reject(&[]),
                    };
                    let is_refused =
                        matches!(&second, Err(e) if e.kind() == ErrorKind::InvalidInput);
                    ensure!(is_refused, "the second answer gives {second:?}");
                    // So the id outlives the QPs.
                    device_side.finished.push(id);
                    qp.modify(Change::To(State::Reset))?;
                    device_side.peer.sync()?;
                }
            }
            _ => {}
        }
        device_side.finished.push(listener);
        // The model's setting must last until the peer has called.
        if matches!(self, RequestNever | RequestMiscounted) {
            device_side.peer.sync()?;
        }
        Ok(())
    }

    fn run_peer_side(self, peer_side: &mut PeerSide<'_>) -> Result<()> {
        let request = enhanced(REQUEST, CRC, &WORDS, REQUEST_DATA);
        let mut wire = Wire::call(peer_side)?;
        let refused = match self {
            RequestKey => frame(b"GET / HTTP/1.1\r\n", CRC, 1, &[]),
            RequestTooLong => frame(REQUEST, CRC, 1, &[0; 513]),
            RequestPastIwCm => enhanced(REQUEST, CRC, &WORDS, &[0; 256]),
            RequestTooShort => enhanced(REQUEST, CRC, &WORDS[..1], &[]),
            RequestRevision => frame(REQUEST, CRC, 3, &[]),
            RequestMarkers => frame(REQUEST, CRC | MARKERS, 1, &[]),
            RequestCut => return wire.send(&request[..10]),
            RequestReset => return wire.reset(),
            RequestNever => return wire.provoke(&[]).and_then(|()| peer_side.peer.sync()),
            RequestLate | RequestMiscounted | AcceptFails => {
                if self == RequestLate {
                    peer_side.peer.sync()?;
                    peer_side.peer.sync()?;
                }
                wire.send(&request)?;
                wire.expect(REPLY)?;
                let rest = wire.read_to_close()?;
                let rejects = rest.first().is_some_and(|flags| flags & REJECT != 0);
                ensure!(rejects, "the reply is no reject: {rest:02x?}");
                if self == RequestMiscounted {
                    peer_side.peer.sync()?;
                }
                return Ok(());
            }
            AcceptThenAccept | AcceptThenReject => {
                let mut first = Some(wire);
                for _ in 0..self.calls() {
                    let mut wire = first.take().map_or_else(|| Wire::call_now(peer_side), Ok)?;
                    wire.send(&request)?;
                    self.spoil_the_answer(wire, peer_side)?;
                    peer_side.peer.sync()?;
                }
                return Ok(());
            }
            _ => {
                wire.send(&request)?;
                return self.spoil_the_answer(wire, peer_side);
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

    fn spoil_the_answer(self, mut wire: Wire, peer_side: &mut PeerSide<'_>) -> Result<()> {
        peer_side.peer.sync()?;
        if matches!(self, ResetThenReject | ResetThenAccept) {
            wire.reset()?;
            return peer_side.peer.sync();
        }
        peer_side.peer.sync()?;
        wire.expect(&enhanced(REPLY, CRC, &WORDS, ACCEPT_DATA))?;
        match self {
            ReadyReset => wire.reset(),
            ReadyWrong => wire.provoke(&send(1, &[])),
            _ => wire.provoke(&[]),
        }
    }
}
