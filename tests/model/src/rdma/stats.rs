// SPDX-License-Identifier: GPL-2.0-only

//! The statistics that the firmware keeps in storm RAM for the host to read.

use std::mem::offset_of;

use qed_hsi::iro::*;
use qed_hsi::queue::*;
use qed_hsi::roce::{RoceCqeStats, RoceErrorStats};
use qed_hsi::spq::{RdmaRcvStats, RdmaSentStats};

use crate::chip::Chip;
use crate::grc::Storm;
use crate::resources::Resource;
use crate::violation::Result;

/// The set of traffic counters that a QP adds to.
#[derive(Clone, Copy)]
pub struct Traffic(u32);

impl Traffic {
    pub fn new(chip: &Chip, id: u8) -> Result<Self> {
        chip.granted(Resource::RdmaStatsQueue, id)?;
        Ok(Self(id.into()))
    }

    pub fn sent(self, chip: &mut Chip, bytes: usize) {
        let base = Storm::P.ram(IRO_PSTORM_RDMA_QUEUE_STAT.at(self.0));
        let at = |offset: usize| base + offset as u32;
        (chip.grc).add(at(offset_of!(RdmaSentStats, sent_bytes)), bytes as u64);
        chip.grc.add(at(offset_of!(RdmaSentStats, sent_pkts)), 1);
    }

    pub fn received(self, chip: &mut Chip, bytes: usize) {
        let base = Storm::T.ram(IRO_TSTORM_RDMA_QUEUE_STAT.at(self.0));
        let at = |offset: usize| base + offset as u32;
        (chip.grc).add(at(offset_of!(RdmaRcvStats, rcv_bytes)), bytes as u64);
        chip.grc.add(at(offset_of!(RdmaRcvStats, rcv_pkts)), 1);
    }
}

#[derive(Clone, Copy)]
pub enum ErrorStat {
    /// A requester's CQE with this status.
    Requester(u8),
    /// A responder's CQE with this status.
    Responder(u8),
    /// A peer's request was refused for its key.
    RemoteAccess,
}

pub fn count_error(chip: &mut Chip, error: ErrorStat) {
    let mut cqe_stat = |offset| increment(chip, Storm::U, IRO_USTORM_ROCE_CQE_STATS, offset);
    match error {
        ErrorStat::Requester(status) => {
            cqe_stat(offset_of!(RoceCqeStats, req_cqe_error));
            if status == RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR {
                cqe_stat(offset_of!(RoceCqeStats, req_remote_access_errors));
            } else if status == RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR {
                cqe_stat(offset_of!(RoceCqeStats, req_remote_invalid_request));
            }
        }
        ErrorStat::Responder(RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR) => {}
        ErrorStat::Responder(status) => {
            cqe_stat(offset_of!(RoceCqeStats, resp_cqe_error));
            if status == RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR {
                cqe_stat(offset_of!(RoceCqeStats, resp_local_length_error));
            }
        }
        ErrorStat::RemoteAccess => {
            let offset = offset_of!(RoceErrorStats, resp_remote_access_errors);
            increment(chip, Storm::Y, IRO_YSTORM_ROCE_ERROR_STATS, offset);
        }
    }
}

/// Adds one to a 32-bit field of a table that has an element for each function.
pub fn increment(chip: &mut Chip, storm: Storm, table: Iro, field: usize) {
    let address = storm.ram(table.at(chip.pf())) + field as u32;
    chip.grc.set(address, chip.grc.get(address).wrapping_add(1));
}
