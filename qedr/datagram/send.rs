// SPDX-License-Identifier: GPL-2.0-only

//! Sending on a datagram QP.

use super::{
    header::{self, Datagram, Header},
    work_queue::{Mode, Pending, State},
    UdShared, GSI_NUMBER,
};
use crate::{ah::Ah, mr::Mr, path};
use kernel::prelude::*;
use krdma::{Completions, Mtu, SendChain, SendFlags, SendOp, SendWr, Wc, WcOpcode, WcStatus};
use qed_ops::{Fragment, DATAGRAM_MAX_FRAGMENTS};

/// The Q_Key of every packet from the GSI QP.
const GSI_QKEY: u32 = 0x8001_0000;

/// Accepts requests, and gives the packet of each to the LL2 queue.
pub(super) fn add(
    shared: &UdShared,
    state: &mut State,
    chain: &mut SendChain<'_, Mr, Ah>,
) -> Result {
    while let Some(request) = chain.front() {
        let vacancy = state.pending.vacancy()?;
        // A failed QP flushes any request: `ib_drain_sq` posts an RDMA write.
        if state.mode == Mode::Open {
            transmit(shared, &request, state.psn, state.qkey)?;
            state.psn = state.psn.wrapping_add(1);
        }
        vacancy.fill(Pending {
            signaled: shared.signal_all || request.flags().contains(SendFlags::SIGNALED),
            id: request.accept(),
            buffer: Fragment::default(),
        });
    }
    Ok(())
}

fn transmit(shared: &UdShared, request: &SendWr<'_, '_, Mr, Ah>, psn: u32, qkey: u32) -> Result {
    let SendOp::Datagram {
        ah,
        remote_qpn,
        remote_qkey,
    } = request.op()?
    else {
        return Err(EINVAL);
    };
    let (sges, flags) = (request.sges(), request.flags());
    if flags.contains(SendFlags::INLINE) || sges.len() > shared.cap.max_send_sge as usize {
        return Err(EINVAL);
    }
    let mut payload = [Fragment::default(); DATAGRAM_MAX_FRAGMENTS];
    let mut payload_len = 0u16;
    for (fragment, sge) in payload.iter_mut().zip(sges) {
        *fragment = shared.fragment(sge)?;
        payload_len = payload_len.saturating_add(fragment.length);
    }
    let mtu = Mtu::for_ethernet(shared.netdev.mtu());
    if payload_len > mtu.bytes() {
        return Err(EINVAL);
    }

    let source_qp = shared.number();
    let path = path::between(&ah.attr, source_qp, remote_qpn);
    let datagram = Datagram {
        source_qp,
        destination_qp: remote_qpn,
        qkey: match source_qp {
            GSI_NUMBER => GSI_QKEY,
            _ => header::qkey(remote_qkey, qkey),
        },
        psn,
        solicited: flags.contains(SendFlags::SOLICITED),
        payload_len,
    };
    let header = Header::new(&path, &datagram)?;
    shared.packets().post_send(&header.packet(&path, &payload))
}

/// Completes the oldest request. Returns `None` if it has neither been sent nor is to be flushed.
pub(super) fn complete(
    shared: &UdShared,
    state: &mut State,
    out: &mut Completions<'_>,
) -> Option<()> {
    let status = match state
        .mode
        .poll(|| shared.packets().poll_send().then_some(()))
    {
        Some(()) => WcStatus::Success,
        None => (state.mode == Mode::Flushing).then_some(WcStatus::Flushed)?,
    };
    let request = state.pending.pop_front()?;
    if request.signaled || status != WcStatus::Success {
        out.push(request.id, &shared.qp, Wc::new(status, WcOpcode::Send, 0));
    }
    Some(())
}
