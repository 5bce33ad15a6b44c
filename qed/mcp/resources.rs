// SPDX-License-Identifier: GPL-2.0-only

//! This function's share of the engine.

use core::ops::Range;

use kernel::prelude::*;
use qed_hsi::{common::*, eth::ETH_NUM_VLAN_FILTERS, mfw::*};

use super::{locks::Lock, Mcp};

const PROTOCOL_VERSION: u32 = DRV_MB_PARAM_RESOURCE_ALLOC_VERSION_MAJOR.val(2);
/// Buffer queues, which only the storage personalities use.
const BUFFER_QUEUES: u32 = 4;

/// A run of engine-wide ids.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) count: u32,
}

impl Span {
    /// The engine's id for the function's `relative` one.
    pub(crate) fn absolute(self, relative: u32) -> Result<u32> {
        let id = self.start.checked_add(relative);
        id.filter(|_| relative < self.count).ok_or(EINVAL)
    }
}

/// Each span lies within what the chip has.
pub(crate) struct Resources {
    /// Zero if the MFW leaves it to the IGU's map.
    pub(super) status_blocks: u32,
    pub(crate) l2_queues: Span,
    pub(crate) vports: Span,
    pub(crate) rss_engines: Span,
    pub(crate) pqs: Span,
    limiters: Span,
    pub(crate) vlan_filters: u32,
    pub(crate) cnqs: Span,
    pub(crate) ilt_lines: Span,
    pub(crate) ll2_ram_queues: Span,
    pub(crate) ll2_ctx_queues: Span,
    pub(crate) rdma_stats: Span,
}

impl Resources {
    /// The rate limiters that queues can have. Each needs a vport, and one pair is the function's.
    pub(crate) fn spare_limiters(&self) -> Range<u32> {
        let Span { start, count } = self.limiters;
        start..start.saturating_add(count.min(self.vports.count).saturating_sub(1))
    }
}

/// This function's place among those of its engine.
#[derive(Clone, Copy)]
pub(super) struct PfPosition {
    pub(super) index: u32,
    pub(super) of: u32,
}

impl Mcp {
    /// Asks for the function's resources. An MFW that has no opinion leaves an equal `share`.
    pub(super) fn allocate_resources(&self, share: PfPosition) -> Result<Resources> {
        let has_lock = self.lock(Lock::Allocation)?;
        self.hw
            .note(fmt!("mfw-locks={}", if has_lock { "yes" } else { "no" }));
        if !has_lock {
            return self.read_resources(share);
        }
        if !self.announce_totals()? {
            self.unlock(Lock::Allocation)?;
            return self.read_resources(share);
        }
        let resources = self.read_resources(share);
        self.unlock(Lock::Allocation)?;
        resources
    }

    /// Announces the totals that depend on the firmware file. Returns whether that is understood.
    fn announce_totals(&self) -> Result<bool> {
        for (res_id, size) in [
            (RESOURCE_CQS_E, NUM_OF_GLOBAL_QUEUES),
            (RESOURCE_LL2_QUEUE_E, MAX_NUM_LL2_RX_RAM_QUEUES),
            (RESOURCE_LL2_CQS_E, MAX_NUM_LL2_RX_CTX_QUEUES),
            (
                RESOURCE_RDMA_STATS_QUEUE_E,
                self.hw.chip.limits().rdma_stats,
            ),
            (RESOURCE_BDQ_E, BUFFER_QUEUES),
        ] {
            let total = ResourceInfo {
                res_id,
                size,
                ..Default::default()
            };
            let response =
                self.exchange(DRV_MSG_SET_RESOURCE_VALUE_MSG, PROTOCOL_VERSION, &total)?;
            if response.code == FW_MSG_CODE_UNSUPPORTED {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read_resources(&self, share: PfPosition) -> Result<Resources> {
        let limits = self.hw.chip.limits();
        let grouped = |name, id, total, group| self.span(name, id, total, group, share);
        let span = |name, id, total| grouped(name, id, total, 1);

        // The order is the C driver's, down to the resources that we have no use for.
        let status_blocks = self
            .noted("status-blocks", RESOURCE_NUM_SB_E)?
            .map_or(0, |span| span.count);
        let l2_queues = span("l2-queues", RESOURCE_NUM_L2_QUEUE_E, limits.l2_queues)?;
        let vports = span("vports", RESOURCE_NUM_VPORT_E, limits.vports)?;
        let rss_engines = span(
            "rss-engines",
            RESOURCE_NUM_RSS_ENGINES_E,
            limits.rss_engines,
        )?;
        let pqs = grouped(
            "pqs",
            RESOURCE_NUM_PQ_E,
            limits.tx_pqs,
            QM_PF_QUEUE_GROUP_SIZE,
        )?;
        let limiters = span("rate-limiters", RESOURCE_NUM_RL_E, MAX_QM_GLOBAL_RLS)?;
        self.granted(RESOURCE_VFC_FILTER_E)?;
        let vlan_filters = span("filters", RESOURCE_VFC_FILTER_E, ETH_NUM_VLAN_FILTERS)?.count;
        let cnqs = span("cnqs", RESOURCE_CQS_E, NUM_OF_GLOBAL_QUEUES)?;
        let ilt_lines = span("ilt-lines", RESOURCE_ILT_E, limits.ilt_lines)?;
        let ll2_ram_queues = span(
            "ll2-ram-queues",
            RESOURCE_LL2_QUEUE_E,
            MAX_NUM_LL2_RX_RAM_QUEUES,
        )?;
        let ll2_ctx_queues = span(
            "ll2-ctx-queues",
            RESOURCE_LL2_CQS_E,
            MAX_NUM_LL2_RX_CTX_QUEUES,
        )?;
        self.granted(RESOURCE_CQS_E)?;
        let rdma_stats = span("rdma-stats", RESOURCE_RDMA_STATS_QUEUE_E, limits.rdma_stats)?;
        self.granted(RESOURCE_BDQ_E)?;
        Ok(Resources {
            status_blocks,
            l2_queues,
            vports,
            rss_engines,
            pqs,
            limiters,
            vlan_filters,
            cnqs,
            ilt_lines,
            ll2_ram_queues,
            ll2_ctx_queues,
            rdma_stats,
        })
    }

    /// Our part of a resource of which the engine has `total`, in whole `group`s.
    fn span(&self, name: &str, id: u32, total: u32, group: u32, share: PfPosition) -> Result<Span> {
        let round = |value: u32| value & !group.wrapping_sub(1);
        let Span { start, count } = self.noted(name, id)?.unwrap_or_else(|| {
            let count = round(total.checked_div(share.of).unwrap_or(0));
            let start = count.saturating_mul(share.index);
            Span { start, count }
        });
        // An old MFW gives the last function an RSS engine that the storms need themselves.
        let usable = count.min(total.saturating_sub(start));
        if usable < count {
            dev_warn!(
                self.hw.dev(),
                "the management firmware grants {count} {name} from {start} on, but the chip has {total}\n"
            );
            // Other functions lay their tables out by these grants.
            if id == RESOURCE_ILT_E {
                return Err(EINVAL);
            }
        }
        Ok(Span {
            start: round(start.min(total)),
            count: round(usable),
        })
    }

    /// Like [`Mcp::granted`], and notes the answer in the profile.
    fn noted(&self, name: &str, id: u32) -> Result<Option<Span>> {
        let (grant, health) = (self.granted(id)?, &self.hw.health);
        match grant {
            Some(Span { start, count }) => health.note(fmt!("grant-{name}={count} from {start}")),
            None => health.note(fmt!("grant-{name}=unstated")),
        }
        Ok(grant)
    }

    fn granted(&self, res_id: u32) -> Result<Option<Span>> {
        let query = ResourceInfo {
            res_id,
            ..Default::default()
        };
        let response = self.exchange(DRV_MSG_GET_RESOURCE_ALLOC_MSG, PROTOCOL_VERSION, &query)?;
        let grant: ResourceInfo = response.data()?;
        Ok(
            (response.code == FW_MSG_CODE_RESOURCE_ALLOC_OK).then_some(Span {
                start: grant.offset,
                count: grant.size,
            }),
        )
    }
}
