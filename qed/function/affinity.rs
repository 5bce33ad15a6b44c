// SPDX-License-Identifier: GPL-2.0-only

//! Which engine of a 100G port gets which frames.

use super::filter::banks;
use crate::{
    hw::Hw,
    mcp::{Affinity, Info, Mcp, Personality},
};
use kernel::prelude::*;
use qed_hsi::{init::*, reg::NIG_REG_PPF_TO_ENGINE_SEL, Field};

/// The port picks an engine by a hash of each frame.
const BOTH_ENGINES: u32 = 2;

pub(super) fn select_engine(hw: &Hw, bank: u32, frames: Field<u32>, engine: u32) {
    let register = NIG_REG_PPF_TO_ENGINE_SEL + 4 * bank;
    let mut choice = hw.read(register);
    frames.set(&mut choice, engine);
    hw.write(register, choice);
}

/// On the first of two engines: has the port send RoCE to its engine, and all else to both.
pub(super) fn steer_to_engines(hw: &Hw, mcp: &Mcp, info: &Info) -> Result<Affinity> {
    if !info.identity.has_two_engines || !hw.is_lead() {
        return Ok(Affinity::default());
    }
    let affinity = mcp.affinity()?;
    for bank in banks(info).filter(|_| info.personality == Personality::Roce) {
        select_engine(
            hw,
            bank,
            NIG_REG_PPF_TO_ENGINE_SEL_ROCE,
            affinity.roce.into(),
        );
    }
    for bank in banks(info) {
        select_engine(hw, bank, NIG_REG_PPF_TO_ENGINE_SEL_NON_ROCE, BOTH_ENGINES);
    }
    Ok(affinity)
}
