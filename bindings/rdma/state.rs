// SPDX-License-Identifier: GPL-2.0-only

//! What the wrappers keep beside a device of the core.

use crate::{
    bar::BarAccess, counters::Counters, iw, object::Object, provider::Provider, sys,
    sysfs::Attributes,
};
use kbase::{dma::Domain, netdev::NetDevRef};
use kernel::{prelude::*, str::CString, sync::Arc};

/// What a transport fixes about the port.
#[derive(Clone, Copy)]
pub(crate) struct Transport {
    pub(crate) node_type: u32,
    pub(crate) core_caps: u32,
    pub(crate) gids: u16,
    pub(crate) pkeys: u16,
    pub(crate) mad_size: u32,
}

pub(crate) struct DeviceState<P: Provider> {
    pub(crate) _sweeper: kbase::work::Worker,
    pub(crate) iwarp: Arc<iw::Tables<P>>,
    pub(crate) driver: P,
    pub(crate) netdev: NetDevRef,
    /// Keeps the function bound while consumers map memory for it, and processes map its BARs.
    pub(crate) dma: Domain,
    pub(crate) bar_access: Arc<BarAccess>,
    pub(crate) counters: Counters,
    pub(crate) transport: Transport,
    pub(crate) firmware: CString,
    pub(crate) local_dma_lkey: bool,
    pub(crate) attributes: Pin<KBox<Attributes>>,
}

/// The state is boxed because the core frees a device lazily, and aligns it only as `kmalloc` does.
pub(crate) type DeviceObject<P> = Object<sys::ib_device, KBox<DeviceState<P>>>;

/// # Safety
///
/// `device` belongs to a `Registration<P>` that exists for `'a`. That holds for the device of any
/// running verb, since unregistering waits for the verbs and destroys every object.
#[inline]
pub(crate) unsafe fn state<'a, P: Provider>(device: *mut sys::ib_device) -> &'a DeviceState<P> {
    // SAFETY: By the caller's promise.
    unsafe { DeviceObject::<P>::state(device) }
}

/// # Safety
///
/// As for [`state`].
#[inline]
pub(crate) unsafe fn provider<'a, P: Provider>(device: *mut sys::ib_device) -> &'a P {
    // SAFETY: By the caller's promise.
    &unsafe { state::<P>(device) }.driver
}
