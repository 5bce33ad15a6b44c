// SPDX-License-Identifier: GPL-2.0-only

//! The network stack's requests to a port.

use super::{filter::Filter, Shared};
use kernel::prelude::*;
use knet::{Mac, RxMode};

impl knet::Ops for Shared {
    fn open(&self) -> Result {
        self.state.lock().open()
    }

    fn stop(&self) {
        self.state.lock().close();
    }

    fn set_mac(&self, mac: Mac) -> Result {
        self.state.lock().set_mac(mac)?;
        self.watchers.for_each(|watcher| watcher.mac_changed(mac));
        Ok(())
    }

    fn set_mtu(&self, mtu: u32) -> Result {
        self.state.lock().set_mtu(mtu.try_into()?)?;
        self.watchers.for_each(|watcher| watcher.mtu_changed(mtu));
        Ok(())
    }

    fn set_rx_mode(&self, mode: &RxMode<'_>) -> Result {
        let filter = Filter::new(mode.promiscuous, mode.all_multicast, mode.groups());
        let mut stacked = KVec::new();
        for mac in mode.unicast() {
            stacked.push(mac, GFP_KERNEL)?;
        }
        let mut state = self.state.lock();
        state.set_filter(filter)?;
        state.set_stacked(stacked)
    }

    fn add_vlan(&self, id: u16) -> Result {
        self.state.lock().add_vlan(id)
    }

    fn remove_vlan(&self, id: u16) {
        self.state.lock().remove_vlan(id);
    }
}
