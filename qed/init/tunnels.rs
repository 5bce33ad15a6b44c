// SPDX-License-Identifier: GPL-2.0-only

//! Recognition of tunnelled frames.

use crate::hw::{Chip, Hw};
use knet::UdpTunnel;
use qed_hsi::{init::*, reg::*};

/// What the parser reports to the storms: without and with the inner headers.
const PLAIN_FORMAT: u32 = 0xffff_4910;
const TUNNEL_FORMAT: u32 = 0xf4da_b910;

/// Has the parser, the port and the transmitter recognise a tunnel by this UDP port.
pub(crate) fn set_tunnel_port(hw: &Hw, tunnel: UdpTunnel, port: u16) {
    let registers = match tunnel {
        UdpTunnel::Vxlan => [PRS_REG_VXLAN_PORT, NIG_REG_VXLAN_CTRL, PBF_REG_VXLAN_PORT],
        UdpTunnel::Geneve => [PRS_REG_NGE_PORT, NIG_REG_NGE_PORT, PBF_REG_NGE_PORT],
    };
    registers
        .into_iter()
        .for_each(|register| hw.write(register, port.into()));
    enable_tunnels(hw);
}

/// Turns on recognition of GRE, VXLAN and GENEVE. Call it once the function has started.
pub(crate) fn enable_tunnels(hw: &Hw) {
    let set_bits = |address: u32, bits: u32| hw.write(address, hw.read(address) | bits);
    let parse = |kinds: u8| {
        set_bits(PRS_REG_ENCAPSULATION_TYPE_EN, kinds.into());
        if hw.read(PRS_REG_OUTPUT_FORMAT_4_0) == PLAIN_FORMAT {
            hw.write(PRS_REG_OUTPUT_FORMAT_4_0, TUNNEL_FORMAT);
        }
    };

    parse(
        PRS_REG_ENCAPSULATION_TYPE_EN_ETH_OVER_GRE_ENABLE.val(1)
            | PRS_REG_ENCAPSULATION_TYPE_EN_IP_OVER_GRE_ENABLE.val(1),
    );
    set_bits(
        NIG_REG_ENC_TYPE_ENABLE,
        NIG_REG_ENC_TYPE_ENABLE_ETH_OVER_GRE_ENABLE | NIG_REG_ENC_TYPE_ENABLE_IP_OVER_GRE_ENABLE,
    );
    hw.write(DORQ_REG_L2_EDPM_TUNNEL_GRE_ETH_EN, 1);
    hw.write(DORQ_REG_L2_EDPM_TUNNEL_GRE_IP_EN, 1);

    parse(PRS_REG_ENCAPSULATION_TYPE_EN_VXLAN_ENABLE.val(1));
    set_bits(
        NIG_REG_ENC_TYPE_ENABLE,
        NIG_REG_ENC_TYPE_ENABLE_VXLAN_ENABLE,
    );
    hw.write(DORQ_REG_L2_EDPM_TUNNEL_VXLAN_EN, 1);

    parse(
        PRS_REG_ENCAPSULATION_TYPE_EN_ETH_OVER_GENEVE_ENABLE.val(1)
            | PRS_REG_ENCAPSULATION_TYPE_EN_IP_OVER_GENEVE_ENABLE.val(1),
    );
    hw.write(NIG_REG_NGE_ETH_ENABLE, 1);
    hw.write(NIG_REG_NGE_IP_ENABLE, 1);
    if hw.chip == Chip::Ah {
        hw.write(DORQ_REG_L2_EDPM_TUNNEL_NGE_ETH_EN_K2, 1);
        hw.write(DORQ_REG_L2_EDPM_TUNNEL_NGE_IP_EN_K2, 1);
    }
}
