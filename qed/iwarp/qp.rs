// SPDX-License-Identifier: GPL-2.0-only

//! The state of an iWARP QP, which its verbs and its connection share.
//!
//! A change of state is decided under the lock, and its ramrod is sent afterwards. While the QP has
//! a connection, that connection's work item sends it, so the firmware gets the QP's ramrods in
//! order.

use super::proto::qp_state::{Ending, State, Step};
use crate::{function::Function, hw::Cid, spq::commands::IWARP_MODIFY_QP};
use kbase::SpinLockIrqSave;
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc, time::Delta};
use qed_hsi::iwarp::*;
use qed_ops::{BusAddr, CqId, QpState};

/// Who sends a QP's ramrod: its connection if it has one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sender {
    Connection,
    Verb,
}

struct Status {
    state: State,
    /// The handle of its connection, until the consumer has had the last event.
    endpoint: Option<u64>,
    /// The ramrod that has been decided on, and whether one is under way.
    owed: Option<Ending>,
    is_sending: bool,
    /// Whether it has been reset with its queues in mid-ring, and so stays in the error state.
    is_spent: bool,
}

#[pin_data]
pub(super) struct QpEntry {
    pub(super) cid: Cid,
    /// The page that holds the PBLs of its queues.
    pub(super) queues: BusAddr,
    pub(super) cqs: [CqId; 2],
    is_kernels: bool,
    function: Arc<Function>,
    #[pin]
    status: SpinLockIrqSave<Status>,
}

impl QpEntry {
    pub(super) fn new(
        function: &Arc<Function>,
        cid: Cid,
        queues: BusAddr,
        cqs: [CqId; 2],
        is_kernels: bool,
    ) -> Result<Arc<Self>> {
        let status = Status {
            state: State::Idle(QpState::Reset),
            endpoint: None,
            owed: None,
            is_sending: false,
            is_spent: false,
        };
        let entry = pin_init!(Self {
            cid,
            queues,
            cqs,
            is_kernels,
            function: function.clone(),
            status <- kbase::new_spinlock_irqsave!(status),
        });
        Arc::pin_init(entry, GFP_KERNEL_ACCOUNT)
    }

    pub(super) fn state(&self) -> State {
        self.status.lock().state
    }

    pub(super) fn endpoint(&self) -> Option<u64> {
        self.status.lock().endpoint
    }

    /// Takes the step that `decide` chooses, and returns the state before it.
    pub(super) fn step(&self, decide: impl FnOnce(State) -> Step) -> State {
        let mut status = self.status.lock();
        let from = status.state;
        let (to, ending) = decide(from);
        (status.state, status.owed) = (to, status.owed.max(ending));
        drop(status);
        kbase::debug!(
            Qp,
            self.function.hw.dev(),
            "{} goes from {from:?} to {to:?}",
            self.cid.0
        );
        from
    }

    pub(super) fn end(&self, how: Ending) {
        self.step(|state| state.end(how));
    }

    /// Notes a reset that has not made the QP anew.
    pub(super) fn note_reset(&self) {
        let mut status = self.status.lock();
        status.is_spent |= !matches!(status.state, State::Idle(_));
    }

    /// Moves an idle QP to `next`, for the connection `endpoint` if there is one.
    pub(super) fn leave_idle(&self, next: Step, endpoint: Option<u64>) -> Result {
        let (mut status, number) = (self.status.lock(), self.cid.0);
        if status.is_spent {
            kbase::dev_warn_ratelimited!(
                self.function.hw.dev(),
                "QP {number} cannot connect again: libqedr does not rewind its queues at a reset\n"
            );
        }
        let State::Idle(_) = status.state else {
            return Err(kbase::refuse!(
                EINVAL,
                "QP {number} cannot connect while it is {:?}",
                status.state
            ));
        };
        ((status.state, status.owed), status.endpoint) = (next, endpoint);
        Ok(())
    }

    /// The firmware has closed the connection and flushed the QP, so it needs no ramrod.
    pub(super) fn closed(&self) {
        let mut status = self.status.lock();
        (status.state, status.owed) = (State::Error, None);
    }

    pub(super) fn detach(&self) {
        self.status.lock().endpoint = None;
        self.function.hw.wake_connection(self.cid.0);
    }

    /// Sends the ramrod that is owed, if that is for `sender` to do. Returns it, and whether its
    /// return code was zero.
    pub(super) fn send_owed(&self, sender: Sender) -> Option<(Ending, bool)> {
        let (mut status, spq) = (self.status.lock(), &self.function.spq);
        let is_due = status.endpoint.is_some() == (sender == Sender::Connection);
        let ending = status.owed.take_if(|_| is_due)?;
        status.is_sending = true;
        // No peer has a part in this, and the consumer would wait for ever for its flush.
        let must_run = self.is_kernels && sender == Sender::Verb;
        drop(status);
        let target = match ending {
            Ending::Close => IWARP_MODIFY_QP_STATE_CLOSING,
            Ending::Abort => IWARP_MODIFY_QP_STATE_ERROR,
        };
        let modify = IwarpModifyQpRamrodData {
            transition_to_state: u16::from(target).into(),
            flags: IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN.flag(true).into(),
            ..Default::default()
        };
        if must_run {
            spq.teardown(IWARP_MODIFY_QP, self.cid, &modify);
        }
        let has_run = must_run || spq.submit(IWARP_MODIFY_QP, self.cid, &modify);
        self.status.lock().is_sending = false;
        self.function.hw.wake_connection(self.cid.0);
        Some((ending, has_run))
    }

    /// Waits until no ramrod is owed or under way, and with `for_detach` until the connection is
    /// gone.
    pub(super) fn wait(&self, timeout: Delta, for_detach: bool) -> Result {
        let is_done = || {
            let status = self.status.lock();
            status.owed.is_none()
                && !status.is_sending
                && !(for_detach && status.endpoint.is_some())
        };
        self.function
            .hw
            .wait_for_connection(self.cid.0, timeout, is_done)
    }
}
