// SPDX-License-Identifier: GPL-2.0-only

//! LL2 (light L2): queues of raw frames beside the Ethernet ones, for RoCE datagrams and for iWARP.
//!
//! A queue's two directions are plain values without locks or callbacks. Their owner locks them
//! as its callers require, and polls them when the slow-path status block advances.

mod rx;
mod tx;

pub(crate) use rx::{Completion, Frame, Rx};
pub(crate) use tx::{Destination, Packet, Tx};

use crate::{
    function::Function,
    hw::{Cid, Protocol},
    ids::Id,
    init::PqKind,
    irq::{IndexHandler, SbIndex},
    ring::{Paging, Ring},
    spq::{
        commands::{LL2_RX_START, LL2_RX_STOP, LL2_TX_START, LL2_TX_STOP},
        Teardown,
    },
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    common::{MAX_NUM_LL2_RX_RAM_QUEUES, MAX_NUM_LL2_TX_STATS_COUNTERS},
    ll2::*,
};

/// What a queue is for. A function has at most one queue in each role.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The GSI QP's datagrams.
    Gsi,
    /// The datagrams of all UD queue pairs.
    Ud,
    /// TCP connection requests.
    Syn,
    /// TCP segments that came out of order (OOO).
    OutOfOrder,
    /// TCP segments that do not hold whole FPDUs.
    Unaligned,
}

impl Role {
    /// The firmware's number for the receive queue. It expects `Unaligned` to follow
    /// `OutOfOrder`, and a function never has both those and the RoCE ones.
    pub(crate) fn queue_id(self, function: &Function) -> Result<u8> {
        let resources = &function.info.resources;
        let id = match self {
            Role::Syn => MAX_NUM_LL2_RX_RAM_QUEUES + resources.ll2_ctx_queues.absolute(0)?,
            Role::Gsi | Role::OutOfOrder => resources.ll2_ram_queues.absolute(0)?,
            Role::Ud | Role::Unaligned => resources.ll2_ram_queues.absolute(1)?,
        };
        Ok(id.try_into()?)
    }

    fn stats_id(self, function: &Function, queue_id: u8) -> Option<u8> {
        let id = match self {
            Role::OutOfOrder => return None,
            Role::Syn => MAX_NUM_LL2_RX_RAM_QUEUES + u32::from(function.hw.id.abs_pf),
            Role::Gsi | Role::Ud | Role::Unaligned => queue_id.into(),
        };
        (id < MAX_NUM_LL2_TX_STATS_COUNTERS).then_some(id as u8)
    }
}

/// A queue to open.
pub(crate) struct Spec {
    pub(crate) role: Role,
    pub(crate) mtu: u16,
    /// It may be the larger, since a packet can be sent from several buffers.
    pub(crate) tx_mtu: u16,
    /// Receive buffers posted at once.
    pub(crate) rx_buffers: usize,
    /// Transmit fragments in flight at once.
    pub(crate) tx_fragments: usize,
    /// Each hears, in the interrupt, that its direction has something to poll.
    pub(crate) received: Arc<dyn IndexHandler>,
    pub(crate) sent: Arc<dyn IndexHandler>,
}

/// What the device reads and writes while the queue runs.
pub(crate) struct Rings {
    rx_buffers: Ring<CoreRxBdWithBuffLen>,
    rx_completions: Ring<CoreRxCqeUnion>,
    tx: Ring<CoreTxBd>,
    rx_slot: SbIndex,
    tx_slot: SbIndex,
}

/// Keeps a queue running, and its own buffers `M`. Once it is dropped, the device has let go of all
/// buffers.
pub(crate) type Connection<M> = Teardown<(), Teardown<CoreRxStopRamrodData, (M, Arc<Rings>, Id)>>;

/// Starts a queue, with no receive buffers yet.
pub(crate) fn open<M>(
    function: &Arc<Function>,
    spec: Spec,
    memory: M,
) -> Result<(Connection<M>, Rx, Tx)> {
    let dma = &function.hw.dma;
    let rings = Rings {
        rx_buffers: Ring::new(dma, spec.rx_buffers + 1, Paging::Linked)?,
        rx_completions: Ring::new(dma, spec.rx_buffers + 1, Paging::Pbl)?,
        tx: Ring::new(dma, spec.tx_fragments + 1, Paging::Pbl)?,
        rx_slot: function.irq.claim_index(spec.received.clone())?,
        tx_slot: function.irq.claim_index(spec.sent.clone())?,
    };
    let rings = Arc::new(rings, GFP_KERNEL)?;

    let connection = function.contexts.core_cids.alloc()?;
    let cid = Cid(connection.get());
    function.contexts.write_context(cid, &())?;
    let queue_id = spec.role.queue_id(function)?;
    let rx = Rx::new(function, &rings, &spec, cid, queue_id)?;
    let tx = Tx::new(function, &rings, cid)?;

    let start = rx_start(function, &rings, &spec, queue_id);
    function.spq.run(LL2_RX_START, cid, &start)?;
    let stop = CoreRxStopRamrodData {
        complete_event_flg: 1,
        queue_id,
        ..Default::default()
    };
    let receiving =
        function
            .spq
            .on_drop(LL2_RX_STOP, cid, stop, (memory, rings.clone(), connection));
    let start = tx_start(function, &rings, &spec, queue_id);
    function.spq.run(LL2_TX_START, cid, &start)?;
    let running = function.spq.on_drop(LL2_TX_STOP, cid, (), receiving);
    Ok((running, rx, tx))
}

fn rx_start(f: &Function, rings: &Rings, spec: &Spec, queue_id: u8) -> CoreRxStartRamrodData {
    let gsi = matches!(spec.role, Role::Gsi | Role::Ud);
    CoreRxStartRamrodData {
        bd_base: rings.rx_buffers.first_page().get().into(),
        cqe_pbl_addr: rings.rx_completions.pbl().get().into(),
        num_of_pbl_pages: rings.rx_completions.pages().into(),
        mtu: spec.mtu.into(),
        sb_id: f.irq.default_block.id().into(),
        sb_index: rings.rx_slot.index,
        complete_event_flg: 1,
        drop_ttl0_flg: gsi.into(),
        queue_id,
        main_func_queue: matches!(spec.role, Role::Gsi | Role::Syn).into(),
        action_on_error: CoreRxActionOnError {
            error_type: CORE_RX_ACTION_ON_ERROR_PACKET_TOO_BIG.val(LL2_DROP_PACKET)
                | CORE_RX_ACTION_ON_ERROR_NO_BUFF.val(LL2_DROP_PACKET),
        },
        gsi_offload_flag: gsi.into(),
        zero_prod_flg: 1,
        ..Default::default()
    }
}

fn tx_start(f: &Function, rings: &Rings, spec: &Spec, queue_id: u8) -> CoreTxStartRamrodData {
    let gsi = matches!(spec.role, Role::Gsi | Role::Ud);
    let (protocol, queue) = if gsi {
        (Protocol::Roce, PqKind::Offload(0))
    } else {
        (Protocol::Iwarp, PqKind::OutOfOrder)
    };
    let stats_id = spec.role.stats_id(f, queue_id);
    CoreTxStartRamrodData {
        pbl_base_addr: rings.tx.pbl().get().into(),
        pbl_size: rings.tx.pages().into(),
        mtu: spec.tx_mtu.into(),
        sb_id: f.irq.default_block.id().into(),
        sb_index: rings.tx_slot.index,
        stats_en: stats_id.is_some().into(),
        stats_id: stats_id.unwrap_or(0),
        conn_type: protocol.id(),
        qm_pq_id: f.contexts.pq(queue).into(),
        gsi_offload_flag: gsi.into(),
        ..Default::default()
    }
}
