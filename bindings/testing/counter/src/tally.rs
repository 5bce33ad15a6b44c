// SPDX-License-Identifier: GPL-2.0-only

//! Which instructions of one CPU count: those between markers, but for timer ticks and idling.

#![forbid(unsafe_code)]

use std::{collections::BTreeMap, mem};

/// Instructions by their addresses.
pub type Counts = BTreeMap<u64, u64>;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Begin,
    /// Keeps what was counted since `Begin`.
    End,
    /// Forgets it.
    Abandon,
    /// Hands over all that was kept.
    Report,
    TimerInterrupt,
    DeviceInterrupt,
    InterruptReturn,
    Idle,
    TaskSwitch,
}

impl Effect {
    /// The effect of an `iretq`, or of a marker: `nopl 0x514544NN(%rax)`.
    pub fn of(code: &[u8]) -> Option<Self> {
        match *code {
            [0x48, 0xcf] => Some(Self::InterruptReturn),
            [0x0f, 0x1f, 0x80, marker, b'D', b'E', b'Q'] => {
                let markers = [Self::Begin, Self::End, Self::Abandon, Self::Report];
                markers.get(usize::from(marker)).copied()
            }
            _ => None,
        }
    }
}

struct Site {
    address: u64,
    weight: u64,
    effect: Option<Effect>,
    /// Instructions since `Begin`.
    pending: u64,
}

#[derive(Default)]
pub struct Tally {
    sites: Vec<Site>,
    /// The sites with something pending.
    touched: Vec<usize>,
    kept: Counts,
    counting: bool,
    idle: bool,
    /// The interrupts that are being served, innermost last.
    interrupts: Vec<Effect>,
}

impl Tally {
    /// Returns the number of a place whose execution stands for `weight` instructions.
    pub fn add_site(&mut self, address: u64, weight: u64, effect: Option<Effect>) -> usize {
        self.sites.push(Site {
            address,
            weight,
            effect,
            pending: 0,
        });
        self.sites.len() - 1
    }

    pub fn execute(&mut self, number: usize) -> Option<Counts> {
        match self.sites[number].effect {
            Some(Effect::Report) => return Some(mem::take(&mut self.kept)),
            Some(Effect::Begin) => self.counting = true,
            Some(last @ (Effect::End | Effect::Abandon)) => self.stop(last == Effect::End),
            Some(kind @ (Effect::TimerInterrupt | Effect::DeviceInterrupt)) => {
                self.interrupts.push(kind)
            }
            Some(Effect::InterruptReturn) => _ = self.interrupts.pop(),
            Some(Effect::Idle) => self.idle = true,
            Some(Effect::TaskSwitch) => {
                self.idle = false;
                self.interrupts.clear();
            }
            None => {}
        }
        let is_work = match self.interrupts.last() {
            Some(kind) => *kind == Effect::DeviceInterrupt,
            None => !self.idle,
        };
        let site = &mut self.sites[number];
        if self.counting && is_work && site.weight > 0 {
            if site.pending == 0 {
                self.touched.push(number);
            }
            site.pending += site.weight;
        }
        None
    }

    fn stop(&mut self, keep: bool) {
        self.counting = false;
        for number in self.touched.drain(..) {
            let site = &mut self.sites[number];
            let count = mem::take(&mut site.pending);
            if keep {
                *self.kept.entry(site.address).or_default() += count;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Effect::*, *};

    /// How much of the work counts, which comes after each of `effects`.
    fn counted(effects: &[Effect]) -> u64 {
        let mut tally = Tally::default();
        let work = tally.add_site(1, 1, None);
        for &effect in effects {
            let site = tally.add_site(2, 0, Some(effect));
            tally.execute(site);
            tally.execute(work);
        }
        let report = tally.add_site(3, 0, Some(Report));
        tally.execute(report).unwrap().values().sum()
    }

    #[test]
    fn only_work_between_kept_markers_counts() {
        assert_eq!(counted(&[Begin, End, Begin, Abandon, Begin, End]), 2);
    }

    #[test]
    fn ticks_and_idling_do_not_count_but_a_device_does() {
        assert_eq!(counted(&[Begin, TimerInterrupt, InterruptReturn, End]), 2);
        assert_eq!(
            counted(&[
                Begin,
                Idle,
                DeviceInterrupt,
                InterruptReturn,
                TaskSwitch,
                End
            ]),
            3
        );
    }
}
