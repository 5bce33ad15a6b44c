// SPDX-License-Identifier: GPL-2.0-only

//! What an RDMA driver implements.

use crate::{
    ah::AhAttr,
    attr::{DeviceAttr, Link, PortAttr},
    cq::{CqInit, NewCq, Notify},
    details::{Details, Resource},
    mr::{MappedSg, MrChange, NewMr, SgList, UserRegion},
    qp::{NewQp, QpInit},
    qp_attr::{QpModify, QpStatus},
    srq::{NewSrq, SrqAttr, SrqInit, SrqModify},
    user::{Udata, User},
    wc::Completions,
    wr::{RecvChain, SendChain},
};
use kbase::rdma::Traffic;
use kernel::prelude::*;
use verbs_common::Access;

/// The verbs of a single-port RDMA device on Ethernet.
///
/// Each object is a value that the driver returns from the verb that creates it. The core keeps it
/// until the object is destroyed, which cannot fail, and destroys an object before those it was
/// created from. Verbs may sleep unless they say otherwise, and run concurrently, also on one
/// object.
pub trait Provider: Send + Sync + Sized + 'static {
    /// A process that has opened the device.
    type Context: Send + Sync + 'static;
    /// A protection domain.
    type Pd: Send + Sync + 'static;
    /// A completion queue.
    type Cq: Send + Sync + 'static;
    /// A queue pair.
    type Qp: Send + Sync + 'static;
    /// An address handle. It may be dropped in atomic context.
    type Ah: Send + Sync + 'static;
    /// A memory region.
    type Mr: Send + Sync + 'static;
    /// A memory window.
    type Mw: Send + Sync + 'static;
    /// A shared receive queue.
    type Srq: Send + Sync + 'static;
    /// An XRC domain.
    type Xrcd: Send + Sync + 'static;

    /// Returns the device's limits. Called during registration too.
    fn query_device(&self) -> DeviceAttr;

    /// Describes the port, whose network interface is in the state `link`.
    fn query_port(&self, link: Link) -> PortAttr;

    /// Gives the name and value of each counter in `rdma statistic` and sysfs. There is at least
    /// one, and the names and their order never change.
    fn counters(&self, visit: &mut dyn FnMut(&'static CStr, u64));

    /// Reads the traffic for the port's `counters` folder in sysfs.
    fn traffic(&self) -> Traffic;

    /// Adds the driver's view of an object to `rdma resource -dd`.
    fn describe(
        &self,
        resource: Resource<'_, Self::Qp, Self::Cq, Self::Srq, Self::Mr>,
        out: &mut Details<'_>,
    ) -> Result;

    /// Opens the device for a process.
    fn alloc_context(&self, udata: &Udata<'_>) -> Result<Self::Context>;

    /// Allocates a protection domain. `user` is `None` for a kernel consumer, here and below.
    fn alloc_pd(&self, user: Option<&User<'_, Self::Context>>) -> Result<Self::Pd>;

    /// Creates a completion queue.
    fn create_cq(
        &self,
        init: CqInit,
        user: Option<&User<'_, Self::Context>>,
    ) -> Result<NewCq<Self::Cq>>;

    /// Moves completions of a kernel CQ into `out` until it is full. Must not sleep.
    fn poll_cq(&self, cq: &Self::Cq, out: &mut Completions<'_>) -> Result;

    /// Arms a kernel CQ, and returns whether completions are waiting in it. Must not sleep.
    ///
    /// The answer is only looked at if `report_missed` is set.
    fn req_notify_cq(&self, cq: &Self::Cq, on: Notify, report_missed: bool) -> Result<bool>;

    /// Creates a queue pair.
    fn create_qp(
        &self,
        init: QpInit<'_, Self::Pd, Self::Cq, Self::Srq, Self::Xrcd>,
        user: Option<&User<'_, Self::Context>>,
    ) -> Result<NewQp<Self::Qp>>;

    /// Changes the state or attributes of a queue pair.
    fn modify_qp(&self, qp: &Self::Qp, change: &QpModify) -> Result;

    /// Returns the state and attributes of a queue pair.
    fn query_qp(&self, qp: &Self::Qp) -> Result<QpStatus>;

    /// Posts a kernel consumer's send requests. Must not sleep.
    ///
    /// An error is reported against the first request that was not accepted.
    fn post_send(&self, qp: &Self::Qp, requests: &mut SendChain<'_, Self::Mr, Self::Ah>) -> Result;

    /// Posts a kernel consumer's receive requests, in the manner of [`Self::post_send`].
    fn post_recv(&self, qp: &Self::Qp, requests: &mut RecvChain<'_>) -> Result;

    /// Looks at a process's queue pair, on which it has posted an empty list of send requests.
    fn wake(&self, qp: &Self::Qp) -> Result;

    /// Creates an address handle. Must not sleep, unless it is for a process.
    fn create_ah(
        &self,
        pd: &Self::Pd,
        attr: &AhAttr,
        user: Option<&User<'_, Self::Context>>,
    ) -> Result<Self::Ah>;

    /// Registers a process's memory, which [`Udata::pin`] pins.
    fn reg_user_mr(
        &self,
        pd: &Self::Pd,
        region: UserRegion,
        user: &User<'_, Self::Context>,
    ) -> Result<NewMr<Self::Mr>>;

    /// Registers a process's region anew, in `pd`, and returns its key.
    fn rereg_user_mr(
        &self,
        mr: &mut Self::Mr,
        pd: &Self::Pd,
        change: MrChange,
        user: &User<'_, Self::Context>,
    ) -> Result<u32>;

    /// Creates a memory window of type 2 for a process.
    fn alloc_mw(&self, pd: &Self::Pd) -> Result<NewMr<Self::Mw>>;

    /// Creates a region whose addresses are bus addresses.
    fn get_dma_mr(&self, pd: &Self::Pd, access: Access) -> Result<NewMr<Self::Mr>>;

    /// Creates an empty region for fast registration of up to `max_pages` pages.
    fn alloc_mr(&self, pd: &Self::Pd, max_pages: u32) -> Result<NewMr<Self::Mr>>;

    /// Fills the PBL of a fast-registration region. Must not sleep.
    fn map_mr_sg(&self, mr: &Self::Mr, list: SgList<'_>) -> Result<MappedSg>;

    /// Creates a shared receive queue.
    fn create_srq(
        &self,
        init: SrqInit<'_, Self::Pd, Self::Cq, Self::Xrcd>,
        user: Option<&User<'_, Self::Context>>,
    ) -> Result<NewSrq<Self::Srq>>;

    /// Changes the size or limit of a shared receive queue.
    fn modify_srq(&self, srq: &Self::Srq, change: SrqModify) -> Result;

    /// Returns the size and limit of a shared receive queue.
    fn query_srq(&self, srq: &Self::Srq) -> Result<SrqAttr>;

    /// Posts to a kernel consumer's shared receive queue, in the manner of [`Self::post_send`].
    fn post_srq_recv(&self, srq: &Self::Srq, requests: &mut RecvChain<'_>) -> Result;

    /// Allocates an XRC domain. RoCE only.
    fn alloc_xrcd(&self) -> Result<Self::Xrcd>;
}
