// SPDX-License-Identifier: GPL-2.0-only

//! The requests of the control socket: `set KEY=VALUE` and `get COUNTER`.

use anyhow::{bail, ensure, Result};
use qed_hsi::reg::DORQ_REG_PF_DPM_ENABLE;

use super::{Function, NeighbourMessage};
use crate::board::Board;
use crate::mcp::shmem;
use crate::settings::Settings;

/// The counters of the function and of Ethernet.
pub const COUNTERS: &[&str] = &[
    "attentions",
    "chip-resets",
    "cnq-garbage",
    "cq-garbage",
    "dmae-commands",
    "dmae-held",
    "doorbells",
    "doorbells-dropped",
    "dropped-frames",
    "ecn-marked",
    "engine-loads",
    "entries-repeated",
    "errors-raised",
    "eth-rx-filtered",
    "eth-rx-frames",
    "eth-rx-no-buffer",
    "eth-tx-checksums",
    "eth-tx-frames",
    "eth-tx-segmented",
    "events",
    "function-loads",
    "held-frames",
    "interrupts",
    "link-down-frames",
    "ll2-garbage",
    "loads",
    "looped-frames",
    "mailbox-commands",
    "mfw-replies",
    "neighbour-writes",
    "noises",
    "port-loads",
    "priority-updates",
    "qm-commands",
    "qm-commands-locked",
    "ramrod-faults",
    "ramrods",
    "register-reads",
    "register-writes",
    "resets",
    "rx-frames",
    "swapped-frames",
    "tx-frames",
];

impl Function {
    /// Gives the reply, without its line end.
    pub fn control(&mut self, request: &str) -> String {
        let (verb, argument) = request.trim().split_once(' ').unwrap_or_default();
        let reply = match verb.to_lowercase().as_str() {
            "set" => self.set(argument).map(|()| "ok".into()),
            "get" => self.get(argument).map(|value| format!("ok {value}")),
            _ => return "error expected 'set KEY=VALUE' or 'get COUNTER'".into(),
        };
        reply.unwrap_or_else(|error| format!("error {error}"))
    }

    fn set(&mut self, setting: &str) -> Result<()> {
        let mut settings = self.chip.settings.clone();
        settings.apply(setting)?;
        let Settings {
            seed,
            board,
            storms_hung,
            ptt_stale,
            timing,
            ..
        } = self.chip.settings;
        let is_new_board = settings.board != board;
        if is_new_board {
            let fixed = |board: Board| (board.family, board.vectors, board.has_flr);
            ensure!(
                fixed(settings.board) == fixed(board),
                "the chip, its vectors and flr can only be chosen at the start"
            );
            ensure!(
                self.session.is_none(),
                "'{}' needs the driver unloaded",
                setting.trim()
            );
            self.file = self.file.on(settings.board)?.into();
        }
        self.chip.settings = settings;
        if is_new_board {
            self.become_board();
        }
        self.trace.line(format_args!("set {}", setting.trim()));
        if self.chip.settings.seed != seed {
            self.random.seed(self.chip.settings.seed);
        }
        if self.chip.settings.storms_hung != storms_hung {
            self.notify_neighbour(NeighbourMessage::StormsHung(!storms_hung));
        }
        if self.chip.settings.ptt_stale && !ptt_stale {
            self.translation.leave_pretending(self.chip.settings.board);
        }
        if self.chip.settings.timing.noise != timing.noise {
            self.plan_noise();
        }
        if let Some(injection) = self.chip.settings.injection.take() {
            self.inject(injection)?;
        }
        shmem::set_doorbell_bar(&mut self.chip.grc, &self.chip.settings);
        self.mcp.follow_link(&mut self.chip);
        self.release_dmae();
        self.chip.release_frames();
        self.poll();
        Ok(())
    }

    fn get(&self, counter: &str) -> Result<u64> {
        let name = counter.trim().to_lowercase().replace('_', "-");
        let reading = match name.as_str() {
            "violations" => Some(self.chip.violations.total()),
            "errors-pending" => Some(self.chip.errors.count() as u64),
            "link-pause" => Some(self.mcp.pause().into()),
            "bursts-enabled" => Some(self.chip.grc.get(DORQ_REG_PF_DPM_ENABLE).into()),
            _ => self.chip.dcqcn.reading(&name),
        };
        if let Some(reading) = reading {
            return Ok(reading);
        }
        let mut known = COUNTERS.iter().chain(&self.rdma_counters);
        match known.find(|known| known.replace('_', "-") == name) {
            Some(known) => Ok(self.chip.counter(known)),
            None => bail!("no counter '{counter}'; Documentation/model.md lists them"),
        }
    }
}
