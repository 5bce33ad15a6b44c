// SPDX-License-Identifier: GPL-2.0-only

//! Queue pairs.

use crate::{context::extended, created, destroyed, status, sys, Access, Cq, Pd, Srq, PORT, QKEY};
use std::{io, marker::PhantomData, ptr};

/// The sizes of a queue pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub sends: u32,
    pub receives: u32,
    pub send_sges: u32,
    pub receive_sges: u32,
    pub inline_bytes: u32,
}

impl From<sys::ibv_qp_cap> for Capacity {
    fn from(cap: sys::ibv_qp_cap) -> Self {
        Self {
            sends: cap.max_send_wr,
            receives: cap.max_recv_wr,
            send_sges: cap.max_send_sge,
            receive_sges: cap.max_recv_sge,
            inline_bytes: cap.max_inline_data,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum State {
    Reset = sys::IBV_QPS_RESET,
    Init = sys::IBV_QPS_INIT,
    Rtr = sys::IBV_QPS_RTR,
    Rts = sys::IBV_QPS_RTS,
    Sqd = sys::IBV_QPS_SQD,
    Error = sys::IBV_QPS_ERR,
}

/// The path to a peer's queue pair.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub gid_index: u8,
    pub peer_gid: [u8; 16],
    pub peer_qp: u32,
    /// As in [`Port::mtu`](crate::Port::mtu).
    pub mtu: u32,
}

impl Path {
    pub(crate) fn to_raw(self) -> sys::ibv_ah_attr {
        let mut attr = sys::ibv_ah_attr {
            is_global: 1,
            port_num: PORT,
            ..Default::default()
        };
        (attr.grh.dgid.raw, attr.grh.sgid_index, attr.grh.hop_limit) =
            (self.peer_gid, self.gid_index, 64);
        attr
    }
}

/// A move to another state, with the attributes that it needs.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Init {
        port: u8,
        pkey_index: u16,
    },
    Rtr {
        path: Path,
        psn: u32,
        reads: u8,
    },
    Rts {
        psn: u32,
        reads: u8,
        timeout: u8,
    },
    /// To SQD, with an event when the send queue has drained.
    Drain,
    /// With no attributes.
    To(State),
}

impl Change {
    pub const INIT: Self = Self::Init {
        port: PORT,
        pkey_index: 0,
    };

    pub(crate) fn to_raw(self, extras: Extras) -> (sys::ibv_qp_attr, u32) {
        let mut attr = sys::ibv_qp_attr::default();
        let (state, mask) = match self {
            Self::Init { port, pkey_index } => {
                attr.port_num = port;
                attr.pkey_index = pkey_index;
                attr.qp_access_flags = Access::WITH_ATOMICS.0;
                let mask = sys::IBV_QP_PORT | sys::IBV_QP_PKEY_INDEX | sys::IBV_QP_ACCESS_FLAGS;
                (State::Init, mask)
            }
            Self::Rtr { path, psn, reads } => {
                attr.ah_attr = path.to_raw();
                attr.path_mtu = path.mtu;
                attr.dest_qp_num = path.peer_qp;
                attr.rq_psn = psn;
                attr.max_dest_rd_atomic = reads;
                attr.min_rnr_timer = extras.rnr_timer;
                let mask = sys::IBV_QP_AV
                    | sys::IBV_QP_PATH_MTU
                    | sys::IBV_QP_DEST_QPN
                    | sys::IBV_QP_RQ_PSN
                    | sys::IBV_QP_MAX_DEST_RD_ATOMIC
                    | sys::IBV_QP_MIN_RNR_TIMER;
                (State::Rtr, mask)
            }
            Self::Rts {
                psn,
                reads,
                timeout,
            } => {
                attr.sq_psn = psn;
                attr.max_rd_atomic = reads;
                attr.timeout = timeout;
                attr.retry_cnt = extras.retries;
                attr.rnr_retry = extras.retries;
                let mask = sys::IBV_QP_SQ_PSN
                    | sys::IBV_QP_MAX_QP_RD_ATOMIC
                    | sys::IBV_QP_TIMEOUT
                    | sys::IBV_QP_RETRY_CNT
                    | sys::IBV_QP_RNR_RETRY;
                attr.cur_qp_state = extras.current.map_or(0, |state| state as u32);
                let current = extras.current.map_or(0, |_| sys::IBV_QP_CUR_STATE);
                (State::Rts, mask | current)
            }
            Self::Drain => {
                attr.en_sqd_async_notify = 1;
                (State::Sqd, sys::IBV_QP_EN_SQD_ASYNC_NOTIFY)
            }
            Self::To(state) => (state, 0),
        };
        attr.qp_state = state as u32;
        (attr, mask | sys::IBV_QP_STATE)
    }
}

/// Attributes that few callers choose.
#[derive(Clone, Copy, Debug)]
pub struct Extras {
    pub rnr_timer: u8,
    /// The retry counts after a timeout, and after an RNR NAK.
    pub retries: u8,
    /// The state that the move to RTS claims to start from.
    pub current: Option<State>,
}

impl Extras {
    /// A receiver that is not ready is tried every 10 ms, for ever.
    pub const USUAL: Self = Self {
        rnr_timer: 20,
        retries: 7,
        current: None,
    };
}

/// What a query returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QpAttr {
    /// `None` for a state that a reliable connection does not have.
    pub state: Option<State>,
    pub draining: bool,
    pub peer_gid: [u8; 16],
    pub peer_qp: u32,
    pub mtu: u32,
    pub reads_out: u8,
    pub reads_in: u8,
    pub timeout: u8,
}

pub struct Qp<'a> {
    pub(crate) qp: *mut sys::ibv_qp,
    capacity: Capacity,
    _parents: PhantomData<(&'a Pd<'a>, &'a Cq<'a>)>,
}

// SAFETY: Any number of threads may call verbs on one QP.
unsafe impl Sync for Qp<'_> {}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reliable,
    /// With `ibv_wr_*`.
    Extended,
    Datagram,
}

impl<'a> Qp<'a> {
    pub fn new(
        pd: &'a Pd<'_>,
        send_cq: &'a Cq<'_>,
        receive_cq: &'a Cq<'_>,
        capacity: Capacity,
    ) -> io::Result<Self> {
        Self::with_srq(pd, send_cq, receive_cq, None, capacity)
    }

    pub fn with_srq(
        pd: &'a Pd<'_>,
        send_cq: &'a Cq<'_>,
        receive_cq: &'a Cq<'_>,
        srq: Option<&'a Srq<'_>>,
        capacity: Capacity,
    ) -> io::Result<Self> {
        Self::create(Kind::Reliable, pd, [send_cq, receive_cq], srq, capacity)
    }

    /// One that [`Self::build`] works on.
    pub fn extended(pd: &'a Pd<'_>, cqs: [&'a Cq<'_>; 2], capacity: Capacity) -> io::Result<Self> {
        Self::create(Kind::Extended, pd, cqs, None, capacity)
    }

    /// A UD QP that is ready to send.
    pub fn datagram(pd: &'a Pd<'_>, cqs: [&'a Cq<'_>; 2], capacity: Capacity) -> io::Result<Self> {
        let this = Self::create(Kind::Datagram, pd, cqs, None, capacity)?;
        for (state, mask) in [
            (
                State::Init,
                sys::IBV_QP_PKEY_INDEX | sys::IBV_QP_PORT | sys::IBV_QP_QKEY,
            ),
            (State::Rtr, 0),
            (State::Rts, sys::IBV_QP_SQ_PSN),
        ] {
            let mut attr = sys::ibv_qp_attr {
                qp_state: state as u32,
                port_num: PORT,
                qkey: QKEY,
                ..Default::default()
            };
            // SAFETY: The QP is alive, and the attributes hold no pointers.
            status(unsafe {
                sys::ibv_modify_qp(this.qp, &mut attr, (mask | sys::IBV_QP_STATE) as i32)
            })?;
        }
        Ok(this)
    }

    fn create(
        kind: Kind,
        pd: &'a Pd<'_>,
        [send_cq, receive_cq]: [&'a Cq<'_>; 2],
        srq: Option<&'a Srq<'_>>,
        capacity: Capacity,
    ) -> io::Result<Self> {
        // SAFETY: All are alive, and an object's context never changes.
        let is_mixed = unsafe {
            let queues = [send_cq, receive_cq].map(|cq| (*cq.raw).context);
            let mut contexts = queues.into_iter().chain(srq.map(|srq| (*srq.0).context));
            contexts.any(|context| context != (*pd.0).context)
        };
        if is_mixed {
            // A provider casts each queue to its own type, so none may be from another context.
            return Err(io::Error::other("a queue belongs to another context"));
        }
        let mut init = sys::ibv_qp_init_attr_ex {
            qp_type: if kind == Kind::Datagram {
                sys::IBV_QPT_UD
            } else {
                sys::IBV_QPT_RC
            },
            comp_mask: sys::IBV_QP_INIT_ATTR_PD | sys::IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
            pd: pd.0,
            send_ops_flags: (sys::IBV_QP_EX_WITH_SEND | sys::IBV_QP_EX_WITH_RDMA_WRITE).into(),
            send_cq: send_cq.raw,
            recv_cq: receive_cq.raw,
            srq: srq.map_or(ptr::null_mut(), |srq| srq.0),
            cap: sys::ibv_qp_cap {
                max_send_wr: capacity.sends,
                max_recv_wr: capacity.receives,
                max_send_sge: capacity.send_sges,
                max_recv_sge: capacity.receive_sges,
                max_inline_data: capacity.inline_bytes,
            },
            ..Default::default()
        };
        // SAFETY: The PD, the CQs and the SRQ are of one context, and outlive the result. The
        // extended attributes begin with the plain ones.
        let qp = created(unsafe {
            match kind {
                Kind::Extended => {
                    let create = (*extended((*pd.0).context)).create_qp_ex;
                    create.ok_or(io::ErrorKind::Unsupported)?((*pd.0).context, &mut init)
                }
                _ => sys::ibv_create_qp(pd.0, ptr::from_mut(&mut init).cast()),
            }
        })?;
        Ok(Self {
            qp,
            capacity: init.cap.into(),
            _parents: PhantomData,
        })
    }

    pub fn number(&self) -> u32 {
        // SAFETY: The QP is alive.
        unsafe { (*self.qp).qp_num }
    }

    /// The sizes that the driver granted.
    pub fn capacity(&self) -> Capacity {
        self.capacity
    }

    pub fn modify(&self, change: Change) -> io::Result<()> {
        self.modify_with(Extras::USUAL, change)
    }

    pub fn modify_with(&self, extras: Extras, change: Change) -> io::Result<()> {
        let (mut attr, mask) = change.to_raw(extras);
        // SAFETY: The QP is alive, and the attributes hold no pointers.
        status(unsafe { sys::ibv_modify_qp(self.qp, &mut attr, mask as i32) })
    }

    /// The sequence numbers of the next packets to send and to receive.
    pub fn psns(&self) -> io::Result<[u32; 2]> {
        let mask = sys::IBV_QP_SQ_PSN | sys::IBV_QP_RQ_PSN;
        let (mut attr, mut init) = Default::default();
        // SAFETY: The QP is alive, and the outputs are ours.
        status(unsafe { sys::ibv_query_qp(self.qp, &mut attr, mask as i32, &mut init) })?;
        Ok([attr.sq_psn, attr.rq_psn])
    }

    pub fn query(&self) -> io::Result<QpAttr> {
        const EVERYTHING: u32 = (sys::IBV_QP_DEST_QPN << 1) - 1;
        let mut attr = sys::ibv_qp_attr::default();
        let mut init = sys::ibv_qp_init_attr::default();
        // SAFETY: The QP is alive, the outputs are ours, and a GID is plain bytes.
        let peer_gid = unsafe {
            status(sys::ibv_query_qp(
                self.qp,
                &mut attr,
                EVERYTHING as i32,
                &mut init,
            ))?;
            attr.ah_attr.grh.dgid.raw
        };
        use State::*;
        Ok(QpAttr {
            state: [Reset, Init, Rtr, Rts, Sqd, Error]
                .into_iter()
                .find(|&state| state as u32 == attr.qp_state),
            draining: attr.sq_draining != 0,
            peer_gid,
            peer_qp: attr.dest_qp_num,
            mtu: attr.path_mtu,
            reads_out: attr.max_rd_atomic,
            reads_in: attr.max_dest_rd_atomic,
            timeout: attr.timeout,
        })
    }
}

impl Drop for Qp<'_> {
    fn drop(&mut self) {
        // SAFETY: The QP is ours, and its events have been acknowledged.
        destroyed("QP", unsafe { sys::ibv_destroy_qp(self.qp) });
    }
}
