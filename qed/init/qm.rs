// SPDX-License-Identifier: GPL-2.0-only

//! The queue manager (QM), which schedules transmission.
//!
//! Each PQ feeds the virtual output queue (VOQ) of its port and traffic class.
//! Rate limiters and weighted fair queueing (WFQ) work on credits: a counter that starts at its
//! sign bit, an increment and an upper bound.

use kernel::{prelude::*, time::Delta};
use qed_hsi::{common::*, init::*, iro::IRO_XSTORM_PQ_INFO, reg::*, rt::*};

use super::{
    layout::{IltLayout, OTHER_PQS, VF_CIDS},
    pqs::{Classes, Pq, PqKind},
    runtime::Runtime,
};
use crate::{hw::Hw, mcp::Info};

const VOQS: u32 = MAX_NUM_PORTS_K2 * NUM_TCS_4PORT_K2;
/// The loopback VOQs, one for each port, follow those of the wire.
const FIRST_LOOPBACK_VOQ: u32 = NUM_OF_PHYS_TCS * MAX_NUM_PORTS_BB;

/// The packet builder (PBF) has the same runtime values for each VOQ.
const PBF_VOQ_STRIDE: u32 =
    PBF_REG_BTB_GUARANTEED_VOQ1_RT_OFFSET - PBF_REG_BTB_GUARANTEED_VOQ0_RT_OFFSET;
const LOOPBACK_COMMAND_LINES: u32 = 150;
/// The 256-byte blocks of transmit buffer that the largest frame takes.
const JUMBO_BLOCKS: u32 = 38;

/// A rate that no link reaches.
const UNLIMITED_MBPS: u32 = 100_000;
const LIMITER_PERIOD_US: u32 = 5;
/// The same in ticks of the 25 MHz clock.
const LIMITER_PERIOD: u32 = 25 * LIMITER_PERIOD_US;
/// Ten bursts of 1 ms at 50 Gbit/s, in bytes.
const PF_CREDIT_BOUND: u32 = 62_500_000;
/// A PQ with less credit than this from a global limiter takes the long way through the QM.
const GLOBAL_BYPASS_CREDIT: u32 = 10_699;

/// WFQ credit for each percent of a function's weight.
const PF_WEIGHT_UNIT: u32 = 0x9000;
/// WFQ credit for each vport.
const VPORT_WEIGHT: u32 = 10_800;
const VPORT_BYPASS_CREDIT: u32 = VPORT_WEIGHT - 100;

const ROUND_ROBIN_GROUP: u32 = 1;

/// The command that takes a mask of the PQs to stop, in a group of 32, and starts the others.
const STOP_COMMAND: u32 = 2;
const STOP_GROUP_SHIFT: u32 = 16;
const COMMAND_TIMEOUT: Delta = Delta::from_millis(500);

/// The bytes that a limiter grants in each period, with 1% to spare. A rate of 0 means no limit.
fn limiter_increment(mbps: u32) -> u32 {
    let mbps = match mbps {
        1..UNLIMITED_MBPS => mbps,
        _ => UNLIMITED_MBPS,
    };
    (mbps * LIMITER_PERIOD_US * 101 / 800).max(1)
}

fn weight_increment(percent: u8) -> u32 {
    u32::from(percent.max(1)) * PF_WEIGHT_UNIT
}

/// The number of ports on the engine, which decides how they share the VOQs.
#[derive(Clone, Copy)]
struct Ports(u32);

impl Ports {
    /// The traffic classes that get buffers.
    fn active_classes(self) -> &'static [u32] {
        match self.0 {
            MAX_NUM_PORTS_K2 => &[0, 1, 2, 3],
            _ => &[0, 1, 2, 3, 4, 7],
        }
    }

    fn voq(self, port: u32, class: u32) -> u32 {
        match (class, self.0) {
            (PURE_LB_TC, _) => FIRST_LOOPBACK_VOQ + port,
            (_, MAX_NUM_PORTS_K2) => port * NUM_PHYS_TCS_4PORT_K2 + class,
            _ => port * NUM_OF_PHYS_TCS + class,
        }
    }
}

/// Turns on every scheduler and shares the transmit buffers between the ports.
pub(super) fn engine(runtime: &mut Runtime, hw: &Hw, info: &Info) {
    let opportunistic = [
        QM_RF_OPPORTUNISTIC_MASK_LINEVOQ,
        QM_RF_OPPORTUNISTIC_MASK_BYTEVOQ,
        QM_RF_OPPORTUNISTIC_MASK_PFWFQ,
        QM_RF_OPPORTUNISTIC_MASK_VPWFQ,
        QM_RF_OPPORTUNISTIC_MASK_PFRL,
        QM_RF_OPPORTUNISTIC_MASK_VPQCNRL,
        QM_RF_OPPORTUNISTIC_MASK_QUEUEEMPTY,
    ]
    .iter()
    .fold(0, |mask, field| mask | field.val(1));

    for (index, value) in [
        (QM_REG_AFULLOPRTNSTCCRDMASK_RT_OFFSET, opportunistic.into()),
        (QM_REG_RLPFENABLE_RT_OFFSET, 1),
        (QM_REG_RLPFVOQENABLE_RT_OFFSET, (1 << VOQS) - 1),
        (QM_REG_RLPFPERIOD_RT_OFFSET, LIMITER_PERIOD),
        (QM_REG_RLPFPERIODTIMER_RT_OFFSET, LIMITER_PERIOD),
        (QM_REG_AFULLQMBYPTHRPFRL_RT_OFFSET, PF_CREDIT_BOUND),
        (QM_REG_WFQPFENABLE_RT_OFFSET, 1),
        (QM_REG_AFULLQMBYPTHRPFWFQ_RT_OFFSET, PF_CREDIT_BOUND),
        (QM_REG_RLGLBLENABLE_RT_OFFSET, 1),
        (QM_REG_RLGLBLPERIOD_0_RT_OFFSET, LIMITER_PERIOD),
        (QM_REG_RLGLBLPERIODTIMER_0_RT_OFFSET, LIMITER_PERIOD),
        (QM_REG_AFULLQMBYPTHRGLBLRL_RT_OFFSET, GLOBAL_BYPASS_CREDIT),
        (QM_REG_WFQVPENABLE_RT_OFFSET, 1),
        (QM_REG_AFULLQMBYPTHRVPWFQ_RT_OFFSET, VPORT_BYPASS_CREDIT),
    ] {
        runtime.set(index, value);
    }

    let increment = limiter_increment(UNLIMITED_MBPS);
    for limiter in 0..MAX_QM_GLOBAL_RLS {
        for (base, value) in [
            (QM_REG_RLGLBLCRD_RT_OFFSET, QM_RL_CRD_REG_SIGN_BIT),
            (
                QM_REG_RLGLBLUPPERBOUND_RT_OFFSET,
                QM_RL_CRD_REG_SIGN_BIT | increment,
            ),
            (QM_REG_RLGLBLINCVAL_RT_OFFSET, increment),
        ] {
            runtime.set(base + limiter, value);
        }
    }

    share_buffers(runtime, hw, Ports(info.ports_in_engine.max(1).into()));
}

/// Gives each VOQ in use its command lines and its blocks of transmit buffer.
fn share_buffers(runtime: &mut Runtime, hw: &Hw, ports: Ports) {
    let limits = hw.chip.limits();
    let classes = ports.active_classes().len() as u32;

    let class_lines = (limits.pbf_cmd_lines / ports.0 - LOOPBACK_COMMAND_LINES) / classes;
    // A port keeps one frame of headroom. Loopback counts as 0.7 of a class and gets a tenth of a
    // class's share, or one frame if that is more.
    let blocks = limits.btb_blocks / ports.0 - JUMBO_BLOCKS;
    let loopback_blocks = (blocks / (10 * classes + 7)).max(JUMBO_BLOCKS);
    let class_blocks = (blocks - loopback_blocks) / classes;

    for voq in 0..VOQS {
        runtime.set(
            PBF_REG_YCMD_QS_NUM_LINES_VOQ0_RT_OFFSET + voq * PBF_VOQ_STRIDE,
            0,
        );
    }
    let mut grant = |voq: u32, lines: u32, blocks: u32| {
        let credit = QM_LINE_CRD_REG_SIGN_BIT | ((lines - 4) * 2);
        runtime.set(
            PBF_REG_YCMD_QS_NUM_LINES_VOQ0_RT_OFFSET + voq * PBF_VOQ_STRIDE,
            lines,
        );
        runtime.set(
            PBF_REG_BTB_GUARANTEED_VOQ0_RT_OFFSET + voq * PBF_VOQ_STRIDE,
            blocks,
        );
        runtime.set(QM_REG_VOQCRDLINE_RT_OFFSET + voq, credit);
        runtime.set(QM_REG_VOQINITCRDLINE_RT_OFFSET + voq, credit);
    };
    for port in 0..ports.0 {
        for &class in ports.active_classes() {
            grant(ports.voq(port, class), class_lines, class_blocks);
        }
        grant(
            ports.voq(port, PURE_LB_TC),
            LOOPBACK_COMMAND_LINES,
            loopback_blocks,
        );
    }
}

fn other_queues(hw: &Hw) -> impl Iterator<Item = u32> {
    (u32::from(hw.id.pf) * QM_PF_QUEUE_GROUP_SIZE..).take(OTHER_PQS as usize)
}

/// Empties the function's PQs.
pub(super) fn clear(runtime: &mut Runtime, hw: &Hw, layout: &IltLayout) {
    for pq in other_queues(hw) {
        runtime.set_wide(QM_REG_PTRTBLOTHER_RT_OFFSET, pq, 0);
    }
    for pq in layout.queues.ids() {
        runtime.set_wide(QM_REG_PTRTBLTX_RT_OFFSET, pq, 0);
    }
}

/// Leaves out of `classes` those without buffers, in which nothing would ever be sent.
pub(super) fn usable(hw: &Hw, info: &Info, classes: Classes) -> Classes {
    let active = Ports(info.ports_in_engine.into()).active_classes();
    let has_buffers = |&class: &u8| {
        let found = active.contains(&class.into());
        if !found {
            dev_warn!(
                hw.dev(),
                "DCBX names traffic class {class}, which the port lacks\n"
            );
        }
        found
    };
    Classes {
        offload: classes.offload.filter(has_buffers),
        out_of_order: classes.out_of_order.filter(has_buffers),
    }
}

/// Stops or starts the function's transmit PQs.
pub(super) fn set_stopped(hw: &Hw, layout: &IltLayout, stopped: bool) -> Result {
    let await_ready = || {
        hw.poll(COMMAND_TIMEOUT, || hw.read(QM_REG_SDMCMDREADY) != 0)
            .map_err(|_| hw.halt(fmt!("the queue manager takes no commands")))
    };
    let ids = layout.queues.ids();
    for group in ids.start / u32::BITS..ids.end.div_ceil(u32::BITS) {
        let ours = (0..u32::BITS).filter(|bit| ids.contains(&(group * u32::BITS + bit)));
        let mask = ours.fold(0, |mask, bit| mask | u32::from(stopped) << bit);
        await_ready()?;
        hw.write(QM_REG_SDMCMDADDR, STOP_COMMAND);
        hw.write(QM_REG_SDMCMDDATALSB, mask);
        hw.write(QM_REG_SDMCMDDATAMSB, group << STOP_GROUP_SHIFT);
        hw.write(QM_REG_SDMCMDGO, 1);
        hw.write(QM_REG_SDMCMDGO, 0);
    }
    await_ready()
}

/// Sets up the function's PQs, and its share of the port.
pub(super) fn function(
    runtime: &mut Runtime,
    hw: &Hw,
    info: &Info,
    layout: &IltLayout,
    classes: Classes,
) {
    let pf = u32::from(hw.id.pf);
    // Sizes are in units of 256 entries, less one.
    let size = |entries: u32| entries.div_ceil(256) - 1;
    for (index, value) in [
        (QM_REG_MAXPQSIZE_0_RT_OFFSET, size(layout.cid_count())),
        (QM_REG_MAXPQSIZE_1_RT_OFFSET, size(VF_CIDS)),
        (
            QM_REG_MAXPQSIZE_2_RT_OFFSET,
            size(layout.cid_count() + layout.tasks),
        ),
        (QM_REG_PQOTHER2PF_0_RT_OFFSET + pf, pf),
        (
            QM_REG_WFQPFUPPERBOUND_RT_OFFSET + pf,
            QM_WFQ_CRD_REG_SIGN_BIT | PF_CREDIT_BOUND,
        ),
        (
            QM_REG_WFQPFWEIGHT_RT_OFFSET + pf,
            weight_increment(info.bandwidth.min),
        ),
        (QM_REG_RLPFCRD_RT_OFFSET + pf, QM_RL_CRD_REG_SIGN_BIT),
        (
            QM_REG_RLPFUPPERBOUND_RT_OFFSET + pf,
            QM_RL_CRD_REG_SIGN_BIT | PF_CREDIT_BOUND,
        ),
        // The real limit is a share of the link's speed, and comes with the link.
        (
            QM_REG_RLPFINCVAL_RT_OFFSET + pf,
            limiter_increment(UNLIMITED_MBPS),
        ),
    ] {
        runtime.set(index, value);
    }

    // The PQs' memory follows in one run of 4 KiB pages: first the others, then transmit.
    let mut page = 0;
    for pq in other_queues(hw) {
        runtime.set(QM_REG_BASEADDROTHERPQ_RT_OFFSET + pq, page);
        page += layout.other_queue_pages();
    }
    let ports = Ports(info.ports_in_engine.into());
    let queues = || layout.queues.physical(classes);
    for queue in queues() {
        runtime.set(QM_REG_BASEADDRTXPQ_RT_OFFSET + queue.id, page);
        page += layout.tx_queue_pages(queue.kind);
        if queue.kind == PqKind::Virtual {
            // A virtual function's PQ has the second of the sizes that are set above.
            let group = queue.id / QM_PF_QUEUE_GROUP_SIZE;
            let bit = queue.id % QM_PF_QUEUE_GROUP_SIZE;
            runtime.set_bits(QM_REG_MAXPQSIZETXSEL_0_RT_OFFSET + group, 1 << bit);
        }

        // The PQs of one class share their vport's credit, which is kept under the first of
        // them. One with a limiter has a vport to itself.
        let shares =
            |other: &Pq| other.class == queue.class && other.limiter.or(queue.limiter).is_none();
        let leader = queues().find(shares).unwrap_or(queue);
        schedule(runtime, hw, ports, queue, leader.id);
    }
}

/// Connects a transmit PQ to its function, its credits and its VOQ.
fn schedule(runtime: &mut Runtime, hw: &Hw, ports: Ports, queue: Pq, leader: u32) {
    let (pf, port) = (u32::from(hw.id.pf), u32::from(hw.id.port));
    let (pq, class) = (queue.id, queue.class);
    let (limited, limiter) = (queue.limiter.is_some(), queue.limiter.unwrap_or(0));
    let voq = ports.voq(port, class);
    let map = QM_RF_PQ_MAP_PQ_VALID.val(1)
        | QM_RF_PQ_MAP_RL_VALID.flag(limited)
        | QM_RF_PQ_MAP_RL_ID.val(limiter)
        | QM_RF_PQ_MAP_VP_PQ_ID.val(leader)
        | QM_RF_PQ_MAP_VOQ.val(voq)
        | QM_RF_PQ_MAP_WRR_WEIGHT_GROUP.val(ROUND_ROBIN_GROUP);
    let pf_credit = match pf.checked_sub(MAX_NUM_PFS_BB) {
        None => QM_REG_WFQPFCRD_RT_OFFSET + pf,
        Some(upper) => QM_REG_WFQPFCRD_MSB_RT_OFFSET + upper,
    };
    for (index, value) in [
        (QM_REG_PQTX2PF_0_RT_OFFSET + pq / QM_PF_QUEUE_GROUP_SIZE, pf),
        (QM_REG_TXPQMAP_RT_OFFSET + pq, map),
        (pf_credit + voq * MAX_NUM_PFS_BB, QM_WFQ_CRD_REG_SIGN_BIT),
        (QM_REG_WFQVPMAP_RT_OFFSET + leader, voq | (pf << 5)),
        (QM_REG_WFQVPCRD_RT_OFFSET + leader, QM_WFQ_CRD_REG_SIGN_BIT),
        (
            QM_REG_WFQVPUPPERBOUND_RT_OFFSET + leader,
            QM_WFQ_CRD_REG_SIGN_BIT | VPORT_WEIGHT,
        ),
        (QM_REG_WFQVPWEIGHT_RT_OFFSET + leader, VPORT_WEIGHT),
    ] {
        runtime.set(index, value);
    }
    // The transmit storm keeps a copy.
    hw.write(
        XSEM_REG_FAST_MEMORY + SEM_FAST_REG_INT_RAM + IRO_XSTORM_PQ_INFO.at(pq),
        leader
            | (pf << 12)
            | (class << 16)
            | (port << 20)
            | (u32::from(limited) << 22)
            | (limiter << 24),
    );
}

/// Limits what the function sends to `mbps`; 0 lifts the limit.
pub(crate) fn set_pf_rate_limit(hw: &Hw, mbps: u32) {
    let offset = 4 * u32::from(hw.id.pf);
    hw.write(QM_REG_RLPFCRD + offset, QM_RL_CRD_REG_SIGN_BIT);
    hw.write(QM_REG_RLPFINCVAL + offset, limiter_increment(mbps));
}

/// Guarantees the function `percent` of a busy port.
pub(crate) fn set_pf_weight(hw: &Hw, percent: u8) {
    let offset = 4 * u32::from(hw.id.pf);
    hw.write(QM_REG_WFQPFWEIGHT + offset, weight_increment(percent));
}
