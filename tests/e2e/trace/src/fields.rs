// SPDX-License-Identifier: GPL-2.0-only

//! A ramrod's data, field by field, without what differs from run to run.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use qed_hsi::rdma::RDMA_REGISTER_TID_RAMROD_DATA_PAGE_SIZE_LOG as PAGE_SIZE;

/// Of these only zero is told from the rest. The model checks what the addresses point to, and
/// handles are the driver's own affair.
const ARBITRARY: &[&str] = &[
    "addr",
    "async_eqe_output_buf",
    "bd_base",
    "cqe_pbl_addr",
    "irq_pbl_addr",
    "orq_pbl_addr",
    "output_params_addr",
    "pbl_addr",
    "pbl_base",
    "pbl_base_addr",
    "pkt_hdr_addr",
    "producers_addr",
    "rq_pbl_addr",
    "shared_queue_addr",
    "sq_pbl_addr",
    "syn_phy_addr_lo",
    "va",
    // Handles.
    "cq_handle",
    "handle_for_async",
    "qp_handle_for_async",
    "qp_handle_for_cqe",
    // The model checks that it is free, or in use.
    "itid",
    // Random, or made of what is.
    "flow_label",
    "initial_psn",
    "local_port",
    "remote_port",
    "rss_key",
    "udp_src_port",
];

/// The fields that are not zero, by their paths.
pub type Fields = BTreeMap<String, String>;

/// Reads a layout as `{:x?}` shows it, and gives its name and its fields.
pub fn parse(text: &str) -> Result<(&str, Fields)> {
    let name = text.split(' ').next().unwrap_or_default();
    let (mut rest, mut fields) = (text, Fields::new());
    take_value(&mut rest, "", &mut fields).with_context(|| format!("'{text}' is no layout"))?;
    if name == "RdmaRegisterTidRamrodData" {
        // The largest page size that fits depends on where the pages happen to lie.
        if let Some(flags) = fields.get_mut("flags") {
            let others = u16::from_str_radix(flags, 16)? & !PAGE_SIZE.val(u16::MAX);
            *flags = format!("{others:x}");
        }
    }
    for (_, value) in fields
        .iter_mut()
        .filter(|(path, _)| path.ends_with("cq_cid"))
    {
        // Which CQ of the function it is depends on those before it. The model sees a wrong one.
        *value = format!("{:x}", u32::from_str_radix(value, 16)? & !0xffff);
    }
    // That bit is of the CQ's id too, and has a rule in the model.
    fields.retain(|path, value| value != "0" && path != "toggle_bit");
    Ok((name.trim_end_matches("RamrodData"), fields))
}

/// Takes a structure, an array or a number off `rest`.
fn take_value(rest: &mut &str, path: &str, fields: &mut Fields) -> Option<()> {
    let end = rest.find(['{', '[', ',', '}', ']']).unwrap_or(rest.len());
    let close = match rest[end..].chars().next() {
        Some('{') => '}',
        Some('[') => ']',
        _ => {
            let number = rest[..end]
                .trim_end_matches([' ', ')'])
                .rsplit('(')
                .next()?;
            record(path, number, fields);
            *rest = &rest[end..];
            return Some(());
        }
    };
    *rest = &rest[end + 1..];
    for index in 0.. {
        *rest = rest.trim_start_matches([',', ' ']);
        if let Some(after) = rest.strip_prefix(close) {
            *rest = after;
            break;
        }
        let member = if close == '}' {
            let (name, value) = rest.split_once(": ")?;
            *rest = value;
            format!("{path}.{name}")
        } else {
            rest.find(close)?;
            format!("{path}[{index}]")
        };
        take_value(rest, &member, fields)?;
    }
    Some(())
}

fn record(path: &str, number: &str, fields: &mut Fields) {
    let name = path.rsplit('.').next().unwrap_or_default();
    let is_arbitrary = ARBITRARY.contains(&name.split('[').next().unwrap_or_default());
    if number != "0" {
        let value = if is_arbitrary { "set" } else { number };
        fields.insert(path.trim_start_matches('.').into(), value.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_is_flattened_and_masked() {
        let text = "XRamrodData { a: U16(1f), b: 0, c: [Y { va: U64(7000) }, Y { va: U64(0) }], \
                    d: [0, 2], e: Z { f: 3 } }";
        let (name, fields) = parse(text).unwrap();
        let lines: Vec<_> = fields.iter().map(|(k, v)| format!("{k}={v}")).collect();
        assert_eq!(name, "X");
        assert_eq!(lines, ["a=1f", "c[0].va=set", "d[1]=2", "e.f=3"]);
    }

    #[test]
    fn a_cut_layout_is_an_error() {
        for text in ["X { a: 1", "X { a: [1, 2", "X { a }"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
