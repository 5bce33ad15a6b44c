// SPDX-License-Identifier: GPL-2.0-only

//! The driver's tables: which CIDs exist, where the ILT (internal lookup table) puts their
//! contexts in host memory, and which physical queues are mapped.

use std::ops::RangeInclusive;

use qed_hsi::common::{CM_TX_PQ_BASE, DQ_CONN_TYPE_RANGE_SHIFT, PROTOCOLID_ROCE};
use qed_hsi::init::QM_RF_PQ_MAP_PQ_VALID;
use qed_hsi::reg::*;

use crate::chip::{Chip, PAGE_SIZE};
use crate::memory::Rights;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

// These registers have no name in Linux: the firmware file copies runtime values to them.
pub const DORQ_PF_MAX_ICID: u32 = 0x10_0408;
pub const QM_TX_PQ_MAP: u32 = 0x2f_9000;
pub const CDU_PF_SEGMENT_OFFSET: u32 = 0x58_090c;

pub const ILT_ENTRY_VALID: u64 = 1 << 52;
const CONNECTION_TYPES: u8 = 8;
const SEGMENT_OFFSET_MASK: u32 = 0x1_ffff;
const SEGMENT_OFFSET_UNIT: u64 = 32 << 10;

/// A block that keeps its data in host pages, through a range of ILT lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IltClient {
    Tasks,
    Connections,
    Timers,
    QueueManager,
    Searcher,
    SharedQueues,
}

impl IltClient {
    pub const fn page_size_register(self) -> u32 {
        match self {
            Self::Tasks => 0x24_000c,
            Self::Connections => 0x24_0010,
            Self::Timers => 0x24_0014,
            Self::QueueManager => 0x24_0018,
            Self::Searcher => 0x24_001c,
            Self::SharedQueues => 0x24_0028,
        }
    }

    /// The register with the client's last line follows this one.
    pub const fn first_line_register(self) -> u32 {
        match self {
            Self::Timers => 0x24_0030,
            Self::QueueManager => 0x24_0038,
            Self::Searcher => 0x24_0040,
            Self::Connections => 0x24_0048,
            Self::Tasks => 0x24_0050,
            Self::SharedQueues => 0x24_0060,
        }
    }
}

impl Chip {
    fn cid_limit(&self, connection_type: u8) -> u32 {
        let register = DORQ_PF_MAX_ICID + 4 * u32::from(connection_type);
        self.grc.get(register) << DQ_CONN_TYPE_RANGE_SHIFT
    }

    pub fn cid_count(&self) -> u32 {
        self.cid_limit(CONNECTION_TYPES - 1)
    }

    /// The protocol whose range holds `cid`.
    pub fn connection_type(&self, cid: u32) -> Result<u8> {
        let found = (0..CONNECTION_TYPES).find(|&kind| cid < self.cid_limit(kind));
        found.ok_or_else(|| {
            let count = self.cid_count();
            self.violation(
                "cid-range",
                format_args!("cid {cid:#x}, of only {count:#x}"),
            )
        })
    }

    fn ilt_lines(&self, client: IltClient) -> RangeInclusive<u32> {
        let register = client.first_line_register();
        self.grc.get(register)..=self.grc.get(register + 4)
    }

    fn ilt_page(&self, client: IltClient, page: u32) -> Option<u64> {
        let line = self.ilt_lines(client).nth(page as usize)?;
        let granted = self.share_of(Resource::IltLine).contains(&line);
        let entry: u64 = granted.then(|| self.grc.load(PSWRQ2_REG_ILT_MEMORY + 8 * line))?;
        (entry & ILT_ENTRY_VALID != 0).then(|| (entry & (ILT_ENTRY_VALID - 1)) * PAGE_SIZE)
    }

    fn ilt_page_size(&self, client: IltClient) -> u64 {
        PAGE_SIZE << (self.grc.get(client.page_size_register()) & 0xf)
    }

    /// The address and size of a connection's context, if the ILT has a page for it.
    pub fn find_context(&self, cid: u32) -> Option<(u64, usize)> {
        let parameters = self.grc.get(CDU_REG_CID_ADDR_PARAMS);
        let size = parameters & CDU_REG_CID_ADDR_PARAMS_CONTEXT_SIZE;
        let per_page = parameters >> CDU_REG_CID_ADDR_PARAMS_NCIB_SHIFT;
        let page = self.ilt_page(IltClient::Connections, cid.checked_div(per_page)?)?;
        Some((page + u64::from(cid % per_page * size), size as usize))
    }

    /// The address of a connection's context, which must be mapped.
    pub fn context(&self, cid: u32) -> Result<u64> {
        self.connection_type(cid)?;
        let (address, size) = self.find_context(cid).ok_or_else(|| {
            self.violation(
                "ilt",
                format_args!("no valid line for the context of cid {cid:#x}"),
            )
        })?;
        self.check_mapped(address, size, Rights::ALL)?;
        Ok(address)
    }

    /// The address of the context of a TID, which must be mapped.
    pub fn task_context(&self, tid: u32) -> Result<u64> {
        let parameters = self.grc.get(CDU_REG_SEGMENT1_PARAMS);
        let size = (parameters >> CDU_REG_SEGMENT1_PARAMS_T1_TID_SIZE_SHIFT) * 8;
        let per_page = parameters & CDU_REG_SEGMENT1_PARAMS_T1_NUM_TIDS_IN_BLOCK;
        let segment = self
            .grc
            .get(CDU_PF_SEGMENT_OFFSET + 4 * u32::from(PROTOCOLID_ROCE));
        let first = u64::from(segment & SEGMENT_OFFSET_MASK) * SEGMENT_OFFSET_UNIT
            / self.ilt_page_size(IltClient::Tasks);
        let page = (tid.checked_div(per_page))
            .and_then(|page| self.ilt_page(IltClient::Tasks, page.checked_add(first as u32)?))
            .ok_or_else(|| {
                self.violation(
                    "ilt",
                    format_args!("no valid line for the context of task {tid:#x}"),
                )
            })?;
        let address = page + u64::from(tid % per_page * size);
        self.check_mapped(address, size as usize, Rights::ALL)?;
        Ok(address)
    }

    /// Checks a physical queue, numbered as in contexts and ramrods.
    pub fn check_pq(&self, pq: u16) -> Result {
        let index = u32::from(pq).wrapping_sub(CM_TX_PQ_BASE);
        let mapped = self.share_of(Resource::PhysicalQueue).contains(&index)
            && QM_RF_PQ_MAP_PQ_VALID.is_set(self.grc.get(QM_TX_PQ_MAP + 4 * index));
        require!(
            self,
            mapped,
            "physical-queue",
            "queue {pq:#x} is not mapped to this function"
        );
        Ok(())
    }

    /// Checks the ILT as `PF_START` must find it.
    pub(crate) fn check_ilt(&self) -> Result {
        use IltClient::*;
        for client in [
            Tasks,
            Connections,
            Timers,
            QueueManager,
            Searcher,
            SharedQueues,
        ] {
            let lines = self.ilt_lines(client);
            if lines == (0..=0) && !matches!(client, Connections | QueueManager) {
                continue;
            }
            let granted = self.share_of(Resource::IltLine);
            let inside = granted.contains(lines.start()) && granted.contains(lines.end());
            require!(
                self,
                inside,
                "ilt",
                "{client:?} has lines {lines:?}, outside {granted:?}"
            );
            // Pages for RDMA's contexts come when they are first needed.
            let on_demand = matches!(client, Tasks | Connections | SharedQueues);
            for (page, line) in (0..).zip(lines) {
                match self.ilt_page(client, page) {
                    Some(address) => self.check_mapped(address, 1, Rights::ALL)?,
                    None => {
                        require!(
                            self,
                            on_demand,
                            "ilt",
                            "line {line} of {client:?} is not valid"
                        );
                    }
                }
            }
        }
        let parameters = self.grc.get(CDU_REG_CID_ADDR_PARAMS);
        let used = u64::from(parameters & CDU_REG_CID_ADDR_PARAMS_CONTEXT_SIZE)
            * u64::from(parameters >> CDU_REG_CID_ADDR_PARAMS_NCIB_SHIFT);
        let page = self.ilt_page_size(Connections);
        require!(
            self,
            used <= page,
            "ilt",
            "{used} bytes of contexts in a page of {page}"
        );
        Ok(())
    }
}
