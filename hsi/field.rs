// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Bit fields.

/// A run of bits in a word of type `W`.
///
/// The word may also be the little-endian form of `W`, as layouts hold it.
#[derive(Clone, Copy)]
pub struct Field<W> {
    /// The largest value of the field.
    pub mask: W,
    /// The position of its lowest bit.
    pub shift: u32,
}

impl<W> Field<W> {
    /// The field that holds values up to `mask`, from bit `shift` on.
    pub const fn new(mask: W, shift: u32) -> Self {
        Self { mask, shift }
    }
}

macro_rules! impl_field {
    ($($word:ty),*) => {$(
        impl Field<$word> {
            /// The field's value in `word`.
            #[inline]
            pub fn get(self, word: impl Into<$word>) -> $word {
                (word.into() >> self.shift) & self.mask
            }

            /// Whether the field is not zero in `word`.
            #[inline]
            pub fn is_set(self, word: impl Into<$word>) -> bool {
                self.get(word) != 0
            }

            /// A word with `value`, cut to the field's width, in the field and zero elsewhere.
            #[inline]
            pub const fn val(self, value: $word) -> $word {
                (value & self.mask) << self.shift
            }

            /// A word with one or zero in the field and zero elsewhere.
            #[inline]
            pub const fn flag(self, on: bool) -> $word {
                self.val(on as $word)
            }

            /// Replaces the field in `word` by `value`, cut to the field's width.
            #[inline]
            pub fn set<T: Copy + Into<$word> + From<$word>>(self, word: &mut T, value: $word) {
                let others = (*word).into() & !self.val(self.mask);
                *word = T::from(others | self.val(value));
            }
        }
    )*};
}

impl_field!(u8, u16, u32);
