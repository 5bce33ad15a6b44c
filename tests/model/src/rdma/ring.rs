// SPDX-License-Identifier: GPL-2.0-only

//! Rings of whole pages behind a one-level PBL.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::chip::{Chip, PAGE_SIZE};
use crate::memory::Rights;
use crate::require;
use crate::violation::Result;

/// The PBL is read again at each access, so that one which is freed too early is caught.
#[derive(Clone, Copy)]
pub struct Ring {
    pbl: u64,
    pages: u64,
    rights: Rights,
}

impl Ring {
    /// `rights` are those that the device needs to the pages.
    pub fn new(chip: &Chip, pbl: u64, pages: u16, rights: Rights) -> Result<Self> {
        require!(chip, pages > 0, "ring-layout", "a ring's PBL has 0 pages");
        let ring = Self {
            pbl,
            pages: pages.into(),
            rights,
        };
        ring.check_mapped(chip)?;
        Ok(ring)
    }

    /// A ring of known size whose PBL is still to come. It cannot be read.
    pub fn unplaced(pages: u16, rights: Rights) -> Self {
        Self {
            pbl: 0,
            pages: pages.max(1).into(),
            rights,
        }
    }

    /// Checks the first and the last page; the others are checked when they are used.
    pub fn check_mapped(&self, chip: &Chip) -> Result {
        for page in [0, self.pages - 1] {
            let address = chip.in_pages(self.pbl, page * PAGE_SIZE)?;
            chip.check_mapped(address, PAGE_SIZE as usize, self.rights)?;
        }
        Ok(())
    }

    /// How many elements of type `T` the ring holds.
    pub fn capacity<T>(&self) -> u64 {
        self.pages * PAGE_SIZE / size_of::<T>() as u64
    }

    /// The address of an element. `index` counts on past the end of the ring.
    pub fn address<T>(&self, chip: &Chip, index: u64) -> Result<u64> {
        let offset = index % self.capacity::<T>() * size_of::<T>() as u64;
        chip.in_pages(self.pbl, offset)
    }

    pub fn read<T: FromBytes + IntoBytes>(&self, chip: &Chip, index: u64) -> Result<T> {
        chip.read(self.address::<T>(chip, index)?)
    }

    pub fn write<T: IntoBytes + Immutable>(&self, chip: &Chip, index: u64, value: &T) -> Result {
        chip.write(self.address::<T>(chip, index)?, value)
    }
}

/// How far a 16-bit producer has moved. One that lies behind was replayed, and counts as still.
pub fn advance(from: u16, to: u16) -> u16 {
    match to.wrapping_sub(from) {
        step @ ..=0x8000 => step,
        _ => 0,
    }
}
