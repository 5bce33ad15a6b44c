// SPDX-License-Identifier: GPL-2.0-only

//! Speeds, flow control, FEC (forward error correction) and EEE (energy-efficient Ethernet).

use crate::{
    callback::{callbacks, Call},
    sys,
};
use kernel::{bindings::net_device, prelude::*};
use sys::{
    ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASEC as BASE_C,
    ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASEK as BASE_K,
    ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASES as BASE_S,
    ethtool_link_medium_ETHTOOL_LINK_MEDIUM_BASET as BASE_T,
    ethtool_link_mode_bit_indices_ETHTOOL_LINK_MODE_Backplane_BIT as BACKPLANE,
    ethtool_link_mode_bit_indices_ETHTOOL_LINK_MODE_FIBRE_BIT as FIBRE,
    ethtool_link_mode_bit_indices_ETHTOOL_LINK_MODE_TP_BIT as TWISTED_PAIR,
};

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
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Line {
    /// Its speed, in Mbit/s.
    pub speed: u32,
    /// Whether it carries both directions at once.
    pub full_duplex: bool,
    /// The FEC in use, if the port tells.
    pub fec: Option<Fec>,
    /// What the other end has offered, if the link was negotiated.
    pub partner: Option<Partner>,
}

/// What the other end of a link advertises.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Partner {
    /// Its speeds.
    pub speeds: Speeds,
    /// Its bit for symmetric pause.
    pub pause: bool,
    /// Its bit for asymmetric pause.
    pub asymmetric_pause: bool,
}

/// A kind of FEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fec {
    /// None.
    Off,
    /// Clause 74, also called Fire code.
    BaseR,
    /// Reed-Solomon.
    Rs,
    /// Whichever suits the module and the other end.
    Auto,
}

const FEC_BITS: [(Fec, u32); 4] = [
    (
        Fec::Off,
        1 << sys::ethtool_fec_config_bits_ETHTOOL_FEC_OFF_BIT,
    ),
    (
        Fec::BaseR,
        1 << sys::ethtool_fec_config_bits_ETHTOOL_FEC_BASER_BIT,
    ),
    (
        Fec::Rs,
        1 << sys::ethtool_fec_config_bits_ETHTOOL_FEC_RS_BIT,
    ),
    (
        Fec::Auto,
        1 << sys::ethtool_fec_config_bits_ETHTOOL_FEC_AUTO_BIT,
    ),
];

fn fec_bit(fec: Option<Fec>) -> u32 {
    let known = FEC_BITS.iter().find(|(kind, _)| Some(*kind) == fec);
    known.map_or(
        1 << sys::ethtool_fec_config_bits_ETHTOOL_FEC_NONE_BIT,
        |(_, bit)| *bit,
    )
}

/// The setting of EEE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Eee {
    /// Whether it is offered at all.
    pub enabled: bool,
    /// At which speeds.
    pub advertised: Speeds,
    /// Whether the transmitter goes into low-power idle.
    pub tx_lpi: bool,
    /// After how many idle microseconds.
    pub tx_lpi_micros: u32,
}

/// What a port does about EEE.
#[derive(Clone, Copy)]
pub struct EeeStatus {
    /// What it is set to.
    pub setting: Eee,
    /// The speeds at which it can.
    pub supported: Speeds,
    /// Those that the other end offers.
    pub partner: Speeds,
    /// Whether the link uses it.
    pub is_active: bool,
}

/// A new setting of a link.
#[derive(Clone, Copy)]
pub enum LinkChange {
    /// Of its speed.
    Speed(Speed),
    /// Of flow control.
    Pause(Pause),
    /// Of FEC.
    Fec(Fec),
    /// Of EEE.
    Eee(Eee),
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
    /// The setting of FEC, if the port has one.
    pub fec: Option<Fec>,
    /// EEE, if the port has it.
    pub eee: Option<EeeStatus>,
    /// The link, if it is up.
    pub line: Option<Line>,
}

/// A whole mask of link modes.
type Modes = [c_ulong; sys::RS_NET_MODE_WORDS];

fn add_speeds(modes: &mut Modes, speeds: Speeds, medium: sys::ethtool_link_medium) {
    for mbps in speeds.iter() {
        // SAFETY: It is a whole mask.
        unsafe { sys::rs_net_modes_add_speed(modes.as_mut_ptr(), mbps, medium) };
    }
}

fn speeds_among(modes: &Modes, supported: Speeds) -> Speeds {
    Speeds::such_that(|mbps| {
        // SAFETY: It is a whole mask.
        supported.contains(mbps) && unsafe { sys::rs_net_modes_have_speed(modes.as_ptr(), mbps) }
    })
}

fn show_link(link: Link, settings: &mut sys::ethtool_link_ksettings) {
    let (base, modes) = (&mut settings.base, &mut settings.link_modes);
    let line = link.line;
    base.speed = line.map_or(sys::SPEED_UNKNOWN as u32, |line| line.speed);
    base.duplex = line.map_or(sys::DUPLEX_UNKNOWN as u8, |line| line.full_duplex.into());

    // A DAC cable goes into the same cage as an optical module.
    let (port, connector, medium) = match link.medium {
        Medium::DirectAttach => (sys::PORT_DA, Some(FIBRE), BASE_C),
        Medium::Fibre => (sys::PORT_FIBRE, Some(FIBRE), BASE_S),
        Medium::TwistedPair => (sys::PORT_TP, Some(TWISTED_PAIR), BASE_T),
        Medium::Backplane => (sys::PORT_NONE, Some(BACKPLANE), BASE_K),
        Medium::Other => (sys::PORT_OTHER, None, BASE_K),
    };
    base.port = port as u8;
    let show = |mask: &mut Modes, speeds: Speeds, pause: bool, asymmetric: bool| {
        // SAFETY: It is a whole mask.
        unsafe {
            if let Some(connector) = connector {
                sys::rs_net_modes_add(mask.as_mut_ptr(), connector);
            }
            sys::rs_net_modes_add_negotiation(mask.as_mut_ptr(), pause, asymmetric);
        }
        add_speeds(mask, speeds, medium);
    };
    show(&mut modes.supported, link.supported, true, true);
    if let Speed::Negotiated(offered) = link.speed {
        base.autoneg = sys::AUTONEG_ENABLE as u8;
        let Pause { rx, tx, .. } = link.pause;
        show(&mut modes.advertising, offered, rx, rx != tx);
    }
    if let Some(partner) = line.and_then(|line| line.partner) {
        show(
            &mut modes.lp_advertising,
            partner.speeds,
            partner.pause,
            partner.asymmetric_pause,
        );
    }
}

fn change(call: Call<'_>, change: LinkChange) -> Result {
    call.ops.change_link(change, &mut call.why(None))
}

callbacks! {
    pub(super) fn get(call, out: &mut sys::ethtool_link_ksettings) -> Result {
        show_link(call.ops.link(), out);
        Ok(())
    }

    pub(super) fn set(call, new: &sys::ethtool_link_ksettings) -> Result {
        let (base, supported) = (&new.base, call.ops.link().supported);
        let offered = speeds_among(&new.link_modes.advertising, supported);
        let half_duplex = u32::from(base.duplex) == sys::DUPLEX_HALF;
        let speed = match u32::from(base.autoneg) {
            sys::AUTONEG_ENABLE if offered != Speeds::default() => Speed::Negotiated(offered),
            sys::AUTONEG_DISABLE if supported.contains(base.speed) && !half_duplex => {
                Speed::Forced(base.speed)
            }
            _ => return Err(call.why(None).fail(EINVAL, fmt!("The port has no such link mode"))),
        };
        change(call, LinkChange::Speed(speed))
    }

    pub(super) fn renegotiate(call) -> Result {
        call.ops.renegotiate()
    }

    pub(super) fn get_pause(call, out: &mut sys::ethtool_pauseparam) {
        let pause = call.ops.link().pause;
        out.autoneg = pause.negotiated.into();
        (out.rx_pause, out.tx_pause) = (pause.rx.into(), pause.tx.into());
    }

    pub(super) fn set_pause(call, new: &mut sys::ethtool_pauseparam) -> Result {
        let (negotiated, rx, tx) = (new.autoneg != 0, new.rx_pause != 0, new.tx_pause != 0);
        change(call, LinkChange::Pause(Pause { negotiated, rx, tx }))
    }

    pub(super) fn get_fec(call, out: &mut sys::ethtool_fecparam) -> Result {
        let link = call.ops.link();
        out.fec = fec_bit(link.fec);
        out.active_fec = fec_bit(link.line.and_then(|line| line.fec));
        Ok(())
    }

    pub(super) fn set_fec(call, new: &mut sys::ethtool_fecparam) -> Result {
        let mut why = call.why(None);
        if call.ops.link().fec.is_none() {
            return Err(why.fail(EOPNOTSUPP, fmt!("The adapter's firmware has no FEC setting")));
        }
        // Of several, the adapter takes one: the first.
        let Some(&(fec, _)) = FEC_BITS.iter().find(|(_, bit)| new.fec & bit != 0) else {
            return Err(why.fail(EINVAL, fmt!("FEC must be one of off, baser, rs and auto")));
        };
        change(call, LinkChange::Fec(fec))
    }

    pub(super) fn get_eee(call, out: &mut sys::ethtool_keee) -> Result {
        let status = call.ops.link().eee.ok_or(EOPNOTSUPP)?;
        add_speeds(&mut out.supported, status.supported, BASE_T);
        add_speeds(&mut out.advertised, status.setting.advertised, BASE_T);
        add_speeds(&mut out.lp_advertised, status.partner, BASE_T);
        (out.eee_enabled, out.eee_active) = (status.setting.enabled, status.is_active);
        out.tx_lpi_enabled = status.setting.tx_lpi;
        out.tx_lpi_timer = status.setting.tx_lpi_micros;
        Ok(())
    }

    pub(super) fn set_eee(call, new: &mut sys::ethtool_keee) -> Result {
        let supported = call.ops.link().eee.ok_or(EOPNOTSUPP)?.supported;
        let (advertised, mut known) = (speeds_among(&new.advertised, supported), Modes::default());
        add_speeds(&mut known, advertised, BASE_T);
        call.why(None).require(known == new.advertised, fmt!("The port has no such EEE mode"))?;
        let setting = Eee {
            enabled: new.eee_enabled,
            advertised,
            tx_lpi: new.tx_lpi_enabled,
            tx_lpi_micros: new.tx_lpi_timer,
        };
        change(call, LinkChange::Eee(setting))
    }
}
