// SPDX-License-Identifier: GPL-2.0-only

//! Address handles for RoCE peers.

use core::marker::PhantomData;
use core::net::Ipv6Addr;

use kernel::error::from_err_ptr;
use kernel::prelude::*;

use crate::device::Kept;
use crate::{sys, Buffer, Device, Wc, PORT};

/// Both ends of a path.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The source's place in the GID table.
    pub gid_index: u8,
    /// The destination's GID.
    pub destination: Ipv6Addr,
    /// The next hop.
    pub mac: [u8; 6],
}

impl Route {
    pub(crate) fn attr(self) -> sys::rdma_ah_attr {
        // SAFETY: Zero is valid for every field.
        let mut attr: sys::rdma_ah_attr = unsafe { core::mem::zeroed() };
        attr.type_ = sys::RDMA_AH_ATTR_TYPE_ROCE;
        attr.ah_flags = sys::IB_AH_GRH as u8;
        attr.port_num = PORT;
        attr.grh.sgid_index = self.gid_index;
        attr.grh.dgid.raw = self.destination.octets();
        attr.grh.hop_limit = 64;
        attr.__bindgen_anon_1.roce.dmac = self.mac;
        attr
    }
}

/// An address handle.
///
/// # Invariants
///
/// The device keeps it.
#[derive(Clone, Copy)]
pub struct Ah<'d>(pub(crate) *mut sys::ib_ah, PhantomData<Device<'d>>);

// SAFETY: A handle never changes.
unsafe impl Sync for Ah<'_> {}

impl<'d> Ah<'d> {
    /// # Safety
    ///
    /// `create` returns an error pointer, or a new handle in the PD of `device`.
    unsafe fn keep(device: Device<'d>, create: impl FnOnce() -> *mut sys::ib_ah) -> Result<Self> {
        // SAFETY: By the caller's promise.
        unsafe {
            device.keep(|| from_err_ptr(create()).map(|ah| (Kept::Ah(ah), Self(ah, PhantomData))))
        }
    }

    /// An address handle for `route`.
    pub fn new(device: Device<'d>, route: Route) -> Result<Self> {
        let (mut attr, flags) = (route.attr(), sys::RDMA_CREATE_AH_SLEEPABLE);
        // SAFETY: The PD is valid, and the core checks `attr`.
        unsafe {
            Self::keep(device, || {
                sys::rdma_create_ah(device.pd(), &mut attr, flags)
            })
        }
    }

    /// An address handle for the sender of the datagram that `wc` reports in `buffer`.
    pub fn reply(device: Device<'d>, wc: &Wc, buffer: Buffer<'d>) -> Result<Self> {
        let mut grh = [0u64; size_of::<sys::ib_grh>() / 8];
        buffer.read(grh.as_mut_bytes())?;
        // SAFETY: The PD is valid. The core reads only plain numbers of `wc`, and checks `grh`.
        unsafe {
            Self::keep(device, || {
                sys::ib_create_ah_from_wc(device.pd(), &wc.0, grh.as_ptr().cast(), PORT)
            })
        }
    }
}
