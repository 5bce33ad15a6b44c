// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool`'s requests to a port.

use super::Shared;
use crate::function::Function;
use kernel::{fmt, prelude::*};
use knet::{Line, Link, Medium, Pause, Queues, Speed};
use qed_hsi::common::{
    FW_ENGINEERING_VERSION, FW_MAJOR_VERSION, FW_MINOR_VERSION, FW_REVISION_VERSION,
};

impl knet::Ethtool for Shared {
    /// The words are qede's. The firmware file is the one for the chip's Storm processors.
    fn versions(&self, driver: &mut dyn fmt::Write, firmware: &mut dyn fmt::Write) -> fmt::Result {
        let (major, minor) = (FW_MAJOR_VERSION, FW_MINOR_VERSION);
        let (revision, build) = (FW_REVISION_VERSION, FW_ENGINEERING_VERSION);
        driver.write_fmt(fmt!(" [storm {major}.{minor}.{revision}.{build}]"))?;
        let [major, minor, revision, build] = self.state.lock().board().mfw_version.to_be_bytes();
        firmware.write_fmt(fmt!("mfw {major}.{minor}.{revision}.{build}"))
    }

    fn link(&self) -> Link {
        let state = self.state.lock();
        let (function, flash) = (state.function(), state.board().link_settings);
        let settings = flash.with(state.settings().link);
        let link = function.map(Function::link).unwrap_or_default();
        Link {
            medium: function.map_or(Medium::Other, |function| function.mcp.medium()),
            supported: flash.advertised(),
            speed: settings.speed(),
            pause: settings.pause(),
            line: link.up.then_some(Line {
                speed: link.speed_mbps,
                full_duplex: link.full_duplex,
            }),
        }
    }

    fn set_speed(&self, speed: Speed) -> Result {
        self.change(|state| state.change_link(|choice| choice.speed = Some(speed)))
    }

    fn set_pause(&self, pause: Pause) -> Result {
        self.change(|state| state.change_link(|choice| choice.pause = Some(pause)))
    }

    fn queues(&self) -> Queues {
        self.state.lock().settings().queues
    }

    fn set_queues(&self, queues: &Queues) -> Result {
        self.change(|state| state.set_queues(queues))
    }

    fn counters(&self, values: &mut [u64]) {
        self.state.lock().sample_counters();
        for (value, total) in values.iter_mut().zip(self.host.totals.get()) {
            *value = total;
        }
    }
}
