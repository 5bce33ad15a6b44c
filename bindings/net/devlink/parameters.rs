// SPDX-License-Identifier: GPL-2.0-only

//! Parameters that take effect at the next reload.

use super::Shared;
use crate::{sys, Explanation};
use core::{mem::MaybeUninit, ptr};
use kernel::{
    error::{from_result, to_result},
    prelude::*,
};

const FIRST_OWN_ID: u32 = sys::devlink_param_generic_id_DEVLINK_PARAM_GENERIC_ID_MAX + 1;
const DRIVERINIT: c_ulong = 1 << sys::devlink_param_cmode_DEVLINK_PARAM_CMODE_DRIVERINIT;

/// A parameter. Its value is a `u32`, which for all but a `Number` is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// The generic `enable_roce`.
    EnableRoce,
    /// The generic `enable_iwarp`.
    EnableIwarp,
    /// A boolean of the driver's own.
    Flag(&'static CStr),
    /// A number of the driver's own.
    Number(&'static CStr),
}

impl Parameter {
    /// The name that users know it by.
    pub fn name(self) -> &'static CStr {
        match self {
            Self::EnableRoce => c"enable_roce",
            Self::EnableIwarp => c"enable_iwarp",
            Self::Flag(name) | Self::Number(name) => name,
        }
    }

    fn describe(self, own_id: u32) -> sys::devlink_param {
        let id = match self {
            Self::EnableRoce => sys::devlink_param_generic_id_DEVLINK_PARAM_GENERIC_ID_ENABLE_ROCE,
            Self::EnableIwarp => {
                sys::devlink_param_generic_id_DEVLINK_PARAM_GENERIC_ID_ENABLE_IWARP
            }
            Self::Flag(_) | Self::Number(_) => own_id,
        };
        sys::devlink_param {
            id,
            name: self.name().as_char_ptr(),
            generic: id < FIRST_OWN_ID,
            type_: match self {
                Self::Number(_) => sys::devlink_param_type_DEVLINK_PARAM_TYPE_U32,
                _ => sys::devlink_param_type_DEVLINK_PARAM_TYPE_BOOL,
            },
            supported_cmodes: DRIVERINIT,
            validate: Some(validate),
            // SAFETY: The other fields are optional functions.
            ..unsafe { MaybeUninit::zeroed().assume_init() }
        }
    }

    /// # Safety
    ///
    /// `value` points to a value of this parameter's type.
    unsafe fn read(self, value: *const sys::devlink_param_value) -> u32 {
        // SAFETY: The member is the one for the type that `describe` gave.
        unsafe {
            match self {
                Self::Number(_) => (*value).vu32,
                _ => (*value).vbool.into(),
            }
        }
    }
}

/// The parameters of an instance, which points into `raw` while they are registered.
///
/// # Invariants
///
/// Each element of `raw` describes the element of `parameters` at the same place.
pub(super) struct Table {
    parameters: KVec<Parameter>,
    pub(super) raw: KVec<sys::devlink_param>,
}

impl Table {
    pub(super) fn new(list: impl Iterator<Item = Parameter>) -> Result<Self> {
        let (mut parameters, mut raw) = (KVec::new(), KVec::new());
        for (parameter, own_id) in list.zip(FIRST_OWN_ID..) {
            parameters.push(parameter, GFP_KERNEL)?;
            raw.push(parameter.describe(own_id), GFP_KERNEL)?;
        }
        Ok(Self { parameters, raw })
    }

    fn ids(&self) -> impl Iterator<Item = (Parameter, u32)> + '_ {
        let ids = self.raw.iter().map(|raw| raw.id);
        self.parameters.iter().copied().zip(ids)
    }

    fn id(&self, wanted: Parameter) -> Result<u32> {
        let found = self.ids().find(|&(parameter, _)| parameter == wanted);
        found.map(|(_, id)| id).ok_or(EINVAL)
    }
}

/// The values that are in force.
///
/// # Invariants
///
/// This thread holds the lock of `devlink`, with which `table` is registered.
pub struct Values<'a> {
    devlink: *mut sys::devlink,
    table: &'a Table,
}

impl<'a> Values<'a> {
    /// # Safety
    ///
    /// The invariant holds for as long as the result lives.
    pub(super) unsafe fn new(devlink: *mut sys::devlink, table: &'a Table) -> Self {
        Self { devlink, table }
    }

    /// Reads one.
    pub fn get(&self, parameter: Parameter) -> Result<u32> {
        let (id, mut value) = (self.table.id(parameter)?, MaybeUninit::uninit());
        // SAFETY: The instance is valid. On success the call has written a value of `id`'s type.
        unsafe {
            to_result(sys::devl_param_driverinit_value_get(
                self.devlink,
                id,
                value.as_mut_ptr(),
            ))?;
            Ok(parameter.read(value.as_ptr()))
        }
    }

    /// Replaces one, and makes that its default.
    pub fn set(&mut self, parameter: Parameter, value: u32) -> Result {
        let id = self.table.id(parameter)?;
        // SAFETY: Every member of the union is plain numbers.
        let mut raw: sys::devlink_param_value = unsafe { MaybeUninit::zeroed().assume_init() };
        match parameter {
            Parameter::Number(_) => raw.vu32 = value,
            _ => raw.vbool = value != 0,
        }
        // SAFETY: The instance is locked and has this parameter. The call copies the value.
        unsafe { sys::devl_param_driverinit_value_set(self.devlink, id, ptr::from_mut(&mut raw)) };
        Ok(())
    }
}

/// # Safety
///
/// Only devlink calls this, as `validate`.
unsafe extern "C" fn validate(
    devlink: *mut sys::devlink,
    id: u32,
    value: *mut sys::devlink_param_value,
    extack: *mut sys::netlink_ext_ack,
) -> c_int {
    // SAFETY: This is a callback of `devlink`.
    let shared = unsafe { Shared::of(devlink) };
    from_result(|| {
        let found = shared.table.ids().find(|&(_, other)| other == id);
        let (parameter, _) = found.ok_or(EINVAL)?;
        // SAFETY: devlink has checked the request's type against that of `id`.
        let value = unsafe { parameter.read(value) };
        // SAFETY: It is this callback's.
        let why = &mut unsafe { Explanation::new(extack, None) };
        shared.ops.propose(parameter, value, why).map(|()| 0)
    })
}
