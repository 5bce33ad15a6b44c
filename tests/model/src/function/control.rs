// SPDX-License-Identifier: GPL-2.0-only

//! The requests of the control socket: `set KEY=VALUE` and `get COUNTER`.

use anyhow::{bail, ensure, Result};
use qed_hsi::mfw::{MFW_DRV_MSG_OEM_CFG_UPDATE, MFW_DRV_MSG_S_TAG_UPDATE};
use qed_hsi::reg::DORQ_REG_PF_DPM_ENABLE;

use super::{Function, NeighbourMessage};
use crate::board::Board;
use crate::mcp::{mac, shmem};
use crate::settings::{Injection, Settings};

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
    "eth-rx-aggregated",
    "eth-rx-delay-us",
    "eth-rx-filtered",
    "eth-rx-frames",
    "eth-rx-no-buffer",
    "eth-tx-checksums",
    "eth-tx-delay-us",
    "eth-tx-frames",
    "eth-tx-segmented",
    "eth-tx-tunnelled",
    "events",
    "function-loads",
    "held-frames",
    "interrupts",
    "led-changes",
    "link-down-frames",
    "ll2-garbage",
    "loads",
    "looped-frames",
    "mailbox-commands",
    "mfw-replies",
    "mistagged-frames",
    "neighbour-writes",
    "noises",
    "port-loads",
    "priority-updates",
    "ptp-stamps",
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
    "wake-ups",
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
            partition,
            paused,
            eth_tx_paused,
            ..
        } = self.chip.settings;
        let is_new_board = settings.board != board;
        if is_new_board {
            let fixed = |board: Board| {
                (
                    board.family,
                    board.vectors,
                    board.has_flr,
                    board.own_engines(),
                )
            };
            ensure!(
                fixed(settings.board) == fixed(board),
                "the chip, its engines, its vectors and flr can only be chosen at the start"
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
        if self.chip.settings.paused.is_some() && self.chip.settings.paused != paused {
            mac::count_pause(&mut self.chip, true);
        }
        if self.chip.settings.eth_tx_paused && !eth_tx_paused {
            mac::count_pause(&mut self.chip, false);
        }
        if self.chip.settings.partition != partition {
            shmem::publish_partition(&mut self.chip);
            let is_new_tag = self.chip.settings.partition.tag != partition.tag;
            let kind = if is_new_tag {
                MFW_DRV_MSG_S_TAG_UPDATE
            } else {
                MFW_DRV_MSG_OEM_CFG_UPDATE
            };
            self.mcp.post_event(&mut self.chip, kind);
        }
        if let Some(injection) = self
            .chip
            .settings
            .injection
            .take()
            .filter(|&it| self.is_struck_by(it))
        {
            self.inject(injection)?;
        }
        shmem::set_doorbell_bar(&mut self.chip.grc, &self.chip.settings);
        self.mcp.follow_link(&mut self.chip);
        self.release_dmae();
        self.chip.release_frames();
        self.poll();
        Ok(())
    }

    /// A fault of an engine strikes only one of two.
    fn is_struck_by(&self, injection: Injection) -> bool {
        use Injection::*;
        let Settings {
            board,
            watched_engine,
            ..
        } = self.chip.settings;
        matches!(injection, Unplug | Replug | McpRestart | DcbxChange(_))
            || board.own_engines() == 1
            || board.engine() == watched_engine
    }

    pub(crate) fn get(&self, counter: &str) -> Result<u64> {
        let name = counter.trim().to_lowercase().replace('_', "-");
        let reading = match name.as_str() {
            "violations" => Some(self.chip.violations.total()),
            "errors-pending" => Some(self.chip.errors.count() as u64),
            "led" => Some(self.mcp.led.into()),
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
