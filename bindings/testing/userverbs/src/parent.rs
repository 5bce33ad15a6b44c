// SPDX-License-Identifier: GPL-2.0-only

//! A parent domain that lets a test at the rings of its queues.

use crate::{context::extended, created, sys, Pd};
use std::{
    ffi::c_void,
    io,
    marker::PhantomData,
    ptr,
    sync::{atomic::AtomicU64, Mutex},
};

const PAGE_WORDS: usize = 512;

type Rings = Mutex<Vec<&'static [AtomicU64]>>;

pub struct ParentDomain<'a> {
    pd: Pd<'a>,
    rings: Box<Rings>,
}

/// Each ring is leaked, so that a test can use it at any time.
unsafe extern "C" fn alloc(
    _: *mut sys::ibv_pd,
    rings: *mut c_void,
    size: usize,
    _: usize,
    _: u64,
) -> *mut c_void {
    let words = size / size_of::<u64>();
    let room = Vec::from_iter((0..words + PAGE_WORDS).map(|_| AtomicU64::new(0))).leak();
    let skip = room.as_ptr().align_offset(PAGE_WORDS * size_of::<u64>());
    let ring = &room[skip..][..words];
    // SAFETY: It is the pointer that the domain was made with, and the domain is alive.
    unsafe { &*rings.cast::<Rings>() }
        .lock()
        .expect("no holder panics")
        .push(ring);
    ring.as_ptr().cast_mut().cast()
}

extern "C" fn free(_: *mut sys::ibv_pd, _: *mut c_void, _: *mut c_void, _: u64) {}

impl<'a> ParentDomain<'a> {
    pub fn new(pd: &'a Pd<'_>) -> io::Result<Self> {
        let rings = Box::<Rings>::default();
        let mut attr = sys::ibv_parent_domain_init_attr {
            pd: pd.0,
            td: ptr::null_mut(),
            comp_mask: sys::IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS
                | sys::IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
            alloc: Some(alloc),
            free: Some(free),
            pd_context: ptr::from_ref(&*rings).cast_mut().cast(),
        };
        // SAFETY: The PD and the list of rings outlive the domain.
        let parent = created(unsafe {
            let context = (*pd.0).context;
            (*extended(context))
                .alloc_parent_domain
                .ok_or(io::ErrorKind::Unsupported)?(context, &mut attr)
        })?;
        Ok(Self {
            pd: Pd(parent, PhantomData),
            rings,
        })
    }

    pub fn pd(&self) -> &Pd<'a> {
        &self.pd
    }

    /// The rings allocated so far, oldest first.
    pub fn rings(&self) -> Vec<&'static [AtomicU64]> {
        self.rings.lock().expect("no holder panics").clone()
    }
}
