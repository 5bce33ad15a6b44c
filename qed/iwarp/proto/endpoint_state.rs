// SPDX-License-Identifier: GPL-2.0-only

//! The stages of a connection, and what each firmware event means in them. Free of I/O.

use kernel::prelude::*;
use qed_hsi::{iwarp::*, rdma::RDMA_RETURN_OK};
use qed_ops::QpEvent;

/// How far a connection has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Active: the TCP handshake is under way.
    Connecting,
    /// Active: the MPA request is out.
    Requesting,
    /// Active: a revision 2 reply has come, and the ready-to-receive message is due.
    Confirming,
    /// Passive: the TCP handshake is under way, or the MPA request has yet to come.
    Awaiting,
    /// Passive: the consumer has the request.
    Offered,
    /// Passive: the MPA reply is out.
    Accepting,
    /// Passive: the MPA reject is out.
    Rejecting,
    Established,
    /// The consumer knows that the connection is ending.
    Disconnected,
    /// Active: the firmware took a reply that we cannot. The consumer learns of that at the end.
    Abandoned(Error),
}

/// What to do about an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reaction {
    SendRequest,
    SendRtr,
    ReadRequest,
    Establish {
        active: bool,
    },
    /// The last event of a connection whose peer rejected it.
    Rejected,
    /// The last event of a connection that never came about.
    Fail(Error),
    /// The peer closed (`Ok`) or the stream broke, perhaps by a fault to report on the QP.
    Disconnect(Result, Option<QpEvent>),
    /// The firmware has found a fault, and ends the connection itself.
    Fault(QpEvent),
    /// Ends the connection with no word of our own; its last event will tell the consumer.
    Abort,
    /// The last event of an established connection.
    Close(Result),
}

impl Stage {
    /// Moves on by an event. `None` means that it has no place in this stage, and is ignored.
    pub(crate) fn advance(&mut self, opcode: u8, code: u8) -> Option<Reaction> {
        use {Reaction::*, Stage::*};
        const CONNECTED: u8 = IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE;
        const REPLY: u8 = IWARP_EVENT_TYPE_ASYNC_ENHANCED_MPA_REPLY_ARRIVED;
        const HANDSHAKE: u8 = IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE;
        const EXCEPTION: u8 = IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED;
        const IN_ERROR: u8 = IWARP_EVENT_TYPE_ASYNC_QP_IN_ERROR_STATE;

        let (next, reaction) = match (*self, opcode, code) {
            (Connecting, CONNECTED, RDMA_RETURN_OK) => (Requesting, SendRequest),
            (Awaiting, CONNECTED, RDMA_RETURN_OK) => (Offered, ReadRequest),
            // A reset in answer to the SYN is a closed port.
            (Connecting, CONNECTED, IWARP_CONN_ERROR_TCP_CONNECTION_RST) => {
                (*self, Fail(ECONNREFUSED))
            }
            (Connecting | Awaiting, CONNECTED, _) => (*self, Fail(failure(code))),
            (Requesting, REPLY, _) => (Confirming, SendRtr),
            (Requesting | Confirming | Accepting, HANDSHAKE, RDMA_RETURN_OK) => {
                let active = *self != Accepting;
                (Established, Establish { active })
            }
            (Requesting | Confirming, HANDSHAKE, IWARP_CONN_ERROR_MPA_ERROR_REJECT) => {
                (*self, Rejected)
            }
            (Requesting | Confirming | Offered | Accepting | Rejecting, HANDSHAKE, _) => {
                (*self, Fail(failure(code)))
            }
            (Established, EXCEPTION, _) => (Disconnected, exception(code)),
            (Established | Disconnected, IN_ERROR, IWARP_QP_IN_ERROR_GOOD_CLOSE) => {
                (*self, Close(Ok(())))
            }
            (Established | Disconnected, IN_ERROR, _) => (*self, Close(Err(ECONNRESET))),
            (Requesting | Confirming | Accepting, IN_ERROR, _) => (*self, Fail(ECONNRESET)),
            (Abandoned(error), IN_ERROR, _) => (*self, Fail(error)),
            _ => return None,
        };
        *self = next;
        Some(reaction)
    }

    /// Moves on after an FPDU that the host cannot put together. As it comes on another queue, it
    /// may overtake the end of the handshake.
    pub(crate) fn bad_fpdu(&mut self) -> Reaction {
        if *self != Stage::Established {
            return Reaction::Abort;
        }
        *self = Stage::Disconnected;
        Reaction::Disconnect(Err(EMSGSIZE), Some(QpEvent::InvalidRequest))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Stage::Connecting => "connecting",
            Stage::Requesting => "requesting",
            Stage::Confirming => "confirming",
            Stage::Awaiting => "awaiting",
            Stage::Offered => "offered",
            Stage::Accepting => "accepting",
            Stage::Rejecting => "rejecting",
            Stage::Established => "established",
            Stage::Disconnected => "disconnected",
            Stage::Abandoned(_) => "abandoned",
        }
    }

    /// Whether the handshake is under way, with the next move the peer's.
    pub(crate) fn awaits_the_peer(self) -> bool {
        !matches!(
            self,
            Stage::Offered | Stage::Established | Stage::Disconnected | Stage::Abandoned(_)
        )
    }

    /// The last reaction of a connection whose device has been halted.
    pub(crate) fn halted(self) -> Reaction {
        match self {
            Stage::Established | Stage::Disconnected => Reaction::Close(Err(ECONNRESET)),
            _ => Reaction::Fail(ECONNRESET),
        }
    }
}

fn failure(code: u8) -> Error {
    match code {
        IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT | IWARP_CONN_ERROR_MPA_TIMEOUT => ETIMEDOUT,
        IWARP_CONN_ERROR_MPA_ERROR_REJECT
        | IWARP_CONN_ERROR_MPA_FIN
        | IWARP_CONN_ERROR_MPA_TERMINATE => ECONNREFUSED,
        IWARP_CONN_ERROR_TCP_CONNECT_INVALID_PACKET
        | IWARP_CONN_ERROR_MPA_NOT_SUPPORTED_VER
        | IWARP_CONN_ERROR_MPA_RTR_MISMATCH
        | IWARP_CONN_ERROR_MPA_INSUF_IRD
        | IWARP_CONN_ERROR_MPA_INVALID_PACKET => EPROTO,
        _ => ECONNRESET,
    }
}

fn exception(code: u8) -> Reaction {
    let fault = Reaction::Fault;
    match code {
        IWARP_EXCEPTION_DETECTED_LLP_CLOSED => Reaction::Disconnect(Ok(()), None),
        IWARP_EXCEPTION_DETECTED_LLP_RESET => Reaction::Disconnect(Err(ECONNRESET), None),
        IWARP_EXCEPTION_DETECTED_LLP_TIMEOUT => {
            Reaction::Disconnect(Err(ETIMEDOUT), Some(QpEvent::Fatal))
        }
        IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR
        | IWARP_EXCEPTION_DETECTED_LOCAL_ACCESS_ERROR => fault(QpEvent::AccessError),
        IWARP_EXCEPTION_DETECTED_IRQ_FULL | IWARP_EXCEPTION_DETECTED_REMOTE_OPERATION_ERROR => {
            fault(QpEvent::InvalidRequest)
        }
        _ => fault(QpEvent::Fatal),
    }
}
