// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Doorbells, each with the record from which the kernel rings it again if the adapter drops some.

use qed_hsi::common::{DB_PWM_ADDR_OFFSET, DQ_PWM_OFFSET_DPM_BASE};
use qed_queue::{
    abi::record,
    doorbell::{iwarp_wake_value, producer_value},
    dpm::Burst,
};
use std::sync::atomic::{AtomicU32, Ordering};
use verbs_common::Result;
use verbs_provider::{Area, AreaWriter, Bar, File, Register, Words};

/// Of a CQ with `u64`, and of a work queue with `u32`.
pub(crate) struct Doorbell<T> {
    register: Register<T>,
    record: Words<{ record::WORDS }>,
    icid: u16,
}

impl<T> Doorbell<T> {
    /// The kernel has said where it and its record are.
    #[inline(always)]
    pub(crate) fn new(
        dpi: &Bar,
        offset: u32,
        icid: u16,
        (file, record): (File<'_>, u64),
    ) -> Result<Self> {
        Ok(Self {
            register: dpi.register(offset)?,
            record: Words::new(file.map_page(record)?),
            icid,
        })
    }

    /// It is recorded after the WQEs, since the kernel may ring it at once.
    #[inline(always)]
    fn note(&self, value: u64) {
        let record: &[_; record::WORDS] = &self.record;
        record[record::VALUE].store(value.to_le(), Ordering::Release);
    }
}

impl Doorbell<u64> {
    #[inline(always)]
    pub(crate) fn ring_consumer(&self, value: u64) {
        self.note(value);
        self.register.write(value.to_le());
    }

    /// The kernel raises the events of UD QPs, so it is told too.
    #[inline(always)]
    pub(crate) fn arm(&self, value: u64) {
        let record = &*self.record;
        record[record::VALUE].store(value.to_le(), Ordering::Release);
        record[record::ARMED].store(value, Ordering::Relaxed);
        // The kernel completes and then looks at the bits, so it or the next poll sees the other.
        self.register.write_fenced(value.to_le());
    }
}

impl Doorbell<u32> {
    #[inline(always)]
    pub(crate) fn ring_producer(&self, posted: u16) {
        let value = producer_value(self.icid, posted);
        self.note(value.into());
        self.register.write(value.to_le());
    }

    /// Rings the doorbell that must follow each iWARP receive doorbell.
    #[inline(always)]
    pub(crate) fn wake(&self, register: &Register<u32>) {
        register.write(iwarp_wake_value(self.icid).to_le());
    }

    /// Forgets the last value, as the firmware does when a QP is reset.
    pub(crate) fn reset(&self) {
        self.note(0);
    }

    /// Has `write` ring it with the request itself. Returns false if that cannot be done now.
    #[inline(always)]
    pub(crate) fn push(
        &self,
        area: &DpmArea,
        posted: u16,
        write: impl FnOnce(u32, &mut Writer<'_>) -> bool,
    ) -> bool {
        if area.is_taken.fetch_or(1, Ordering::Acquire) & 1 != 0 {
            return false;
        }
        let value = producer_value(self.icid, posted);
        let is_rung = write(value, &mut Writer(area.registers.writer()));
        area.is_taken.store(0, Ordering::Release);
        // Afterwards, since nothing says that the firmware ignores a DPM doorbell that a replay has
        // overtaken. The kernel watches a replayed record until it changes.
        if is_rung {
            self.note(value.into());
        }
        is_rung
    }
}

/// The first WID of a DPI, which is the only one that libqedr uses. It takes one thread at a time.
pub(crate) struct DpmArea {
    registers: Area,
    is_taken: AtomicU32,
}

impl DpmArea {
    pub(crate) fn new(dpi: &Bar) -> Result<Self> {
        let registers = dpi.area(DB_PWM_ADDR_OFFSET.val(DQ_PWM_OFFSET_DPM_BASE))?;
        Ok(Self {
            registers,
            is_taken: AtomicU32::new(0),
        })
    }
}

pub(crate) struct Writer<'a>(AreaWriter<'a>);

impl Burst for Writer<'_> {
    #[inline(always)]
    fn push(&mut self, word: u64) {
        self.0.extend(&[word], |word| word);
    }

    #[inline(always)]
    fn push_swapped(&mut self, words: &[u64]) {
        self.0.extend(words, u64::swap_bytes);
    }
}
