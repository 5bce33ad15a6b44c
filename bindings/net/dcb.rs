// SPDX-License-Identifier: GPL-2.0-only

//! DCB (data centre bridging): priorities with flow control, traffic classes, and who gets which.

#[cfg(CONFIG_DCB)]
mod callbacks;

#[cfg(CONFIG_DCB)]
pub(crate) use callbacks::OPS;

use crate::{sys, Explanation, Interface};
use core::cell::UnsafeCell;
use kernel::{
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

/// How many priorities there are, and the most traffic classes.
pub const PRIORITIES: usize = 8;
/// The most entries of the application table.
pub const MAX_APPS: usize = 32;

const IEEE: u8 = sys::RS_NET_DCBX_IEEE;
const CEE: u8 = sys::RS_NET_DCBX_CEE;
const STATIC: u8 = sys::RS_NET_DCBX_STATIC;

/// How the settings come about. With none of these, DCB is off.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mode {
    /// By IEEE's DCBX.
    pub ieee: bool,
    /// By the older CEE's.
    pub cee: bool,
    /// Without asking the switch.
    pub is_static: bool,
}

/// Whether a feature is in use, and whose settings count.
#[derive(Clone, Copy, Default)]
pub struct Feature {
    /// It is in use.
    pub enabled: bool,
    /// The switch's settings go before the host's.
    pub willing: bool,
}

/// ETS (enhanced transmission selection): the traffic classes.
#[derive(Clone, Copy, Default)]
pub struct Ets {
    /// Whether it is in use.
    pub feature: Feature,
    /// Whether there is a credit-based shaper.
    pub cbs: bool,
    /// How many classes there can be.
    pub classes: u8,
    /// The class of each priority.
    pub class_of: [u8; PRIORITIES],
    /// Each class's share of the link, in percent.
    pub shares: [u8; PRIORITIES],
    /// Each class's transmission selection algorithm, by IEEE's number.
    pub algorithms: [u8; PRIORITIES],
}

/// PFC (priority flow control).
#[derive(Clone, Copy, Default)]
pub struct Pfc {
    /// Whether it is in use.
    pub feature: Feature,
    /// How many classes can have it.
    pub classes: u8,
    /// One bit for each priority that has it.
    pub priorities: u8,
}

/// What an entry of the application table applies to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selector {
    /// An EtherType. Zero stands for all other traffic.
    EtherType,
    /// A TCP port.
    Tcp,
    /// A UDP port.
    Udp,
    /// A port of either.
    Port,
}

/// An entry of the application table.
#[derive(Clone, Copy)]
pub struct App {
    /// What kind of number `protocol` is.
    pub selector: Selector,
    /// The EtherType or the port.
    pub protocol: u16,
    /// One bit for each priority that the traffic may have.
    pub priorities: u8,
}

/// All settings of DCB.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// How they come about.
    pub mode: Mode,
    /// The traffic classes.
    pub ets: Ets,
    /// Flow control.
    pub pfc: Pfc,
    /// Whether the application table is in use.
    pub app: Feature,
    /// That table.
    pub apps: [Option<App>; MAX_APPS],
}

/// Whose settings are meant.
#[derive(Clone, Copy)]
pub enum View {
    /// Those in force.
    Operational,
    /// The switch's.
    Peer,
    /// What the host has asked for last, or else those in force.
    Host,
}

/// A driver's side of `dcbnl`. Each call may sleep, and holds the RTNL lock.
pub trait Dcb {
    /// Reads settings.
    fn dcb(&self, view: View) -> Result<Settings>;

    /// Takes the host's settings.
    fn set_dcb(&self, settings: &Settings, why: &mut Explanation<'_>) -> Result;
}

impl Interface {
    /// Says which mode is in force. The stack asks for that under a spinlock, so it is kept here.
    pub fn show_dcb_mode(&self, mode: Mode) {
        self.0.dcb.show_mode(mode);
    }
}

/// What lasts from one request to the next.
#[cfg_attr(not(CONFIG_DCB), expect(dead_code))]
pub(crate) struct Requests {
    /// The changes that CEE's requests have made, and that are not committed yet. RTNL guards them.
    staged: UnsafeCell<Option<Settings>>,
    /// How many entries the stack was last told that the switch's application table has.
    peers_apps: Atomic<usize>,
    /// The mode in force, as `getdcbx` returns it.
    mode: Atomic<u32>,
}

impl Requests {
    fn show_mode(
        &self,
        Mode {
            ieee,
            cee,
            is_static,
        }: Mode,
    ) {
        let bits = (u8::from(ieee) * IEEE) | (u8::from(cee) * CEE) | (u8::from(is_static) * STATIC);
        self.mode.store(bits.into(), Relaxed);
    }
}

impl Default for Requests {
    fn default() -> Self {
        Self {
            staged: UnsafeCell::new(None),
            peers_apps: Atomic::new(0),
            mode: Atomic::new(0),
        }
    }
}
