// SPDX-License-Identifier: GPL-2.0-only

//! Failing a process's QP that may have lost a doorbell of which there is no record.
//!
//! libqedr does not record DPM doorbells, and old versions record nothing. Ringing a stale record
//! is no way out: the 16-bit producer may look new to the firmware, which then runs old requests
//! again.

use super::events::Events;
use qed_ops::{QpChange, QpEvent, QpEvents, QpState, Transport};

/// Fails `qp` if its state lets it ring such a doorbell. With `receives`, its RQ has no record
/// either.
pub(super) fn fail(qp: &dyn qed_ops::Qp, events: &Events, transport: Transport, receives: bool) {
    let may_have_lost_one = qp.query().map(|status| match (transport, status.state) {
        (_, QpState::Error) => false,
        // The firmware takes an iWARP QP's doorbells from its creation on.
        (Transport::Iwarp, _) | (_, QpState::Rts | QpState::Sqd | QpState::Sqe) => true,
        (_, QpState::Rtr) => receives,
        (_, QpState::Reset | QpState::Init) => false,
    });
    if may_have_lost_one != Ok(false) {
        let mut change = QpChange::to(QpState::Error);
        change.create_missing = true;
        // The process must hear of the loss even if the QP cannot be moved.
        let _ = qp.modify(&change);
        events.event(QpEvent::Fatal);
        events.enter(QpState::Error);
    }
}
