// SPDX-License-Identifier: GPL-2.0-only

//! Makes a QP's requester and responder from the data of `CREATE_QP`.

use std::net::Ipv6Addr;
use std::time::Duration;

use qed_hsi::roce::*;
use zerocopy::little_endian::{U16, U32};

use super::path::Path;
use super::requester::{self, Requester};
use super::responder::{self, Responder, Source};
use super::route::{Address, Flavor, Route};
use crate::chip::{Chip, PAGE_SIZE};
use crate::memory::Rights;
use crate::rdma::mr::{Access, Allowed, Domain};
use crate::rdma::ring::Ring;
use crate::rdma::rq::ReceiveQueue;
use crate::rdma::sq::{Binding, SendQueue};
use crate::rdma::stats::Traffic;
use crate::rdma::Context;
use crate::require;
use crate::violation::Result;

/// A responder's IRQ or a requester's ORQ (inbound or outbound read queue): host memory in which
/// the firmware would keep track of reads. It must outlive the QP.
#[derive(Clone, Copy)]
pub struct ReadQueue {
    address: u64,
    pages: u8,
}

impl ReadQueue {
    pub fn check_mapped(self, chip: &Chip) -> Result {
        require!(
            chip,
            self.pages > 0,
            "qp-parameter",
            "a QP has no page for its IRQ or ORQ"
        );
        let len = usize::from(self.pages) * PAGE_SIZE as usize;
        chip.check_mapped(self.address, len, Rights::ALL)
    }
}

pub fn gid(words: [U32; 4]) -> Ipv6Addr {
    Ipv6Addr::from_bits((words.iter()).fold(0, |gid, word| (gid << 32) | u128::from(word.get())))
}

fn address(mac: [U16; 3], words: [U32; 4]) -> Address {
    Address {
        mac: zerocopy::transmute!(mac.map(|word| word.get().to_be_bytes())),
        gid: gid(words),
    }
}

fn flavor(chip: &Chip, code: u8) -> Result<Flavor> {
    match code {
        PLAIN_ROCE => Ok(Flavor::V1),
        RROCE_IPV4 => Ok(Flavor::Ipv4),
        RROCE_IPV6 => Ok(Flavor::Ipv6),
        _ => Err(chip.violation("qp-parameter", format_args!("there is no flavour {code}"))),
    }
}

pub fn check_path(chip: &Chip, path: &Path) -> Result {
    require!(
        chip,
        path.mtu.is_power_of_two() && (256..=4096).contains(&path.mtu),
        "qp-parameter",
        "{} bytes are no path MTU",
        path.mtu
    );
    let route = &path.route;
    let gids = route.source.gid.to_bits() | route.destination.gid.to_bits();
    require!(
        chip,
        route.flavor != Flavor::Ipv4 || gids >> 32 == 0,
        "qp-parameter",
        "IPv4 addresses belong in the last word of a GID that is otherwise zero"
    );
    Ok(())
}

pub fn check_physical_queues(chip: &Chip, queues: [U16; 2]) -> Result {
    queues
        .iter()
        .try_for_each(|queue| chip.check_pq(queue.get()))
}

/// The two ramrods have these fields under the same names, but in different places.
macro_rules! path {
    ($chip:expr, $data:expr, $flavor:expr, $priority:expr, $xrc:expr, $loop_back:expr) => {{
        let mut path = Path {
            route: Route {
                flavor: flavor($chip, $flavor as u8)?,
                source: address($data.local_mac_addr, $data.src_gid),
                destination: address($data.remote_mac_addr, $data.dst_gid),
                vlan: $data.vlan_id.get(),
                traffic_class: $data.traffic_class,
                hop_limit: $data.hop_limit,
                flow_label: $data.flow_label.get(),
                source_port: $data.udp_src_port.get(),
            },
            destination_qp: $data.dst_qp_id.get(),
            pkey: $data.p_key.get(),
            mtu: $data.mtu.get(),
            xrc: $xrc,
            force_loop_back: $loop_back,
            physical_queue: $data.regular_latency_phy_queue.get(),
            traffic: Traffic::new($chip, $data.stats_counter_id)?,
        };
        if $priority != 0 {
            path.route.set_priority($priority as u8);
        }
        check_path($chip, &path)?;
        let queues = [$data.regular_latency_phy_queue, $data.low_latency_phy_queue];
        check_physical_queues($chip, queues)?;
        path
    }};
}

pub fn requester(
    cx: &Context<'_>,
    data: &RoceCreateQpReqRamrodData,
) -> Result<(Requester, ReadQueue)> {
    let (chip, flags) = (&*cx.chip, data.flags.get());
    let path = path!(
        chip,
        data,
        ROCE_CREATE_QP_REQ_RAMROD_DATA_ROCE_FLAVOR.get(flags),
        ROCE_CREATE_QP_REQ_RAMROD_DATA_PRI.get(flags),
        ROCE_CREATE_QP_REQ_RAMROD_DATA_XRC_FLAG.is_set(flags),
        ROCE_CREATE_QP_REQ_RAMROD_DATA_FORCE_LB.is_set(data.flags2)
    );
    let binding = Binding {
        dpi: data.dpi.get(),
        domain: Domain {
            pd: data.pd.get(),
            privileged: ROCE_CREATE_QP_REQ_RAMROD_DATA_FMR_AND_RESERVED_EN.is_set(flags),
        },
        cq: cx.cqs.reference(chip, data.cq_cid.get())?,
        handle: data.qp_handle_for_cqe.get(),
    };
    let ring = Ring::new(
        chip,
        data.sq_pbl_addr.get(),
        data.sq_num_pages.get(),
        Rights::READ,
    )?;
    let signal_all = ROCE_CREATE_QP_REQ_RAMROD_DATA_SIGNALED_COMP.is_set(flags);
    let queue = SendQueue::new(ring, binding, signal_all);
    let limits = requester::Limits {
        max_ord: data.max_ord,
        retries: ROCE_CREATE_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT.get(flags) as u8,
        rnr_retries: ROCE_CREATE_QP_REQ_RAMROD_DATA_RNR_NAK_CNT.get(flags) as u8,
        ack_timeout: Duration::from_millis(data.ack_timeout_val.get().into()),
    };
    let read_queue = ReadQueue {
        address: data.orq_pbl_addr.get(),
        pages: data.orq_num_pages,
    };
    read_queue.check_mapped(chip)?;
    let (handle, psn) = (data.qp_handle_for_async.get(), data.initial_psn.get());
    Ok((Requester::new(path, limits, queue, handle, psn), read_queue))
}

pub fn responder(
    cx: &mut Context<'_>,
    qp_number: u32,
    data: &RoceCreateQpRespRamrodData,
) -> Result<(Responder, ReadQueue)> {
    let (chip, flags) = (&*cx.chip, data.flags.get());
    let path = path!(
        chip,
        data,
        ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR.get(flags),
        ROCE_CREATE_QP_RESP_RAMROD_DATA_PRI.get(flags),
        ROCE_CREATE_QP_RESP_RAMROD_DATA_XRC_FLAG.is_set(flags),
        ROCE_CREATE_QP_RESP_RAMROD_DATA_FORCE_LB.is_set(flags)
    );
    let domain = Domain {
        pd: data.pd.get(),
        privileged: ROCE_CREATE_QP_RESP_RAMROD_DATA_RESERVED_KEY_EN.is_set(flags),
    };
    let binding = || {
        cx.cqs.reference(chip, data.cq_cid.get()).map(|cq| Binding {
            dpi: data.dpi.get(),
            domain,
            cq,
            handle: data.qp_handle_for_cqe.get(),
        })
    };
    let source = if path.xrc {
        let xrcd = data.xrc_domain.get();
        Source::Xrc { xrcd, qp_number }
    } else if ROCE_CREATE_QP_RESP_RAMROD_DATA_SRQ_FLG.is_set(flags) {
        Source::Shared(cx.srqs.reference(chip, data.srq_id)?, binding()?)
    } else {
        let ring = Ring::new(
            chip,
            data.rq_pbl_addr.get(),
            data.rq_num_pages.get(),
            Rights::READ,
        )?;
        Source::Own(ReceiveQueue::new(ring, binding()?), domain)
    };
    let rights = [
        (
            Access::RemoteRead,
            ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_RD_EN,
        ),
        (
            Access::RemoteWrite,
            ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_WR_EN,
        ),
        (Access::Atomic, ROCE_CREATE_QP_RESP_RAMROD_DATA_ATOMIC_EN),
    ];
    let limits = responder::Limits {
        allowed: Allowed::new(rights.map(|(access, field)| (access, field.is_set(flags)))),
        max_ird: data.max_ird,
        rnr_timer: ROCE_CREATE_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER.get(flags) as u8,
    };
    let read_queue = ReadQueue {
        address: data.irq_pbl_addr.get(),
        pages: data.irq_num_pages,
    };
    read_queue.check_mapped(chip)?;
    let (handle, psn) = (data.qp_handle_for_async.get(), data.initial_psn.get());
    Ok((
        Responder::new(path, limits, source, handle, psn),
        read_queue,
    ))
}
