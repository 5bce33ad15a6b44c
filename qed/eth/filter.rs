// SPDX-License-Identifier: GPL-2.0-only

//! Which frames a vport accepts, in the firmware's terms.

use knet::Mac;
use qed_hsi::eth::*;

const BIN_WORDS: usize = ETH_MULTICAST_MAC_BINS_IN_REGS as usize;

/// The frames to accept besides broadcasts and those to the port's address.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Filter {
    pub(super) promiscuous: bool,
    all_multicast: bool,
    /// One bit for each [`multicast_bin`].
    pub(super) bins: [u32; BIN_WORDS],
}

impl Filter {
    pub(super) fn new(
        promiscuous: bool,
        all_multicast: bool,
        groups: impl Iterator<Item = Mac>,
    ) -> Self {
        let mut bins = [0; BIN_WORDS];
        for bin in groups.map(multicast_bin) {
            if let Some(word) = bins.get_mut(usize::from(bin / 32)) {
                *word |= 1 << (bin % 32);
            }
        }
        Self {
            promiscuous,
            all_multicast: promiscuous || all_multicast,
            bins,
        }
    }

    pub(super) fn rx_mode(&self) -> u16 {
        ETH_VPORT_RX_MODE_BCAST_ACCEPT_ALL.flag(true)
            | ETH_VPORT_RX_MODE_UCAST_ACCEPT_UNMATCHED.flag(self.promiscuous)
            | ETH_VPORT_RX_MODE_MCAST_ACCEPT_ALL.flag(self.all_multicast)
    }

    /// The same choice, among the frames that the port's other functions send.
    pub(super) fn tx_mode(&self) -> u16 {
        ETH_VPORT_TX_MODE_BCAST_ACCEPT_ALL.flag(true)
            | ETH_VPORT_TX_MODE_UCAST_ACCEPT_ALL.flag(self.promiscuous)
            | ETH_VPORT_TX_MODE_MCAST_ACCEPT_ALL.flag(self.all_multicast)
    }
}

/// The low byte of an unreflected CRC-32C over the address and two zero bytes, each byte taken from
/// its lowest bit.
pub(super) fn multicast_bin(group: Mac) -> u8 {
    const CASTAGNOLI: u32 = 0x1edc_6f41;

    let mut crc = ETH_MULTICAST_BIN_FROM_MAC_SEED;
    for byte in group.into_iter().chain([0, 0]) {
        crc ^= u32::from(byte.reverse_bits()) << 24;
        for _ in 0..u8::BITS {
            crc = (crc << 1) ^ if crc >> 31 == 1 { CASTAGNOLI } else { 0 };
        }
    }
    let [bin, ..] = crc.to_le_bytes();
    bin
}
