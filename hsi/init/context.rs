// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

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

pub const XSTORM_CORE_CONN_AG_CTX_DQ_CF_ACTIVE: Field<u8> = Field::new(0x1, 7);
pub const XSTORM_CORE_CONN_AG_CTX_CONSOLID_PROD_CF_EN: Field<u8> = Field::new(0x1, 6);
pub const XSTORM_CORE_CONN_AG_CTX_DQ_CF_EN: Field<u8> = Field::new(0x1, 0);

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
