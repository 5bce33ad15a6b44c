// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's vport: the switch port to which queues and filters belong.

use super::filter::Filter;
use crate::{
    function::Function,
    spq::{
        commands::{mac_words, FILTERS_UPDATE, VPORT_START, VPORT_STOP, VPORT_UPDATE},
        Command, Data, Teardown,
    },
};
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

/// A started vport. Its queues must be stopped before it is dropped.
pub(super) struct Vport {
    /// The engine's number for the function's first vport, which is also that of its counters.
    pub(super) id: u8,
    /// How many VLANs can have a filter. The firmware may turn out to have fewer.
    vlan_filters: Atomic<usize>,
    pub(super) function: Arc<Function>,
    _started: Teardown<VportStopRamrodData>,
}

impl Vport {
    /// Starts the vport, which passes nothing until it is activated.
    pub(super) fn start(function: &Arc<Function>, mtu: u16) -> Result<Self> {
        let id = function.info.resources.vports.absolute(0)?.try_into()?;
        let mut data = VportStartRamrodData::new_zeroed();
        data.vport_id = id;
        data.sw_fid = function.hw.id.pf;
        data.mtu = mtu.into();
        data.drop_ttl0_en = 1;
        data.inner_vlan_removal_en = 1;
        data.untagged = 1;
        data.rx_mode.state = (ETH_VPORT_RX_MODE_UCAST_DROP_ALL.flag(true)
            | ETH_VPORT_RX_MODE_MCAST_DROP_ALL.flag(true))
        .into();
        data.tpa_param.max_buff_num = MAX_BUFFERS_PER_COMPLETION;
        function.spq.run(VPORT_START, function.spq.cid, &data)?;
        let stop = VportStopRamrodData {
            vport_id: id,
            ..Default::default()
        };
        let for_vfs = function.info.vfs.len() * QED_ETH_VF_NUM_VLAN_FILTERS as usize;
        Ok(Self {
            id,
            vlan_filters: Atomic::new(
                (function.info.resources.vlan_filters as usize).saturating_sub(for_vfs),
            ),
            function: function.clone(),
            _started: function.spq.on_drop(VPORT_STOP, function.spq.cid, stop, ()),
        })
    }

    fn run<T: Data>(&self, command: &Command<T>, data: &T) -> Result {
        self.function.spq.run(command, self.function.spq.cid, data)
    }

    fn update(&self) -> VportUpdateRamrodData {
        let mut data = VportUpdateRamrodData::new_zeroed();
        data.common.vport_id = self.id;
        data
    }

    fn activity(&self, active: bool) -> VportUpdateRamrodData {
        let mut data = self.update();
        data.common.update_rx_active_flg = 1;
        data.common.rx_active_flg = active.into();
        data.common.update_tx_active_flg = 1;
        data.common.tx_active_flg = active.into();
        data
    }

    pub(super) fn activate(&self) -> Result {
        let mut data = self.activity(true);
        if self.function.info.inter_pf_switch {
            data.common.update_tx_switching_en_flg = 1;
            data.common.tx_switching_en = 1;
        }
        self.run(VPORT_UPDATE, &data)
    }

    pub(super) fn deactivate(&self) {
        let spq = &self.function.spq;
        spq.teardown(VPORT_UPDATE, spq.cid, &self.activity(false));
    }

    /// Sets RSS up if there are several queues: TCP is spread by its ports, all else by address.
    pub(super) fn spread(&self, queues: &Queues) -> Result {
        if queues.pairs == 1 {
            return Ok(());
        }
        let resources = &self.function.info.resources;
        let mut data = self.update();
        data.common.update_rss_flg = 1;
        let rss = &mut data.rss_config;
        rss.rss_id = resources.rss_engines.absolute(0)?.try_into()?;
        rss.rss_mode = ETH_VPORT_RSS_MODE_REGULAR;
        rss.update_rss_capabilities = 1;
        rss.capabilities = (ETH_VPORT_RSS_CONFIG_IPV4_CAPABILITY.flag(true)
            | ETH_VPORT_RSS_CONFIG_IPV6_CAPABILITY.flag(true)
            | ETH_VPORT_RSS_CONFIG_IPV4_TCP_CAPABILITY.flag(true)
            | ETH_VPORT_RSS_CONFIG_IPV6_TCP_CAPABILITY.flag(true))
        .into();
        rss.update_rss_key = 1;
        rss.rss_key = zerocopy::transmute!(queues.rss.key);
        rss.update_rss_ind_table = 1;
        rss.tbl_size = queues.rss.table.len().ilog2().try_into()?;
        for (entry, queue) in rss.indirection_table.iter_mut().zip(queues.rss.table) {
            entry.set(resources.l2_queues.absolute(queue.into())?.try_into()?);
        }
        self.run(VPORT_UPDATE, &data)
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
            ETH_FILTERS_VLAN_ADD_FAIL_FULL => Ok(false),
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

    /// Makes `mac` the only unicast address that the vport accepts.
    pub(super) fn set_mac(&self, mac: Mac) -> Result {
        let [mac_msb, mac_mid, mac_lsb] = mac_words(mac);
        let filter = EthFilterCmd {
            r#type: ETH_FILTER_TYPE_MAC,
            mac_msb,
            mac_mid,
            mac_lsb,
            ..Default::default()
        };
        self.change_filter(
            filter,
            &[ETH_FILTER_ACTION_REMOVE_ALL, ETH_FILTER_ACTION_ADD],
        )
        .map(drop)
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
        let mut data = self.update();
        data.common.update_accept_any_vlan_flg = 1;
        data.common.accept_any_vlan = (filter.promiscuous || any_vlan).into();
        data.common.update_rx_mode_flg = 1;
        data.rx_mode.state = filter.rx_mode().into();
        data.common.update_tx_mode_flg = 1;
        data.tx_mode.state = filter.tx_mode().into();
        data.common.update_approx_mcast_flg = 1;
        data.approx_mcast.bins = filter.bins.map(Into::into);
        self.run(VPORT_UPDATE, &data)
    }
}
