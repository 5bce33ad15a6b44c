// SPDX-License-Identifier: GPL-2.0-only

//! Starting and stopping the RDMA firmware on one load of the function.

use super::objects::Firmware;
use crate::{
    function::Function,
    hw::Cid,
    iwarp,
    rdma::{Cnqs, Pools, RdmaResources},
    roce,
};
use kernel::{
    prelude::*,
    sync::{Arc, UniqueArc},
};
use qed_hsi::rdma::RDMA_RAMROD_FUNC_CLOSE;
use qed_ops::{NetDevRef, Transport};

/// What a protocol keeps going until the firmware has let go of all connections.
enum Services {
    Roce { _jobs: roce::Services },
    Iwarp { _jobs: iwarp::Services },
}

/// The firmware runs for as long as this value lives. Stop all objects before dropping it.
pub(super) struct Run {
    pub(super) firmware: Arc<Firmware>,
    services: Option<Services>,
    cnqs: Cnqs,
}

impl Run {
    pub(super) fn new(
        function: &Arc<Function>,
        pools: &Pools,
        netdev: &NetDevRef,
        counters: &Arc<iwarp::Counters>,
    ) -> Result<Self> {
        Self::start(function, pools, netdev, counters)
            .inspect_err(|_| function.contexts.release_rdma_pages())
    }

    fn start(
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
            Transport::Roce => {
                let _jobs = roce::start(&rdma, &cnqs)?;
                (None, Services::Roce { _jobs })
            }
            Transport::Iwarp => {
                let (cm, _jobs) = iwarp::start(&rdma, &cnqs, netdev, counters)?;
                (Some(cm), Services::Iwarp { _jobs })
            }
        };
        Ok(Self {
            firmware: firmware.write(Firmware::new(rdma, cm)).into(),
            services: Some(services),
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
        if rdma.attributes.transport == Transport::Iwarp {
            // A handshake ends only while the firmware still sees its segments.
            wait_for_all();
        }
        function.contexts.stop_rdma_search();
        if rdma.attributes.transport == Transport::Roce {
            roce::accept_v1(&function.hw, false);
        }
        wait_for_all();
        self.services = None;
        let close = rdma.command("RDMA_FUNC_CLOSE", RDMA_RAMROD_FUNC_CLOSE);
        function
            .spq
            .teardown(close, Cid(0), &self.cnqs.close_command());
        function.contexts.release_rdma_pages();
        rdma.pending_cids.release_all();
    }
}
