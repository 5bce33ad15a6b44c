// SPDX-License-Identifier: GPL-2.0-only

//! Rust types for C enumerations and flag words.

/// Defines an enum whose variants stand for C constants. Other values convert to `EINVAL`.
macro_rules! c_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$vdoc:meta])* $variant:ident = $c:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u32)]
        pub enum $name {
            $(
                $(#[$vdoc])*
                #[doc = concat!("`", stringify!($c), "`.")]
                $variant = $crate::sys::$c,
            )+
        }

        impl TryFrom<u32> for $name {
            type Error = kernel::error::Error;

            #[inline]
            fn try_from(value: u32) -> kernel::error::Result<Self> {
                match value {
                    $($crate::sys::$c => Ok(Self::$variant),)+
                    _ => Err(kernel::error::code::EINVAL),
                }
            }
        }
    };
}

/// Defines a set of flags that stand for C constants.
macro_rules! c_flags {
    ($(#[$doc:meta])* $name:ident($ty:ty) { $($flag:ident = $c:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name(pub(crate) $ty);

        impl $name {
            /// No flag.
            pub const NONE: Self = Self(0);
            $(
                #[doc = concat!("`", stringify!($c), "`.")]
                pub const $flag: Self = Self($crate::sys::$c as $ty);
            )+

            /// Whether every flag of `other` is set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any flag of `other` is set.
            #[inline]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }
        }

        impl core::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}

pub(crate) use {c_enum, c_flags};
