// SPDX-License-Identifier: GPL-2.0-only

//! BAR 2: a word for each CID, then a DPI for each RDMA user.

use qed_hsi::common::{PROTOCOLID_CORE, PROTOCOLID_ETH};
use qed_hsi::reg::*;

use super::Function;
use crate::chip::PAGE_SIZE;
use crate::firmware::Doorbell;
use crate::mcp::State;
use crate::require;
use crate::settings::Injection;
use crate::violation::Result;

impl Function {
    pub fn doorbell_bar_write(&mut self, offset: u32, data: &[u8]) {
        self.chip.count("doorbells");
        let period = self.chip.settings.doorbell_overflow;
        if self.chip.counter("doorbells").checked_rem(period) == Some(0) {
            // Without a driver there is nothing to overflow.
            let _ = self.inject(Injection::DoorbellOverflow);
            self.poll();
        }
        if self.chip.grc.get(DORQ_REG_PF_OVFL_STICKY) != 0 {
            self.chip.count("doorbells-dropped");
        } else if !self.is_halting()
            && !self.chip.settings.storms_hung
            && self.mcp.state() != State::Recovering
        {
            // A violation is already recorded, and a posted write has no one to tell.
            let _ = self.ring(offset, data);
            self.poll();
        }
    }

    fn ring(&mut self, offset: u32, data: &[u8]) -> Result {
        let enabled = self.session.is_some() && self.chip.grc.get(DORQ_REG_PF_DB_ENABLE) != 0;
        require!(
            self.chip,
            enabled,
            "doorbell-disabled",
            "doorbell at {offset:#x}"
        );
        let size = self.chip.settings.engine_doorbell_size();
        require!(
            self.chip,
            offset < size,
            "doorbell-range",
            "doorbell at {offset:#x} of a BAR of {size:#x} bytes"
        );
        self.check_dma_enabled("a doorbell")?;
        let doorbell = self.decode(offset, data)?;
        let mut ethernet = None;
        if let Doorbell::Connection { cid, value } = doorbell {
            match self.chip.connection_type(cid)? {
                PROTOCOLID_CORE if self.is_slow_path(cid) => {
                    return self.ring_slow_path(cid, value)
                }
                PROTOCOLID_ETH => ethernet = Some((cid, value)),
                _ => {}
            }
        }
        let rung = self.with_firmware(|firmware, chip| match ethernet {
            Some((cid, value)) => firmware.ethernet.doorbell(chip, cid, value),
            None => firmware.rdma.doorbell(chip, doorbell),
        });
        rung.unwrap_or_else(|| {
            Err(self.chip.violation(
                "function-state",
                format_args!("{doorbell:x?} without PF_START"),
            ))
        })
    }

    fn decode(&self, offset: u32, data: &[u8]) -> Result<Doorbell> {
        let (chip, len) = (&self.chip, data.len());
        let mut bytes = [0; 8];
        require!(
            chip,
            len <= bytes.len(),
            "access-size",
            "a doorbell of {len} bytes"
        );
        bytes[..len].copy_from_slice(data);
        let value = u64::from_le_bytes(bytes);

        let first_dpi = u64::from(chip.grc.get(DORQ_REG_PF_MIN_ADDR_REG1)) * PAGE_SIZE;
        let shift = |register| chip.grc.get(register) & 0xf;
        if let Some(within) = u64::from(offset).checked_sub(first_dpi) {
            let size = PAGE_SIZE << shift(DORQ_REG_PF_DPI_BIT_SHIFT);
            let (dpi, offset) = ((within / size) as u16, (within % size) as u32);
            return Ok(Doorbell::Dpi {
                dpi,
                offset,
                len,
                value,
            });
        }
        let stride = 4 << shift(DORQ_REG_PF_ICID_BIT_SHIFT_NORM);
        let whole = len == 4 && offset % stride == 0;
        require!(
            chip,
            whole,
            "access-size",
            "a connection's doorbell of {len} bytes at {offset:#x}"
        );
        Ok(Doorbell::Connection {
            cid: offset / stride,
            value: value as u32,
        })
    }
}
