// SPDX-License-Identifier: GPL-2.0-only

//! Reads the firmware file, independently of either driver, into the steps that it prescribes.

use std::ops::Range;

use anyhow::{anyhow, bail, ensure, Context, Result};
use qed_hsi::init::*;
use zerocopy::FromBytes;

use crate::board::Board;
use crate::grc::Storm;
use crate::trace::dwords;

pub enum Step {
    Write { address: u32, values: Vec<u32> },
    Poll { address: u32, ready: u32 },
    DmaeReady,
}

pub struct FirmwareFile {
    pub version: u32,
    /// The steps of the engine, port and function phases. Runtime values are left out.
    pub phases: [Vec<Step>; 3],
    pub overlays: Vec<(Storm, Vec<u8>)>,
    /// Sorted and disjoint.
    wide_bus: Vec<Range<u32>>,
    bytes: Vec<u8>,
}

struct Sections<'a> {
    ops: Vec<u32>,
    arrays: &'a [u8],
    mode_tree: &'a [u8],
    modes: u32,
}

impl FirmwareFile {
    /// The steps are those for the default board.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::read(file, Board::default())
    }

    /// The same file, with the steps for `board`.
    pub fn on(&self, board: Board) -> Result<Self> {
        Self::read(&self.bytes, board)
    }

    fn read(file: &[u8], board: Board) -> Result<Self> {
        let body = file.get(4..).context("it is empty")?;
        let section = |index: u8| {
            let header = body.get(usize::from(index) * size_of::<BinBufferHdr>()..)?;
            let (header, _) = BinBufferHdr::read_from_prefix(header).ok()?;
            body.get(header.offset as usize..)?
                .get(..header.length as usize)
        };
        let section = |index| section(index).with_context(|| format!("section {index} is cut off"));

        let (info, _) = FwVerInfo::read_from_prefix(section(BIN_BUF_INIT_FW_VER_INFO)?)
            .map_err(|_| anyhow!("it has no version"))?;
        let sections = Sections {
            ops: dwords(section(BIN_BUF_INIT_CMD)?).collect(),
            arrays: section(BIN_BUF_INIT_VAL)?,
            mode_tree: section(BIN_BUF_INIT_MODE_TREE)?,
            modes: board.init_modes(),
        };
        let mut wide_bus = Vec::new();
        let mut steps = |phase, id| sections.steps(phase, id, &mut wide_bus);
        let mut function = steps(PHASE_PF, board.pf())?;
        function.extend(steps(PHASE_QM_PF, board.pf())?);
        let phases = [
            steps(PHASE_ENGINE, ANY_PHASE_ID)?,
            steps(PHASE_PORT, board.port_in_engine())?,
            function,
        ];
        wide_bus.sort_by_key(|range| range.start);
        wide_bus.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        Ok(Self {
            // The file 8.59.1.0 has a 1 for its last part, and drivers say 0.
            version: u32::from_be_bytes([info.num.major, info.num.minor, info.num.rev, 0]),
            phases,
            overlays: overlays(section(BIN_BUF_INIT_OVERLAYS)?)?,
            wide_bus,
            bytes: file.into(),
        })
    }

    /// Whether the register is part of a memory that only DMAE can write.
    pub fn is_wide_bus(&self, address: u32) -> bool {
        let next = self.wide_bus.partition_point(|range| range.end <= address);
        self.wide_bus
            .get(next)
            .is_some_and(|range| range.contains(&address))
    }
}

impl Sections<'_> {
    fn steps(&self, phase: u8, id: u32, wide_bus: &mut Vec<Range<u32>>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let mut ops = self.ops.chunks_exact(2).map(|op| (op[0], op[1]));
        while let Some((op, argument)) = ops.next() {
            let mut skip = 0;
            match INIT_RAW_OP_OP.get(op) as u8 {
                INIT_OP_WRITE => steps.extend(self.write(op, argument, wide_bus)?),
                INIT_OP_READ if INIT_READ_OP_POLL_TYPE.get(op) as u8 != INIT_POLL_NONE => {
                    let address = INIT_READ_OP_ADDRESS.get(op) * 4;
                    steps.push(Step::Poll {
                        address,
                        ready: argument,
                    });
                }
                INIT_OP_READ | INIT_OP_DELAY => {}
                INIT_OP_CALLBACK => steps.push(Step::DmaeReady),
                INIT_OP_IF_MODE => {
                    let mut tree = self.mode_tree.iter().copied().skip(argument as usize >> 16);
                    if !mode_holds(self.modes, &mut tree).context("its mode tree is cut off")? {
                        skip = INIT_IF_MODE_OP_CMD_OFFSET.get(op);
                    }
                }
                INIT_OP_IF_PHASE => {
                    let ours = INIT_IF_PHASE_OP_PHASE.get(argument) == u32::from(phase)
                        && [id, ANY_PHASE_ID].contains(&INIT_IF_PHASE_OP_PHASE_ID.get(argument));
                    if !ours {
                        skip = INIT_IF_PHASE_OP_CMD_OFFSET.get(op);
                    }
                }
                unknown => bail!("it has an operation of the unknown type {unknown}"),
            }
            ops.by_ref().take(skip as usize).for_each(drop);
        }
        Ok(steps)
    }

    fn write(
        &self,
        op: u32,
        argument: u32,
        wide_bus: &mut Vec<Range<u32>>,
    ) -> Result<Option<Step>> {
        let address = INIT_WRITE_OP_ADDRESS.get(op) * 4;
        let source = INIT_WRITE_OP_SOURCE.get(op) as u8;
        let values = match source {
            INIT_SRC_INLINE => vec![argument],
            INIT_SRC_ZEROS => vec![0; argument.min(crate::grc::SIZE) as usize],
            INIT_SRC_ARRAY => self
                .array(argument)
                .context("one of its arrays is damaged")?,
            INIT_SRC_RUNTIME => Vec::new(),
            unknown => bail!("it has a write from the unknown source {unknown}"),
        };
        let count = if source == INIT_SRC_RUNTIME {
            argument as u16 as u32
        } else {
            values.len() as u32
        };
        ensure!(
            count <= (crate::grc::SIZE - address) / 4,
            "it writes beyond the registers"
        );
        if INIT_WRITE_OP_WIDE_BUS.is_set(op) {
            wide_bus.push(address..address + 4 * count);
        }
        Ok((!values.is_empty()).then_some(Step::Write { address, values }))
    }

    fn array(&self, index: u32) -> Option<Vec<u32>> {
        let (header, data) = u32::read_from_prefix(self.arrays.get(index as usize * 4..)?).ok()?;
        let first = |count: u32| Some(dwords(data.get(..count as usize * 4)?).collect::<Vec<_>>());
        match INIT_ARRAY_RAW_HDR_TYPE.get(header) as u8 {
            INIT_ARR_STANDARD => first(INIT_ARRAY_STANDARD_HDR_SIZE.get(header)),
            INIT_ARR_PATTERN => {
                first(INIT_ARRAY_PATTERN_HDR_PATTERN_SIZE.get(header)).map(|pattern| {
                    pattern.repeat(INIT_ARRAY_PATTERN_HDR_REPETITIONS.get(header) as usize)
                })
            }
            INIT_ARR_ZIPPED => {
                let zipped = data.get(..INIT_ARRAY_ZIPPED_HDR_ZIPPED_SIZE.get(header) as usize)?;
                let plain = miniz_oxide::inflate::decompress_to_vec_zlib(zipped).ok()?;
                Some(dwords(&plain).collect())
            }
            _ => None,
        }
    }
}

/// Evaluates an expression in prefix form.
fn mode_holds(modes: u32, tree: &mut impl Iterator<Item = u8>) -> Option<bool> {
    Some(match tree.next()? {
        INIT_MODE_OP_NOT => !mode_holds(modes, tree)?,
        INIT_MODE_OP_OR => mode_holds(modes, tree)? | mode_holds(modes, tree)?,
        INIT_MODE_OP_AND => mode_holds(modes, tree)? & mode_holds(modes, tree)?,
        mode => modes.checked_shr(u32::from(mode - MAX_INIT_MODE_OPS))? & 1 != 0,
    })
}

fn overlays(mut section: &[u8]) -> Result<Vec<(Storm, Vec<u8>)>> {
    let mut overlays = Vec::new();
    while let Ok((header, rest)) = u32::read_from_prefix(section) {
        let storm = Storm::ALL.get(FW_OVERLAY_BUF_HDR_STORM_ID.get(header) as usize);
        let parts = rest.split_at_checked(FW_OVERLAY_BUF_HDR_BUF_SIZE.get(header) as usize * 4);
        let (&storm, (code, rest)) = storm.zip(parts).context("one of its overlays is damaged")?;
        overlays.push((storm, code.to_vec()));
        section = rest;
    }
    Ok(overlays)
}
