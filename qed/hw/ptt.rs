// SPDX-License-Identifier: GPL-2.0-only

//! Register access. All of it may be done in any context.
//!
//! BAR 0 is too small for the chip's 32 MiB of registers. A few 4 KiB blocks of them appear at
//! fixed places, through the GTT. The rest is reached through a [`Ptt`]. Once the device is being
//! stopped, writes are dropped and reads give zero.

#![deny(clippy::arithmetic_side_effects)]

use core::{mem::offset_of, sync::atomic::Ordering};

use kernel::prelude::*;
use qed_hsi::common::*;
use zerocopy::Immutable;

use super::Hw;

const PTT_BASE_REGISTER: u32 =
    PXP_PF_WINDOW_ADMIN_PER_PF_START + offset_of!(PxpPttEntry, offset) as u32;
const PTT_PRETEND_REGISTER: u32 =
    PXP_PF_WINDOW_ADMIN_PER_PF_START + offset_of!(PxpPttEntry, pretend) as u32;

/// The function whose copy of a per-function register is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pretend {
    Pf(u8),
    Vf(u8),
}

/// A PTT (PF translation table) entry: it shows any 4 KiB of registers in BAR 0, and is moved under
/// a lock. This is what it was last set to.
#[derive(Default)]
pub(super) struct Ptt {
    base: Option<u32>,
    function: Option<Pretend>,
}

/// The registers, whether or not the device is being stopped.
pub(super) struct Registers<'a>(&'a Hw);

impl Registers<'_> {
    pub(super) fn read(&self, addr: u32) -> u32 {
        self.0.read_through(&mut self.0.ptt.lock(), addr)
    }

    pub(super) fn read_struct<T: FromBytes + IntoBytes>(&self, addr: u32) -> T {
        const { assert!(size_of::<T>() <= PXP_EXTERNAL_BAR_PF_WINDOW_SINGLE_SIZE as usize) };
        let mut value = T::new_zeroed();
        self.0
            .gather(&mut self.0.ptt.lock(), addr, value.as_mut_bytes());
        value
    }

    pub(super) fn write(&self, addr: u32, value: u32) {
        let hw = self.0;
        let mut ptt = hw.ptt.lock();
        hw.store(hw.select(&mut ptt, Pretend::Pf(hw.id.pf), addr), value);
    }
}

impl Hw {
    #[inline(always)]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Gives the registers to the holder of `stopping`. After a reset they would be those of a
    /// function that is not loaded.
    pub(super) fn registers_if_answering(&self) -> Option<Registers<'_>> {
        // Someone else may have reset the function, and the PTT with it.
        *self.ptt.lock() = Ptt::default();
        let answers = self.is_reachable() && self.load(PXP_PF_ME_OPAQUE_ADDR) != u32::MAX;
        answers.then_some(Registers(self))
    }

    pub(crate) fn read(&self, addr: u32) -> u32 {
        let mut ptt = self.ptt.lock();
        match self.is_closed() {
            true => 0,
            false => self.read_through(&mut ptt, addr),
        }
    }

    #[inline]
    fn read_through(&self, ptt: &mut Ptt, addr: u32) -> u32 {
        self.load(self.select(ptt, Pretend::Pf(self.id.pf), addr))
    }

    pub(crate) fn write(&self, addr: u32, value: u32) {
        self.write_as(Pretend::Pf(self.id.pf), addr, value);
    }

    pub(crate) fn write_as(&self, who: Pretend, addr: u32, value: u32) {
        let mut ptt = self.ptt.lock();
        if !self.is_closed() {
            self.store(self.select(&mut ptt, who, addr), value);
            // The next driver may take the PTT to be the function's own.
            self.pretend(&mut ptt, Pretend::Pf(self.id.pf));
        }
    }

    /// Reads a little-endian layout.
    pub(crate) fn read_struct<T: FromBytes + IntoBytes>(&self, addr: u32) -> T {
        let mut value = T::new_zeroed();
        self.read_bytes(addr, value.as_mut_bytes());
        value
    }

    fn read_bytes(&self, mut addr: u32, bytes: &mut [u8]) {
        /// A read takes a microsecond or two, with interrupts off.
        const BYTES_UNDER_THE_LOCK: usize = 64;

        for part in bytes.chunks_mut(BYTES_UNDER_THE_LOCK) {
            let mut ptt = self.ptt.lock();
            if !self.is_closed() {
                self.gather(&mut ptt, addr, part);
            }
            addr = addr.wrapping_add(BYTES_UNDER_THE_LOCK as u32);
        }
    }

    /// Reads a dword at a time, and no more than the PTT shows at once.
    #[inline]
    fn gather(&self, ptt: &mut Ptt, addr: u32, bytes: &mut [u8]) {
        let mut offset = self.select_range(ptt, Pretend::Pf(self.id.pf), addr, bytes.len() as u32);
        let mut dwords = bytes.chunks_exact_mut(4);
        for dword in &mut dwords {
            dword.copy_from_slice(&self.load(offset).to_le_bytes());
            offset = offset.wrapping_add(4);
        }
        if let rest @ [_, ..] = dwords.into_remainder() {
            rest.iter_mut()
                .zip(self.load(offset).to_le_bytes())
                .for_each(|(to, from)| *to = from);
        }
    }

    /// If the register at `addr` has the bit `valid`, gives the 64 bits behind it and clears that bit.
    pub(crate) fn take_latched(&self, addr: u32, valid: u32) -> Option<u64> {
        let mut ptt = self.ptt.lock();
        (!self.is_closed()).then_some(())?;
        let offset = self.select_range(&mut ptt, Pretend::Pf(self.id.pf), addr, 12);
        let dword = |byte| self.load(offset.wrapping_add(byte));
        (dword(0) & valid != 0).then_some(())?;
        let value = u64::from(dword(4)) | u64::from(dword(8)) << 32;
        self.store(offset, valid);
        Some(value)
    }

    /// Writes a little-endian layout, a dword at a time.
    pub(crate) fn write_struct<T: IntoBytes + Immutable>(&self, mut addr: u32, value: &T) {
        for chunk in value.as_bytes().chunks(4) {
            let mut dword = [0; 4];
            dword
                .iter_mut()
                .zip(chunk)
                .for_each(|(to, from)| *to = *from);
            self.write(addr, u32::from_le_bytes(dword));
            addr = addr.wrapping_add(4);
        }
    }

    /// Reads BAR 0 itself.
    pub(crate) fn bar_read32(&self, offset: u32) -> u32 {
        if self.is_closed() {
            return 0;
        }
        self.load(offset)
    }

    #[inline]
    fn load(&self, offset: u32) -> u32 {
        // An offset outside the BAR reads as all ones, as on the bus.
        self.registers.read32(offset as usize).unwrap_or(u32::MAX)
    }

    #[inline(always)]
    pub(crate) fn bar_write32(&self, offset: u32, value: u32) {
        if !self.is_closed() {
            self.store(offset, value);
        }
    }

    #[inline(always)]
    fn store(&self, offset: u32, value: u32) {
        if self.registers.write32(offset as usize, value).is_err() {
            self.log_miss(offset);
        }
    }

    #[inline(always)]
    pub(crate) fn bar_write16(&self, offset: u32, value: u16) {
        if !self.is_closed() && self.registers.write16(offset as usize, value).is_err() {
            self.log_miss(offset);
        }
    }

    #[cold]
    #[inline(never)]
    fn log_miss(&self, offset: u32) {
        kbase::dev_err_ratelimited!(self.dev(), "write outside a BAR, at {offset:#x}\n");
    }

    /// Makes the PTT show `addr` of `who`, and returns where in BAR 0 it then lies.
    #[inline]
    fn select(&self, ptt: &mut Ptt, who: Pretend, addr: u32) -> u32 {
        self.select_range(ptt, who, addr, 4)
    }

    #[inline]
    fn select_range(&self, ptt: &mut Ptt, who: Pretend, addr: u32, len: u32) -> u32 {
        self.pretend(ptt, who);
        let offset = ptt.base.and_then(|base| addr.checked_sub(base));
        let offset = match offset {
            Some(offset)
                if offset.saturating_add(len) <= PXP_EXTERNAL_BAR_PF_WINDOW_SINGLE_SIZE =>
            {
                offset
            }
            _ => {
                self.store(PTT_BASE_REGISTER, addr >> 2);
                ptt.base = Some(addr);
                0
            }
        };
        PXP_EXTERNAL_BAR_PF_WINDOW_START.wrapping_add(offset)
    }

    /// At its first use the PTT may be anybody's.
    #[inline]
    fn pretend(&self, ptt: &mut Ptt, who: Pretend) {
        if ptt.function.replace(who) != Some(who) {
            self.store(PTT_PRETEND_REGISTER, self.pretend_command(who));
        }
    }

    #[cold]
    fn pretend_command(&self, who: Pretend) -> u32 {
        let fid = match who {
            Pretend::Pf(pf) => PXP_CONCRETE_FID_PFID.val(pf.into()),
            Pretend::Vf(vf) => {
                PXP_CONCRETE_FID_PFID.val(self.id.pf.into())
                    | PXP_CONCRETE_FID_VFVALID.flag(true)
                    | PXP_CONCRETE_FID_VFID.val(vf.into())
            }
        };
        let control = PXP_PRETEND_CMD_IS_CONCRETE.flag(true)
            | PXP_PRETEND_CMD_PRETEND_FUNCTION.flag(true)
            | PXP_PRETEND_CMD_PRETEND_PORT.flag(true);
        u32::from(control) << 16 | u32::from(fid)
    }
}
