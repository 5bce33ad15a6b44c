// SPDX-License-Identifier: GPL-2.0-only

//! Carries out the init program on the adapter.

use core::{iter, ops::Range};

use kbase::zlib::Inflater;
use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};
use qed_hsi::init::MAX_ZIPPED_SIZE;
use zerocopy::{little_endian::U32, IntoBytes};

use super::{
    firmware::FIRMWARE_NAME,
    program::{Action, Modes, Phase, Program, Source, Until},
    runtime::Runtime,
};
use crate::hw::Hw;

/// The most words that one DMAE command moves.
const DMAE_WORDS: usize = 0x2000;

/// Shorter arrays and runs of zeros are cheaper to write register by register.
const MIN_DMAE_ARRAY: usize = 16;
const MIN_DMAE_ZEROS: usize = 64;

/// Blocks are ready within 50 ms; the rest allows for a busy host.
const POLL_TIMEOUT: Delta = Delta::from_millis(500);

pub(super) struct Interpreter<'a> {
    program: &'a Program<'a>,
    modes: Modes,
    writer: Writer<'a>,
    inflater: Inflater,
    inflated: KVVec<U32>,
}

impl<'a> Interpreter<'a> {
    pub(super) fn new(hw: &'a Hw, program: &'a Program<'a>, modes: Modes) -> Result<Self> {
        Ok(Self {
            program,
            modes,
            writer: Writer {
                hw,
                dmae_ready: false,
                batch: KVVec::from_elem(U32::ZERO, DMAE_WORDS, GFP_KERNEL)?,
            },
            inflater: Inflater::new()?,
            inflated: KVVec::from_elem(U32::ZERO, MAX_ZIPPED_SIZE as usize, GFP_KERNEL)?,
        })
    }

    /// Runs one phase, which takes from `runtime` the values that it writes.
    pub(super) fn run(&mut self, phase: Phase, runtime: &mut Runtime) -> Result {
        let hw = self.writer.hw;
        self.writer.dmae_ready = phase != Phase::Engine;
        for action in self.program.actions(phase, self.modes) {
            match action {
                Action::Write {
                    address,
                    wide,
                    source,
                } => self.write(address, wide, source, runtime)?,
                Action::Read { address, until } => wait_for(hw, address, until)?,
                Action::Delay { micros } => fsleep(Delta::from_micros(micros.into())),
                Action::DmaeReady => {
                    hw.dmae_self_test()?;
                    self.writer.dmae_ready = true;
                }
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        address: u32,
        wide: bool,
        source: Source<'_>,
        runtime: &mut Runtime,
    ) -> Result {
        let writer = &mut self.writer;
        if wide && !writer.dmae_ready {
            return Err(corrupt(writer.hw, address, "needs DMAE before it is ready"));
        }
        match source {
            Source::Value(value) => writer.write(address, iter::once(value.into()), false),
            Source::Zeros(len) => {
                let zeros = iter::repeat_n(U32::ZERO, len);
                writer.write(address, zeros, wide || len >= MIN_DMAE_ZEROS)
            }
            Source::Array(words) => writer.write_array(address, words, wide),
            // Laid out in full, a pattern takes one DMAE command instead of thousands.
            Source::Pattern { words, len } => {
                writer.write(address, words.iter().copied().cycle().take(len), wide)
            }
            Source::Zipped(stream) => {
                let words = self
                    .inflater
                    .inflate(stream, self.inflated.as_mut_bytes())
                    .ok()
                    .and_then(|bytes| self.inflated.get(..bytes / size_of::<U32>()))
                    .ok_or_else(|| corrupt(writer.hw, address, "does not inflate"))?;
                writer.write_array(address, words, wide)
            }
            Source::Runtime(range) => writer.write_runtime(address, runtime, range, wide),
        }
    }
}

/// Writes runs of registers, by DMAE or one at a time.
struct Writer<'a> {
    hw: &'a Hw,
    dmae_ready: bool,
    batch: KVVec<U32>,
}

impl Writer<'_> {
    fn write(
        &mut self,
        mut address: u32,
        mut words: impl Iterator<Item = U32>,
        prefer_dmae: bool,
    ) -> Result {
        if !(prefer_dmae && self.dmae_ready) {
            for (address, word) in (address..).step_by(size_of::<U32>()).zip(words) {
                self.hw.write(address, word.get());
            }
            return Ok(());
        }
        loop {
            let slots = self.batch.iter_mut().zip(&mut words);
            let len = slots.map(|(slot, word)| *slot = word).count();
            if len == 0 {
                return Ok(());
            }
            let bytes = self.batch.get(..len).ok_or(EINVAL)?.as_bytes();
            self.hw.dmae_write(address, bytes)?;
            address += bytes.len() as u32;
        }
    }

    fn write_array(&mut self, address: u32, words: &[U32], wide: bool) -> Result {
        let prefer_dmae = wide || words.len() >= MIN_DMAE_ARRAY;
        self.write(address, words.iter().copied(), prefer_dmae)
    }

    /// Writes each run of entries that are set, and leaves the registers between them alone.
    fn write_runtime(
        &mut self,
        mut address: u32,
        runtime: &mut Runtime,
        range: Range<usize>,
        wide: bool,
    ) -> Result {
        for run in runtime.entries(range)?.split_mut(Option::is_none) {
            let values = run.iter_mut().filter_map(Option::take).map(U32::new);
            self.write(address, values, wide)?;
            address += ((run.len() + 1) * size_of::<U32>()) as u32;
        }
        Ok(())
    }
}

fn wait_for(hw: &Hw, address: u32, until: Until) -> Result {
    let mut value = 0;
    let done = hw.poll(POLL_TIMEOUT, || {
        value = hw.read(address);
        until.is_met(value)
    });
    // The C driver goes on too, so a poll that never succeeds on some adapter need not mean a
    // fault.
    if done == Err(ETIMEDOUT) {
        dev_warn!(
            hw.dev(),
            "a block did not become ready: register {address:#x} stays at {value:#x}\n"
        );
    }
    hw.check_running()
}

fn corrupt(hw: &Hw, address: u32, fault: &str) -> Error {
    dev_err!(
        hw.dev(),
        "firmware file {FIRMWARE_NAME}: corrupt: the data for register {address:#x} {fault}\n"
    );
    EINVAL
}
