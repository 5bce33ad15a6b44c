// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The callbacks in `verbs_context_ops`. Each unpacks its arguments, and calls the
//! [`Provider`](crate::Provider) or the kernel.
//!
//! A verb of the data path first tries the usual case, which calls nothing and so saves few registers.
//! It leaves all else to a function whose name ends in `_rest`, which may get the lock with it.
//!
//! # Safety
//!
//! Each is only for libibverbs to call, on a device of its provider's, with what the verb's manual
//! page asks for. So each object that it gets is alive, and is one that a callback here has made.

mod ah;
mod builder;
mod context;
mod cq;
mod cq_ex;
mod mr;
mod pd;
mod qp;
mod qp_state;
mod receive;
mod srq;

pub(crate) use context::open;
pub use cq::CqRef;
