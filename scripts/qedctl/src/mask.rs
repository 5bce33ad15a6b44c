// SPDX-License-Identifier: GPL-2.0-only

//! Leaves addresses and serial numbers out of a report.

use std::net::{IpAddr, SocketAddr};

const MASK: &str = "XXX";
/// The rest of a line after one of these is masked. Vendors keep addresses in fields of their own.
const LABELS: [&str; 3] = ["serial number", "serial_number", "vendor specific:"];
/// A version may look like an IPv4 address. One of these comes before it on its line.
const BEFORE_VERSIONS: [&str; 3] = ["version", "firmware", "fw"];

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A MAC address or a GUID, also as a part of a name that udev has made from one.
fn is_hardware_address(word: &str) -> bool {
    let has_groups = |count: usize, digits: usize| {
        let mut groups = word.split([':', '-']);
        groups.clone().count() == count
            && groups.all(|group| group.len() == digits && is_hex(group))
    };
    let in_name = |prefix| {
        word.strip_prefix(prefix)
            .and_then(|rest: &str| rest.get(..12))
            .is_some_and(is_hex)
    };
    has_groups(6, 2)
        || has_groups(8, 2)
        || has_groups(4, 4)
        || ["enx", "rocex", "iwx"].into_iter().any(in_name)
}

pub fn line(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let labels = LABELS
        .iter()
        .filter_map(|label| Some(lower.find(label)? + label.len()));
    let (text, rest) = line.split_at(labels.min().unwrap_or(line.len()));
    let versions_from = BEFORE_VERSIONS
        .iter()
        .filter_map(|word| lower.find(word))
        .min();

    let (mut masked, mut at) = (String::new(), 0);
    let ends_word = |c: char| !(c.is_ascii_alphanumeric() || ":.-".contains(c));
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let may_be_version = versions_from.is_some_and(|from| from <= at) && !word.contains(':');
        let is_ip = word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok();
        match is_hardware_address(word) || is_ip && !may_be_version {
            true => masked.extend([MASK, &piece[word.len()..]]),
            false => masked.push_str(piece),
        }
        at += piece.len();
    }
    if !rest.is_empty() {
        masked.extend([" ", MASK]);
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_and_serial_numbers_are_masked() {
        for (text, masked) in [
            (
                "rping -a 192.0.2.1 -p 7: failed",
                "rping -a XXX -p 7: failed",
            ),
            (
                "to 192.0.2.1:4420, [2001:db8::1]:4420.",
                "to XXX, [XXX]:4420.",
            ),
            (
                "GID[  1]:\t::ffff:192.0.2.1, RoCE v2",
                "GID[  1]:\tXXX, RoCE v2",
            ),
            ("fe80:0000:0000:0000:0200:5eff:fe00:5301", "XXX"),
            ("node_guid:\t0200:5eff:fe00:5301", "node_guid:\tXXX"),
            ("MAC=00:00:5E:00:53:01 é", "MAC=XXX é"),
            ("enx00005e005301.5: up", "XXX: up"),
            ("[SN] Serial number: RFE1734K", "[SN] Serial number XXX"),
            ("  board.serial_number A B", "  board.serial_number XXX"),
        ] {
            assert_eq!(line(text), masked);
        }
    }

    #[test]
    fn versions_and_pci_addresses_stay() {
        for text in [
            "qed_rs 0000:03:00.0: version 0.1.0 on a QL41000, management firmware 8.55.27.0",
            "mfw-version=8.55.27.0",
            "fw.app 8.59.1.0",
            "ramrods: 12 ms ago: CREATE_QP on cid 0x1e: code 0",
        ] {
            assert_eq!(line(text), text);
        }
    }
}
