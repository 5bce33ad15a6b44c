// SPDX-License-Identifier: GPL-2.0-only

//! The page in which a process notes what it last wrote to one doorbell.

use crate::{
    adapter::Adapter,
    context::User,
    doorbell::{Doorbell, Kind, Record},
};
use kbase::registry::Registered;
use kernel::prelude::*;
use krdma::MmapEntry;

pub(crate) struct UserRecord {
    pub(crate) doorbell: Registered<Doorbell>,
    mapping: MmapEntry,
}

impl UserRecord {
    /// Returns `None` if the process's library keeps no record, or only one that DPM doorbells
    /// bypass.
    pub(crate) fn new(
        adapter: &Adapter,
        user: &User<'_>,
        kind: Kind,
        icid: u16,
    ) -> Result<Option<Self>> {
        let context = user.context();
        if !context.keeps_records || (kind == Kind::Send && context.has_unrecorded_dpm) {
            return Ok(None);
        }
        let (mapping, page) = user.mmap_page()?;
        let record = Record::User(page);
        Ok(Some(Self {
            doorbell: Doorbell::new(&adapter.doorbells, &context.dpi, kind, icid, record)?,
            mapping,
        }))
    }

    /// The mmap offset of a record, as the ABI gives it.
    pub(crate) fn offset(record: &Option<Self>) -> u64 {
        record.as_ref().map_or(0, |record| record.mapping.offset())
    }
}

impl Drop for UserRecord {
    fn drop(&mut self) {
        self.doorbell.retire();
    }
}
