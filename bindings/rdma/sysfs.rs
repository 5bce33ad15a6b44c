// SPDX-License-Identifier: GPL-2.0-only

//! A device's own sysfs files, whose text never changes.

use core::ptr;

use kernel::fmt;
use kernel::prelude::*;
use kernel::str::CString;
use kernel::types::Opaque;

use crate::sys;

/// An attribute group. It must outlive the device's registration.
///
/// # Invariants
///
/// `group` points into the buffer of `_list`, that into the buffer of `_files`, and each file to
/// one of `_texts`. None of them changes after construction.
pub(crate) struct Attributes {
    group: Opaque<sys::attribute_group>,
    _list: KVec<*mut sys::attribute>,
    _files: KVec<Opaque<sys::rs_rdma_text_attr>>,
    _texts: KVec<CString>,
}

impl Attributes {
    pub(crate) fn new(specs: &[(&'static CStr, fmt::Arguments<'_>)]) -> Result<Pin<KBox<Self>>> {
        let mut texts = KVec::with_capacity(specs.len(), GFP_KERNEL)?;
        let mut files = KVec::with_capacity(specs.len(), GFP_KERNEL)?;
        let mut list = KVec::with_capacity(specs.len() + 1, GFP_KERNEL)?;
        for (_, text) in specs {
            texts.push(CString::try_from_fmt(*text)?, GFP_KERNEL)?;
            files.push(Opaque::zeroed(), GFP_KERNEL)?;
        }
        for (((name, _), text), file) in specs.iter().zip(&texts).zip(&files) {
            // SAFETY: The file is zeroed and ours, and both strings live as long as it does.
            let attribute = unsafe {
                sys::rs_rdma_text_attr_init(file.get(), name.as_char_ptr(), text.as_char_ptr())
            };
            list.push(attribute, GFP_KERNEL)?;
        }
        list.push(ptr::null_mut(), GFP_KERNEL)?;
        let group = Opaque::zeroed();
        // SAFETY: The group is zeroed and ours, and the list ends with a null pointer.
        unsafe { sys::rs_rdma_attr_group_init(group.get(), list.as_mut_ptr()) };
        let attributes = Self {
            group,
            _list: list,
            _files: files,
            _texts: texts,
        };
        Ok(KBox::pin(attributes, GFP_KERNEL)?)
    }

    pub(crate) fn group(&self) -> *const sys::attribute_group {
        self.group.get()
    }
}
