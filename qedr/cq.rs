// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

mod kernel_cq;
mod notifier;
mod user_cq;

pub(crate) use kernel_cq::{Attachment, KernelCq, QpSink, Source};
pub(crate) use notifier::Notifier;
pub(crate) use user_cq::{Signaller, UserAttachment, UserCq};

use user_cq::OwnUserCq;

use crate::{
    adapter::{Adapter, Restartable},
    context::User,
    doorbell::{Doorbell, Kind},
    quota::Charge,
    user_pages::UserPages,
    user_record::UserRecord,
};
use kbase::{
    debug::at_most,
    dma::{Cursor, Pages},
    registry::Registered,
    work::Worker,
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use krdma::{Access, CqInit, NewCq};
use qed_ops::{CqId, CqSpec, DmaPages, Dpi, Owned, MAX_QUEUE_PAGES};
use qed_queue::{abi, cqe};

enum Owner {
    User {
        queue: OwnUserCq,
        _record: Option<UserRecord>,
    },
    Kernel {
        queue: Arc<KernelCq>,
        _doorbell: Registered<Doorbell>,
    },
}

pub(crate) struct Cq {
    /// Dropped first: doorbell recovery must not ring an ICID that has been freed.
    owner: Owner,
    firmware: Owned<CqId>,
    _worker: Option<Worker>,
    _registered: Registered<dyn Restartable>,
    _charge: Charge,
}

impl Cq {
    pub(crate) fn new(
        adapter: &Adapter,
        init: CqInit,
        user: Option<&User<'_>>,
    ) -> Result<NewCq<Self>> {
        at_most("cqe", init.entries, adapter.limits.max_cqe)?;
        // The firmware leaves one slot empty.
        let mut slots = (init.entries as usize).saturating_add(1);
        let vector = u16::try_from(init.vector)?;
        let (notifier, _worker) =
            Notifier::new(user.is_none().then_some(&adapter.flushes), init.handle)?;
        let create = |ring: Arc<dyn DmaPages>, dpi: &Arc<Dpi>| {
            let (dpi, is_lasting) = (dpi.clone(), user.is_none());
            adapter.ops.create_cq(
                CqSpec {
                    ring,
                    dpi,
                    vector,
                    is_lasting,
                },
                notifier.clone(),
            )
        };
        let _charge = adapter.quotas.cqs.charge_any(user.is_some())?;
        let (firmware, owner, _registered);
        if let Some(user) = user {
            let buffer: abi::CqRequest = user.read(size_of::<abi::CqRequest>())?;
            let room = usize::try_from(buffer.len)? / cqe::SIZE;
            at_most("the number of slots that the ring needs", slots, room)?;
            slots = room;
            let ring = UserPages::pin_ring(user, buffer, MAX_QUEUE_PAGES, Access::LOCAL_WRITE)?;
            let queue = OwnUserCq::new(ring.clone(), slots, notifier.clone())?;
            // Registered before the firmware has it, so that no stop of the firmware can miss it.
            _registered = adapter.cqs.add(queue.0.clone(), GFP_KERNEL)?;
            firmware = create(ring, &user.context().dpi)?;
            let record = UserRecord::new(adapter, user, Kind::Completion, firmware.id.0)?;
            user.restore_bar()?;
            user.write(&abi::CqResponse {
                db_offset: Kind::Completion.offset(),
                icid: firmware.id.0,
                reserved: 0,
                db_rec_addr: UserRecord::offset(&record),
            })?;
            queue.open(record.as_ref())?;
            owner = Owner::User {
                queue,
                _record: record,
            };
        } else {
            let ring = Pages::new(
                adapter.ops.dma(),
                slots.saturating_mul(cqe::SIZE),
                MAX_QUEUE_PAGES,
            )?;
            let ring = Arc::new(ring, GFP_KERNEL)?;
            let head = Cursor::new(&ring);
            slots = head.entries();
            firmware = create(ring, &adapter.dpi)?;
            let _doorbell = adapter.doorbell(Kind::Completion, firmware.id.0)?;
            let queue = KernelCq::new(head, _doorbell.clone(), notifier.clone())?;
            _registered = adapter.cqs.add(queue.clone(), GFP_KERNEL)?;
            owner = Owner::Kernel { queue, _doorbell };
        }
        let cq = Self {
            owner,
            firmware,
            _worker,
            _registered,
            _charge,
        };
        let entries = u32::try_from(slots.saturating_sub(1))?;
        Ok(NewCq { cq, entries })
    }

    pub(crate) fn id(&self) -> CqId {
        self.firmware.id
    }

    /// The queue itself, unless a process owns it.
    pub(crate) fn kernel(&self) -> Result<&Arc<KernelCq>> {
        match &self.owner {
            Owner::Kernel { queue, .. } => Ok(queue),
            Owner::User { .. } => Err(EINVAL),
        }
    }

    /// The queue itself, if a process owns it.
    pub(crate) fn user(&self) -> Result<&Arc<UserCq>> {
        match &self.owner {
            Owner::User { queue, .. } => Ok(&queue.0),
            Owner::Kernel { .. } => Err(EINVAL),
        }
    }
}

/// A name for a kernel QP in CQEs. None is used twice, and none is zero.
pub(crate) fn new_handle() -> u64 {
    static NEXT: Atomic<u64> = Atomic::new(1);
    NEXT.fetch_add(1, Relaxed)
}
