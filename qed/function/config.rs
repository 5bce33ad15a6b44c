// SPDX-License-Identifier: GPL-2.0-only

//! What the administrator asks of a load.

use crate::mcp::Personality;

#[derive(Clone, Copy, Default)]
pub(crate) struct Config {
    /// The adapter has the last word, and decides alone if this is `None`.
    pub(crate) personality: Option<Personality>,
    /// Has no effect but on RoCE.
    pub(crate) dcqcn: Option<Dcqcn>,
    /// Whether processes may send doorbell bursts, if the doorbell BAR has room for them.
    pub(crate) doorbell_bursts: bool,
    pub(crate) allowed: Allowed,
}

/// How far the driver may go beyond what is known to work on an adapter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Allowed {
    /// Memory regions with pages of 2 MiB or 1 GiB.
    pub(crate) large_pages: bool,
    /// UD QPs for kernel consumers.
    pub(crate) kernel_ud: bool,
    /// Plain and XRC ones together.
    pub(crate) srqs: u32,
}

impl Allowed {
    pub(crate) const DEFAULT: Self = Self {
        large_pages: true,
        kernel_ud: true,
        // This firmware can crash or stall with more.
        srqs: 32,
    };
}

impl Default for Allowed {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// RoCE congestion control, with at least one of its two roles.
#[derive(Clone, Copy)]
pub(crate) struct Dcqcn {
    /// Answer packets that a switch has marked with a congestion notification packet (CNP).
    pub(crate) notification_point: bool,
    pub(crate) cnp_interval_us: u32,
    pub(crate) cnp_dscp: u8,
    pub(crate) cnp_priority: u8,
    /// Slow a QP down when a CNP comes for it, and speed it up again in steps.
    pub(crate) reaction_point: bool,
    pub(crate) max_rate_mbps: u32,
    pub(crate) increase_mbps: u32,
    pub(crate) hyper_increase_mbps: u32,
    /// A step up follows so many bytes, or so much time.
    pub(crate) increase_bytes: u32,
    pub(crate) increase_interval_us: u32,
    /// The estimate of congestion, alpha, moves by one part in so many.
    pub(crate) alpha_divisor: u32,
    pub(crate) alpha_interval_us: u32,
}
