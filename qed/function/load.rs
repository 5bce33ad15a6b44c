// SPDX-License-Identifier: GPL-2.0-only

//! Loading and unloading the function on one engine.
//!
//! The order of the writes is the C driver's, and a test holds us to it.

use super::{
    affinity::steer_to_engines,
    dcbx,
    filter::{Filters, MacFilter},
    link::Monitor,
    probe::clear_pci_error,
    watchdog, Function,
};
use crate::{
    health::Reset,
    hw::{Cid, Hw},
    ids::Id,
    init::{self, Contexts, Firmware, Overlays, PqKind},
    irq::{Interrupts, SlowPath, BLOCKED_DMA_LATCH},
    mcp::{Affinity, Info, LoadScope, Mcp, Personality},
    settings::Settings,
    spq::{EventQueue, Spq},
};
use kbase::{debug, work::Worker};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, UniqueArc,
    },
    time::{delay::fsleep, Delta},
};
use qed_hsi::{common::MAX_NUM_VFS_BB, reg};

const REGISTER_TIMEOUT: Delta = Delta::from_secs(2);
/// The time that the chip's last writes to status blocks may take.
const SETTLE: Delta = Delta::from_millis(1);

/// The DMA memory of the slow path. The chip may use it from the load request until it has stopped.
struct Memory {
    slow_path: SlowPath,
    events: EventQueue,
    overlays: Option<Overlays>,
    _spq_cid: Id,
}

/// A loaded engine. Unload it or halt it before it is dropped.
pub(super) struct Engine {
    pub(super) function: Arc<Function>,
    pub(super) affinity: Affinity,
    watchdog: Option<Worker>,
    dcbx: Option<Worker>,
    own_address: Option<MacFilter>,
    /// Boxed to spare the probe's stack, on which the RDMA driver's own probe runs later.
    memory: KBox<Memory>,
}

/// A load that has not got as far as an [`Engine`]. Dropping it resets the device.
struct Loading {
    hw: Arc<Hw>,
    mcp: Arc<Mcp>,
    /// Taken when the load succeeds.
    memory: Option<KBox<Memory>>,
}

impl Drop for Loading {
    fn drop(&mut self) {
        if self.memory.is_some() {
            // The MFW keeps the other functions waiting until LOAD_DONE, even after a failed load.
            let _ = self.mcp.load_done();
            self.hw.abandon();
        }
    }
}

impl Engine {
    /// Takes the engine from whatever state it is in to running firmware.
    ///
    /// A failure, other than lack of memory, has logged one line.
    pub(super) fn load(
        (hw, mcp, info): (Arc<Hw>, Arc<Mcp>, KBox<Info>),
        lead: Option<&Function>,
        firmware: &Arc<Firmware>,
        settings: &Settings,
        cpus: u32,
    ) -> Result<Self> {
        let (cnqs, queues) = (info.cnqs, info.l2_queues);
        debug!(
            Load,
            hw.dev(),
            "{:?}, with {cnqs} CNQs and {queues} Ethernet queues",
            info.personality
        );
        if hw.is_lead() && !info.capabilities.roce && !info.capabilities.iwarp {
            dev_info!(
                hw.dev(),
                "the settings in the adapter's flash allow no RDMA\n"
            );
        }
        let can_limit = info.personality == Personality::Roce && info.capabilities.rate_limiters;
        let has_dcqcn = can_limit && settings.wants_dcqcn();

        let contexts = Contexts::new(&hw, &info, has_dcqcn)?;
        let spq_cid = contexts.core_cids.alloc()?;
        let spq = Spq::new(&hw, &mcp, Cid(spq_cid.get()), info.personality)?;
        contexts.write_context(spq.cid, &spq.context(contexts.pq(PqKind::Loopback)))?;
        let irq = Interrupts::new(&hw, &info, lead.map(|lead| &*lead.irq))?;
        let monitor = Monitor::new(&hw, &mcp, &info)?;
        let memory = Memory {
            slow_path: SlowPath::new(&irq, monitor.clone())?,
            events: EventQueue::new(&spq, &irq, events_to_expect(&info, &contexts))?,
            overlays: None,
            _spq_cid: spq_cid,
        };
        let memory = KBox::new(memory, GFP_KERNEL)?;
        memory.slow_path.place_attention_block();

        let scope = mcp.request_load()?;
        if hw.is_lead() {
            mcp.note_chip_resets();
        }
        debug!(
            Load,
            hw.dev(),
            "the management firmware grants a load of scope {scope:?}"
        );
        let mut loading = Loading {
            hw: hw.clone(),
            mcp: mcp.clone(),
            memory: Some(memory),
        };
        let memory = loading.memory.as_mut().ok_or(EINVAL)?;
        allow_dma(&hw, scope)?;
        let preset = info
            .igu
            .default_block_runtime(irq.default_block.memory.addr());
        memory.overlays = Some(init::run(&hw, &info, &contexts, firmware, scope, &preset)?);
        debug!(Load, hw.dev(), "the init operations have run");
        info.igu.clean_for_load(&hw)?;
        let doorbell_layout = init::doorbell_bar(&hw, &info, &contexts, cpus)?;
        let filters = lead.map_or_else(
            || Filters::claim(&hw, &info),
            |lead| Ok(lead.filters.clone()),
        )?;
        let own_address = lead.is_none().then(|| filters.add(info.mac)).transpose()?;
        let affinity = steer_to_engines(&hw, &mcp, &info)?;
        // Allocated first: from PF_START to LOAD_DONE, only the device itself may fail the load.
        let function = UniqueArc::new_uninit(GFP_KERNEL)?;
        let watchdog = watchdog::start(&monitor)?;

        memory.slow_path.enable();
        memory
            .events
            .start_function(&info, irq.default_block.id())?;
        init::enable_tunnels(&hw);
        mcp.load_done()?;
        debug!(Load, hw.dev(), "the firmware runs");

        Ok(Self {
            affinity,
            memory: loading.memory.take().ok_or(EINVAL)?,
            watchdog: Some(watchdog),
            dcbx: None,
            own_address,
            function: Arc::from(function.write(Function {
                hw,
                info,
                mcp,
                contexts,
                doorbell_layout,
                cpus,
                settings: *settings,
                has_dcqcn,
                irq,
                spq,
                monitor,
                filters,
                classes: Atomic::new(0),
            })),
        })
    }

    /// Follows DCBX from now on.
    pub(super) fn follow_switch(&mut self, firmware: &Arc<Firmware>) -> Result {
        self.dcbx = Some(dcbx::follow(&self.function, firmware)?);
        self.function.mcp.subscribe_to_dcbx()
    }

    /// Stops the firmware. After an error the device is halted.
    pub(super) fn unload(&mut self) -> Result {
        let Function { hw, mcp, info, .. } = &*self.function;
        self.watchdog = None;
        self.dcbx = None;
        self.function.monitor.unloading.store(true, Relaxed);
        mcp.request_unload()?;
        debug!(Load, hw.dev(), "unloading");
        self.memory.slow_path.irq.synchronize();
        self.memory.events.stop_function();

        hw.write(reg::NIG_REG_RX_LLH_BRB_GATE_DNTFWD_PERPF, 1);
        for search in [
            reg::PRS_REG_SEARCH_TCP,
            reg::PRS_REG_SEARCH_UDP,
            reg::PRS_REG_SEARCH_FCOE,
            reg::PRS_REG_SEARCH_ROCE,
            reg::PRS_REG_SEARCH_OPENFLOW,
        ] {
            hw.write(search, 0);
        }
        stop_timers(hw)?;
        self.memory.slow_path.disable();
        info.igu.clean_for_unload(hw)?;
        fsleep(SETTLE);
        hw.write(reg::DORQ_REG_PF_DB_ENABLE, 0);
        hw.write(reg::QM_REG_PF_EN, 0);
        self.own_address = None;

        mcp.unload_done()
    }
}

/// How many events may be in the event queue besides the completions of ramrods.
fn events_to_expect(info: &Info, Contexts { layout, .. }: &Contexts) -> u32 {
    // The C driver leaves room for virtual functions whether there are any or not.
    let events =
        |protocol| 2 * (layout.cids(protocol).len() as u32 + MAX_NUM_VFS_BB) + layout.srq_count();
    info.personality.protocol().map_or(0, events)
}

/// Lets the function reach host memory, once the firmware has ended whatever the last load left
/// running.
fn allow_dma(hw: &Hw, scope: LoadScope) -> Result {
    // Loading the engine resets the firmware altogether.
    if scope != LoadScope::Engine {
        init::final_cleanup(hw)?;
    }
    hw.write(reg::PGLUE_B_REG_LATCHED_ERRORS_CLR, BLOCKED_DMA_LATCH);
    hw.pci.set_master();
    set_master(hw, true)?;
    clear_pci_error(hw);
    Ok(())
}

/// Sets the chip's own switch for the function's DMA.
pub(super) fn set_master(hw: &Hw, on: bool) -> Result {
    let register = reg::PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER;
    hw.write(register, on.into());
    hw.poll(REGISTER_TIMEOUT, || hw.read(register) == u32::from(on))
        .map_err(|_| hw.halt(fmt!("the adapter's DMA switch is stuck")))
}

fn stop_timers(hw: &Hw) -> Result {
    hw.write(reg::TM_REG_PF_ENABLE_CONN, 0);
    hw.write(reg::TM_REG_PF_ENABLE_TASK, 0);
    let scanning =
        || hw.read(reg::TM_REG_PF_SCAN_ACTIVE_CONN) | hw.read(reg::TM_REG_PF_SCAN_ACTIVE_TASK);
    // The end of the function's DMA follows, before any memory is freed.
    if hw.poll(REGISTER_TIMEOUT, || scanning() == 0) == Err(ETIMEDOUT) {
        dev_warn!(hw.dev(), "the adapter's timers do not stop\n");
        hw.health.owe(Reset::Function);
    }
    hw.check_running()
}
