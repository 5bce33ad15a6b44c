// SPDX-License-Identifier: GPL-2.0-only

//! The ramrods that concern the whole function.

use super::{
    commands::{PF_START, PF_STOP, PF_UPDATE},
    EventQueue, Spq,
};
use crate::{
    mcp::{AppPriority, DcbxResults, Info, Mode, Partition, Personality},
    ring::Cursor,
};
use kernel::prelude::*;
use knet::UdpTunnel;
use qed_hsi::{
    common::{MF_NPAR, MF_OVLAN},
    eth,
    ll2::{DONT_UPDATE_DCB_DSCP, UPDATE_DCB},
    spq::*,
};

/// The firmware keeps a log of its own, of all four kinds of entry.
const LOG_EVERYTHING: u16 = 0xf;

impl EventQueue {
    /// Starts the function's firmware, which reports on this queue through status block `block`.
    pub(crate) fn start_function(&self, info: &Info, block: u16) -> Result {
        let (spq, ring) = (&self.consumer.spq, &self.consumer.ring);
        let (mode, partition) = (info.identity.mode, info.partition);
        let sets_priority = partition
            .ufp
            .map_or(mode == Mode::Bd, |ufp| ufp.host_sets_priority);
        let data = PfStartRamrodData {
            event_ring_pbl_addr: ring.pbl().get().into(),
            event_ring_num_pages: ring.pages().try_into()?,
            event_ring_sb_id: block.into(),
            event_ring_sb_index: self.sb_index.index,
            consolid_q_pbl_base_addr: self.consolidation.pbl().get().into(),
            consolid_q_num_pages: self.consolidation.pages().try_into()?,
            path_id: spq.hw.id.path,
            personality: match info.personality {
                Personality::Ethernet => PERSONALITY_ETH,
                Personality::Roce | Personality::Iwarp => PERSONALITY_RDMA_AND_ETH,
            },
            base_vf_id: info.vfs.start.try_into()?,
            num_vfs: info.vfs.len().try_into()?,
            log_type_mask: LOG_EVERYTHING.into(),
            mf_mode: if mode.is_tagged() { MF_OVLAN } else { MF_NPAR },
            allow_npar_tx_switching: info.inter_pf_switch.into(),
            // Ethernet's version comes first; RoCE's is left out.
            hsi_fp_ver: HsiFpVerStruct {
                major_ver_arr: [eth::ETH_HSI_VER_MAJOR as u8, 0],
                minor_ver_arr: [eth::ETH_HSI_VER_MINOR as u8, 0],
            },
            outer_tag_config: OuterTagConfigStruct {
                pri_map_valid: 1,
                inner_to_outer_pri_map: [0, 1, 2, 3, 4, 5, 6, 7],
                outer_tag: VlanHeader {
                    tpid: mode.tag_type().unwrap_or(0).into(),
                    tci: partition.tag().into(),
                },
                enable_stag_pri_change: sets_priority.into(),
                ..Default::default()
            },
            ..Default::default()
        };
        self.consumer.report(Cursor::default());
        spq.run(PF_START, spq.cid, &data)
    }

    /// Stops the function's firmware, or else halts the device.
    pub(crate) fn stop_function(&self) {
        let spq = &self.consumer.spq;
        spq.teardown(PF_STOP, spq.cid, &());
    }
}

impl Spq {
    fn update(&self, data: &PfUpdateRamrodData) -> Result {
        self.run(PF_UPDATE, self.cid, data)
    }

    pub(crate) fn update_outer_tag(&self, partition: &Partition) -> Result {
        self.update(&PfUpdateRamrodData {
            update_mf_vlan_flag: 1,
            mf_vlan: partition.tag().into(),
            ..Default::default()
        })
    }

    /// Says whether a frame's own priority goes into its outer tag.
    pub(crate) fn update_outer_priority(&self, is_own: bool) -> Result {
        self.update(&PfUpdateRamrodData {
            update_enable_stag_pri_change: 1,
            enable_stag_pri_change: is_own.into(),
            ..Default::default()
        })
    }

    pub(crate) fn update_tunnel_port(&self, tunnel: UdpTunnel, port: u16) -> Result {
        let mut data = PfUpdateRamrodData::default();
        let config = &mut data.tunnel_config;
        match tunnel {
            UdpTunnel::Vxlan => {
                (config.set_vxlan_udp_port_flg, config.vxlan_udp_port) = (1, port.into())
            }
            UdpTunnel::Geneve => {
                (config.set_geneve_udp_port_flg, config.geneve_udp_port) = (1, port.into())
            }
        }
        self.update(&data)
    }

    /// Tells the firmware the priority and the traffic class of each protocol.
    pub(crate) fn update_priorities(&self, results: &DcbxResults, sharing: Mode) -> Result {
        let mode = |app: AppPriority| match app.enforced {
            true => UPDATE_DCB,
            false => DONT_UPDATE_DCB_DSCP,
        };
        let settings = |app: AppPriority| ProtocolDcbData {
            dcb_enable_flag: app.enforced.into(),
            dcb_priority: app.priority,
            dcb_tc: app.class,
            // The outer tag carries the priority.
            dcb_dont_add_vlan0: sharing.tag_type().is_some().into(),
            ..Default::default()
        };
        let data = PfUpdateRamrodData {
            update_eth_dcb_data_mode: mode(results.ethernet),
            eth_dcb_data: settings(results.ethernet),
            update_roce_dcb_data_mode: mode(results.roce_v1),
            roce_dcb_data: settings(results.roce_v1),
            update_rroce_dcb_data_mode: mode(results.roce_v2),
            rroce_dcb_data: settings(results.roce_v2),
            update_fcoe_dcb_data_mode: mode(results.fcoe),
            fcoe_dcb_data: settings(results.fcoe),
            update_iscsi_dcb_data_mode: mode(results.iscsi),
            iscsi_dcb_data: settings(results.iscsi),
            ..Default::default()
        };
        self.update(&data)
    }
}
