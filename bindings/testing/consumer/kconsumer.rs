// SPDX-License-Identifier: GPL-2.0-only

//! Safe wrappers for using any RDMA device from the kernel, as tests and benchmarks do.
//!
//! Everything happens within [`Device::with`]. Buffers, regions and address handles last until that
//! returns, and queues are gone by then, so a request never names memory that has been freed.

mod ah;
mod cm;
mod cpus;
mod cq;
mod device;
#[path = "../../common/flags.rs"]
mod flags;
#[path = "../../rdma/macros.rs"]
mod macros;
mod memory;
mod qp;
mod srq;
#[path = "../../sys.rs"]
mod sys;
mod wc;
mod wr;

pub use ah::{Ah, Route};
pub use cm::Connection;
pub use cpus::{on_each_cpu, online_cpus, Context};
pub use cq::{Cq, Notify};
pub use device::{Device, Limits};
pub use memory::{Access, Buffer, Mr, Remote, Sge};
pub use qp::{Qp, QpCap, QpSpec, QpState, QpType, Transition};
pub use srq::Srq;
pub use wc::{Wc, WcFlags, WcOpcode, WcStatus, WrId};
pub use wr::{Data, Op, Receive, Refused, Send, SendFlags, MAX_CHAIN, MAX_SGES};

use kernel::prelude::*;
use kernel::time::{delay::fsleep, Delta, Instant, Monotonic};

/// The one port that is used.
const PORT: u32 = 1;

/// Sleeps until `ready` gives a value, or fails with `ETIMEDOUT`.
pub fn wait_for<T>(limit: Delta, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::<Monotonic>::now();
    loop {
        let late = start.elapsed() > limit;
        match ready()? {
            Some(value) => return Ok(value),
            None if late => return Err(ETIMEDOUT),
            None => fsleep(Delta::from_millis(1)),
        }
    }
}
