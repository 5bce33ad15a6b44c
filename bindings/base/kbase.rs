// SPDX-License-Identifier: GPL-2.0-only

//! What a PCI driver needs and the `kernel` crate lacks, behind safe interfaces.
//!
//! The types here count references instead of borrowing, so they can be stored anywhere and cross
//! a trait object. Whatever needs the device holds a [`pci::Function`], and unbinding waits for it.
//!
//! One thing is beyond these types: a device writes wherever a [`dma::BusAddr`] sends it. The
//! driver must stop the device from using a buffer before dropping it.

pub mod auxiliary;
pub mod calls;
pub mod cfi;
pub mod cpu;
pub mod debug;
pub mod dma;
pub mod doorbell;
pub mod fifo;
pub mod irq;
pub mod irq_save;
pub mod log;
pub mod mmio;
pub mod netdev;
pub mod pci;
pub mod rdma;
mod reclaim;
pub mod registry;
pub mod sync;
#[path = "../sys.rs"]
mod sys;
pub mod tick;
pub mod work;
pub mod zlib;

pub use irq_save::SpinLockIrqSave;
pub use reclaim::NoIo;

use kernel::time::Delta;

const __LOG_PREFIX: &[u8] = b"qed_rs\0";

/// Whether the current task is ending, and so runs none of its own code again.
pub fn task_is_exiting() -> bool {
    // SAFETY: It only reads the current task's flags.
    unsafe { sys::rs_base_is_exiting() }
}

/// Rounds up to timer ticks. A negative time counts as none.
fn jiffies(delta: Delta) -> usize {
    let millis = delta.as_millis_ceil().clamp(0, i32::MAX.into());
    kernel::time::msecs_to_jiffies(millis as u32)
}
