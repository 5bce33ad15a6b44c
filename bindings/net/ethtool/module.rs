// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool -m`: the EEPROM of an SFP or QSFP module.

use crate::{callback::callbacks, sys};
use core::slice;
use kernel::{bindings::net_device, prelude::*};

/// The I2C addresses of the pages, in the order in which `ethtool` counts their bytes.
const IDENTITY: u8 = 0xa0;
const DIAGNOSTICS: u8 = 0xa2;
const PAGE_LEN: usize = 256;

/// The identifiers of SFF-8024.
const SFP: u8 = 0x03;
const QSFP: u8 = 0x0c;
const QSFP_PLUS: u8 = 0x0d;
const QSFP28: u8 = 0x11;
/// The byte of SFF-8472 that says whether an SFP has diagnostics, and the bit.
const MONITORING: (u8, u8) = (92, 0x40);

callbacks! {
    pub(super) fn describe(call, out: &mut sys::ethtool_modinfo) -> Result {
        let byte = |offset| {
            let mut byte = 0;
            call.ops.read_module(IDENTITY, offset, slice::from_mut(&mut byte)).map(|()| byte)
        };
        (out.type_, out.eeprom_len) = match byte(0)? {
            SFP if byte(MONITORING.0)? & MONITORING.1 != 0 => {
                (sys::ETH_MODULE_SFF_8472, sys::ETH_MODULE_SFF_8472_LEN)
            }
            SFP => (sys::ETH_MODULE_SFF_8079, sys::ETH_MODULE_SFF_8079_LEN),
            QSFP | QSFP_PLUS => (sys::ETH_MODULE_SFF_8436, sys::ETH_MODULE_SFF_8436_LEN),
            QSFP28 => (sys::ETH_MODULE_SFF_8636, sys::ETH_MODULE_SFF_8636_LEN),
            other => {
                let mut why = call.why(None);
                return Err(why.fail(EINVAL, fmt!("The module is of the unknown kind {other:#x}")));
            }
        };
        Ok(())
    }

    pub(super) fn read(call, request: &mut sys::ethtool_eeprom, data: *mut u8) -> Result {
        // SAFETY: The stack passes an initialised buffer of that length.
        let data = unsafe { slice::from_raw_parts_mut(data, request.len as usize) };
        let offset = request.offset as usize;
        let (first, second) = data.split_at_mut(PAGE_LEN.saturating_sub(offset).min(data.len()));
        call.ops.read_module(IDENTITY, offset as u8, first)?;
        call.ops.read_module(DIAGNOSTICS, offset.saturating_sub(PAGE_LEN).try_into()?, second)
    }
}
