// SPDX-License-Identifier: GPL-2.0-only

//! A port's PTP clock, and time stamps on its packets.

use crate::{
    callback::{callbacks, Call, Extack},
    skb::Skb,
    sys::{self, net_device},
    Explanation, Interface,
};
use core::mem::MaybeUninit;
use kernel::{
    container_of,
    error::{from_err_ptr, from_result},
    prelude::*,
    sync::atomic::Relaxed,
    types::Opaque,
};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Which of PTP's event messages get a time stamp.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum PtpFilter {
    /// No message.
    #[default]
    None = sys::hwtstamp_rx_filters_HWTSTAMP_FILTER_NONE,
    /// Version 1, over UDP.
    V1Udp = sys::hwtstamp_rx_filters_HWTSTAMP_FILTER_PTP_V1_L4_EVENT,
    /// Version 2, over UDP.
    V2Udp = sys::hwtstamp_rx_filters_HWTSTAMP_FILTER_PTP_V2_L4_EVENT,
    /// Version 2, directly over Ethernet.
    V2Ethernet = sys::hwtstamp_rx_filters_HWTSTAMP_FILTER_PTP_V2_L2_EVENT,
    /// Version 2, over either.
    V2 = sys::hwtstamp_rx_filters_HWTSTAMP_FILTER_PTP_V2_EVENT,
}

impl PtpFilter {
    /// The stack numbers the filters for Sync and for Delay_Req alone after the one for all events.
    fn covering(wanted: u32) -> Option<Self> {
        let covers = |filter: &Self| matches!(wanted.checked_sub(*filter as u32), Some(0..=2));
        let events = [Self::V1Udp, Self::V2Udp, Self::V2Ethernet, Self::V2]
            .into_iter()
            .find(covers);
        events.or((wanted == Self::None as u32).then_some(Self::None))
    }
}

/// Which packets get a time stamp.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamping {
    /// Those that are received.
    pub filter: PtpFilter,
    /// Whether those that are sent do too.
    pub tx: bool,
}

/// A driver's side of PTP, if [`crate::Config`] says that it has a clock. Times are in nanoseconds.
pub trait Clock {
    /// Reads the clock.
    fn time(&self) -> u64;

    /// Sets it.
    fn set_time(&self, time: u64);

    /// Moves it.
    fn step(&self, nanos: i64);

    /// Makes it run faster than its oscillator by so many parts per billion.
    fn set_drift(&self, ppb: i32) -> Result;

    /// Which packets get a time stamp.
    fn stamping(&self) -> Stamping;

    /// Takes a new choice of them.
    fn set_stamping(&self, stamping: Stamping, why: &mut Explanation<'_>) -> Result;

    /// Offers a packet whose sender wants to know when it left. Must not sleep.
    fn stamp(&self, request: StampRequest<'_>);
}

/// A packet that is about to be sent.
pub struct StampRequest<'a>(pub(crate) &'a Skb);

impl StampRequest<'_> {
    /// Promises the sender a time stamp.
    pub fn accept(self) -> TxStamp {
        TxStamp(self.0.share_for_stamp())
    }
}

/// A packet whose sender waits for its time stamp. Dropping it gives none.
pub struct TxStamp(Skb);

impl TxStamp {
    /// Tells the sender. Not in a hard interrupt, nor with interrupts off.
    pub fn complete(self, time: u64) {
        // SAFETY: The buffer is valid.
        unsafe { sys::rs_net_skb_report_sent(self.0.as_raw(), time) };
        self.0.consume();
    }
}

struct Registered {
    info: Opaque<sys::ptp_clock_info>,
    interface: Interface,
}

/// Keeps a clock visible to the system.
///
/// # Invariants
///
/// `raw` is registered with the `info` of `_registered`.
pub(crate) struct PtpClock {
    raw: *mut sys::ptp_clock,
    _registered: KBox<Registered>,
}

// SAFETY: Any thread may unregister it, and nothing else is done with it.
unsafe impl Send for PtpClock {}
// SAFETY: It has no methods.
unsafe impl Sync for PtpClock {}

impl PtpClock {
    /// Gives `None` if the interface has no clock, or the kernel has no PTP.
    ///
    /// # Safety
    ///
    /// The interface has its `Ops`, and they outlive the result.
    pub(crate) unsafe fn register(interface: &Interface) -> Result<Option<Self>> {
        let Some(max_adj) = interface.0.config.max_drift_ppb else {
            return Ok(None);
        };
        let info = Opaque::new(sys::ptp_clock_info {
            max_adj,
            adjfine: Some(set_drift),
            adjtime: Some(step),
            gettime64: Some(get_time),
            settime64: Some(set_time),
            // SAFETY: The other fields are optional functions, null pointers and counts.
            ..unsafe { MaybeUninit::zeroed().assume_init() }
        });
        let _registered = KBox::new(
            Registered {
                info,
                interface: interface.clone(),
            },
            GFP_KERNEL,
        )?;
        let (parent, mut index) = (interface.0.parent.as_raw_device(), -1);
        // SAFETY: The parent is valid, and `info` stays in place until the clock is unregistered.
        let raw = from_err_ptr(unsafe {
            sys::rs_net_clock_register(_registered.info.get(), parent, &mut index)
        })?;
        interface.0.clock_index.store(index, Relaxed);
        Ok((!raw.is_null()).then(|| Self { raw, _registered }))
    }
}

impl Drop for PtpClock {
    fn drop(&mut self) {
        // SAFETY: It is registered by the invariant. The call waits for the callbacks.
        unsafe { sys::rs_net_clock_unregister(self.raw) };
    }
}

/// # Safety
///
/// The caller is a callback of the clock with `info`, and `'a` ends within it.
unsafe fn call_of<'a>(info: *mut sys::ptp_clock_info) -> Call<'a> {
    // SAFETY: `info` is that of a `Registered`, whose interface has its `Ops` by the requirements of
    // `PtpClock::register`.
    unsafe {
        Call::new(
            (*container_of!(Opaque::cast_from(info), Registered, info))
                .interface
                .as_raw(),
        )
    }
}

/// # Safety
///
/// Only the PTP core calls this, as `adjfine`.
unsafe extern "C" fn set_drift(info: *mut sys::ptp_clock_info, scaled_ppm: c_long) -> c_int {
    // The argument has 16 bits of fraction.
    let ppb = scaled_ppm.saturating_mul(1000) >> 16;
    // SAFETY: This is a callback of the clock.
    let call = unsafe { call_of(info) };
    from_result(|| call.ops.set_drift(ppb.try_into()?).map(|()| 0))
}

/// # Safety
///
/// Only the PTP core calls this, as `adjtime`.
unsafe extern "C" fn step(info: *mut sys::ptp_clock_info, nanos: i64) -> c_int {
    // SAFETY: This is a callback of the clock.
    unsafe { call_of(info) }.ops.step(nanos);
    0
}

/// # Safety
///
/// Only the PTP core calls this, as `gettime64`.
unsafe extern "C" fn get_time(info: *mut sys::ptp_clock_info, out: *mut sys::timespec64) -> c_int {
    // SAFETY: This is a callback of the clock, and `out` is its own until it returns.
    unsafe {
        let time = call_of(info).ops.time();
        out.write(sys::timespec64 {
            tv_sec: (time / NANOS_PER_SECOND) as i64,
            tv_nsec: (time % NANOS_PER_SECOND) as c_long,
        });
    }
    0
}

/// # Safety
///
/// Only the PTP core calls this, as `settime64`.
unsafe extern "C" fn set_time(
    info: *mut sys::ptp_clock_info,
    new: *const sys::timespec64,
) -> c_int {
    // SAFETY: This is a callback of the clock, and `new` lasts until it returns.
    let (call, new) = unsafe { (call_of(info), &*new) };
    let seconds = (new.tv_sec as u64).wrapping_mul(NANOS_PER_SECOND);
    call.ops.set_time(seconds.wrapping_add(new.tv_nsec as u64));
    0
}

/// # Safety
///
/// Only the stack calls this, as `get_ts_info`.
pub(crate) unsafe extern "C" fn describe(
    dev: *mut kernel::bindings::net_device,
    out: *mut sys::kernel_ethtool_ts_info,
) -> c_int {
    // SAFETY: This is a callback of `dev`, and `out` is its own until it returns.
    let (call, out) = unsafe { (Call::new(dev.cast()), &mut *out) };
    out.so_timestamping = sys::RS_NET_SOFTWARE_STAMPS;
    if call.shared.config.max_drift_ppb.is_some() {
        out.so_timestamping |= sys::RS_NET_HARDWARE_STAMPS;
        out.phc_index = call.shared.clock_index.load(Relaxed);
        out.tx_types = 1 << TX_OFF | 1 << TX_ON;
        out.rx_filters = (0..u32::BITS)
            .filter(|&filter| PtpFilter::covering(filter).is_some())
            .map(|filter| 1 << filter)
            .sum();
    }
    0
}

const TX_OFF: u32 = sys::hwtstamp_tx_types_HWTSTAMP_TX_OFF;
const TX_ON: u32 = sys::hwtstamp_tx_types_HWTSTAMP_TX_ON;

callbacks! {
    pub(crate) fn get_stamping(call, out: &mut sys::kernel_hwtstamp_config) -> Result {
        call.shared.config.max_drift_ppb.ok_or(EOPNOTSUPP)?;
        let Stamping { filter, tx } = call.ops.stamping();
        (out.rx_filter, out.tx_type) = (filter as c_int, if tx { TX_ON } else { TX_OFF } as c_int);
        Ok(())
    }

    pub(crate) fn set_stamping(
        call,
        new: &mut sys::kernel_hwtstamp_config,
        extack: Extack<'_>,
    ) -> Result {
        let why = &mut call.why(extack);
        if call.shared.config.max_drift_ppb.is_none() {
            return Err(why.fail(EOPNOTSUPP, fmt!("This function has no PTP clock")));
        }
        let tx = match new.tx_type as u32 {
            TX_OFF => false,
            TX_ON => true,
            _ => return Err(why.fail(ERANGE, fmt!("Only two-step time stamps are supported"))),
        };
        let filter = PtpFilter::covering(new.rx_filter as u32)
            .ok_or_else(|| why.fail(ERANGE, fmt!("Only PTP's event messages get a time stamp")))?;
        call.ops.set_stamping(Stamping { filter, tx }, why)?;
        new.rx_filter = filter as c_int;
        Ok(())
    }
}
