// SPDX-License-Identifier: GPL-2.0-only

//! The `KEY=VALUE` settings. Documentation/model.md describes each.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{anyhow, bail, Context, Result};

use crate::board::{Board, Family, Mode};
use crate::engine::{Ramrod, Ring};
use crate::flaw::{Age, Flaw};
use crate::mcp::dcbx::Terms;
use crate::pci::DOORBELL_BAR_SIZE;
use crate::resources::Resource;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Roce,
    Iwarp,
    /// The driver chooses.
    Both,
    /// Only Ethernet.
    Neither,
}

/// How much of the chip a driver is told to initialise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Load {
    #[default]
    Engine,
    Port,
    Function,
}

/// Who has other firmware running on the chip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Occupant {
    #[default]
    Nobody,
    BootRom,
    OldDriver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incident {
    LateDma,
    FlawedEvent(Flaw),
    FlawedEntry(Ring, Flaw),
    Unplug,
    Replug,
    FatalAttention,
    DoorbellOverflow,
    McpRestart,
    DcbxChange(Terms),
}

/// Picks out ramrods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RamrodMatch {
    Any,
    Only {
        protocol: u8,
        command: u8,
    },
    /// The one that comes when so many others have.
    After(u32),
}

impl RamrodMatch {
    /// Whether `setting` picks `ramrod`. Ask once for each.
    pub fn picks(setting: &mut Option<Self>, ramrod: &Ramrod) -> bool {
        match *setting {
            None => false,
            Some(Self::Any) => true,
            Some(Self::Only { protocol, command }) => {
                (protocol, command) == (ramrod.protocol, ramrod.command)
            }
            Some(Self::After(others)) => {
                *setting = others.checked_sub(1).map(Self::After);
                others == 0
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub board: Board,
    pub transport: Transport,
    pub load: Load,
    pub occupant: Occupant,
    /// The priority that the switch has paused.
    pub paused: Option<u32>,
    /// In bytes, if the chip has less than its PCI region.
    pub doorbell_bar: Option<u32>,
    pub link_down: bool,
    pub mcp_silent: bool,
    /// The share of frames lost in each direction, in percent.
    pub drop: f64,
    /// The share of frames from the wire that the next one overtakes, in percent.
    pub swap: f64,
    /// The shares of incoming iWARP segments that are cut anew, overtaken and repeated, in percent.
    pub recut: f64,
    pub reorder: f64,
    pub duplicate: f64,
    /// The share of them that is lost. Unlike `drop`, it spares segments without data.
    pub lose: f64,
    /// How much later than the one before a frame begins in a buffer of iWARP's packet queues.
    pub placement_step: u64,
    pub iwarp_timeout: Option<Duration>,
    /// The firmware reports a length of private data that no buffer has.
    pub mpa_length_wrong: bool,
    pub seed: u64,
    pub destroy_latency: Duration,
    pub ramrod_latency: Duration,
    pub ramrod_jitter: Duration,
    pub ramrod_hang: Option<RamrodMatch>,
    pub ramrod_fail: Option<RamrodMatch>,
    pub ramrod_delay: Option<RamrodMatch>,
    pub interrupts_lost: bool,
    /// A DMAE command waits until this is cleared.
    pub dmae_held: bool,
    /// The Ethernet queues take no packets, but throw away those that a drain of the port finds.
    pub eth_tx_paused: bool,
    /// How often the Ethernet queues of the moment were told to hang for good.
    pub eth_tx_hangs: u32,
    /// The function obeys neither a reset through PCI nor the end of bus mastering.
    pub stuck: bool,
    /// The doorbell queue overflows at each multiple of this, unless it is 0.
    pub doorbell_overflow: u64,
    /// Set by the keys that ask for something to happen once, and cleared when it has.
    pub incident: Option<Incident>,
}

impl Settings {
    pub fn doorbell_bar_size(&self) -> u32 {
        self.doorbell_bar.unwrap_or(DOORBELL_BAR_SIZE as u32)
    }

    /// Applies one `KEY=VALUE`. Letter case, spaces and `_` for `-` make no difference.
    pub fn apply(&mut self, setting: &str) -> Result<()> {
        let plain = setting.to_lowercase().replace('_', "-");
        let (key, value) = (plain.split_once('='))
            .with_context(|| format!("setting '{setting}': expected KEY=VALUE"))?;
        (self.set(key.trim(), value.trim())).map_err(|why| anyhow!("setting '{setting}': {why}"))
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        use {Incident::*, Load::*, Transport::*};
        match key {
            "chip" => self.board.family = choice(value, &[("ah", Family::Ah), ("bb", Family::Bb)])?,
            "vectors" => self.board.vectors = number(value, 1..=crate::pci::VECTORS)?,
            "vfs" => self.board.vfs = number(value, 0..=Resource::Vport.count() - 1)?,
            "share" => {
                self.board.second_share = choice(value, &[("first", false), ("second", true)])?
            }
            "ports" => self.board.ports = choice(value, &[("1", 1), ("2", 2), ("4", 4)])?,
            "function" => self.board.function = number(value, 0..=15)?,
            "mode" => {
                let modes = [
                    ("plain", Mode::Plain),
                    ("npar", Mode::Npar),
                    ("vlan", Mode::Vlan),
                    ("storage", Mode::Storage),
                    ("two-engines", Mode::TwoEngines),
                ];
                self.board.mode = choice(value, &modes)?;
            }
            "transport" => {
                let offers = [
                    ("roce", Roce),
                    ("iwarp", Iwarp),
                    ("both", Both),
                    ("none", Neither),
                ];
                self.transport = choice(value, &offers)?;
            }
            "doorbell-bar" => {
                let sizes = [
                    ("64k", 16),
                    ("128k", 17),
                    ("256k", 18),
                    ("512k", 19),
                    ("1m", 20),
                ];
                self.doorbell_bar = Some(1 << choice(value, &sizes)?);
            }
            "doorbell-overflow" => self.doorbell_overflow = number(value, 0..=u64::MAX)?,
            "dcbx" => {
                let terms = [
                    ("change", Terms::OneClass),
                    ("pfc", Terms::Lossless),
                    ("pfc-roce", Terms::LosslessRoce),
                ];
                self.incident = Some(DcbxChange(choice(value, &terms)?));
            }
            "pause" if value == "none" => self.paused = None,
            "pause" => self.paused = Some(number(value, 0..=7)?),
            "occupant" => {
                let occupants = [
                    ("none", Occupant::Nobody),
                    ("boot-rom", Occupant::BootRom),
                    ("old-driver", Occupant::OldDriver),
                ];
                self.occupant = choice(value, &occupants)?;
            }
            "load" => {
                self.load = choice(
                    value,
                    &[("engine", Engine), ("port", Port), ("function", Function)],
                )?;
            }
            "link" => self.link_down = choice(value, &[("up", false), ("down", true)])?,
            "mcp" => match choice(
                value,
                &[
                    ("normal", Some(false)),
                    ("silent", Some(true)),
                    ("restart", None),
                ],
            )? {
                Some(silent) => self.mcp_silent = silent,
                None => self.incident = Some(McpRestart),
            },
            "drop" => self.drop = percent(value)?,
            "swap" => self.swap = percent(value)?,
            "placement-step" => self.placement_step = number(value, 0..=63)?,
            "recut" => self.recut = percent(value)?,
            "reorder" => self.reorder = percent(value)?,
            "duplicate" => self.duplicate = percent(value)?,
            "lose" => self.lose = percent(value)?,
            "iwarp-timeout" => self.iwarp_timeout = Some(duration(value)?),
            "mpa-length" => {
                self.mpa_length_wrong = choice(value, &[("exact", false), ("garbage", true)])?;
            }
            // It only leaves its line in the trace.
            "phase" => {}
            "seed" => self.seed = number(value, 0..=u64::MAX)?,
            "ramrod-latency" => self.ramrod_latency = duration(value)?,
            "destroy-latency" => self.destroy_latency = duration(value)?,
            "ramrod-jitter" => self.ramrod_jitter = duration(value)?,
            "late-dma" => self.incident = Some(choice(value, &[("once", LateDma)])?),
            "eq" => self.incident = Some(FlawedEvent(flaw(value)?)),
            "cnq" => self.incident = Some(FlawedEntry(Ring::Notification, flaw(value)?)),
            "cq" => self.incident = Some(FlawedEntry(Ring::Completion, flaw(value)?)),
            "ll2" => self.incident = Some(FlawedEntry(Ring::Packet, flaw(value)?)),
            "slot" => self.incident = Some(choice(value, &[("full", Replug), ("empty", Unplug)])?),
            "interrupts" => {
                self.interrupts_lost = choice(value, &[("normal", false), ("lost", true)])?;
            }
            "dmae" => self.dmae_held = choice(value, &[("normal", false), ("held", true)])?,
            "eth-tx" => match choice(
                value,
                &[
                    ("normal", Some(false)),
                    ("paused", Some(true)),
                    ("hang", None),
                ],
            )? {
                Some(paused) => self.eth_tx_paused = paused,
                None => self.eth_tx_hangs += 1,
            },
            "reset" => self.stuck = choice(value, &[("normal", false), ("ignored", true)])?,
            "attention" => {
                let causes = [("fatal", FatalAttention), ("doorbell", DoorbellOverflow)];
                self.incident = Some(choice(value, &causes)?);
            }
            "ramrod-hang" => self.ramrod_hang = ramrods(value)?,
            "ramrod-fail" => self.ramrod_fail = ramrods(value)?,
            "ramrod-delay" => self.ramrod_delay = ramrods(value)?,
            _ => bail!("no such key; Documentation/model.md lists them"),
        }
        Ok(())
    }
}

fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| *name == value);
    found.map(|&(_, chosen)| chosen).with_context(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        format!("expected one of {}", names.join(", "))
    })
}

fn flaw(value: &str) -> Result<Flaw> {
    let flaws = [
        ("garbage", Flaw::Garbage),
        ("repeat", Flaw::Again(Age::Latest)),
        ("stale", Flaw::Again(Age::First)),
    ];
    choice(value, &flaws)
}

fn number<T: FromStr + PartialOrd + Display>(value: &str, range: RangeInclusive<T>) -> Result<T> {
    let parsed = value
        .trim()
        .parse()
        .ok()
        .filter(|number| range.contains(number));
    parsed.with_context(|| {
        format!(
            "expected a number from {} to {}",
            range.start(),
            range.end()
        )
    })
}

fn percent(value: &str) -> Result<f64> {
    number(value.strip_suffix('%').unwrap_or(value), 0.0..=100.0)
}

fn duration(value: &str) -> Result<Duration> {
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("", 0.0)];
    let seconds = units.into_iter().find_map(|(name, unit): (&str, f64)| {
        let count = number(value.strip_suffix(name)?, 0.0..=f64::MAX).ok()?;
        // Only zero needs no unit.
        (unit > 0.0 || count == 0.0).then_some(count * unit)
    });
    let seconds = seconds.filter(|&seconds| seconds <= 60.0);
    seconds
        .map(Duration::from_secs_f64)
        .context("expected a time of up to a minute, such as 50us, 2ms or 1s")
}

fn ramrods(value: &str) -> Result<Option<RamrodMatch>> {
    Ok(match (value, value.split_once(':')) {
        ("none", _) => None,
        ("any", _) => Some(RamrodMatch::Any),
        (_, Some((protocol, command))) => Some(RamrodMatch::Only {
            protocol: number(protocol, 0..=u8::MAX)?,
            command: number(command, 0..=u8::MAX)?,
        }),
        _ => match number(value, 1..=u32::MAX) {
            Ok(nth) => Some(RamrodMatch::After(nth - 1)),
            Err(_) => bail!("expected none, any, PROTOCOL:COMMAND, or N for the Nth from now"),
        },
    })
}
