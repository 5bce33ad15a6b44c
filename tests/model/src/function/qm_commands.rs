// SPDX-License-Identifier: GPL-2.0-only

//! The queue manager's command registers, which all functions of an engine share.
//!
//! The two models learn of each other's commands late, so they compare the times on the host's clock.

use std::collections::VecDeque;
use std::time::SystemTime;

use qed_hsi::reg::{QM_REG_SDMCMDADDR, QM_REG_SDMCMDGO};

use super::{Function, NeighbourMessage};

const REMEMBERED: usize = 16;

/// From the first write of a command until it has run, in microseconds that wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub start: u32,
    pub end: u32,
}

fn is_before(earlier: u32, later: u32) -> bool {
    later.wrapping_sub(earlier) as i32 > 0
}

fn now() -> u32 {
    let since = SystemTime::UNIX_EPOCH.elapsed();
    since.unwrap_or_default().as_micros() as u32
}

#[derive(Default)]
pub(super) struct QmCommands {
    started: u32,
    own: VecDeque<Period>,
    neighbours: VecDeque<Period>,
}

impl QmCommands {
    pub(super) fn is_ready(&self) -> bool {
        self.own
            .back()
            .is_none_or(|last| !is_before(now(), last.end))
    }
}

/// Adds `period` to `list`, and says whether it overlaps one of the `others`.
fn collides(period: Period, list: &mut VecDeque<Period>, others: &VecDeque<Period>) -> bool {
    list.drain(..list.len().saturating_sub(REMEMBERED));
    list.push_back(period);
    others
        .iter()
        .any(|other| is_before(other.start, period.end) && is_before(period.start, other.end))
}

impl Function {
    pub(super) fn qm_written(&mut self, address: u32, value: u32) {
        let commands = &mut self.qm_commands;
        if address == QM_REG_SDMCMDADDR {
            commands.started = now();
        } else if address == QM_REG_SDMCMDGO && value != 0 {
            let latency = self.chip.settings.timing.qm_latency.as_micros() as u32;
            let period = Period {
                start: commands.started,
                end: now().wrapping_add(latency),
            };
            let has_collided = collides(period, &mut commands.own, &commands.neighbours);
            self.check_qm_command(has_collided);
            self.chip.count("qm-commands");
            self.chip
                .count_many("qm-commands-locked", self.mcp.holds_queue_lock().into());
            self.notify_neighbour(NeighbourMessage::QmCommand(period));
        }
    }

    pub(super) fn note_neighbours_qm_command(&mut self, period: Period) {
        let commands = &mut self.qm_commands;
        let has_collided = collides(period, &mut commands.neighbours, &commands.own);
        self.check_qm_command(has_collided);
    }

    fn check_qm_command(&self, has_collided: bool) {
        if has_collided {
            self.chip.violation(
                "qm-command",
                "both functions gave the queue manager a command at once",
            );
        }
    }
}
