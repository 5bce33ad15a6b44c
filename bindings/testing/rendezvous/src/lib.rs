// SPDX-License-Identifier: GPL-2.0-only

//! Preloaded into both ends of perftest, it holds each `rdma_connect` back until the server has
//! made its `rdma_listen`.
//!
//! perftest's server tells the client to connect before it listens, and a client that is refused
//! uses memory that it has freed. On a busy host that crashes it, on rxe and siw too.
//!
//! `RENDEZVOUS_HOST` is the server's address. It announces its first listen by opening the TCP port
//! `RENDEZVOUS_PORT`, and each later one by opening the next port.

use std::{
    env,
    ffi::{c_char, c_int, c_void, CStr},
    mem,
    net::{SocketAddr, TcpListener, TcpStream},
    sync::atomic::{AtomicU16, Ordering},
    thread,
    time::Duration,
};

const RTLD_NEXT: isize = -1;

extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

/// Calls librdmacm's own function `name`.
///
/// # Safety
///
/// The function takes these arguments and returns an `int`, and they are valid for it.
unsafe fn forward<T>(name: &CStr, id: *mut c_void, argument: T) -> c_int {
    type Function<T> = Option<unsafe extern "C" fn(*mut c_void, T) -> c_int>;
    // SAFETY: The name is terminated. The symbol is null or, by the caller's promise, of this type.
    unsafe {
        let function = mem::transmute::<*mut c_void, Function<T>>(dlsym(RTLD_NEXT, name.as_ptr()));
        function.expect("librdmacm is loaded")(id, argument)
    }
}

fn next_meeting() -> SocketAddr {
    static HELD: AtomicU16 = AtomicU16::new(0);
    let setting = |name| env::var(name).expect(name);
    let host = setting("RENDEZVOUS_HOST").parse().expect("an address");
    let port: u16 = setting("RENDEZVOUS_PORT").parse().expect("a port");
    SocketAddr::new(host, port + HELD.fetch_add(1, Ordering::Relaxed))
}

/// # Safety
///
/// As for librdmacm's function.
#[no_mangle]
pub unsafe extern "C" fn rdma_listen(id: *mut c_void, backlog: c_int) -> c_int {
    // SAFETY: By the caller's promise.
    let status = unsafe { forward(c"rdma_listen", id, backlog) };
    if status == 0 {
        mem::forget(TcpListener::bind(next_meeting()).expect("the port is free"));
    }
    status
}

/// # Safety
///
/// As for librdmacm's function.
#[no_mangle]
pub unsafe extern "C" fn rdma_connect(id: *mut c_void, parameters: *mut c_void) -> c_int {
    let meeting = next_meeting();
    while TcpStream::connect(meeting).is_err() {
        thread::sleep(Duration::from_millis(10));
    }
    // SAFETY: By the caller's promise.
    unsafe { forward(c"rdma_connect", id, parameters) }
}
