// SPDX-License-Identifier: GPL-2.0-only

//! Misfortunes that a test can ask for, to see how a driver or the lab takes them.

use anyhow::{Context, Result};
use qed_hsi::common::PROTOCOLID_COMMON;
use qed_hsi::reg::*;

use super::Function;
use crate::chip::{Event, Output};
use crate::flaw::{Age, Flaw};
use crate::irq::attention::Source;
use crate::memory::Rights;
use crate::settings::Incident;

impl Function {
    pub(super) fn provoke(&mut self, incident: Incident) -> Result<()> {
        match incident {
            Incident::LateDma => self.late_dma()?,
            Incident::McpRestart => {
                let starts = self.chip.grc.get(MISCS_REG_GENERIC_POR_0);
                self.chip.grc.set(MISCS_REG_GENERIC_POR_0, starts + 1);
            }
            Incident::DcbxChange(terms) => {
                self.firmware().context("no driver is loaded")?;
                self.mcp.renegotiate_dcbx(&mut self.chip, terms);
            }
            Incident::FlawedEvent(Flaw::Garbage) => self.post_garbage()?,
            Incident::FlawedEvent(Flaw::Again(age)) => {
                let (_, event) = self
                    .past_events
                    .recall(age)
                    .context("there has been no event yet")?;
                self.chip.count("entries-repeated");
                self.chip.output(Output::Event(event));
            }
            Incident::FlawedEntry(ring, flaw) => {
                let mut random = self.random.fork();
                self.with_firmware(|firmware, chip| {
                    // A failure is on record.
                    let _ = firmware.engine.spoil(chip, ring, flaw, &mut random);
                })
                .context("no driver is loaded")?;
            }
            Incident::Unplug | Incident::Replug => {
                self.reset();
                self.unplugged = incident == Incident::Unplug;
            }
            Incident::FatalAttention => self.report_error(Source::FIRMWARE_ASSERTION)?,
            Incident::DoorbellOverflow => {
                self.report_error(Source::DOORBELL_QUEUE)?;
                self.chip
                    .grc
                    .set(DORQ_REG_INT_STS, DORQ_REG_INT_STS_DB_DROP);
                self.chip.grc.set(DORQ_REG_PF_OVFL_STICKY, 1);
            }
        }
        Ok(())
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

    fn report_error(&mut self, source: Source) -> Result<()> {
        let session = self.session.as_mut().context("no driver is loaded")?;
        session.igu.attention.report_error(source);
        Ok(())
    }
}
