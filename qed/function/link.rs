// SPDX-License-Identifier: GPL-2.0-only

//! Following the link, and telling watchers of changes to the port.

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
        Arc, Mutex, SetOnce, SpinLockIrq,
    },
};
use qed_hsi::{eth::*, iro::*, reg::*};

/// The doorbell queue can overflow while its attention is masked, and then raises no other.
const DOORBELL_CHECKS: u32 = 10;

/// The kinds of news.
pub(super) const NEGOTIATED: u32 = 1 << 0;
pub(super) const NEW_TAG: u32 = 1 << 1;
pub(super) const NEW_UFP: u32 = 1 << 2;

/// A change to the port, as [`Monitor::watch`] reports it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Link(Link),
    /// The port and its switch have agreed on priorities anew.
    Dcbx,
    /// The chip has dropped doorbells. Ring those again that are not a [`crate::hw::Doorbell`].
    DoorbellsLost,
    /// The device has been halted, and the function is about to be unloaded. It may come twice.
    Halted,
    /// The function is about to be unloaded, in good order.
    Departing,
}

type Watcher = dyn Fn(Change) + Send + Sync;

/// Once this is dropped, its watcher neither runs nor will run.
pub(crate) type Watch = SleepingRegistered<Watcher>;

#[pin_data]
pub(crate) struct Monitor {
    hw: Arc<Hw>,
    pub(super) mcp: Arc<Mcp>,
    settings: LinkSettings,
    /// Whether this function has asked for the link. Another one may keep it up regardless.
    #[pin]
    wanted: Mutex<bool>,
    #[pin]
    link: SpinLockIrq<Link>,
    /// The function's rate limit and its weight.
    #[pin]
    share: SpinLockIrq<Option<(u32, u8)>>,
    watchers: SleepingRegistry<Watcher>,
    /// Once it is set, the MFW's events are only acknowledged.
    pub(super) unloading: Atomic<bool>,
    /// The second engine's, which shows this one's link.
    pub(super) follower: SetOnce<Arc<Monitor>>,
    /// What the job below has yet to follow, as bits of [`dcbx`].
    pub(super) news: Atomic<u32>,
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
        let this = try_pin_init!(Self {
                    hw: hw.clone(),
                    mcp: mcp.clone(),
                    settings: info.link_settings,
                    wanted <- new_mutex!(false),
                    link <- new_spinlock_irq!(Link::default()),
                    share <- new_spinlock_irq!(None),
                    watchers: Registry::new(new_mutex!(Members::default()))?,
                    unloading: Atomic::new(false),
                    follower: SetOnce::new(),
        news: Atomic::new(0),
        dcbx_negotiated: Work::new(&Queue::for_reclaim(c"qed_rs_dcbx")?)?,
                    watchdog: Work::new(&Queue::for_reclaim(c"qed_rs_watchdog")?)?,
                    doorbell_checks <- new_mutex!(0),
                    vport: info.resources.vports.start,
                });
        Arc::pin_init(this, GFP_KERNEL)
    }

    /// The link's last known state. Any context.
    pub(crate) fn link(&self) -> Link {
        *self.link.lock()
    }

    /// Calls `watcher` in process context, but maybe under RTNL or in the slow path's thread. So it
    /// must neither take RTNL nor run a ramrod.
    pub(crate) fn watch(&self, watcher: impl Fn(Change) + Send + Sync + 'static) -> Result<Watch> {
        self.watchers
            .add(Arc::new(watcher, GFP_KERNEL)?, GFP_KERNEL)
    }

    /// Asks for the link, or gives it up. Watchers hear of the outcome.
    pub(crate) fn set_link(&self, choice: LinkChoice, up: bool) -> Result {
        *self.wanted.lock() = up;
        let outcome = self.mcp.set_link(&self.settings.with(choice), up);
        // A link that was up already raises no event.
        self.refresh();
        outcome
    }

    pub(crate) fn report(&self, change: Change) {
        // A halt takes the link down, and DCBX's new PQs have lost the function's rate limit.
        if matches!(change, Change::Halted | Change::Dcbx) {
            self.refresh();
        }
        self.watchers.for_each(|watcher| watcher(change));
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
            self.report(Change::DoorbellsLost);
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
        if !self.hw.is_lead() {
            return self.apply_share();
        }
        let wanted = self.wanted.lock();
        let mut link = Link::default();
        if *wanted {
            link = self.mcp.read_link(&self.settings);
        }
        if link.up {
            link.speed_mbps = self.share_out(link.speed_mbps);
        }
        self.show(link);
        self.follower
            .as_ref()
            .inspect(|follower| follower.show(link));
    }

    fn show(&self, link: Link) {
        if core::mem::replace(&mut *self.link.lock(), link) != link {
            self.report(Change::Link(link));
        }
    }

    fn follow(&self, news: u32) {
        self.announce(news);
        self.dcbx_negotiated.schedule();
    }

    /// Leaves `news` for the next run of the job.
    pub(super) fn announce(&self, news: u32) {
        let mut known = self.news.load(Relaxed);
        while let Err(other) = self.news.cmpxchg(known, known | news, Relaxed) {
            known = other;
        }
    }

    /// Limits the function to its part of the line's rate, and returns the speed that this leaves.
    fn share_out(&self, line_mbps: u32) -> u32 {
        let bandwidth = self.mcp.bandwidth();
        let mbps = line_mbps * u32::from(bandwidth.max) / 100;
        // At the line's own rate the limiter would cost throughput, so 0 turns it off.
        let limit = if mbps < line_mbps { mbps } else { 0 };
        *self.share.lock() = Some((limit, bandwidth.min));
        self.apply_share();
        mbps
    }

    fn apply_share(&self) {
        if let Some((limit, weight)) = *self.share.lock() {
            init::set_pf_rate_limit(&self.hw, limit);
            init::set_pf_weight(&self.hw, weight);
        }
    }

    /// As with the C driver, a second engine gets a share only when that changes.
    fn follow_bandwidth(&self) {
        self.refresh();
        let share = *self.share.lock();
        if let Some(follower) = self.follower.as_ref() {
            *follower.share.lock() = share;
            follower.apply_share();
        }
    }
}

impl AttentionHandler for Monitor {
    fn management(&self) -> Result {
        self.mcp.take_events(|notice| match notice {
            _ if self.unloading.load(Relaxed) => {}
            MfwEvent::LinkChanged => self.refresh(),
            MfwEvent::BandwidthChanged => self.follow_bandwidth(),
            MfwEvent::DcbxNegotiated => self.follow(NEGOTIATED),
            MfwEvent::OuterTagChanged => self.follow(NEW_TAG),
            MfwEvent::UfpChanged => self.follow(NEW_UFP),
            MfwEvent::StatisticsWanted => self.report_packets(),
        })
    }

    fn check_doorbells(&self, was_error: bool) {
        if self.recover_doorbells(was_error) {
            self.watchdog.schedule();
        }
    }
}
