// SPDX-License-Identifier: GPL-2.0-only

//! Taking a BAR away from processes while the device is reset, and giving it back.
//!
//! The core can revoke mappings only for good, and its fault handler, which then supplies a dummy
//! page, is the only one that may outlive the module. So the pages are unmapped through the device
//! file, and mapped again when their process next creates a queue.
//!
//! Lock order: `Restored`, a process's `mmap_lock`, `BarAccess::ranges`.

use kernel::error::to_result;
use kernel::prelude::*;
use kernel::rbtree::{RBTree, RBTreeNodeReservation};
use kernel::sync::atomic::{Atomic, Relaxed};
use kernel::sync::{new_mutex, Arc, Mutex};

use crate::sys;

/// A range of the BAR that has been mapped through `file`.
///
/// # Invariants
///
/// While the range is in [`BarAccess::ranges`], `file` is open or still being released.
#[derive(Clone, Copy)]
struct Range {
    file: *mut sys::file,
    phys: u64,
    len: usize,
}

// SAFETY: A file may be used from any thread.
unsafe impl Send for Range {}

/// When a context last had its BAR mappings restored.
#[derive(PartialEq, Eq)]
pub(crate) struct Restored {
    changes: u64,
    /// The address space, if only one has got it back. After a fork there are two.
    mm: Option<usize>,
}

/// Whether the processes of one device reach its BAR.
///
/// The driver calls `suspend`, `unmap` and `resume` in that order, and never two at once but for
/// `suspend` beside `unmap`. Otherwise processes may keep or lose their mappings, but no more.
#[pin_data]
pub struct BarAccess {
    /// Counts suspensions and resumptions, so it is odd while suspended.
    changes: Atomic<u64>,
    /// By the addresses of the context and of its entry.
    #[pin]
    ranges: Mutex<RBTree<(usize, usize), Range>>,
}

impl BarAccess {
    /// Starts with access allowed.
    pub fn new() -> Result<Arc<Self>> {
        let access = pin_init!(Self {
            changes: Atomic::new(0),
            ranges <- new_mutex!(RBTree::new()),
        });
        Arc::pin_init(access, GFP_KERNEL)
    }

    /// From now on no process gets a new mapping of the BAR. Does not sleep.
    pub fn suspend(&self) {
        self.changes.store(self.changes.load(Relaxed) | 1, Relaxed);
    }

    /// Takes the mappings away, after which what processes write to them is discarded.
    pub fn unmap(&self) {
        for range in self.ranges.lock().values() {
            // SAFETY: The file is valid by the invariant.
            unsafe { sys::rs_rdma_unmap_bar(range.file, range.phys, range.len) };
        }
    }

    /// Each context reaches the BAR again once it has created a CQ or a QP. Does not sleep.
    pub fn resume(&self) {
        let changes = self.changes.load(Relaxed);
        self.changes.store(changes.next_multiple_of(2), Relaxed);
    }

    fn is_suspended(&self) -> bool {
        self.changes.load(Relaxed) % 2 == 1
    }

    /// The state of a context that has mapped nothing yet.
    pub(crate) fn fresh(&self) -> Restored {
        Restored {
            changes: self.changes.load(Relaxed),
            mm: None,
        }
    }

    /// Maps `len` bytes at `phys` into `vma`, or nothing while access is suspended.
    ///
    /// # Safety
    ///
    /// The arguments are those of a running `mmap` verb, and `entry` is `len` bytes of a BAR.
    /// [`Self::forget`] is called when the entry is freed.
    pub(crate) unsafe fn map(
        &self,
        context: *mut sys::ib_ucontext,
        vma: *mut sys::vm_area_struct,
        entry: *mut sys::rdma_user_mmap_entry,
        (phys, len): (u64, usize),
    ) -> Result {
        let node = RBTreeNodeReservation::new(GFP_KERNEL_ACCOUNT)?;
        // SAFETY: By the caller's promise.
        let file = unsafe {
            to_result(sys::rs_rdma_mmap_io_wc(context, vma, phys, entry))?;
            sys::rs_rdma_area_file(vma)
        };
        // INVARIANT: The file holds the context, which frees its entries before it goes.
        let node = node.into_node((context.addr(), entry.addr()), Range { file, phys, len });
        self.ranges.lock().insert(node);
        if self.is_suspended() {
            // SAFETY: The area has just been filled with I/O pages.
            unsafe { sys::rs_rdma_empty_area(vma) };
        }
        Ok(())
    }

    /// Stops tracking an entry that is being freed.
    pub(crate) fn forget(&self, context: usize, entry: usize) {
        self.ranges.lock().remove(&(context, entry));
    }

    /// The first range of `context` whose entry lies after `entry`.
    fn next_range(&self, context: usize, entry: usize) -> Option<(usize, Range)> {
        let ranges = self.ranges.lock();
        let cursor = ranges.cursor_lower_bound(&(context, entry + 1))?;
        let (&(owner, entry), range) = cursor.current();
        (owner == context).then_some((entry, *range))
    }

    /// Gives the calling process back what it had mapped through `context`, if that was taken away.
    ///
    /// # Safety
    ///
    /// The current task is running a command on `context`.
    pub(crate) unsafe fn restore(
        &self,
        context: *mut sys::ib_ucontext,
        last: &mut Restored,
    ) -> Result {
        let changes = self.changes.load(Relaxed);
        // SAFETY: It only reads a field of the current task.
        let mm = unsafe { sys::rs_rdma_current_mm() }.addr();
        if changes % 2 == 1 {
            return Err(EIO);
        }
        if last.changes == changes && last.mm.is_none_or(|last| last == mm) {
            return Ok(());
        }
        let mut entry = 0;
        while let Some((next, Range { file, phys, len })) = self.next_range(context.addr(), entry) {
            // Without the lock, since this waits for the process's page faults.
            // SAFETY: The command keeps the context's file open, and the context from being
            // disassociated. The core revokes these areas when it is.
            let filled = to_result(unsafe { sys::rs_rdma_restore_bar(file, phys, len) });
            let _ranges = self.ranges.lock();
            if self.changes.load(Relaxed) != changes {
                // SAFETY: As above.
                unsafe { sys::rs_rdma_unmap_bar(file, phys, len) };
                return Err(EIO);
            }
            entry = filled.map(|()| next)?;
        }
        let mm = Some(mm);
        *last = Restored { changes, mm };
        Ok(())
    }
}
