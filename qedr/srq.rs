// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues, XRC included.

mod kernel_srq;
pub(crate) mod tags;

pub(crate) use kernel_srq::{KernelSrq, SharedReceiver};

use crate::{
    adapter::{Adapter, Restartable, MAX_SGE},
    context::{Pd, User},
    cq::Cq,
    quota::Charge,
    user_pages::UserPages,
};
use kbase::{debug::at_most, dma::BusAddr, refuse, registry::Registered};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use krdma::{Access, NewSrq, SrqAttr, SrqHandle, SrqInit, SrqModify};
use qed_hsi::rdma::RdmaSrqProducers;
use qed_ops::{
    DmaPages, Owned, SrqEvent, SrqEvents, SrqId, SrqSpec, XrcdId, MAX_QUEUE_PAGES, QUEUE_PAGE_SIZE,
};
use qed_queue::abi;

struct Events {
    consumer: SrqHandle,
    /// The limit that is armed, or 0.
    limit: Atomic<u32>,
}

impl SrqEvents for Events {
    fn event(&self, event: SrqEvent) {
        if event == SrqEvent::LimitReached {
            self.limit.store(0, Relaxed);
        }
        self.consumer.event(event);
    }

    fn armed_limit(&self) -> u32 {
        self.limit.load(Relaxed)
    }
}

/// A ring, and the producer counts that its owner updates in place of a doorbell.
type Memory = (Arc<dyn DmaPages>, Owned<BusAddr>);

fn pin(user: &User<'_>) -> Result<Memory> {
    const SIZE: u64 = size_of::<RdmaSrqProducers>() as u64;
    const PAGE: u64 = QUEUE_PAGE_SIZE as u64;
    let request: abi::SrqRequest = user.read(size_of::<abi::SrqRequest>())?;
    // Alignment keeps the counts within one page.
    if request.producers_addr % SIZE != 0 {
        return Err(EINVAL);
    }
    let ring = UserPages::pin_ring(user, request.ring, MAX_QUEUE_PAGES, Access::NONE)?;
    let memory = user.pin(request.producers_addr, SIZE, Access::NONE)?;
    let mut address = BusAddr::default();
    memory.for_each_block(PAGE, |page| {
        address = page.offset((request.producers_addr % PAGE) as usize);
        Ok(())
    })?;
    Ok((ring, Owned::new(address, memory)?))
}

pub(crate) struct Srq {
    firmware: KBox<dyn qed_ops::Srq>,
    /// `None` if a process owns the queue.
    kernel: Option<(Arc<KernelSrq>, Registered<dyn Restartable>)>,
    events: Arc<Events>,
    sizes: SrqAttr,
    _charge: Charge,
}

impl Srq {
    pub(crate) fn new(
        adapter: &Adapter,
        init: SrqInit<'_, Pd, Cq, Owned<XrcdId>>,
        user: Option<&User<'_>>,
    ) -> Result<NewSrq<Self>> {
        let sizes = SrqAttr {
            limit: 0,
            // The C driver takes any number. The consumer is told the real one.
            max_sge: init.attr.max_sge.min(MAX_SGE),
            ..init.attr
        };
        if at_most("max_wr", sizes.max_wr, adapter.max_srq_requests())? == 0 {
            return Err(refuse!(EINVAL, "max_wr is 0"));
        }
        let charge = adapter.quotas.srqs.charge_any(user.is_some())?;
        let mut kernel = None;
        let (ring, producers): Memory = match user {
            Some(user) => pin(user)?,
            None if init.xrc.is_some() => return Err(EOPNOTSUPP),
            None => {
                let queue = KernelSrq::new(adapter, sizes)?;
                kernel = Some((queue.clone(), adapter.srqs.add(queue.clone(), GFP_KERNEL)?));
                let producers = Owned::new(queue.producers.addr(), queue.clone())?;
                (queue.ring.clone(), producers)
            }
        };
        let events = Events {
            consumer: init.handle,
            limit: Atomic::new(0),
        };
        let events = Arc::new(events, GFP_KERNEL_ACCOUNT)?;

        let spec = SrqSpec {
            pd: init.pd.id(),
            ring,
            producers,
            xrc: init.xrc.map(|(xrcd, cq)| (xrcd.id, cq.id())),
            is_lasting: user.is_none(),
        };
        let firmware = adapter.ops.create_srq(spec, events.clone())?;
        let SrqId(number) = firmware.id();
        if let Some(user) = user {
            user.write(&abi::SrqResponse {
                srq_id: number,
                reserved: [0; 3],
            })?;
        }
        Ok(NewSrq {
            srq: Self {
                firmware,
                kernel,
                events,
                sizes,
                _charge: charge,
            },
            number: number.into(),
            attr: sizes,
        })
    }

    pub(crate) fn id(&self) -> SrqId {
        self.firmware.id()
    }

    /// The queue itself, unless a process owns it.
    pub(crate) fn kernel(&self) -> Result<&Arc<KernelSrq>> {
        self.kernel.as_ref().map(|(queue, _)| queue).ok_or(EINVAL)
    }

    pub(crate) fn modify(&self, change: SrqModify) -> Result {
        if change.max_wr.is_some() {
            return Err(refuse!(EINVAL, "an SRQ cannot be resized"));
        }
        let Some(limit) = change.limit else {
            return Ok(());
        };
        at_most("srq_limit", limit, self.sizes.max_wr)?;
        // Noted first, since the event that clears it may come before the firmware's answer.
        let previous = self.events.limit.xchg(limit, Relaxed);
        self.firmware
            .set_limit(limit)
            .inspect_err(|_| self.events.limit.store(previous, Relaxed))
    }

    pub(crate) fn query(&self) -> SrqAttr {
        SrqAttr {
            limit: self.events.limit.load(Relaxed),
            ..self.sizes
        }
    }
}
