// SPDX-License-Identifier: GPL-2.0-only

//! Memory keys.

use super::{Pools, RdmaResources};
use crate::{hw::Cid, ids::Id, init::Element};
use kernel::{
    prelude::*,
    sync::Arc,
    time::{delay::fsleep, Delta},
};
use qed_hsi::rdma::*;
use qed_ops::{DeviceAttributes, MemoryKind, MemorySpec};

/// The management firmware drains the port for a second, and does not say when it is done.
const DRAIN_TIME: Delta = Delta::from_millis(1020);

/// A peer may still use a key that has been given up. No driver registers one whose low byte is not
/// zero, so its task id has to rest instead, while about so many others are used.
const RESTING_TIDS: u32 = 192;

/// What the firmware is told of a key: a task id, and the memory.
pub(crate) struct TidParams {
    /// Only kernel consumers have keys without pages, and they keep them in pools.
    pub(crate) is_lasting: bool,
    register: RdmaRegisterTidRamrodData,
    tid: Id,
}

impl TidParams {
    pub(crate) fn new(pools: &Pools, spec: &MemorySpec) -> Result<Self> {
        let mut register = describe(spec, &pools.limits.attributes)?;
        let tid = pools.tids.alloc_in_turn(RESTING_TIDS).map_err(|_| ENOMEM)?;
        register.itid = tid.get().into();
        Ok(Self {
            is_lasting: !matches!(spec.kind, MemoryKind::Pages { .. }),
            register,
            tid,
        })
    }

    pub(crate) fn key(&self) -> u32 {
        self.tid.get() << 8
    }
}

/// A key that the firmware knows. Drop it before its [`TidParams`].
pub(crate) struct FirmwareTid {
    rdma: Arc<RdmaResources>,
    key: u32,
}

impl FirmwareTid {
    pub(crate) fn register(rdma: &Arc<RdmaResources>, key: &TidParams) -> Result<Self> {
        let function = &rdma.function;
        function.contexts.ensure(Element::Task(key.tid.get()))?;
        let command = rdma.command("REGISTER_MR", RDMA_RAMROD_REGISTER_MR);
        function.spq.run(command, Cid(0), &key.register)?;
        Ok(Self {
            rdma: rdma.clone(),
            key: key.key(),
        })
    }
}

impl Drop for FirmwareTid {
    fn drop(&mut self) {
        let function = &self.rdma.function;
        let command = self
            .rdma
            .command("DEREGISTER_MR", RDMA_RAMROD_DEREGISTER_MR);
        let deregister = RdmaDeregisterTidRamrodData {
            itid: (self.key >> 8).into(),
            ..Default::default()
        };
        let reply = function.spq.call(command, Cid(0), &deregister);
        match reply.map(|reply| reply.code) {
            Ok(RDMA_RETURN_OK) => {}
            // A packet from the region is stuck in the transmit path. Should the drain fail, so
            // will the second attempt.
            Ok(RDMA_RETURN_NIG_DRAIN_REQ) => {
                if function.mcp.drain_port().is_ok() {
                    fsleep(DRAIN_TIME);
                }
                function.spq.teardown(command, Cid(0), &deregister);
            }
            _ => {
                let key = self.key;
                let _ = function.hw.halt(fmt!("key {:#x} cannot be withdrawn", key));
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

/// The register command, but for the key.
fn describe(spec: &MemorySpec, limits: &DeviceAttributes) -> Result<RdmaRegisterTidRamrodData> {
    let mut data = RdmaRegisterTidRamrodData {
        pd: spec.pd.0.into(),
        ..Default::default()
    };
    let mut flags = RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_READ.flag(true)
        | RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_WRITE.flag(spec.local_write)
        | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ.flag(spec.remote.read)
        | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_WRITE.flag(spec.remote.write)
        | RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_ATOMIC.flag(spec.remote.atomic);
    let (tid_type, table_shift) = match spec.kind {
        MemoryKind::Pages {
            iova,
            length,
            page_shift,
            table,
        } => {
            if length > limits.max_mr_size {
                return Err(EINVAL);
            }
            flags |= RDMA_REGISTER_TID_RAMROD_DATA_PAGE_SIZE_LOG.val(size_code(page_shift)?.into())
                | RDMA_REGISTER_TID_RAMROD_DATA_TWO_LEVEL_PBL.flag(table.two_level);
            data.va = iova.into();
            data.length_hi = (length >> 32) as u8;
            data.length_lo = (length as u32).into();
            data.pbl_base = table.base.get().into();
            (RDMA_TID_REGISTERED_MR, table.table_shift)
        }
        MemoryKind::FastRegistration {
            two_level,
            table_shift,
        } => {
            flags |= RDMA_REGISTER_TID_RAMROD_DATA_PHY_MR.flag(true)
                | RDMA_REGISTER_TID_RAMROD_DATA_TWO_LEVEL_PBL.flag(two_level);
            (RDMA_TID_FMR, table_shift)
        }
        MemoryKind::Dma => {
            data.flags2 = RDMA_REGISTER_TID_RAMROD_DATA_DMA_MR.flag(true);
            (RDMA_TID_REGISTERED_MR, 12)
        }
    };
    data.flags = flags.into();
    data.flags1 = RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE.val(tid_type)
        | RDMA_REGISTER_TID_RAMROD_DATA_PBL_PAGE_SIZE_LOG.val(size_code(table_shift)?);
    Ok(data)
}
