// SPDX-License-Identifier: GPL-2.0-only

//! The names that the modules' source files take from the kernel and from crates that need it.

pub mod prelude {
    use std::{
        num::NonZeroI32,
        ops::{Deref, DerefMut},
    };

    pub use verbs_common::errors::*;

    pub const EPROTO: Error = errno(71);
    pub const EMSGSIZE: Error = errno(90);
    pub const ECONNRESET: Error = errno(104);
    pub const ETIMEDOUT: Error = errno(110);
    pub const ECONNREFUSED: Error = errno(111);

    const fn errno(number: i32) -> Error {
        Error(NonZeroI32::new(number).unwrap())
    }

    pub struct Flags;
    pub const GFP_KERNEL: Flags = Flags;

    #[derive(Debug, Default)]
    pub struct KVVec<T>(Vec<T>);
    pub type KVec<T> = KVVec<T>;

    impl<T> KVVec<T> {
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

        pub fn as_ptr(&self) -> *const T {
            self.0.as_ptr()
        }

        pub fn as_mut_ptr(&mut self) -> *mut T {
            self.0.as_mut_ptr()
        }

        pub fn push(&mut self, item: T, _: Flags) -> Result {
            self.0.push(item);
            Ok(())
        }

        pub fn extend_from_slice(&mut self, items: &[T], _: Flags) -> Result
        where
            T: Clone,
        {
            self.0.extend_from_slice(items);
            Ok(())
        }

        pub fn len(&self) -> usize {
            self.0.len()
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

pub mod log {
    pub fn warn_on(is_wrong: bool) {
        assert!(!is_wrong);
    }
}
