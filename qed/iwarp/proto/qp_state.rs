// SPDX-License-Identifier: GPL-2.0-only

//! The state machine of an iWARP queue pair, free of I/O.

use kernel::prelude::*;
use qed_ops::QpState;

/// The two changes of state that the firmware has a ramrod for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    Close,
    Abort,
}

/// The state of a QP. Only a connection takes it to `Rts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Not connected, under the name that the consumer last gave to that.
    Idle(QpState),
    /// The TCP handshake is under way. No driver cuts that short, so an ending waits for its
    /// outcome.
    Connecting(Option<Ending>),
    /// The MPA handshake is under way, which only an abort cuts short.
    Negotiating {
        closes: bool,
    },
    Rts,
    Closing,
    /// The firmware is ending the connection, and takes no ramrod meanwhile. To verbs it has
    /// failed.
    Failing,
    Error,
}

/// The next state, and the ramrod that leads there.
pub(crate) type Step = (State, Option<Ending>);

impl State {
    /// The step for a move that the consumer asks for, or `EINVAL`.
    ///
    /// Programs that were written for InfiniBand go through its states around a connection. As with
    /// the C driver, such moves succeed and change nothing.
    pub(crate) fn request(self, to: QpState) -> Result<Step> {
        use QpState::{Init, Reset, Rtr, Rts};
        Ok(match (self, to) {
            (State::Idle(_), Reset | Init | Rtr | Rts) => (State::Idle(to), None),
            (State::Failing | State::Error, Rts) | (_, QpState::Sqe) => return Err(EINVAL),
            (_, Init | Rtr | Rts) => (self, None),
            (_, QpState::Sqd) => self.end(Ending::Close),
            (_, QpState::Error | Reset) => self.end(Ending::Abort),
        })
    }

    /// The step that ends the QP's connection. The peer may have been quicker, so this never fails.
    pub(crate) fn end(self, how: Ending) -> Step {
        match (self, how) {
            (State::Connecting(earlier), _) => (State::Connecting(earlier.max(Some(how))), None),
            (State::Negotiating { .. }, Ending::Close) => {
                (State::Negotiating { closes: true }, None)
            }
            (State::Failing | State::Error, _)
            | (State::Idle(_) | State::Closing, Ending::Close) => (self, None),
            (State::Closing, Ending::Abort) => (State::Failing, None),
            (State::Rts, Ending::Close) => (State::Closing, Some(how)),
            (_, Ending::Abort) => (State::Error, Some(how)),
        }
    }

    /// The step once the firmware has tied the connection to the QP.
    pub(crate) fn offloaded(self) -> Step {
        let negotiating = State::Negotiating { closes: false };
        match self {
            State::Connecting(Some(how)) => negotiating.end(how),
            _ => (negotiating, None),
        }
    }

    /// The step at the end of the handshake.
    pub(crate) fn connected(self, success: bool) -> Step {
        match (self, success) {
            (State::Error, _) => (self, None),
            (_, false) => State::Rts.end(Ending::Abort),
            (State::Negotiating { closes: true }, true) => State::Rts.end(Ending::Close),
            (_, true) => (State::Rts, None),
        }
    }

    /// The step for a connection that ends without its consumer having seen it established.
    pub(crate) fn handshake_failed(self) -> Step {
        match self {
            State::Connecting(_) | State::Negotiating { .. } => self.connected(false),
            _ => (State::Error, None),
        }
    }

    /// The state as verbs name it.
    pub(crate) fn verbs(self) -> QpState {
        match self {
            State::Idle(name) => name,
            State::Connecting(None) | State::Negotiating { closes: false } => QpState::Rtr,
            State::Rts => QpState::Rts,
            State::Closing
            | State::Connecting(Some(Ending::Close))
            | State::Negotiating { closes: true } => QpState::Sqd,
            State::Failing | State::Error | State::Connecting(Some(Ending::Abort)) => {
                QpState::Error
            }
        }
    }
}
