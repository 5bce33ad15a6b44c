// SPDX-License-Identifier: GPL-2.0-only

//! Follows a driver through the firmware file's init operations.
//!
//! The file's constant writes and polls must all appear, in order, among the driver's accesses.
//! The driver's own writes and the runtime values come between them.

mod file;

use std::sync::Arc;

use qed_hsi::iro::*;
use qed_hsi::reg::{CDU_REG_CID_ADDR_PARAMS, CDU_REG_SEGMENT1_PARAMS};

pub use self::file::FirmwareFile;
use self::file::Step;
use crate::chip::Chip;
use crate::grc::{Grc, Storm};
use crate::require;
use crate::settings::Load;
use crate::violation::Result;

/// A polled block is busy for this many reads, so that a driver which reads only once is caught.
const BUSY_READS: u32 = 2;
const STORM_CODE: std::ops::Range<u32> = 0x8_0000..0xc_8000;
const PHASES: [Load; 3] = [Load::Engine, Load::Port, Load::Function];

/// Sets what the first function's driver computes for all: 64 KiB pages of connection contexts
/// of 1280 bytes, and of task contexts of 320.
pub(crate) fn preset_context_sizes(grc: &mut Grc) {
    grc.set(CDU_REG_CID_ADDR_PARAMS, (51 << 24) | (256 << 12) | 1280);
    grc.set(
        CDU_REG_SEGMENT1_PARAMS,
        ((320 / 8) << 24) | ((256 / 8) << 16) | 204,
    );
}

/// A place in a run of phases.
#[derive(Clone, Copy)]
struct Cursor {
    phase: usize,
    step: usize,
    /// Values written, or reads made, within the step.
    progress: u32,
}

impl Cursor {
    fn start(phase: Load) -> Self {
        Self {
            phase: phase as usize,
            step: 0,
            progress: 0,
        }
    }

    fn step<'a>(&mut self, file: &'a FirmwareFile) -> Option<&'a Step> {
        loop {
            match file.phases.get(self.phase)?.get(self.step) {
                Some(step) => return Some(step),
                None => (self.phase, self.step) = (self.phase + 1, 0),
            }
        }
    }

    fn next_step(&mut self) {
        (self.step, self.progress) = (self.step + 1, 0);
    }

    /// The write that is due here, if any.
    fn due(&mut self, file: &FirmwareFile) -> Option<(u32, u32)> {
        match self.step(file)? {
            Step::Write { address, values } => {
                Some((address + 4 * self.progress, values[self.progress as usize]))
            }
            _ => None,
        }
    }

    /// Moves on if this is the write that is due.
    fn accept(&mut self, file: &FirmwareFile, write: (u32, u32)) -> bool {
        let accepted = self.due(file) == Some(write);
        if accepted {
            self.progress += 1;
            if matches!(self.step(file), Some(Step::Write { values, .. }) if values.len() == self.progress as usize)
            {
                self.next_step();
            }
        }
        accepted
    }

    fn skip_waits(&mut self, file: &FirmwareFile) {
        while matches!(self.step(file), Some(Step::Poll { .. } | Step::DmaeReady)) {
            self.next_step();
        }
    }
}

pub struct InitChecker {
    file: Arc<FirmwareFile>,
    granted: Load,
    cursor: Cursor,
    /// Follows the port phase when that is not the driver's to run.
    ungranted_phase: Option<Cursor>,
    /// What the driver wrote in place of the value that is due.
    wrong_value: Option<u32>,
    dmae_ready: bool,
    /// The next block that is polled becomes ready, but never says so.
    pub has_stuck_block: bool,
    /// Its register, and the value there.
    stuck: Option<(u32, u32)>,
}

impl InitChecker {
    /// Starts a load. The phases above `granted` take effect as if another function had run them.
    pub fn new(file: Arc<FirmwareFile>, granted: Load, grc: &mut Grc) -> Self {
        for step in file.phases[..granted as usize].iter().flatten() {
            if let Step::Write { address, values } = step {
                grc.store(*address, &values[..]);
            }
        }
        if granted != Load::Engine {
            preset_context_sizes(grc);
        }
        Self {
            file,
            granted,
            cursor: Cursor::start(granted),
            ungranted_phase: (granted == Load::Function).then(|| Cursor::start(Load::Port)),
            wrong_value: None,
            dmae_ready: granted != Load::Engine,
            has_stuck_block: false,
            stuck: None,
        }
    }

    pub fn granted(&self) -> Load {
        self.granted
    }

    pub fn dmae_ready(&self) -> bool {
        self.dmae_ready
    }

    pub fn written(&mut self, chip: &Chip, address: u32, value: u32) -> Result {
        self.stuck = None;
        self.check_poll_awaited(chip, (address, value));
        if self.cursor.accept(&self.file, (address, value)) {
            self.wrong_value = None;
            self.pass_callbacks();
            return Ok(());
        }
        if self
            .cursor
            .due(&self.file)
            .is_some_and(|(due, _)| due == address)
        {
            self.wrong_value.get_or_insert(value);
        }
        if let Some(cursor) = &mut self.ungranted_phase {
            cursor.skip_waits(&self.file);
            cursor.accept(&self.file, (address, value));
            if cursor.step == self.file.phases[Load::Port as usize].len() {
                self.ungranted_phase = None;
                return Err(chip.violation("init-phase", "the port phase ran on a function load"));
            }
        }
        let in_code = |storm: &Storm| STORM_CODE.contains(&address.wrapping_sub(storm.block()));
        if let Some(storm) = Storm::ALL.into_iter().find(in_code) {
            let rule = if self.granted == Load::Engine {
                "storm-code"
            } else {
                "init-phase"
            };
            let (granted, due) = (self.granted, self.describe_due());
            return Err(chip.violation(
                rule,
                format_args!(
                    "{value:#x} to {address:#x} changes the code of storm {storm:?}; \
                     on this {granted:?} load {due}"
                ),
            ));
        }
        Ok(())
    }

    /// The write that follows a poll shows that the driver has gone on.
    fn check_poll_awaited(&mut self, chip: &Chip, write: (u32, u32)) {
        if let Some(Step::Poll { address, .. }) = self.cursor.step(&self.file) {
            let mut beyond = self.cursor;
            beyond.skip_waits(&self.file);
            if beyond.due(&self.file) == Some(write) {
                chip.violation(
                    "init-poll",
                    format_args!("went on before {address:#x} was ready"),
                );
                self.cursor = beyond;
                self.dmae_ready = true;
            }
        }
    }

    fn pass_callbacks(&mut self) {
        while let Some(Step::DmaeReady) = self.cursor.step(&self.file) {
            self.dmae_ready = true;
            self.cursor.next_step();
        }
    }

    /// Answers a read, if it is the poll that is due.
    pub fn polled(&mut self, register: u32) -> Option<u32> {
        if let Some((_, value)) = self.stuck.filter(|&(address, _)| address == register) {
            return Some(value);
        }
        let Some(&Step::Poll { address, ready }) = self.cursor.step(&self.file) else {
            return None;
        };
        if address != register {
            return None;
        }
        self.cursor.progress += 1;
        if self.cursor.progress <= BUSY_READS {
            return Some(ready ^ 1);
        }
        self.cursor.next_step();
        self.pass_callbacks();
        self.stuck = std::mem::take(&mut self.has_stuck_block).then_some((address, ready ^ 1));
        Some(self.stuck.map_or(ready, |(_, value)| value))
    }

    fn describe_due(&mut self) -> String {
        let due = self.cursor.due(&self.file);
        let Some(step) = self.cursor.step(&self.file) else {
            return "nothing more is due".into();
        };
        let phase = PHASES[self.cursor.phase];
        match (step, due, self.wrong_value) {
            (Step::Poll { address, .. }, ..) => {
                format!("the {phase:?} phase has to poll {address:#x}")
            }
            (_, Some((address, value)), Some(wrong)) => {
                format!(
                    "the {phase:?} phase has to write {value:#x} to {address:#x}, not {wrong:#x}"
                )
            }
            (_, Some((address, value)), None) => {
                format!("the {phase:?} phase has to write {value:#x} to {address:#x}")
            }
            _ => format!("the {phase:?} phase has not begun"),
        }
    }

    pub fn check_complete(&mut self, chip: &Chip) -> Result {
        let complete = self.cursor.step(&self.file).is_none();
        require!(chip, complete, "init-ops", "{}", self.describe_due());
        Ok(())
    }

    /// The storms fetch part of their code from host memory for as long as the function runs.
    pub fn check_overlays(&self, chip: &Chip) -> Result {
        for (storm, code) in &self.file.overlays {
            let address: u64 = chip.grc.load(overlay_pointer(*storm, chip.pf()));
            require!(
                chip,
                address != 0,
                "overlay",
                "storm {storm:?} has no overlay address"
            );
            let intact = chip.read_vec(address, code.len())? == *code;
            require!(
                chip,
                intact,
                "overlay",
                "the overlay of storm {storm:?} differs from the file"
            );
        }
        Ok(())
    }
}

/// The register that holds the bus address of a storm's overlay.
pub fn overlay_pointer(storm: Storm, pf: u32) -> u32 {
    let place = match storm {
        Storm::T => IRO_TSTORM_OVERLAY_BUF_ADDR,
        Storm::M => IRO_MSTORM_OVERLAY_BUF_ADDR,
        Storm::U => IRO_USTORM_OVERLAY_BUF_ADDR,
        Storm::X => IRO_XSTORM_OVERLAY_BUF_ADDR,
        Storm::Y => IRO_YSTORM_OVERLAY_BUF_ADDR,
        Storm::P => IRO_PSTORM_OVERLAY_BUF_ADDR,
    };
    storm.ram(place.base + 8 * pf)
}
