// SPDX-License-Identifier: GPL-2.0-only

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

pub const IRO_YSTORM_FLOW_CONTROL_MODE_GTT: Iro = Iro::new(0x0, 0, 0, 8);
pub const IRO_PSTORM_PKT_DUPLICATION_CFG: Iro = Iro::new(0x4478, 8, 0, 8);
pub const IRO_TSTORM_PORT_STAT: Iro = Iro::new(0x3288, 136, 0, 136);
pub const IRO_TSTORM_LL2_PORT_STAT: Iro = Iro::new(0x58a8, 32, 0, 32);
pub const IRO_TSTORM_PKT_DUPLICATION_CFG: Iro = Iro::new(0x3188, 8, 0, 8);
pub const IRO_USTORM_VF_PF_CHANNEL_READY_GTT: Iro = Iro::new(0xb00, 8, 0, 4);
pub const IRO_USTORM_FLR_FINAL_ACK_GTT: Iro = Iro::new(0xa80, 8, 0, 4);
pub const IRO_USTORM_EQE_CONS_GTT: Iro = Iro::new(0x0, 8, 0, 2);
pub const IRO_USTORM_ETH_QUEUE_ZONE_GTT: Iro = Iro::new(0x80, 8, 0, 4);
pub const IRO_USTORM_COMMON_QUEUE_CONS_GTT: Iro = Iro::new(0x84, 8, 0, 2);
pub const IRO_XSTORM_PQ_INFO: Iro = Iro::new(0x5798, 4, 0, 4);
pub const IRO_XSTORM_INTEG_TEST_DATA: Iro = Iro::new(0x4e50, 0, 0, 120);
pub const IRO_YSTORM_INTEG_TEST_DATA: Iro = Iro::new(0x3e40, 0, 0, 120);
pub const IRO_PSTORM_INTEG_TEST_DATA: Iro = Iro::new(0x4500, 0, 0, 120);
pub const IRO_TSTORM_INTEG_TEST_DATA: Iro = Iro::new(0x3210, 0, 0, 120);
pub const IRO_MSTORM_INTEG_TEST_DATA: Iro = Iro::new(0x3b50, 0, 0, 120);
pub const IRO_USTORM_INTEG_TEST_DATA: Iro = Iro::new(0x7f58, 0, 0, 120);
pub const IRO_XSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0x5fd8, 0, 0, 8);
pub const IRO_YSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0x7100, 0, 0, 8);
pub const IRO_PSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0xaf20, 0, 0, 8);
pub const IRO_TSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0x4398, 0, 0, 8);
pub const IRO_MSTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0xa5a0, 0, 0, 8);
pub const IRO_USTORM_OVERLAY_BUF_ADDR: Iro = Iro::new(0xbde8, 0, 0, 8);
pub const IRO_TSTORM_LL2_RX_PRODS_GTT: Iro = Iro::new(0x20, 4, 0, 4);
pub const IRO_CORE_LL2_TSTORM_PER_QUEUE_STAT: Iro = Iro::new(0x5688, 16, 0, 16);
pub const IRO_CORE_LL2_USTORM_PER_QUEUE_STAT: Iro = Iro::new(0xc210, 48, 0, 48);
pub const IRO_CORE_LL2_PSTORM_PER_QUEUE_STAT: Iro = Iro::new(0xb108, 56, 0, 56);
pub const IRO_MSTORM_QUEUE_STAT: Iro = Iro::new(0x3d20, 128, 0, 64);
pub const IRO_MSTORM_TPA_TIMEOUT_US: Iro = Iro::new(0xbf60, 0, 0, 4);
pub const IRO_MSTORM_ETH_VF_PRODS: Iro = Iro::new(0x4560, 128, 4, 4);
pub const IRO_MSTORM_ETH_PF_PRODS_GTT: Iro = Iro::new(0x1f8, 4, 0, 4);
pub const IRO_MSTORM_ETH_PF_STAT: Iro = Iro::new(0x3d60, 128, 0, 32);
pub const IRO_USTORM_QUEUE_STAT: Iro = Iro::new(0x8960, 64, 0, 48);
pub const IRO_USTORM_ETH_PF_STAT: Iro = Iro::new(0xe840, 96, 0, 96);
pub const IRO_PSTORM_QUEUE_STAT: Iro = Iro::new(0x4698, 128, 0, 56);
pub const IRO_PSTORM_ETH_PF_STAT: Iro = Iro::new(0x107b8, 192, 0, 192);
pub const IRO_PSTORM_CTL_FRAME_ETHTYPE_GTT: Iro = Iro::new(0x1f8, 2, 0, 2);
pub const IRO_TSTORM_ETH_PRS_INPUT: Iro = Iro::new(0xa260, 0, 0, 264);
pub const IRO_ETH_RX_RATE_LIMIT: Iro = Iro::new(0xa368, 8, 0, 8);
pub const IRO_TSTORM_ETH_RSS_UPDATE_GTT: Iro = Iro::new(0x1c0, 8, 0, 8);
pub const IRO_XSTORM_ETH_QUEUE_ZONE_GTT: Iro = Iro::new(0x1f8, 8, 0, 8);
pub const IRO_PSTORM_RDMA_QUEUE_STAT: Iro = Iro::new(0x46d0, 128, 0, 16);
pub const IRO_TSTORM_RDMA_QUEUE_STAT: Iro = Iro::new(0x3618, 16, 0, 16);
pub const IRO_XSTORM_RDMA_ASSERT_LEVEL: Iro = Iro::new(0xa9e8, 8, 0, 1);
pub const IRO_YSTORM_RDMA_ASSERT_LEVEL: Iro = Iro::new(0x97a0, 8, 0, 1);
pub const IRO_PSTORM_RDMA_ASSERT_LEVEL: Iro = Iro::new(0x11a10, 8, 0, 1);
pub const IRO_TSTORM_RDMA_ASSERT_LEVEL: Iro = Iro::new(0xe9f8, 8, 0, 1);
pub const IRO_MSTORM_RDMA_ASSERT_LEVEL: Iro = Iro::new(0x12648, 8, 0, 1);
pub const IRO_USTORM_RDMA_ASSERT_LEVEL: Iro = Iro::new(0x121c8, 8, 0, 1);
pub const IRO_XSTORM_IWARP_RXMIT_STATS: Iro = Iro::new(0xaf08, 48, 0, 16);
pub const IRO_TSTORM_ROCE_EVENTS_STAT: Iro = Iro::new(0xd748, 40, 0, 40);
pub const IRO_YSTORM_ROCE_DCQCN_RECEIVED_STATS: Iro = Iro::new(0x9e68, 24, 0, 24);
pub const IRO_YSTORM_ROCE_ERROR_STATS: Iro = Iro::new(0x9fe8, 8, 0, 8);
pub const IRO_PSTORM_ROCE_DCQCN_SENT_STATS: Iro = Iro::new(0x13ea8, 8, 0, 8);
pub const IRO_USTORM_ROCE_CQE_STATS: Iro = Iro::new(0x12f18, 24, 0, 24);
