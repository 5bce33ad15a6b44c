// SPDX-License-Identifier: GPL-2.0-only

//! The firmware file.
//!
//! Its first word is the offset of the debug half. Each half begins with a directory of sections,
//! whose offsets count from that directory. [`Image::parse`] checks everything that bring-up will
//! use, short of inflating, so that a bad file is refused before the adapter is touched.

#![deny(clippy::arithmetic_side_effects)]

use core::fmt;

use qed_hsi::{common::*, init::*};
use zerocopy::{little_endian::U32, FromBytes};

use super::program::{OpError, Program};

/// Each storm may have an overlay: code that stays in host memory.
pub(super) const STORMS: usize = NUM_STORMS as usize;

/// Entries in the directory of the debug half.
const DEBUG_SECTIONS: usize = 19;

/// The release that `qed_hsi` describes. A fourth number in the file marks builds of one release:
/// the file named 8.59.1.0 calls itself 8.59.1.1.
const RELEASE: [u32; 3] = [FW_MAJOR_VERSION, FW_MINOR_VERSION, FW_REVISION_VERSION];

/// Why a firmware file cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImageError {
    /// The file has `len` bytes but refers to `needed`.
    Truncated { len: usize, needed: usize },
    /// The file holds this other release.
    Version([u32; 3]),
    /// The named section is empty, or its contents do not fit its length.
    Section(&'static str),
    /// The operation at `index` cannot be carried out.
    Op { index: usize, cause: OpError },
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Truncated { len, needed } => {
                write!(f, "truncated: {len} bytes of at least {needed}")
            }
            Self::Version([major, minor, revision]) => {
                write!(f, "wrong version: {major}.{minor}.{revision}, ")?;
                let [major, minor, revision] = RELEASE;
                write!(f, "not {major}.{minor}.{revision}")
            }
            Self::Section(name) => write!(f, "corrupt: bad {name} section"),
            Self::Op { index, cause } => write!(f, "corrupt: operation {index} {}", cause.0),
        }
    }
}

/// A firmware file that has passed every check.
pub(crate) struct Image<'a> {
    pub(super) program: Program<'a>,
    /// Code that the storms fetch from host memory, by storm number.
    pub(super) overlays: [Option<&'a [u8]>; STORMS],
}

impl<'a> Image<'a> {
    /// Checks `file` and finds its parts.
    pub(crate) fn parse(file: &'a [u8]) -> Result<Self, ImageError> {
        let section = |kind: u8| section_of(file, size_of::<U32>(), kind.into());

        // First, because the rest of another release may be laid out differently.
        check_version(section(BIN_BUF_INIT_FW_VER_INFO)?)?;

        // The debug half goes unused, but a file that ends inside it is damaged all the same.

        for index in 0..DEBUG_SECTIONS {
            section_of(file, word_at(file, 0)?, index)?;
        }

        let ops = <[InitRawOp]>::ref_from_bytes(section(BIN_BUF_INIT_CMD)?)
            .ok()
            .filter(|ops| !ops.is_empty())
            .ok_or(ImageError::Section("operation"))?;
        let program = Program::new(
            ops,
            section(BIN_BUF_INIT_VAL)?,
            section(BIN_BUF_INIT_MODE_TREE)?,
        )
        .map_err(|(index, cause)| ImageError::Op { index, cause })?;
        let overlays = split_overlays(section(BIN_BUF_INIT_OVERLAYS)?)
            .ok_or(ImageError::Section("overlay"))?;
        Ok(Self { program, overlays })
    }
}

/// Entry `index` of the directory at `start`, which is a table of offsets and lengths.
fn section_of(file: &[u8], start: usize, index: usize) -> Result<&[u8], ImageError> {
    let entry = index
        .saturating_mul(size_of::<BinBufferHdr>())
        .saturating_add(start);
    let offset = word_at(file, entry)?;
    let len = word_at(file, entry.saturating_add(size_of::<U32>()))?;
    bytes_at(file, start.saturating_add(offset), len)
}

fn bytes_at(file: &[u8], offset: usize, len: usize) -> Result<&[u8], ImageError> {
    let needed = offset.saturating_add(len);
    file.get(offset..needed).ok_or(ImageError::Truncated {
        len: file.len(),
        needed,
    })
}

fn word_at(file: &[u8], offset: usize) -> Result<usize, ImageError> {
    let bytes = bytes_at(file, offset, size_of::<U32>())?;
    let word = U32::read_from_bytes(bytes).map_err(|_| ImageError::Section("directory"))?;
    Ok(word.get() as usize)
}

fn check_version(section: &[u8]) -> Result<(), ImageError> {
    let (FwVerInfo { num, .. }, _) =
        FwVerInfo::read_from_prefix(section).map_err(|_| ImageError::Section("version"))?;
    match [num.major, num.minor, num.rev].map(u32::from) {
        RELEASE => Ok(()),
        other => Err(ImageError::Version(other)),
    }
}

/// Splits a run of overlays, each a header word and its code. There must be at least one, and at
/// most one for a storm.
fn split_overlays(mut section: &[u8]) -> Option<[Option<&[u8]>; STORMS]> {
    let mut overlays = [None; STORMS];
    loop {
        let (header, rest) = U32::read_from_prefix(section).ok()?;
        let storm = FW_OVERLAY_BUF_HDR_STORM_ID.get(header) as usize;
        let words = FW_OVERLAY_BUF_HDR_BUF_SIZE.get(header) as usize;
        let (code, rest) = rest.split_at_checked(words.checked_mul(size_of::<U32>())?)?;
        if code.is_empty() || overlays.get_mut(storm)?.replace(code).is_some() {
            return None;
        }
        if rest.is_empty() {
            return Some(overlays);
        }
        section = rest;
    }
}
