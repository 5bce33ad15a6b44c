// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Where the firmware keeps its variables in the storms' RAM.

/// An array, of up to two dimensions, in a storm's RAM.
#[derive(Clone, Copy)]
pub struct Iro {
    /// Offset of the first element.
    pub base: u32,
    /// Stride of the first index.
    pub m1: u16,
    /// Stride of the second index.
    pub m2: u16,
    /// Size of an element.
    pub size: u16,
}

impl Iro {
    const fn new(base: u32, m1: u16, m2: u16, size: u16) -> Self {
        Self { base, m1, m2, size }
    }

    /// The offset of element `index`.
    pub const fn at(self, index: u32) -> u32 {
        self.at2(index, 0)
    }

    /// The offset of element `first`, `second`.
    pub const fn at2(self, first: u32, second: u32) -> u32 {
        self.base
            .wrapping_add(first.wrapping_mul(self.m1 as u32))
            .wrapping_add(second.wrapping_mul(self.m2 as u32))
    }
}

pub const IRO_USTORM_FLR_FINAL_ACK_GTT: Iro = Iro::new(0xa80, 8, 0, 4);
pub const IRO_USTORM_EQE_CONS_GTT: Iro = Iro::new(0x0, 8, 0, 2);
pub const IRO_USTORM_COMMON_QUEUE_CONS_GTT: Iro = Iro::new(0x84, 8, 0, 2);
pub const IRO_XSTORM_PQ_INFO: Iro = Iro::new(0x5798, 4, 0, 4);
pub const IRO_XSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0x5fd8, 0, 0, 8);
pub const IRO_YSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0x7100, 0, 0, 8);
pub const IRO_PSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0xaf20, 0, 0, 8);
pub const IRO_TSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0x4398, 0, 0, 8);
pub const IRO_MSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0xa5a0, 0, 0, 8);
pub const IRO_USTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0xbde8, 0, 0, 8);
pub const IRO_TSTORM_LL2_RX_PRODS_GTT: Iro = Iro::new(0x20, 4, 0, 4);
pub const IRO_MSTORM_QUEUE_STAT: Iro = Iro::new(0x3d20, 128, 0, 64);
pub const IRO_MSTORM_ETH_PF_PRODS_GTT: Iro = Iro::new(0x1f8, 4, 0, 4);
pub const IRO_USTORM_QUEUE_STAT: Iro = Iro::new(0x8960, 64, 0, 48);
pub const IRO_PSTORM_QUEUE_STAT: Iro = Iro::new(0x4698, 128, 0, 56);
pub const IRO_PSTORM_RDMA_QUEUE_STAT: Iro = Iro::new(0x46d0, 128, 0, 16);
pub const IRO_TSTORM_RDMA_QUEUE_STAT: Iro = Iro::new(0x3618, 16, 0, 16);
pub const IRO_XSTORM_IWARP_RXMIT_STATS: Iro = Iro::new(0xaf08, 48, 0, 16);
pub const IRO_TSTORM_ROCE_EVENTS_STAT: Iro = Iro::new(0xd748, 40, 0, 40);
pub const IRO_YSTORM_ROCE_ERROR_STATS: Iro = Iro::new(0x9fe8, 8, 0, 8);
pub const IRO_USTORM_ROCE_CQE_STATS: Iro = Iro::new(0x12f18, 24, 0, 24);
pub const IRO_TSTORM_PORT_STAT: Iro = Iro::new(0x3288, 136, 0, 136);
pub const IRO_USTORM_ETH_QUEUE_ZONE_GTT: Iro = Iro::new(0x80, 8, 0, 4);
pub const IRO_XSTORM_ETH_QUEUE_ZONE_GTT: Iro = Iro::new(0x1f8, 8, 0, 8);
