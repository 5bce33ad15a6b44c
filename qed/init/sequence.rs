// SPDX-License-Identifier: GPL-2.0-only

//! The order of initialisation: the engine, the port, the function.

use kernel::prelude::*;
use qed_hsi::{common::*, init::*, reg::*, rt::*};

use super::{
    blocks,
    contexts::Contexts,
    firmware::{Firmware, Overlays},
    interpreter::Interpreter,
    pqs::{Classes, PqKind},
    program::{Modes, Phase},
    qm,
    runtime::Runtime,
};
use crate::{
    hw::{Chip, Hw, Pretend},
    mcp::{Info, LoadScope},
};

/// The GTT (global translation table): the places in BAR 0 that show the same registers to all
/// functions.
const GTT_ENTRIES: [(u32, u32); 13] = [
    (GTT_BAR0_MAP_REG_IGU_CMD, 0x1c0_2000),
    (GTT_BAR0_MAP_REG_TSDM_RAM, 0x1c8_0000),
    (GTT_BAR0_MAP_REG_MSDM_RAM, 0x1d0_0000),
    (GTT_BAR0_MAP_REG_MSDM_RAM_1024, 0x1d0_1000),
    (GTT_BAR0_MAP_REG_MSDM_RAM_2048, 0x1d0_2000),
    (GTT_BAR0_MAP_REG_USDM_RAM, 0x1d8_0000),
    (GTT_BAR0_MAP_REG_USDM_RAM_1024, 0x1d8_1000),
    (GTT_BAR0_MAP_REG_USDM_RAM_2048, 0x1d8_2000),
    (GTT_BAR0_MAP_REG_XSDM_RAM, 0x1e0_0000),
    (GTT_BAR0_MAP_REG_XSDM_RAM_1024, 0x1e0_1000),
    (GTT_BAR0_MAP_REG_YSDM_RAM, 0x1e8_0000),
    (GTT_BAR0_MAP_REG_PSDM_RAM, 0x1f0_0000),
    // Nameless, and not used by this driver.
    (GTT_BAR0_MAP_REG_PSDM_RAM + 0x1000, 0x1c0_8000),
];

/// The function exists for the interrupt unit; its interrupts are turned on later.
const IGU_FUNCTION_ENABLE: u32 = 1;

/// Initialises as much of the adapter as the MFW asked for in `scope`.
///
/// `preset` holds further values for the runtime array, each after its index.
pub(crate) fn run(
    hw: &Hw,
    info: &Info,
    contexts: &Contexts,
    firmware: &Firmware,
    scope: LoadScope,
    preset: &[(u32, u32)],
) -> Result<Overlays> {
    let image = firmware.image(hw.dev())?;
    let overlays = Overlays::new(hw, &image)?;
    let mut sequence = Sequence {
        hw,
        info,
        interpreter: Interpreter::new(hw, &image.program, modes(hw, info))?,
        runtime: Runtime::new()?,
    };
    for &(index, value) in preset {
        sequence.runtime.set(index, value);
    }

    if let Some(ethertype) = info.identity.mode.tag_type() {
        for index in [
            PRS_REG_TAG_ETHERTYPE_0_RT_OFFSET,
            NIG_REG_TAG_ETHERTYPE_0_RT_OFFSET,
            PBF_REG_TAG_ETHERTYPE_0_RT_OFFSET,
            DORQ_REG_TAG1_ETHERTYPE_RT_OFFSET,
        ] {
            sequence.runtime.set(index, ethertype.into());
        }
    }

    if scope == LoadScope::Engine {
        sequence.engine()?;
    }
    if scope != LoadScope::Function {
        sequence.port()?;
    }
    sequence.function(contexts)?;
    overlays.announce(hw);
    Ok(overlays)
}

/// Moves the queues of a running function to `classes`. What waits in them stays there.
pub(crate) fn reassign_queues(
    hw: &Hw,
    info: &Info,
    contexts: &Contexts,
    firmware: &Firmware,
    classes: Classes,
) -> Result {
    let image = firmware.image(hw.dev())?;
    let mut interpreter = Interpreter::new(hw, &image.program, modes(hw, info))?;
    let mut runtime = Runtime::new()?;
    let layout = &contexts.layout;

    qm::set_stopped(hw, layout, true)?;
    qm::function(
        &mut runtime,
        hw,
        info,
        layout,
        qm::usable(hw, info, classes),
    );
    interpreter
        .run(Phase::FunctionQueues(hw.id.pf), &mut runtime)
        .map_err(|_| hw.halt(fmt!("the transmit queues are half set up")))?;
    qm::set_stopped(hw, layout, false)
}

fn modes(hw: &Hw, info: &Info) -> Modes {
    let chip = match hw.chip {
        Chip::Bb => MODE_BB,
        Chip::Ah => MODE_K2,
    };
    let ports = match info.ports_in_engine {
        4 => MODE_PORTS_PER_ENG_4,
        2 => MODE_PORTS_PER_ENG_2,
        _ => MODE_PORTS_PER_ENG_1,
    };
    // Switch dependent or independent: frames are sorted to functions by outer tag, or by address.
    let sorting = if info.identity.mode.is_tagged() {
        MODE_MF_SD
    } else {
        MODE_MF_SI
    };
    let engines = if info.identity.has_two_engines {
        MODE_100G
    } else {
        MODE_ASIC
    };
    Modes::of(&[MODE_ASIC, sorting, chip, ports, engines])
}

struct Sequence<'a> {
    hw: &'a Hw,
    info: &'a Info,
    interpreter: Interpreter<'a>,
    runtime: Runtime,
}

impl Sequence<'_> {
    fn engine(&mut self) -> Result {
        let hw = self.hw;
        for (gtt_offset, registers) in GTT_ENTRIES {
            let size = PXP_EXTERNAL_BAR_GLOBAL_WINDOW_SINGLE_SIZE;
            let index = (gtt_offset - PXP_EXTERNAL_BAR_GLOBAL_WINDOW_START) / size;
            let entry = PXP_PF_WINDOW_ADMIN_GLOBAL_START + index * PXP_GLOBAL_ENTRY_SIZE;
            hw.bar_write32(entry, registers / size);
        }

        for (index, value) in self.info.igu.engine_runtime() {
            self.runtime.set(index, value);
        }
        qm::engine(&mut self.runtime, hw, self.info);
        blocks::engine(&mut self.runtime);
        self.align_dma_to_cache_lines();
        self.interpreter.run(Phase::Engine, &mut self.runtime)?;

        hw.write(PSWRQ2_REG_L2P_VALIDATE_VFID, 0);
        hw.write(PGLUE_B_REG_USE_CLIENTID_IN_TAG, 1);
        let limits = hw.chip.limits();
        if hw.chip == Chip::Bb {
            for pf in (0..limits.pfs as u8).map(Pretend::Pf) {
                hw.write_as(pf, PRS_REG_SEARCH_ROCE, 0);
                hw.write_as(pf, PRS_REG_SEARCH_TCP, 0);
            }
        }
        // Other functions' drivers may create virtual functions on this engine.
        for vf in (0..limits.vfs as u8).map(Pretend::Vf) {
            hw.write_as(vf, CCFC_REG_STRONG_ENABLE_VF, 1);
            hw.write_as(vf, CCFC_REG_WEAK_ENABLE_VF, 0);
            hw.write_as(vf, TCFC_REG_STRONG_ENABLE_VF, 1);
            hw.write_as(vf, TCFC_REG_WEAK_ENABLE_VF, 0);
        }
        Ok(())
    }

    /// Has the adapter cut its DMA at the host's cache lines, as far as a PCIe write can hold one.
    fn align_dma_to_cache_lines(&mut self) {
        let max_write = match self.hw.read(PSWRQ2_REG_WR_MBS0) {
            code @ 0..=2 => 128 << code,
            _ => return,
        };
        let line = kbase::cpu::L1_CACHE_BYTES.min(max_write).clamp(32, 256);
        let code = (line / 32).ilog2();
        self.runtime
            .set(PGLUE_REG_B_CACHE_LINE_SIZE_RT_OFFSET, code);
        if code != 0 {
            self.runtime.set(PSWRQ2_REG_DRAM_ALIGN_WR_RT_OFFSET, code);
            self.runtime.set(PSWRQ2_REG_DRAM_ALIGN_RD_RT_OFFSET, code);
        }
    }

    fn port(&mut self) -> Result {
        // Opens the port's receive gate. Each function has one more of its own. With two engines,
        // it stays shut until both can take frames.
        if !self.info.identity.has_two_engines || !self.hw.is_lead() {
            self.runtime.set(NIG_REG_BRB_GATE_DNTFWD_PORT_RT_OFFSET, 0);
        }
        self.interpreter
            .run(Phase::Port(self.hw.id.port), &mut self.runtime)?;
        self.hw.write(PGLUE_B_REG_MASTER_WRITE_PAD_ENABLE, 0);
        Ok(())
    }

    fn function(&mut self, contexts: &Contexts) -> Result {
        let (hw, runtime) = (self.hw, &mut self.runtime);
        qm::clear(runtime, hw, &contexts.layout);
        qm::function(runtime, hw, self.info, &contexts.layout, Classes::default());
        runtime.set(
            XCM_REG_CON_PHY_Q3_RT_OFFSET,
            contexts.pq(PqKind::Loopback).into(),
        );
        blocks::function(runtime, hw, contexts);
        runtime.set(IGU_REG_PF_CONFIGURATION_RT_OFFSET, IGU_FUNCTION_ENABLE);
        if self.info.identity.mode.is_tagged() {
            let vlan = self.info.partition.vlan.unwrap_or(0);
            runtime.set(NIG_REG_LLH_FUNC_TAG_EN_RT_OFFSET, 1);
            runtime.set(NIG_REG_LLH_FUNC_TAG_VALUE_RT_OFFSET, vlan.into());
            runtime.set(NIG_REG_LLH_FUNC_FILTER_HDR_SEL_RT_OFFSET, 1);
        } else {
            runtime.set(NIG_REG_LLH_FUNC_TAGMAC_CLS_TYPE_RT_OFFSET, 1);
        }
        // The parser matches no packet to a connection until there is one.
        runtime.set(PRS_REG_SEARCH_TCP_RT_OFFSET, 0);
        runtime.set(PRS_REG_SEARCH_FCOE_RT_OFFSET, 0);
        runtime.set(PRS_REG_SEARCH_ROCE_RT_OFFSET, 0);

        hw.dmae_self_test()?;
        self.interpreter.run(Phase::Function(hw.id.pf), runtime)?;
        self.interpreter
            .run(Phase::FunctionQueues(hw.id.pf), runtime)
    }
}
