// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

pub(crate) mod cqe;
mod kernel_cq;
mod notifier;
mod user_cq;

pub(crate) use kernel_cq::{
    Attachment,
    KernelCq,
    QpSink,
    Source, //
};
pub(crate) use notifier::Notifier;
pub(crate) use user_cq::{
    UserAttachment,
    UserCq, //
};

use crate::{
    abi,
    adapter::Adapter,
    doorbell::{Doorbell, Kind, UserRecord},
    provider::User,
    queue::ring::{self, UserRing},
    quota::Charge,
};
use kbase::{debug::at_most, dma::Ring, registry::Registered, work::Worker};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use krdma::{Access, CqInit, NewCq};
use qed_ops::{CqId, CqSpec, MAX_QUEUE_PAGES};

/// Fields drop in order: the doorbell record, the firmware's queue, and last its memory.
pub(crate) enum Cq {
    User {
        _record: Option<UserRecord>,
        firmware: KBox<dyn qed_ops::Cq>,
        _worker: Worker,
        queue: Registered<UserCq>,
        _charge: Charge,
    },
    Kernel {
        _doorbell: Registered<Doorbell>,
        firmware: KBox<dyn qed_ops::Cq>,
        _worker: Worker,
        queue: Registered<KernelCq>,
    },
}

impl Cq {
    pub(crate) fn new(
        adapter: &Adapter,
        init: CqInit,
        user: Option<&User<'_>>,
    ) -> Result<NewCq<Self>> {
        at_most("cqe", init.entries, adapter.limits.max_cqe)?;
        // The firmware leaves one slot empty.
        let slots = (init.entries as usize).saturating_add(1);
        let vector = u16::try_from(init.vector)?;
        let notifier = Notifier::new(&adapter.flushes, init.handle)?;
        let (cq, slots) = match user {
            Some(user) => Self::for_user(adapter, slots, vector, notifier, user),
            None => Self::for_kernel(adapter, slots, vector, notifier),
        }?;
        Ok(NewCq {
            cq,
            entries: u32::try_from(slots.saturating_sub(1))?,
        })
    }

    fn for_user(
        adapter: &Adapter,
        min_slots: usize,
        vector: u16,
        notifier: Arc<Notifier>,
        user: &User<'_>,
    ) -> Result<(Self, usize)> {
        let buffer: abi::CqRequest = user.read(size_of::<abi::CqRequest>())?;
        let slots = usize::try_from(buffer.len)? / cqe::SIZE;
        at_most("the number of slots that the ring needs", min_slots, slots)?;
        let charge = adapter.quotas.cqs.charge()?;
        let ring = UserRing::pin(user, buffer, MAX_QUEUE_PAGES, Access::LOCAL_WRITE)?;
        let pages = ring.addresses()?;
        let queue = UserCq::new(ring, slots, notifier.clone())?;
        // Registered before the firmware has it, so that no stop of the firmware can miss it.
        let queue = adapter.user_cqs.add(queue, GFP_KERNEL_ACCOUNT)?;
        let spec = CqSpec {
            pages: &pages,
            dpi: user.context().dpi.id(),
            vector,
            is_lasting: false,
        };
        let firmware = adapter.ops.create_cq(&spec, notifier)?;
        let record = UserRecord::new(adapter, user, Kind::Completion, firmware.id().0)?;
        user.restore_bar()?;
        user.write(&abi::CqResponse {
            db_offset: Kind::Completion.offset(),
            icid: firmware.id().0,
            reserved: 0,
            db_rec_addr: UserRecord::offset(&record),
        })?;
        let cq = Self::User {
            _worker: UserCq::start_worker(&queue, record.as_ref())?,
            _record: record,
            firmware,
            queue,
            _charge: charge,
        };
        Ok((cq, slots))
    }

    fn for_kernel(
        adapter: &Adapter,
        min_slots: usize,
        vector: u16,
        notifier: Arc<Notifier>,
    ) -> Result<(Self, usize)> {
        let ring = Ring::new(adapter.ops.dma(), min_slots, MAX_QUEUE_PAGES)?;
        let (pages, slots) = (ring::addresses(&ring)?, ring.entries());
        let spec = CqSpec {
            pages: &pages,
            dpi: adapter.dpi.id(),
            vector,
            is_lasting: true,
        };
        let firmware = adapter.ops.create_cq(&spec, notifier.clone())?;
        let doorbell = Doorbell::new(adapter, Kind::Completion, firmware.id().0)?;
        let worker = Notifier::start_worker(&notifier)?;
        // The local reference keeps the ring until the firmware has let go, should this fail.
        let queue = KernelCq::new(&ring, doorbell.clone(), notifier)?;
        let cq = Self::Kernel {
            queue: adapter.kernel_cqs.add(queue, GFP_KERNEL_ACCOUNT)?,
            _doorbell: doorbell,
            firmware,
            _worker: worker,
        };
        Ok((cq, slots))
    }

    pub(crate) fn id(&self) -> CqId {
        let (Self::User { firmware, .. } | Self::Kernel { firmware, .. }) = self;
        firmware.id()
    }

    /// The queue itself, unless a process owns it.
    pub(crate) fn kernel(&self) -> Result<&Arc<KernelCq>> {
        match self {
            Self::Kernel { queue, .. } => Ok(queue),
            Self::User { .. } => Err(EINVAL),
        }
    }

    /// The queue itself, if a process owns it.
    pub(crate) fn user(&self) -> Result<&Arc<UserCq>> {
        match self {
            Self::User { queue, .. } => Ok(queue),
            Self::Kernel { .. } => Err(EINVAL),
        }
    }
}

/// A name for a kernel QP in completion entries. None is used twice, and none is zero.
pub(crate) fn new_handle() -> u64 {
    static NEXT: Atomic<u64> = Atomic::new(1);
    NEXT.fetch_add(1, Relaxed)
}
