// SPDX-License-Identifier: GPL-2.0-only

//! A virtual port: which frames it takes.

use std::collections::BTreeSet;

use qed_hsi::eth::*;
use zerocopy::little_endian::U32;

use super::rss::Rss;
use crate::chip::Chip;
use crate::packet::{vlan_tag, Mac};
use crate::resources::Resource;
use crate::violation::Result;

const VLAN_ID: u16 = 0xfff;

pub struct Vport {
    pub mtu: u16,
    pub tx_active: bool,
    pub removes_vlan: bool,
    pub aligns_ip_header: bool,
    pub handles_ptp: bool,
    pub tpa: EthVportTpaParam,
    pub rss: Rss,
    rx_active: bool,
    rx_mode: u16,
    any_vlan: bool,
    macs: BTreeSet<Mac>,
    vlans: BTreeSet<u16>,
    multicast_bins: [U32; 8],
}

/// The multicast filter is approximate: it has one bit for each value of this hash.
fn multicast_bin(mac: Mac) -> u8 {
    let padded = [&mac.0[..], &[0, 0]].concat();
    // The chip's CRC starts from zero and is not inverted.
    let crc = !crc32c::crc32c_append(u32::MAX, &padded);
    ((crc >> 24) as u8).reverse_bits()
}

/// Gives the first code if an added filter is already there, the second if a removed one is not.
fn change<T: Ord>(filters: &mut BTreeSet<T>, action: u8, filter: T, codes: [u8; 2]) -> Option<u8> {
    Some(match action {
        ETH_FILTER_ACTION_ADD => {
            if filters.insert(filter) {
                ETH_OK
            } else {
                codes[0]
            }
        }
        ETH_FILTER_ACTION_REMOVE => {
            if filters.remove(&filter) {
                ETH_OK
            } else {
                codes[1]
            }
        }
        ETH_FILTER_ACTION_REMOVE_ALL => {
            filters.clear();
            ETH_OK
        }
        _ => return None,
    })
}

impl Vport {
    pub fn new(data: &VportStartRamrodData) -> Self {
        Self {
            mtu: data.mtu.get(),
            tx_active: false,
            removes_vlan: data.inner_vlan_removal_en != 0,
            aligns_ip_header: data.zero_placement_offset == 0,
            handles_ptp: data.handle_ptp_pkts != 0,
            tpa: data.tpa_param,
            rss: Rss::default(),
            rx_active: false,
            rx_mode: data.rx_mode.state.get(),
            any_vlan: false,
            macs: BTreeSet::new(),
            vlans: (data.untagged != 0).then_some(0).into_iter().collect(),
            multicast_bins: Default::default(),
        }
    }

    pub fn aggregates(&self) -> bool {
        self.tpa.tpa_max_aggs_num != 0
    }

    pub fn update(&mut self, chip: &Chip, data: &VportUpdateRamrodData) -> Result {
        fn take<T>(field: &mut T, flag: u8, value: T) {
            if flag != 0 {
                *field = value;
            }
        }
        let new = &data.common;
        take(
            &mut self.rx_active,
            new.update_rx_active_flg,
            new.rx_active_flg != 0,
        );
        take(
            &mut self.tx_active,
            new.update_tx_active_flg,
            new.tx_active_flg != 0,
        );
        take(
            &mut self.rx_mode,
            new.update_rx_mode_flg,
            data.rx_mode.state.get(),
        );
        take(
            &mut self.multicast_bins,
            new.update_approx_mcast_flg,
            data.approx_mcast.bins,
        );
        take(
            &mut self.removes_vlan,
            new.update_inner_vlan_removal_en_flg,
            new.inner_vlan_removal_en != 0,
        );
        take(
            &mut self.any_vlan,
            new.update_accept_any_vlan_flg,
            new.accept_any_vlan != 0,
        );
        take(&mut self.mtu, new.update_mtu_flg, new.mtu.get());
        if new.update_rss_flg != 0 {
            self.rss.update(chip, &data.rss_config)?;
        }
        Ok(())
    }

    /// Gives the firmware's return code.
    pub fn change_filter(&mut self, chip: &Chip, command: &EthFilterCmd) -> Result<u8> {
        let [[a, b], [c, d], [e, f]] = [command.mac_msb, command.mac_mid, command.mac_lsb]
            .map(|word| word.get().to_be_bytes());
        let (kind, action) = (command.r#type, command.action);
        let code = match kind {
            ETH_FILTER_TYPE_MAC if action == ETH_FILTER_ACTION_ADD && self.macs_are_full(chip) => {
                Some(ETH_FILTERS_MAC_ADD_FAIL_FULL)
            }
            ETH_FILTER_TYPE_MAC => {
                let codes = [
                    ETH_FILTERS_MAC_ADD_FAIL_DUP_STT2,
                    ETH_FILTERS_MAC_DEL_FAIL_NOF,
                ];
                change(&mut self.macs, action, Mac([a, b, c, d, e, f]), codes)
            }
            ETH_FILTER_TYPE_VLAN
                if action == ETH_FILTER_ACTION_ADD
                    && command.vlan_id != 0
                    && self.vlans_are_full(chip) =>
            {
                Some(ETH_FILTERS_VLAN_ADD_FAIL_FULL)
            }
            ETH_FILTER_TYPE_VLAN => {
                let codes = [ETH_FILTERS_VLAN_ADD_FAIL_DUP, ETH_FILTERS_VLAN_DEL_FAIL_NOF];
                change(&mut self.vlans, action, command.vlan_id.get(), codes)
            }
            _ => None,
        };
        code.ok_or_else(|| {
            chip.violation(
                "unsupported",
                format_args!("action {action} on a filter of type {kind}"),
            )
        })
    }

    fn macs_are_full(&self, chip: &Chip) -> bool {
        let share = chip.share_of(Resource::MacFilter).len() as u32;
        self.macs.len() as u32 >= chip.settings.mac_filters.unwrap_or(share)
    }

    /// The filter for frames with only a priority is not counted.
    fn vlans_are_full(&self, chip: &Chip) -> bool {
        let share = chip.share_of(Resource::MacFilter).len() as u32;
        let own = share.saturating_sub(chip.settings.board.vfs * QED_ETH_VF_NUM_VLAN_FILTERS);
        self.vlans.range(1..).count() as u32 >= chip.settings.vlan_filters.unwrap_or(own)
    }

    pub fn accepts(&self, frame: &[u8]) -> bool {
        let vlan = vlan_tag(frame).map_or(0, |tag| tag & VLAN_ID);
        let in_vlan = vlan == 0 || self.any_vlan || self.vlans.contains(&vlan);
        self.rx_active && in_vlan && self.accepts_address(Mac::destination(frame))
    }

    fn accepts_address(&self, mac: Mac) -> bool {
        let mode = self.rx_mode;
        if mac == Mac::BROADCAST {
            ETH_VPORT_RX_MODE_BCAST_ACCEPT_ALL.is_set(mode)
        } else if mac.is_multicast() {
            let bin = usize::from(multicast_bin(mac));
            let listed = (self.multicast_bins[bin / 32].get() >> (bin % 32)) & 1 != 0;
            !ETH_VPORT_RX_MODE_MCAST_DROP_ALL.is_set(mode)
                && (listed || ETH_VPORT_RX_MODE_MCAST_ACCEPT_ALL.is_set(mode))
        } else {
            let any = ETH_VPORT_RX_MODE_UCAST_ACCEPT_ALL.is_set(mode)
                || ETH_VPORT_RX_MODE_UCAST_ACCEPT_UNMATCHED.is_set(mode);
            !ETH_VPORT_RX_MODE_UCAST_DROP_ALL.is_set(mode) && (any || self.macs.contains(&mac))
        }
    }
}
