// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's vport: the switch port to which queues and filters belong.

use super::{filter::Filter, rx, NetdevSettings};
use crate::{
    function::{Engines, Function},
    spq::{
        commands::{mac_words, FILTERS_UPDATE, VPORT_START, VPORT_STOP, VPORT_UPDATE},
        Teardown,
    },
};
use core::num::NonZero;
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use knet::{Mac, Queues};
use qed_hsi::eth::*;
use zerocopy::FromZeros;

const MAX_BUFFERS_PER_COMPLETION: u8 = 16;

/// The vport on one engine.
pub(super) struct Part {
    /// The engine's number for the function's first vport, which is also that of its counters.
    pub(super) id: u8,
    pub(super) function: Arc<Function>,
    _started: Teardown<VportStopRamrodData>,
}

/// A started vport on each of the function's engines. Its queues must be stopped before it is
/// dropped.
pub(super) struct Vport {
    parts: KVec<Part>,
    /// How many VLANs can have a filter. The firmware may turn out to have fewer.
    vlan_filters: Atomic<usize>,
    mac_filters: usize,
    /// The unicast addresses that have a filter, the port's own first.
    macs: KVec<Mac>,
    /// Whether there are more.
    lacks_mac_filters: bool,
}

/// The firmware joins segments of at least half the MTU, each in a buffer of its own.
fn aggregation(mtu: u16) -> EthVportTpaParam {
    EthVportTpaParam {
        tpa_ipv4_en_flg: 1,
        tpa_ipv6_en_flg: 1,
        tpa_pkt_split_flg: 1,
        tpa_gro_consistent_flg: 1,
        tpa_max_aggs_num: ETH_TPA_MAX_AGGS_NUM as u8,
        tpa_max_size: u16::MAX.into(),
        tpa_min_size_to_start: (mtu / 2).into(),
        tpa_min_size_to_cont: (mtu / 2).into(),
        ..Default::default()
    }
}

impl Part {
    fn start(function: &Arc<Function>, settings: &NetdevSettings, has_clock: bool) -> Result<Self> {
        let id = function.info.resources.vports.absolute(0)?.try_into()?;
        let mut data = VportStartRamrodData::new_zeroed();
        data.vport_id = id;
        data.sw_fid = function.hw.id.pf;
        data.mtu = settings.mtu.into();
        data.drop_ttl0_en = 1;
        data.inner_vlan_removal_en = 1;
        data.untagged = 1;
        data.handle_ptp_pkts = has_clock.into();
        data.rx_mode.state = (ETH_VPORT_RX_MODE_UCAST_DROP_ALL.flag(true)
            | ETH_VPORT_RX_MODE_MCAST_DROP_ALL.flag(true))
        .into();
        if rx::aggregates(settings) {
            data.tpa_param = aggregation(settings.mtu);
        }
        data.tpa_param.max_buff_num = MAX_BUFFERS_PER_COMPLETION;
        function.spq.run(VPORT_START, function.spq.cid, &data)?;
        let stop = VportStopRamrodData {
            vport_id: id,
            ..Default::default()
        };
        Ok(Self {
            id,
            function: function.clone(),
            _started: function.spq.on_drop(VPORT_STOP, function.spq.cid, stop, ()),
        })
    }

    /// The engine's number for the function's queue `index` there.
    pub(super) fn zone(&self, index: u16) -> Result<u16> {
        Ok(self
            .function
            .info
            .resources
            .l2_queues
            .absolute(index.into())?
            .try_into()?)
    }

    fn update(&self) -> VportUpdateRamrodData {
        let mut data = VportUpdateRamrodData::new_zeroed();
        data.common.vport_id = self.id;
        data
    }

    /// Does each of `actions` to `filter`. Says whether there was room.
    fn change_filter(&self, filter: EthFilterCmd, actions: &[u8]) -> Result<bool> {
        let mut data = VportFilterUpdateRamrodData::new_zeroed();
        for (command, &action) in data.filter_cmds.iter_mut().zip(actions) {
            *command = EthFilterCmd {
                vport_id: self.id,
                action,
                ..filter
            };
        }
        data.filter_cmd_hdr.rx = 1;
        data.filter_cmd_hdr.tx = 1;
        data.filter_cmd_hdr.cmd_cnt = actions.len().try_into()?;
        let Function { hw, spq, .. } = &*self.function;
        match spq.call(FILTERS_UPDATE, spq.cid, &data)? {
            ETH_FILTERS_MAC_ADD_FAIL_FULL | ETH_FILTERS_VLAN_ADD_FAIL_FULL => Ok(false),
            // With any of these, the filters are as they should be.
            ETH_OK
            | ETH_FILTERS_MAC_ADD_FAIL_DUP_MTT2
            | ETH_FILTERS_MAC_ADD_FAIL_DUP_STT2
            | ETH_FILTERS_MAC_DEL_FAIL_NOF
            | ETH_FILTERS_VLAN_ADD_FAIL_DUP
            | ETH_FILTERS_VLAN_DEL_FAIL_NOF => Ok(true),
            code => {
                kbase::dev_err_ratelimited!(
                    hw.dev(),
                    "ramrod FILTERS_UPDATE failed with code {code}\n"
                );
                Err(EIO)
            }
        }
    }
}

fn set_activity(data: &mut VportUpdateRamrodData, active: bool) {
    let common = &mut data.common;
    (common.update_rx_active_flg, common.rx_active_flg) = (1, active.into());
    (common.update_tx_active_flg, common.tx_active_flg) = (1, active.into());
}

impl Vport {
    /// Starts the vport, which passes nothing until it is activated.
    pub(super) fn start(engines: &Engines, settings: &NetdevSettings) -> Result<Self> {
        let mut parts = KVec::with_capacity(engines.count().into(), GFP_KERNEL)?;
        for function in engines.iter() {
            parts.push(
                Part::start(function, settings, engines.has_clock)?,
                GFP_KERNEL,
            )?;
        }
        let info = &engines.lead.info;
        // The function has as many filters for addresses as for VLANs.
        let own = |for_each_vf: u32| {
            (info.resources.vlan_filters as usize)
                .saturating_sub(info.vfs.len() * for_each_vf as usize)
        };
        Ok(Self {
            parts,
            vlan_filters: Atomic::new(own(QED_ETH_VF_NUM_VLAN_FILTERS)),
            mac_filters: own(QED_ETH_VF_NUM_MAC_FILTERS),
            macs: KVec::new(),
            lacks_mac_filters: false,
        })
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter()
    }

    /// The engine that has a channel, and its number there. The engines take them in turn.
    pub(super) fn owner_of(&self, channel: u16) -> Result<(&Part, u16)> {
        let engines = NonZero::new(self.parts.len() as u16).ok_or(EINVAL)?;
        let part = self.parts.get(usize::from(channel % engines));
        Ok((part.ok_or(EINVAL)?, channel / engines))
    }

    fn update(&self, fill: impl Fn(&Part, &mut VportUpdateRamrodData) -> Result) -> Result {
        self.parts().try_for_each(|part| {
            let mut data = part.update();
            fill(part, &mut data)?;
            part.function
                .spq
                .run(VPORT_UPDATE, part.function.spq.cid, &data)
        })
    }

    pub(super) fn activate(&self) -> Result {
        self.update(|part, data| {
            set_activity(data, true);
            if part.function.info.inter_pf_switch {
                data.common.update_tx_switching_en_flg = 1;
                data.common.tx_switching_en = 1;
            }
            Ok(())
        })
    }

    pub(super) fn deactivate(&self) {
        for part in self.parts() {
            let (spq, mut data) = (&part.function.spq, part.update());
            set_activity(&mut data, false);
            spq.teardown(VPORT_UPDATE, spq.cid, &data);
        }
    }

    /// Sets RSS up if each engine has several queues. The port picks the engine, which then has only
    /// the entries of the table that name its own queues.
    pub(super) fn spread(&self, queues: &Queues) -> Result {
        let (engines, [udp_v4, udp_v6]) = (self.parts.len(), queues.rss.udp_ports);
        if usize::from(queues.pairs) <= engines {
            return Ok(());
        }
        self.update(|part, data| {
            data.common.update_rss_flg = 1;
            let rss = &mut data.rss_config;
            rss.rss_id = part
                .function
                .info
                .resources
                .rss_engines
                .absolute(0)?
                .try_into()?;
            rss.rss_mode = ETH_VPORT_RSS_MODE_REGULAR;
            rss.update_rss_capabilities = 1;
            rss.capabilities = (ETH_VPORT_RSS_CONFIG_IPV4_CAPABILITY.flag(true)
                | ETH_VPORT_RSS_CONFIG_IPV6_CAPABILITY.flag(true)
                | ETH_VPORT_RSS_CONFIG_IPV4_TCP_CAPABILITY.flag(true)
                | ETH_VPORT_RSS_CONFIG_IPV6_TCP_CAPABILITY.flag(true)
                | ETH_VPORT_RSS_CONFIG_IPV4_UDP_CAPABILITY.flag(udp_v4)
                | ETH_VPORT_RSS_CONFIG_IPV6_UDP_CAPABILITY.flag(udp_v6))
            .into();
            rss.update_rss_key = 1;
            rss.rss_key = zerocopy::transmute!(queues.rss.key);
            rss.update_rss_ind_table = 1;
            let len = queues.rss.table.len().checked_div(engines).ok_or(EINVAL)?;
            rss.tbl_size = len.checked_ilog2().ok_or(EINVAL)?.try_into()?;
            let owners = queues
                .rss
                .table
                .iter()
                .filter_map(|&queue| self.owner_of(queue).ok());
            let mut own = owners
                .filter(|(owner, _)| core::ptr::eq(*owner, part))
                .cycle();
            for entry in rss.indirection_table.iter_mut().take(len) {
                entry.set(part.zone(own.next().map_or(0, |(_, index)| index))?);
            }
            Ok(())
        })
    }

    fn change_filter(&self, filter: EthFilterCmd, actions: &[u8]) -> Result<bool> {
        self.parts().try_fold(true, |had_room, part| {
            Ok(part.change_filter(filter, actions)? && had_room)
        })
    }

    fn change_mac(&self, mac: Mac, actions: &[u8]) -> Result<bool> {
        let [mac_msb, mac_mid, mac_lsb] = mac_words(mac);
        let filter = EthFilterCmd {
            r#type: ETH_FILTER_TYPE_MAC,
            mac_msb,
            mac_mid,
            mac_lsb,
            ..Default::default()
        };
        self.change_filter(filter, actions)
    }

    /// Gives filters to the port's `own` address and, as far as they last, to the `others`. Says
    /// whether that has changed if any is left without, so that [`Self::set_filter`] is due.
    pub(super) fn set_macs(&mut self, own: Mac, others: &[Mac]) -> Result<bool> {
        self.macs
            .reserve(others.len().min(self.mac_filters) + 1, GFP_KERNEL)?;
        let mut lacks = false;
        if self.macs.first() != Some(&own) {
            lacks =
                !self.change_mac(own, &[ETH_FILTER_ACTION_REMOVE_ALL, ETH_FILTER_ACTION_ADD])?;
            self.macs.clear();
            if !lacks {
                self.macs.push(own, GFP_KERNEL)?;
            }
        }
        while let Some(index) = self
            .macs
            .iter()
            .position(|mac| *mac != own && !others.contains(mac))
        {
            let mac = self.macs.remove(index)?;
            self.change_mac(mac, &[ETH_FILTER_ACTION_REMOVE])?;
        }
        for &mac in others {
            if lacks || self.macs.contains(&mac) {
                continue;
            }
            lacks = self.macs.len() >= self.mac_filters
                || !self.change_mac(mac, &[ETH_FILTER_ACTION_ADD])?;
            if !lacks {
                self.macs.push(mac, GFP_KERNEL)?;
            }
        }
        Ok(core::mem::replace(&mut self.lacks_mac_filters, lacks) != lacks)
    }

    /// How many VLANs can have a filter.
    pub(super) fn vlan_filters(&self) -> usize {
        self.vlan_filters.load(Relaxed)
    }

    /// Gives a VLAN the filter after the first `others`. If the firmware has none, those are all.
    pub(super) fn add_vlan(&self, id: u16, others: usize) -> Result {
        if others < self.vlan_filters() && !self.change_vlan(id, ETH_FILTER_ACTION_ADD)? {
            self.vlan_filters.store(others, Relaxed);
        }
        Ok(())
    }

    pub(super) fn remove_vlan(&self, id: u16) -> Result {
        self.change_vlan(id, ETH_FILTER_ACTION_REMOVE).map(drop)
    }

    fn change_vlan(&self, id: u16, action: u8) -> Result<bool> {
        let filter = EthFilterCmd {
            r#type: ETH_FILTER_TYPE_VLAN,
            vlan_id: id.into(),
            ..Default::default()
        };
        self.change_filter(filter, &[action])
    }

    pub(super) fn set_filter(&self, filter: &Filter, any_vlan: bool) -> Result {
        let any_vlan = filter.promiscuous || any_vlan;
        let mut filter = *filter;
        filter.promiscuous |= self.lacks_mac_filters;
        self.update(|_, data| {
            data.common.update_accept_any_vlan_flg = 1;
            data.common.accept_any_vlan = any_vlan.into();
            data.common.update_rx_mode_flg = 1;
            data.rx_mode.state = filter.rx_mode().into();
            data.common.update_tx_mode_flg = 1;
            data.tx_mode.state = filter.tx_mode().into();
            data.common.update_approx_mcast_flg = 1;
            data.approx_mcast.bins = filter.bins.map(Into::into);
            Ok(())
        })
    }
}
