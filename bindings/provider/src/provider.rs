// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! What a provider implements.

use crate::{sys, Allocator, Command, Completions, CqRef, Domain, RecvChain, SendChain};
use std::{cell::Cell, ffi::CStr, path::Path};
use verbs_common::{flags, Result};
use zerocopy::{FromBytes, IntoBytes};

/// The sizes of a QP, as in `ibv_qp_cap`.
pub type QpCap = sys::ibv_qp_cap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QpType {
    Rc,
    Ud,
    XrcInitiator,
    XrcTarget,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QpState {
    Reset,
    Init,
    Rtr,
    /// RTS, SQD, SQE or the error state, all of which take send requests.
    Sending,
}

flags! {
    /// The operations that a program will post through `ibv_wr_*`.
    SendOps(u64) {
        WRITE = sys::IBV_QP_EX_WITH_RDMA_WRITE as u64,
        WRITE_WITH_IMM = sys::IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM as u64,
        SEND = sys::IBV_QP_EX_WITH_SEND as u64,
        SEND_WITH_IMM = sys::IBV_QP_EX_WITH_SEND_WITH_IMM as u64,
        SEND_WITH_INV = sys::IBV_QP_EX_WITH_SEND_WITH_INV as u64,
        READ = sys::IBV_QP_EX_WITH_RDMA_READ as u64,
        ATOMICS = (sys::IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | sys::IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD) as u64,
        WINDOWS = (sys::IBV_QP_EX_WITH_LOCAL_INV | sys::IBV_QP_EX_WITH_BIND_MW) as u64,
    }
}

/// The CQs of a QP. An XRC QP lacks one or both.
pub struct QpCqs<'a, P: Provider> {
    pub send: Option<CqRef<'a, P>>,
    pub receive: Option<CqRef<'a, P>>,
}

/// A request for a QP.
pub struct QpInit<'a, P: Provider> {
    pub qp_type: QpType,
    /// The least sizes. Set the real ones before running the command.
    pub cap: &'a Cell<QpCap>,
    pub signal_all: bool,
    pub send_ops: SendOps,
    pub cqs: QpCqs<'a, P>,
    pub srq: Option<&'a P::Srq>,
    /// `None` for an XRC target.
    pub domain: Option<Domain>,
    pub allocator: Allocator<'a>,
}

/// What `ibv_modify_qp` has changed.
pub struct QpChange {
    pub state: Option<QpState>,
    /// With a new path: whether both ends have the same GID.
    pub is_to_itself: Option<bool>,
}

/// A request for an SRQ.
pub struct SrqInit<'a, P: Provider> {
    pub depth: u32,
    /// Where the receives of an XRC SRQ complete.
    pub xrc_cq: Option<CqRef<'a, P>>,
    pub allocator: Allocator<'a>,
}

/// Whether the kernel has to be told of requests, by an empty `POST_SEND`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    No,
    Yes,
}

/// The posting side of a send queue, whose address handles are `A`.
pub trait SendQueue<A>: Send {
    /// Takes the whole chain and commits it, if that is simple. Otherwise it returns false, and
    /// [`Self::add`] gets what is left.
    fn post_usual(&mut self, chain: &mut SendChain<'_, A>) -> bool;
    /// The same for a chain that starts with an inline request.
    fn post_inline(&mut self, chain: &mut SendChain<'_, A>) -> bool;
    /// Takes requests off the chain. An error is reported against the first that is left.
    fn add(&mut self, chain: &mut SendChain<'_, A>) -> Result;
    /// Hands the requests added so far to the device.
    fn commit(&mut self) -> Wake;
    /// Notes the point to which [`Self::abort`] goes back. Everything has been committed.
    fn begin(&mut self);
    /// Forgets the requests added since.
    fn abort(&mut self);
}

/// The posting side of a receive queue or an SRQ.
pub trait ReceiveQueue: Send {
    /// As [`SendQueue::post_usual`].
    fn post_usual(&mut self, chain: &mut RecvChain<'_>) -> bool;
    /// As [`SendQueue::add`].
    fn add(&mut self, chain: &mut RecvChain<'_>) -> Result;
    fn commit(&mut self) -> Wake;
}

/// An open device. Domains, regions and windows need nothing of it.
///
/// Each queue has a part that the wrappers lock, in the order: send queue, receive queue, CQ. A verb
/// that creates an object runs its [`Command`]; if it fails after that, the object is destroyed.
pub trait Provider: Send + Sync + Sized + 'static {
    const NAME: &'static CStr;
    /// The kernel's `rdma_driver_id`, and the version of its ABI.
    const DRIVER_ID: u32;
    const ABI: u32;
    /// With this environment variable set, a line says for each device whether the provider takes it.
    const EXPLAIN: &'static str;

    type Cq: Send + Sync;
    /// The locked part of a CQ.
    type Poller: Send;
    type Qp: Send + Sync;
    type SendQueue: Default + SendQueue<Self::Ah>;
    type ReceiveQueue: Default + ReceiveQueue;
    type Srq: Send + Sync;
    type SharedQueue: ReceiveQueue;
    /// The driver's part of the response that creates an address handle.
    type Ah: FromBytes + IntoBytes + Send + Sync;

    /// Why the device with this sysfs folder is left to another provider.
    fn obstacle(device: &Path) -> Option<&'static str>;

    fn open(is_iwarp: bool, command: Command<'_>) -> Result<Self>;

    fn firmware_version(number: u64) -> String;

    fn create_cq(
        &self,
        entries: u32,
        allocator: Allocator<'_>,
        command: Command<'_>,
    ) -> Result<(Self::Cq, Self::Poller)>;

    /// Makes sure that the CQ holds so many entries.
    fn resize_cq(&self, cq: &Self::Cq, entries: u32) -> Result;

    /// Moves completions into `out` until it is full. With `more_follows`, another call will come
    /// soon, unless this one finds nothing.
    fn poll_cq(
        cq: &Self::Cq,
        poller: &mut Self::Poller,
        out: &mut Completions<'_>,
        more_follows: bool,
    );

    /// Whether a poll would surely find nothing.
    fn is_empty(poller: &Self::Poller) -> bool;

    /// [`Self::poll_cq`] for as long as that is simple. If it returns false, that goes on.
    fn poll_usual(cq: &Self::Cq, poller: &mut Self::Poller, out: &mut Completions<'_>) -> bool;

    fn arm_cq(cq: &Self::Cq, poller: &mut Self::Poller, solicited_only: bool);

    /// The program has read an event of the CQ.
    fn cq_event(cq: &Self::Cq);

    /// Fills in the `queues`, which are too large to return cheaply.
    fn create_qp(
        &self,
        init: QpInit<'_, Self>,
        queues: (&mut Self::SendQueue, &mut Self::ReceiveQueue),
        command: Command<'_>,
    ) -> Result<Self::Qp>;

    /// Follows a change that the kernel has made.
    fn modify_qp(
        qp: &Self::Qp,
        queues: (&mut Self::SendQueue, &mut Self::ReceiveQueue),
        cqs: QpCqs<'_, Self>,
        change: QpChange,
    );

    /// The kernel has destroyed the QP.
    fn destroy_qp(qp: &Self::Qp, cqs: QpCqs<'_, Self>);

    fn create_srq(
        &self,
        init: SrqInit<'_, Self>,
        command: Command<'_>,
    ) -> Result<(Self::Srq, Self::SharedQueue)>;

    /// The kernel has destroyed the SRQ.
    fn destroy_srq(srq: &Self::Srq, xrc_cq: Option<CqRef<'_, Self>>);
}
