// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool`'s requests to a port.

use super::{coalescing, Port, MAX_CHANNELS};
use crate::{
    health::{Text, DUMP_BYTES},
    mcp::{speeds, FIRMWARE_VERSION},
};
use kernel::{fmt, prelude::*};
use knet::{Coalescing, Explanation, Led, Line, Link, LinkChange, MacStats, Medium, Queues};
use qed_hsi::{common::QED_COALESCE_MAX, mfw::EEE_TX_TIMER_USEC};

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
            fec: settings.fec(),
            eee: function.and_then(|function| function.mcp.eee(&settings)),
            line: link.up.then_some(Line {
                speed: link.speed_mbps,
                full_duplex: link.full_duplex,
                fec: link.fec,
                partner: link.partner,
            }),
        }
    }

    fn change_link(&self, change: LinkChange, why: &mut Explanation<'_>) -> Result {
        if let LinkChange::Eee(eee) = change {
            let most = EEE_TX_TIMER_USEC.mask;
            why.require(
                eee.tx_lpi_micros <= most,
                fmt!("EEE's timer can be at most {most} us"),
            )?;
        }
        self.change().0.change_link(|choice| choice.change(change))
    }

    fn renegotiate(&self) -> Result {
        let state = self.change().0;
        let link = state
            .attached
            .as_ref()
            .and_then(|attached| attached.link.as_ref());
        link.map_or(Ok(()), |link| link.renegotiate())
    }

    fn read_module(&self, address: u8, offset: u8, data: &mut [u8]) -> Result {
        self.change()
            .0
            .function()
            .ok_or(ENETDOWN)?
            .mcp
            .read_module(address, offset, data)
    }

    /// Until the administrator chooses, the MFW goes by the flash. qede shows that as on too.
    fn wakes(&self) -> Option<bool> {
        let state = self.state.lock();
        state
            .board
            .can_wake
            .then_some(state.settings.wakes.unwrap_or(true))
    }

    fn set_wakes(&self, wakes: bool) -> Result {
        let state = &mut self.change().0;
        state
            .function()
            .map_or(Ok(()), |it| it.mcp.set_wake(wakes, state.settings.mac))?;
        state.settings.wakes = Some(wakes);
        Ok(())
    }

    fn queues(&self) -> Queues {
        self.state.lock().settings.queues
    }

    fn set_queues(&self, queues: &Queues, why: &mut Explanation<'_>) -> Result {
        let state = &mut self.change().0;
        let shape = |it: &Queues| {
            (
                it.pairs,
                it.classes,
                it.rx_entries,
                it.tx_entries,
                it.aggregates,
                it.xdp,
            )
        };
        if shape(queues) != shape(&state.settings.queues) {
            return state.restart_with(|settings| &mut settings.queues, *queues);
        }
        if state.board.engines > 1 && queues.rss.table != state.settings.queues.rss.table {
            return Err(why.fail(EOPNOTSUPP, fmt!("With two engines, the table is fixed")));
        }
        if let Some(datapath) = state
            .datapath()
            .filter(|_| queues.rss != state.settings.queues.rss)
        {
            datapath.vport.spread(queues)?;
        }
        state.settings.queues = *queues;
        Ok(())
    }

    fn coalescing(&self, channel: u16) -> Coalescing {
        self.state.lock().settings.coalescing(channel)
    }

    fn set_coalescing(
        &self,
        channel: Option<u16>,
        times: Coalescing,
        why: &mut Explanation<'_>,
    ) -> Result {
        let fits = times.rx.max(times.tx) <= QED_COALESCE_MAX;
        why.require(
            fits,
            fmt!("An interrupt can wait at most {QED_COALESCE_MAX} us"),
        )?;
        let state = &mut self.change().0;
        let (mut new, mut has_new_units) = (KVec::new(), false);
        for index in 0..MAX_CHANNELS as u16 {
            let old = state.settings.coalescing(index);
            let own = if channel.is_none_or(|it| it == index) {
                coalescing::rounded(times)
            } else {
                old
            };
            has_new_units |= coalescing::resolutions(own) != coalescing::resolutions(old);
            new.push(own, GFP_KERNEL)?;
        }
        // A status block gets the units of its timers when it is set up.
        if has_new_units {
            return state.restart_with(|settings| &mut settings.coalescing, new);
        }
        for (channel, &times) in state
            .datapath()
            .iter()
            .flat_map(|it| &it.channels)
            .zip(&new)
        {
            channel.set_coalescing(times);
        }
        state.settings.coalescing = new;
        Ok(())
    }

    fn sampling_interval(&self) -> u32 {
        self.host.counters.interval_micros()
    }

    fn set_sampling_interval(&self, micros: u32) {
        self.host.counters.set_interval_micros(micros);
    }

    fn sample(&self) {
        if let Some(attached) = &self.state.lock().attached {
            self.host.counters.sample(&attached.engines);
        }
    }

    /// Each queue's packets come under qede's name, and under a plainer one.
    fn counters(&self, visit: &mut dyn FnMut(fmt::Arguments<'_>, u64)) {
        let (queues, interface) = (self.queues(), &self.host.interface);
        self.host.counters.list(visit);
        visit(fmt!("ptp_skip_txts"), self.host.clock.skipped());
        for (channel, rx) in (0..queues.pairs).zip(interface.rx_counters()) {
            visit(fmt!("rx{channel}_packets"), rx.packets.get());
            for (name, counter) in [
                ("rcv_pkts", &rx.packets),
                ("rx_hw_errors", &rx.checksum_errors),
                ("rx_alloc_errors", &rx.dropped),
                ("rx_ip_frags", &rx.fragments),
                ("xdp_no_pass", &rx.xdp_taken),
            ] {
                visit(fmt!("{channel}: {name}"), counter.get());
            }
            let senders = interface
                .tx_counters()
                .skip(channel.into())
                .step_by(queues.pairs.into());
            let mut packets = 0u64;
            for (class, tx) in (0..queues.classes).zip(senders) {
                packets = packets.wrapping_add(tx.packets.get());
                for (name, counter) in [
                    ("xmit_pkts", &tx.packets),
                    ("stopped_cnt", &tx.stops),
                    ("tx_mem_alloc_err", &tx.dropped),
                ] {
                    visit(fmt!("{channel}_{class}: {name}"), counter.get());
                }
            }
            visit(fmt!("tx{channel}_packets"), packets);
        }
    }

    fn mac_stats(&self) -> MacStats {
        self.host.counters.mac_stats()
    }

    fn self_test(&self, index: usize) -> Result {
        self.run_self_test(index)
    }

    fn set_led(&self, led: Led) -> Result {
        self.change()
            .0
            .function()
            .map_or(Ok(()), |function| function.mcp.set_led(led))
    }

    /// The lines of `devlink health diagnose`.
    fn dump(&self, out: &mut dyn fmt::Write) -> Result {
        let (health, mut text) = (&self.host.health, Text::new(DUMP_BYTES)?);
        let hw = self
            .state
            .lock()
            .function()
            .map(|function| function.hw.clone());
        match hw.map(|hw| hw.describe(&mut text)) {
            Some(Ok(())) => health.describe(&mut text),
            _ => text = health.dump()?,
        }
        let mut lines = text.lines();
        Ok(lines.try_for_each(|(topic, line)| out.write_fmt(fmt!("{topic}: {line}\n")))?)
    }
}
