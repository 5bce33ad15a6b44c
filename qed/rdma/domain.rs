// SPDX-License-Identifier: GPL-2.0-only

//! Protection domains and XRC domains, which are only numbers to the firmware.

use super::{take, Pools};
use crate::ids::Id;
use kernel::prelude::*;
use qed_ops::{Pd, PdId, Xrcd, XrcdId};

/// A domain of either kind.
pub(crate) struct Numbered(Id);

impl Numbered {
    pub(crate) fn pd(pools: &Pools) -> Result<impl Pd> {
        take(&pools.pds).map(Self)
    }

    pub(crate) fn xrcd(pools: &Pools) -> Result<impl Xrcd> {
        take(&pools.xrcds).map(Self)
    }
}

impl Pd for Numbered {
    fn id(&self) -> PdId {
        PdId(self.0.get() as u16)
    }
}

impl Xrcd for Numbered {
    fn id(&self) -> XrcdId {
        XrcdId(self.0.get() as u16)
    }
}
