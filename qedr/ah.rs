// SPDX-License-Identifier: GPL-2.0-only

//! Address handles. They are only host memory, since the driver builds each datagram's headers.

use crate::quota::Charge;
use kbase::registry::{Registered, Registry};
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use krdma::{AhAttr, Udata};
use qed_ops::PdId;
use qed_queue::abi::AhResponse;

/// The address handles of one process, by the numbers that its datagrams carry.
pub(crate) type Addresses = Registry<(PdId, AhAttr)>;

pub(crate) struct Ah {
    pub(crate) attr: AhAttr,
    _registered: Option<Registered<(PdId, AhAttr)>>,
    _charge: Charge,
}

impl Ah {
    pub(crate) fn for_kernel(attr: &AhAttr) -> Self {
        Self {
            attr: *attr,
            _registered: None,
            _charge: Charge::default(),
        }
    }

    pub(crate) fn for_user(
        _charge: Charge,
        addresses: &Addresses,
        pd: PdId,
        attr: &AhAttr,
        udata: &Udata<'_>,
    ) -> Result<Self> {
        let registered = addresses.add(
            Arc::new((pd, *attr), GFP_KERNEL_ACCOUNT)?,
            GFP_KERNEL_ACCOUNT,
        )?;
        udata.write(&AhResponse {
            number: registered.key().into(),
        })?;
        Ok(Self {
            attr: *attr,
            _registered: Some(registered),
            _charge,
        })
    }
}
