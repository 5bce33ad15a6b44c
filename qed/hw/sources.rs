// SPDX-License-Identifier: GPL-2.0-only

//! The sources of error attentions: one bit each, in nine registers of the attention unit (AEU).

use kernel::fmt;

use super::Chip;

pub(crate) const SOURCE_REGISTERS: u32 = 9;

/// What a source calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A block has failed. Only a reset of the chip helps.
    Fatal,
    /// A block's memory has had a parity error.
    Parity,
    /// The PCI block has refused a DMA, of any function.
    BlockedDma,
    RegisterTimeout,
    WrongHostAccess,
    ManagementCpu,
    /// A driver has asked for a reset of the chip.
    ResetRequest,
    Assertion,
    Doorbells,
}

/// A run of bits.
#[derive(Clone, Copy)]
enum Bits {
    /// Blocks that each have a parity bit, and then an interrupt bit.
    Blocks(&'static [&'static str]),
    /// Memories that each have a parity bit.
    Memories(&'static [&'static str]),
    /// So many bits of one name.
    Signals(&'static str, u32),
}
use Bits::*;

const REGISTERS: [&[Bits]; SOURCE_REGISTERS as usize] = [
    &[Signals("GPIO", 32)],
    &[
        Signals("PGLUE configuration", 1),
        Signals("PGLUE FLR", 1),
        Blocks(&["PGLUE"]),
        Signals("PGLUE MCTP", 1),
        Signals("flash", 1),
        Signals("SMBus", 1),
        Signals("main power", 1),
        Signals("software timer", 8),
        Signals("VPD", 16),
    ],
    &[Signals("general attention", 32)],
    &[
        Signals("firmware assertion", 1),
        Signals("general attention 33 or 34", 2),
        Signals("general attention 35", 1),
        Blocks(&["NWS", "NWM"]),
        Signals("MCP CPU", 1),
        Signals("MCP watchdog", 1),
        Signals("MCP M2P", 1),
        Signals("AVS", 1),
        Blocks(&["MSTAT", "MSTAT of the path"]),
        Signals("reserved", 6),
        Blocks(&["NIG", "BMB", "BTB", "BRB", "PRS"]),
    ],
    &[Blocks(&[
        "SRC", "PB1", "PB2", "RPB", "PBF", "QM", "TM", "MCM", "MSDM", "MSEM", "PCM", "PSDM",
        "PSEM", "TCM", "TSDM", "TSEM",
    ])],
    &[Blocks(&[
        "UCM", "USDM", "USEM", "XCM", "XSDM", "XSEM", "YCM", "YSDM", "YSEM", "XYLD", "TMLD",
        "MULD", "YULD", "DORQ", "DBG", "IPC",
    ])],
    &[
        Blocks(&[
            "CCFC", "CDU", "DMAE", "IGU", "ATC", "CAU", "PTU", "PRM", "TCFC", "RDIF", "TDIF",
            "RSS", "MISC", "MISCS",
        ]),
        Memories(&["PCIE"]),
        Signals("PCI core on Vaux", 1),
        Blocks(&["PSWRQ"]),
    ],
    &[
        Blocks(&[
            "PSWRQ2", "PSWWR", "PSWWR2", "PSWRD", "PSWRD2", "PSWHST", "PSWHST2", "GRC", "CPMU",
            "NCSI",
        ]),
        Memories(&[
            "MSEM PRAM",
            "PSEM PRAM",
            "TSEM PRAM",
            "USEM PRAM",
            "XSEM PRAM",
            "YSEM PRAM",
            "PXP MPS",
        ]),
        Signals("expansion ROM", 1),
        Signals("PERST", 2),
    ],
    &[
        Memories(&["MCP memory"]),
        Signals("MCP scratchpad cache", 1),
        Memories(&["MCP UMP", "MCP scratchpad"]),
    ],
];

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// Counted from 0, though the registers' names count from 1.
    pub(crate) register: u32,
    pub(crate) bit: u32,
}

impl Source {
    pub(crate) fn at(chip: Chip, register: u32, bit: u32) -> Self {
        let (name, is_parity) = match (chip, register, bit) {
            (Chip::Bb, 3, 4..=7) => ("CNIG", false),
            _ => look_up(register, bit).unwrap_or(("reserved", false)),
        };
        let kind = match name {
            _ if is_parity => Kind::Parity,
            "PGLUE" => Kind::BlockedDma,
            "GRC" => Kind::RegisterTimeout,
            "PSWHST" => Kind::WrongHostAccess,
            "MCP CPU" => Kind::ManagementCpu,
            "general attention 35" => Kind::ResetRequest,
            "firmware assertion" => Kind::Assertion,
            "DORQ" => Kind::Doorbells,
            _ => Kind::Fatal,
        };
        Self {
            name,
            kind,
            register,
            bit,
        }
    }

    /// Those that are set in `bits` of a register.
    pub(crate) fn all_in(chip: Chip, register: u32, bits: u32) -> impl Iterator<Item = Self> {
        let set = (0..u32::BITS).filter(move |bit| bits & 1 << bit != 0);
        set.map(move |bit| Self::at(chip, register, bit))
    }
}

/// The name of a bit, and whether it is for parity.
fn look_up(register: u32, mut bit: u32) -> Option<(&'static str, bool)> {
    for &run in *REGISTERS.get(register as usize)? {
        let (found, len) = match run {
            Blocks(names) => (
                names
                    .get(bit as usize / 2)
                    .map(|&name| (name, bit % 2 == 0)),
                2 * names.len() as u32,
            ),
            Memories(names) => (
                names.get(bit as usize).map(|&name| (name, true)),
                names.len() as u32,
            ),
            Signals(name, len) => ((bit < len).then_some((name, false)), len),
        };
        if found.is_some() {
            return found;
        }
        bit -= len;
    }
    None
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, bit, .. } = self;
        let prefix = if self.kind == Kind::Parity {
            "parity error in "
        } else {
            ""
        };
        write!(
            f,
            "{prefix}{name} (register {}, bit {bit})",
            self.register + 1
        )
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/sources.rs"]
mod tests;
