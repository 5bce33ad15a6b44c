// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! An open device: its DPI and its limits.

use crate::doorbell::DpmArea;
use qed_queue::{
    abi::{self, dpm, wants, ContextRequest, ContextResponse},
    dpm::Formats,
};
use std::sync::{
    atomic::{AtomicU32, Ordering},
    Arc,
};
use verbs_common::Result;
use verbs_provider::{Bar, Command};

pub(crate) struct Context {
    pub(crate) dpi: Bar,
    pub(crate) limits: ContextResponse,
    pub(crate) is_roce: bool,
    pub(crate) dpm_area: Arc<DpmArea>,
    qps_so_far: AtomicU32,
}

impl Context {
    pub(crate) fn open(is_iwarp: bool, command: Command<'_>) -> Result<Self> {
        let (limits, file): (ContextResponse, _) = command.run(&ContextRequest {
            flags: wants::EDPM_MODE | wants::DOORBELL_RECORDS,
            extension: abi::EXTENSION,
            ..Default::default()
        })?;
        let dpi = file.map_bar(limits.db_pa, limits.db_size as usize)?;
        Ok(Self {
            dpm_area: Arc::new(DpmArea::new(&dpi)?),
            dpi,
            limits,
            is_roce: !is_iwarp,
            qps_so_far: AtomicU32::new(0),
        })
    }

    pub(crate) fn dpm_formats(&self) -> Formats {
        let flags = self.limits.dpm_flags;
        Formats {
            legacy: flags & (dpm::ROCE_LEGACY | dpm::IWARP_LEGACY) != 0,
            enhanced: flags & dpm::ROCE_ENHANCED != 0,
        }
    }

    /// A number that tells a QP from those that have had its places on the CQs.
    pub(crate) fn next_generation(&self) -> u32 {
        self.qps_so_far.fetch_add(1, Ordering::Relaxed)
    }
}
