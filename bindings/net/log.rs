// SPDX-License-Identifier: GPL-2.0-only

//! Messages that name the interface, and that `ethtool -s IF msglvl` selects.

use crate::{callback::callbacks, interface::Shared, sys, Interface};
use core::{fmt, ptr};
use kernel::{bindings::net_device, sync::atomic::Relaxed};

/// What a message is about. All of these are logged by default.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Topic {
    /// A limit of the driver or the device: `drv`.
    Driver = sys::RS_NET_MSG_DRV,
    /// The link: `link`.
    Link = sys::RS_NET_MSG_LINK,
    /// Trouble with sending: `tx_err`.
    TxError = sys::RS_NET_MSG_TX_ERR,
    /// Interrupts: `intr`.
    Interrupt = sys::RS_NET_MSG_INTR,
}

pub(crate) const DEFAULT_TOPICS: u32 =
    Topic::Driver as u32 | Topic::Link as u32 | Topic::TxError as u32 | Topic::Interrupt as u32;

impl Shared {
    pub(crate) fn log(&self, topic: Topic, is_warning: bool, line: fmt::Arguments<'_>) {
        if self.topics.load(Relaxed) & topic as u32 != 0 {
            // SAFETY: The device is valid, and the shim hands `line` to `%pA`, which takes that
            // type.
            unsafe { sys::rs_net_log(self.raw.as_ptr(), is_warning, ptr::from_ref(&line).cast()) };
        }
    }
}

impl Interface {
    /// Logs a normal event, if its topic is selected. `line` has no newline.
    pub fn notice(&self, topic: Topic, line: fmt::Arguments<'_>) {
        self.0.log(topic, false, line);
    }

    /// The same for a warning.
    pub fn warn(&self, topic: Topic, line: fmt::Arguments<'_>) {
        self.0.log(topic, true, line);
    }
}

callbacks! {
    pub(crate) fn get_topics(call) -> u32 {
        call.shared.topics.load(Relaxed)
    }

    pub(crate) fn set_topics(call, topics: u32) {
        call.shared.topics.store(topics, Relaxed);
    }
}
