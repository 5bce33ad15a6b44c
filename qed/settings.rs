// SPDX-License-Identifier: GPL-2.0-only

//! The port's devlink parameters. `Documentation/settings.md` describes each.

use core::ops::RangeInclusive;

use kernel::prelude::*;
use knet::devlink::{
    Explanation,
    Parameter::{self, EnableIwarp, EnableRoce, Flag, Number},
    Values,
};

use crate::{
    function::{Allowed, Config, Dcqcn},
    mcp::{Offer, Personality},
};

const DOORBELL_BURSTS: Parameter = Flag(c"doorbell_bursts");
const LARGE_PAGES: Parameter = Flag(c"large_pages");
const KERNEL_UD: Parameter = Flag(c"kernel_ud");
const MAX_SRQS: Parameter = Number(c"max_srqs");
const NOTIFICATION_POINT: Parameter = Flag(c"dcqcn_notification_point");
const CNP_INTERVAL: Parameter = Number(c"dcqcn_cnp_interval_us");
const CNP_DSCP: Parameter = Number(c"dcqcn_cnp_dscp");
const CNP_PRIORITY: Parameter = Number(c"dcqcn_cnp_priority");
const REACTION_POINT: Parameter = Flag(c"dcqcn_reaction_point");
const MAX_RATE: Parameter = Number(c"dcqcn_max_rate_mbps");
const INCREASE: Parameter = Number(c"dcqcn_increase_mbps");
const HYPER_INCREASE: Parameter = Number(c"dcqcn_hyper_increase_mbps");
const INCREASE_BYTES: Parameter = Number(c"dcqcn_increase_bytes");
const INCREASE_INTERVAL: Parameter = Number(c"dcqcn_increase_interval_us");
const ALPHA_DIVISOR: Parameter = Number(c"dcqcn_alpha_divisor");
const ALPHA_INTERVAL: Parameter = Number(c"dcqcn_alpha_interval_us");

/// The firmware counts in steps of 1.6 Mbit/s, so less would be none.
const RATES: RangeInclusive<u32> = 2..=100_000;
const LONGEST_US: u32 = 500_000;

/// Each parameter, its range and its default.
const TABLE: [(Parameter, RangeInclusive<u32>, u32); 18] = [
    (EnableRoce, 0..=1, 0),
    (EnableIwarp, 0..=1, 0),
    (DOORBELL_BURSTS, 0..=1, 0),
    (LARGE_PAGES, 0..=1, Allowed::DEFAULT.large_pages as u32),
    (KERNEL_UD, 0..=1, Allowed::DEFAULT.kernel_ud as u32),
    (MAX_SRQS, 1..=8192, Allowed::DEFAULT.srqs),
    (NOTIFICATION_POINT, 0..=1, 0),
    (CNP_INTERVAL, 50..=LONGEST_US, 50),
    (CNP_DSCP, 0..=63, 0),
    (CNP_PRIORITY, 0..=7, 0),
    (REACTION_POINT, 0..=1, 0),
    (MAX_RATE, RATES, 100_000),
    (INCREASE, RATES, 5),
    (HYPER_INCREASE, RATES, 50),
    (INCREASE_BYTES, 1..=u32::MAX, 10 << 20),
    (INCREASE_INTERVAL, 1..=LONGEST_US, 55),
    (ALPHA_DIVISOR, 2..=65_536, 256),
    (ALPHA_INTERVAL, 1..=LONGEST_US, 55),
];

/// A value for every parameter, each within its range.
#[derive(Clone, Copy)]
pub(crate) struct Settings([(Parameter, u32); TABLE.len()]);

impl Settings {
    /// The defaults of a function that has come up as `personality`.
    pub(crate) fn new(personality: Personality) -> Self {
        let mut settings = Self(TABLE.map(|(parameter, _, default)| (parameter, default)));
        for (parameter, on) in protocol_flags(personality) {
            settings.set(parameter, on.into());
        }
        settings
    }

    /// What a reload is to apply.
    pub(crate) fn read(values: &Values<'_>) -> Result<Self> {
        let mut settings = Self::new(Personality::Ethernet);
        for (parameter, value) in &mut settings.0 {
            *value = values.get(*parameter)?;
        }
        Ok(settings)
    }

    pub(crate) fn as_slice(&self) -> &[(Parameter, u32)] {
        &self.0
    }

    fn get(&self, wanted: Parameter) -> u32 {
        let found = self.0.iter().find(|(parameter, _)| *parameter == wanted);
        found.map_or(0, |(_, value)| *value)
    }

    fn is_on(&self, flag: Parameter) -> bool {
        self.get(flag) != 0
    }

    fn set(&mut self, wanted: Parameter, new: u32) {
        for (parameter, value) in &mut self.0 {
            if *parameter == wanted {
                *value = new;
            }
        }
    }

    /// Takes a new value, or says why it fits neither its range, the adapter nor the other values.
    pub(crate) fn change(
        &mut self,
        parameter: Parameter,
        value: u32,
        offer: Offer,
        why: &mut Explanation,
    ) -> Result {
        let (_, range, _) = TABLE
            .into_iter()
            .find(|(other, ..)| *other == parameter)
            .ok_or(EINVAL)?;
        if !range.contains(&value) {
            let (name, (least, most)) = (parameter.name(), range.into_inner());
            return Err(why.fail(ERANGE, fmt!("{name} must be from {least} to {most}")));
        }
        if let Some(obstacle) = self.obstacle(parameter, offer).filter(|_| value != 0) {
            return Err(why.fail(EOPNOTSUPP, fmt!("{obstacle}")));
        }
        self.set(parameter, value);
        Ok(())
    }

    /// What keeps `flag` from being turned on.
    fn obstacle(&self, flag: Parameter, offer: Offer) -> Option<&'static str> {
        let is_dcqcn = flag == NOTIFICATION_POINT || flag == REACTION_POINT;
        Some(match flag {
            EnableRoce if !offer.roce => "The adapter's settings do not allow RoCE on this port",
            EnableIwarp if !offer.iwarp => "The adapter's settings do not allow iWARP on this port",
            EnableRoce if self.is_on(EnableIwarp) => {
                "A port runs RoCE or iWARP, not both; set enable_iwarp to false first"
            }
            EnableIwarp if self.is_on(EnableRoce) => {
                "A port runs RoCE or iWARP, not both; set enable_roce to false first"
            }
            _ if is_dcqcn && !offer.roce => "DCQCN needs RoCE, which the adapter does not allow",
            _ if is_dcqcn && !offer.rate_limiters => {
                "DCQCN needs rate limiters, and the adapter grants this port none"
            }
            _ => return None,
        })
    }

    /// Corrects the two protocol flags, here and in devlink, if the adapter has overruled them.
    pub(crate) fn follow(&mut self, personality: Personality, values: &mut Values<'_>) -> Result {
        for (parameter, on) in protocol_flags(personality) {
            if self.is_on(parameter) != on {
                self.set(parameter, on.into());
                values.set(parameter, on.into())?;
            }
        }
        Ok(())
    }

    pub(crate) fn config(&self) -> Config {
        let dcqcn = Dcqcn {
            notification_point: self.is_on(NOTIFICATION_POINT),
            cnp_interval_us: self.get(CNP_INTERVAL),
            cnp_dscp: self.get(CNP_DSCP) as u8,
            cnp_priority: self.get(CNP_PRIORITY) as u8,
            reaction_point: self.is_on(REACTION_POINT),
            max_rate_mbps: self.get(MAX_RATE),
            increase_mbps: self.get(INCREASE),
            hyper_increase_mbps: self.get(HYPER_INCREASE),
            increase_bytes: self.get(INCREASE_BYTES),
            increase_interval_us: self.get(INCREASE_INTERVAL),
            alpha_divisor: self.get(ALPHA_DIVISOR),
            alpha_interval_us: self.get(ALPHA_INTERVAL),
        };
        Config {
            personality: match (self.is_on(EnableRoce), self.is_on(EnableIwarp)) {
                (false, false) => Some(Personality::Ethernet),
                (true, false) => Some(Personality::Roce),
                (false, true) => Some(Personality::Iwarp),
                // devlink resets a parameter to its default without asking the driver.
                (true, true) => None,
            },
            dcqcn: (dcqcn.notification_point || dcqcn.reaction_point).then_some(dcqcn),
            doorbell_bursts: self.is_on(DOORBELL_BURSTS),
            allowed: Allowed {
                large_pages: self.is_on(LARGE_PAGES),
                kernel_ud: self.is_on(KERNEL_UD),
                srqs: self.get(MAX_SRQS),
            },
        }
    }
}

fn protocol_flags(personality: Personality) -> [(Parameter, bool); 2] {
    [
        (EnableRoce, personality == Personality::Roce),
        (EnableIwarp, personality == Personality::Iwarp),
    ]
}
