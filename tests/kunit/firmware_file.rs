// SPDX-License-Identifier: GPL-2.0-only

//! The firmware file parser, on small files made here.

use core::fmt::{self, Write};
use kernel::prelude::*;
use qed_hsi::{init::*, rt::RUNTIME_ARRAY_SIZE};
use zerocopy::little_endian::U32;

use super::{
    image::{Image, ImageError},
    program::{Action, Modes, OpError, Phase, Source, Until},
};

type Op = [u32; 2];

const fn write(address: u32, source: u8, argument: u32) -> Op {
    let kind = INIT_RAW_OP_OP.val(INIT_OP_WRITE as u32) | INIT_WRITE_OP_SOURCE.val(source as u32);
    [kind | INIT_WRITE_OP_ADDRESS.val(address / 4), argument]
}

const fn set(address: u32) -> Op {
    write(address, INIT_SRC_INLINE, 1)
}

const fn if_phase(phase: u8, id: u32, len: u32) -> Op {
    [
        INIT_OP_IF_PHASE as u32 | (len << 16),
        phase as u32 | (id << 16),
    ]
}

const fn if_mode(expression: u32, len: u32) -> Op {
    [INIT_OP_IF_MODE as u32 | (len << 16), expression << 16]
}

const fn leaf(mode: u8) -> u8 {
    MAX_INIT_MODE_OPS + mode
}

/// The contents of a file.
struct Parts<'a> {
    version: [u8; 4],
    ops: &'a [Op],
    values: &'a [u32],
    mode_tree: &'a [u8],
    overlays: &'a [u32],
}

const GOOD: Parts<'static> = Parts {
    version: [8, 59, 1, 1],
    ops: &[set(0x100)],
    values: &[],
    mode_tree: &[],
    overlays: &[2 | (1 << 8), 0x0403_0201],
};

fn append(file: &mut KVec<u8>, words: &[u32]) -> Result {
    for word in words {
        file.extend_from_slice(&word.to_le_bytes(), GFP_KERNEL)?;
    }
    Ok(())
}

impl Parts<'_> {
    fn file(&self) -> Result<KVec<u8>> {
        let version = [0, u32::from_le_bytes(self.version), 0, 0];
        let mut sections: [KVec<u8>; 6] = Default::default();
        let [info, ops, values, mode_tree, _iro, overlays] = &mut sections;
        append(info, &version)?;
        append(ops, self.ops.as_flattened())?;
        append(values, self.values)?;
        mode_tree.extend_from_slice(self.mode_tree, GFP_KERNEL)?;
        append(overlays, self.overlays)?;

        let mut file = KVec::new();
        let mut offset = 8 * sections.len() as u32;
        let body: usize = sections.iter().map(KVec::len).sum();
        append(&mut file, &[4 + offset + body as u32])?;
        for section in &sections {
            append(&mut file, &[offset, section.len() as u32])?;
            offset += section.len() as u32;
        }
        for section in &sections {
            file.extend_from_slice(section, GFP_KERNEL)?;
        }
        // The debug half: 19 sections, all of them its one last word.
        append(&mut file, [[19 * 8, 4]; 19].as_flattened())?;
        append(&mut file, &[0])?;
        Ok(file)
    }

    fn error(&self) -> Result<Option<ImageError>> {
        Ok(Image::parse(&self.file()?).err())
    }

    /// Why the first operation is refused.
    fn op_error(&self) -> Result<Option<OpError>> {
        Ok(match self.error()? {
            Some(ImageError::Op { index: 0, cause }) => Some(cause),
            _ => None,
        })
    }

    /// Whether `phase` writes just the registers `expected`.
    fn writes(&self, phase: Phase, modes: &[u8], expected: &[u32]) -> Result<bool> {
        let file = self.file()?;
        let image = Image::parse(&file).map_err(|_| EINVAL)?;
        let actions = image.program.actions(phase, Modes::of(modes));
        let addresses = actions.filter_map(|action| match action {
            Action::Write { address, .. } => Some(address),
            _ => None,
        });
        Ok(addresses.eq(expected.iter().copied()))
    }
}

fn op_error(op: Op) -> Result<Option<OpError>> {
    Parts { ops: &[op], ..GOOD }.op_error()
}

/// What a read of this kind waits for.
fn until(kind: u8, operand: u32) -> Result<Until> {
    let read = u32::from(INIT_OP_READ) | INIT_READ_OP_POLL_TYPE.val(kind.into());
    let ops = &[[read, operand]];
    let file = Parts { ops, ..GOOD }.file()?;
    let image = Image::parse(&file).map_err(|_| EINVAL)?;
    let mut actions = image.program.actions(Phase::Engine, Modes::default());
    match actions.next() {
        Some(Action::Read { until, .. }) => Ok(until),
        _ => Err(EINVAL),
    }
}

/// Text that has yet to be written.
struct Expected(&'static str);

impl fmt::Write for Expected {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.strip_prefix(text).ok_or(fmt::Error)?;
        Ok(())
    }
}

#[cfg_attr(not(test), kunit_tests(qed_firmware_file))]
mod suite {
    use super::*;

    #[test]
    fn overlays_go_to_their_storms() -> Result {
        let file = GOOD.file()?;
        let image = Image::parse(&file).map_err(|_| EINVAL)?;
        let code: &[u8] = &[1, 2, 3, 4];
        assert_eq!(image.overlays, [None, None, Some(code), None, None, None]);
        Ok(())
    }

    #[test]
    fn every_truncation_is_named() -> Result {
        let file = GOOD.file()?;
        for cut in 0..file.len() {
            let error = Image::parse(file.get(..cut).ok_or(EINVAL)?).err();
            assert!(matches!(
                error,
                Some(ImageError::Truncated { len, needed }) if len == cut && needed > cut
            ));
        }
        Ok(())
    }

    #[test]
    fn other_releases_are_refused() -> Result {
        for version in [[8, 42, 2, 0], [9, 59, 1, 0], [8, 59, 2, 0]] {
            let [major, minor, revision, _] = version.map(u32::from);
            let error = Parts { version, ..GOOD }.error()?;
            assert_eq!(error, Some(ImageError::Version([major, minor, revision])));
        }
        let version = [8, 59, 1, 0];
        assert_eq!(Parts { version, ..GOOD }.error()?, None);
        Ok(())
    }

    #[test]
    fn the_error_names_both_releases() {
        let mut expected = Expected("wrong version: 8.42.2, not 8.59.1");
        assert!(write!(expected, "{}", ImageError::Version([8, 42, 2])).is_ok());
        assert!(expected.0.is_empty());
    }

    #[test]
    fn each_kind_of_poll_waits_for_its_values() -> Result {
        for (kind, operand, is_met) in [
            (INIT_POLL_NONE, 3, [true; 4]),
            (INIT_POLL_EQ, 3, [false, false, true, false]),
            (INIT_POLL_AND, 3, [false, false, true, true]),
            (INIT_POLL_OR, 3, [true; 4]),
            (INIT_POLL_OR, 0, [false, true, true, true]),
        ] {
            let until = until(kind, operand)?;
            assert_eq!([0, 1, 3, 7].map(|value| until.is_met(value)), is_met);
        }
        Ok(())
    }

    #[test]
    fn bad_overlays_are_refused() -> Result {
        let none: &[u32] = &[];
        let cut_short = &[2 << 8, 0];
        let no_such_storm = &[6 | (1 << 8), 0];
        let twice = &[1 << 8, 0, 1 << 8, 0];
        for overlays in [none, cut_short, no_such_storm, twice, &[0]] {
            let error = Parts { overlays, ..GOOD }.error()?;
            assert_eq!(error, Some(ImageError::Section("overlay")));
        }
        Ok(())
    }

    #[test]
    fn an_empty_program_is_refused() -> Result {
        let error = Parts { ops: &[], ..GOOD }.error()?;
        assert_eq!(error, Some(ImageError::Section("operation")));
        Ok(())
    }

    #[test]
    fn operations_decode() -> Result {
        let mut wide = write(0x30, INIT_SRC_ARRAY, 3);
        wide[0] |= INIT_WRITE_OP_WIDE_BUS.val(1);
        let poll = u32::from(INIT_OP_READ) | INIT_READ_OP_POLL_TYPE.val(INIT_POLL_AND.into());
        let parts = Parts {
            ops: &[
                write(0x10, INIT_SRC_ZEROS, 70),
                write(0x20, INIT_SRC_ARRAY, 0),
                wide,
                write(0x40, INIT_SRC_ARRAY, 6),
                write(0x50, INIT_SRC_RUNTIME, (26 << 16) | 4),
                [poll | INIT_READ_OP_ADDRESS.val(0x60 / 4), 3],
                [INIT_OP_DELAY.into(), 9],
                [INIT_OP_CALLBACK.into(), 0x16_0000],
            ],
            values: &[0x20, 5, 6, 0x322, 5, 6, 0x31, 0x03_0201],
            ..GOOD
        };
        let words = &[U32::new(5), U32::new(6)];
        let to = |address, wide, source| Action::Write {
            address,
            wide,
            source,
        };
        let expected = [
            to(0x10, false, Source::Zeros(70)),
            to(0x20, false, Source::Array(words)),
            to(0x30, true, Source::Pattern { words, len: 6 }),
            to(0x40, false, Source::Zipped(&[1, 2, 3])),
            to(0x50, false, Source::Runtime(26..30)),
            Action::Read {
                address: 0x60,
                until: Until::HasAll(3),
            },
            Action::Delay { micros: 9 },
            Action::DmaeReady,
        ];
        let file = parts.file()?;
        let image = Image::parse(&file).map_err(|_| EINVAL)?;
        assert!(image
            .program
            .actions(Phase::Engine, Modes::default())
            .eq(expected));
        Ok(())
    }

    #[test]
    fn a_phase_runs_its_own_operations() -> Result {
        let ops = &[
            if_phase(PHASE_ENGINE, ANY_PHASE_ID, 2),
            set(0x10),
            set(0x14),
            if_phase(PHASE_PF, ANY_PHASE_ID, 1),
            set(0x20),
            if_phase(PHASE_PF, 3, 1),
            set(0x30),
        ];
        let parts = Parts { ops, ..GOOD };
        assert!(parts.writes(Phase::Engine, &[], &[0x10, 0x14])?);
        assert!(parts.writes(Phase::Port(3), &[], &[])?);
        assert!(parts.writes(Phase::Function(0), &[], &[0x20])?);
        assert!(parts.writes(Phase::Function(3), &[], &[0x20, 0x30])?);
        Ok(())
    }

    #[test]
    fn mode_expressions_choose_operations() -> Result {
        let parts = Parts {
            ops: &[if_mode(1, 1), set(0x10), set(0x20)],
            // (BB or K2) and not 100G
            mode_tree: &[
                0,
                INIT_MODE_OP_AND,
                INIT_MODE_OP_OR,
                leaf(MODE_BB),
                leaf(MODE_K2),
                INIT_MODE_OP_NOT,
                leaf(MODE_100G),
            ],
            ..GOOD
        };
        assert!(parts.writes(Phase::Engine, &[MODE_BB], &[0x10, 0x20])?);
        assert!(parts.writes(Phase::Engine, &[MODE_K2], &[0x10, 0x20])?);
        assert!(parts.writes(Phase::Engine, &[MODE_BB, MODE_BB], &[0x10, 0x20])?);
        assert!(parts.writes(Phase::Engine, &[MODE_BB, MODE_K2], &[0x10, 0x20])?);
        assert!(parts.writes(Phase::Engine, &[MODE_BB, MODE_100G], &[0x20])?);
        assert!(parts.writes(Phase::Engine, &[], &[0x20])?);
        Ok(())
    }

    #[test]
    fn bad_mode_expressions_are_refused() -> Result {
        let mut too_deep = [INIT_MODE_OP_NOT; 100];
        too_deep[99] = leaf(MODE_BB);
        let cut_short: &[u8] = &[INIT_MODE_OP_AND, leaf(MODE_BB)];
        for mode_tree in [cut_short, &[], &[leaf(32)], &too_deep] {
            let parts = Parts {
                ops: &[if_mode(0, 0)],
                mode_tree,
                ..GOOD
            };
            assert_eq!(parts.op_error()?, Some(OpError::MODES));
        }
        Ok(())
    }

    #[test]
    fn arrays_must_lie_in_their_section() -> Result {
        let standard: &[u32] = &[0x20, 0];
        for values in [standard, &[0x122, 0], &[0x51, 0], &[]] {
            let parts = Parts {
                ops: &[write(0, INIT_SRC_ARRAY, 0)],
                values,
                ..GOOD
            };
            assert_eq!(parts.op_error()?, Some(OpError::DATA));
        }
        assert_eq!(
            op_error(write(0, INIT_SRC_ARRAY, u32::MAX))?,
            Some(OpError::DATA)
        );
        Ok(())
    }

    #[test]
    fn operations_must_stay_in_range() -> Result {
        let last_register = 0x1ff_fffc;
        assert_eq!(op_error(write(last_register, INIT_SRC_ZEROS, 1))?, None);
        assert_eq!(
            op_error(write(last_register, INIT_SRC_ZEROS, 2))?,
            Some(OpError::REGISTERS)
        );

        let last_entry = (RUNTIME_ARRAY_SIZE - 1) << 16;
        assert_eq!(op_error(write(0, INIT_SRC_RUNTIME, last_entry | 1))?, None);
        assert_eq!(
            op_error(write(0, INIT_SRC_RUNTIME, last_entry | 2))?,
            Some(OpError::RUNTIME)
        );

        assert_eq!(op_error(if_phase(PHASE_PF, 0, 1))?, Some(OpError::SKIP));
        let delay = |micros| op_error([INIT_OP_DELAY.into(), micros]);
        assert_eq!(delay(1_000_000)?, None);
        assert_eq!(delay(1_000_001)?, Some(OpError::DELAY));
        assert_eq!(delay(u32::MAX)?, Some(OpError::DELAY));
        Ok(())
    }

    #[test]
    fn unknown_kinds_are_refused() -> Result {
        let poll = INIT_READ_OP_POLL_TYPE.val(MAX_INIT_POLL_TYPES.into());
        for op in [
            [MAX_INIT_OP_TYPES.into(), 0],
            [INIT_OP_CALLBACK.into(), 1],
            [u32::from(INIT_OP_READ) | poll, 0],
            write(0, MAX_INIT_SOURCE_TYPES, 0),
        ] {
            assert_eq!(op_error(op)?, Some(OpError::UNKNOWN));
        }
        Ok(())
    }
}
