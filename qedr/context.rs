// SPDX-License-Identifier: GPL-2.0-only

//! A process's context, and protection domains.

use crate::{
    adapter::{Adapter, MAX_SGE},
    ah::Addresses,
    quota::Charge,
};
use kbase::{
    refuse,
    registry::{Members, Registry},
};
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, new_spinlock, prelude::*, sync::Arc};
use krdma::{MmapEntry, Udata};
use qed_ops::{Dpi, Owned, PdId, Transport};
use qed_queue::{
    abi::{self, dpm, wants},
    wqe,
};

/// A command from a process.
pub(crate) type User<'a> = krdma::User<'a, Context>;

pub(crate) struct Context {
    pub(crate) dpi: Arc<Dpi>,
    /// Whether the library notes its doorbells for recovery.
    pub(crate) keeps_records: bool,
    /// Whether the library writes its EDPM doorbells in the newer format.
    pub(crate) edpm_mode: bool,
    /// Whether the library may write DPM doorbells, and leaves them out of its records.
    pub(crate) has_unrecorded_dpm: bool,
    /// `None` unless the library is our provider.
    addresses: Option<Addresses>,
    _mapping: MmapEntry,
    _charge: Charge,
}

impl Context {
    pub(crate) fn new(adapter: &Adapter, udata: &Udata<'_>) -> Result<Self> {
        // Old libraries send no request, or junk in the bits that they do not know.
        let abi::ContextRequest {
            flags, extension, ..
        } = udata.read(0)?;
        let addresses = match extension {
            0 => None,
            abi::EXTENSION => Some(Registry::new(new_spinlock!(Members::default()))?),
            other => return Err(refuse!(EOPNOTSUPP, "the provider has the ABI {other}")),
        };

        let charge = adapter.quotas.contexts.charge()?;
        let dpi = Arc::new(adapter.ops.alloc_dpi()?, GFP_KERNEL_ACCOUNT)?;
        let mapping = udata.mmap_io(
            dpi.bar.phys().0.saturating_add(dpi.start.into()),
            dpi.size as usize,
            dpi.clone(),
        )?;

        let limits = &adapter.limits;
        let has_dpm = limits.dpm && (addresses.is_some() || limits.unrecorded_dpm);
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
                _ if !has_dpm => 0,
                Transport::Roce => dpm::ROCE_ENHANCED | dpm::ROCE_LEGACY | dpm::ROCE_EDPM_MODE,
                Transport::Iwarp => dpm::IWARP_LEGACY,
            },
            wids_enabled: 1,
            wid_count: dpi.wid_count,
            max_inline: limits.max_inline,
            has_atomics: limits.atomics.into(),
            has_windows: limits.windows.into(),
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
            has_unrecorded_dpm: has_dpm && addresses.is_none(),
            addresses,
            _mapping: mapping,
            _charge: charge,
        })
    }

    /// Whether the library is our provider.
    pub(crate) fn is_ours(&self) -> bool {
        self.addresses.is_some()
    }

    pub(crate) fn addresses(&self) -> Result<&Addresses> {
        (self.addresses.as_ref()).ok_or_else(|| refuse!(EOPNOTSUPP, "libqedr cannot use datagrams"))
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
