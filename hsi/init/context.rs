// SPDX-License-Identifier: GPL-2.0-only

//! The context of a core connection.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct YstormCoreConnStCtx {
    pub reserved: [U32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PstormCoreConnStCtx {
    pub reserved: [U32; 20],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct XstormCoreConnStCtx {
    pub spq_base_addr: U64,
    pub reserved0: [U32; 2],
    pub spq_cons: U16,
    pub reserved1: [U16; 111],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct XstormCoreConnAgCtx {
    pub reserved0: u8,
    pub state: u8,
    pub flags0: u8,
    pub flags1: u8,
    pub flags2: u8,
    pub flags3: u8,
    pub flags4: u8,
    pub flags5: u8,
    pub flags6: u8,
    pub flags7: u8,
    pub flags8: u8,
    pub flags9: u8,
    pub flags10: u8,
    pub flags11: u8,
    pub flags12: u8,
    pub flags13: u8,
    pub flags14: u8,
    pub byte2: u8,
    pub physical_q0: U16,
    pub consolid_prod: U16,
    pub reserved16: U16,
    pub tx_bd_cons: U16,
    pub tx_bd_or_spq_prod: U16,
    pub updated_qm_pq_id: U16,
    pub conn_dpi: U16,
    pub byte3: u8,
    pub byte4: u8,
    pub byte5: u8,
    pub byte6: u8,
    pub reg0: U32,
    pub reg1: U32,
    pub reg2: U32,
    pub reg3: U32,
    pub reg4: U32,
    pub reg5: U32,
    pub reg6: U32,
    pub word7: U16,
    pub word8: U16,
    pub word9: U16,
    pub word10: U16,
    pub reg7: U32,
    pub reg8: U32,
    pub reg9: U32,
    pub byte7: u8,
    pub byte8: u8,
    pub byte9: u8,
    pub byte10: u8,
    pub byte11: u8,
    pub byte12: u8,
    pub byte13: u8,
    pub byte14: u8,
    pub byte15: u8,
    pub e5_reserved: u8,
    pub word11: U16,
    pub reg10: U32,
    pub reg11: U32,
    pub reg12: U32,
    pub reg13: U32,
    pub reg14: U32,
    pub reg15: U32,
    pub reg16: U32,
    pub reg17: U32,
    pub reg18: U32,
    pub reg19: U32,
    pub word12: U16,
    pub word13: U16,
    pub word14: U16,
    pub word15: U16,
}

pub const XSTORM_CORE_CONN_AG_CTX_EXIST_IN_QM0: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED1: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED2: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_EXIST_IN_QM3: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED3: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED4: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED5: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED6: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED7: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED8: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED9: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_BIT11: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_BIT12: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_BIT13: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_TX_RULE_ACTIVE: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_DQ_CF_ACTIVE: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_CF0: Field<u8> = Field::new(0x3, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF1: Field<u8> = Field::new(0x3, 2);
pub const XSTORM_CORE_CONN_AG_CTX_CF2: Field<u8> = Field::new(0x3, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF3: Field<u8> = Field::new(0x3, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CF4: Field<u8> = Field::new(0x3, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF5: Field<u8> = Field::new(0x3, 2);
pub const XSTORM_CORE_CONN_AG_CTX_CF6: Field<u8> = Field::new(0x3, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF7: Field<u8> = Field::new(0x3, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CF8: Field<u8> = Field::new(0x3, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF9: Field<u8> = Field::new(0x3, 2);
pub const XSTORM_CORE_CONN_AG_CTX_CF10: Field<u8> = Field::new(0x3, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF11: Field<u8> = Field::new(0x3, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CF12: Field<u8> = Field::new(0x3, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF13: Field<u8> = Field::new(0x3, 2);
pub const XSTORM_CORE_CONN_AG_CTX_CF14: Field<u8> = Field::new(0x3, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF15: Field<u8> = Field::new(0x3, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CONSOLID_PROD_CF: Field<u8> = Field::new(0x3, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF17: Field<u8> = Field::new(0x3, 2);
pub const XSTORM_CORE_CONN_AG_CTX_DQ_CF: Field<u8> = Field::new(0x3, 4);
pub const XSTORM_CORE_CONN_AG_CTX_TERMINATE_CF: Field<u8> = Field::new(0x3, 6);
pub const XSTORM_CORE_CONN_AG_CTX_FLUSH_Q0: Field<u8> = Field::new(0x3, 0);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED10: Field<u8> = Field::new(0x3, 2);
pub const XSTORM_CORE_CONN_AG_CTX_SLOW_PATH: Field<u8> = Field::new(0x3, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF0EN: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CF1EN: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_CF2EN: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF3EN: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_CF4EN: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_CF5EN: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_CF6EN: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF7EN: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_CF8EN: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CF9EN: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_CF10EN: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_CF11EN: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_CF12EN: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_CF13EN: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_CF14EN: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF15EN: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_CONSOLID_PROD_CF_EN: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_CF17EN: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_DQ_CF_EN: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_TERMINATE_CF_EN: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_FLUSH_Q0_EN: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED11: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_SLOW_PATH_EN: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_CF23EN: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED12: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED13: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED14: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_RESERVED15: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_TX_DEC_RULE_EN: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_RULE5EN: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_RULE6EN: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_RULE7EN: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED1: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_RULE9EN: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_RULE10EN: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_RULE11EN: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED2: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED3: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_RULE14EN: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_RULE15EN: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_RULE16EN: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_RULE17EN: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_RULE18EN: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_RULE19EN: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED4: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED5: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED6: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED7: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED8: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_A0_RESERVED9: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_BIT16: Field<u8> = Field::new(0x1, 0);
pub const XSTORM_CORE_CONN_AG_CTX_BIT17: Field<u8> = Field::new(0x1, 1);
pub const XSTORM_CORE_CONN_AG_CTX_BIT18: Field<u8> = Field::new(0x1, 2);
pub const XSTORM_CORE_CONN_AG_CTX_BIT19: Field<u8> = Field::new(0x1, 3);
pub const XSTORM_CORE_CONN_AG_CTX_BIT20: Field<u8> = Field::new(0x1, 4);
pub const XSTORM_CORE_CONN_AG_CTX_BIT21: Field<u8> = Field::new(0x1, 5);
pub const XSTORM_CORE_CONN_AG_CTX_CF23: Field<u8> = Field::new(0x3, 6);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct TstormCoreConnAgCtx {
    pub byte0: u8,
    pub byte1: u8,
    pub flags0: u8,
    pub flags1: u8,
    pub flags2: u8,
    pub flags3: u8,
    pub flags4: u8,
    pub flags5: u8,
    pub reg0: U32,
    pub reg1: U32,
    pub reg2: U32,
    pub reg3: U32,
    pub reg4: U32,
    pub reg5: U32,
    pub reg6: U32,
    pub reg7: U32,
    pub reg8: U32,
    pub byte2: u8,
    pub byte3: u8,
    pub word0: U16,
    pub byte4: u8,
    pub byte5: u8,
    pub word1: U16,
    pub word2: U16,
    pub word3: U16,
    pub ll2_rx_prod: U32,
    pub reg10: U32,
}

pub const TSTORM_CORE_CONN_AG_CTX_BIT0: Field<u8> = Field::new(0x1, 0);
pub const TSTORM_CORE_CONN_AG_CTX_BIT1: Field<u8> = Field::new(0x1, 1);
pub const TSTORM_CORE_CONN_AG_CTX_BIT2: Field<u8> = Field::new(0x1, 2);
pub const TSTORM_CORE_CONN_AG_CTX_BIT3: Field<u8> = Field::new(0x1, 3);
pub const TSTORM_CORE_CONN_AG_CTX_BIT4: Field<u8> = Field::new(0x1, 4);
pub const TSTORM_CORE_CONN_AG_CTX_BIT5: Field<u8> = Field::new(0x1, 5);
pub const TSTORM_CORE_CONN_AG_CTX_CF0: Field<u8> = Field::new(0x3, 6);
pub const TSTORM_CORE_CONN_AG_CTX_CF1: Field<u8> = Field::new(0x3, 0);
pub const TSTORM_CORE_CONN_AG_CTX_CF2: Field<u8> = Field::new(0x3, 2);
pub const TSTORM_CORE_CONN_AG_CTX_CF3: Field<u8> = Field::new(0x3, 4);
pub const TSTORM_CORE_CONN_AG_CTX_CF4: Field<u8> = Field::new(0x3, 6);
pub const TSTORM_CORE_CONN_AG_CTX_CF5: Field<u8> = Field::new(0x3, 0);
pub const TSTORM_CORE_CONN_AG_CTX_CF6: Field<u8> = Field::new(0x3, 2);
pub const TSTORM_CORE_CONN_AG_CTX_CF7: Field<u8> = Field::new(0x3, 4);
pub const TSTORM_CORE_CONN_AG_CTX_CF8: Field<u8> = Field::new(0x3, 6);
pub const TSTORM_CORE_CONN_AG_CTX_CF9: Field<u8> = Field::new(0x3, 0);
pub const TSTORM_CORE_CONN_AG_CTX_CF10: Field<u8> = Field::new(0x3, 2);
pub const TSTORM_CORE_CONN_AG_CTX_CF0EN: Field<u8> = Field::new(0x1, 4);
pub const TSTORM_CORE_CONN_AG_CTX_CF1EN: Field<u8> = Field::new(0x1, 5);
pub const TSTORM_CORE_CONN_AG_CTX_CF2EN: Field<u8> = Field::new(0x1, 6);
pub const TSTORM_CORE_CONN_AG_CTX_CF3EN: Field<u8> = Field::new(0x1, 7);
pub const TSTORM_CORE_CONN_AG_CTX_CF4EN: Field<u8> = Field::new(0x1, 0);
pub const TSTORM_CORE_CONN_AG_CTX_CF5EN: Field<u8> = Field::new(0x1, 1);
pub const TSTORM_CORE_CONN_AG_CTX_CF6EN: Field<u8> = Field::new(0x1, 2);
pub const TSTORM_CORE_CONN_AG_CTX_CF7EN: Field<u8> = Field::new(0x1, 3);
pub const TSTORM_CORE_CONN_AG_CTX_CF8EN: Field<u8> = Field::new(0x1, 4);
pub const TSTORM_CORE_CONN_AG_CTX_CF9EN: Field<u8> = Field::new(0x1, 5);
pub const TSTORM_CORE_CONN_AG_CTX_CF10EN: Field<u8> = Field::new(0x1, 6);
pub const TSTORM_CORE_CONN_AG_CTX_RULE0EN: Field<u8> = Field::new(0x1, 7);
pub const TSTORM_CORE_CONN_AG_CTX_RULE1EN: Field<u8> = Field::new(0x1, 0);
pub const TSTORM_CORE_CONN_AG_CTX_RULE2EN: Field<u8> = Field::new(0x1, 1);
pub const TSTORM_CORE_CONN_AG_CTX_RULE3EN: Field<u8> = Field::new(0x1, 2);
pub const TSTORM_CORE_CONN_AG_CTX_RULE4EN: Field<u8> = Field::new(0x1, 3);
pub const TSTORM_CORE_CONN_AG_CTX_RULE5EN: Field<u8> = Field::new(0x1, 4);
pub const TSTORM_CORE_CONN_AG_CTX_RULE6EN: Field<u8> = Field::new(0x1, 5);
pub const TSTORM_CORE_CONN_AG_CTX_RULE7EN: Field<u8> = Field::new(0x1, 6);
pub const TSTORM_CORE_CONN_AG_CTX_RULE8EN: Field<u8> = Field::new(0x1, 7);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct UstormCoreConnAgCtx {
    pub reserved: u8,
    pub byte1: u8,
    pub flags0: u8,
    pub flags1: u8,
    pub flags2: u8,
    pub flags3: u8,
    pub byte2: u8,
    pub byte3: u8,
    pub word0: U16,
    pub word1: U16,
    pub rx_producers: U32,
    pub reg1: U32,
    pub reg2: U32,
    pub reg3: U32,
    pub word2: U16,
    pub word3: U16,
}

pub const USTORM_CORE_CONN_AG_CTX_BIT0: Field<u8> = Field::new(0x1, 0);
pub const USTORM_CORE_CONN_AG_CTX_BIT1: Field<u8> = Field::new(0x1, 1);
pub const USTORM_CORE_CONN_AG_CTX_CF0: Field<u8> = Field::new(0x3, 2);
pub const USTORM_CORE_CONN_AG_CTX_CF1: Field<u8> = Field::new(0x3, 4);
pub const USTORM_CORE_CONN_AG_CTX_CF2: Field<u8> = Field::new(0x3, 6);
pub const USTORM_CORE_CONN_AG_CTX_CF3: Field<u8> = Field::new(0x3, 0);
pub const USTORM_CORE_CONN_AG_CTX_CF4: Field<u8> = Field::new(0x3, 2);
pub const USTORM_CORE_CONN_AG_CTX_CF5: Field<u8> = Field::new(0x3, 4);
pub const USTORM_CORE_CONN_AG_CTX_CF6: Field<u8> = Field::new(0x3, 6);
pub const USTORM_CORE_CONN_AG_CTX_CF0EN: Field<u8> = Field::new(0x1, 0);
pub const USTORM_CORE_CONN_AG_CTX_CF1EN: Field<u8> = Field::new(0x1, 1);
pub const USTORM_CORE_CONN_AG_CTX_CF2EN: Field<u8> = Field::new(0x1, 2);
pub const USTORM_CORE_CONN_AG_CTX_CF3EN: Field<u8> = Field::new(0x1, 3);
pub const USTORM_CORE_CONN_AG_CTX_CF4EN: Field<u8> = Field::new(0x1, 4);
pub const USTORM_CORE_CONN_AG_CTX_CF5EN: Field<u8> = Field::new(0x1, 5);
pub const USTORM_CORE_CONN_AG_CTX_CF6EN: Field<u8> = Field::new(0x1, 6);
pub const USTORM_CORE_CONN_AG_CTX_RULE0EN: Field<u8> = Field::new(0x1, 7);
pub const USTORM_CORE_CONN_AG_CTX_RULE1EN: Field<u8> = Field::new(0x1, 0);
pub const USTORM_CORE_CONN_AG_CTX_RULE2EN: Field<u8> = Field::new(0x1, 1);
pub const USTORM_CORE_CONN_AG_CTX_RULE3EN: Field<u8> = Field::new(0x1, 2);
pub const USTORM_CORE_CONN_AG_CTX_RULE4EN: Field<u8> = Field::new(0x1, 3);
pub const USTORM_CORE_CONN_AG_CTX_RULE5EN: Field<u8> = Field::new(0x1, 4);
pub const USTORM_CORE_CONN_AG_CTX_RULE6EN: Field<u8> = Field::new(0x1, 5);
pub const USTORM_CORE_CONN_AG_CTX_RULE7EN: Field<u8> = Field::new(0x1, 6);
pub const USTORM_CORE_CONN_AG_CTX_RULE8EN: Field<u8> = Field::new(0x1, 7);

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct MstormCoreConnStCtx {
    pub reserved: [U32; 40],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct UstormCoreConnStCtx {
    pub reserved: [U32; 20],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct TstormCoreConnStCtx {
    pub reserved: [U32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct CoreConnContext {
    pub ystorm_st_context: YstormCoreConnStCtx,
    pub ystorm_st_padding: [U64; 2],
    pub pstorm_st_context: PstormCoreConnStCtx,
    pub pstorm_st_padding: [U64; 2],
    pub xstorm_st_context: XstormCoreConnStCtx,
    pub xstorm_ag_context: XstormCoreConnAgCtx,
    pub tstorm_ag_context: TstormCoreConnAgCtx,
    pub ustorm_ag_context: UstormCoreConnAgCtx,
    pub mstorm_st_context: MstormCoreConnStCtx,
    pub ustorm_st_context: UstormCoreConnStCtx,
    pub ustorm_st_padding: [U64; 2],
    pub tstorm_st_context: TstormCoreConnStCtx,
    pub tstorm_st_padding: [U64; 2],
}
