// SPDX-License-Identifier: GPL-2.0-only

//! The MAC's counters, which the MFW copies to its shared memory.

use std::mem::offset_of;

use qed_hsi::mfw::EthStats;

use super::shmem::{moved, MAC_COUNTERS};
use crate::board::Family;
use crate::chip::Chip;
use crate::eth::cast_index;

const FCS: usize = 4;
const COMMON_SIZES: [usize; 6] = [64, 127, 255, 511, 1023, 1518];

/// Adds to the field of `EthStats` at this offset.
pub fn count(chip: &mut Chip, field: usize, amount: usize) {
    chip.grc
        .add(moved(chip, MAC_COUNTERS) + field as u32, amount as u64);
}

/// How many of `sizes` are less than `len`.
fn bin(sizes: &[usize], len: usize) -> usize {
    sizes.partition_point(|&size| size < len)
}

pub fn count_received(chip: &mut Chip, frame: &[u8]) {
    let len = frame.len().max(60) + FCS;
    let long = match chip.settings.board.family {
        Family::Ah => bin(&[1518], len),
        Family::Bb => bin(&[1522, 2047, 4095, 9216], len),
    };
    count(
        chip,
        offset_of!(EthStats, r64) + 8 * (bin(&COMMON_SIZES, len) + long),
        1,
    );
    count(
        chip,
        offset_of!(EthStats, rxuca) + 8 * cast_index(frame) as usize,
        1,
    );
    count(chip, offset_of!(EthStats, rxpok), 1);
    count(chip, offset_of!(EthStats, rbyte), len);
}

pub fn count_sent(chip: &mut Chip, frame: &[u8]) {
    let len = frame.len() + FCS;
    let long = match chip.settings.board.family {
        Family::Ah => 0,
        Family::Bb => bin(&[2047, 4095, 9216], len),
    };
    count(
        chip,
        offset_of!(EthStats, t64) + 8 * (bin(&COMMON_SIZES, len) + long),
        1,
    );
    count(
        chip,
        offset_of!(EthStats, txuca) + 8 * cast_index(frame) as usize,
        1,
    );
    count(chip, offset_of!(EthStats, tbyte), len);
}

/// Counts a pause frame from the switch: one for a priority, or one for the whole link.
pub fn count_pause(chip: &mut Chip, is_pfc: bool) {
    count(
        chip,
        if is_pfc {
            offset_of!(EthStats, rxpp)
        } else {
            offset_of!(EthStats, rxpf)
        },
        1,
    );
    count(chip, offset_of!(EthStats, rxcf), 1);
}
