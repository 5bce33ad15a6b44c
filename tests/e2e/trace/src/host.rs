// SPDX-License-Identifier: GPL-2.0-only

//! The fields that hold host addresses, which differ from boot to boot.
//!
//! Only the page number is masked. Whether there is an address at all, its offset in the page and
//! any flags beside it are still compared; the model checks what it points to.

use std::mem::offset_of;

use anyhow::{Context, Result};
use qed_hsi::common::{
    MAX_NUM_PFS, MAX_TOT_SB_PER_PATH, PROTOCOLID_COMMON, PXP_NUM_ILT_RECORDS_K2,
};
use qed_hsi::init::CoreConnContext;
use qed_hsi::iro::{
    IRO_MSTORM_OVERLAY_BUF_ADDR, IRO_TSTORM_OVERLAY_BUF_ADDR, IRO_USTORM_OVERLAY_BUF_ADDR,
};
use qed_hsi::reg::*;
use qed_hsi::spq::{PfStartRamrodData, COMMON_RAMROD_PF_START};

/// `count` 64-bit fields from `start` on, of which the bits in `page` number a host page.
struct Fields {
    start: u32,
    count: u32,
    page: u64,
}

const fn addresses(start: u32, count: u32) -> Fields {
    Fields {
        start,
        count,
        page: !0xfff,
    }
}

const fn overlays(storm: u32, offset: u32) -> Fields {
    addresses(storm + SEM_FAST_REG_INT_RAM + offset, MAX_NUM_PFS)
}

/// The ends of the searcher's free list. Only the firmware file knows these registers.
const SEARCHER_FIRST_FREE: u32 = 0x23_8500;
const SEARCHER_LAST_FREE: u32 = 0x23_8520;

const REGISTERS: &[Fields] = &[
    Fields {
        start: PSWRQ2_REG_ILT_MEMORY,
        count: PXP_NUM_ILT_RECORDS_K2,
        page: (1 << 52) - 1,
    },
    addresses(CAU_REG_SB_ADDR_MEMORY, MAX_TOT_SB_PER_PATH),
    addresses(IGU_REG_ATTN_MSG_ADDR_L, 1),
    addresses(SEARCHER_FIRST_FREE, 1),
    addresses(SEARCHER_LAST_FREE, 1),
    overlays(TSEM_REG_FAST_MEMORY, IRO_TSTORM_OVERLAY_BUF_ADDR.base),
    overlays(MSEM_REG_FAST_MEMORY, IRO_MSTORM_OVERLAY_BUF_ADDR.base),
    overlays(USEM_REG_FAST_MEMORY, IRO_USTORM_OVERLAY_BUF_ADDR.base),
];

const CONTEXT: &[Fields] = &[addresses(
    offset_of!(CoreConnContext, xstorm_st_context.spq_base_addr) as u32,
    1,
)];

const PF_START: &[Fields] = &[
    addresses(offset_of!(PfStartRamrodData, event_ring_pbl_addr) as u32, 1),
    addresses(
        offset_of!(PfStartRamrodData, consolid_q_pbl_base_addr) as u32,
        1,
    ),
];

/// The word `value` at byte `offset` as text, with the page number of a host address taken out.
fn word(fields: &[Fields], offset: u32, value: u32) -> String {
    let within = |field: &&Fields| offset.wrapping_sub(field.start) < 8 * field.count;
    match fields.iter().find(within) {
        None => format!("{value:x}"),
        // The upper half is all zero whenever the page lies below 4 GiB.
        Some(field) if (offset - field.start) % 8 == 4 => {
            format!("{:x}", value & !((field.page >> 32) as u32))
        }
        Some(_) if value == 0 => "0".into(),
        Some(field) => format!("page+{:x}", value & !(field.page as u32)),
    }
}

/// A line of the trace without its host addresses, unless that leaves nothing to say.
pub fn mask(line: &str) -> Result<Option<String>> {
    let mut parts: Vec<String> = line.split(' ').map(Into::into).collect();
    let number = |index: usize| {
        let part = line.split(' ').nth(index);
        part.and_then(|part| u32::from_str_radix(part, 16).ok())
            .with_context(|| format!("'{line}' is not a line of a trace"))
    };
    match parts[0].as_str() {
        "write" => parts[2] = word(REGISTERS, number(1)?, number(2)?),
        // It repeats the line before.
        "fields" => return Ok(None),
        "context" => {
            parts[3] = word(CONTEXT, number(2)?, number(3)?);
            // The trace leaves out the words of a context that are zero.
            if parts[3] == "0" {
                return Ok(None);
            }
        }
        "ramrod" => {
            let pf_start = [PROTOCOLID_COMMON, COMMON_RAMROD_PF_START].map(u32::from);
            if [number(1)?, number(2)?] == pf_start {
                for ((index, part), offset) in
                    parts.iter_mut().enumerate().skip(4).zip((0..).step_by(4))
                {
                    *part = word(PF_START, offset, number(index)?);
                }
            }
        }
        _ => {}
    }
    Ok(Some(parts.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(line: &str) -> String {
        mask(line).unwrap().unwrap_or_default()
    }

    #[test]
    fn only_page_numbers_are_masked() {
        assert_eq!(masked("write 238520 12345fc0"), "write 238520 page+fc0");
        assert_eq!(masked("write 238524 1"), "write 238524 0");
        assert_eq!(masked("write 238528 12345fc0"), "write 238528 12345fc0");
        assert_eq!(masked("write 1c8008 0"), "write 1c8008 0");
        assert_eq!(masked("context 42f0 80 7000"), "context 42f0 80 page+0");
        assert_eq!(masked("context 42f0 84 1"), "");
        assert_eq!(masked("context 42f0 88 7000"), "context 42f0 88 7000");
        assert_eq!(
            masked("ramrod 8 1 42f0 5000 1 6000 1 7000"),
            "ramrod 8 1 42f0 page+0 0 page+0 0 7000"
        );
        assert_eq!(masked("ramrod 8 5 42f0 5000"), "ramrod 8 5 42f0 5000");
    }

    #[test]
    fn an_ilt_entry_keeps_its_valid_bit() {
        assert_eq!(masked("write 260008 12345"), "write 260008 page+0");
        assert_eq!(masked("write 26000c 100001"), "write 26000c 100000");
        assert_eq!(masked("write 26000c 1"), "write 26000c 0");
    }

    #[test]
    fn a_broken_line_is_an_error() {
        assert!(mask("write 4").is_err());
        assert!(mask("context 1 2 x").is_err());
    }
}
