// SPDX-License-Identifier: GPL-2.0-only

//! Speeds and flow control.

use crate::{ops::ops_of, sys};
use kernel::{bindings::net_device, error::from_result, prelude::*};

/// A set of speeds in Mbit/s, from 1 to 100 Gbit/s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Speeds(u8);

impl Speeds {
    const KNOWN: [u32; 7] = [1_000, 10_000, 20_000, 25_000, 40_000, 50_000, 100_000];

    /// The set of those speeds that `wanted` accepts.
    pub fn such_that(mut wanted: impl FnMut(u32) -> bool) -> Self {
        let members = (0..).zip(Self::KNOWN).filter(|&(_, mbps)| wanted(mbps));
        Self(members.fold(0, |set, (bit, _)| set | (1 << bit)))
    }

    /// The speeds, slowest first.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        let known = (0..).zip(Self::KNOWN);
        known.filter_map(move |(bit, mbps)| (self.0 & (1 << bit) != 0).then_some(mbps))
    }

    /// Whether `mbps` is among them.
    pub fn contains(self, mbps: u32) -> bool {
        self.iter().any(|member| member == mbps)
    }
}

/// Whether the speed of a link is negotiated or forced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speed {
    /// The fastest of these that the other end offers too.
    Negotiated(Speeds),
    /// This one, in Mbit/s.
    Forced(u32),
}

/// Flow control with pause frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pause {
    /// Whether pause is autonegotiated; `rx` and `tx` are then only advertised.
    pub negotiated: bool,
    /// Obey pause frames.
    pub rx: bool,
    /// Send them.
    pub tx: bool,
}

/// The port's medium.
#[derive(Clone, Copy)]
pub enum Medium {
    /// A direct-attach copper (DAC) cable.
    DirectAttach,
    /// An optical module.
    Fibre,
    /// BASE-T.
    TwistedPair,
    /// A backplane.
    Backplane,
    /// Nothing, or nothing known.
    Other,
}

/// A link that is up.
#[derive(Clone, Copy)]
pub struct Line {
    /// Its speed, in Mbit/s.
    pub speed: u32,
    /// Whether it carries both directions at once.
    pub full_duplex: bool,
}

/// What a port can do, is set to, and has.
#[derive(Clone, Copy)]
pub struct Link {
    /// What is plugged in.
    pub medium: Medium,
    /// The speeds that may be chosen.
    pub supported: Speeds,
    /// The speed that is chosen.
    pub speed: Speed,
    /// The setting of flow control.
    pub pause: Pause,
    /// The link, if it is up.
    pub line: Option<Line>,
}

/// # Safety
///
/// Only the stack calls this, as `get_link_ksettings`.
pub(super) unsafe extern "C" fn get(
    dev: *mut net_device,
    settings: *mut sys::ethtool_link_ksettings,
) -> c_int {
    // SAFETY: This is a callback of `dev`, and `settings` is zeroed and its own until it returns.
    let (ops, settings) = unsafe { (ops_of(dev.cast()), &mut *settings) };
    let link = match ops {
        Ok(ops) => ops.link(),
        Err(error) => return error.to_errno(),
    };
    let (base, modes) = (&mut settings.base, &mut settings.link_modes);
    let line = link.line;
    base.speed = line.map_or(sys::SPEED_UNKNOWN as u32, |line| line.speed);
    base.duplex = line.map_or(sys::DUPLEX_UNKNOWN as u8, |line| line.full_duplex.into());

    use sys::{
        ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASEC as BASE_C,
        ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASEK as BASE_K,
        ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASES as BASE_S,
        ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASET as BASE_T,
        ethtool_link_mode_bit_indices_ETHTOOL_LINK_MODE_Backplane_BIT as BACKPLANE,
        ethtool_link_mode_bit_indices_ETHTOOL_LINK_MODE_FIBRE_BIT as FIBRE,
        ethtool_link_mode_bit_indices_ETHTOOL_LINK_MODE_TP_BIT as TWISTED_PAIR,
    };
    // A DAC cable goes into the same cage as an optical module.
    let (port, connector, medium) = match link.medium {
        Medium::DirectAttach => (sys::PORT_DA, Some(FIBRE), BASE_C),
        Medium::Fibre => (sys::PORT_FIBRE, Some(FIBRE), BASE_S),
        Medium::TwistedPair => (sys::PORT_TP, Some(TWISTED_PAIR), BASE_T),
        Medium::Backplane => (sys::PORT_NONE, Some(BACKPLANE), BASE_K),
        Medium::Other => (sys::PORT_OTHER, None, BASE_K),
    };
    base.port = port as u8;
    let show = |mask: *mut c_ulong, speeds: Speeds, pause: bool, asymmetric: bool| {
        // SAFETY: `mask` is a whole mask of link modes in `settings`.
        unsafe {
            if let Some(connector) = connector {
                sys::rs_net_modes_add(mask, connector);
            }
            sys::rs_net_modes_add_negotiation(mask, pause, asymmetric);
            for mbps in speeds.iter() {
                sys::rs_net_modes_add_speed(mask, mbps, medium);
            }
        }
    };
    show(modes.supported.as_mut_ptr(), link.supported, true, true);
    if let Speed::Negotiated(offered) = link.speed {
        base.autoneg = sys::AUTONEG_ENABLE as u8;
        let Pause { rx, tx, .. } = link.pause;
        show(modes.advertising.as_mut_ptr(), offered, rx, rx != tx);
    }
    0
}

/// # Safety
///
/// Only the stack calls this, as `set_link_ksettings`.
pub(super) unsafe extern "C" fn set(
    dev: *mut net_device,
    settings: *const sys::ethtool_link_ksettings,
) -> c_int {
    from_result(|| {
        // SAFETY: This is a callback of `dev`, and `settings` lasts until it returns.
        let (ops, settings) = unsafe { (ops_of(dev.cast())?, &*settings) };
        let (base, supported) = (&settings.base, ops.link().supported);
        let offered = Speeds::such_that(|mbps| {
            let mask = settings.link_modes.advertising.as_ptr();
            // SAFETY: `mask` is a whole mask of link modes.
            supported.contains(mbps) && unsafe { sys::rs_net_modes_have_speed(mask, mbps) }
        });
        let half_duplex = u32::from(base.duplex) == sys::DUPLEX_HALF;
        let speed = match u32::from(base.autoneg) {
            sys::AUTONEG_ENABLE if offered != Speeds::default() => Speed::Negotiated(offered),
            sys::AUTONEG_DISABLE if supported.contains(base.speed) && !half_duplex => {
                Speed::Forced(base.speed)
            }
            _ => return Err(EINVAL),
        };
        ops.set_speed(speed).map(|()| 0)
    })
}

/// # Safety
///
/// Only the stack calls this, as `get_pauseparam`.
pub(super) unsafe extern "C" fn get_pause(dev: *mut net_device, out: *mut sys::ethtool_pauseparam) {
    // SAFETY: This is a callback of `dev`, and `out` is zeroed and its own until it returns.
    let (ops, out) = unsafe { (ops_of(dev.cast()), &mut *out) };
    if let Ok(Link { pause, .. }) = ops.map(|ops| ops.link()) {
        out.autoneg = pause.negotiated.into();
        (out.rx_pause, out.tx_pause) = (pause.rx.into(), pause.tx.into());
    }
}

/// # Safety
///
/// Only the stack calls this, as `set_pauseparam`.
pub(super) unsafe extern "C" fn set_pause(
    dev: *mut net_device,
    new: *mut sys::ethtool_pauseparam,
) -> c_int {
    // SAFETY: This is a callback of `dev`, and `new` lasts until it returns.
    let (ops, new) = unsafe { (ops_of(dev.cast()), &*new) };
    let pause = Pause {
        negotiated: new.autoneg != 0,
        rx: new.rx_pause != 0,
        tx: new.tx_pause != 0,
    };
    from_result(|| ops?.set_pause(pause).map(|()| 0))
}
