// SPDX-License-Identifier: GPL-2.0-only

//! Memory keys. A key is a TID (task id), which numbers the context of a memory region, and one
//! more byte.

use super::Pools;
use crate::{
    function::Function,
    hw::Cid,
    ids::Id,
    init::Element,
    spq::commands::{DEREGISTER_MR, REGISTER_MR},
};
use kbase::debug::at_most;
use kernel::{
    prelude::*,
    sync::Arc,
    time::{delay::fsleep, Delta},
};
use qed_hsi::rdma::*;
use qed_ops::{Domain, MemoryKind, MemorySpec, Pbl, PblLayout, MAX_MR_SIZE};

/// The MFW drains the port for a second, and does not say when it is done.
const DRAIN_TIME: Delta = Delta::from_millis(1020);

/// A peer may still use a key that has been given up. No driver registers one whose low byte is not
/// zero, so a freed TID stays unused instead, while about this many others are used.
const RESTING_TIDS: u32 = 192;

/// What the firmware is told of a key: a TID, and the memory.
pub(crate) struct TidParams {
    register: RdmaRegisterTidRamrodData,
    tid: Id,
    _pbl: Option<Pbl>,
}

impl TidParams {
    pub(crate) fn new(pools: &Pools, dma: &Domain, spec: &MemorySpec) -> Result<Self> {
        let (mut register, _pbl) = describe(dma, spec)?;
        let preferred = spec
            .preferred
            .and_then(|key| pools.tids.claim(key.0 >> 8).ok());
        let tid = preferred
            .map_or_else(|| pools.tids.alloc_in_turn(RESTING_TIDS), Ok)
            .map_err(|_| ENOMEM)?;
        register.itid = tid.get().into();
        Ok(Self {
            register,
            tid,
            _pbl,
        })
    }

    pub(crate) fn key(&self) -> u32 {
        self.tid.get() << 8
    }

    /// Registers it with the firmware, until the result is dropped.
    pub(crate) fn create(&self, function: &Arc<Function>) -> Result<impl Send + Unpin> {
        function.contexts.ensure(Element::Task(self.tid.get()))?;
        function.spq.run(REGISTER_MR, Cid(0), &self.register)?;
        Ok(FirmwareTid(function.clone(), self.tid.get()))
    }
}

/// A TID that the firmware knows.
struct FirmwareTid(Arc<Function>, u32);

impl Drop for FirmwareTid {
    fn drop(&mut self) {
        let Self(function, tid) = self;
        let deregister = RdmaDeregisterTidRamrodData {
            itid: (*tid).into(),
            ..Default::default()
        };
        match function.spq.call(DEREGISTER_MR, Cid(0), &deregister) {
            Ok(RDMA_RETURN_OK) => {}
            // A packet from the region is stuck in the transmit path. Should the drain fail, so
            // will the second attempt.
            Ok(RDMA_RETURN_NIG_DRAIN_REQ) => {
                if function.mcp.drain_port().is_ok() {
                    fsleep(DRAIN_TIME);
                }
                function.spq.teardown(DEREGISTER_MR, Cid(0), &deregister);
            }
            _ => {
                _ = function
                    .hw
                    .halt(fmt!("key {:#x} cannot be withdrawn", *tid << 8))
            }
        }
    }
}

/// The firmware counts page sizes from 4 KiB.
fn size_code(shift: u8) -> Result<u8> {
    shift
        .checked_sub(12)
        .filter(|code| *code < 20)
        .ok_or(EINVAL)
}

/// The register ramrod's data, but for the TID, and the PBL of a fixed list of pages.
fn describe(dma: &Domain, spec: &MemorySpec) -> Result<(RdmaRegisterTidRamrodData, Option<Pbl>)> {
    let mut data = RdmaRegisterTidRamrodData {
        pd: spec.pd.0.into(),
        ..Default::default()
    };
    let mut flags = RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_READ.flag(true)
        | RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_WRITE.flag(spec.local_write)
        | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ.flag(spec.remote.read)
        | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_WRITE.flag(spec.remote.write)
        | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_ATOMIC.flag(spec.remote.atomic)
        | RDMA_REGISTER_TID_RAMROD_DATA_ENABLE_MW_BIND.flag(spec.bindable);
    let mut own_pbl = None;
    let (tid_type, layout) = match spec.kind {
        MemoryKind::Pages {
            iova,
            length,
            page_shift,
            ref pages,
        } => {
            at_most("the region's length", length, MAX_MR_SIZE)?;
            flags |= RDMA_REGISTER_TID_RAMROD_DATA_PAGE_SIZE_LOG.val(size_code(page_shift)?.into());
            let pbl = own_pbl.insert(Pbl::new(dma, PblLayout::for_region(pages.count())?)?);
            pages.list(&mut pbl.writer()?)?;
            data.va = iova.into();
            data.length_hi = (length >> 32) as u8;
            data.length_lo = (length as u32).into();
            data.pbl_base = pbl.address().get().into();
            (RDMA_TID_REGISTERED_MR, *pbl.layout())
        }
        MemoryKind::FastRegistration(ref pbl) => {
            flags |= RDMA_REGISTER_TID_RAMROD_DATA_PHY_MR.flag(true);
            (RDMA_TID_FMR, *pbl.layout())
        }
        MemoryKind::Window => {
            // As Marvell's driver registers one.
            flags = 0;
            (RDMA_TID_MW, PblLayout::for_region(0)?)
        }
        MemoryKind::Dma => {
            data.flags2 = RDMA_REGISTER_TID_RAMROD_DATA_DMA_MR.flag(true);
            (RDMA_TID_REGISTERED_MR, PblLayout::for_region(0)?)
        }
    };
    data.flags =
        (flags | RDMA_REGISTER_TID_RAMROD_DATA_TWO_LEVEL_PBL.flag(layout.leaves != 0)).into();
    data.flags1 = RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE.val(tid_type)
        | RDMA_REGISTER_TID_RAMROD_DATA_PBL_PAGE_SIZE_LOG
            .val(size_code(layout.table_size.trailing_zeros() as u8)?);
    Ok((data, own_pbl))
}
