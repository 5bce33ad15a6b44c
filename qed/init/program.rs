// SPDX-License-Identifier: GPL-2.0-only

//! The init program of the firmware file: its operations, and which of them a phase runs.

#![deny(clippy::arithmetic_side_effects)]

use core::ops::Range;
use qed_hsi::{
    init::*,
    rt::{DMAE_READY_CB, RUNTIME_ARRAY_SIZE},
};
use zerocopy::{little_endian::U32, transmute, FromBytes};

/// The size of the adapter's register space, in words.
const REGISTER_WORDS: usize = 1 << 23;

/// Bounds the recursion over a mode expression. The real file nests seven deep.
const MAX_MODE_DEPTH: u32 = 16;

const MAX_DELAY_US: u32 = 1_000_000;

/// One run of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Engine,
    Port(u8),
    Function(u8),
    FunctionQueues(u8),
}

impl Phase {
    /// Whether a condition on phase `kind` with `id` holds.
    fn matches(self, kind: u32, id: u32) -> bool {
        let (own_kind, own_id) = match self {
            Self::Engine => (PHASE_ENGINE, ANY_PHASE_ID),
            Self::Port(port) => (PHASE_PORT, port.into()),
            Self::Function(pf) => (PHASE_PF, pf.into()),
            Self::FunctionQueues(pf) => (PHASE_QM_PF, pf.into()),
        };
        kind == u32::from(own_kind) && (id == ANY_PHASE_ID || id == own_id)
    }
}

/// The set of `MODE_*` values that describe an adapter.
#[derive(Clone, Copy, Default)]
pub(super) struct Modes(u32);

impl Modes {
    pub(super) fn of(modes: &[u8]) -> Self {
        let bits = modes.iter().filter_map(|&mode| Self::bit(mode));
        Self(bits.fold(0, |set, bit| set | bit))
    }

    fn bit(mode: u8) -> Option<u32> {
        1u32.checked_shl(mode.into())
    }

    /// Takes one expression, in prefix notation, off `tree` and evaluates it.
    fn satisfy(self, tree: &mut &[u8], depth_left: u32) -> Option<bool> {
        let depth_left = depth_left.checked_sub(1)?;
        let (&node, rest) = tree.split_first()?;
        *tree = rest;
        let mut operand = || self.satisfy(tree, depth_left);
        // `|` and `&` do not short-circuit: both operands must leave the tree.
        Some(match node {
            INIT_MODE_OP_NOT => !operand()?,
            INIT_MODE_OP_OR => operand()? | operand()?,
            INIT_MODE_OP_AND => operand()? & operand()?,
            leaf => self.0 & Self::bit(leaf.checked_sub(MAX_INIT_MODE_OPS)?)? != 0,
        })
    }
}

/// The words that a write puts in consecutive registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source<'a> {
    Value(u32),
    Zeros(usize),
    Array(&'a [U32]),
    /// `words`, over and over, `len` words in all.
    Pattern {
        words: &'a [U32],
        len: usize,
    },
    /// A zlib stream of at most [`MAX_ZIPPED_SIZE`] words.
    Zipped(&'a [u8]),
    /// Those of these entries of the runtime array that the driver has set.
    Runtime(Range<usize>),
}

impl Source<'_> {
    fn max_len(&self) -> usize {
        match self {
            Self::Value(_) => 1,
            Self::Zeros(len) | Self::Pattern { len, .. } => *len,
            Self::Array(words) => words.len(),
            Self::Zipped(_) => MAX_ZIPPED_SIZE as usize,
            Self::Runtime(entries) => entries.len(),
        }
    }
}

/// What a read waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Until {
    Once,
    Equals(u32),
    HasAll(u32),
    NotZero,
}

impl Until {
    pub(super) fn is_met(self, value: u32) -> bool {
        match self {
            Self::Once => true,
            Self::Equals(expected) => value == expected,
            Self::HasAll(bits) => value & bits == bits,
            Self::NotZero => value != 0,
        }
    }
}

/// Something to do to the adapter. Addresses are byte addresses in its register space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Action<'a> {
    Write {
        address: u32,
        /// The registers are wider than a word, so only DMAE can write them.
        wide: bool,
        source: Source<'a>,
    },
    Read {
        address: u32,
        until: Until,
    },
    Delay {
        micros: u32,
    },
    /// The engine is set up far enough for DMAE to work.
    DmaeReady,
}

enum Op<'a> {
    Do(Action<'a>),
    /// Unless the condition `holds`, the next `len` operations are passed over.
    If {
        holds: bool,
        len: usize,
    },
}

/// What is wrong with an operation, as the end of a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OpError(pub(super) &'static str);

impl OpError {
    pub(crate) const UNKNOWN: Self = Self("is of an unknown kind");
    pub(crate) const DATA: Self = Self("has its data outside the value section");
    pub(crate) const REGISTERS: Self = Self("writes past the last register");
    pub(crate) const RUNTIME: Self = Self("reads past the runtime array");
    pub(crate) const MODES: Self = Self("has a bad mode expression");
    pub(crate) const SKIP: Self = Self("skips past the last operation");
    pub(crate) const DELAY: Self = Self("waits for over a second");
}

/// A list of operations, all of which decode.
pub(super) struct Program<'a> {
    ops: &'a [InitRawOp],
    values: &'a [u8],
    mode_tree: &'a [u8],
}

impl<'a> Program<'a> {
    /// An error names the first operation that does not decode.
    pub(super) fn new(
        ops: &'a [InitRawOp],
        values: &'a [u8],
        mode_tree: &'a [u8],
    ) -> Result<Self, (usize, OpError)> {
        let program = Self {
            ops,
            values,
            mode_tree,
        };
        for (index, raw) in ops.iter().enumerate() {
            // Whether an operation decodes depends on neither phase nor modes.
            let cause = match program.decode(raw, Phase::Engine, Modes::default()) {
                Ok(Op::If { len, .. }) if index.saturating_add(len) >= ops.len() => OpError::SKIP,
                Ok(_) => continue,
                Err(cause) => cause,
            };
            return Err((index, cause));
        }
        Ok(program)
    }

    /// What `phase` does on an adapter with `modes`, in order.
    pub(super) fn actions(
        &self,
        phase: Phase,
        modes: Modes,
    ) -> impl Iterator<Item = Action<'a>> + '_ {
        let mut ops = self.ops.iter();
        core::iter::from_fn(move || loop {
            match self.decode(ops.next()?, phase, modes).ok()? {
                Op::Do(action) => return Some(action),
                Op::If { holds: true, .. } => {}
                Op::If { len, .. } => ops = ops.as_slice().get(len..)?.iter(),
            }
        })
    }

    fn decode(&self, raw: &InitRawOp, phase: Phase, modes: Modes) -> Result<Op<'a>, OpError> {
        let (head, argument) = (raw.op_data.get(), raw.param2.get());
        Ok(match INIT_RAW_OP_OP.get(head) as u8 {
            INIT_OP_WRITE => Op::Do(self.decode_write(head, argument)?),
            INIT_OP_READ => Op::Do(decode_read(head, argument)?),
            INIT_OP_DELAY if argument > MAX_DELAY_US => return Err(OpError::DELAY),
            INIT_OP_DELAY => Op::Do(Action::Delay { micros: argument }),
            INIT_OP_CALLBACK => {
                let op: InitCallbackOp = transmute!(*raw);
                if u32::from(op.callback_id.get()) != DMAE_READY_CB {
                    return Err(OpError::UNKNOWN);
                }
                Op::Do(Action::DmaeReady)
            }
            INIT_OP_IF_PHASE => Op::If {
                holds: phase.matches(
                    INIT_IF_PHASE_OP_PHASE.get(argument),
                    INIT_IF_PHASE_OP_PHASE_ID.get(argument),
                ),
                len: INIT_IF_PHASE_OP_CMD_OFFSET.get(head) as usize,
            },
            INIT_OP_IF_MODE => {
                let op: InitIfModeOp = transmute!(*raw);
                let tree = self.mode_tree.get(usize::from(op.modes_buf_offset.get())..);
                Op::If {
                    holds: tree
                        .and_then(|mut tree| modes.satisfy(&mut tree, MAX_MODE_DEPTH))
                        .ok_or(OpError::MODES)?,
                    len: INIT_IF_MODE_OP_CMD_OFFSET.get(head) as usize,
                }
            }
            _ => return Err(OpError::UNKNOWN),
        })
    }

    fn decode_write(&self, head: u32, argument: u32) -> Result<Action<'a>, OpError> {
        let source = match INIT_WRITE_OP_SOURCE.get(head) as u8 {
            INIT_SRC_INLINE => Source::Value(argument),
            INIT_SRC_ZEROS => Source::Zeros(argument as usize),
            INIT_SRC_ARRAY => self.array(argument as usize)?,
            INIT_SRC_RUNTIME => {
                let entries: InitOpArrayParams = transmute!(U32::new(argument));
                let start = usize::from(entries.offset.get());
                let end = start.saturating_add(entries.size.get().into());
                if end > RUNTIME_ARRAY_SIZE as usize {
                    return Err(OpError::RUNTIME);
                }
                Source::Runtime(start..end)
            }
            _ => return Err(OpError::UNKNOWN),
        };
        let register = INIT_WRITE_OP_ADDRESS.get(head);
        if source.max_len().saturating_add(register as usize) > REGISTER_WORDS {
            return Err(OpError::REGISTERS);
        }
        Ok(Action::Write {
            address: register << 2,
            wide: INIT_WRITE_OP_WIDE_BUS.is_set(head),
            source,
        })
    }

    /// The array whose header is word `index` of the value section.
    fn array(&self, index: usize) -> Result<Source<'a>, OpError> {
        let (header, body) = self
            .values
            .get(index.saturating_mul(size_of::<U32>())..)
            .and_then(|array| U32::read_from_prefix(array).ok())
            .ok_or(OpError::DATA)?;
        let words = |count: u32| {
            <[U32]>::ref_from_prefix_with_elems(body, count as usize)
                .map(|(words, _)| words)
                .map_err(|_| OpError::DATA)
        };
        match INIT_ARRAY_RAW_HDR_TYPE.get(header) as u8 {
            INIT_ARR_STANDARD => words(INIT_ARRAY_STANDARD_HDR_SIZE.get(header)).map(Source::Array),
            INIT_ARR_PATTERN => {
                let words = words(INIT_ARRAY_PATTERN_HDR_PATTERN_SIZE.get(header))?;
                let repeats = INIT_ARRAY_PATTERN_HDR_REPETITIONS.get(header) as usize;
                let len = words.len().saturating_mul(repeats);
                Ok(Source::Pattern { words, len })
            }
            INIT_ARR_ZIPPED => body
                .get(..INIT_ARRAY_ZIPPED_HDR_ZIPPED_SIZE.get(header) as usize)
                .map(Source::Zipped)
                .ok_or(OpError::DATA),
            _ => Err(OpError::UNKNOWN),
        }
    }
}

fn decode_read(head: u32, expected: u32) -> Result<Action<'static>, OpError> {
    let until = match INIT_READ_OP_POLL_TYPE.get(head) as u8 {
        INIT_POLL_NONE => Until::Once,
        INIT_POLL_EQ => Until::Equals(expected),
        INIT_POLL_AND => Until::HasAll(expected),
        // Met when the register ORed with the operand is not zero.
        INIT_POLL_OR if expected != 0 => Until::Once,
        INIT_POLL_OR => Until::NotZero,
        _ => return Err(OpError::UNKNOWN),
    };
    Ok(Action::Read {
        address: INIT_READ_OP_ADDRESS.get(head) << 2,
        until,
    })
}
