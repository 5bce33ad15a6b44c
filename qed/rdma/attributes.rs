// SPDX-License-Identifier: GPL-2.0-only

//! The limits of the RDMA firmware.

use crate::{
    function::Function,
    mcp::FIRMWARE_VERSION,
    settings::{DOORBELL_BURSTS, LARGE_PAGES, MAX_SRQS, MEMORY_WINDOWS, RESET_ON_DESTROY},
};
use kernel::{
    page::PAGE_SIZE,
    sizes::{SZ_1G, SZ_2M, SZ_4K},
};
use qed_hsi::{iwarp::*, rdma::*, roce::*};
use qed_ops::{DeviceAttributes, Transport, MAX_QUEUE_PAGES};

/// The first CIDs, which iWARP keeps so that local consumers cannot leave a SYN without one.
pub(crate) const IWARP_SPARE_CIDS: u32 = 256;
pub(super) const CQES_PER_PAGE: u32 = RDMA_RING_PAGE_SIZE / 32;

const IWARP_MAX_READS: u8 = 32;

pub(super) fn of(function: &Function, transport: Transport, cids: u32) -> DeviceAttributes {
    let roce = roce(function, cids);
    if transport == Transport::Roce {
        return DeviceAttributes {
            atomics: function.hw.pci.enable_atomics64().is_ok(),
            ..roce
        };
    }
    let max_qp = cids.min(IWARP_MAX_QPS).saturating_sub(IWARP_SPARE_CIDS);
    let address_size = size_of::<u64>() as u32;
    DeviceAttributes {
        transport,
        max_inline: IWARP_REQ_MAX_INLINE_DATA_SIZE,
        max_sq_pages: IWARP_SHARED_QUEUE_PAGE_SQ_PBL_MAX_SIZE / address_size,
        max_rq_pages: IWARP_SHARED_QUEUE_PAGE_RQ_PBL_MAX_SIZE / address_size,
        max_ird: IWARP_MAX_READS,
        max_ord: IWARP_MAX_READS,
        max_qp,
        max_cq: max_qp,
        ..roce
    }
}

fn roce(function: &Function, cids: u32) -> DeviceAttributes {
    let (info, settings, pci) = (&function.info, &function.settings, function.hw.pci.pci());
    let [a, b, c, d, e, f] = info.mac;
    let max_qp = (cids / 2).min(ROCE_MAX_QPS);
    DeviceAttributes {
        transport: Transport::Roce,
        vendor_id: pci.vendor_id().as_raw(),
        device_id: pci.device_id(),
        hw_revision: info.identity.chip_rev.into(),
        fw_version: FIRMWARE_VERSION.0.to_be_bytes(),
        // The modified EUI-64 of the permanent address.
        guid: [a ^ 2, b, c, 0xff, 0xfe, d, e, f],
        vectors: function.irq.rdma_blocks.min(function.cpus) as u16,
        reset_on_destroy: settings.is_on(RESET_ON_DESTROY),
        dpm: function.doorbell_layout.edpm,
        unrecorded_dpm: settings.is_on(DOORBELL_BURSTS),
        windows: settings.is_on(MEMORY_WINDOWS),
        atomics: false,

        max_inline: ROCE_REQ_MAX_INLINE_DATA_SIZE,
        // Half the range of the 16-bit producers.
        max_wqe: 0x7fff,
        max_sq_pages: MAX_QUEUE_PAGES as u32,
        max_rq_pages: MAX_QUEUE_PAGES as u32,
        max_cqe: MAX_QUEUE_PAGES as u32 * CQES_PER_PAGE - 1,
        // The firmware gets one page a direction to track them in.
        max_ird: (RDMA_RING_PAGE_SIZE / (2 * RDMA_RESP_RD_ATOMIC_ELM_SIZE)) as u8,
        max_ord: (RDMA_RING_PAGE_SIZE / RDMA_REQ_RD_ATOMIC_ELM_SIZE) as u8,
        max_qp,
        max_cq: 2 * max_qp,
        max_srq: (function.contexts.layout.srq_count() - function.contexts.layout.xrc_srq_count())
            .min(settings.get(MAX_SRQS)),
        max_mr: function.contexts.layout.tasks.saturating_sub(1),
        max_pd: RDMA_MAX_PDS,
        max_dpis: function.doorbell_layout.dpi_count,

        region_page_sizes: (PAGE_SIZE
            | SZ_4K
            | if settings.is_on(LARGE_PAGES) {
                SZ_2M | SZ_1G
            } else {
                0
            }) as u64,
    }
}
