// SPDX-License-Identifier: GPL-2.0-only

//! The results of DCBX, as the MFW publishes them.

use qed_hsi::common::MAX_NUM_PORTS_K2;
use qed_hsi::mfw::*;

use super::shmem::{moved, DCBX_RESULTS};
use crate::chip::Chip;

/// The two differ, so that a driver which takes one for the other is caught.
const LOSSLESS_PRIORITY: u32 = 3;
const LOSSLESS_CLASS: u32 = 2;

/// What the switch asks for. It speaks IEEE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DcbxResult {
    OneClass,
    /// A priority with flow control, in a class of its own.
    Lossless,
    /// The same, and that priority for all RoCE.
    LosslessRoce,
}

impl DcbxResult {
    pub const ALL: [Self; 3] = [Self::OneClass, Self::Lossless, Self::LosslessRoce];
}

fn class_shift(priority: u32) -> u32 {
    4 * (7 - priority)
}

pub(super) fn publish(chip: &mut Chip, result: DcbxResult) {
    let ooo = match chip.settings.board.ports_in_engine() {
        MAX_NUM_PORTS_K2 => DCBX_TCP_OOO_K2_4PORT_TC,
        _ => DCBX_TCP_OOO_TC,
    };
    let mut features = DcbxFeatures::default();
    let classes = match result {
        DcbxResult::OneClass => 1,
        DcbxResult::Lossless | DcbxResult::LosslessRoce => {
            features.ets.pri_tc_tbl = [LOSSLESS_CLASS << class_shift(LOSSLESS_PRIORITY)];
            features.pfc =
                DCBX_PFC_ENABLED.flag(true) | DCBX_PFC_PRI_EN_BITMAP.val(1 << LOSSLESS_PRIORITY);
            LOSSLESS_CLASS + 1
        }
    };
    features.ets.flags = DCBX_ETS_MAX_TCS.val(classes) | DCBX_OOO_TC.val(ooo);
    if result == DcbxResult::LosslessRoce {
        let protocols = [
            (DCBX_APP_SF_IEEE_ETHTYPE, 0x8915),
            (DCBX_APP_SF_IEEE_UDP_PORT, 4791),
        ];
        features.app.flags =
            DCBX_APP_ENABLED.flag(true) | DCBX_APP_NUM_ENTRIES.val(protocols.len() as u32);
        for (slot, (kind, id)) in features.app.app_pri_tbl.iter_mut().zip(protocols) {
            slot.entry = DCBX_APP_PRI_MAP.val(1 << LOSSLESS_PRIORITY)
                | DCBX_APP_SF_IEEE.val(kind)
                | DCBX_APP_PROTOCOL_ID.val(id);
        }
    }
    let sequence = results(chip).prefix_seq_num + 1;
    let results = DcbxMib {
        prefix_seq_num: sequence,
        flags: DCBX_CONFIG_VERSION.val(DCBX_CONFIG_VERSION_IEEE),
        features,
        suffix_seq_num: sequence,
    };
    chip.grc.store(moved(chip, DCBX_RESULTS), &results);
}

fn results(chip: &Chip) -> DcbxMib {
    chip.grc.load(moved(chip, DCBX_RESULTS))
}

/// The class that stands still, if the priority that the switch pauses has flow control.
pub fn paused_class(chip: &Chip) -> Option<u32> {
    let priority = chip.settings.paused?;
    let DcbxFeatures { ets, pfc, .. } = results(chip).features;
    let obeyed = DCBX_PFC_PRI_EN_BITMAP.get(pfc) & (1 << priority) != 0;
    obeyed.then(|| (ets.pri_tc_tbl[0] >> class_shift(priority)) & 7)
}
