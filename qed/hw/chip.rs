// SPDX-License-Identifier: GPL-2.0-only

//! Chip families, and the names of functions and connections.

use qed_hsi::{
    common::*,
    eth::{ETH_RSS_ENGINE_NUM_BB, ETH_RSS_ENGINE_NUM_K2},
    init::NUM_STORMS,
    iro::*,
    rdma::{RDMA_NUM_STATISTIC_COUNTERS_BB, RDMA_NUM_STATISTIC_COUNTERS_K2},
    reg::*,
};

/// A chip family.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chip {
    /// The 57980S, sold as QL45000.
    Bb,
    /// The QL41000.
    Ah,
}

/// The resources of one engine, which its functions share. An engine is a whole pipeline with its
/// own firmware: AH has one, and BB two.
pub(crate) struct ChipLimits {
    pub(crate) vfs: u32,
    pub(crate) pfs: u32,
    pub(crate) ports: u32,
    pub(crate) status_blocks: u32,
    pub(crate) l2_queues: u32,
    pub(crate) vports: u32,
    pub(crate) rss_engines: u32,
    pub(crate) tx_pqs: u32,
    pub(crate) ilt_lines: u32,
    pub(crate) rdma_stats: u32,
    pub(crate) pbf_cmd_lines: u32,
    pub(crate) btb_blocks: u32,
}

impl Chip {
    /// Its family's name, and its short name in the firmware and the lab.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Bb => ("57980S", "bb"),
            Self::Ah => ("QL41000", "ah"),
        }
    }

    pub(crate) fn limits(self) -> ChipLimits {
        let pick = |bb, k2| match self {
            Self::Bb => bb,
            Self::Ah => k2,
        };
        ChipLimits {
            vfs: pick(MAX_NUM_VFS_BB, MAX_NUM_VFS_K2),
            pfs: pick(MAX_NUM_PFS_BB, MAX_NUM_PFS_K2),
            ports: pick(MAX_NUM_PORTS_BB, MAX_NUM_PORTS_K2),
            status_blocks: pick(MAX_SB_PER_PATH_BB, MAX_SB_PER_PATH_K2),
            l2_queues: pick(MAX_NUM_L2_QUEUES_BB, MAX_NUM_L2_QUEUES_K2),
            vports: pick(MAX_NUM_VPORTS_BB, MAX_NUM_VPORTS_K2),
            rss_engines: pick(ETH_RSS_ENGINE_NUM_BB, ETH_RSS_ENGINE_NUM_K2),
            tx_pqs: pick(MAX_QM_TX_QUEUES_BB, MAX_QM_TX_QUEUES_K2),
            ilt_lines: pick(PXP_NUM_ILT_RECORDS_BB, PXP_NUM_ILT_RECORDS_K2),
            rdma_stats: pick(
                RDMA_NUM_STATISTIC_COUNTERS_BB,
                RDMA_NUM_STATISTIC_COUNTERS_K2,
            ),
            pbf_cmd_lines: PBF_MAX_CMD_LINES,
            btb_blocks: pick(BTB_MAX_BLOCKS_BB, BTB_MAX_BLOCKS_K2),
        }
    }
}

/// The numbers by which the chip knows this function.
#[derive(Clone, Copy)]
pub(crate) struct FunctionId {
    /// The upper half of a CID in a ramrod.
    pub(crate) opaque: u16,
    /// The function's number on its engine, below 16.
    pub(crate) pf: u8,
    /// The function's number on the chip, below 16.
    pub(crate) abs_pf: u8,
    pub(crate) port: u8,
    /// The engine.
    pub(crate) path: u8,
}

impl FunctionId {
    pub(super) fn new(chip: Chip, opaque: u32, concrete: u32) -> Self {
        let abs_pf = (concrete >> 16 & 0xf) as u8;
        Self {
            opaque: opaque as u16,
            pf: PXP_CONCRETE_FID_PFID.get(concrete as u16) as u8,
            abs_pf,
            port: PXP_CONCRETE_FID_PORT.get(concrete as u16) as u8,
            path: match chip {
                Chip::Bb => abs_pf & 1,
                Chip::Ah => 0,
            },
        }
    }
}

/// A CID (connection id): the number of a context, in which the firmware keeps the state of one
/// queue.
///
/// It counts within the function. Doorbells carry it as it is, under the name ICID; ramrods put
/// [`FunctionId::opaque`] above it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cid(pub(crate) u32);

impl Cid {
    /// Where in the doorbell BAR a core or Ethernet connection is rung.
    pub(crate) fn doorbell_offset(self) -> u32 {
        DB_LEGACY_WO_DEMS_ADDR_ICID.val(self.0)
    }
}

/// The part of the firmware that a connection, ramrod or event belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protocol {
    Roce,
    Core,
    Eth,
    Iwarp,
    Common,
}

impl Protocol {
    pub(crate) const fn id(self) -> u8 {
        match self {
            Self::Roce => PROTOCOLID_ROCE,
            Self::Core => PROTOCOLID_CORE,
            Self::Eth => PROTOCOLID_ETH,
            Self::Iwarp => PROTOCOLID_IWARP,
            Self::Common => PROTOCOLID_COMMON,
        }
    }
}

/// The storms: the processors that run the firmware. Each has a letter, its registers, and in its RAM a
/// table with the address of each function's overlay.
pub(crate) const STORMS: [(char, u32, Iro); NUM_STORMS as usize] = [
    ('T', TSEM_REG_FAST_MEMORY, IRO_TSTORM_OVERLAY_BUF_ADDR),
    ('M', MSEM_REG_FAST_MEMORY, IRO_MSTORM_OVERLAY_BUF_ADDR),
    ('U', USEM_REG_FAST_MEMORY, IRO_USTORM_OVERLAY_BUF_ADDR),
    ('X', XSEM_REG_FAST_MEMORY, IRO_XSTORM_OVERLAY_BUF_ADDR),
    ('Y', YSEM_REG_FAST_MEMORY, IRO_YSTORM_OVERLAY_BUF_ADDR),
    ('P', PSEM_REG_FAST_MEMORY, IRO_PSTORM_OVERLAY_BUF_ADDR),
];
