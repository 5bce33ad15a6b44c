// SPDX-License-Identifier: GPL-2.0-only

//! Two functions on one chip.

use std::sync::mpsc;

use qed_hsi::mfw::*;
use qed_hsi::reg::{QM_REG_SDMCMDADDR, QM_REG_SDMCMDGO};
use qed_model::function::NeighbourMessage;
use qed_model::grc::Storm;
use qed_model::init::overlay_pointer;

use crate::firmware::VERSION;
use crate::rig::*;

#[test]
fn a_load_leaves_out_what_the_neighbour_has_loaded() {
    for (message, response) in [
        (NeighbourMessage::Unloaded, FW_MSG_CODE_DRV_LOAD_ENGINE),
        (
            NeighbourMessage::Loaded { function: 1 },
            FW_MSG_CODE_DRV_LOAD_PORT,
        ),
        (
            NeighbourMessage::Loaded { function: 2 },
            FW_MSG_CODE_DRV_LOAD_FUNCTION,
        ),
    ] {
        let mut rig = Rig::new();
        rig.set("ports=2");
        rig.function
            .handle_neighbour(<[u32; 3]>::from(message).into());
        assert_eq!(rig.request_load(VERSION), Some(response));
    }
}

#[test]
fn a_write_to_the_neighbours_memory_breaks_it() {
    let (mut culprit, mut victim) = (Rig::loaded(), Rig::loaded());
    let (sender, told) = mpsc::channel();
    culprit.function.join(sender);
    culprit
        .function
        .handle_neighbour(NeighbourMessage::Loaded { function: 1 });
    culprit.dmae(overlay_pointer(Storm::T, 0), &0u64);
    told.try_iter()
        .for_each(|message| victim.function.handle_neighbour(message));
    victim.unload();
    victim.expect(&["overlay", "handshake"]);
}

#[test]
fn commands_to_the_queue_manager_must_not_overlap() {
    let (mut first, mut second) = (Rig::loaded(), Rig::loaded());
    let (sender, told) = mpsc::channel();
    first.function.join(sender);
    first
        .function
        .handle_neighbour(NeighbourMessage::Loaded { function: 1 });
    for rig in [&mut first, &mut second] {
        rig.set("qm-latency=60s");
        rig.write(QM_REG_SDMCMDADDR, 2);
        rig.write(QM_REG_SDMCMDGO, 1);
    }
    told.try_iter()
        .for_each(|message| second.function.handle_neighbour(message));
    second.expect(&["qm-command"]);
}
