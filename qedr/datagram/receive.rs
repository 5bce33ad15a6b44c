// SPDX-License-Identifier: GPL-2.0-only

//! Receiving on a datagram QP.

use super::{
    work_queue::{Mode, Pending, State},
    UdShared, GRH_LEN, GSI_NUMBER,
};
use kernel::prelude::*;
use krdma::{Completions, RecvChain, Wc, WcExtra, WcOpcode, WcStatus};
use qed_ops::Fragment;

/// Accepts requests, and gives the one buffer of each to the LL2 queue.
pub(super) fn add(shared: &UdShared, state: &mut State, chain: &mut RecvChain<'_>) -> Result {
    while let Some(request) = chain.front() {
        let (vacancy, mut buffer) = (state.pending.vacancy()?, Fragment::default());
        if state.mode == Mode::Open {
            let [sge] = request.sges() else {
                return Err(EINVAL);
            };
            buffer = shared.fragment(sge)?;
            shared.packets().post_receive(buffer)?;
        }
        vacancy.fill(Pending {
            id: request.accept(),
            signaled: true,
            buffer,
        });
    }
    Ok(())
}

/// Completes the oldest request. Returns `None` if it has neither a packet nor is to be flushed.
pub(super) fn complete(
    shared: &UdShared,
    state: &mut State,
    out: &mut Completions<'_>,
) -> Option<()> {
    let ll2 = shared.packets();
    let packet = state.mode.poll(|| ll2.poll_receive());
    (packet.is_some() || state.mode == Mode::Flushing).then_some(())?;
    let request = state.pending.pop_front()?;
    let wc = match packet {
        None => Wc::new(WcStatus::Flushed, WcOpcode::Recv, 0),
        Some(packet) if packet.truncated => {
            // The MAD layer does not replace a buffer that fails, so any peer could use them all
            // up.
            if shared.number() == GSI_NUMBER && ll2.post_receive(request.buffer).is_ok() {
                ll2.commit();
                return state.pending.push(request).ok();
            }
            Wc::new(WcStatus::LocalLength, WcOpcode::Recv, 0)
        }
        Some(packet) => Wc {
            status: WcStatus::Success,
            opcode: WcOpcode::Recv,
            // A MAD fills its buffer, whatever the device's length counts.
            byte_len: packet
                .length
                .saturating_add(GRH_LEN)
                .min(request.buffer.length)
                .into(),
            extra: WcExtra::Datagram {
                src_qp: packet.source_qp,
                smac: packet.source_mac,
                vlan_tci: (packet.vlan_tci != 0).then_some(packet.vlan_tci),
            },
        },
    };
    out.push(request.id, &shared.qp, wc);
    Some(())
}
