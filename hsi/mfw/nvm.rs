// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The configuration kept in flash.

use crate::Field;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct NvmCfgMacAddress {
    pub mac_addr_hi: u32,
    pub mac_addr_lo: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct NvmCfg1Glob {
    pub generic_cont0: u32,
    pub engineering_change: [u32; 3],
    pub manufacturing_id: u32,
    pub serial_number: [u32; 4],
    pub pcie_cfg: u32,
    pub mgmt_traffic: u32,
    pub core_cfg: u32,
    pub e_lane_cfg1: u32,
    pub e_lane_cfg2: u32,
    pub f_lane_cfg1: u32,
    pub f_lane_cfg2: u32,
    pub mps10_preemphasis: u32,
    pub mps10_driver_current: u32,
    pub mps25_preemphasis: u32,
    pub mps25_driver_current: u32,
    pub pci_id: u32,
    pub pci_subsys_id: u32,
    pub bar: u32,
    pub mps10_txfir_main: u32,
    pub mps10_txfir_post: u32,
    pub mps25_txfir_main: u32,
    pub mps25_txfir_post: u32,
    pub manufacture_ver: u32,
    pub manufacture_time: u32,
    pub led_global_settings: u32,
    pub generic_cont1: u32,
    pub mbi_version: u32,
    pub mbi_date: u32,
    pub misc_sig: u32,
    pub device_capabilities: u32,
    pub power_dissipated: u32,
    pub power_consumed: u32,
    pub efi_version: u32,
    pub multi_network_modes_capability: u32,
    pub nvm_cfg_version: u32,
    pub nvm_cfg_new_option_seq: u32,
    pub nvm_cfg_removed_option_seq: u32,
    pub nvm_cfg_updated_value_seq: u32,
    pub extended_serial_number: [u32; 8],
    pub option_kit_pn: [u32; 8],
    pub spare_pn: [u32; 8],
    pub mps25_active_txfir_pre: u32,
    pub mps25_active_txfir_main: u32,
    pub mps25_active_txfir_post: u32,
    pub features: u32,
    pub tx_rx_eq_25g_hlpc: u32,
    pub tx_rx_eq_25g_llpc: u32,
    pub tx_rx_eq_25g_ac: u32,
    pub tx_rx_eq_10g_pc: u32,
    pub tx_rx_eq_10g_ac: u32,
    pub tx_rx_eq_1g: u32,
    pub tx_rx_eq_25g_bt: u32,
    pub tx_rx_eq_10g_bt: u32,
    pub generic_cont4: u32,
    pub preboot_debug_mode_std: u32,
    pub preboot_debug_mode_ext: u32,
    pub ext_phy_cfg1: u32,
    pub clocks: u32,
    pub pre2_generic_cont_1: u32,
    pub pre2_generic_cont_2: u32,
    pub pre2_generic_cont_3: u32,
    pub tx_rx_eq_50g_hlpc: u32,
    pub tx_rx_eq_50g_mlpc: u32,
    pub tx_rx_eq_50g_llpc: u32,
    pub tx_rx_eq_50g_ac: u32,
    pub trace_modules: u32,
    pub pcie_class_code_fcoe: u32,
    pub pcie_class_code_iscsi: u32,
    pub no_provisioned_mac: u32,
    pub lowest_mbi_version: u32,
    pub generic_cont5: u32,
    pub pre2_generic_cont_4: u32,
    pub reserved: [u32; 40],
}

pub const NVM_CFG1_GLOB_MF_MODE: Field<u32> = Field::new(0xff, 4);
pub const NVM_CFG1_GLOB_MF_MODE_MF_ALLOWED: u32 = 0;
pub const NVM_CFG1_GLOB_MF_MODE_DEFAULT: u32 = 1;
pub const NVM_CFG1_GLOB_MF_MODE_NPAR1_0: u32 = 3;
pub const NVM_CFG1_GLOB_NETWORK_PORT_MODE_2X25G: u32 = 0xc;
pub const NVM_CFG1_GLOB_NETWORK_PORT_MODE_1X25G: u32 = 0xd;
pub const NVM_CFG1_GLOB_NETWORK_PORT_MODE_4X25G: u32 = 0xe;
pub const NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ETHERNET: u32 = 1;
pub const NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ROCE: u32 = 8;
pub const NVM_CFG1_GLOB_DEVICE_CAPABILITIES_IWARP: u32 = 0x10;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct NvmCfg1Path {
    pub reserved: [u32; 1],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct NvmCfg1Port {
    pub rel_to_opt123: u32,
    pub rel_to_opt124: u32,
    pub generic_cont0: u32,
    pub pcie_cfg: u32,
    pub features: u32,
    pub speed_cap_mask: u32,
    pub link_settings: u32,
    pub phy_cfg: u32,
    pub mgmt_traffic: u32,
    pub ext_phy: u32,
    pub mba_cfg1: u32,
    pub mba_cfg2: u32,
    pub vf_cfg: u32,
    pub lldp_mac_address: NvmCfgMacAddress,
    pub led_port_settings: u32,
    pub transceiver_00: u32,
    pub device_ids: u32,
    pub board_cfg: u32,
    pub mnm_10g_cap: u32,
    pub mnm_10g_ctrl: u32,
    pub mnm_10g_misc: u32,
    pub mnm_25g_cap: u32,
    pub mnm_25g_ctrl: u32,
    pub mnm_25g_misc: u32,
    pub mnm_40g_cap: u32,
    pub mnm_40g_ctrl: u32,
    pub mnm_40g_misc: u32,
    pub mnm_50g_cap: u32,
    pub mnm_50g_ctrl: u32,
    pub mnm_50g_misc: u32,
    pub mnm_100g_cap: u32,
    pub mnm_100g_ctrl: u32,
    pub mnm_100g_misc: u32,
    pub temperature: u32,
    pub ext_phy_cfg1: u32,
    pub extended_speed: u32,
    pub extended_fec_mode: u32,
    pub port_generic_cont_01: u32,
    pub port_generic_cont_02: u32,
    pub phy_temp_monitor: u32,
    pub reserved: [u32; 109],
}

pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK: Field<u32> = Field::new(0xffff, 0);
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_1G: u32 = 1;
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_10G: u32 = 2;
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_20G: u32 = 4;
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_25G: u32 = 8;
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_40G: u32 = 0x10;
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_50G: u32 = 0x20;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED: Field<u32> = Field::new(0xf, 0);
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_1G: u32 = 1;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_10G: u32 = 2;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_20G: u32 = 3;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_25G: u32 = 4;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_40G: u32 = 5;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_50G: u32 = 6;
pub const NVM_CFG1_PORT_DRV_LINK_SPEED_BB_100G: u32 = 7;
pub const NVM_CFG1_PORT_DRV_FLOW_CONTROL: Field<u32> = Field::new(0x7, 4);
pub const NVM_CFG1_PORT_DRV_FLOW_CONTROL_AUTONEG: u32 = 1;
pub const NVM_CFG1_PORT_DRV_FLOW_CONTROL_RX: u32 = 2;
pub const NVM_CFG1_PORT_DRV_FLOW_CONTROL_TX: u32 = 4;
pub const NVM_CFG1_PORT_FEC_FORCE_MODE: Field<u32> = Field::new(0x7, 17);
pub const NVM_CFG1_PORT_EEE_POWER_SAVING_MODE: Field<u32> = Field::new(0xff, 16);
pub const NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_DISABLED: u32 = 0;
pub const NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_BALANCED: u32 = 1;
pub const NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_AGGRESSIVE: u32 = 2;
pub const NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_LOW_LATENCY: u32 = 3;
pub const NVM_CFG1_PORT_EXTENDED_SPEED: Field<u32> = Field::new(0xffff, 0);
pub const NVM_CFG1_PORT_EXTENDED_SPEED_CAP: Field<u32> = Field::new(0xffff, 16);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct NvmCfg1Func {
    pub mac_address: NvmCfgMacAddress,
    pub rsrv1: u32,
    pub rsrv2: u32,
    pub device_id: u32,
    pub cmn_cfg: u32,
    pub pci_cfg: u32,
    pub fcoe_node_wwn_mac_addr: NvmCfgMacAddress,
    pub fcoe_port_wwn_mac_addr: NvmCfgMacAddress,
    pub preboot_generic_cfg: u32,
    pub features: u32,
    pub mf_mode_feature: u32,
    pub reserved: [u32; 6],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct NvmCfg1 {
    pub glob: NvmCfg1Glob,
    pub path: [NvmCfg1Path; 2],
    pub port: [NvmCfg1Port; 4],
    pub func: [NvmCfg1Func; 16],
}

pub const NVM_CFG1_GLOB_MF_MODE_UFP: u32 = 7;
pub const NVM_CFG1_GLOB_MF_MODE_BD: u32 = 6;
pub const NVM_CFG1_GLOB_NETWORK_PORT_MODE_BB_1X100G: u32 = 2;
pub const NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_BB_100G: u32 = 0x40;
