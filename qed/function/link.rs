// SPDX-License-Identifier: GPL-2.0-only

//! Following the link, and passing the port's news on.
//!
//! Lock order: `wanted` or `doorbell_checks`, then the list of watchers.

use crate::{
    hw::Hw,
    init,
    irq::AttentionHandler,
    mcp::{Info, Link, LinkChoice, LinkSettings, Mcp, MfwEvent},
};
use kbase::{
    registry::{Members, Registry, SleepingRegistered, SleepingRegistry},
    work::{Queue, Work},
};
use kernel::{
    new_mutex, new_spinlock_irq,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, Mutex, SpinLockIrq,
    },
};
use qed_hsi::{eth::*, iro::*, reg::*};

/// A rate above that of any link. At the line's own rate the limiter would cost throughput.
const UNLIMITED_MBPS: u32 = 100_000;

/// The doorbell queue can overflow while its attention is masked, and then raises no other.
const DOORBELL_CHECKS: u32 = 10;

/// Hears of changes to the port.
///
/// It is called in process context, but maybe under RTNL or in the slow path's thread. So it must
/// neither take RTNL nor run a ramrod.
pub(crate) trait Watcher: Send + Sync {
    fn link_changed(&self, _link: Link) {}

    /// The port and its switch have agreed on priorities anew.
    fn dcbx_changed(&self) {}

    /// The chip has dropped doorbells. Ring those again that are not a [`crate::hw::Doorbell`].
    fn doorbells_lost(&self) {}

    /// The device has been halted, and the function is about to be unloaded. It may come twice.
    fn halted(&self) {}

    /// The function is about to be unloaded, in good order.
    fn departing(&self) {}
}

/// Once this is dropped, its watcher neither runs nor will run.
pub(crate) type Watch = SleepingRegistered<dyn Watcher>;

#[pin_data]
pub(super) struct Monitor {
    hw: Arc<Hw>,
    mcp: Arc<Mcp>,
    settings: LinkSettings,
    /// Whether this function has asked for the link. Another one may keep it up regardless.
    #[pin]
    wanted: Mutex<bool>,
    #[pin]
    link: SpinLockIrq<Link>,
    watchers: SleepingRegistry<dyn Watcher>,
    unloading: Atomic<bool>,
    pub(super) dcbx_negotiated: Work,
    pub(super) watchdog: Work,
    /// How many more quick looks at the doorbell queue are due. Held during each.
    #[pin]
    doorbell_checks: Mutex<u32>,
    /// The engine's number for the function's first vport.
    vport: u32,
}

impl Monitor {
    pub(super) fn new(hw: &Arc<Hw>, mcp: &Arc<Mcp>, info: &Info) -> Result<Arc<Self>> {
        Arc::pin_init(
            try_pin_init!(Self {
                hw: hw.clone(),
                mcp: mcp.clone(),
                settings: info.link_settings,
                wanted <- new_mutex!(false),
                link <- new_spinlock_irq!(Link::default()),
                watchers: Registry::new(new_mutex!(Members::default()))?,
                unloading: Atomic::new(false),
                dcbx_negotiated: Work::new(&Queue::for_reclaim(c"qed_rs_dcbx")?)?,
                watchdog: Work::new(&Queue::for_reclaim(c"qed_rs_watchdog")?)?,
                doorbell_checks <- new_mutex!(0),
                vport: info.resources.vports.start,
            }),
            GFP_KERNEL,
        )
    }

    pub(super) fn link(&self) -> Link {
        *self.link.lock()
    }

    pub(super) fn watch(&self, watcher: Arc<dyn Watcher>) -> Result<Watch> {
        self.watchers.add(watcher, GFP_KERNEL)
    }

    pub(super) fn set_link(&self, choice: LinkChoice, up: bool) -> Result {
        *self.wanted.lock() = up;
        let outcome = self.mcp.set_link(&self.settings.with(choice), up);
        // A link that was up already raises no event.
        self.refresh();
        outcome
    }

    pub(super) fn report_halt(&self) {
        self.refresh();
        self.watchers.for_each(|watcher| watcher.halted());
    }

    pub(super) fn report_departure(&self) {
        self.watchers.for_each(|watcher| watcher.departing());
    }

    pub(super) fn report_dcbx(&self) {
        // Setting the queues up anew has lifted the function's rate limit.
        self.refresh();
        self.watchers.for_each(|watcher| watcher.dcbx_changed());
    }

    /// From now on the management firmware's events are only acknowledged.
    pub(super) fn mute(&self) {
        self.unloading.store(true, Relaxed);
    }

    /// Ends an overflow of the doorbell queue, if there is one. Says whether to look again soon.
    pub(super) fn recover_doorbells(&self, after_an_error: bool) -> bool {
        let mut checks = self.doorbell_checks.lock();
        let outcome = self.hw.recover_doorbells();
        if outcome == Ok(true) {
            kbase::dev_warn_ratelimited!(
                self.hw.dev(),
                "the doorbell queue has overflowed; ringing each queue again\n"
            );
            self.watchers.for_each(|watcher| watcher.doorbells_lost());
        }
        *checks = match after_an_error || outcome != Ok(false) {
            true => DOORBELL_CHECKS,
            false => checks.saturating_sub(1),
        };
        *checks > 0
    }

    fn report_packets(&self) {
        let hw = &self.hw;
        let received: EthUstormPerQueueStat =
            hw.read_struct(BAR0_MAP_REG_USDM_RAM + IRO_USTORM_QUEUE_STAT.at(self.vport));
        let sent: EthPstormPerQueueStat =
            hw.read_struct(BAR0_MAP_REG_PSDM_RAM + IRO_PSTORM_QUEUE_STAT.at(self.vport));
        // A command that fails has halted the device.
        let _ = self
            .mcp
            .report_packets(received.rcv_ucast_pkts.get(), sent.sent_ucast_pkts.get());
    }

    fn refresh(&self) {
        let wanted = self.wanted.lock();
        let mut link = Link::default();
        if *wanted {
            link = self.mcp.read_link(&self.settings);
        }
        if link.up {
            link.speed_mbps = self.share_out(link.speed_mbps);
        }
        if core::mem::replace(&mut *self.link.lock(), link) != link {
            self.watchers.for_each(|watcher| watcher.link_changed(link));
        }
    }

    /// Holds the function to its part of the line, and returns the speed that this leaves.
    fn share_out(&self, line_mbps: u32) -> u32 {
        let bandwidth = self.mcp.bandwidth();
        let mbps = line_mbps * u32::from(bandwidth.max) / 100;
        let limit = if mbps < line_mbps {
            mbps
        } else {
            UNLIMITED_MBPS
        };
        init::set_pf_rate_limit(&self.hw, limit);
        init::set_pf_weight(&self.hw, bandwidth.min);
        mbps
    }
}

impl AttentionHandler for Monitor {
    fn management(&self) -> Result {
        self.mcp.take_events(|notice| match notice {
            _ if self.unloading.load(Relaxed) => {}
            MfwEvent::LinkChanged | MfwEvent::BandwidthChanged => self.refresh(),
            MfwEvent::DcbxNegotiated => self.dcbx_negotiated.schedule(),
            MfwEvent::StatisticsWanted => self.report_packets(),
        })
    }

    fn check_doorbells(&self, was_error: bool) {
        if self.recover_doorbells(was_error) {
            self.watchdog.schedule();
        }
    }
}
