// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The table of verbs: each is handed to the object that it concerns.

use crate::{
    context::Context,
    cq::{Cq, Poller},
    qp::{Qp, Receives, Sends},
    srq::{SharedQueue, Srq},
};
use qed_queue::abi;
use std::{
    ffi::{CStr, OsStr},
    fs,
    os::unix::ffi::OsStrExt,
    path::Path,
};
use verbs_common::Result;
use verbs_provider::*;

pub(crate) struct Device(Context);

impl Provider for Device {
    const NAME: &'static CStr = c"qed_rs";
    const DRIVER_ID: u32 = abi::DRIVER_ID;
    const ABI: u32 = abi::VERSION;
    const EXPLAIN: &'static str = "QED_RS_EXPLAIN";

    type Cq = Cq;
    type Poller = Poller;
    type Qp = Qp;
    type SendQueue = Sends;
    type ReceiveQueue = Receives;
    type Srq = Srq;
    type SharedQueue = SharedQueue;
    type Ah = abi::AhResponse;

    fn obstacle(device: &Path) -> Option<&'static str> {
        match fs::read_to_string(device.join(OsStr::from_bytes(abi::EXTENSION_FILE.to_bytes()))) {
            Ok(version) if version.trim().parse() == Ok(abi::EXTENSION) => None,
            Ok(_) => Some("its driver is of another version"),
            Err(_) => Some("its driver is not qedr_rs, or an older one"),
        }
    }

    fn open(is_iwarp: bool, command: Command<'_>) -> Result<Self> {
        Context::open(is_iwarp, command).map(Self)
    }

    fn firmware_version(number: u64) -> String {
        let [major, minor, revision, build] = (number as u32).to_be_bytes();
        format!("{major}.{minor}.{revision}.{build}")
    }

    #[inline(always)]
    fn create_cq(
        &self,
        entries: u32,
        allocator: Allocator<'_>,
        command: Command<'_>,
    ) -> Result<(Cq, Poller)> {
        Cq::new(&self.0, entries, allocator, command)
    }

    fn resize_cq(&self, cq: &Cq, entries: u32) -> Result {
        cq.resize(&self.0, entries)
    }

    #[inline(always)]
    fn poll_cq(cq: &Cq, poller: &mut Poller, out: &mut Completions<'_>, more_follows: bool) {
        cq.poll(poller, out, more_follows);
    }

    #[inline(always)]
    fn is_empty(poller: &Poller) -> bool {
        poller.is_empty()
    }

    #[inline]
    fn poll_usual(cq: &Cq, poller: &mut Poller, out: &mut Completions<'_>) -> bool {
        cq.poll_usual(poller, out)
    }

    #[inline(always)]
    fn arm_cq(cq: &Cq, poller: &mut Poller, solicited_only: bool) {
        cq.arm(poller, solicited_only);
    }

    fn cq_event(cq: &Cq) {
        cq.note_event();
    }

    #[inline(always)]
    fn create_qp(
        &self,
        init: QpInit<'_, Self>,
        queues: (&mut Sends, &mut Receives),
        command: Command<'_>,
    ) -> Result<Qp> {
        Qp::new(&self.0, init, queues, command)
    }

    fn modify_qp(
        qp: &Qp,
        queues: (&mut Sends, &mut Receives),
        cqs: QpCqs<'_, Self>,
        change: QpChange,
    ) {
        qp.follow(queues, cqs, change);
    }

    fn destroy_qp(qp: &Qp, cqs: QpCqs<'_, Self>) {
        qp.leave(cqs);
    }

    #[inline(always)]
    fn create_srq(
        &self,
        init: SrqInit<'_, Self>,
        command: Command<'_>,
    ) -> Result<(Srq, SharedQueue)> {
        let (srq, queue) = Srq::new(&self.0, init.depth, init.allocator, command)?;
        if let Some(cq) = init.xrc_cq {
            cq.lock().xrc_srqs.insert(srq.number, srq.credits.clone());
        }
        Ok((srq, queue))
    }

    fn destroy_srq(srq: &Srq, xrc_cq: Option<CqRef<'_, Self>>) {
        if let Some(cq) = xrc_cq {
            let poller = &mut cq.lock();
            poller.remove_xrc_srq(srq.number, &srq.credits);
            cq.get().announce_any(poller);
        }
    }
}
