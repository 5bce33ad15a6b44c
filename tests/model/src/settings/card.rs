// SPDX-License-Identifier: GPL-2.0-only

//! The settings that say which card the model is. A profile consists of these.

use anyhow::{ensure, Context, Result};

use super::values::*;
use super::{Settings, Transport};
use crate::board::{Board, Family, Mode};
use crate::mcp::MfwRelease;
use crate::pci::{DOORBELL_BAR_SIZE, VECTORS};
use crate::resources::{Grant, Resource, MOST_STATUS_BLOCKS};

const MOST_VFS: u32 = 96;

fn card(name: &str, mfw: MfwRelease) -> Result<Board> {
    let small = Board {
        mfw,
        ..Board::default()
    };
    let ql41 = Board {
        ports: 2,
        vectors: MOST_STATUS_BLOCKS,
        has_equal_shares: true,
        ..small
    };
    let mut npar = Board {
        mode: Mode::Npar,
        functions: 16,
        ..ql41
    };
    npar.vectors = Resource::StatusBlock.granted(npar).len() as u32;
    let ql45 = Board {
        family: Family::Bb,
        ..ql41
    };
    // The C driver counts the vectors of both engines in one byte, so no card has 129 for each.
    let mut ql45_100g = Board {
        mode: Mode::TwoEngines,
        ports: 1,
        functions: 2,
        vectors: 65,
        ..ql45
    };
    ql45_100g.grants[Resource::StatusBlock as usize] = Grant::Exactly {
        start: 0,
        count: ql45_100g.vectors,
    };
    choice(
        name,
        &[
            ("ql41-2port", ql41),
            ("ql41-npar", npar),
            ("ql45-2port", ql45),
            ("ql45-100g", ql45_100g),
            ("small", small),
        ],
    )
}

fn grant(value: &str, resource: Resource) -> Result<Grant> {
    if value == "unstated" {
        return Ok(Grant::Unstated);
    }
    let (count, start) = value
        .split_once("from")
        .context("expected unstated, or COUNT from FIRST")?;
    // Old MFW grants one RSS engine too many.
    let total = resource.total(Family::Ah) + u32::from(resource == Resource::RssEngine);
    let (count, start) = (number(count, 0..=total)?, number(start, 0..=total)?);
    ensure!(start + count <= total, "no chip has more than {total}");
    ensure!(
        count > 0 || resource != Resource::StatusBlock,
        "a function needs a status block"
    );
    Ok(Grant::Exactly { start, count })
}

impl Settings {
    /// Says whether `key` is one of these settings.
    pub(super) fn set_card(&mut self, key: &str, value: &str) -> Result<bool> {
        let board = &mut self.board;
        match key {
            "card" => *board = card(value, board.mfw)?,
            "chip" => board.family = choice(value, &[("ah", Family::Ah), ("bb", Family::Bb)])?,
            "vectors" => board.vectors = number(value, 1..=VECTORS)?,
            "vfs" => board.vfs = number(value, 0..=MOST_VFS)?,
            "share" => board.second_share = switch(value, "first", "second")?,
            "ports" => board.ports = choice(value, &[("1", 1), ("2", 2), ("4", 4)])?,
            "function" => board.function = number(value, 0..=15)?,
            "functions" => board.functions = number(value, 1..=16)?,
            "mode" => {
                let modes = [
                    ("plain", Mode::Plain),
                    ("npar", Mode::Npar),
                    ("vlan", Mode::Vlan),
                    ("ufp", Mode::Ufp),
                    ("bd", Mode::Bd),
                    ("storage", Mode::Storage),
                    ("two-engines", Mode::TwoEngines),
                ];
                board.mode = choice(value, &modes)?;
            }
            "transport" => {
                let offers = [
                    ("roce", Transport::Roce),
                    ("iwarp", Transport::Iwarp),
                    ("both", Transport::Both),
                    ("none", Transport::Neither),
                ];
                self.transport = choice(value, &offers)?;
            }
            "doorbell-bar" => {
                board.mfw.states_bar_size = value != "unstated";
                let size = board.mfw.states_bar_size.then(|| size(value)).transpose()?;
                self.doorbell_bar = size.map(|size| size.min(DOORBELL_BAR_SIZE as u32));
            }
            "flr" => board.has_flr = switch(value, "absent", "present")?,
            "mfw" => {
                board.mfw = choice(value, &[("new", MfwRelease::NEW), ("old", MfwRelease::OLD)])?
            }
            "mfw-version" => board.mfw.version = version(value)?,
            "mfw-features" => board.mfw.features = bits(value)?,
            "mfw-messages" => board.mfw.message_kinds = number(value, 1..=64)?,
            "mfw-locks" => board.mfw.has_locks = switch(value, "no", "yes")?,
            "mfw-handshake" => board.mfw.handshake = number(value, 1..=2)?,
            _ => {
                let named = |(name, _): &(&str, _)| key.strip_prefix("grant-") == Some(name);
                let Some((_, resource)) = Resource::ALL.into_iter().find(named) else {
                    return Ok(false);
                };
                board.grants[resource as usize] = grant(value, resource)?;
            }
        }
        Ok(true)
    }
}
