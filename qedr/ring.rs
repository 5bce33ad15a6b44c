// SPDX-License-Identifier: GPL-2.0-only

//! The ring of a kernel consumer's work queue or SRQ.

use kbase::dma::Cursor;
use qed_queue::{
    batch::Tail,
    wqe::{Element, ELEMENT_WORDS},
};

pub(crate) struct RingTail(pub(crate) Cursor<ELEMENT_WORDS>);

impl Tail for RingTail {
    #[inline(always)]
    fn append(&mut self, element: Element) {
        self.0.append(element);
    }
}
