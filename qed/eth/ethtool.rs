// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool`'s requests to a port.

use super::Shared;
use kernel::{fmt, prelude::*};
use knet::{Line, Link, Pause, Queues, Speed};

impl knet::Ethtool for Shared {
    fn firmware_version(&self, text: &mut dyn fmt::Write) -> fmt::Result {
        let Some(version) = self.state.lock().function().map(|f| f.info.mfw_version) else {
            return Ok(());
        };
        let [major, minor, revision, build] = version.to_be_bytes();
        text.write_fmt(fmt!("mfw {major}.{minor}.{revision}.{build}"))
    }

    fn link(&self) -> Option<Link> {
        let state = self.state.lock();
        let function = state.function()?;
        let (flash, link) = (function.info.link_settings, function.link());
        let settings = flash.with(state.settings().link);
        Some(Link {
            medium: function.mcp.medium(),
            supported: flash.advertised(),
            speed: settings.speed(),
            pause: settings.pause(),
            line: link.up.then_some(Line {
                speed: link.speed_mbps,
                full_duplex: link.full_duplex,
            }),
        })
    }

    fn set_speed(&self, speed: Speed) -> Result {
        let mut state = self.state.lock();
        state.change_link(|choice| choice.speed = Some(speed))
    }

    fn set_pause(&self, pause: Pause) -> Result {
        let mut state = self.state.lock();
        state.change_link(|choice| choice.pause = Some(pause))
    }

    fn queues(&self) -> Queues {
        self.state.lock().settings().queues
    }

    fn set_queues(&self, queues: &Queues) -> Result {
        self.state.lock().set_queues(queues)
    }

    fn counters(&self, values: &mut [u64]) {
        self.state.lock().read_counters(values);
    }
}
