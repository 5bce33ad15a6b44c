// SPDX-License-Identifier: GPL-2.0-only

//! A list of callbacks whose registrations end when they are dropped.

use kernel::{
    prelude::*,
    sync::{Arc, Mutex},
};

/// The lock's content. It is public only so that each list can have a lock class of its own.
pub(crate) struct Entries<T> {
    next_key: u64,
    items: KVec<(u64, T)>,
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self {
            next_key: 0,
            items: KVec::new(),
        }
    }
}

/// A short list of listeners, called in process context.
#[pin_data]
pub(crate) struct Listeners<T> {
    #[pin]
    entries: Mutex<Entries<T>>,
}

impl<T> Listeners<T> {
    /// Takes `new_mutex!(Entries::default())`.
    pub(crate) fn new(lock: impl PinInit<Mutex<Entries<T>>>) -> Result<Arc<Self>> {
        Arc::pin_init(pin_init!(Self { entries <- lock }), GFP_KERNEL)
    }

    pub(crate) fn add(this: &Arc<Self>, listener: T) -> Result<Listening<T>>
    where
        T: Unpin,
    {
        let mut entries = this.entries.lock();
        let key = entries.next_key;
        entries.next_key = key.wrapping_add(1);
        entries.items.push((key, listener), GFP_KERNEL)?;
        Ok(Listening {
            list: this.clone(),
            key,
        })
    }

    pub(crate) fn for_each(&self, mut call: impl FnMut(&T)) {
        for (_, listener) in &self.entries.lock().items {
            call(listener);
        }
    }
}

/// A place in a list. Once it is dropped, the listener neither runs nor will run.
pub(crate) struct Listening<T: Unpin> {
    list: Arc<Listeners<T>>,
    key: u64,
}

impl<T: Unpin> Drop for Listening<T> {
    fn drop(&mut self) {
        let mut entries = self.list.entries.lock();
        let position = entries.items.iter().position(|(key, _)| *key == self.key);
        let removed = position.map(|position| entries.items.remove(position));
        // The listener's own destructor may use the list.
        drop(entries);
        drop(removed);
    }
}
