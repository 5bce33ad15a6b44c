// SPDX-License-Identifier: GPL-2.0-only

//! What the function asks of the firmware that serves LL2 and RDMA.

use std::time::Instant;

use fastrand::Rng;

use crate::bad_entry::BadEntry;
use crate::chip::Chip;
use crate::grc::Storm;
use crate::violation::Result;

/// A command to the firmware: one entry of the slow-path queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ramrod {
    /// The connection id (CID), without the function id that shares its word.
    pub cid: u32,
    pub protocol: u8,
    pub command: u8,
    pub echo: u16,
    /// The bus address of the command's data.
    pub data: u64,
}

/// A write to the doorbell BAR. Stores of up to 8 aligned bytes arrive whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doorbell {
    /// In the normal region, which has one word for each CID.
    Connection { cid: u32, value: u32 },
    /// In a DPI. `len` is in bytes.
    Dpi {
        dpi: u16,
        offset: u32,
        len: usize,
        value: u64,
    },
}

/// A kind of ring in which the firmware reports to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RingKind {
    Cnq,
    Cq,
    Ll2,
}

/// The firmware's LL2 and RDMA part. It is a trait so that the function can be tested without it.
///
/// Calls come one at a time, and the host's register accesses wait meanwhile. The host gives up
/// on some after 20 ms, so long work is cut into steps with [`RdmaFirmware::poll`].
///
/// A function reset or `PF_STOP` drops it, and `PF_START` makes a new one.
pub trait RdmaFirmware: Send {
    /// Runs any ramrod that is neither common nor Ethernet. The firmware answers with
    /// [`Chip::complete`], now or later; after a violation it withholds the answer.
    fn ramrod(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result;

    /// Takes any doorbell that is for neither the slow-path queue nor Ethernet.
    fn doorbell(&mut self, chip: &mut Chip, doorbell: Doorbell) -> Result;

    /// The host has stored to storm RAM, where it keeps some producers and consumers.
    fn ram_written(&mut self, _chip: &mut Chip, _storm: Storm, _offset: u32) -> Result {
        Ok(())
    }

    /// Offers a frame from the wire or the loop-back path. If the answer is `false`, it goes on
    /// to Ethernet.
    fn receive(&mut self, chip: &mut Chip, frame: &[u8]) -> Result<bool>;

    /// Does the work that is due at [`Chip::now`], and says when there will be more. It runs
    /// after each of the calls above, and at the time that it last gave.
    fn poll(&mut self, chip: &mut Chip) -> Option<Instant>;

    /// Adds bad entries to each ring of a kind.
    fn post_bad_entries(
        &mut self,
        _chip: &mut Chip,
        _ring: RingKind,
        _entry: BadEntry,
        _random: &mut Rng,
    ) -> Result {
        Ok(())
    }

    /// Describes the objects that still exist. `PF_STOP` demands that there are none.
    fn alive(&self) -> Vec<String>;
}
