// SPDX-License-Identifier: GPL-2.0-only

//! DCBX: what the switch asks for, and the results that the MFW makes of that and the host's settings.

use qed_hsi::common::MAX_NUM_PORTS_K2;
use qed_hsi::mfw::*;

use super::shmem::{moved, DCBX_LOCAL, DCBX_REMOTE, DCBX_RESULTS};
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

pub(super) fn hear_switch(chip: &mut Chip, result: DcbxResult) {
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
    features.ets.flags = DCBX_ETS_MAX_TCS.val(classes);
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
    store(chip, DCBX_REMOTE, DCBX_CONFIG_VERSION_IEEE, features);
}

fn store(chip: &mut Chip, address: u32, version: u32, features: DcbxFeatures) {
    let sequence = chip.grc.get(moved(chip, address)) + 1;
    let mib = DcbxMib {
        prefix_seq_num: sequence,
        flags: DCBX_CONFIG_VERSION.val(version),
        features,
        suffix_seq_num: sequence,
    };
    chip.grc.store(moved(chip, address), &mib);
}

/// Until the host has set anything, the switch decides. After that it decides only the features
/// for which the host is willing, and none in static mode.
pub(super) fn negotiate(chip: &mut Chip, host_has_set: bool) {
    let remote: DcbxMib = chip.grc.load(moved(chip, DCBX_REMOTE));
    let local: DcbxLocalParams = chip.grc.load(moved(chip, DCBX_LOCAL));
    let (mut version, mut features) = (remote.flags, remote.features);
    if host_has_set {
        version = match DCBX_CONFIG_VERSION.get(local.config) {
            // Both may be allowed, and the switch speaks IEEE.
            both if both & DCBX_CONFIG_VERSION_IEEE != 0
                && both & DCBX_CONFIG_VERSION_STATIC == 0 =>
            {
                DCBX_CONFIG_VERSION_IEEE
            }
            version if version & DCBX_CONFIG_VERSION_STATIC != 0 => DCBX_CONFIG_VERSION_STATIC,
            version => version,
        };
        let own = local.features;
        let yields = |willing: bool| willing && version == remote.flags;
        match yields(DCBX_ETS_WILLING.is_set(own.ets.flags)) {
            true => DCBX_ETS_WILLING.set(&mut features.ets.flags, 1),
            false => features.ets = own.ets,
        }
        match yields(DCBX_PFC_WILLING.is_set(own.pfc)) {
            true => DCBX_PFC_WILLING.set(&mut features.pfc, 1),
            false => features.pfc = own.pfc,
        }
        match yields(DCBX_APP_WILLING.is_set(own.app.flags)) {
            true => DCBX_APP_WILLING.set(&mut features.app.flags, 1),
            false => features.app = own.app,
        }
        if version == DCBX_CONFIG_VERSION_DISABLED {
            features = DcbxFeatures::default();
        }
    }
    let ooo = match chip.settings.board.ports_in_engine() {
        MAX_NUM_PORTS_K2 => DCBX_TCP_OOO_K2_4PORT_TC,
        _ => DCBX_TCP_OOO_TC,
    };
    DCBX_OOO_TC.set(&mut features.ets.flags, ooo);
    store(chip, DCBX_RESULTS, version, features);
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
