// SPDX-License-Identifier: GPL-2.0-only

//! DMAE, the engine that copies between host memory and registers.
//!
//! Registers wider than a dword can be reached in no other way.
//!
//! The function has one channel. Nobody holds it while sleeping: whoever needs it next sees for
//! itself that the last command is done, and so never waits for a thread that has no CPU.

use kbase::dma::{BusAddr, Coherent, Domain};
use kernel::{
    new_spinlock,
    prelude::*,
    sync::{
        barrier::{dma_mb, Full},
        SpinLock,
    },
    time::Delta,
};
use qed_hsi::{common::*, reg};
use zerocopy::little_endian::U32;

use super::Hw;

/// The most that one command can move.
const MAX_BYTES: usize = 0x2000 * 4;
/// What the engine stores in the completion word.
const COMPLETED: u32 = 0xd1ae;
/// The byte order in which dwords pass unchanged.
const NO_SWAP: u32 = 2;
const NO_VF: u16 = 0xff;
/// The engine has no interrupt. It takes microseconds, unless the machine is virtual and busy.
const TIMEOUT: Delta = Delta::from_secs(5);

/// The number of a command that has been started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Transfer(u64);

/// The outcome of an attempt to start a command.
pub(crate) enum Attempt {
    Started(Transfer),
    /// Try again after [`Hw::dmae_wait`] for this one.
    Behind(Transfer),
}

pub(super) struct DmaeChannel {
    bounce: Coherent,
    completion: Coherent,
    last: Pin<KBox<SpinLock<Transfer>>>,
}

impl DmaeChannel {
    pub(super) fn new(dma: &Domain) -> Result<Self> {
        let completion = dma.alloc(size_of::<U32>())?;
        completion.write(0, &U32::new(COMPLETED))?;
        Ok(Self {
            bounce: dma.alloc(MAX_BYTES)?,
            completion,
            last: KBox::pin_init(new_spinlock!(Transfer(0)), GFP_KERNEL)?,
        })
    }

    /// The caller holds `last`, or the answer could be about a later command.
    fn is_idle(&self) -> bool {
        let is_idle = self.completion.read(0) == Ok(U32::new(COMPLETED));
        // What follows reads the command's target, or overwrites its source.
        dma_mb(Full);
        is_idle
    }
}

impl Hw {
    /// Writes whole little-endian dwords to registers. Sleeps; a timeout halts the device.
    pub(crate) fn dmae_write(&self, addr: u32, data: &[u8]) -> Result {
        self.dmae_write_as(self.id.pf, addr, data)
    }

    /// Like [`Hw::dmae_write`], to the registers of function `pf`.
    pub(crate) fn dmae_write_as(&self, pf: u8, mut addr: u32, data: &[u8]) -> Result {
        for chunk in data.chunks(MAX_BYTES) {
            self.run(|| self.try_write_as(pf, addr, chunk))?;
            addr = addr.wrapping_add(MAX_BYTES as u32);
        }
        Ok(())
    }

    /// Starts a short [`Hw::dmae_write`], if the channel is free. Does not sleep.
    pub(crate) fn dmae_try_write(&self, addr: u32, data: &[u8]) -> Result<Attempt> {
        self.try_write_as(self.id.pf, addr, data)
    }

    /// Sleeps until `transfer`, which may be anybody's, is done. A timeout halts the device.
    pub(crate) fn dmae_wait(&self, transfer: Transfer) -> Result {
        let is_done = || {
            let last = self.dmae.last.lock();
            *last != transfer || self.dmae.is_idle()
        };
        self.poll(TIMEOUT, is_done)
            .map_err(|_| self.halt(fmt!("the adapter's DMA engine does not answer")))
    }

    /// Copies whole dwords within host memory. Sleeps; a timeout halts the device.
    pub(crate) fn dmae_copy(&self, from: BusAddr, to: BusAddr, len: usize) -> Result {
        if !(1..=MAX_BYTES).contains(&len) {
            return Err(EINVAL);
        }
        let command = self.command(from, (dmae_cmd_dst_pcie, to.get()), self.id.pf, len)?;
        self.run(|| self.try_start(&command, &[]))
    }

    /// Checks that the chip can read and write host memory. Only for the load, which has the
    /// channel to itself.
    pub(crate) fn dmae_self_test(&self) -> Result {
        const DWORDS: usize = 512;
        const BYTES: usize = DWORDS * 4;
        let pattern = |index: usize| (index as u32 + 1).wrapping_mul(0x9e37_79b9);

        let memory = &self.dmae.bounce;
        for index in 0..DWORDS {
            memory.write_at(index, &pattern(index))?;
        }
        memory.fill(BYTES, BYTES, 0)?;
        self.dmae_copy(memory.addr(), memory.addr().offset(BYTES), BYTES)?;
        for index in 0..DWORDS {
            if memory.read_at::<u32>(DWORDS + index)? != pattern(index) {
                return Err(self.halt(fmt!("the adapter failed its DMA self-test")));
            }
        }
        Ok(())
    }

    fn run(&self, attempt: impl Fn() -> Result<Attempt>) -> Result {
        loop {
            match attempt()? {
                Attempt::Started(transfer) => return self.dmae_wait(transfer),
                Attempt::Behind(transfer) => self.dmae_wait(transfer)?,
            }
        }
    }

    fn try_write_as(&self, pf: u8, addr: u32, data: &[u8]) -> Result<Attempt> {
        let target = (dmae_cmd_dst_grc, (addr / 4).into());
        let command = self.command(self.dmae.bounce.addr(), target, pf, data.len())?;
        self.try_start(&command, data)
    }

    /// Puts `data` into the bounce buffer first.
    fn try_start(&self, command: &DmaeCmd, data: &[u8]) -> Result<Attempt> {
        let mut last = self.dmae.last.lock();
        if !self.dmae.is_idle() {
            return Ok(Attempt::Behind(*last));
        }
        self.dmae.bounce.write_bytes(0, data)?;
        self.dmae.completion.write(0, &U32::ZERO)?;
        let channel = u32::from(self.id.pf);
        let slot = reg::DMAE_REG_CMD_MEM + channel * size_of::<DmaeCmd>() as u32;
        self.write_struct(slot, command);
        self.write(reg::DMAE_REG_GO_C0 + channel * 4, 1);
        last.0 += 1;
        Ok(Attempt::Started(*last))
    }

    /// The target is a bus address, or a register's address in dwords.
    fn command(
        &self,
        from: BusAddr,
        (target, to): (u8, u64),
        to_pf: u8,
        len: usize,
    ) -> Result<DmaeCmd> {
        if len % 4 != 0 {
            return Err(EINVAL);
        }
        let opcode = DMAE_CMD_SRC.val(dmae_cmd_src_pcie.into())
            | DMAE_CMD_DST.val(target.into())
            | DMAE_CMD_SRC_PF_ID.val(self.id.pf.into())
            | DMAE_CMD_DST_PF_ID.val(to_pf.into())
            | DMAE_CMD_PORT_ID.val(self.id.port.into())
            | DMAE_CMD_SRC_ADDR_RESET.flag(true)
            | DMAE_CMD_DST_ADDR_RESET.flag(true)
            | DMAE_CMD_COMP_WORD_EN.flag(true)
            | DMAE_CMD_ENDIANITY_MODE.val(NO_SWAP);
        Ok(DmaeCmd {
            opcode: opcode.into(),
            src_addr_lo: from.lo().into(),
            src_addr_hi: from.hi().into(),
            dst_addr_lo: (to as u32).into(),
            dst_addr_hi: ((to >> 32) as u32).into(),
            length_dw: u16::try_from(len / 4)?.into(),
            opcode_b: (DMAE_CMD_SRC_VF_ID.val(NO_VF) | DMAE_CMD_DST_VF_ID.val(NO_VF)).into(),
            comp_addr_lo: self.dmae.completion.addr().lo().into(),
            comp_addr_hi: self.dmae.completion.addr().hi().into(),
            comp_val: COMPLETED.into(),
            ..Default::default()
        })
    }
}
