// SPDX-License-Identifier: GPL-2.0-only

//! The function's PCI configuration space. QEMU itself sizes the BARs and keeps the MSI-X table.

use crate::board::Board;

pub const CONFIG_SIZE: usize = 4096;
pub const REGISTER_BAR_SIZE: u64 = 128 << 10;
pub const DOORBELL_BAR_SIZE: u64 = 1 << 20;
pub const MSIX_BAR_SIZE: u64 = 64 << 10;
/// As many as fit before the pending bits.
pub const VECTORS: u32 = 256;

pub const COMMAND: usize = 0x04;
pub const COMMAND_BUS_MASTER: u8 = 1 << 2;
pub const DEVICE_CONTROL: usize = EXPRESS + 0x08;
pub const DEVICE_CONTROL_RESET: u16 = 1 << 15;

const CAPABLE_OF_RESET: u32 = 1 << 28;
const QLOGIC: u32 = 0x1077;
const POWER: usize = 0x40;
const EXPRESS: usize = 0x70;
const MSIX: usize = 0xb0;
const ERROR_REPORTING: usize = 0x100;
const SRIOV: usize = 0x180;
const SRIOV_ID: u32 = 0x10;
const VENDOR_SPECIFIC_ID: u8 = 0x0b;
const MEMORY_64_PREFETCHABLE: u32 = 0xc;

/// Offset, value after a reset, and the bits that the host may change.
const DWORDS: &[(usize, u32, u32)] = &[
    (COMMAND, 0x0010_0000, 0x0546),
    // An Ethernet controller, revision 2.
    (0x08, 0x0200_0002, 0),
    (0x0c, 0, 0xff),
    (0x10, MEMORY_64_PREFETCHABLE, 0),
    (0x18, MEMORY_64_PREFETCHABLE, 0),
    (0x20, MEMORY_64_PREFETCHABLE, 0),
    (0x2c, 0x0001_1077, 0),
    (0x34, POWER as u32, 0),
    (POWER, 0x0003_0001 | ((EXPRESS as u32) << 8), 0),
    // Leaving D3hot is no reset.
    (POWER + 0x04, 0x8, 0x3),
    (EXPRESS, 0x0002_0010 | ((MSIX as u32) << 8), 0),
    (DEVICE_CONTROL, 0x2810, 0x7fff),
    // Eight lanes at 8 GT/s.
    (EXPRESS + 0x0c, 0x83, 0),
    (EXPRESS + 0x10, 0x0083_0000, 0xff),
    // With no root port in sight, Linux offers atomics only if it finds their requester enabled.
    (EXPRESS + 0x28, 0x40, 0xffff),
    (EXPRESS + 0x2c, 0xe, 0),
    // The table and the pending bits are in BAR 4.
    (MSIX + 0x04, 4, 0),
    (MSIX + 0x08, 0x1000 | 4, 0),
    // Advanced error reporting, with its masks and severities. The model itself reports no error.
    (ERROR_REPORTING, 0x0002_0001 | ((SRIOV as u32) << 20), 0),
    (ERROR_REPORTING + 0x08, 0, u32::MAX),
    (ERROR_REPORTING + 0x0c, 0x0046_2030, u32::MAX),
    (ERROR_REPORTING + 0x14, 0x2000, u32::MAX),
    // Virtual functions that cannot be enabled, with their page sizes.
    (SRIOV, 0x0001_0000 | SRIOV_ID, 0),
    (SRIOV + 0x1c, 0x553, 0),
    (SRIOV + 0x20, 1, 0x553),
];

pub struct ConfigSpace {
    bytes: [u8; CONFIG_SIZE],
    writable: [u8; CONFIG_SIZE],
}

impl ConfigSpace {
    pub fn new(board: Board) -> Self {
        let (mut bytes, mut writable) = ([0; CONFIG_SIZE], [0; CONFIG_SIZE]);
        let ids = (0, (board.device_id() << 16) | QLOGIC, 0);
        let msix = (
            MSIX,
            0x11 | ((board.vectors * board.own_engines() - 1) << 16),
            0xc000_0000,
        );
        // Payloads of up to 512 bytes.
        let device = (
            EXPRESS + 0x04,
            0x8002 | (CAPABLE_OF_RESET * u32::from(board.has_flr)),
            0,
        );
        for &(offset, value, mask) in DWORDS.iter().chain([&ids, &msix, &device]) {
            bytes[offset..][..4].copy_from_slice(&value.to_le_bytes());
            writable[offset..][..4].copy_from_slice(&mask.to_le_bytes());
        }
        let mut space = Self { bytes, writable };
        space.offer_virtual_functions(board);
        space
    }

    pub fn offer_virtual_functions(&mut self, board: Board) {
        let counts = (SRIOV + 0x0c, (board.vfs << 16) | board.vfs);
        let routing = (SRIOV + 0x14, (1 << 16) | board.first_vf_offset());
        for (offset, value) in [counts, routing] {
            self.bytes[offset..][..4].copy_from_slice(&value.to_le_bytes());
        }
    }

    pub fn read(&self, offset: usize, data: &mut [u8]) {
        for (at, byte) in (offset..CONFIG_SIZE).zip(&mut *data) {
            *byte = self.bytes[at];
        }
        // QEMU copies the whole space once, and unlinks an SR-IOV capability that it finds there.
        if data.len() == CONFIG_SIZE {
            data[SRIOV] = VENDOR_SPECIFIC_ID;
        }
    }

    /// Says whether the write asks for a function-level reset.
    pub fn write(&mut self, offset: usize, data: &[u8]) -> bool {
        let mut reset = false;
        for (at, byte) in (offset..CONFIG_SIZE).zip(data) {
            self.bytes[at] = self.bytes[at] & !self.writable[at] | byte & self.writable[at];
            reset |=
                at == DEVICE_CONTROL + 1 && (u16::from(*byte) << 8) & DEVICE_CONTROL_RESET != 0;
        }
        reset
    }

    pub fn keep_bus_master(&mut self) {
        self.bytes[COMMAND] |= COMMAND_BUS_MASTER;
    }

    pub fn bus_master(&self) -> bool {
        self.bytes[COMMAND] & COMMAND_BUS_MASTER != 0
    }
}
