// SPDX-License-Identifier: GPL-2.0-only

//! Registration of a device, and the verbs that concern all of it.

use crate::{
    attr::PORT,
    bar::BarAccess,
    counters::Counters,
    iw::{self, IwProvider},
    macros::c_enum,
    object::{Owner, Revocable},
    provider::Provider,
    state::{state, DeviceObject, DeviceState, Transport},
    sys,
    sysfs::Attributes,
    verbs,
};
use core::{marker::PhantomData, ptr::NonNull};
use kbase::{dma::Domain, netdev::NetDevRef};
use kernel::{
    error::to_result,
    fmt,
    prelude::*,
    str::CString,
    sync::{atomic::Relaxed, Arc},
};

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
        Self::register(config, provider, transport, verbs::install_roce::<P>)
    }

    /// `install` adds the transport's verbs for `P`.
    fn register(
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
            counters: Counters::new(|visit| provider.counters(visit))?,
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
    verbs::install::<P>(&mut ops);
    Ok(ops)
}

impl<P: IwProvider> Registration<P> {
    /// Registers an iWARP device. Verbs may be called before this returns.
    pub fn new_iwarp(config: &DeviceConfig<'_>, provider: P) -> Result<Self> {
        let transport = Transport {
            node_type: sys::RDMA_NODE_RNIC,
            core_caps: sys::RS_RDMA_PORT_IWARP,
            gids: 1,
            pkeys: 0,
            mad_size: 0,
        };
        Self::register(config, provider, transport, verbs::install_iwarp::<P>)
    }
}
