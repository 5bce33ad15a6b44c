// SPDX-License-Identifier: GPL-2.0-only

//! Starting and stopping the RDMA firmware on one load of the function.

use super::objects::Firmware;
use crate::{
    function::Function,
    hw::Cid,
    iwarp,
    rdma::{Cnqs, Pools, RdmaResources},
    roce,
    spq::commands::RDMA_FUNC_CLOSE,
};
use kernel::{
    prelude::*,
    sync::{atomic::Atomic, Arc, UniqueArc},
};
use qed_ops::{NetDevRef, Transport};

/// The firmware runs for as long as this value lives. Stop all objects before dropping it.
pub(super) struct Run {
    pub(super) firmware: Arc<Firmware>,

    /// What the protocol keeps going until the firmware has let go of all connections.
    services: (Option<roce::Services>, Option<iwarp::Services>),
    cnqs: Cnqs,
}

impl Run {
    pub(super) fn new(
        function: &Arc<Function>,
        pools: &Pools,
        netdev: &NetDevRef,
        counters: &Arc<iwarp::Counters>,
    ) -> Result<Self> {
        // Allocated first: once the firmware runs, only a `Run` closes it.
        let firmware = UniqueArc::new_uninit(GFP_KERNEL)?;
        let rdma = RdmaResources::new(function, pools)?;
        let cnqs = Cnqs::new(&rdma)?;
        let (cm, services) = match rdma.attributes.transport {
            Transport::Roce => (None, (Some(roce::start(&rdma, &cnqs)?), None)),
            Transport::Iwarp => {
                let (cm, services) = iwarp::start(&rdma, &cnqs, netdev, counters)?;
                (Some(cm), (None, Some(services)))
            }
        };
        let is_open = Atomic::new(false);
        Ok(Self {
            firmware: firmware.write(Firmware { rdma, cm, is_open }).into(),
            services,
            cnqs,
        })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let rdma = &self.firmware.rdma;
        let function = &rdma.function;
        // The contexts of connections that the firmware still has must not be freed under it.
        let wait_for_all = || {
            if rdma.pending_cids.wait_for_all().is_err() {
                function
                    .hw
                    .halt(fmt!("the RDMA firmware cannot be stopped"));
            }
        };
        if let (_, Some(iwarp)) = &self.services {
            iwarp.unloader.close();
            // A handshake ends only while the firmware still sees its segments.
            wait_for_all();
        }
        function.contexts.stop_rdma_search();
        if rdma.attributes.transport == Transport::Roce {
            roce::accept_v1(&function.hw, false);
        }
        wait_for_all();
        self.services = (None, None);
        function
            .spq
            .teardown(RDMA_FUNC_CLOSE, Cid(0), &self.cnqs.close_command());
        function.contexts.release_rdma_pages();
        rdma.pending_cids.release_all();
    }
}
