// SPDX-License-Identifier: GPL-2.0-only

//! Fault injection: the settings that make something happen once.

use anyhow::{ensure, Context, Result};
use qed_hsi::common::PROTOCOLID_COMMON;
use qed_hsi::mfw::MFW_DRV_MSG_ERROR_RECOVERY;
use qed_hsi::reg::*;

use super::{Function, NeighbourMessage};
use crate::bad_entry::{Age, BadEntry};
use crate::chip::{Event, Output};
use crate::irq::errors::{self, Source};
use crate::mcp::{messages, State};
use crate::memory::Rights;
use crate::settings::Injection;

impl Function {
    pub(super) fn inject(&mut self, injection: Injection) -> Result<()> {
        match injection {
            Injection::LateDma => self.late_dma()?,
            Injection::McpRestart => self.mcp.restart(&mut self.chip),
            Injection::Messages(kinds) => self.post_messages(kinds)?,
            Injection::DcbxChange(result) => {
                self.firmware().context("no driver is loaded")?;
                self.notify_neighbour(NeighbourMessage::Negotiated(result));
                self.mcp.renegotiate_dcbx(&mut self.chip, result);
            }
            Injection::PostBadEvent(BadEntry::Garbage) => self.post_garbage()?,
            Injection::PostBadEvent(BadEntry::Again(age)) => {
                let (_, event) = self
                    .past_events
                    .recall(age)
                    .context("there has been no event yet")?;
                self.chip.count("entries-repeated");
                self.chip.output(Output::Event(event));
            }
            Injection::PostBadEntry(ring, bad_entry) => {
                let mut random = self.random.fork();
                self.with_firmware(|firmware, chip| {
                    // A violation is already recorded.
                    let _ = firmware
                        .rdma
                        .post_bad_entries(chip, ring, bad_entry, &mut random);
                })
                .context("no driver is loaded")?;
            }
            Injection::Unplug | Injection::Replug => {
                self.reset();
                self.unplugged = injection == Injection::Unplug;
            }
            Injection::Attention(source) => {
                self.session.as_ref().context("no driver is loaded")?;
                self.raise_error(source);
            }
            Injection::DoorbellOverflow | Injection::SilentOverflow => {
                let session = self.session.as_mut().context("no driver is loaded")?;
                self.chip
                    .grc
                    .set(DORQ_REG_INT_STS, DORQ_REG_INT_STS_DB_DROP);
                match injection {
                    Injection::SilentOverflow => session.igu.attention.overflows_unseen = true,
                    _ => self.chip.overflow_doorbells(),
                }
            }
        }
        Ok(())
    }

    /// Raises an error attention on both functions.
    pub(super) fn raise_error(&mut self, source: Source) {
        self.notify_neighbour(NeighbourMessage::Raised(source));
        self.apply_error(source);
    }

    pub(super) fn apply_error(&mut self, source: Source) {
        if source == Source::Assertion {
            errors::record_assertion(&mut self.chip);
        }
        self.chip.count("errors-raised");
        self.chip.errors.raise(source);
    }

    fn post_messages(&mut self, kinds: u32) -> Result<()> {
        self.firmware().context("no driver is loaded")?;
        let known = self.chip.settings.board.mfw.message_kinds;
        ensure!(
            kinds.ilog2() < known,
            "this management firmware has only the first {known} kinds"
        );
        for kind in (0..u32::BITS).filter(|kind| kinds & (1 << kind) != 0) {
            match kind {
                MFW_DRV_MSG_ERROR_RECOVERY => self.reset_chip(),
                _ => self.mcp.post_event(&mut self.chip, kind),
            }
        }
        Ok(())
    }

    pub(super) fn plan_noise(&mut self) {
        let mean = Some(self.chip.settings.timing.noise).filter(|mean| !mean.is_zero());
        self.noise_due = mean.map(|mean| self.chip.now + mean.mul_f64(2.0 * self.random.f64()));
    }

    /// Raises a harmless attention or posts a harmless message, if one is due.
    pub(super) fn make_noise(&mut self) {
        const SOURCES: [Source; 5] = [
            Source::Pglue,
            Source::Grc,
            Source::Pswhst,
            Source::McpCpu,
            Source::Parity,
        ];
        if self.noise_due.is_none_or(|due| due > self.chip.now) {
            return;
        }
        self.plan_noise();
        if self.mcp.state() != State::Loaded {
            return;
        }
        self.chip.count("noises");
        match self
            .random
            .choice(SOURCES)
            .filter(|_| self.random.u8(..3) == 0)
        {
            Some(source) => self.raise_error(source),
            // Old firmware lacks some kinds.
            None => {
                let kind = self.random.choice(messages::harmless()).unwrap_or(0);
                let _ = self.post_messages(1 << kind);
            }
        }
    }

    /// Reaches for the latest event's place, as a device would that had not stopped.
    fn late_dma(&mut self) -> Result<()> {
        let (address, _) = self
            .past_events
            .recall(Age::Latest)
            .context("there has been no event queue yet")?;
        let bus_master = std::mem::replace(&mut self.chip.bus_master, true);
        // The violation, if any, is the answer.
        let _ = self.chip.check_mapped(address, 1, Rights::WRITE);
        self.chip.bus_master = bus_master;
        Ok(())
    }

    /// Posts a completion that answers no ramrod, and an event of no protocol.
    fn post_garbage(&mut self) -> Result<()> {
        self.firmware().context("no driver is loaded")?;
        for (protocol, echo) in [(PROTOCOLID_COMMON, Some(0xdead)), (u8::MAX, None)] {
            let event = Event {
                protocol,
                opcode: u8::MAX,
                echo,
                return_code: u8::MAX,
                data: [u8::MAX; 8],
            };
            self.chip.output(Output::Event(event));
        }
        Ok(())
    }
}
