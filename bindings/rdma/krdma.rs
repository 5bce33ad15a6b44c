// SPDX-License-Identifier: GPL-2.0-only

//! Safe wrappers for writing an RDMA driver on `ib_core`.
//!
//! A driver implements [`Provider`] and keeps a [`Registration`]. It never sees the core's objects:
//! it names them through handles that go inert when the object is destroyed.
//!
//! Bus addresses, in [`Sge`] and from [`Umem`], are plain numbers. Nothing here can stop a driver
//! from telling its device to write the wrong memory.

mod ah;
mod attr;
mod bar;
mod counters;
mod cq;
mod details;
mod device;
mod iw;
mod macros;
mod mmap;
mod mr;
mod object;
mod provider;
mod qp;
mod qp_attr;
mod srq;
mod state;
#[path = "../sys.rs"]
mod sys;
mod sysfs;
mod umem;
mod user;
mod verbs;
mod wc;
mod wr;

pub use ah::AhAttr;
pub use attr::{DeviceAttr, DeviceCaps, Link, Mtu, PortAttr};
pub use bar::BarAccess;

pub use cq::{CqHandle, CqInit, NewCq, Notify};
pub use details::{Details, Resource};
pub use device::{DeviceConfig, DeviceEvent, DeviceHandle, Registration};
pub use iw::{IwConnection, IwListener, IwProvider, IwRequest};
pub use kbase::rdma::{
    ConnParams, ListenSpec, QpEvent, QpState, RoceFlavor, Route, SrqEvent, Traffic,
};
pub use mmap::{MmapEntry, SharedPage};
pub use mr::{MappedSg, MrChange, NewMr, SgList, UserRegion};
pub use provider::Provider;
pub use qp::{NewQp, QpHandle, QpInit};
pub use qp_attr::{QpCap, QpModify, QpStatus, QpType};
pub use srq::{NewSrq, SrqAttr, SrqHandle, SrqInit, SrqModify};
pub use umem::{SharedWords, Umem};
pub use user::{may_use_reserves, Udata, User};
pub use verbs_common::{
    Access, FastReg, Remote, SendFlags, SendOp, Sge, Wc, WcExtra, WcOpcode, WcStatus,
};
pub use wc::Completions;
pub use wr::{RecvChain, RecvWr, SendChain, SendWr, WrId};
