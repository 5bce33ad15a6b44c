// SPDX-License-Identifier: GPL-2.0-only

//! The sending half of a datagram QP.

use super::{
    header::{Datagram, Header},
    Mode, UdShared, GSI_NUMBER,
};
use crate::{cq::Source, mr::Mr, path, queue::pending::Progress};
use kbase::fifo::Fifo;
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
};
use krdma::{
    AhAttr, Completions, QpState, QpStatus, SendChain, SendFlags, SendOp, SendWr, Wc, WcExtra,
    WcOpcode, WcStatus, WrId,
};
use qed_ops::{DatagramPacket, Fragment, DATAGRAM_MAX_FRAGMENTS};

/// The Q_Key of every packet from QP 1.
const GSI_QKEY: u32 = 0x8001_0000;
/// In a request's Q_Key, asks for the QP's own.
const OWN_QKEY: u32 = 1 << 31;

struct Pending {
    id: WrId,
    signaled: bool,
}

/// What the QP's attributes say about its next packet.
#[derive(Default)]
struct Settings {
    psn: u32,
    qkey: u32,
}

struct State {
    mode: Mode,
    pending: Fifo<Pending>,
    settings: Settings,
}

#[pin_data]
pub(super) struct Sender {
    shared: Arc<UdShared>,
    signal_all: bool,
    #[pin]
    state: SpinLockIrq<State>,
}

impl Sender {
    pub(super) fn new(shared: Arc<UdShared>, depth: u16, signal_all: bool) -> Result<Arc<Self>> {
        let state = State {
            mode: Mode::Closed,
            pending: Fifo::new(depth.into())?,
            settings: Settings::default(),
        };
        let sender = pin_init!(Self {
            shared,
            signal_all,
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(sender, GFP_KERNEL)
    }

    /// Follows a change of the QP. For a reset or an error, the packet queue has been stopped.
    pub(super) fn follow(&self, attributes: &QpStatus, psn: Option<u32>) {
        let state = &mut *self.state.lock();
        state.settings = Settings {
            psn: psn.unwrap_or(state.settings.psn),
            qkey: attributes.qkey,
        };
        let next = attributes.state;
        state.mode = state.mode.follow(next, next == QpState::Rts);
        match state.mode {
            Mode::Closed => state.pending.clear(),
            Mode::Stopped if !state.pending.is_empty() => {
                self.shared.events.send.signal_sw_cqe_later()
            }
            _ => {}
        }
    }

    pub(super) fn post(&self, chain: &mut SendChain<'_, Mr, AhAttr>) -> Result {
        let state = &mut *self.state.lock();
        match state.mode {
            Mode::Closed => return Err(EINVAL),
            Mode::Open => {}
            Mode::Stopped | Mode::Flushing => self.shared.events.send.signal_sw_cqe_later(),
        }
        let added = self.add(state, chain);
        self.shared.packets().commit();
        added
    }

    fn add(&self, state: &mut State, chain: &mut SendChain<'_, Mr, AhAttr>) -> Result {
        while let Some(request) = chain.front() {
            let vacancy = state.pending.vacancy()?;
            // A failed QP flushes any request: `ib_drain_sq` posts an RDMA write.
            if state.mode == Mode::Open {
                self.transmit(&request, &state.settings)?;
                state.settings.psn = state.settings.psn.wrapping_add(1);
            }
            let signaled = self.signal_all || request.flags().contains(SendFlags::SIGNALED);
            vacancy.fill(Pending {
                id: request.accept(),
                signaled,
            });
        }
        Ok(())
    }

    fn transmit(&self, request: &SendWr<'_, '_, Mr, AhAttr>, settings: &Settings) -> Result {
        let SendOp::Datagram {
            ah,
            remote_qpn,
            remote_qkey,
        } = request.op()?
        else {
            return Err(EINVAL);
        };
        let (sges, flags) = (request.sges(), request.flags());
        if flags.contains(SendFlags::INLINE) || sges.len() > self.shared.cap.max_send_sge as usize {
            return Err(EINVAL);
        }
        let mut payload = [Fragment::default(); DATAGRAM_MAX_FRAGMENTS];
        let mut payload_len = 0u16;
        for (fragment, sge) in payload.iter_mut().zip(sges) {
            *fragment = self.shared.fragment(sge)?;
            payload_len = payload_len.saturating_add(fragment.length);
        }
        if payload_len > self.shared.mtu().bytes() {
            return Err(EINVAL);
        }

        let source_qp = self.shared.number();
        let path = path::between(ah, source_qp, remote_qpn);
        let datagram = Datagram {
            source_qp,
            destination_qp: remote_qpn,
            qkey: match remote_qkey {
                _ if source_qp == GSI_NUMBER => GSI_QKEY,
                asked if asked & OWN_QKEY != 0 => settings.qkey,
                asked => asked,
            },
            psn: settings.psn,
            solicited: flags.contains(SendFlags::SOLICITED),
            payload_len,
        };
        self.shared.packets().post_send(&DatagramPacket {
            header: Header::new(&path, &datagram)?.as_bytes(),
            payload: &payload,
            flavor: path.flavor,
            loopback: path.source_mac == path.destination_mac,
        })
    }
}

impl Source for Arc<Sender> {
    fn complete_in_software(&mut self, out: &mut Completions<'_>) -> Progress {
        let mut state = self.state.lock();
        while !state.pending.is_empty() {
            if out.is_full() {
                return Progress::Interrupted;
            }
            let sent = || self.shared.packets().poll_send().then_some(());
            let status = match state.mode.poll(sent) {
                Some(()) => WcStatus::Success,
                None if state.mode == Mode::Flushing => WcStatus::Flushed,
                None => break,
            };
            let reported = |pending: &Pending| pending.signaled || status != WcStatus::Success;
            if let Some(pending) = state.pending.pop_front().filter(reported) {
                let wc = Wc {
                    status,
                    opcode: WcOpcode::Send,
                    byte_len: 0,
                    extra: WcExtra::None,
                };
                out.push(pending.id, &self.shared.qp, wc);
            }
        }
        Progress::Finished
    }
}
