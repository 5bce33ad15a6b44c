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
    new_mutex, new_spinlock, new_spinlock_irq,
    prelude::*,
    sync::{atomic::Atomic, Arc, Mutex, SpinLockIrq},
};
use qed_hsi::common::{PXP_PF_ME_CONCRETE_ADDR, PXP_PF_ME_OPAQUE_ADDR};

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

/// One PCI function, for the length of one load.
#[pin_data]
pub(crate) struct Hw {
    pub(crate) pci: pci::Function,
    pub(crate) dma: Domain,
    pub(crate) id: FunctionId,
    pub(crate) chip: Chip,
    pub(crate) doorbell_bar: Arc<DoorbellBar>,
    doorbells: Registry<doorbell::Record>,
    registers: Mmio,
    #[pin]
    ptt: SpinLockIrq<ptt::Ptt>,
    dmae: dmae::DmaeChannel,
    /// An IGU command takes two writes.
    #[pin]
    igu_command: Mutex<()>,
    /// Held while the device is being stopped.
    #[pin]
    stopping: Mutex<()>,
    /// The device takes no more register accesses.
    closed: Atomic<bool>,
    /// The device does no more DMA.
    halted: Atomic<bool>,

    #[pin]
    waiters: WaitQueue,
    observers: SleepingRegistry<dyn HaltObserver>,
    pub(crate) health: Arc<Health>,
}

impl Hw {
    /// Maps the function. Fails with `EIO` if it does not answer.
    pub(crate) fn new(dma: &Domain, chip: Chip, health: &Arc<Health>) -> Result<Arc<Self>> {
        let pci = dma.function();

        pci.restore_if_lost();
        let registers = pci.map_bar(REGISTER_BAR, Caching::Uncached)?;
        let opaque = registers.read32(PXP_PF_ME_OPAQUE_ADDR as usize)?;
        if opaque == u32::MAX {
            return Err(EIO);
        }
        let concrete = registers.read32(PXP_PF_ME_CONCRETE_ADDR as usize)?;
        let doorbell_bar = map_doorbells(pci)?;
        let doorbells = Registry::new(new_spinlock!(Members::default()))?;
        let dmae = dmae::DmaeChannel::new(dma)?;
        let observers = Registry::new(new_mutex!(Members::default()))?;

        let this = pin_init!(Self {
            pci: pci.clone(),
            dma: dma.clone(),
            id: FunctionId::new(chip, opaque, concrete),
            chip,
            doorbell_bar,
            doorbells,
            registers,
            ptt <- new_spinlock_irq!(ptt::Ptt::default()),
            dmae,
            igu_command <- new_mutex!(()),
            stopping <- new_mutex!(()),
            closed: Atomic::new(false),
            halted: Atomic::new(false),
            waiters <- WaitQueue::new(), observers,
            health: health.clone(),
        });
        Arc::pin_init(this, GFP_KERNEL)
    }

    /// The device, for log messages.
    pub(crate) fn dev(&self) -> &Device {
        self.pci.as_ref()
    }
}
