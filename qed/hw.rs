// SPDX-License-Identifier: GPL-2.0-only

//! Access to the chip: registers, its DMA engine, doorbells, and stopping it.

mod chip;
mod dmae;
mod doorbell;
mod halt;
pub(crate) mod igu;
mod window;

use kbase::{
    dma::Domain,
    doorbell::DoorbellBar,
    mmio::{Caching, Mmio},
    pci,
    sync::WaitQueue,
    work::Work,
};
use kernel::{
    device::Device,
    new_mutex, new_spinlock_irq,
    prelude::*,
    sync::{atomic::Atomic, Arc, Mutex, SpinLockIrq},
    time::{delay::fsleep, Delta, Instant, Monotonic},
};
use qed_hsi::common::{PXP_PF_ME_CONCRETE_ADDR, PXP_PF_ME_OPAQUE_ADDR};

pub(crate) use chip::{Chip, Cid, FunctionId, Protocol};
pub(crate) use doorbell::{Doorbell, Doorbells};
pub(crate) use igu::Igu;
pub(crate) use window::Pretend;

const REGISTER_BAR: u32 = 0;
const DOORBELL_BAR: u32 = 2;

/// One PCI function, for the length of one load.
#[pin_data]
pub(crate) struct Hw {
    pub(crate) pci: pci::Function,
    pub(crate) dma: Domain,
    pub(crate) id: FunctionId,
    pub(crate) chip: Chip,
    pub(crate) doorbells: Doorbells,
    registers: Mmio,
    #[pin]
    window: SpinLockIrq<window::Window>,
    #[pin]
    dmae: Mutex<dmae::Buffers>,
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
    recovery: Work,
}

impl Hw {
    /// Maps the function. `recovery` is scheduled if it has to be halted.
    pub(crate) fn new(dma: &Domain, chip: Chip, recovery: &Work) -> Result<Arc<Self>> {
        let pci = dma.function();
        let registers = pci.map_bar(REGISTER_BAR, Caching::Uncached)?;
        let opaque = registers.read32(PXP_PF_ME_OPAQUE_ADDR as usize)?;
        if opaque == u32::MAX {
            dev_err!(pci, "the adapter does not answer register reads\n");
            return Err(EIO);
        }
        let concrete = registers.read32(PXP_PF_ME_CONCRETE_ADDR as usize)?;
        let doorbells = Doorbells::new(DoorbellBar::map(pci, DOORBELL_BAR)?)?;
        let dmae = dmae::Buffers::new(dma)?;

        Arc::pin_init(
            pin_init!(Self {
                pci: pci.clone(),
                dma: dma.clone(),
                id: FunctionId::new(chip, opaque, concrete),
                chip,
                doorbells,
                registers,
                window <- new_spinlock_irq!(window::Window::default()),
                dmae <- new_mutex!(dmae),
                igu_command <- new_mutex!(()),
                stopping <- new_mutex!(()),
                closed: Atomic::new(false),
                halted: Atomic::new(false),
                waiters <- WaitQueue::new(),
                recovery: recovery.clone(),
            }),
            GFP_KERNEL,
        )
    }

    /// The device, for log messages.
    pub(crate) fn dev(&self) -> &Device {
        self.pci.as_ref()
    }

    /// Sleeps and asks again until `done`. Only for state whose change raises no interrupt.
    ///
    /// Fails with `ETIMEDOUT`, or with `EIO` if the device is halted.
    pub(crate) fn poll(&self, timeout: Delta, mut done: impl FnMut() -> bool) -> Result {
        /// Most answers come sooner than a sleep would end.
        const SPIN: Delta = Delta::from_micros(200);
        const LONGEST_PAUSE: Delta = Delta::from_millis(10);

        let start = Instant::<Monotonic>::now();
        loop {
            // Taken first, so that being preempted cannot look like a timeout.
            let elapsed = start.elapsed();
            let finished = done();
            self.check_running()?;
            if finished {
                return Ok(());
            } else if elapsed > timeout {
                return Err(ETIMEDOUT);
            } else if elapsed > SPIN {
                fsleep(Delta::from_nanos(elapsed.as_nanos() >> 2).min(LONGEST_PAUSE));
            } else {
                core::hint::spin_loop();
            }
        }
    }

    /// Sleeps until `done`, which must not sleep, and which is asked again after [`Hw::wake`].
    ///
    /// Fails with `ETIMEDOUT`, or with `EIO` if the device is halted.
    pub(crate) fn wait(&self, timeout: Delta, mut done: impl FnMut() -> bool) -> Result {
        self.waiters.wait_timeout(timeout, || {
            if self.is_halted() {
                Some(Err(EIO))
            } else {
                done().then_some(Ok(()))
            }
        })?
    }

    /// Wakes all callers of [`Hw::wait`]. Any context.
    pub(crate) fn wake(&self) {
        self.waiters.wake_all();
    }
}
