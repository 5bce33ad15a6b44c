// SPDX-License-Identifier: GPL-2.0-only

//! Chip families, and the names of functions and connections.

use qed_hsi::{common::*, rdma};

/// A chip family.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chip {
    /// The 57980S, sold as QL45000.
    Bb,
    /// The QL41000.
    Ah,
}

/// How much of each thing one engine has, for all of its functions.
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

    pub(crate) fn limits(self) -> &'static ChipLimits {
        match self {
            Self::Bb => &ChipLimits {
                vfs: MAX_NUM_VFS_BB,
                pfs: MAX_NUM_PFS_BB,
                ports: MAX_NUM_PORTS_BB,
                status_blocks: MAX_SB_PER_PATH_BB,
                l2_queues: MAX_NUM_L2_QUEUES_BB,
                vports: MAX_NUM_VPORTS_BB,
                rss_engines: qed_hsi::eth::ETH_RSS_ENGINE_NUM_BB,
                tx_pqs: MAX_QM_TX_QUEUES_BB,
                ilt_lines: PXP_NUM_ILT_RECORDS_BB,
                rdma_stats: rdma::RDMA_NUM_STATISTIC_COUNTERS_BB,
                pbf_cmd_lines: PBF_MAX_CMD_LINES,
                btb_blocks: BTB_MAX_BLOCKS_BB,
            },
            Self::Ah => &ChipLimits {
                vfs: MAX_NUM_VFS_K2,
                pfs: MAX_NUM_PFS_K2,
                ports: MAX_NUM_PORTS_K2,
                status_blocks: MAX_SB_PER_PATH_K2,
                l2_queues: MAX_NUM_L2_QUEUES_K2,
                vports: MAX_NUM_VPORTS_K2,
                rss_engines: qed_hsi::eth::ETH_RSS_ENGINE_NUM_K2,
                tx_pqs: MAX_QM_TX_QUEUES_K2,
                ilt_lines: PXP_NUM_ILT_RECORDS_K2,
                rdma_stats: rdma::RDMA_NUM_STATISTIC_COUNTERS_K2,
                pbf_cmd_lines: PBF_MAX_CMD_LINES,
                btb_blocks: BTB_MAX_BLOCKS_K2,
            },
        }
    }
}

/// The numbers by which the chip knows this function.
#[derive(Clone, Copy)]
pub(crate) struct FunctionId {
    /// The upper half of a connection id in a ramrod.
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

/// A connection: the firmware's unit of context, numbered within the function.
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
