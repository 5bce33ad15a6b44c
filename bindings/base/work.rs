// SPDX-License-Identifier: GPL-2.0-only

//! Deferred work that can be cancelled, and that ends with its owner.

use crate::{jiffies, sys, NoIo, SpinLockIrqSave};
use core::{
    cell::UnsafeCell,
    ops::Deref,
    ptr::{self, NonNull},
};
use kernel::{
    container_of,
    prelude::*,
    sync::{Arc, LockClassKey},
    time::Delta,
    types::Opaque,
    workqueue::{self, RawWorkItem},
};

/// What a job returns: nothing, or the delay after which it is to run again.
pub trait Rerun {
    /// That delay, if there is one.
    fn delay(self) -> Option<Delta>;
}

impl Rerun for () {
    fn delay(self) -> Option<Delta> {
        None
    }
}

impl Rerun for Option<Delta> {
    fn delay(self) -> Option<Delta> {
        self
    }
}

/// A closure that only [`Item::run`] calls, and only for one item.
struct Job<F: ?Sized = dyn FnMut() -> Option<Delta> + Send>(UnsafeCell<F>);

// SAFETY: The workqueue never runs one item twice at once, so one thread at a time uses the
// closure.
unsafe impl<F: ?Sized + Send> Sync for Job<F> {}

/// # Invariants
///
/// The pointer is to a workqueue that this value owns.
struct OwnQueue {
    raw: NonNull<sys::workqueue_struct>,
    is_for_reclaim: bool,
}

// SAFETY: A workqueue does its own locking, and belongs to no thread.
unsafe impl Send for OwnQueue {}
// SAFETY: As above.
unsafe impl Sync for OwnQueue {}

impl Drop for OwnQueue {
    fn drop(&mut self) {
        // SAFETY: The queue is ours. Each `Work` holds it, so none is queued or waits on a timer.
        unsafe { sys::destroy_workqueue(self.raw.as_ptr().cast()) };
    }
}

/// Where work runs.
#[derive(Clone)]
pub struct Queue(Option<Arc<OwnQueue>>);

impl Queue {
    /// The kernel's shared queue.
    pub fn system() -> Self {
        Self(None)
    }

    /// A new queue that runs one job at a time, in order.
    pub fn ordered(name: &CStr) -> Result<Self> {
        Self::own(name, false, 1)
    }

    /// The same with a rescuer thread (`WQ_MEM_RECLAIM`), for jobs that writing out memory depends
    /// on. They run in a [`NoIo`] scope.
    ///
    /// Such a job may schedule and cancel any work. It must not flush work on any other kind of
    /// queue, nor drop the last user of a [`Self::ordered`] one, which flushes it.
    pub fn for_reclaim(name: &CStr) -> Result<Self> {
        Self::own(name, true, 1)
    }

    /// Like [`Self::for_reclaim`], but up to `jobs` different jobs run at once, as far as the
    /// kernel can start threads. So none may wait for another.
    pub fn concurrent(name: &CStr, jobs: u8) -> Result<Self> {
        Self::own(name, true, jobs)
    }

    fn own(name: &CStr, for_reclaim: bool, jobs: u8) -> Result<Self> {
        // SAFETY: `name` is a C string, which the call copies.
        let queue = unsafe { sys::rs_base_workqueue(name.as_char_ptr(), for_reclaim, jobs) };
        let queue = OwnQueue {
            raw: NonNull::new(queue).ok_or(ENOMEM)?,
            is_for_reclaim: for_reclaim,
        };
        Ok(Self(Some(Arc::new(queue, GFP_KERNEL)?)))
    }

    /// Queues a work item of the kernel crate's, unless it is pending. Any context.
    ///
    /// The item keeps its object alive, and has to enter a [`NoIo`] scope itself.
    pub fn enqueue<W: RawWorkItem<0> + Send + 'static>(&self, item: W) {
        let queue = match &self.0 {
            // SAFETY: The queue is valid by its invariant, and runs what is queued before it is
            // destroyed.
            Some(own) => unsafe { workqueue::Queue::from_raw(own.raw.as_ptr().cast()) },
            // Unlike the default queue, this one has the same name in every release of Linux 7.3.
            None => workqueue::system_long(),
        };
        queue.enqueue(item);
    }

    /// Waits for what is queued now. The shared queue is never flushed.
    pub fn flush(&self) {
        if let Some(queue) = &self.0 {
            // SAFETY: The queue is valid by its invariant.
            unsafe { sys::__flush_workqueue(queue.raw.as_ptr().cast()) };
        }
    }

    /// The raw workqueue, or null for the kernel's shared one.
    fn as_raw(&self) -> *mut sys::workqueue_struct {
        self.0.as_ref().map_or(ptr::null_mut(), |q| q.raw.as_ptr())
    }
}

/// # Invariants
///
/// `work` is queued or running only while a [`Worker`] holds this value.
#[pin_data]
struct Item {
    #[pin]
    work: Opaque<sys::delayed_work>,
    #[pin]
    job: SpinLockIrqSave<Option<Arc<Job>>>,
    /// The item's own lock class. With a shared one, lockdep would object to one job waiting for
    /// another.
    #[pin]
    class: LockClassKey,
    queue: Queue,
}

// SAFETY: The workqueue functions may be called on `work` from any thread.
unsafe impl Send for Item {}
// SAFETY: As above.
unsafe impl Sync for Item {}

impl Item {
    /// # Safety
    ///
    /// Only the workqueue calls this, for the `work` of an `Item`.
    unsafe extern "C" fn run(work: *mut sys::work_struct) {
        // SAFETY: `work` is within an `Item`, which lives until we return by its invariant.
        let item = unsafe {
            let work = container_of!(work, sys::delayed_work, work);
            &*container_of!(Opaque::cast_from(work), Item, work)
        };
        let job = item.job.lock().clone();
        if let Some(job) = job {
            let queue = item.queue.0.as_ref();
            let _no_io = queue.is_some_and(|q| q.is_for_reclaim).then(NoIo::enter);
            // SAFETY: Nothing else uses the closure, as this item has no other run under way.
            let again = unsafe { (*job.0.get())() };
            again.inspect(|&delay| item.schedule_after(delay));
        }
    }

    fn schedule_after(&self, delay: Delta) {
        let job = self.job.lock();
        if job.is_some() {
            // SAFETY: The work is initialised and holds its queue. There is a job, so a `Worker`
            // exists, and the lock makes it cancel after this call rather than before.
            unsafe {
                sys::rs_base_queue_work(self.queue.as_raw(), self.work.get(), jiffies(delay))
            };
        }
    }
}

/// Triggers a job without keeping it alive, so the job may hold its own trigger.
///
/// Drop the last clone in process context.
#[derive(Clone)]
pub struct Work(Arc<Item>);

impl Work {
    /// A trigger with no job yet.
    pub fn new(queue: &Queue) -> Result<Self> {
        let item = pin_init!(Item {
            work: Opaque::uninit(),
            job <- crate::new_spinlock_irqsave!(None),
            class <- LockClassKey::new_dynamic(),
            queue: queue.clone(),
        });
        let item = Arc::pin_init(item, GFP_KERNEL)?;
        // SAFETY: Nothing else has the item yet. It is pinned, with its registered class.
        unsafe {
            sys::rs_base_init_delayed_work(item.work.get(), Some(Item::run), item.class.as_ptr())
        };
        Ok(Self(item))
    }

    /// Gives the trigger its job, until the result is dropped. `EBUSY` if it has one.
    ///
    /// Each run calls `run` with `state`, in process context, and never twice at once.
    pub fn attach<T: Send + 'static, R: Rerun>(
        &self,
        mut state: T,
        run: impl Fn(&mut T) -> R + Send + 'static,
    ) -> Result<Worker> {
        let job: Arc<Job> = Arc::new(
            Job(UnsafeCell::new(move || run(&mut state).delay())),
            GFP_KERNEL,
        )?;
        let mut attached = self.0.job.lock();
        if attached.is_some() {
            return Err(EBUSY);
        }
        *attached = Some(job);
        Ok(Worker(self.clone()))
    }

    /// Runs the job soon, if there is one. Any context.
    pub fn schedule(&self) {
        self.schedule_after(Delta::ZERO);
    }

    /// Runs the job after `delay`, unless it is already due to run. Any context.
    pub fn schedule_after(&self, delay: Delta) {
        self.0.schedule_after(delay);
    }

    /// Withdraws a pending run and waits for one in progress.
    pub fn cancel_sync(&self) {
        // SAFETY: The work is initialised.
        unsafe { sys::cancel_delayed_work_sync(self.0.work.get()) };
    }

    /// Starts a pending run now, and waits for it.
    pub fn flush(&self) {
        // SAFETY: The work is initialised.
        unsafe { sys::flush_delayed_work(self.0.work.get()) };
    }
}

/// Owns the job of a [`Work`]. Dropping it waits for the job, so the job itself must not.
pub struct Worker(Work);

impl Deref for Worker {
    type Target = Work;

    fn deref(&self) -> &Work {
        &self.0
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let job = self.0 .0.job.lock().take();
        self.cancel_sync();
        drop(job);
    }
}
