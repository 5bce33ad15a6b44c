// SPDX-License-Identifier: GPL-2.0-only

//! The firmware file, and the program in it.

use crate::image::Image;
use crate::program::{Action, Modes, Phase, Source};
use arbitrary::{Result, Unstructured};
use qed_hsi::{init::*, rt::RUNTIME_ARRAY_SIZE};

const REGISTER_BYTES: usize = 1 << 25;
/// Entries in the longer of the two directories.
const SECTIONS: usize = 19;

/// A file with a sound directory, version and overlay, around any program.
fn file_around(input: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let ops: Vec<[u8; size_of::<InitRawOp>()]> = input.arbitrary()?;
    let sections: [(u8, &[u8]); 5] = [
        (BIN_BUF_INIT_FW_VER_INFO, &[[8, 59, 1, 0]; 4].concat()),
        (BIN_BUF_INIT_OVERLAYS, &[2, 1, 0, 0, 0, 0, 0, 0]),
        (BIN_BUF_INIT_CMD, ops.as_flattened()),
        (BIN_BUF_INIT_VAL, input.arbitrary()?),
        (BIN_BUF_INIT_MODE_TREE, input.arbitrary()?),
    ];
    let mut directory = [[0; 2]; SECTIONS];
    let mut contents = Vec::new();
    for (kind, bytes) in sections {
        let offset = size_of_val(&directory) + contents.len();
        directory[usize::from(kind)] = [offset as u32, bytes.len() as u32];
        contents.extend(bytes);
    }
    // The debug half shares the directory, which follows this word.
    let words = [4].iter().chain(directory.as_flattened());
    Ok(words
        .flat_map(|w| w.to_le_bytes())
        .chain(contents)
        .collect())
}

/// What is accepted stays within the registers and the runtime array.
pub fn parse(input: &mut Unstructured<'_>) -> Result<usize> {
    let (id, modes): (u8, [u8; 4]) = input.arbitrary()?;
    let mut file = file_around(input)?;
    for (at, byte) in input.arbitrary::<Vec<(u8, u8)>>()? {
        if let Some(place) = file.get_mut(usize::from(at)) {
            *place = byte;
        }
    }
    let Ok(image) = Image::parse(&file) else {
        return Ok(0);
    };
    let mut writes = 0;
    let phases = [Phase::Port, Phase::Function, Phase::FunctionQueues].map(|phase| phase(id));
    for phase in phases.into_iter().chain([Phase::Engine]) {
        for action in image.program.actions(phase, Modes::of(&modes)) {
            if let Action::Write {
                address, source, ..
            } = action
            {
                assert!(address as usize + 4 * most_words(source) <= REGISTER_BYTES);
                writes += 1;
            }
        }
    }
    Ok(writes)
}

fn most_words(source: Source<'_>) -> usize {
    match source {
        Source::Value(_) => 1,
        Source::Zeros(len) => len,
        Source::Array(words) => words.len(),
        Source::Pattern { words, len } => {
            assert!(len == 0 || len % words.len() == 0);
            len
        }
        Source::Zipped(_) => MAX_ZIPPED_SIZE as usize,
        Source::Runtime(entries) => {
            assert!(entries.end <= RUNTIME_ARRAY_SIZE as usize);
            entries.len()
        }
    }
}
