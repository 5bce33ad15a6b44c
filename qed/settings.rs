// SPDX-License-Identifier: GPL-2.0-only

//! The port's devlink parameters. `Documentation/settings.md` describes each.

use crate::mcp::{Capabilities, Personality};
use core::ops::RangeInclusive;
use kernel::prelude::*;
use knet::{
    devlink::{
        Parameter::{self, EnableIwarp, EnableRoce, Flag, Number},
        Values,
    },
    Explanation,
};

pub(crate) const DOORBELL_BURSTS: Parameter = Flag(c"doorbell_bursts");
pub(crate) const LARGE_PAGES: Parameter = Flag(c"large_pages");
pub(crate) const KERNEL_UD: Parameter = Flag(c"kernel_ud");
pub(crate) const IWARP_KEEPALIVE: Parameter = Flag(c"iwarp_keepalive");
pub(crate) const IWARP_OVERFLOW_ABORT: Parameter = Flag(c"iwarp_overflow_abort");
pub(crate) const IWARP_CMT: Parameter = Flag(c"iwarp_cmt");
pub(crate) const RESET_ON_DESTROY: Parameter = Flag(c"reset_on_destroy");
pub(crate) const MEMORY_WINDOWS: Parameter = Flag(c"memory_windows");
pub(crate) const MAX_SRQS: Parameter = Number(c"max_srqs");
pub(crate) const NOTIFICATION_POINT: Parameter = Flag(c"dcqcn_notification_point");
pub(crate) const CNP_INTERVAL: Parameter = Number(c"dcqcn_cnp_interval_us");
pub(crate) const CNP_DSCP: Parameter = Number(c"dcqcn_cnp_dscp");
pub(crate) const CNP_PRIORITY: Parameter = Number(c"dcqcn_cnp_priority");
pub(crate) const REACTION_POINT: Parameter = Flag(c"dcqcn_reaction_point");
pub(crate) const MAX_RATE: Parameter = Number(c"dcqcn_max_rate_mbps");
pub(crate) const INCREASE: Parameter = Number(c"dcqcn_increase_mbps");
pub(crate) const HYPER_INCREASE: Parameter = Number(c"dcqcn_hyper_increase_mbps");
pub(crate) const INCREASE_BYTES: Parameter = Number(c"dcqcn_increase_bytes");
pub(crate) const INCREASE_INTERVAL: Parameter = Number(c"dcqcn_increase_interval_us");
pub(crate) const ALPHA_DIVISOR: Parameter = Number(c"dcqcn_alpha_divisor");
pub(crate) const ALPHA_INTERVAL: Parameter = Number(c"dcqcn_alpha_interval_us");

/// The firmware counts in steps of 1.6 Mbit/s, so less would be none.
const RATES: RangeInclusive<u32> = 2..=100_000;
const LONGEST_US: u32 = 500_000;

const PARAMETERS: usize = 23;

/// Each parameter, its range and its default.
static TABLE: [(Parameter, RangeInclusive<u32>, u32); PARAMETERS] = [
    // With both, the MFW chooses.
    (EnableRoce, 0..=1, 1),
    (EnableIwarp, 0..=1, 1),
    (DOORBELL_BURSTS, 0..=1, 0),
    (LARGE_PAGES, 0..=1, 1),
    (KERNEL_UD, 0..=1, 1),
    (IWARP_KEEPALIVE, 0..=1, 1),
    (IWARP_OVERFLOW_ABORT, 0..=1, 1),
    (IWARP_CMT, 0..=1, 0),
    (RESET_ON_DESTROY, 0..=1, 1),
    (MEMORY_WINDOWS, 0..=1, 0),
    // This firmware can crash or stall with more.
    (MAX_SRQS, 1..=8192, 32),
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

/// A value for each row of [`TABLE`], within its range.
#[derive(Clone, Copy)]
pub(crate) struct Settings([u32; PARAMETERS]);

impl Default for Settings {
    fn default() -> Self {
        Self(TABLE.each_ref().map(|&(.., default)| default))
    }
}

impl Settings {
    /// The defaults of a function that has come up as `personality`.
    pub(crate) fn new(personality: Personality) -> Self {
        let mut settings = Self::default();
        for (parameter, on) in protocol_flags(personality) {
            settings.set(parameter, on.into());
        }
        settings
    }

    /// What a reload is to apply.
    pub(crate) fn read(values: &Values<'_>) -> Result<Self> {
        let mut settings = Self::default();
        for (parameter, ..) in &TABLE {
            settings.set(*parameter, values.get(*parameter)?);
        }
        Ok(settings)
    }

    pub(crate) fn pairs(&self) -> [(Parameter, u32); PARAMETERS] {
        TABLE
            .each_ref()
            .map(|&(parameter, ..)| (parameter, self.get(parameter)))
    }

    pub(crate) fn get(&self, wanted: Parameter) -> u32 {
        let found = TABLE.iter().zip(self.0).find(|(row, _)| row.0 == wanted);
        found.map_or(0, |(_, value)| value)
    }

    pub(crate) fn is_on(&self, flag: Parameter) -> bool {
        self.get(flag) != 0
    }

    fn set(&mut self, wanted: Parameter, new: u32) {
        for (row, value) in TABLE.iter().zip(&mut self.0) {
            if row.0 == wanted {
                *value = new;
            }
        }
    }

    /// Takes a new value, or says why it fits neither its range, the adapter nor the other values.
    pub(crate) fn change(
        &mut self,
        parameter: Parameter,
        value: u32,
        capabilities: Capabilities,
        why: &mut Explanation<'_>,
    ) -> Result {
        let (_, range, _) = TABLE
            .iter()
            .find(|(other, ..)| *other == parameter)
            .ok_or(EINVAL)?;
        if !range.contains(&value) {
            let (name, (least, most)) = (parameter.name(), (range.start(), range.end()));
            return Err(why.fail(ERANGE, fmt!("{name} must be from {least} to {most}")));
        }
        if let Some(obstacle) = self
            .obstacle(parameter, capabilities)
            .filter(|_| value != 0)
        {
            return Err(why.fail(EOPNOTSUPP, fmt!("{obstacle}")));
        }
        self.set(parameter, value);
        Ok(())
    }

    /// What keeps `flag` from being turned on.
    fn obstacle(&self, flag: Parameter, capabilities: Capabilities) -> Option<&'static str> {
        let is_dcqcn = flag == NOTIFICATION_POINT || flag == REACTION_POINT;
        Some(match flag {
            EnableRoce if !capabilities.roce => {
                "The adapter's settings do not allow RoCE on this port"
            }
            EnableIwarp if !capabilities.iwarp => {
                "The adapter's settings do not allow iWARP on this port"
            }
            EnableRoce if self.is_on(EnableIwarp) => {
                "A port runs RoCE or iWARP, not both; set enable_iwarp to false first"
            }
            EnableIwarp if self.is_on(EnableRoce) => {
                "A port runs RoCE or iWARP, not both; set enable_roce to false first"
            }
            _ if is_dcqcn && !capabilities.roce => {
                "DCQCN needs RoCE, which the adapter does not allow"
            }
            _ if is_dcqcn && !capabilities.rate_limiters => {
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

    /// The personality to ask for. The MFW can overrule it, and chooses alone if this is `None`.
    pub(crate) fn personality(&self) -> Option<Personality> {
        match (self.is_on(EnableRoce), self.is_on(EnableIwarp)) {
            // RDMA would need more memory than such a kernel is given.
            _ if knet::is_kdump_kernel() => Some(Personality::Ethernet),
            (false, false) => Some(Personality::Ethernet),
            (true, false) => Some(Personality::Roce),
            (false, true) => Some(Personality::Iwarp),
            // devlink resets a parameter to its default without asking the driver.
            (true, true) => None,
        }
    }

    pub(crate) fn wants_dcqcn(&self) -> bool {
        self.is_on(NOTIFICATION_POINT) || self.is_on(REACTION_POINT)
    }
}

fn protocol_flags(personality: Personality) -> [(Parameter, bool); 2] {
    [
        (EnableRoce, personality == Personality::Roce),
        (EnableIwarp, personality == Personality::Iwarp),
    ]
}
