// SPDX-License-Identifier: GPL-2.0-only

//! The life of one RDMA device, from its registration to its removal.

use crate::{adapter::Adapter, bar::Bar, provider::Device};
use kbase::work::Worker;
use kernel::{new_mutex, prelude::*, sync::Arc, types::ScopeGuard};
use krdma::{DeviceConfig, Registration};
use qed_hsi::rdma::RDMA_RESERVED_LKEY;
use qed_ops::{RdmaFunction, RdmaOps, Transport};
use qed_queue::abi;

const GID_TABLE_LEN: u16 = 128;

/// Stops the RDMA firmware.
type Stop = fn(Arc<dyn RdmaOps>);

/// Fields drop in order. Port events flow until the last consumer has gone, since one that is
/// draining its queues needs to hear if the device dies meanwhile.
pub(crate) struct Binding {
    _registration: Registration<Device>,
    _firmware: ScopeGuard<Arc<dyn RdmaOps>, Stop>,
    _unmapper: Worker,
}

impl Binding {
    pub(crate) fn new(function: &dyn RdmaFunction) -> Result<Self> {
        let (bar, _unmapper) = Bar::new()?;
        let firmware = ScopeGuard::new_with_data(function.start()?, (|ops| ops.stop()) as Stop);
        let adapter = Arc::new(Adapter::new(firmware.clone(), bar)?, GFP_KERNEL)?;
        // Before the registration, during which consumers already create objects.
        let own = adapter.clone();
        firmware.set_port_events(Arc::new(move |event| own.follow(event), GFP_KERNEL)?);
        let registration = register(&adapter)?;
        adapter.consumers.populate(registration.handle());
        firmware.confirm_registration()?;
        Ok(Self {
            _registration: registration,
            _firmware: firmware,
            _unmapper,
        })
    }
}

fn register(adapter: &Arc<Adapter>) -> Result<Registration<Device>> {
    let (ops, limits) = (&adapter.ops, &adapter.limits);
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
            bar_access: &adapter.bar.access,
            name: c"qedr%d",
            driver_id: abi::DRIVER_ID,
            abi_version: abi::VERSION,
            node_guid: limits.guid,
            node_desc: c"QLogic 579xx RoCE HCA",
            firmware: fmt!("{}.{}.{}.{}", major, minor, revision, build),
            attributes: &[
                (abi::EXTENSION_FILE, fmt!("{}", abi::EXTENSION)),
                (c"hw_rev", fmt!("{:#x}", limits.hw_revision)),
                (
                    c"hca_type",
                    fmt!("FastLinQ QL{:x} {}", limits.device_id, protocol),
                ),
            ],
            comp_vectors: limits.vectors.into(),
            local_dma_lkey: Some(RDMA_RESERVED_LKEY),
            gid_table_len: GID_TABLE_LEN,
        },
        Device {
            adapter: adapter.clone(),
            ud_demux: Arc::pin_init(new_mutex!(None), GFP_KERNEL)?,
        },
    )
}
