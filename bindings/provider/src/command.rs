// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Commands to the kernel, with the driver's own data after the core's.

use crate::{sys, Bar, Memory};
use std::{
    ffi::{c_int, c_void},
    io,
    marker::PhantomData,
    mem::offset_of,
    num::NonZeroI32,
    ptr,
};
use verbs_common::{errors::EINVAL, Error, Result};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The most bytes of the driver's own in a command or a response.
const MAX_DATA: usize = 64;

/// For calls that return an error number.
pub(crate) fn status(code: c_int) -> Result {
    NonZeroI32::new(code).map_or(Ok(()), |code| Err(Error(code)))
}

/// The reverse of [`status`].
#[inline(always)]
pub(crate) fn code(outcome: Result) -> c_int {
    outcome.map_or_else(|error| error.0.get(), |()| 0)
}

pub(crate) fn last_error() -> Error {
    let code = io::Error::last_os_error().raw_os_error();
    code.and_then(NonZeroI32::new).map_or(EINVAL, Error)
}

/// For verbs that return an object, or null with `errno` set.
pub(crate) fn created<T, C>(verb: impl FnOnce() -> Result<*mut T>) -> *mut C {
    verb().map_or_else(
        |error| {
            // SAFETY: It is this thread's `errno`.
            unsafe { *libc::__errno_location() = error.0.get() };
            ptr::null_mut()
        },
        <*mut T>::cast,
    )
}

/// The core's part of a command, behind its header.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Request<C>(sys::ib_uverbs_cmd_hdr, C);

/// A command or a response.
#[repr(C)]
pub(crate) struct Message<C> {
    core: C,
    data: [u8; MAX_DATA],
}

impl<C: Default> Message<C> {
    pub(crate) fn new() -> Self {
        Self {
            core: C::default(),
            data: [0; MAX_DATA],
        }
    }

    pub(crate) fn as_ptr(&mut self) -> *mut c_void {
        ptr::from_mut(self).cast()
    }

    /// The size with `len` bytes of data.
    pub(crate) fn size(len: usize) -> usize {
        offset_of!(Self, data) + len
    }

    pub(crate) fn data(&mut self, len: usize) -> Result<&mut [u8]> {
        self.data.get_mut(..len).ok_or(EINVAL)
    }
}

/// Where a command and its response lie, and their sizes.
pub(crate) struct Buffers(pub *mut c_void, pub usize, pub *mut c_void, pub usize);

/// Has `call` run a command whose parts of the core's are `C` and `R`. The response replaces `data`.
#[inline(always)]
pub(crate) fn exchange_data<C: Default, R: Default>(
    data: &mut Data,
    call: impl FnOnce(Buffers) -> c_int,
) -> Result {
    let (mut out, mut back) = (
        Message::<Request<C>> {
            core: Default::default(),
            data: data.bytes,
        },
        Message::<R>::new(),
    );
    let sizes = (
        Message::<Request<C>>::size(data.lengths.0),
        Message::<R>::size(data.lengths.1),
    );
    status(call(Buffers(out.as_ptr(), sizes.0, back.as_ptr(), sizes.1)))?;
    data.bytes = back.data;
    Ok(())
}

/// The same with no data of the driver's.
#[inline(always)]
pub(crate) fn exchange<C: Default, R: Default>(call: impl FnOnce(Buffers) -> c_int) -> Result {
    let (out, back) = (&mut Request::<C>::default(), &mut R::default());
    status(call(Buffers(
        ptr::from_mut(out).cast(),
        size_of::<Request<C>>(),
        ptr::from_mut(back).cast(),
        size_of::<R>(),
    )))
}

/// The same for a command with no response either.
pub(crate) fn send<C: Default>(call: impl FnOnce(*mut c_void, usize) -> c_int) -> c_int {
    call(
        ptr::from_mut(&mut Request::<C>::default()).cast(),
        size_of::<Request<C>>(),
    )
}

/// The device's file, while a verb runs.
#[derive(Clone, Copy)]
pub struct File<'a>(c_int, PhantomData<&'a ()>);

impl File<'_> {
    /// Maps the page of memory at `offset`.
    #[inline(always)]
    pub fn map_page(self, offset: u64) -> Result<Memory> {
        Memory::of_file(self.0, offset, 1)
    }

    /// Maps a part of a BAR.
    pub fn map_bar(self, offset: u64, len: usize) -> Result<Bar> {
        Memory::of_file(self.0, offset, len).map(Bar::new)
    }
}

/// The driver's part of a command and of its response, with their lengths. Copying all of the room
/// takes fewer instructions than a call of `memcpy`.
pub(crate) struct Data {
    bytes: [u8; MAX_DATA],
    lengths: (usize, usize),
}

type Run<'a> = dyn FnMut(&mut Data) -> Result + 'a;

/// The command that creates an object in the kernel.
pub struct Command<'a> {
    file: File<'a>,
    run: &'a mut Run<'a>,
}

impl<'a> Command<'a> {
    /// Runs `verb`, and `undo` if that fails after `run` has succeeded. It also fails if `run` has not.
    #[inline(always)]
    pub(crate) fn offer<T>(
        file: c_int,
        mut run: impl FnMut(&mut Data) -> Result,
        verb: impl FnOnce(Command<'_>) -> Result<T>,
        undo: impl FnOnce(),
    ) -> Result<T> {
        let mut has_run = false;
        let run = &mut |data: &mut Data| run(data).map(|()| has_run = true);
        match verb(Command {
            file: File(file, PhantomData),
            run,
        }) {
            Err(error) if has_run => {
                undo();
                Err(error)
            }
            Ok(_) if !has_run => Err(EINVAL),
            outcome => outcome,
        }
    }

    /// Sends the driver's part of the command, and returns that of the response.
    #[inline(always)]
    pub fn run<Q: IntoBytes + Immutable, R: FromBytes>(self, request: &Q) -> Result<(R, File<'a>)> {
        const { assert!(size_of::<Q>() <= MAX_DATA && size_of::<R>() <= MAX_DATA) };
        let mut data = Data {
            bytes: [0; MAX_DATA],
            lengths: (size_of::<Q>(), size_of::<R>()),
        };
        request
            .write_to_prefix(&mut data.bytes)
            .map_err(|_| EINVAL)?;
        (self.run)(&mut data)?;
        let (response, _) = R::read_from_prefix(&data.bytes).map_err(|_| EINVAL)?;
        Ok((response, self.file))
    }
}
