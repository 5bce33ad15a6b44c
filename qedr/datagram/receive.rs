// SPDX-License-Identifier: GPL-2.0-only

//! The receiving half of a datagram QP.

use super::{Mode, UdShared, GRH_LEN, GSI_NUMBER};
use crate::{cq::Source, queue::pending::Progress};
use kbase::fifo::Fifo;
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
};
use krdma::{Completions, QpState, RecvChain, Sge, Wc, WcExtra, WcOpcode, WcStatus, WrId};
use qed_ops::{DatagramReceived, Fragment};

struct Pending {
    id: WrId,
    buffer: Fragment,
}

struct State {
    mode: Mode,
    pending: Fifo<Pending>,
}

#[pin_data]
pub(super) struct Receiver {
    shared: Arc<UdShared>,
    #[pin]
    state: SpinLockIrq<State>,
}

impl Receiver {
    pub(super) fn new(shared: Arc<UdShared>, depth: u16) -> Result<Arc<Self>> {
        let state = State {
            mode: Mode::Closed,
            pending: Fifo::new(depth.into())?,
        };
        let receiver = pin_init!(Self {
            shared,
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(receiver, GFP_KERNEL)
    }

    /// Follows the QP into `next`. For a reset or an error, the packet queue has been stopped.
    pub(super) fn follow(&self, next: QpState) {
        let mut state = self.state.lock();
        state.mode = state.mode.follow(next, true);
        match state.mode {
            Mode::Closed => state.pending.clear(),
            Mode::Stopped if !state.pending.is_empty() => {
                self.shared.events.receive.signal_sw_cqe_later()
            }
            _ => {}
        }
    }

    pub(super) fn post(&self, chain: &mut RecvChain<'_>) -> Result {
        let state = &mut *self.state.lock();
        match state.mode {
            Mode::Closed => return Err(EINVAL),
            Mode::Open => {}
            Mode::Stopped | Mode::Flushing => self.shared.events.receive.signal_sw_cqe_later(),
        }
        let added = self.add(state, chain);
        self.shared.packets().commit();
        added
    }

    fn add(&self, state: &mut State, chain: &mut RecvChain<'_>) -> Result {
        while let Some(request) = chain.front() {
            let vacancy = state.pending.vacancy()?;
            let buffer = match state.mode {
                Mode::Open => self.offer(request.sges())?,
                _ => Fragment::default(),
            };
            vacancy.fill(Pending {
                id: request.accept(),
                buffer,
            });
        }
        Ok(())
    }

    /// Gives a request's one buffer to the packet queue.
    fn offer(&self, sges: &[Sge]) -> Result<Fragment> {
        let [sge] = sges else {
            return Err(EINVAL);
        };
        let buffer = self.shared.fragment(sge)?;
        self.shared.packets().post_receive(buffer)?;
        Ok(buffer)
    }

    /// Puts a request back at the end of the queue, or returns it if there is no room.
    fn offer_again(&self, state: &mut State, request: Pending) -> Option<Pending> {
        let Ok(vacancy) = state.pending.vacancy() else {
            return Some(request);
        };
        if self.shared.packets().post_receive(request.buffer).is_err() {
            return Some(request);
        }
        vacancy.fill(request);
        self.shared.packets().commit();
        None
    }
}

/// The completion of a buffer of `capacity` bytes, which is flushed if it got no packet.
fn completion(packet: Option<DatagramReceived>, capacity: u16) -> Wc {
    let (status, length, extra) = match packet {
        None => (WcStatus::Flushed, 0, WcExtra::None),
        Some(packet) if packet.truncated => (WcStatus::LocalLength, 0, WcExtra::None),
        Some(packet) => (
            WcStatus::Success,
            // A management datagram fills its buffer, whatever the device's length counts.
            packet.length.saturating_add(GRH_LEN).min(capacity),
            WcExtra::Datagram {
                src_qp: packet.source_qp,
                smac: packet.source_mac,
                vlan_tci: (packet.vlan_tci != 0).then_some(packet.vlan_tci),
            },
        ),
    };
    Wc {
        status,
        opcode: WcOpcode::Recv,
        byte_len: length.into(),
        extra,
    }
}

impl Source for Arc<Receiver> {
    fn complete_in_software(&mut self, out: &mut Completions<'_>) -> Progress {
        let mut state = self.state.lock();
        while !state.pending.is_empty() {
            if out.is_full() {
                return Progress::Interrupted;
            }
            let packet = state.mode.poll(|| self.shared.packets().poll_receive());
            if packet.is_none() && state.mode != Mode::Flushing {
                break;
            }
            let mut request = state.pending.pop_front();
            // The MAD layer does not replace a buffer that fails, so any peer could use them all up.
            if self.shared.number() == GSI_NUMBER && packet.is_some_and(|packet| packet.truncated) {
                request = request.and_then(|request| self.offer_again(&mut state, request));
            }
            if let Some(Pending { id, buffer }) = request {
                out.push(id, &self.shared.qp, completion(packet, buffer.length));
            }
        }
        Progress::Finished
    }
}
