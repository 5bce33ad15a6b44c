// SPDX-License-Identifier: GPL-2.0-only

//! Light L2: raw packet queues beside the Ethernet ones, for RoCE datagrams and for iWARP.
//!
//! A queue's two directions are plain values without locks or callbacks. Their owner locks them
//! as its callers require, and polls them when the slow-path status block advances.

mod rx;
mod tx;

pub(crate) use rx::{Completion, Frame, Rx};
pub(crate) use tx::{Destination, Packet, Tx};

use crate::{
    function::Function,
    hw::Protocol,
    init::{OwnedCid, PqKind},
    irq::{IndexHandler, SbIndex},
    ring::{Paging, Ring},
    spq::Command,
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    common::{MAX_NUM_LL2_RX_RAM_QUEUES, MAX_NUM_LL2_TX_STATS_COUNTERS},
    ll2::*,
};

const RX_START: Command<CoreRxStartRamrodData> =
    Command::new("LL2_RX_START", Protocol::Core, CORE_RAMROD_RX_QUEUE_START);
const TX_START: Command<CoreTxStartRamrodData> =
    Command::new("LL2_TX_START", Protocol::Core, CORE_RAMROD_TX_QUEUE_START);
const RX_STOP: Command<CoreRxStopRamrodData> =
    Command::new("LL2_RX_STOP", Protocol::Core, CORE_RAMROD_RX_QUEUE_STOP);
const TX_STOP: Command<()> = Command::new("LL2_TX_STOP", Protocol::Core, CORE_RAMROD_TX_QUEUE_STOP);

/// What a queue is for. A function has at most one queue in each role.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// RoCE management datagrams.
    Gsi,
    /// The datagrams of all UD queue pairs.
    Ud,
    /// TCP connection requests.
    Syn,
    /// TCP segments that came early.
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
    pub(crate) progress: Arc<dyn Progress>,
}

/// Hears, in the interrupt, that a direction has something to poll.
pub(crate) trait Progress: Send + Sync {
    fn received(&self);
    fn sent(&self);
}

struct Direction {
    progress: Arc<dyn Progress>,
    notify: fn(&dyn Progress),
}

impl IndexHandler for Direction {
    fn advanced(&self, _index: u16) -> bool {
        (self.notify)(&*self.progress);
        false
    }
}

fn slot(function: &Function, spec: &Spec, notify: fn(&dyn Progress)) -> Result<SbIndex> {
    let progress = spec.progress.clone();
    let direction = Arc::new(Direction { progress, notify }, GFP_KERNEL)?;
    function.irq.claim_index(direction)
}

/// What the device reads and writes while the queue runs.
struct Rings {
    rx_buffers: Ring<CoreRxBdWithBuffLen>,
    rx_completions: Ring<CoreRxCqeUnion>,
    tx: Ring<CoreTxBd>,
    rx_slot: SbIndex,
    tx_slot: SbIndex,
}

/// Keeps a queue running. Once it is dropped, the device has let go of all buffers.
pub(crate) struct Connection<M> {
    /// The buffers that the driver itself provides.
    pub(crate) memory: M,
    function: Arc<Function>,
    connection: OwnedCid,
    queue_id: u8,
    tx_started: bool,
    _rings: Arc<Rings>,
}

impl<M> Drop for Connection<M> {
    fn drop(&mut self) {
        let (spq, cid) = (&self.function.spq, self.connection.cid());
        if self.tx_started {
            spq.teardown(TX_STOP, cid, &());
        }
        let stop = CoreRxStopRamrodData {
            complete_event_flg: 1,
            queue_id: self.queue_id,
            ..Default::default()
        };
        spq.teardown(RX_STOP, cid, &stop);
    }
}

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
        rx_slot: slot(function, &spec, |progress| progress.received())?,
        tx_slot: slot(function, &spec, |progress| progress.sent())?,
    };
    let rings = Arc::new(rings, GFP_KERNEL)?;

    let connection = function.contexts.acquire_cid(Protocol::Core)?;
    let cid = connection.cid();
    function.contexts.write_context(cid, &())?;
    let queue_id = spec.role.queue_id(function)?;
    let rx = Rx::new(function, &rings, &spec, cid, queue_id)?;
    let tx = Tx::new(function, &rings, cid)?;

    let start = rx_start(function, &rings, &spec, queue_id);
    function.spq.run(RX_START, cid, &start)?;
    let mut running = Connection {
        memory,
        function: function.clone(),
        connection,
        queue_id,
        tx_started: false,
        _rings: rings.clone(),
    };
    let start = tx_start(function, &rings, &spec, queue_id);
    function.spq.run(TX_START, cid, &start)?;
    running.tx_started = true;
    Ok((running, rx, tx))
}

fn rx_start(f: &Function, rings: &Rings, spec: &Spec, queue_id: u8) -> CoreRxStartRamrodData {
    let gsi = matches!(spec.role, Role::Gsi | Role::Ud);
    CoreRxStartRamrodData {
        bd_base: rings.rx_buffers.first_page().get().into(),
        cqe_pbl_addr: rings.rx_completions.pbl().get().into(),
        num_of_pbl_pages: rings.rx_completions.pages().into(),
        mtu: spec.mtu.into(),
        sb_id: f.irq.default_block_id().into(),
        sb_index: rings.rx_slot.index(),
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
        sb_id: f.irq.default_block_id().into(),
        sb_index: rings.tx_slot.index(),
        stats_en: stats_id.is_some().into(),
        stats_id: stats_id.unwrap_or(0),
        conn_type: protocol.id(),
        qm_pq_id: f.contexts.pq(queue).into(),
        gsi_offload_flag: gsi.into(),
        ..Default::default()
    }
}
