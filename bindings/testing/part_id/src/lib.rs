// SPDX-License-Identifier: GPL-2.0-only

//! Preloaded into perftest, it gives the device the part number of one for which that program uses
//! `ibv_wr_*`. perftest has a fixed list of those, and no option to add one.

use std::{
    ffi::{c_char, c_int, c_void},
    mem,
};

const RTLD_NEXT: isize = -1;
/// Of `vendor_part_id` in `ibv_device_attr`, in words.
const PART_ID_WORD: usize = 25;
/// Amazon's EFA.
const LISTED_PART: u32 = 0xefa0;

extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

/// # Safety
///
/// As for libibverbs' function.
#[no_mangle]
pub unsafe extern "C" fn ibv_query_device(context: *mut c_void, attr: *mut u32) -> c_int {
    type Function = Option<unsafe extern "C" fn(*mut c_void, *mut u32) -> c_int>;
    // SAFETY: The symbol is null or of this type, and the attributes have that field.
    unsafe {
        let query =
            mem::transmute::<*mut c_void, Function>(dlsym(RTLD_NEXT, c"ibv_query_device".as_ptr()));
        let status = query.expect("libibverbs is loaded")(context, attr);
        attr.add(PART_ID_WORD).write(LISTED_PART);
        status
    }
}
