// SPDX-License-Identifier: GPL-2.0-only

//! The network stack's requests to a port.

use super::{filter::Filter, state::State, Shared};
use kernel::prelude::*;
use knet::{DeviceStats, Mac, RxMode, Upper};

impl knet::Ops for Shared {
    fn open(&self) -> Result {
        self.change(State::open)
    }

    fn stop(&self) {
        self.change(State::close);
    }

    fn set_mac(&self, mac: Mac) -> Result {
        self.change(|state| state.set_mac(mac))
    }

    fn set_mtu(&self, mtu: u32) -> Result {
        self.change(|state| state.set_mtu(mtu.try_into()?))
    }

    fn set_rx_mode(&self, mode: &RxMode<'_>) -> Result {
        let filter = Filter::new(mode.promiscuous, mode.all_multicast, mode.groups());
        self.change(|state| state.set_filter(filter))
    }

    fn add_vlan(&self, id: u16) -> Result {
        self.change(|state| state.add_vlan(id))
    }

    fn remove_vlan(&self, id: u16) {
        self.change(|state| state.remove_vlan(id));
    }

    fn set_uppers(&self, uppers: &[Upper]) -> Result {
        self.change(|state| state.set_uppers(uppers))
    }

    fn device_stats(&self) -> DeviceStats {
        self.host.totals.device_stats()
    }
}
