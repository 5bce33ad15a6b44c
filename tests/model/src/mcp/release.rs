// SPDX-License-Identifier: GPL-2.0-only

//! What differs between releases of the MFW.

use qed_hsi::mfw::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MfwRelease {
    pub version: u32,
    pub features: u32,
    pub message_kinds: u32,
    /// Whether it has resource locks, and lets a driver set the totals.
    pub has_locks: bool,
    /// The version of the load request that it takes.
    pub handshake: u32,
    pub states_bar_size: bool,
    /// The storms need that engine themselves.
    pub grants_last_rss_engine: bool,
    /// Whether it names the function's filter banks, and lists the images in its flash.
    pub answers_queries: bool,
}

impl MfwRelease {
    pub const NEW: Self = Self {
        version: 0x083b_0100,
        features: FW_MB_PARAM_FEATURE_SUPPORT_VLINK
            | FW_MB_PARAM_FEATURE_SUPPORT_EEE
            | FW_MB_PARAM_FEATURE_SUPPORT_FEC_CONTROL,
        message_kinds: MFW_DRV_MSG_MAX,
        has_locks: true,
        handshake: LOAD_REQ_HSI_VERSION,
        states_bar_size: true,
        grants_last_rss_engine: false,
        answers_queries: true,
    };

    pub const OLD: Self = Self {
        version: 0x080e_0600,
        features: 0,
        message_kinds: 16,
        has_locks: false,
        handshake: 1,
        states_bar_size: false,
        grants_last_rss_engine: true,
        answers_queries: false,
    };
}
