// SPDX-License-Identifier: GPL-2.0-only

//! Registration of a device, and the verbs that concern all of it.

use core::marker::PhantomData;
use core::ptr::NonNull;

use kbase::cfi;
use kbase::dma::Domain;
use kbase::netdev::NetDevRef;
use kernel::error::to_result;
use kernel::fmt;
use kernel::prelude::*;
use kernel::str::CString;
use kernel::sync::atomic::Relaxed;
use kernel::sync::Arc;

use crate::bar::BarAccess;
use crate::counters::Counters;
use crate::macros::c_enum;
use crate::object::{Object, Owner, Revocable};
use crate::sysfs::Attributes;
use crate::{ah, counters, cq, details, domain, iw, mmap, mr, qp, srq, sys, user, Link, Provider};

/// The number of the only port.
pub(crate) const PORT: u32 = 1;

/// What is fixed when a device is registered.
pub struct DeviceConfig<'a> {
    /// The driver's module.
    pub module: &'static ThisModule,
    /// The DMA domain of the PCI function, which becomes the device's parent.
    pub dma: &'a Domain,
    /// The port's network interface.
    pub netdev: &'a NetDevRef,
    /// Lets the driver keep processes off the BAR for a while.
    pub bar_access: &'a Arc<BarAccess>,
    /// The device's name, in which `%d` stands for the first free number.
    pub name: &'a CStr,
    /// The `rdma_driver_id` by which user space picks its library.
    pub driver_id: u32,
    /// The version of the driver's user ABI.
    pub abi_version: u32,
    /// The node GUID in wire order.
    pub node_guid: [u8; 8],
    /// The node description, of less than 64 bytes.
    pub node_desc: &'a CStr,
    /// The firmware version as text.
    pub firmware: fmt::Arguments<'a>,
    /// Read-only sysfs files, each a name and a line of text without its newline.
    pub attributes: &'a [(&'static CStr, fmt::Arguments<'a>)],
    /// The number of completion vectors.
    pub comp_vectors: u32,
    /// The key with which kernel consumers can use bus addresses without a memory region.
    pub local_dma_lkey: Option<u32>,
    /// The size of the port's GID table. RoCE only.
    pub gid_table_len: u16,
}

c_enum! {
    /// An event on the whole device. The core reports carrier changes by itself.
    DeviceEvent {
        Fatal = IB_EVENT_DEVICE_FATAL,
        PortActive = IB_EVENT_PORT_ACTIVE,
        PortError = IB_EVENT_PORT_ERR,
    }
}

/// Delivers events to all of a device's consumers, from any context; inert once it is unregistered.
#[derive(Clone)]
pub struct DeviceHandle(Arc<Revocable<sys::ib_device, ()>>);

impl DeviceHandle {
    /// Reports `event`.
    pub fn event(&self, event: DeviceEvent) {
        self.0
            // SAFETY: The reference keeps the device registered, and the event is one for a device.
            .with(|device| unsafe { sys::rs_rdma_device_event(device, event as u32, PORT) });
    }
}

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
    _sweeper: kbase::work::Worker,
    pub(crate) iwarp: Arc<iw::Tables<P>>,
    pub(crate) driver: P,
    pub(crate) netdev: NetDevRef,
    /// Keeps the function bound while consumers map memory for it, and processes map its BARs.
    pub(crate) dma: Domain,
    pub(crate) bar_access: Arc<BarAccess>,
    pub(crate) counters: Counters,
    transport: Transport,
    firmware: CString,
    local_dma_lkey: bool,
    attributes: Pin<KBox<Attributes>>,
}

/// The state is boxed because the core frees a device lazily, and aligns it only as `kmalloc` does.
type DeviceObject<P> = Object<sys::ib_device, KBox<DeviceState<P>>>;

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

/// A device that is not registered.
///
/// # Invariants
///
/// The pointer is to a `DeviceObject<P>` of ours, with its state attached.
struct Allocation<P: Provider>(NonNull<sys::ib_device>, PhantomData<P>);

impl<P: Provider> Allocation<P> {
    fn new(state: DeviceState<P>) -> Result<Self> {
        let state = KBox::new(state, GFP_KERNEL)?;
        // SAFETY: The size is at least that of an `ib_device`.
        let device = unsafe { sys::rs_rdma_alloc_device(DeviceObject::<P>::SIZE) };
        let device = NonNull::new(device).ok_or(ENOMEM)?;
        // SAFETY: The allocation is new, and of the right size.
        unsafe { DeviceObject::<P>::attach(device.as_ptr(), state) };
        Ok(Self(device, PhantomData))
    }
}

impl<P: Provider> Drop for Allocation<P> {
    fn drop(&mut self) {
        // SAFETY: By the invariants; no verb runs on a device that is not registered.
        unsafe {
            let _state = DeviceObject::<P>::detach(self.0.as_ptr());
            sys::rs_rdma_dealloc_device(self.0.as_ptr());
        }
    }
}

/// A registered RDMA device.
///
/// Dropping it detaches every consumer, destroys their objects, and then drops the provider.
pub struct Registration<P: Provider> {
    events: Owner<sys::ib_device, ()>,
    device: Allocation<P>,
}

// SAFETY: Any thread may unregister a device, and `P` is `Send`.
unsafe impl<P: Provider> Send for Registration<P> {}
// SAFETY: `&Registration` gives only `&P`, which is `Sync`, and a handle.
unsafe impl<P: Provider> Sync for Registration<P> {}

impl<P: Provider> Registration<P> {
    /// Registers a device for RoCE v1 and v2. Verbs may be called before this returns.
    pub fn new(config: &DeviceConfig<'_>, provider: P) -> Result<Self> {
        let transport = Transport {
            node_type: sys::RDMA_NODE_IB_CA,
            core_caps: sys::RS_RDMA_PORT_ROCE,
            gids: config.gid_table_len,
            pkeys: 1,
            mad_size: sys::IB_MGMT_MAD_SIZE,
        };
        Self::register(config, provider, transport, |ops| {
            ops.query_pkey = Some(query_pkey);
            domain::install_xrcd::<P>(ops);
        })
    }

    /// `install` adds the transport's verbs for `P`.
    pub(crate) fn register(
        config: &DeviceConfig<'_>,
        provider: P,
        transport: Transport,
        install: impl FnOnce(&mut sys::ib_device_ops),
    ) -> Result<Self> {
        let comp_vectors = c_int::try_from(config.comp_vectors)?;
        if comp_vectors == 0 || !is_name_pattern(config.name) {
            return Err(EINVAL);
        }
        let (iwarp, _sweeper) = iw::Tables::new()?;
        let device = Allocation::new(DeviceState {
            _sweeper,
            iwarp,
            counters: Counters::new(provider.counter_names())?,
            driver: provider,
            netdev: config.netdev.clone(),
            dma: config.dma.clone(),
            bar_access: config.bar_access.clone(),
            transport,
            firmware: CString::try_from_fmt(config.firmware)?,
            local_dma_lkey: config.local_dma_lkey.is_some(),
            attributes: Attributes::new(config.attributes)?,
        })?;
        let raw = device.0.as_ptr();
        // SAFETY: `device` has the state attached.
        let mut ops = operations(config, unsafe { state::<P>(raw) })?;
        install(&mut ops);
        // SAFETY: `events` is dropped before `device`, here and in `Self`.
        let events = unsafe { Owner::new(raw, ()) }?;
        // SAFETY: Nothing else knows the device yet, and `ops` are all for `P`. The parent is a PCI
        // device, which the state keeps bound. The name has been checked for use as a format.
        unsafe {
            (*raw).node_type = transport.node_type as u8;
            (*raw).node_guid = u64::from_ne_bytes(config.node_guid);
            (*raw).phys_port_cnt = PORT;
            (*raw).num_comp_vectors = comp_vectors;
            (*raw).local_dma_lkey = config.local_dma_lkey.unwrap_or(0);
            sys::ib_set_device_ops(raw, &*ops);
            to_result(sys::rs_rdma_register_device(
                raw,
                config.name.as_char_ptr(),
                config.node_desc.as_char_ptr(),
                config.dma.function().as_raw_device(),
                config.netdev.as_ptr().cast(),
            ))?;
            state::<P>(raw).iwarp.is_registered.store(true, Relaxed);
        }
        Ok(Self { events, device })
    }

    /// The driver's side of the device.
    pub fn provider(&self) -> &P {
        // SAFETY: The device is ours.
        unsafe { provider(self.device.0.as_ptr()) }
    }

    /// A handle for reporting events.
    pub fn handle(&self) -> DeviceHandle {
        DeviceHandle(self.events.0.clone())
    }
}

impl<P: Provider> Drop for Registration<P> {
    fn drop(&mut self) {
        // Unregistering flushes the events that are queued; none may follow.
        self.events.0.revoke();
        // SAFETY: The device is registered.
        unsafe { sys::ib_unregister_device(self.device.0.as_ptr()) };
    }
}

/// The core uses a name as a `printf` format, with one integer argument.
fn is_name_pattern(name: &CStr) -> bool {
    let name = name.to_bytes();
    !name.strip_suffix(b"%d").unwrap_or(name).contains(&b'%')
}

fn operations<P: Provider>(
    config: &DeviceConfig<'_>,
    state: &DeviceState<P>,
) -> Result<KBox<sys::ib_device_ops>> {
    // SAFETY: Zero is valid for the table: it means that there is no verb.
    let mut ops =
        unsafe { KBox::<sys::ib_device_ops>::new_uninit(GFP_KERNEL | __GFP_ZERO)?.assume_init() };
    ops.owner = config.module.as_ptr();
    ops.driver_id = config.driver_id;
    ops.uverbs_abi_ver = config.abi_version;
    ops.device_group = state.attributes.group();
    ops.query_device = Some(query_device::<P>);
    ops.query_port = Some(query_port::<P>);
    ops.get_port_immutable = Some(port_immutable::<P>);
    ops.get_link_layer = Some(cfi::as_generated(
        link_layer as unsafe extern "C" fn(_, _) -> _,
    ));
    ops.get_dev_fw_str = Some(firmware_text::<P>);
    if !state.counters.is_empty() {
        counters::install::<P>(&mut ops);
    }
    details::install::<P>(&mut ops);
    user::install::<P>(&mut ops);
    mmap::install(&mut ops);
    domain::install_pd::<P>(&mut ops);
    cq::install::<P>(&mut ops);
    qp::install::<P>(&mut ops);
    srq::install::<P>(&mut ops);
    ah::install::<P>(&mut ops);
    mr::install::<P>(&mut ops);
    Ok(ops)
}

/// # Safety
///
/// Only for the core to call, as `query_device` of a device of `P`'s.
unsafe extern "C" fn query_device<P: Provider>(
    device: *mut sys::ib_device,
    attr: *mut sys::ib_device_attr,
    udata: *mut sys::ib_udata,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and zeroed attributes for us to fill.
    let (state, attr) = unsafe { (state::<P>(device), &mut *attr) };
    state.driver.query_device().write(attr);
    if state.local_dma_lkey {
        attr.kernel_cap_flags = sys::IBK_LOCAL_DMA_LKEY.into();
    }
    // SAFETY: `udata` is null or the running command's.
    unsafe { sys::rs_rdma_no_udata_io(udata) }
}

/// # Safety
///
/// Only for the core to call, as `query_port` of a device of `P`'s.
unsafe extern "C" fn query_port<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
    attr: *mut sys::ib_port_attr,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and initialised attributes for us to fill.
    let (state, attr) = unsafe { (state::<P>(device), &mut *attr) };
    let link = Link {
        up: state.netdev.is_running() && state.netdev.has_carrier(),
        mtu: state.netdev.mtu(),
    };
    state.driver.query_port(link).write(attr);
    attr.gid_tbl_len = state.transport.gids.into();
    attr.pkey_tbl_len = state.transport.pkeys;
    0
}

/// # Safety
///
/// Only for the core to call, as `get_port_immutable` of a device of `P`'s.
unsafe extern "C" fn port_immutable<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
    out: *mut sys::ib_port_immutable,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and an output for us to write.
    unsafe {
        let transport = state::<P>(device).transport;
        out.write(sys::ib_port_immutable {
            pkey_tbl_len: transport.pkeys.into(),
            gid_tbl_len: transport.gids.into(),
            core_cap_flags: transport.core_caps,
            max_mad_size: transport.mad_size,
        });
    }
    0
}

extern "C" fn link_layer(_device: *mut sys::ib_device, _port: u32) -> cfi::rdma_link_layer {
    cfi::rdma_link_layer(sys::IB_LINK_LAYER_ETHERNET)
}

/// # Safety
///
/// Only for the core to call, as `get_dev_fw_str` of a device of `P`'s.
unsafe extern "C" fn firmware_text<P: Provider>(device: *mut sys::ib_device, out: *mut c_char) {
    // SAFETY: The core passes one of `P`'s devices and a buffer for a firmware version.
    unsafe { sys::rs_rdma_copy_fw_str(out, state::<P>(device).firmware.as_char_ptr()) }
}

/// RoCE has one partition: the default one, with full membership.
///
/// # Safety
///
/// Only for the core to call, as `query_pkey`.
unsafe extern "C" fn query_pkey(
    _device: *mut sys::ib_device,
    _port: u32,
    index: u16,
    pkey: *mut u16,
) -> c_int {
    if index != 0 {
        return EINVAL.to_errno();
    }
    // SAFETY: The output is ours to write.
    unsafe { pkey.write(0xffff) };
    0
}
