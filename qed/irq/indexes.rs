// SPDX-License-Identifier: GPL-2.0-only

//! The indexes of the default status block, and who serves each.

use super::{Interrupts, StatusBlock};
use kbase::SpinLockIrqSave;
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use qed_hsi::common::PIS_PER_SB;

/// The user of one slot.
pub(crate) trait IndexHandler: Send + Sync {
    /// Called in the interrupt with the slot's new value. Says whether work remains for the thread.
    fn advanced(&self, index: u16) -> bool;

    /// Does that work, in the thread. Meanwhile no slot's [`IndexHandler::advanced`] is called.
    fn finish(&self, _index: u16) {}
}

/// A user that only wants to hear of each change.
impl<F: Fn() + Send + Sync> IndexHandler for F {
    fn advanced(&self, _index: u16) -> bool {
        self();
        false
    }
}

struct User {
    handler: Arc<dyn IndexHandler>,
    slot: u8,
    seen: u16,
    unfinished: bool,
}

#[pin_data]
pub(super) struct Indexes {
    #[pin]
    users: SpinLockIrqSave<[Option<User>; PIS_PER_SB as usize]>,
    /// Held while handlers run in the thread.
    #[pin]
    finishing: Mutex<()>,
}

impl Indexes {
    pub(super) fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            users <- kbase::new_spinlock_irqsave!([const { None }; PIS_PER_SB as usize]),
            finishing <- new_mutex!(()),
        })
    }

    /// Serves the indexes that have moved, and says whether [`Indexes::finish`] has to follow.
    pub(super) fn serve(&self, block: &StatusBlock) -> bool {
        let mut unfinished = false;
        for user in self.users.lock().iter_mut().flatten() {
            let index = block.slot(user.slot);
            if core::mem::replace(&mut user.seen, index) != index {
                user.unfinished = user.handler.advanced(index);
                unfinished |= user.unfinished;
            }
        }
        unfinished
    }

    /// Runs each handler's remaining work. Sleeps.
    pub(super) fn finish(&self) {
        let _finishing = self.finishing.lock();
        while let Some((handler, index)) = self.take_unfinished() {
            handler.finish(index);
        }
    }

    fn take_unfinished(&self) -> Option<(Arc<dyn IndexHandler>, u16)> {
        let mut users = self.users.lock();
        let user = users.iter_mut().flatten().find(|user| user.unfinished)?;
        user.unfinished = false;
        Some((user.handler.clone(), user.seen))
    }
}

/// A slot of the default status block. Once it is dropped, its handler neither runs nor will run.
pub(crate) struct SbIndex {
    interrupts: Arc<Interrupts>,
    pub(crate) index: u8,
}

impl Interrupts {
    /// Takes a free slot, whose value is zero.
    pub(crate) fn claim_index(self: &Arc<Self>, handler: Arc<dyn IndexHandler>) -> Result<SbIndex> {
        let mut users = self.indexes.users.lock();
        let (user, index) = users
            .iter_mut()
            .zip(0..)
            .find(|(user, _)| user.is_none())
            .ok_or(ENOSPC)?;
        *user = Some(User {
            handler,
            slot: index,
            seen: 0,
            unfinished: false,
        });
        let interrupts = self.clone();
        Ok(SbIndex { interrupts, index })
    }
}

impl SbIndex {
    pub(crate) fn value(&self) -> u16 {
        self.interrupts.default_block.slot(self.index)
    }
}

impl Drop for SbIndex {
    fn drop(&mut self) {
        let Indexes {
            users, finishing, ..
        } = &self.interrupts.indexes;
        let (finishing, mut users) = (finishing.lock(), users.lock());
        let user = users.get_mut(usize::from(self.index)).map(Option::take);
        // The next user of the slot counts from zero.
        self.interrupts.default_block.clear_slot(self.index);
        // The handler's destructor may sleep.
        drop((users, finishing, user));
    }
}
