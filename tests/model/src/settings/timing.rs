// SPDX-License-Identifier: GPL-2.0-only

//! How long the adapter takes over things.

use std::time::Duration;

/// The default is no time at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub ramrod_latency: Duration,
    pub ramrod_jitter: Duration,
    pub destroy_latency: Duration,
    pub flush_latency: Duration,
    pub close_latency: Duration,
    pub time_wait: Duration,
    pub mcp_latency: Duration,
    pub link_delay: Duration,
    pub qm_latency: Duration,
    pub doorbell_drain: Duration,
    pub coalesce: Duration,
    /// The mean time between two harmless attentions or messages, unless it is zero.
    pub noise: Duration,
}

impl Timing {
    /// Short enough for any test, and long enough that no answer is there at once.
    pub fn brisk() -> Self {
        Self {
            ramrod_latency: Duration::from_micros(20),
            ramrod_jitter: Duration::from_micros(30),
            destroy_latency: Duration::from_millis(1),
            mcp_latency: Duration::from_micros(50),
            ..Self::default()
        }
    }

    /// The time that the setting `key` is for.
    pub(super) fn named(&mut self, key: &str) -> Option<&mut Duration> {
        Some(match key {
            "ramrod-latency" => &mut self.ramrod_latency,
            "ramrod-jitter" => &mut self.ramrod_jitter,
            "destroy-latency" => &mut self.destroy_latency,
            "flush-latency" => &mut self.flush_latency,
            "close-latency" => &mut self.close_latency,
            "time-wait" => &mut self.time_wait,
            "mcp-latency" => &mut self.mcp_latency,
            "link-delay" => &mut self.link_delay,
            "qm-latency" => &mut self.qm_latency,
            "doorbell-drain" => &mut self.doorbell_drain,
            "coalesce" => &mut self.coalesce,
            "noise" => &mut self.noise,
            _ => return None,
        })
    }
}
