// SPDX-License-Identifier: GPL-2.0-only

//! Access to the chip: registers, its DMA engine, doorbells, and stopping it.

mod chip;
mod dmae;
mod doorbell;
mod halt;
pub(crate) mod igu;
mod ptt;
mod snapshot;
pub(crate) mod sources;
mod waits;

use crate::health::Health;
use core::sync::atomic::AtomicBool;
use kbase::SpinLockIrqSave;
use kbase::{
    dma::Domain,
    doorbell::DoorbellBar,
    mmio::{Caching, Mmio},
    pci,
    registry::{Members, Registry, SleepingRegistry},
    sync::WaitQueue,
};
use kernel::{
    device::Device,
    new_mutex, new_spinlock,
    prelude::*,
    sync::{atomic::Atomic, Arc, Mutex},
    types::ScopeGuard,
};
use qed_hsi::{
    common::{PXP_PF_ME_CONCRETE_ADDR, PXP_PF_ME_OPAQUE_ADDR},
    reg::{PGLUE_B_REG_PF_BAR0_SIZE, PGLUE_B_REG_PF_BAR1_SIZE},
};

pub(crate) use chip::{Chip, Cid, FunctionId, Protocol, STORMS};
pub(crate) use dmae::{Attempt, Transfer};
pub(crate) use doorbell::Doorbell;
pub(crate) use halt::{HaltObserver, Observing};
pub(crate) use igu::Igu;
pub(crate) use ptt::Pretend;

pub(crate) use sources::Source;

const REGISTER_BAR: u32 = 0;
const DOORBELL_BAR: u32 = 2;

pub(crate) fn map_doorbells(pci: &pci::Function) -> Result<Arc<DoorbellBar>> {
    DoorbellBar::map(pci, DOORBELL_BAR)
}

/// One PCI function, or one of its two engines, for the length of one load.
#[pin_data]
pub(crate) struct Hw {
    pub(crate) pci: pci::Function,
    pub(crate) dma: Domain,
    pub(crate) id: FunctionId,
    pub(crate) chip: Chip,
    pub(crate) doorbell_bar: Arc<DoorbellBar>,
    /// Where the engine's part of that BAR starts.
    pub(crate) doorbell_base: u32,
    doorbells: Registry<doorbell::Record>,
    registers: Mmio,
    #[pin]
    ptt: SpinLockIrqSave<ptt::Ptt>,
    dmae: dmae::DmaeChannel,
    /// An IGU command takes two writes.
    #[pin]
    igu_command: Mutex<()>,
    /// The first engine, if this is the second.
    lead: Option<Arc<Hw>>,
    /// The first engine's is held while the device is being stopped. It has the second, which stops
    /// with it.
    #[pin]
    stopping: Mutex<Option<Arc<Hw>>>,
    /// The device takes no more register accesses.
    closed: AtomicBool,
    /// The device does no more DMA.
    halted: Atomic<bool>,

    #[pin]
    waiters: WaitQueue,
    observers: SleepingRegistry<dyn HaltObserver>,
    pub(crate) health: Arc<Health>,
}

/// Joins two engines. Dropping it frees the second.
pub(crate) type Pairing = ScopeGuard<Arc<Hw>, fn(Arc<Hw>)>;

impl Hw {
    /// Maps the function. Fails with `EIO` if it does not answer.
    pub(crate) fn new(dma: &Domain, chip: Chip, health: &Arc<Health>) -> Result<Arc<Self>> {
        let pci = dma.function();

        pci.restore_if_lost();
        let registers = pci.map_bar(REGISTER_BAR, Caching::Uncached)?;
        Self::with(dma, chip, health, registers, None)
    }

    /// Maps the second engine of a 100G port, which has the second half of each BAR. The two halt
    /// together for as long as the [`Pairing`] lasts.
    pub(crate) fn pair(self: &Arc<Self>) -> Result<(Arc<Self>, Pairing)> {
        let half = self.bar_size(PGLUE_B_REG_PF_BAR0_SIZE) / 2;
        let registers =
            self.pci
                .map(REGISTER_BAR, half.into(), half as usize, Caching::Uncached)?;
        let second = Self::with(&self.dma, self.chip, &self.health, registers, Some(self))?;
        *self.stopping.lock() = Some(second.clone());
        let pairing: Pairing =
            ScopeGuard::new_with_data(self.clone(), |lead| *lead.stopping.lock() = None);
        self.check_running().map(|()| (second, pairing))
    }

    fn with(
        dma: &Domain,
        chip: Chip,
        health: &Arc<Health>,
        registers: Mmio,
        lead: Option<&Arc<Self>>,
    ) -> Result<Arc<Self>> {
        let pci = dma.function();
        let opaque = registers.read32(PXP_PF_ME_OPAQUE_ADDR as usize)?;
        if opaque == u32::MAX {
            return Err(EIO);
        }
        let concrete = registers.read32(PXP_PF_ME_CONCRETE_ADDR as usize)?;
        let doorbell_bar =
            lead.map_or_else(|| map_doorbells(pci), |it| Ok(it.doorbell_bar.clone()))?;
        let doorbell_base = lead.map_or(0, |lead| lead.bar_size(PGLUE_B_REG_PF_BAR1_SIZE) / 2);
        let doorbells = Registry::new(new_spinlock!(Members::default()))?;
        let dmae = dmae::DmaeChannel::new(dma)?;
        let observers = Registry::new(new_mutex!(Members::default()))?;

        let this = pin_init!(Self {
            pci: pci.clone(),
            dma: dma.clone(),
            id: FunctionId::new(chip, opaque, concrete),
            chip,
            doorbell_bar, doorbell_base, doorbells, registers, lead: lead.cloned(),
            ptt <- kbase::new_spinlock_irqsave!(ptt::Ptt::default()),
            dmae,
            igu_command <- new_mutex!(()),
            stopping <- new_mutex!(None),
            closed: AtomicBool::new(false),
            halted: Atomic::new(false),
            waiters <- WaitQueue::new(), observers,
            health: health.clone(),
        });
        Arc::pin_init(this, GFP_KERNEL)
    }

    /// The size of the BAR that `register` describes, for all of the function's engines.
    pub(crate) fn bar_size(&self, register: u32) -> u32 {
        const UNIT: u32 = 32 << 10;
        /// An old MFW leaves the register at zero.
        const ASSUMED: u32 = 512 << 10;
        match self.read(register) {
            0 => ASSUMED,
            shift => UNIT.saturating_mul(2u32.saturating_pow(shift)),
        }
    }

    /// False only for the second engine of a 100G port.
    pub(crate) fn is_lead(&self) -> bool {
        self.lead.is_none()
    }

    /// Adds a line to the card's profile, which describes the first engine.
    pub(crate) fn note(&self, setting: kernel::fmt::Arguments<'_>) {
        if self.is_lead() {
            self.health.note(setting);
        }
    }

    /// The device, for log messages.
    pub(crate) fn dev(&self) -> &Device {
        self.pci.as_ref()
    }
}
