// SPDX-License-Identifier: GPL-2.0-only

//! The names that the modules' source files take from the kernel and from crates that need it.

pub mod prelude {
    use std::{
        num::TryFromIntError,
        ops::{Deref, DerefMut},
    };

    pub use Error::*;

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[allow(clippy::upper_case_acronyms)]
    pub enum Error {
        ECONNREFUSED,
        ECONNRESET,
        EINVAL,
        EMSGSIZE,
        ENOMEM,
        EPROTO,
        ETIMEDOUT,
    }

    impl From<TryFromIntError> for Error {
        fn from(_: TryFromIntError) -> Self {
            EINVAL
        }
    }

    pub type Result<T = ()> = core::result::Result<T, Error>;

    pub struct Flags;
    pub const GFP_KERNEL: Flags = Flags;

    pub struct KVVec<T>(Vec<T>);

    impl<T> KVVec<T> {
        #[allow(clippy::new_without_default)]
        pub fn new() -> Self {
            Self(Vec::new())
        }

        pub fn from_elem(item: T, count: usize, _: Flags) -> Result<Self>
        where
            T: Clone,
        {
            Ok(Self(vec![item; count]))
        }

        pub fn with_capacity(capacity: usize, _: Flags) -> Result<Self> {
            Ok(Self(Vec::with_capacity(capacity)))
        }

        pub fn push(&mut self, item: T, _: Flags) -> Result {
            self.0.push(item);
            Ok(())
        }

        pub fn reserve(&mut self, more: usize, _: Flags) -> Result {
            self.0.reserve_exact(more);
            Ok(())
        }

        pub fn push_within_capacity(&mut self, item: T) -> Result {
            if self.0.len() == self.0.capacity() {
                return Err(EINVAL);
            }
            self.push(item, GFP_KERNEL)
        }

        pub fn pop(&mut self) -> Option<T> {
            self.0.pop()
        }
    }

    impl<T> Deref for KVVec<T> {
        type Target = [T];

        fn deref(&self) -> &[T] {
            &self.0
        }
    }

    impl<T> DerefMut for KVVec<T> {
        fn deref_mut(&mut self) -> &mut [T] {
            &mut self.0
        }
    }
}

/// One queue for both ends, without weights. KUnit tests the real one.
pub mod channel {
    use super::prelude::*;
    use std::{cell::RefCell, collections::VecDeque, rc::Rc};

    pub struct End<T> {
        items: Rc<RefCell<VecDeque<T>>>,
        depth: usize,
        count: u32,
    }

    pub type Producer<T> = End<T>;
    pub type Consumer<T> = End<T>;
    pub struct Reservation<'a, T>(&'a mut End<T>);

    pub fn channel<T>(depth: u16, _max_weight: u32) -> Result<(End<T>, End<T>)> {
        let items = Rc::default();
        let end = || End {
            items: Rc::clone(&items),
            depth: depth.into(),
            count: 0,
        };
        Ok((end(), end()))
    }

    impl<T> End<T> {
        pub fn pushed(&self) -> u32 {
            self.count
        }

        pub fn popped(&self) -> u32 {
            self.count
        }

        pub fn waiting(&self) -> u32 {
            self.items.borrow().len() as u32
        }

        pub fn is_empty(&self) -> bool {
            self.waiting() == 0
        }

        pub fn reserve(&mut self, _weight: u8) -> Result<Reservation<'_, T>> {
            let has_room = self.items.borrow().len() < self.depth;
            has_room.then_some(Reservation(self)).ok_or(ENOMEM)
        }

        pub fn pop(&mut self) -> Option<T> {
            let item = self.items.borrow_mut().pop_front()?;
            self.count += 1;
            Some(item)
        }
    }

    impl<T> Reservation<'_, T> {
        pub fn fill(self, item: T) {
            self.0.items.borrow_mut().push_back(item);
            self.0.count += 1;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QpEvent {
    AccessError,
    Fatal,
    InvalidRequest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wc {
    pub status: WcStatus,
    pub opcode: WcOpcode,
    pub byte_len: u32,
    pub extra: WcExtra,
}

impl Wc {
    pub fn new(status: WcStatus, opcode: WcOpcode, byte_len: u32) -> Self {
        let extra = WcExtra::None;
        Self {
            status,
            opcode,
            byte_len,
            extra,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WcStatus {
    Success,
    LocalLength,
    LocalQpOperation,
    LocalProtection,
    Flushed,
    MwBind,
    BadResponse,
    LocalAccess,
    RemoteInvalidRequest,
    RemoteAccess,
    RemoteOperation,
    RetryExceeded,
    RnrRetryExceeded,
    General,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WcOpcode {
    Send,
    Recv,
    RecvRdmaWithImm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WcExtra {
    None,
    Immediate(u32),
    Invalidated(u32),
}
