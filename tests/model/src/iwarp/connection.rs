// SPDX-License-Identifier: GPL-2.0-only

//! The life of a connection, from `TCP_OFFLOAD` to its last event.

use std::mem::offset_of;
use std::time::{Duration, Instant};

use qed_hsi::common::PROTOCOLID_IWARP;
use qed_hsi::iro::IRO_XSTORM_IWARP_RXMIT_STATS;
use qed_hsi::iwarp::*;

use super::ddp::{Fault, Header};
use super::inbound::Inbound;
use super::outbound::Outbound;
use super::qp::{self, QueuePair};
use super::reassembly::Reassembly;
use super::segment::Route;
use super::segment_faults::SegmentFaults;
use super::tcp::{self, Tcp};
use crate::chip::Chip;
use crate::grc::Storm;
use crate::rdma::Context;
use crate::violation::Result;

/// Shorter than the 20 s for which the C driver waits for a connection to end.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// The C driver sends nothing for a connection that it closes, and waits so long for its end.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(20);

pub fn timeout(chip: &Chip) -> Duration {
    chip.settings.iwarp_timeout.unwrap_or(DEFAULT_TIMEOUT)
}

pub fn report_cleaned(chip: &mut Chip, cid: u32) {
    let data = u64::from(cid).to_le_bytes();
    chip.async_event(
        PROTOCOLID_IWARP,
        IWARP_EVENT_TYPE_ASYNC_CID_CLEANED,
        0,
        data,
    );
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Active: the TCP handshake.
    Connecting,
    /// Passive: the TCP handshake, then the MPA request.
    AwaitingRequest,
    /// `CONNECT_COMPLETE` is out. A failure now can only be reported after `MPA_OFFLOAD`.
    AwaitingOffload,
    AwaitingReply,
    /// Active: the host has the reply, and owes `SEND_RTR`. This is the RTR type to send.
    AwaitingHost(u8),
    /// Passive: the peer owes its RTR message.
    AwaitingRtr,
    Established,
    /// The peer has closed, and the host has been told.
    PeerClosed,
    /// The host has asked to close.
    Closing,
    /// The host knows of it no more. TCP may still be finishing.
    Gone,
}

/// Where the host wants to hear about a connection.
#[derive(Clone, Copy)]
pub struct EventTarget {
    pub handle: u64,
    pub private_data: MpaUlpBuffer,
    pub output: u64,
}

/// What exists once the connection has a QP.
pub struct Stream {
    pub inbound: Inbound,
    pub outbound: Outbound,
    /// An MPA responder that gets no RTR message waits for the first FPDU, but not beyond this.
    pub quiet_until: Option<Instant>,
}

pub struct Connection {
    pub stage: Stage,
    pub deadline: Option<Instant>,
    /// The TCP CID, and after an accepting `MPA_OFFLOAD` the QP's.
    pub cid: u32,
    pub passive: bool,
    pub event_target: EventTarget,
    pub route: Route,
    pub tcp: Tcp,
    pub segment_faults: SegmentFaults,
    pub reassembly: Reassembly,
    pub crc: bool,
    /// The data of the `MPA_OFFLOAD` ramrod.
    pub offer: IwarpMpaOffloadRamrodData,
    pub stream: Option<Stream>,
    /// When the host asked to close.
    pub close_asked: Option<Instant>,
    /// With `close-latency`, when the FIN or the Terminate may leave.
    pub end_due: Option<Instant>,
    /// What that Terminate is for. The host has been told of it.
    pub fault: Option<Fault>,
}

/// A connection with everything that it acts on.
pub struct ConnectionCx<'a, 'b> {
    pub cx: &'a mut Context<'b>,
    pub connection: &'a mut Connection,
    /// Present exactly while the connection has a [`Stream`].
    pub qp: Option<&'a mut QueuePair>,
}

impl ConnectionCx<'_, '_> {
    pub fn enter(&mut self, stage: Stage) {
        let waits_for_peer = !matches!(
            stage,
            Stage::AwaitingOffload
                | Stage::AwaitingHost(_)
                | Stage::Established
                | Stage::PeerClosed
        );
        self.connection.stage = stage;
        self.connection.deadline = waits_for_peer.then(|| self.cx.chip.now + timeout(self.cx.chip));
    }

    pub fn report(&mut self, event: u8, code: u8) {
        let handle = self.connection.event_target.handle.to_le_bytes();
        self.cx
            .chip
            .async_event(PROTOCOLID_IWARP, event, code, handle);
    }

    pub fn abort(&mut self) {
        self.connection.tcp.abort(self.cx.chip.now);
    }

    /// Ends a connection that was never established.
    pub fn refuse(&mut self, code: u8) -> Result {
        if code != IWARP_CONN_ERROR_MPA_ERROR_REJECT {
            self.abort();
        }
        let event = match self.connection.stage {
            Stage::Connecting | Stage::AwaitingRequest => IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE,
            _ => IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE,
        };
        self.release()?;
        self.report(event, code);
        match self.qp.take() {
            Some(qp) if qp.state != qp::State::Error => qp.state = qp::State::Idle,
            Some(_) => {}
            None => report_cleaned(self.cx.chip, self.connection.cid),
        }
        Ok(())
    }

    /// Ends an established connection.
    pub fn end(&mut self, exception: Option<u8>, code: u8) -> Result {
        if let Some(exception) = exception {
            self.report(IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED, exception);
        }
        self.release()?;
        self.qp.take().map_or(Ok(()), |qp| qp.flush(self.cx))?;
        self.report(IWARP_EVENT_TYPE_ASYNC_QP_IN_ERROR_STATE, code);
        Ok(())
    }

    fn release(&mut self) -> Result {
        (self.connection.end_due, self.connection.fault) = (None, None);
        self.enter(Stage::Gone);
        self.connection.tcp.close();
        self.connection
            .reassembly
            .flush(self.cx, self.connection.cid)?;
        self.connection
            .stream
            .take()
            .map_or(Ok(()), |mut stream| stream.inbound.abandon(self.cx))
    }

    pub fn is_established(&self) -> bool {
        matches!(
            self.connection.stage,
            Stage::Established | Stage::PeerClosed | Stage::Closing
        )
    }

    pub fn fault(&mut self, fault: Fault) -> Result {
        let latency = self.cx.chip.settings.timing.close_latency;
        if self.is_established() && self.connection.fault.is_none() {
            self.report(IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED, fault.exception);
            self.connection.fault = Some(fault);
            self.connection.end_due = (!latency.is_zero()).then(|| self.cx.chip.now + latency);
        }
        if self.connection.end_due.is_some() {
            return Ok(());
        }
        let Connection { stream, tcp, .. } = &mut *self.connection;
        if let (Some([kind, code]), Some(stream)) = (fault.terminate, stream) {
            self.cx.chip.count("iwarp-terminates-sent");
            stream
                .outbound
                .emit(self.cx, tcp, Header::Terminate, true, &[kind, code, 0, 0]);
        }
        if self.is_established() {
            return self.end(None, IWARP_QP_IN_ERROR_BAD_CLOSE);
        }
        self.refuse(match fault {
            Fault::TERMINATED => IWARP_CONN_ERROR_MPA_TERMINATE,
            _ => IWARP_CONN_ERROR_MPA_INVALID_PACKET,
        })
    }

    /// The host moves the QP to the closing or the error state.
    pub fn modify(&mut self, graceful: bool) -> Result {
        let (now, latency) = (self.cx.chip.now, self.cx.chip.settings.timing.close_latency);
        if self
            .connection
            .close_asked
            .is_some_and(|asked| now < asked + CLOSE_TIMEOUT)
        {
            let cid = self.connection.cid;
            self.cx.chip.violation(
                "iwarp-close",
                format_args!("MODIFY_QP while QP {cid} is closing"),
            );
        }
        match self.connection.stage {
            Stage::Established | Stage::PeerClosed if graceful => {
                self.enter(Stage::Closing);
                self.connection.close_asked = Some(now);
                self.connection.end_due.get_or_insert(now + latency);
            }
            Stage::Closing if graceful => {}
            _ if self.is_established() => {
                self.abort();
                self.end(None, IWARP_QP_IN_ERROR_BAD_CLOSE)?;
            }
            _ => {
                self.qp.as_mut().map_or(Ok(()), |qp| qp.flush(self.cx))?;
                self.refuse(IWARP_CONN_ERROR_MPA_LOCAL_ERROR)?;
            }
        }
        Ok(())
    }

    /// The host gives up a passive connection that has no QP yet.
    pub fn withdraw(&mut self) -> Result {
        self.abort();
        self.release()?;
        report_cleaned(self.cx.chip, self.connection.cid);
        Ok(())
    }

    /// Does what is due, and says when there will be more.
    pub fn poll(&mut self) -> Result<Option<Instant>> {
        let now = self.cx.chip.now;
        for segment in self.connection.segment_faults.release(now) {
            self.arrive(segment)?;
        }
        self.connection.end_due.take_if(|due| *due <= now);
        if let Some(fault) = self.connection.fault.or_else(|| self.work().err()) {
            self.fault(fault)?;
        }
        // TCP may find that it is over, and what follows from that may have more for it to send.
        self.connection
            .tcp
            .poll(self.connection.reassembly.withheld(), now);
        self.follow_tcp()?;
        let connection = &mut *self.connection;
        let tcp_due = connection.tcp.poll(connection.reassembly.withheld(), now);
        let quiet = connection
            .stream
            .as_ref()
            .and_then(|stream| stream.quiet_until);
        let times = [
            tcp_due,
            connection.deadline,
            connection.segment_faults.next_release(),
            quiet,
            connection.end_due,
        ];
        self.send_segments();
        Ok(times.into_iter().flatten().min())
    }

    pub fn work(&mut self) -> std::result::Result<(), Fault> {
        let (established, now) = (self.is_established(), self.cx.chip.now);
        let Connection {
            stream,
            tcp,
            stage,
            end_due,
            ..
        } = &mut *self.connection;
        let (Some(stream), Some(qp)) = (stream, &mut self.qp) else {
            return Ok(());
        };
        stream.quiet_until.take_if(|until| *until <= now);
        if established && stream.quiet_until.is_none() {
            stream.outbound.pump(self.cx, &mut qp.send, tcp)?;
        }
        stream.outbound.complete(self.cx, &mut qp.send, tcp)?;
        if *stage == Stage::Closing
            && end_due.is_none()
            && (stream.outbound.is_idle(&qp.send) || tcp.peer_has_closed())
        {
            tcp.close();
        }
        Ok(())
    }

    /// Draws the consequences of what has happened to the TCP connection, and of the deadline.
    fn follow_tcp(&mut self) -> Result {
        use {tcp::State::*, Stage::*};
        let Connection {
            stage,
            deadline,
            ref tcp,
            ref reassembly,
            ..
        } = *self.connection;
        let late = deadline.is_some_and(|deadline| deadline <= self.cx.chip.now)
            || tcp.state() == TimedOut;
        // What the host is still aligning came before the FIN.
        let finished = tcp.peer_has_closed() && !reassembly.awaits_host();
        let cut_short = finished && reassembly.withheld() > 0;
        match (stage, tcp.state()) {
            (Gone, _) if late => self.abort(),
            (Gone | AwaitingOffload, _) => {}
            (Connecting, Open) => self.connected(),
            (Connecting | AwaitingRequest, Reset) => {
                self.refuse(IWARP_CONN_ERROR_TCP_CONNECTION_RST)?
            }
            (Connecting | AwaitingRequest, SynSent | SynReceived | TimedOut) if late => {
                self.refuse(IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT)?;
            }
            (Established | PeerClosed | Closing, state) => {
                if late || cut_short || state == Reset {
                    let exception = match late {
                        true => IWARP_EXCEPTION_DETECTED_LLP_TIMEOUT,
                        false => IWARP_EXCEPTION_DETECTED_LLP_RESET,
                    };
                    self.abort();
                    self.end(
                        (stage == Established).then_some(exception),
                        IWARP_QP_IN_ERROR_BAD_CLOSE,
                    )?;
                } else if finished && state == Closed {
                    self.end(None, IWARP_QP_IN_ERROR_GOOD_CLOSE)?;
                } else if finished && stage == Established {
                    self.enter(PeerClosed);
                    self.report(
                        IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED,
                        IWARP_EXCEPTION_DETECTED_LLP_CLOSED,
                    );
                }
            }
            // The host's SEND_RTR is on its way, and must still find the connection.
            (AwaitingHost(_), _) => {}
            (_, Reset) => self.refuse(IWARP_CONN_ERROR_MPA_RST)?,
            _ if late => self.refuse(IWARP_CONN_ERROR_MPA_TIMEOUT)?,
            _ if finished => self.refuse(IWARP_CONN_ERROR_MPA_FIN)?,
            _ => {}
        }
        Ok(())
    }

    fn send_segments(&mut self) {
        let (chip, route) = (&mut *self.cx.chip, &self.connection.route);
        let outbox = std::mem::take(&mut self.connection.tcp.outbox);
        for (counter, field, count) in [
            (
                "iwarp-timeouts",
                offset_of!(IwarpRxmitStatsDrv, tx_go_to_slow_start_event_cnt),
                outbox.timeouts,
            ),
            (
                "iwarp-fast-retransmits",
                offset_of!(IwarpRxmitStatsDrv, tx_fast_retransmit_event_cnt),
                outbox.fast_retransmits,
            ),
        ] {
            chip.count_many(counter, count);
            chip.grc.add(
                Storm::X.ram(IRO_XSTORM_IWARP_RXMIT_STATS.at(chip.pf()) + field as u32),
                count,
            );
        }
        for segment in outbox.segments {
            match route.to.mac == route.from.mac {
                true => chip.loop_back(segment.to_frame(route)),
                false => chip.transmit(segment.to_frame(route)),
            }
        }
    }
}
