// SPDX-License-Identifier: GPL-2.0-only

//! The kernel's side of the rings of a process's UD QP.
//!
//! The process gives no key or address: it copies payloads to and from the rings itself. Whatever it
//! writes there harms only its own QP.

use super::{
    header::{self, Datagram, LOW_24_BITS},
    GSI_NUMBER,
};
use crate::{adapter::Restartable, ah::Addresses, cq::Signaller, path};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_spinlock,
    prelude::*,
    sync::{
        barrier::{self, smp_mb},
        Arc, SpinLock,
    },
};
use krdma::{QpState, QpStatus, SharedWords};
use qed_ops::{Path, PdId, QpNumber};
use qed_queue::{
    doorbell::{ARM_NEXT, ARM_SOLICITED},
    ud::{Counter, Descriptor, Ring, Shape, Slot},
};

/// One of the two rings.
pub(super) struct UserRing {
    pub(super) memory: SharedWords,
    pub(super) shape: Shape,
    /// Requests finished so far. The ring's own copy cannot be trusted.
    pub(super) finished: u64,
}

impl UserRing {
    fn ring(&self) -> Ring<'_> {
        Ring {
            words: self.memory.words(),
            shape: self.shape,
        }
    }

    fn finish(&mut self) {
        self.finished = self.finished.wrapping_add(1);
        self.ring().set(Counter::Finished, self.finished);
    }

    /// How far `counter` is ahead of the finished requests.
    fn lead(&self, counter: Counter) -> u64 {
        self.ring().get(counter).wrapping_sub(self.finished)
    }
}

#[derive(Default)]
struct State {
    /// The send ring and the receive ring, until the QP is destroyed.
    rings: Option<[UserRing; 2]>,
    state: QpState,
    psn: u32,
    qkey: u32,
    /// Send requests that the process has announced, and that are not finished.
    due: u64,
    /// The firmware has stopped since the QP was made, which leaves it in the error state.
    is_dead: bool,
    /// Whether the QP waits for its turn in the demux.
    is_queued: bool,
}

impl State {
    fn enter(&mut self, state: QpState) {
        self.state = state;
        if state != QpState::Rts {
            self.due = 0;
        }
        for ring in self.rings.iter_mut().flatten() {
            if state == QpState::Reset {
                ring.finished = 0;
            }
            ring.ring().set(Counter::Finished, ring.finished);
            ring.ring()
                .set(Counter::Failed, (state == QpState::Error).into());
        }
    }
}

/// What the QP belongs to.
pub(super) struct Owners {
    pub(super) pd: PdId,
    pub(super) addresses: Addresses,
    pub(super) send_cq: Signaller,
    pub(super) receive_cq: Signaller,
}

#[pin_data]
pub(super) struct UserRings {
    number: QpNumber,
    owners: Owners,
    #[pin]
    state: SpinLock<State>,
}

impl UserRings {
    pub(super) fn new(number: QpNumber, owners: Owners, rings: [UserRing; 2]) -> Result<Arc<Self>> {
        let state = State {
            rings: Some(rings),
            ..Default::default()
        };
        let rings = pin_init!(Self { number, owners, state <- new_spinlock!(state) });
        Arc::pin_init(rings, GFP_KERNEL_ACCOUNT)
    }

    /// Lets go of the process's memory, and says whether the QP still waits for a turn. Unpinning can
    /// wait for I/O, so the demux must not do it.
    pub(super) fn close(&self) -> bool {
        let mut state = self.state.lock();
        let (rings, is_queued) = (state.rings.take(), state.is_queued);
        drop(state);
        drop(rings);
        is_queued
    }

    pub(super) fn is_dead(&self) -> bool {
        self.state.lock().is_dead
    }

    /// Follows a change of the QP. A dead one can only be moved to the error state.
    pub(super) fn follow(&self, attributes: &QpStatus, psn: Option<u32>) -> Result {
        let mut state = self.state.lock();
        if state.is_dead && attributes.state != QpState::Error {
            return Err(ENETDOWN);
        }
        (state.qkey, state.psn) = (attributes.qkey, psn.unwrap_or(state.psn));
        state.enter(attributes.state);
        drop(state);
        self.signal_flushes();
        Ok(())
    }

    /// Raises the events for requests that the provider flushes.
    fn signal_flushes(&self) {
        let state = self.state.lock();
        let Some(rings) = state
            .rings
            .as_ref()
            .filter(|_| state.state == QpState::Error)
        else {
            return;
        };
        // The process posts and then looks whether the QP has failed.
        smp_mb(barrier::Full);
        let has_requests = rings.each_ref().map(|ring| ring.lead(Counter::Posted) != 0);
        drop(state);
        let cqs = [&self.owners.send_cq, &self.owners.receive_cq];
        for (cq, _) in cqs.into_iter().zip(has_requests).filter(|(_, has)| *has) {
            cq.signal(ARM_NEXT | ARM_SOLICITED);
        }
    }

    /// Notes the send requests posted so far, and has `enqueue` ask for a turn if that takes one.
    ///
    /// Later ones need another call, so a process cannot keep the kernel busy at no cost to itself.
    pub(super) fn wake(&self, enqueue: impl FnOnce() -> Result) -> Result {
        self.signal_flushes();
        let state = &mut *self.state.lock();
        let (Some([send, _]), QpState::Rts) = (&state.rings, state.state) else {
            return Ok(());
        };
        let due = send.lead(Counter::Posted);
        state.due = kbase::debug::at_most("the number of datagrams", due, send.shape.slots.into())?;
        if state.due != 0 && !state.is_queued {
            enqueue()?;
            state.is_queued = true;
        }
        Ok(())
    }

    /// Takes a turn: finishes the oldest send request, whose payload `send` finds in `scratch`.
    /// Returns whether the QP needs another turn.
    pub(super) fn send_next(
        &self,
        scratch: &mut [u64],
        send: impl FnOnce(&Path, &Datagram, &[u64]) -> Result,
    ) -> bool {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        let (Some([ring, _]), Some(due)) = (&mut state.rings, state.due.checked_sub(1)) else {
            state.is_queued = false;
            return false;
        };
        let transmit = |slot: &Slot<'_>| {
            let (path, datagram) = self.headers(&slot.descriptor(), state.psn, state.qkey)?;
            slot.read(datagram.payload_len.into(), scratch)?;
            send(&path, &datagram, scratch).ok()
        };
        let mut arm_bits = ARM_NEXT;
        if let Some(slot) = ring.ring().slot(ring.finished) {
            if transmit(&slot).is_none() {
                slot.describe(Descriptor {
                    is_refused: 1,
                    ..Default::default()
                });
                arm_bits |= ARM_SOLICITED;
            }
        }
        ring.finish();
        (state.due, state.is_queued, state.psn) = (due, due != 0, state.psn.wrapping_add(1));
        drop(guard);
        self.owners.send_cq.signal(arm_bits);
        due != 0
    }

    fn headers(&self, request: &Descriptor, psn: u32, qkey: u32) -> Option<(Path, Datagram)> {
        // Receivers cannot check Q_Keys, so a process could forge connection management on QP 1.
        let destination_qp = Some(request.qp & LOW_24_BITS).filter(|qp| *qp > GSI_NUMBER)?;
        let address = self.owners.addresses.get(request.address)?;
        let (_, attr) = Some(&*address).filter(|(pd, _)| *pd == self.owners.pd)?;
        let datagram = Datagram {
            source_qp: self.number.0,
            destination_qp,
            qkey: header::qkey(request.qkey, qkey),
            psn,
            solicited: request.is_solicited != 0,
            payload_len: request.length.try_into().ok()?,
        };
        Some((path::between(attr, self.number.0, destination_qp), datagram))
    }

    /// Copies a datagram of `length` bytes into the receive ring. Without a request or a free slot
    /// it is dropped.
    pub(super) fn deliver(&self, source_qp: u32, length: u16, words: &[u64]) -> Option<()> {
        let mut state = self.state.lock();
        let is_open = matches!(state.state, QpState::Rtr | QpState::Rts);
        let [_, ring] = state.rings.as_mut().filter(|_| is_open)?;
        let has_room = ring.lead(Counter::Polled).wrapping_neg() < ring.shape.slots.into();
        let slot = ring
            .ring()
            .slot(ring.finished)
            .filter(|_| has_room && ring.lead(Counter::Posted) != 0)?;
        slot.write(length.into(), words)?;
        slot.describe(Descriptor {
            qp: source_qp,
            length: length.into(),
            ..Default::default()
        });
        ring.finish();
        drop(state);
        // The firmware does not say whether a datagram is solicited.
        self.owners.receive_cq.signal(ARM_NEXT | ARM_SOLICITED);
        Some(())
    }
}

impl Restartable for UserRings {
    fn flush_all(&self) {
        let mut state = self.state.lock();
        state.is_dead = true;
        state.enter(QpState::Error);
        drop(state);
        self.signal_flushes();
    }
}
