// SPDX-License-Identifier: GPL-2.0-only

//! The network stack's requests to a port.

use super::{filter::Filter, state::State, steering::MAX_ADDRESSES, Port};
use kernel::prelude::*;
use knet::{DeviceStats, Mac, RxMode, Topic, UdpTunnel, Upper};

impl knet::Ops for Port {
    fn open(&self) -> Result {
        let State {
            attached, settings, ..
        } = &mut *self.change().0;
        attached
            .iter_mut()
            .try_for_each(|it| it.open(&self.host, settings))?;
        settings.up = true;
        Ok(())
    }

    fn stop(&self) {
        let state = &mut self.change().0;
        state.settings.up = false;
        if let Some(attached) = &mut state.attached {
            attached.close();
        }
    }

    fn set_mac(&self, mac: Mac) -> Result {
        let state = &mut self.change().0;
        let steering = state
            .function()
            .map(|function| function.filters.add(mac))
            .transpose()?;
        let old = core::mem::replace(&mut state.settings.mac, mac);
        state
            .apply_filters(false)
            .inspect_err(|_| state.settings.mac = old)?;
        if let Some((attached, steering)) = state.attached.as_mut().zip(steering) {
            attached._steering = steering;
            // This only informs the MFW, and an old one refuses it.
            let _ = attached.engines.lead.mcp.report_mac(mac);
        }
        Ok(())
    }

    fn set_mtu(&self, mtu: u32) -> Result {
        let (state, mtu) = (&mut self.change().0, mtu.try_into()?);
        state.restart_with(|settings| &mut settings.mtu, mtu)?;
        // This only informs the MFW, and an old one refuses it.
        let _ = state
            .function()
            .map(|function| function.mcp.report_mtu(mtu));
        Ok(())
    }

    fn set_rx_mode(&self, mode: &RxMode<'_>) -> Result {
        let filter = Filter::new(mode.promiscuous, mode.all_multicast, mode.groups());
        let state = &mut self.change().0;
        let mut unicast = KVec::new();
        mode.unicast()
            .try_for_each(|mac| unicast.push(mac, GFP_KERNEL))?;
        state.settings.unicast = unicast;
        let old = core::mem::replace(&mut state.settings.filter, filter);
        state
            .apply_filters(filter != old)
            .inspect_err(|_| state.settings.filter = old)
    }

    fn add_vlan(&self, id: u16) -> Result {
        let outcome = self
            .change()
            .0
            .change_vlans(|vlans, vport| vlans.add(id, vport));
        outcome.inspect_err(|_| self.remove_vlan(id))
    }

    fn remove_vlan(&self, id: u16) {
        // The stack could not act on a failure, which has been logged if it was a ramrod's.
        let _ = self
            .change()
            .0
            .change_vlans(|vlans, vport| vlans.remove(id, vport));
    }

    fn set_uppers(&self, uppers: &[Upper]) -> Result {
        let state = &mut *self.change().0;
        state.settings.uppers.update(uppers, |upper| {
            if state.board.has_roce {
                let (name, [a, b, c, d, e, f]) = (upper.name(), upper.mac);
                kbase::ratelimited!(self.host.interface.warn(
                    Topic::Driver,
                    fmt!(
                        "RDMA works on only {MAX_ADDRESSES} further MAC addresses, and so not on \
                         {a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x} of {}",
                        name
                    )
                ));
            }
        })?;
        (state.attached.as_deref_mut()).map_or(Ok(()), |it| {
            it.uppers.update(&it.engines.lead, &state.settings.uppers)
        })
    }

    fn set_tunnel_port(&self, tunnel: UdpTunnel, port: u16) -> Result {
        let state = &mut self.change().0;
        state
            .attached
            .iter()
            .try_for_each(|it| it.set_tunnel_port(tunnel, port))?;
        let [vxlan, geneve] = &mut state.settings.tunnel_ports;
        *match tunnel {
            UdpTunnel::Vxlan => vxlan,
            UdpTunnel::Geneve => geneve,
        } = port;
        Ok(())
    }

    fn device_stats(&self) -> DeviceStats {
        self.host.counters.device_stats()
    }
}
