// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool`'s requests to a port.

use super::Port;
use crate::mcp::{speeds, FIRMWARE_VERSION};
use kernel::{fmt, prelude::*};
use knet::{Line, Link, Medium, Pause, Queues, Speed};

impl knet::Ethtool for Port {
    /// The words are qede's. The firmware file is the one for the chip's Storm processors.
    fn versions(&self, driver: &mut dyn fmt::Write, firmware: &mut dyn fmt::Write) -> fmt::Result {
        driver.write_fmt(fmt!(" [storm {}]", FIRMWARE_VERSION))?;
        firmware.write_fmt(fmt!("mfw {}", self.state.lock().board.mfw_version))
    }

    fn link(&self) -> Link {
        let state = self.state.lock();
        let (function, flash) = (state.function(), state.board.link_settings);
        let settings = flash.with(state.settings.link);
        let link = function.map(|it| it.monitor.link()).unwrap_or_default();
        Link {
            medium: function.map_or(Medium::Other, |function| function.mcp.medium()),
            supported: speeds::advertised(&flash.phy),
            speed: speeds::speed(&settings.phy),
            pause: speeds::pause(&settings.phy),
            line: link.up.then_some(Line {
                speed: link.speed_mbps,
                full_duplex: link.full_duplex,
            }),
        }
    }

    fn set_speed(&self, speed: Speed) -> Result {
        self.change()
            .0
            .change_link(|choice| choice.speed = Some(speed))
    }

    fn set_pause(&self, pause: Pause) -> Result {
        self.change()
            .0
            .change_link(|choice| choice.pause = Some(pause))
    }

    fn queues(&self) -> Queues {
        self.state.lock().settings.queues
    }

    fn set_queues(&self, queues: &Queues) -> Result {
        let state = &mut self.change().0;
        let shape = |queues: &Queues| (queues.pairs, queues.rx_entries, queues.tx_entries);
        if shape(queues) != shape(&state.settings.queues) {
            return state.restart_with(|settings| &mut settings.queues, *queues);
        }
        state.vport().map_or(Ok(()), |vport| vport.spread(queues))?;
        state.settings.queues = *queues;
        Ok(())
    }

    fn counters(&self, values: &mut [u64]) {
        self.state
            .lock()
            .function()
            .inspect(|function| self.host.counters.sample(function));
        for (value, total) in values.iter_mut().zip(self.host.counters.get()) {
            *value = total;
        }
    }
}
