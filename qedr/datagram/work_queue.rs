// SPDX-License-Identifier: GPL-2.0-only

//! The send queue or the receive queue of a datagram QP.

use super::UdShared;
use crate::cq::{KernelCq, Notifier};
use kbase::fifo::Fifo;
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
};
use krdma::{QpState, QpStatus, WrId};
use qed_ops::Fragment;
use qed_queue::cqe::Side;

/// What becomes of the requests of one direction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// They are refused.
    Closed,
    /// The LL2 queue takes them.
    Open,
    /// The LL2 queue has stopped, but may hold some that it has finished.
    Stopped,
    /// They are flushed.
    Flushing,
}

impl Mode {
    /// The mode for a QP in `state`, for a direction that is `open` in it or not.
    fn follow(self, state: QpState, open: bool) -> Self {
        match (self, state) {
            (_, QpState::Reset) => Self::Closed,
            (Self::Closed | Self::Open, QpState::Error) => Self::Stopped,
            (Self::Closed, _) if open => Self::Open,
            _ => self,
        }
    }

    /// Asks the LL2 queue for its oldest finished request, unless flushing has begun.
    pub(super) fn poll<T>(&mut self, poll: impl FnOnce() -> Option<T>) -> Option<T> {
        let finished = (*self != Self::Flushing).then(poll).flatten();
        if finished.is_none() && *self == Self::Stopped {
            *self = Self::Flushing;
        }
        finished
    }
}

/// A request that has not completed.
pub(super) struct Pending {
    pub(super) id: WrId,
    /// Whether its success is reported.
    pub(super) signaled: bool,
    /// Of a receive request.
    pub(super) buffer: Fragment,
}

pub(super) struct State {
    pub(super) mode: Mode,
    pub(super) pending: Fifo<Pending>,
    /// For the next packet of a send queue.
    pub(super) psn: u32,
    pub(super) qkey: u32,
}

#[pin_data]
pub(super) struct WorkQueue {
    pub(super) shared: Arc<UdShared>,
    pub(super) side: Side,
    notifier: Arc<Notifier>,
    #[pin]
    pub(super) state: SpinLockIrq<State>,
}

impl WorkQueue {
    pub(super) fn new(
        shared: &Arc<UdShared>,
        side: Side,
        depth: u16,
        cq: &KernelCq,
    ) -> Result<Arc<Self>> {
        let state = State {
            mode: Mode::Closed,
            pending: Fifo::new(depth.into())?,
            psn: 0,
            qkey: 0,
        };
        let queue = pin_init!(Self {
            shared: shared.clone(),
            side,
            notifier: cq.notifier.clone(),
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(queue, GFP_KERNEL)
    }

    /// Follows a change of the QP. For a reset or an error, the LL2 queue has been stopped.
    pub(super) fn follow(&self, attributes: &QpStatus, psn: Option<u32>) {
        let state = &mut *self.state.lock();
        (state.psn, state.qkey) = (psn.unwrap_or(state.psn), attributes.qkey);
        let is_open = matches!(self.side, Side::Receive) || attributes.state == QpState::Rts;
        state.mode = state.mode.follow(attributes.state, is_open);
        match state.mode {
            Mode::Closed => state.pending.clear(),
            Mode::Stopped if !state.pending.is_empty() => self.notifier.signal_sw_cqe_later(),
            _ => {}
        }
    }

    /// Posts what `add` adds, even if it then fails.
    pub(super) fn post(&self, add: impl FnOnce(&mut State) -> Result) -> Result {
        let state = &mut *self.state.lock();
        match state.mode {
            Mode::Closed => return Err(EINVAL),
            Mode::Open => {}
            Mode::Stopped | Mode::Flushing => self.notifier.signal_sw_cqe_later(),
        }
        let added = add(state);
        self.shared.packets().commit();
        added
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/datagram_mode.rs"]
mod tests;
