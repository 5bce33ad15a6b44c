// SPDX-License-Identifier: GPL-2.0-only

//! The life of one RDMA device: from starting its firmware to stopping it.

use crate::{
    abi,
    adapter::Adapter,
    cq::KernelCq,
    doorbell::Doorbells,
    provider::Device,
    roster::Roster,
    tenants::Tenants, //
};
use kernel::{
    prelude::*,
    sync::Arc, //
};
use krdma::{
    DeviceConfig,
    DeviceEvent,
    DeviceHandle,
    Registration, //
};
use qed_ops::{
    PortEvent,
    PortEvents,
    RdmaFunction,
    RdmaOps,
    Transport, //
};

const GID_TABLE_LEN: u16 = 128;

/// Stops the RDMA firmware when it is dropped.
struct Running(Arc<dyn RdmaOps>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.set_port_events(None);
        self.0.stop();
    }
}

/// Fields drop in order. Port events flow until the last consumer has gone, since one that is
/// draining its queues needs to hear if the device dies meanwhile.
pub(crate) struct Binding {
    registration: Registration<Device>,
    _firmware: Running,
}

impl Drop for Binding {
    fn drop(&mut self) {
        self.registration.provider().0.tenants.wait_for_departure();
    }
}

impl Binding {
    pub(crate) fn new(function: &dyn RdmaFunction) -> Result<Self> {
        let firmware = Running(function.start()?);
        let registration = register(Adapter::new(firmware.0.clone())?)?;

        let adapter = &registration.provider().0;
        let watcher = PortWatcher {
            consumers: registration.handle(),
            doorbells: adapter.doorbells.clone(),
            kernel_cqs: adapter.kernel_cqs.clone(),
            tenants: adapter.tenants.clone(),
        };
        let watcher = Arc::new(watcher, GFP_KERNEL)?;
        firmware.0.set_port_events(Some(watcher));
        Ok(Self {
            registration,
            _firmware: firmware,
        })
    }
}

fn register(adapter: Adapter) -> Result<Registration<Device>> {
    let (ops, limits) = (adapter.ops.clone(), adapter.limits);
    let [major, minor, revision, build] = limits.fw_version;
    let (protocol, register): (_, fn(&DeviceConfig<'_>, _) -> _) = match limits.transport {
        Transport::Roce => ("RoCE", Registration::new),
        Transport::Iwarp => ("iWARP", Registration::new_iwarp),
    };
    register(
        &DeviceConfig {
            module: kernel::module::this_module::<crate::LocalModule>(),
            dma: ops.dma(),
            netdev: ops.netdev(),
            name: c"qedr%d",
            driver_id: abi::DRIVER_ID,
            abi_version: abi::VERSION,
            node_guid: limits.guid,
            node_desc: c"QLogic 579xx RoCE HCA",
            firmware: fmt!("{}.{}.{}.{}", major, minor, revision, build),
            attributes: &[
                (c"hw_rev", fmt!("{:#x}", limits.hw_revision)),
                (
                    c"hca_type",
                    fmt!("FastLinQ QL{:x} {}", limits.device_id, protocol),
                ),
            ],
            comp_vectors: limits.vectors.into(),
            local_dma_lkey: Some(limits.reserved_lkey),
            gid_table_len: GID_TABLE_LEN,
        },
        Device(adapter),
    )
}

struct PortWatcher {
    consumers: DeviceHandle,
    doorbells: Arc<Doorbells>,
    kernel_cqs: Arc<Roster<KernelCq>>,
    tenants: Arc<Tenants>,
}

impl PortEvents for PortWatcher {
    fn event(&self, event: PortEvent) {
        match event {
            PortEvent::DoorbellsLost => self.doorbells.recover(),
            PortEvent::Fatal => {
                self.tenants.note_halt();
                self.kernel_cqs.for_each(KernelCq::abandon);
                self.consumers.event(DeviceEvent::Fatal);
            }
            // The core follows these through the network interface.
            PortEvent::LinkUp
            | PortEvent::LinkDown
            | PortEvent::MacChanged
            | PortEvent::MtuChanged => {}
        }
    }
}
