// SPDX-License-Identifier: GPL-2.0-only

//! What an RDMA driver implements.

use kernel::prelude::*;

use crate::{
    Access, AhAttr, Completions, CqInit, Details, DeviceAttr, Link, MappedSg, NewCq, NewMr, NewQp,
    NewSrq, Notify, PortAttr, QpInit, QpModify, QpStatus, RecvChain, Resource, SendChain, SgList,
    SrqAttr, SrqInit, SrqModify, Traffic, Udata, User, UserRegion,
};

/// The verbs of a single-port RDMA device on Ethernet.
///
/// Each object is a value that the driver returns from the verb that creates it. The core keeps it
/// until the object is destroyed, which cannot fail, and destroys an object before those it was
/// created from. Verbs may sleep unless they say otherwise, and run concurrently, also on one object.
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
    /// A shared receive queue.
    type Srq: Send + Sync + 'static;
    /// An XRC domain.
    type Xrcd: Send + Sync + 'static;

    /// Returns the device's limits. Called during registration too.
    fn query_device(&self) -> DeviceAttr;

    /// Describes the port, whose network interface is in the state `link`.
    fn query_port(&self, link: Link) -> PortAttr;

    /// The names of the port's counters in `rdma statistic` and sysfs. Called once.
    fn counter_names(&self) -> &'static [&'static CStr] {
        &[]
    }

    /// Reads the counters, in the order of their names.
    fn read_counters(&self, _values: &mut [u64]) -> Result {
        Err(EOPNOTSUPP)
    }

    /// Reads the traffic for the port's `counters` folder in sysfs.
    fn traffic(&self) -> Result<Traffic> {
        Err(EOPNOTSUPP)
    }

    /// Adds the driver's view of an object to `rdma resource -dd`.
    fn describe(&self, _resource: Resource<'_, Self>, _out: &mut Details<'_>) -> Result {
        Ok(())
    }

    /// Opens the device for a process.
    fn alloc_context(&self, udata: &Udata<'_>) -> Result<Self::Context>;

    /// Allocates a protection domain. `user` is `None` for a kernel consumer, here and below.
    fn alloc_pd(&self, user: Option<&User<'_, Self>>) -> Result<Self::Pd>;

    /// Creates a completion queue.
    fn create_cq(&self, init: CqInit, user: Option<&User<'_, Self>>) -> Result<NewCq<Self::Cq>>;

    /// Destroys a completion queue. Its [`CqHandle`](crate::CqHandle) is already inert.
    fn destroy_cq(&self, _cq: Self::Cq) {}

    /// Moves completions of a kernel CQ into `out` until it is full. Must not sleep.
    fn poll_cq(&self, cq: &Self::Cq, out: &mut Completions<'_>) -> Result;

    /// Arms a kernel CQ, and returns whether completions are waiting in it. Must not sleep.
    ///
    /// The answer is only looked at if `report_missed` is set.
    fn req_notify_cq(&self, cq: &Self::Cq, on: Notify, report_missed: bool) -> Result<bool>;

    /// Creates a queue pair.
    fn create_qp(
        &self,
        init: QpInit<'_, Self>,
        user: Option<&User<'_, Self>>,
    ) -> Result<NewQp<Self::Qp>>;

    /// Changes the state or attributes of a queue pair.
    fn modify_qp(&self, qp: &Self::Qp, change: &QpModify) -> Result;

    /// Returns the state and attributes of a queue pair.
    fn query_qp(&self, qp: &Self::Qp) -> Result<QpStatus>;

    /// Destroys a queue pair. Its [`QpHandle`](crate::QpHandle) is already inert.
    fn destroy_qp(&self, _qp: Self::Qp) {}

    /// Posts a kernel consumer's send requests. Must not sleep.
    ///
    /// An error is reported against the first request that was not accepted.
    fn post_send(&self, qp: &Self::Qp, requests: &mut SendChain<'_, Self>) -> Result;

    /// Posts a kernel consumer's receive requests, in the manner of [`Self::post_send`].
    fn post_recv(&self, qp: &Self::Qp, requests: &mut RecvChain<'_>) -> Result;

    /// Creates an address handle for a kernel consumer. Must not sleep.
    fn create_ah(&self, pd: &Self::Pd, attr: &AhAttr) -> Result<Self::Ah>;

    /// Registers a process's memory, which [`Udata::pin`] pins.
    fn reg_user_mr(
        &self,
        pd: &Self::Pd,
        region: UserRegion,
        user: &User<'_, Self>,
    ) -> Result<NewMr<Self::Mr>>;

    /// Creates a region whose addresses are bus addresses.
    fn get_dma_mr(&self, pd: &Self::Pd, access: Access) -> Result<NewMr<Self::Mr>>;

    /// Creates an empty region for fast registration of up to `max_pages` pages.
    fn alloc_mr(&self, _pd: &Self::Pd, _max_pages: u32) -> Result<NewMr<Self::Mr>> {
        Err(EOPNOTSUPP)
    }

    /// Fills the page list of a fast-registration region. Must not sleep.
    fn map_mr_sg(&self, _mr: &Self::Mr, _list: SgList<'_>) -> Result<MappedSg> {
        Err(EOPNOTSUPP)
    }

    /// Destroys a memory region.
    fn dereg_mr(&self, _mr: Self::Mr) {}

    /// Creates a shared receive queue.
    fn create_srq(
        &self,
        _init: SrqInit<'_, Self>,
        _user: Option<&User<'_, Self>>,
    ) -> Result<NewSrq<Self::Srq>> {
        Err(EOPNOTSUPP)
    }

    /// Changes the size or limit of a shared receive queue.
    fn modify_srq(&self, _srq: &Self::Srq, _change: SrqModify) -> Result {
        Err(EOPNOTSUPP)
    }

    /// Returns the size and limit of a shared receive queue.
    fn query_srq(&self, _srq: &Self::Srq) -> Result<SrqAttr> {
        Err(EOPNOTSUPP)
    }

    /// Destroys a shared receive queue. Its [`SrqHandle`](crate::SrqHandle) is already inert.
    fn destroy_srq(&self, _srq: Self::Srq) {}

    /// Posts to a kernel consumer's shared receive queue, in the manner of [`Self::post_send`].
    fn post_srq_recv(&self, _srq: &Self::Srq, _requests: &mut RecvChain<'_>) -> Result {
        Err(EOPNOTSUPP)
    }

    /// Allocates an XRC domain. RoCE only.
    fn alloc_xrcd(&self) -> Result<Self::Xrcd> {
        Err(EOPNOTSUPP)
    }
}
