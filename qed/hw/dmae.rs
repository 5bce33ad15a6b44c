// SPDX-License-Identifier: GPL-2.0-only

//! DMAE, the engine that copies between host memory and registers.
//!
//! Registers wider than a dword can be reached in no other way.

use kbase::dma::{BusAddr, Coherent, Domain};
use kernel::{
    prelude::*,
    sync::barrier::{dma_mb, Read},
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

pub(super) struct Buffers {
    bounce: Coherent,
    completion: Coherent,
}

impl Buffers {
    pub(super) fn new(dma: &Domain) -> Result<Self> {
        Ok(Self {
            bounce: dma.alloc(MAX_BYTES)?,
            completion: dma.alloc(size_of::<U32>())?,
        })
    }
}

#[derive(Clone, Copy)]
enum Place {
    Host(BusAddr),
    Register(u32),
}

impl Place {
    /// The address as a command holds it.
    fn encoded(self) -> u64 {
        match self {
            Self::Host(addr) => addr.get(),
            Self::Register(addr) => (addr / 4).into(),
        }
    }
}

impl Hw {
    /// Writes whole little-endian dwords to registers. Sleeps; a timeout halts the device.
    pub(crate) fn dmae_write(&self, addr: u32, data: &[u8]) -> Result {
        self.dmae_write_as(self.id.pf, addr, data)
    }

    /// Like [`Hw::dmae_write`], to the registers of function `pf`.
    pub(crate) fn dmae_write_as(&self, pf: u8, mut addr: u32, data: &[u8]) -> Result {
        let buffers = self.dmae.lock();
        let source = Place::Host(buffers.bounce.addr());
        for chunk in data.chunks(MAX_BYTES) {
            buffers.bounce.write_bytes(0, chunk)?;
            self.copy(&buffers, source, Place::Register(addr), pf, chunk.len())?;
            addr = addr.wrapping_add(MAX_BYTES as u32);
        }
        Ok(())
    }

    /// Copies whole dwords within host memory. Sleeps; a timeout halts the device.
    pub(crate) fn dmae_copy(&self, from: BusAddr, to: BusAddr, len: usize) -> Result {
        if !(1..=MAX_BYTES).contains(&len) {
            return Err(EINVAL);
        }
        let (from, to) = (Place::Host(from), Place::Host(to));
        self.copy(&self.dmae.lock(), from, to, self.id.pf, len)
    }

    /// Checks that the chip can read and write host memory.
    pub(crate) fn dmae_self_test(&self) -> Result {
        const DWORDS: usize = 512;
        const BYTES: usize = DWORDS * 4;
        let pattern = |index: usize| (index as u32 + 1).wrapping_mul(0x9e37_79b9);

        let buffers = self.dmae.lock();
        let memory = &buffers.bounce;
        for index in 0..DWORDS {
            memory.write_at(index, &pattern(index))?;
        }
        memory.fill(BYTES, BYTES, 0)?;
        let (source, target) = (memory.addr(), memory.addr().offset(BYTES));
        self.copy(
            &buffers,
            Place::Host(source),
            Place::Host(target),
            self.id.pf,
            BYTES,
        )?;
        for index in 0..DWORDS {
            if memory.read_at::<u32>(DWORDS + index)? != pattern(index) {
                return Err(self.halt(fmt!("the adapter failed its DMA self-test")));
            }
        }
        Ok(())
    }

    fn copy(&self, buffers: &Buffers, from: Place, to: Place, to_pf: u8, len: usize) -> Result {
        if len % 4 != 0 {
            return Err(EINVAL);
        }
        let source = match from {
            Place::Host(_) => dmae_cmd_src_pcie,
            Place::Register(_) => dmae_cmd_src_grc,
        };
        let target = match to {
            Place::Host(_) => dmae_cmd_dst_pcie,
            Place::Register(_) => dmae_cmd_dst_grc,
        };
        let opcode = DMAE_CMD_SRC.val(source.into())
            | DMAE_CMD_DST.val(target.into())
            | DMAE_CMD_SRC_PF_ID.val(self.id.pf.into())
            | DMAE_CMD_DST_PF_ID.val(to_pf.into())
            | DMAE_CMD_PORT_ID.val(self.id.port.into())
            | DMAE_CMD_SRC_ADDR_RESET.flag(true)
            | DMAE_CMD_DST_ADDR_RESET.flag(true)
            | DMAE_CMD_COMP_WORD_EN.flag(true)
            | DMAE_CMD_ENDIANITY_MODE.val(NO_SWAP);
        let command = DmaeCmd {
            opcode: opcode.into(),
            src_addr_lo: (from.encoded() as u32).into(),
            src_addr_hi: ((from.encoded() >> 32) as u32).into(),
            dst_addr_lo: (to.encoded() as u32).into(),
            dst_addr_hi: ((to.encoded() >> 32) as u32).into(),
            length_dw: u16::try_from(len / 4)?.into(),
            opcode_b: (DMAE_CMD_SRC_VF_ID.val(NO_VF) | DMAE_CMD_DST_VF_ID.val(NO_VF)).into(),
            comp_addr_lo: buffers.completion.addr().lo().into(),
            comp_addr_hi: buffers.completion.addr().hi().into(),
            comp_val: COMPLETED.into(),
            ..Default::default()
        };

        let channel = u32::from(self.id.pf);
        buffers.completion.write(0, &U32::ZERO)?;
        let slot = reg::DMAE_REG_CMD_MEM + channel * size_of::<DmaeCmd>() as u32;
        self.write_struct(slot, &command);
        self.write(reg::DMAE_REG_GO_C0 + channel * 4, 1);

        let completed = || buffers.completion.read(0) == Ok(U32::new(COMPLETED));
        self.poll(TIMEOUT, completed)
            .map_err(|_| self.halt(fmt!("the adapter's DMA engine does not answer")))?;
        dma_mb(Read);
        Ok(())
    }
}
