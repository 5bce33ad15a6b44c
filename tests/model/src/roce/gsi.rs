// SPDX-License-Identifier: GPL-2.0-only

//! Datagrams of the GSI QP (general services interface, QP 1) and of UD QPs. The host builds and
//! takes them on an LL2 queue, and the firmware adds and checks the ICRC.

use bytes::{Buf, BufMut};
use qed_hsi::ll2::*;
use qed_hsi::reg::PRS_REG_LIGHT_L2_ETHERTYPE_EN;
use zerocopy::transmute;

use super::packet::Packet;
use super::route::{icrc, Flavor, RoceFrame, GRH_SIZE};
use crate::chip::Chip;
use crate::ll2;
use crate::rdma::Context;
use crate::require;
use crate::violation::Result;

pub const QP_NUMBER: u32 = 1;

pub fn transmit(chip: &mut Chip, mut packet: ll2::Packet) -> Result {
    if packet.gsi {
        let Some(parsed) = RoceFrame::parse(&packet.frame).filter(RoceFrame::awaits_icrc) else {
            let detail = "a frame is not RoCE, or its length field is not its size plus the ICRC's";
            return Err(chip.violation("gsi-frame", detail));
        };
        let (flavor, start) = (parsed.flavor, parsed.network_offset);
        let routable = CORE_TX_BD_DATA_ROCE_FLAV.get(packet.flags) == u16::from(CORE_RROCE);
        require!(
            chip,
            routable == (flavor != Flavor::V1),
            "gsi-frame",
            "a frame of flavour {flavor:?} has the other RoCE version in its descriptor"
        );
        packet
            .frame
            .put_u32_le(icrc(flavor, &packet.frame[start..]));
    }
    packet.send(chip);
    Ok(())
}

pub fn receive(
    cx: &mut Context<'_>,
    frame: &RoceFrame<'_>,
    packet: &Packet<'_>,
    source_qp: u32,
    ud_queue: u8,
) -> Result {
    let chip = &mut *cx.chip;
    let parsed = frame.flavor != Flavor::V1 || chip.grc.get(PRS_REG_LIGHT_L2_ETHERTYPE_EN) & 1 != 0;
    let queue = cx.ll2.rx_queue(|queue| {
        let named = match packet.destination_qp {
            QP_NUMBER => queue.config().main_func_queue != 0,
            _ => queue.id() == ud_queue,
        };
        named && queue.config().gsi_offload_flag != 0
    });
    let Some(queue) = queue.filter(|_| parsed) else {
        chip.count("ll2-dropped");
        return Ok(());
    };
    let Some(buffer) = queue.take_buffer(chip)? else {
        return Ok(());
    };
    // An IPv4 header takes the last half of the GRH's place.
    let mut data = vec![0; GRH_SIZE - frame.network().len()];
    data.extend(frame.network());
    data.extend(packet.payload);
    let fits = data.len() <= buffer.buff_length.get().into();
    if fits {
        chip.write(buffer.addr.get(), &data[..])?;
    }
    let mut mac = &frame.source.mac[..];
    let cqe = CoreRxGsiOffloadCqe {
        r#type: CORE_RX_CQE_TYPE_GSI_OFFLOAD,
        data_length_error: (!fits).into(),
        data_length: (data.len() as u16).into(),
        vlan: frame.vlan.into(),
        src_mac_addrhi: mac.get_u32().into(),
        src_mac_addrlo: mac.get_u16().into(),
        qp_id: (packet.destination_qp as u16).into(),
        src_qp: source_qp.into(),
        ..Default::default()
    };
    queue.complete(chip, transmute!(cqe))
}
