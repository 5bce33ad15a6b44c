// SPDX-License-Identifier: GPL-2.0-only

//! The filters by which a port sorts frames among its functions.

use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use qed_hsi::reg;

use crate::{
    hw::{Chip, Hw, Pretend},
    mcp::Info,
};

const ENTRIES: usize = reg::NIG_REG_LLH_FUNC_FILTER_EN_SIZE as usize;

#[derive(Clone, Copy, Default)]
struct Entry {
    mac: [u8; 6],
    users: u32,
}

/// The first of this function's banks of filters.
#[pin_data]
pub(crate) struct Filters {
    hw: Arc<Hw>,
    /// The function whose registers the bank is, which need not be this one.
    bank_owner: u8,
    /// The port goes by the outer tag instead, so no filter is needed.
    is_unused: bool,
    #[pin]
    entries: Mutex<[Entry; ENTRIES]>,
}

/// The numbers of the function's banks.
pub(super) fn banks(info: &Info) -> impl Iterator<Item = u32> + '_ {
    (0..u8::BITS).filter(|bank| info.filter_banks & 1 << bank != 0)
}

impl Filters {
    /// Directs the function's banks to it.
    pub(super) fn claim(hw: &Arc<Hw>, info: &Info) -> Result<Arc<Self>> {
        for bank in banks(info) {
            hw.write(
                reg::NIG_REG_LLH_PPFID2PFID_TBL_0 + bank * 4,
                hw.id.pf.into(),
            );
        }
        let bank = info.filter_banks.trailing_zeros() as u8;
        let bank_owner = match hw.chip {
            Chip::Bb => bank,
            Chip::Ah => bank * info.ports_in_engine + info.identity.port,
        };
        let this = pin_init!(Self {
                    hw: hw.clone(),
                    bank_owner,
        is_unused: info.identity.mode.is_tagged(),
        entries <- new_mutex!([Entry::default(); ENTRIES]),
                });
        Arc::pin_init(this, GFP_KERNEL)
    }

    /// Steers frames for `mac` to this function, until the result is dropped.
    pub(crate) fn add(self: &Arc<Self>, mac: [u8; 6]) -> Result<MacFilter> {
        if self.is_unused {
            return Ok(MacFilter {
                filters: self.clone(),
                index: ENTRIES,
            });
        }
        let mut entries = self.entries.lock();
        let shared = entries
            .iter()
            .position(|entry| entry.users > 0 && entry.mac == mac);
        let unused = entries.iter().position(|entry| entry.users == 0);
        let index = shared.or(unused).ok_or(ENOSPC)?;
        let entry = entries.get_mut(index).ok_or(EINVAL)?;
        if entry.users == 0 {
            self.write_address(index, mac)?;
            self.write(reg::NIG_REG_LLH_FUNC_FILTER_EN, index, 1);
        }
        let users = entry.users + 1;
        *entry = Entry { mac, users };
        Ok(MacFilter {
            filters: self.clone(),
            index,
        })
    }

    fn write_address(&self, index: usize, [a, b, c, d, e, f]: [u8; 6]) -> Result {
        let addr = reg::NIG_REG_LLH_FUNC_FILTER_VALUE + index as u32 * 8;
        self.hw
            .dmae_write_as(self.bank_owner, addr, &[f, e, d, c, b, a, 0, 0])?;
        // Match the outer header's address, and no protocol.
        self.write(reg::NIG_REG_LLH_FUNC_FILTER_MODE, index, 0);
        self.write(reg::NIG_REG_LLH_FUNC_FILTER_PROTOCOL_TYPE, index, 0);
        self.write(reg::NIG_REG_LLH_FUNC_FILTER_HDR_SEL, index, 0);
        Ok(())
    }

    fn write(&self, table: u32, index: usize, value: u32) {
        self.hw.write_as(
            Pretend::Pf(self.bank_owner),
            table + index as u32 * 4,
            value,
        );
    }
}

/// A use of a filter. The last one for an address removes it when dropped, which sleeps.
pub(crate) struct MacFilter {
    filters: Arc<Filters>,
    /// Beyond the last filter, if none was needed.
    index: usize,
}

impl Drop for MacFilter {
    fn drop(&mut self) {
        let mut entries = self.filters.entries.lock();
        let Some(entry) = entries.get_mut(self.index) else {
            return;
        };
        entry.users -= 1;
        // A halted device receives nothing, and a DMAE command would only fail.
        if entry.users == 0 && !self.filters.hw.is_halted() {
            self.filters
                .write(reg::NIG_REG_LLH_FUNC_FILTER_EN, self.index, 0);
            // A failure halts the device.
            let _ = self.filters.write_address(self.index, [0; 6]);
        }
    }
}
