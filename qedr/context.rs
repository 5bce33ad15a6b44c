// SPDX-License-Identifier: GPL-2.0-only

//! A process's context, and protection domains.

use crate::{
    abi::{self, dpm, wants},
    adapter::{Adapter, MAX_SGE},
    queue::wqe,
    quota::Charge,
};
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use krdma::{MmapEntry, Udata};
use qed_ops::{Dpi, Owned, PdId, Transport};

/// A command from a process.
pub(crate) type User<'a> = krdma::User<'a, Context>;

pub(crate) struct Context {
    pub(crate) dpi: Arc<Dpi>,
    /// Whether the library notes its doorbells for recovery.
    pub(crate) keeps_records: bool,
    /// Whether the library writes its EDPM doorbells in the newer format.
    pub(crate) edpm_mode: bool,
    _mapping: MmapEntry,
    _charge: Charge,
}

impl Context {
    pub(crate) fn new(adapter: &Adapter, udata: &Udata<'_>) -> Result<Self> {
        // Old libraries send no request, or junk in the bits that they do not know.
        let flags = udata.read::<abi::ContextRequest>(0)?.flags;

        let charge = adapter.quotas.contexts.charge()?;
        let dpi = Arc::new(adapter.ops.alloc_dpi()?, GFP_KERNEL_ACCOUNT)?;
        let mapping = udata.mmap_io(
            dpi.bar.phys().0.saturating_add(dpi.start.into()),
            dpi.size as usize,
            dpi.clone(),
        )?;

        let limits = &adapter.limits;
        let mut response = abi::ContextResponse {
            db_pa: mapping.offset(),
            db_size: dpi.size,
            max_send_wr: limits.max_wqe,
            max_recv_wr: limits.max_wqe,
            max_srq_wr: adapter.max_srq_requests(),
            sges_per_send_wr: wqe::MAX_ELEMENTS as u32,
            sges_per_recv_wr: MAX_SGE,
            sges_per_srq_wr: MAX_SGE,
            max_cqes: limits.max_cqe,
            dpm_flags: match limits.transport {
                _ if !limits.dpm => 0,
                Transport::Roce => dpm::ROCE_ENHANCED | dpm::ROCE_LEGACY | dpm::ROCE_EDPM_MODE,
                Transport::Iwarp => dpm::IWARP_LEGACY,
            },
            wids_enabled: 1,
            wid_count: dpi.wid_count,
            ..Default::default()
        };
        if flags & wants::DPM_SIZES != 0 {
            response.dpm_flags |= dpm::SIZES_SET;
            response.ldpm_limit_size = dpm::LDPM_LIMIT;
            response.edpm_limit_size = dpm::EDPM_LIMIT;
            response.edpm_trans_size = dpm::EDPM_TRANSFER;
        }
        udata.write(&response)?;

        Ok(Self {
            dpi,
            keeps_records: flags & wants::DOORBELL_RECORDS != 0,
            edpm_mode: flags & wants::EDPM_MODE != 0,
            _mapping: mapping,
            _charge: charge,
        })
    }
}

pub(crate) struct Pd {
    firmware: Owned<PdId>,
    _charge: Charge,
}

impl Pd {
    pub(crate) fn id(&self) -> PdId {
        self.firmware.id
    }
}

pub(crate) fn alloc_pd(adapter: &Adapter, user: Option<&User<'_>>) -> Result<Pd> {
    let pd = Pd {
        _charge: adapter.quotas.pds.charge_any(user.is_some())?,
        firmware: adapter.ops.alloc_pd()?,
    };
    if let Some(user) = user {
        user.write(&abi::PdResponse {
            pd_id: pd.id().0.into(),
            reserved: 0,
        })?;
    }
    Ok(pd)
}
