// SPDX-License-Identifier: GPL-2.0-only

//! The ids of an RDMA device, which outlast each load of the firmware.
//!
//! An object that has died with the firmware keeps its id until its owner destroys it. Otherwise
//! that owner's doorbells, and its peer's packets, would reach the id's next user.

use super::attributes;
use crate::{
    function::Function, hw::Protocol, ids::IdPool, init::DoorbellLayout, settings::KERNEL_UD,
};
use core::ops::Range;
use kernel::prelude::*;
use qed_hsi::rdma::{RDMA_MAX_XRC_SRQS, RDMA_RESERVED_LKEY};
use qed_ops::{DeviceAttributes, Transport};

/// All that a load must have in common with the one before, to serve the same RDMA device.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Limits {
    pub(crate) attributes: DeviceAttributes,
    /// The CIDs of the protocol. CQs and QPs count from the first independently.
    pub(crate) cids: Range<u32>,
    pub(crate) xrc_srqs: u32,
    pub(crate) doorbells: DoorbellLayout,
    pub(crate) kernel_ud: bool,
}

impl Limits {
    /// Returns `None` if the function has no RDMA.
    pub(crate) fn of(function: &Function) -> Option<Self> {
        let protocol = function
            .info
            .personality
            .protocol()
            .filter(|_| !function.lacks_iwarp_cmt())?;
        let transport = match protocol {
            Protocol::Iwarp => Transport::Iwarp,
            _ => Transport::Roce,
        };
        let cids = function.contexts.layout.cids(protocol);
        Some(Self {
            attributes: attributes::of(function, transport, cids.end - cids.start),
            cids,
            xrc_srqs: function.contexts.layout.xrc_srq_count(),
            doorbells: function.doorbell_layout,
            kernel_ud: function.settings.is_on(KERNEL_UD),
        })
    }
}

pub(crate) struct Pools {
    pub(crate) limits: Limits,
    /// Of QPs and TCP connections.
    pub(super) cids: IdPool,
    pub(crate) pds: IdPool,
    pub(crate) xrcds: IdPool,
    pub(crate) dpis: IdPool,
    pub(crate) cqs: IdPool,
    pub(crate) srqs: IdPool,
    pub(crate) xrc_srqs: IdPool,
    pub(crate) tids: IdPool,
    /// One for each SRQ of either kind.
    pub(crate) srq_places: IdPool,
}

impl Pools {
    pub(crate) fn new(limits: Limits) -> Result<Self> {
        let attributes = &limits.attributes;

        let spare_cids = match attributes.transport {
            Transport::Roce => 0,
            Transport::Iwarp => attributes::IWARP_SPARE_CIDS,
        };
        Ok(Self {
            cids: IdPool::new(spare_cids..limits.cids.end - limits.cids.start)?,
            pds: IdPool::new(0..attributes.max_pd)?,
            xrcds: IdPool::new(0..RDMA_MAX_XRC_SRQS)?,
            dpis: IdPool::new(0..limits.doorbells.dpi_count)?,
            cqs: IdPool::new(0..attributes.max_cq)?,
            srqs: IdPool::new(limits.xrc_srqs..limits.xrc_srqs + attributes.max_srq)?,
            xrc_srqs: IdPool::new(0..limits.xrc_srqs)?,
            srq_places: IdPool::new(0..attributes.max_srq)?,
            tids: IdPool::new(RDMA_RESERVED_LKEY + 1..attributes.max_mr + 1)?,
            limits,
        })
    }
}
