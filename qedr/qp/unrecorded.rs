// SPDX-License-Identifier: GPL-2.0-only

//! Failing a process's QP that may have lost a doorbell of which there is no record.
//!
//! libqedr does not record bursts, and old versions record nothing. Ringing a stale record is no
//! way out: the 16-bit producer may look new to the firmware, which then runs old requests again.

use super::events::Events;
use kbase::work::Job;
use kernel::{
    prelude::*,
    sync::Arc, //
};
use qed_ops::{
    QpChange,
    QpEvent,
    QpEvents,
    QpState,
    Transport, //
};

pub(super) struct Unrecorded {
    pub(super) firmware: Arc<KBox<dyn qed_ops::Qp>>,
    pub(super) events: Arc<Events>,
    pub(super) transport: Transport,
    /// Whether the receive queue lacks a record too.
    pub(super) receives: bool,
}

impl Unrecorded {
    fn may_have_lost_one(&self, state: QpState) -> bool {
        match (self.transport, state) {
            (_, QpState::Error) => false,
            // The firmware takes an iWARP QP's doorbells from its creation on.
            (Transport::Iwarp, _) | (_, QpState::Rts | QpState::Sqd | QpState::Sqe) => true,
            (_, QpState::Rtr) => self.receives,
            (_, QpState::Reset | QpState::Init) => false,
        }
    }
}

impl Job for Unrecorded {
    fn run(&self) {
        let status = self.firmware.query();
        if status.is_ok_and(|status| !self.may_have_lost_one(status.state)) {
            return;
        }
        // The process must hear of the loss even if the QP cannot be moved.
        let _ = self.firmware.modify(&QpChange {
            state: Some(QpState::Error),
            create_missing: true,
            ..Default::default()
        });
        self.events.event(QpEvent::Fatal);
        self.events.enter(QpState::Error);
    }
}
