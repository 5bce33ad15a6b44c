// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Words of flags.

/// Defines a set of flags.
#[macro_export]
macro_rules! flags {
    ($(#[$doc:meta])* $name:ident($ty:ty) { $($flag:ident = $bits:expr,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name(pub $ty);

        impl $name {
            /// No flag.
            pub const NONE: Self = Self(0);
            $(
                #[doc = concat!("The verbs' `", stringify!($flag), "`.")]
                pub const $flag: Self = Self($bits);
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
