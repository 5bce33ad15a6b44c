// SPDX-License-Identifier: GPL-2.0-only

//! Hands each ramrod to its protocol, and runs those that start and stop the function.

use std::collections::VecDeque;

use qed_hsi::common::*;
use qed_hsi::eth::{ETH_HSI_VER_MAJOR, ETH_HSI_VER_MINOR};
use qed_hsi::rdma::*;
use qed_hsi::reg::QM_REG_PF_EN;
use qed_hsi::spq::*;

use super::events::EventQueue;
use super::{Firmware, Function};
use crate::board::Mode;
use crate::chip::Chip;
use crate::eth::Ethernet;
use crate::firmware::Ramrod;
use crate::irq::attention::Attention;
use crate::mcp::State;
use crate::require;
use crate::settings::{Load, RamrodMatch};
use crate::trace::{dwords, Dwords};
use crate::violation::Result;

/// The RDMA ramrods for the whole function, for keys and for SRQs leave the CID field unset.
fn has_connection(ramrod: &Ramrod) -> bool {
    !matches!(ramrod.protocol, PROTOCOLID_ROCE | PROTOCOLID_IWARP)
        || !matches!(
            ramrod.command,
            RDMA_RAMROD_FUNC_INIT..=RDMA_RAMROD_DEREGISTER_MR | RDMA_RAMROD_CREATE_SRQ..=RDMA_RAMROD_DESTROY_SRQ
        )
}

fn complete_common(chip: &mut Chip, ramrod: &Ramrod, opcode: u8) {
    chip.complete(
        &Ramrod {
            command: opcode,
            ..*ramrod
        },
        0,
    );
}

/// Answers with an error in place of running the ramrod, if the settings say so.
fn fails(chip: &mut Chip, ramrod: &Ramrod) -> bool {
    let fails = RamrodMatch::picks(&mut chip.settings.ramrod_fail, ramrod);
    if fails {
        chip.count("ramrod-faults");
        chip.complete(ramrod, COMMON_ERR_CODE_ERROR);
    }
    fails
}

impl Function {
    pub(super) fn run_ramrod(&mut self, ramrod: &Ramrod) -> Result {
        self.chip.count("ramrods");
        self.trace_ramrod(ramrod)?;
        if RamrodMatch::picks(&mut self.chip.settings.ramrod_hang, ramrod) {
            self.chip.count("ramrod-faults");
            return Ok(());
        }
        let is_miscoded = RamrodMatch::picks(&mut self.chip.settings.ramrod_code, ramrod);
        self.chip.miscoded = is_miscoded.then_some(ramrod.echo);
        super::ramrod_data::check_unused(&self.chip, ramrod)?;
        if (ramrod.protocol, ramrod.command) == (PROTOCOLID_COMMON, COMMON_RAMROD_PF_START) {
            return self.start(ramrod);
        }
        require!(
            self.chip,
            self.firmware().is_some(),
            "function-state",
            "{ramrod:x?} without PF_START"
        );
        if fails(&mut self.chip, ramrod) {
            return Ok(());
        }
        if has_connection(ramrod) {
            self.chip.context(ramrod.cid)?;
        }
        if ramrod.protocol == PROTOCOLID_COMMON {
            return self.common(ramrod);
        }
        let ran = self.with_firmware(|firmware, chip| match ramrod.protocol {
            PROTOCOLID_ETH => firmware.ethernet.ramrod(chip, ramrod),
            _ => firmware.rdma.ramrod(chip, ramrod),
        });
        ran.unwrap_or(Ok(()))
    }

    fn common(&mut self, ramrod: &Ramrod) -> Result {
        let opcode = match ramrod.command {
            COMMON_RAMROD_PF_STOP => self.stop().map(|()| COMMON_EVENT_PF_STOP)?,
            COMMON_RAMROD_PF_UPDATE => {
                let data: PfUpdateRamrodData = self.chip.read(ramrod.data)?;
                if data.update_rroce_dcb_data_mode != 0 {
                    self.chip.count("priority-updates");
                }
                if data.update_mf_vlan_flag != 0 {
                    self.outer_tag = data.mf_vlan.get();
                }
                COMMON_EVENT_PF_UPDATE
            }
            COMMON_RAMROD_RL_UPDATE => {
                self.chip.update_limiters(&self.chip.read(ramrod.data)?)?;
                COMMON_EVENT_RL_UPDATE
            }
            COMMON_RAMROD_EMPTY => COMMON_EVENT_EMPTY,
            _ => {
                return Err(self
                    .chip
                    .violation("unsupported", format_args!("{ramrod:x?}")))
            }
        };
        complete_common(&mut self.chip, ramrod, opcode);
        Ok(())
    }

    fn start(&mut self, ramrod: &Ramrod) -> Result {
        let in_turn = self.mcp.state() == State::Loading && self.firmware().is_none();
        require!(
            self.chip,
            in_turn,
            "function-state",
            "PF_START comes once, before LOAD_DONE"
        );
        let (chip, Some(session)) = (&self.chip, &mut self.session) else {
            return Ok(());
        };
        session.init.check_complete(chip)?;
        let cleaned = session.final_cleanup_done || session.init.granted() == Load::Engine;
        require!(
            chip,
            cleaned,
            "final-cleanup",
            "a port or function load must begin with it"
        );
        session.init.check_overlays(chip)?;
        chip.check_ilt()?;
        Attention::check_setup(chip)?;

        let data: PfStartRamrodData = chip.read(ramrod.data)?;
        let (versions, key) = (&data.hsi_fp_ver, usize::from(ETH_VER_KEY));
        let version = [versions.major_ver_arr[key], versions.minor_ver_arr[key]].map(u32::from);
        let (mode, tag) = (chip.settings.board.mode, data.outer_tag_config.outer_tag);
        let tag_type = match mode {
            Mode::Ufp => 0x8100,
            Mode::Bd => 0x88a8,
            _ => 0,
        };
        self.outer_tag = tag.tci.get();
        for (holds, fault) in [
            (
                (data.mf_mode == MF_OVLAN) == mode.is_tagged() && tag.tpid == tag_type,
                "the kind of partitioning is wrong",
            ),
            (
                version == [ETH_HSI_VER_MAJOR, ETH_HSI_VER_MINOR],
                "the fast path's version is wrong",
            ),
            (
                matches!(data.personality, PERSONALITY_RDMA_AND_ETH | PERSONALITY_ETH),
                "the personality is wrong",
            ),
            (
                data.consolid_q_num_pages != 0,
                "there is no consolidation queue",
            ),
            (chip.grc.get(QM_REG_PF_EN) != 0, "QM_REG_PF_EN is clear"),
        ] {
            require!(chip, holds, "pf-start", "{fault}");
        }
        chip.check_pages(
            data.consolid_q_pbl_base_addr.get(),
            data.consolid_q_num_pages.into(),
        )?;
        session.events = Some(EventQueue::new(chip, &session.igu, &data)?);
        if !fails(&mut self.chip, ramrod) {
            session.firmware = Some(Firmware {
                ethernet: Ethernet::default(),
                rdma: (self.make_rdma)(&self.chip),
                rdma_due: None,
                looped_frames: VecDeque::new(),
            });
            complete_common(&mut self.chip, ramrod, COMMON_EVENT_PF_START);
        }
        Ok(())
    }

    fn stop(&mut self) -> Result {
        let Some(session) = &mut self.session else {
            return Ok(());
        };
        session.init.check_overlays(&self.chip)?;
        let alive = session
            .firmware
            .take()
            .map(|firmware| [firmware.ethernet.alive(), firmware.rdma.alive()]);
        let mut alive = alive.unwrap_or_default().concat();
        alive.extend(self.chip.dcqcn.alive());
        if !alive.is_empty() {
            // The ramrod still completes, or a driver's leak would cost a test its timeouts too.
            self.chip.violation(
                "left-running",
                format_args!("at PF_STOP: {}", alive.join(", ")),
            );
        }
        Ok(())
    }

    fn trace_ramrod(&mut self, ramrod: &Ramrod) -> Result {
        if !self.trace.is_on() {
            return Ok(());
        }
        let Ramrod {
            protocol,
            command,
            cid,
            ..
        } = *ramrod;
        if (protocol, command) == (PROTOCOLID_COMMON, COMMON_RAMROD_PF_START) {
            self.trace_contexts()?;
        }
        let data = super::ramrod_data::of(&self.chip, ramrod)?;
        let dwords = Dwords(data.as_ref().map_or(&[], |data| &data.bytes));
        self.trace.line(format_args!(
            "ramrod {protocol:x} {command:x} {cid:x}{dwords}"
        ));
        if let Some(data) = data {
            self.trace.line(format_args!("fields {}", data.fields));
        }
        Ok(())
    }

    fn trace_contexts(&mut self) -> Result {
        for cid in 0..self.chip.cid_count() {
            let Some((address, size)) = self.chip.find_context(cid) else {
                continue;
            };
            let context = self.chip.read_vec(address, size)?;
            for (offset, value) in (0..)
                .step_by(4)
                .zip(dwords(&context))
                .filter(|&(_, value)| value != 0)
            {
                self.trace
                    .line(format_args!("context {cid:x} {offset:x} {value:x}"));
            }
        }
        Ok(())
    }
}
