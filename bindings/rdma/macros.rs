// SPDX-License-Identifier: GPL-2.0-only

//! Rust types for C enumerations.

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

pub(crate) use c_enum;
