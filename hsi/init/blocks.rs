// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Words that configure the queue manager and other blocks.

use crate::Field;

pub const PRS_REG_ENCAPSULATION_TYPE_EN_ETH_OVER_GRE_ENABLE: Field<u8> = Field::new(0x1, 0);
pub const PRS_REG_ENCAPSULATION_TYPE_EN_IP_OVER_GRE_ENABLE: Field<u8> = Field::new(0x1, 1);
pub const PRS_REG_ENCAPSULATION_TYPE_EN_VXLAN_ENABLE: Field<u8> = Field::new(0x1, 2);
pub const PRS_REG_ENCAPSULATION_TYPE_EN_ETH_OVER_GENEVE_ENABLE: Field<u8> = Field::new(0x1, 4);
pub const PRS_REG_ENCAPSULATION_TYPE_EN_IP_OVER_GENEVE_ENABLE: Field<u8> = Field::new(0x1, 5);

pub const QM_RF_OPPORTUNISTIC_MASK_LINEVOQ: Field<u16> = Field::new(0x1, 0);
pub const QM_RF_OPPORTUNISTIC_MASK_BYTEVOQ: Field<u16> = Field::new(0x1, 1);
pub const QM_RF_OPPORTUNISTIC_MASK_PFWFQ: Field<u16> = Field::new(0x1, 2);
pub const QM_RF_OPPORTUNISTIC_MASK_VPWFQ: Field<u16> = Field::new(0x1, 3);
pub const QM_RF_OPPORTUNISTIC_MASK_PFRL: Field<u16> = Field::new(0x1, 4);
pub const QM_RF_OPPORTUNISTIC_MASK_VPQCNRL: Field<u16> = Field::new(0x1, 5);
pub const QM_RF_OPPORTUNISTIC_MASK_QUEUEEMPTY: Field<u16> = Field::new(0x1, 8);

pub const QM_RF_PQ_MAP_PQ_VALID: Field<u32> = Field::new(0x1, 0);
pub const QM_RF_PQ_MAP_RL_ID: Field<u32> = Field::new(0xff, 1);
pub const QM_RF_PQ_MAP_VP_PQ_ID: Field<u32> = Field::new(0x1ff, 9);
pub const QM_RF_PQ_MAP_VOQ: Field<u32> = Field::new(0x1f, 18);
pub const QM_RF_PQ_MAP_WRR_WEIGHT_GROUP: Field<u32> = Field::new(0x3, 23);
pub const QM_RF_PQ_MAP_RL_VALID: Field<u32> = Field::new(0x1, 25);

pub const SDM_AGG_INT_COMP_PARAMS_AGG_INT_INDEX: Field<u16> = Field::new(0x3f, 0);
pub const SDM_AGG_INT_COMP_PARAMS_AGG_VECTOR_ENABLE: Field<u16> = Field::new(0x1, 6);
pub const SDM_AGG_INT_COMP_PARAMS_AGG_VECTOR_BIT: Field<u16> = Field::new(0x1ff, 7);

pub const SDM_OP_GEN_COMP_PARAM: Field<u32> = Field::new(0xffff, 0);
pub const SDM_OP_GEN_COMP_TYPE: Field<u32> = Field::new(0xf, 16);
pub const GTT_BAR0_MAP_REG_IGU_CMD: u32 = 0xf000;
pub const GTT_BAR0_MAP_REG_TSDM_RAM: u32 = 0x10000;
pub const GTT_BAR0_MAP_REG_MSDM_RAM: u32 = 0x11000;
pub const GTT_BAR0_MAP_REG_MSDM_RAM_1024: u32 = 0x12000;
pub const GTT_BAR0_MAP_REG_MSDM_RAM_2048: u32 = 0x13000;
pub const GTT_BAR0_MAP_REG_USDM_RAM: u32 = 0x14000;
pub const GTT_BAR0_MAP_REG_USDM_RAM_1024: u32 = 0x15000;
pub const GTT_BAR0_MAP_REG_USDM_RAM_2048: u32 = 0x16000;
pub const GTT_BAR0_MAP_REG_XSDM_RAM: u32 = 0x17000;
pub const GTT_BAR0_MAP_REG_XSDM_RAM_1024: u32 = 0x18000;
pub const GTT_BAR0_MAP_REG_YSDM_RAM: u32 = 0x19000;
pub const GTT_BAR0_MAP_REG_PSDM_RAM: u32 = 0x1a000;
pub const NUM_STORMS: u32 = 6;
pub const NIG_REG_PPF_TO_ENGINE_SEL_ROCE: Field<u32> = Field::new(0x3, 0);
pub const NIG_REG_PPF_TO_ENGINE_SEL_NON_ROCE: Field<u32> = Field::new(0x3, 2);
