// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Registering with libibverbs, and loading the provider whose place this one has taken.

use crate::{sys, verbs, Provider};
use std::{
    env,
    ffi::{c_void, CStr, CString, OsStr},
    fmt, fs,
    io::{self, Write},
    mem::MaybeUninit,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    ptr,
};

/// What `dpkg-divert` adds to the name of a file that it moves aside.
const DIVERTED: &str = ".distrib";

fn explain<P: Provider>(line: fmt::Arguments<'_>) {
    if env::var_os(P::EXPLAIN).is_some() {
        let _ = writeln!(io::stderr(), "{}: {line}", P::NAME.to_string_lossy());
    }
}

/// The library that holds `address`.
fn library_of(address: *const c_void) -> Option<PathBuf> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: The output is ours. On success it holds a string that lasts as long as the library.
    let name = unsafe {
        (libc::dladdr(address, info.as_mut_ptr()) != 0).then_some(())?;
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// The release of rdma-core, from a name such as `libibverbs.so.1.14.56.1`. The number of the private
/// ABI does not change with each of its layouts.
fn release() -> Option<u32> {
    let file = fs::canonicalize(library_of(sys::verbs_register_driver_34 as _)?).ok()?;
    file.file_name()?.to_str()?.split('.').nth(4)?.parse().ok()
}

/// Registers `P`, and after it the diverted provider, which gets the devices that `P` declines.
pub extern "C" fn load<P: Provider>() {
    if release() == Some(sys::VERBS_RELEASE) {
        register::<P>();
    } else {
        explain::<P>(format_args!(
            "declines all devices: libibverbs is not of rdma-core {}",
            sys::VERBS_RELEASE
        ));
    }
    let Some(own) = library_of(load::<P> as _) else {
        return;
    };
    let mut diverted = own.into_os_string();
    diverted.push(DIVERTED);
    if let Ok(diverted) = CString::new(diverted.into_vec()) {
        // SAFETY: It is a provider of libibverbs', which would have loaded it in our place.
        unsafe { libc::dlopen(diverted.as_ptr(), libc::RTLD_NOW) };
    }
}

fn register<P: Provider>() {
    let by_id = sys::verbs_match_ent {
        u: P::DRIVER_ID.into(),
        kind: sys::VERBS_MATCH_DRIVER_ID as u8,
        ..Default::default()
    };
    let ops = sys::verbs_device_ops {
        name: P::NAME.as_ptr(),
        match_min_abi_version: P::ABI,
        match_max_abi_version: P::ABI,
        match_table: Box::leak(Box::new([by_id, Default::default()])).as_ptr(),
        static_providers: ptr::null_mut(),
        match_device: Some(matches::<P>),
        alloc_context: Some(verbs::open::<P>),
        import_context: ptr::null_mut(),
        alloc_device: Some(alloc_device),
        uninit_device: Some(free_device),
    };
    // SAFETY: The table lasts for ever, and has the layout of this release.
    unsafe { sys::verbs_register_driver_34(Box::leak(Box::new(ops))) };
}

/// # Safety
///
/// Only for libibverbs to call, as `match_device`.
unsafe extern "C" fn matches<P: Provider>(device: *mut sys::verbs_sysfs_dev) -> bool {
    // SAFETY: libibverbs passes a device whose name and path are strings.
    let (is_listed, name, path) = unsafe {
        let text = |array: &[_]| CStr::from_ptr(array.as_ptr());
        (
            !(*device).match_.is_null(),
            text(&(*device).ibdev_name),
            text(&(*device).ibdev_path),
        )
    };
    if !is_listed {
        return false;
    }
    let (name, obstacle) = (
        name.to_string_lossy(),
        P::obstacle(Path::new(OsStr::from_bytes(path.to_bytes()))),
    );
    match obstacle {
        Some(obstacle) => explain::<P>(format_args!("declines {name}: {obstacle}")),
        None => explain::<P>(format_args!("takes {name}")),
    }
    obstacle.is_none()
}

extern "C" fn alloc_device(_: *mut sys::verbs_sysfs_dev) -> *mut sys::verbs_device {
    Box::into_raw(Box::default())
}

/// # Safety
///
/// Only for libibverbs to call, as `uninit_device`.
unsafe extern "C" fn free_device(device: *mut sys::verbs_device) {
    // SAFETY: This is the last use of a device from `alloc_device`.
    drop(unsafe { Box::from_raw(device) });
}
