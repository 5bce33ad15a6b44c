// SPDX-License-Identifier: GPL-2.0-only

//! A QEMU plugin that counts a guest kernel's instructions. See Documentation/performance.md.
//!
//! Its arguments are `out=FILE`, and the hexadecimal addresses `timer`, `device` and `idle`.
//! With `libraries=on` it counts those of shared libraries instead.

mod tally;

use std::{
    collections::HashMap,
    ffi::{c_char, c_int, c_uint, c_void, CStr},
    fs::File,
    io::Write,
    ptr, slice,
    sync::{Mutex, MutexGuard},
};
use tally::{Effect, Tally};

const KERNEL: u64 = 1 << 63;
/// With `nokaslr`, modules lie above this.
const MODULES: u64 = 0xffff_ffff_a000_0000;
/// Shared libraries lie above this, and programs below.
const LIBRARIES: u64 = 0x7000_0000_0000;
const NO_REGISTERS: c_int = 0;
const READS: c_int = 1;
/// `mov offset(%rsi), %rsp`, with which `__switch_to_asm` takes the next task's stack.
const TASK_SWITCH: [u8; 3] = [0x48, 0x8b, 0xa6];

type Executed = extern "C" fn(c_uint, *mut c_void);

extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(
        id: u64,
        callback: unsafe extern "C" fn(*mut c_void, *mut c_void),
        data: *mut c_void,
    );
    fn qemu_plugin_register_vcpu_insn_exec_cb(
        instruction: *mut c_void,
        callback: Executed,
        flags: c_int,
        data: *mut c_void,
    );
    fn qemu_plugin_register_vcpu_mem_cb(
        instruction: *mut c_void,
        callback: extern "C" fn(c_uint, u32, u64, *mut c_void),
        flags: c_int,
        accesses: c_int,
        data: *mut c_void,
    );
    fn qemu_plugin_tb_n_insns(block: *mut c_void) -> usize;
    fn qemu_plugin_tb_get_insn(block: *mut c_void, index: usize) -> *mut c_void;
    fn qemu_plugin_insn_vaddr(instruction: *mut c_void) -> u64;
    fn qemu_plugin_insn_data(instruction: *mut c_void, to: *mut u8, len: usize) -> usize;
}

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static qemu_plugin_version: c_int = 7;

struct Plugin {
    tally: Tally,
    landmarks: HashMap<u64, Effect>,
    out: File,
    counts_libraries: bool,
}

static PLUGIN: Mutex<Option<Plugin>> = Mutex::new(None);

fn plugin() -> MutexGuard<'static, Option<Plugin>> {
    PLUGIN.lock().expect("a panic ends QEMU")
}

fn configure(arguments: &HashMap<&str, &str>) -> Option<Plugin> {
    let landmarks = [
        ("timer", Effect::TimerInterrupt),
        ("device", Effect::DeviceInterrupt),
        ("idle", Effect::Idle),
    ]
    .map(|(name, effect)| Some((u64::from_str_radix(arguments.get(name)?, 16).ok()?, effect)));
    Some(Plugin {
        tally: Tally::default(),
        counts_libraries: arguments.get("libraries") == Some(&"on"),
        landmarks: landmarks.into_iter().collect::<Option<_>>()?,
        out: File::create(arguments.get("out")?).ok()?,
    })
}

/// # Safety
///
/// Only for QEMU to call.
#[no_mangle]
pub unsafe extern "C" fn qemu_plugin_install(
    id: u64,
    _info: *const c_void,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    let arguments = match count {
        // SAFETY: QEMU passes that many strings.
        1.. => unsafe { slice::from_raw_parts(arguments, count as usize) },
        _ => &[],
    };
    let texts = arguments.iter().map(|&text| {
        // SAFETY: Each is a C string that outlasts this call.
        unsafe { CStr::from_ptr(text) }
    });
    let pairs = texts.filter_map(|text| text.to_str().ok()?.split_once('='));
    let Some(configured) = configure(&pairs.collect()) else {
        eprintln!("counter: needs a writable out=, and timer=, device= and idle=");
        return 1;
    };
    *plugin() = Some(configured);
    // SAFETY: `id` is ours, and the callback has the signature of version 7.
    unsafe { qemu_plugin_register_vcpu_tb_trans_cb(id, translated, ptr::null_mut()) };
    0
}

/// Watches a block of the kernel as a whole, and each instruction of a module. An access to a device
/// cuts its block short, which would count the rest of it twice.
///
/// # Safety
///
/// Only for QEMU to call, with the block that it is translating.
unsafe extern "C" fn translated(block: *mut c_void, _: *mut c_void) {
    let Some(Plugin {
        tally,
        landmarks,
        counts_libraries,
        ..
    }) = &mut *plugin()
    else {
        return;
    };
    // SAFETY: The block is valid during this call.
    let len = unsafe { qemu_plugin_tb_n_insns(block) };
    for index in 0..len {
        let mut code = [0; 16];
        // SAFETY: The block has that instruction, and `code` has the room that is stated.
        let (instruction, address, size) = unsafe {
            let instruction = qemu_plugin_tb_get_insn(block, index);
            let size = qemu_plugin_insn_data(instruction, code.as_mut_ptr(), code.len());
            (instruction, qemu_plugin_insn_vaddr(instruction), size)
        };
        if address >= KERNEL && code.starts_with(&TASK_SWITCH) {
            // SAFETY: The instruction is valid during this call.
            unsafe {
                qemu_plugin_register_vcpu_mem_cb(
                    instruction,
                    switched,
                    NO_REGISTERS,
                    READS,
                    ptr::null_mut(),
                )
            };
        }
        let weight = match address {
            _ if *counts_libraries => (LIBRARIES..KERNEL).contains(&address).into(),
            MODULES.. => 1,
            KERNEL.. if index == 0 => len as u64,
            _ => 0,
        };
        let branch =
            Effect::of_branch(&code[..size]).filter(|_| address >= KERNEL && !*counts_libraries);
        let effect = Effect::of(&code[..size])
            .or(landmarks.get(&address).copied())
            .or(branch);
        if weight > 0 || effect.is_some() {
            let site = ptr::without_provenance_mut(tally.add_site(address, weight, effect));
            // SAFETY: The instruction is valid during this call, and the data is only a number.
            unsafe {
                qemu_plugin_register_vcpu_insn_exec_cb(instruction, executed, NO_REGISTERS, site)
            };
        }
    }
}

/// The address that was read lies in the next task, and so names it.
extern "C" fn switched(cpu: c_uint, _: u32, address: u64, _: *mut c_void) {
    if let Some(Plugin { tally, .. }) = &mut *plugin() {
        tally.switch(cpu as usize, address);
    }
}

extern "C" fn executed(cpu: c_uint, site: *mut c_void) {
    let Some(Plugin { tally, out, .. }) = &mut *plugin() else {
        return;
    };
    if let Some(nodes) = tally.execute(cpu as usize, site.addr()) {
        let words = nodes
            .iter()
            .map(|node| format!("{}:{:x}:{} ", node.caller, node.address, node.instructions));
        let line: String = words.chain(["\n".into()]).collect();
        out.write_all(line.as_bytes())
            .expect("the output is writable");
    }
}
