// SPDX-License-Identifier: GPL-2.0-only

//! The kinds of message from the MFW to a driver.

/// In the order of their numbers.
const NAMES: [&str; 27] = [
    "link",
    "flr-ack-failed",
    "vf-disabled",
    "lldp",
    "dcbx-remote",
    "dcbx",
    "recovery",
    "bandwidth",
    "s-tag",
    "lan-stats",
    "fcoe-stats",
    "iscsi-stats",
    "rdma-stats",
    "fan-failure",
    "transceiver",
    "critical-error",
    "eee",
    "tlv-request",
    "oem-config",
    "lldp-tlvs",
    "idc",
    "tx-fault",
    "rx-loss",
    "fcoe-capabilities",
    "link-dump",
    "idle-check",
    "dcbx-applied",
];
/// The C driver takes the last for proof that its function is an FCoE one.
const HARMFUL: [&str; 4] = ["recovery", "fan-failure", "critical-error", "fcoe-stats"];

pub fn named() -> Vec<(&'static str, u32)> {
    NAMES.into_iter().zip(0..).collect()
}

/// Those after which a driver goes on as before.
pub fn harmless() -> Vec<u32> {
    let kinds = named()
        .into_iter()
        .filter(|(name, _)| !HARMFUL.contains(name));
    kinds.map(|(_, kind)| kind).collect()
}
