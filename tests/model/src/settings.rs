// SPDX-License-Identifier: GPL-2.0-only

//! The `KEY=VALUE` settings. Documentation/model.md describes each.

mod card;
pub mod harsh;
mod profile;
mod timing;
mod values;

use std::time::Duration;

use anyhow::{anyhow, bail, Context, Result};
use qed_hsi::mfw::{FEC_FORCE_MODE_FIRECODE, FEC_FORCE_MODE_NONE, FEC_FORCE_MODE_RS};

pub use self::timing::Timing;
use self::values::*;
use crate::bad_entry::BadEntry;
use crate::board::Board;
use crate::firmware::{Ramrod, RingKind};
use crate::irq::errors::Source;
use crate::mcp::dcbx::DcbxResult;
use crate::mcp::messages;
use crate::pci::DOORBELL_BAR_SIZE;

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
pub enum Injection {
    LateDma,
    PostBadEvent(BadEntry),
    PostBadEntry(RingKind, BadEntry),
    Unplug,
    Replug,
    Attention(Source),
    DoorbellOverflow,
    SilentOverflow,
    /// One bit for each kind.
    Messages(u32),
    McpRestart,
    DcbxChange(DcbxResult),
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

/// How the switch has set up the function's partition, in the modes with an outer tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    pub tag: u16,
    /// In UFP mode: the traffic class, which counts unless the classes come from DCBX.
    pub class: u32,
    pub uses_ets: bool,
}

impl Default for Partition {
    fn default() -> Self {
        Self {
            tag: 100,
            class: 1,
            uses_ets: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub board: Board,
    pub partition: Partition,
    /// Of two engines: the one that the MFW names for RDMA, and the one that is traced and takes
    /// the faults that happen once.
    pub rdma_engine: u32,
    pub watched_engine: u32,
    /// The only `FEC_FORCE_MODE_*` that the link partner takes, if it is particular.
    pub partner_fec: Option<u32>,
    pub module_absent: bool,
    pub flash_corrupt: bool,
    pub self_test_fails: bool,
    /// The share of frames from the wire with a wrong CRC, in percent.
    pub crc_errors: f64,
    /// How much too fast the PTP counter runs.
    pub clock_ppm: f64,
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
    /// How much later than the one before a frame begins in its buffer.
    pub placement_step: u64,
    pub iwarp_timeout: Option<Duration>,
    /// The firmware reports a length of private data that no buffer has.
    pub mpa_length_wrong: bool,
    pub seed: u64,
    pub timing: Timing,
    pub ramrod_hang: Option<RamrodMatch>,
    pub ramrod_fail: Option<RamrodMatch>,
    pub ramrod_delay: Option<RamrodMatch>,
    /// These ramrods run, but are answered with an error.
    pub ramrod_code: Option<RamrodMatch>,
    /// The storms do nothing until the engine is loaded or the chip is reset.
    pub storms_hung: bool,
    /// The timers block says that it scans even when it is off.
    pub timers_stuck: bool,
    /// The first block that the init operations poll never says that it is ready.
    pub init_poll_stuck: bool,
    /// A diagnostic tool has left the first PTT entry pretending to be another function.
    pub ptt_stale: bool,
    /// A load that leaves the engine running finds the registers as the last one left them.
    pub registers_kept: bool,
    pub link_flaps: bool,
    /// Destroying a requester or responder that is not in the error state is a violation.
    pub refuses_live_destroy: bool,
    pub takes_many_srqs: bool,
    /// How many a vport can have, if other functions have left fewer than its share.
    pub vlan_filters: Option<u32>,
    /// The same for its unicast addresses.
    pub mac_filters: Option<u32>,
    /// The share of ECN-capable packets that the switch marks, in percent.
    pub ecn_mark: f64,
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
    pub injection: Option<Injection>,
}

impl Settings {
    pub fn doorbell_bar_size(&self) -> u32 {
        self.doorbell_bar.unwrap_or(DOORBELL_BAR_SIZE as u32)
    }

    /// An engine's part of the doorbell BAR.
    pub fn engine_doorbell_size(&self) -> u32 {
        self.doorbell_bar_size() / self.board.own_engines()
    }

    /// What the program starts with: a card that is sold, and that takes its time.
    pub fn realistic() -> Self {
        let mut settings = Self {
            timing: Timing::brisk(),
            ..Self::default()
        };
        settings.set("card", "ql41-2port").expect("it is known");
        settings
    }

    /// Applies one `KEY=VALUE`. Letter case, spaces and `_` for `-` make no difference.
    pub fn apply(&mut self, setting: &str) -> Result<()> {
        let applied = split(setting).and_then(|(key, value)| match key.as_str() {
            "profile" => self.load_profile(value),
            _ => self.set(&key, &value.to_lowercase().replace('_', "-")),
        });
        applied.map_err(|why| anyhow!("setting '{setting}': {why:#}"))
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        use {Injection::*, Load::*};
        if self.set_card(key, value)? {
            return Ok(());
        }
        if let Some(time) = self.timing.named(key) {
            *time = duration(value)?;
            return Ok(());
        }
        match key {
            "harsh" => {
                let drawn = harsh::draw(number(value, 0..=u64::MAX)?);
                drawn.iter().try_for_each(|setting| self.apply(setting))?;
            }
            "timing" => {
                let timings = [("brisk", Timing::brisk()), ("instant", Timing::default())];
                self.timing = choice(value, &timings)?;
            }
            "doorbell-overflow" if value == "silent" => self.injection = Some(SilentOverflow),
            "doorbell-overflow" => self.doorbell_overflow = number(value, 0..=u64::MAX)?,
            "mfw-message" => {
                let kind =
                    |name: &str| choice(name.trim(), &messages::named()).map(|kind| 1 << kind);
                let kinds = value
                    .split(',')
                    .try_fold(0, |all, name| kind(name).map(|bit: u32| all | bit));
                self.injection = Some(Messages(kinds?));
            }
            "storms" => self.storms_hung = switch(value, "running", "hung")?,
            "timers" => self.timers_stuck = switch(value, "normal", "stuck")?,
            "init-poll" => self.init_poll_stuck = switch(value, "normal", "stuck")?,
            "window" => self.ptt_stale = switch(value, "clean", "stale")?,
            "registers" => self.registers_kept = switch(value, "cleared", "kept")?,
            "link-flap" => self.link_flaps = switch(value, "no", "yes")?,
            "live-destroy" => self.refuses_live_destroy = switch(value, "allowed", "refused")?,
            "srqs" => self.takes_many_srqs = switch(value, "32", "many")?,
            "vlan-filters" => self.vlan_filters = Some(number(value, 0..=4095)?),
            "mac-filters" => self.mac_filters = Some(number(value, 1..=4095)?),
            "s-tag" => self.partition.tag = number(value, 1..=4094)?,
            "ufp-class" => self.partition.class = number(value, 0..=7)?,
            "ufp-scheduler" => self.partition.uses_ets = switch(value, "bandwidth", "ets")?,
            "rdma-engine" => self.rdma_engine = number(value, 0..=1)?,
            "engine" => self.watched_engine = number(value, 0..=1)?,
            "partner-fec" => {
                let modes = [
                    ("any", None),
                    ("off", Some(FEC_FORCE_MODE_NONE)),
                    ("baser", Some(FEC_FORCE_MODE_FIRECODE)),
                    ("rs", Some(FEC_FORCE_MODE_RS)),
                ];
                self.partner_fec = choice(value, &modes)?;
            }
            "module" => self.module_absent = switch(value, "present", "absent")?,
            "flash" => self.flash_corrupt = switch(value, "intact", "corrupt")?,
            "self-test" => self.self_test_fails = switch(value, "passes", "fails")?,
            "crc-errors" => self.crc_errors = percent(value)?,
            "clock-ppm" => self.clock_ppm = number(value, 0..=10_000u32)?.into(),
            "ecn-mark" => self.ecn_mark = percent(value)?,
            "ramrod-code" => self.ramrod_code = ramrods(value)?,
            "dcbx" => {
                let result = [
                    ("change", DcbxResult::OneClass),
                    ("pfc", DcbxResult::Lossless),
                    ("pfc-roce", DcbxResult::LosslessRoce),
                ];
                self.injection = Some(DcbxChange(choice(value, &result)?));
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
                None => self.injection = Some(McpRestart),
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
            "late-dma" => self.injection = Some(choice(value, &[("once", LateDma)])?),
            "eq" => self.injection = Some(PostBadEvent(bad_entry(value)?)),
            "cnq" => self.injection = Some(PostBadEntry(RingKind::Cnq, bad_entry(value)?)),
            "cq" => self.injection = Some(PostBadEntry(RingKind::Cq, bad_entry(value)?)),
            "ll2" => self.injection = Some(PostBadEntry(RingKind::Ll2, bad_entry(value)?)),
            "slot" => self.injection = Some(choice(value, &[("full", Replug), ("empty", Unplug)])?),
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
                let causes = [
                    ("fatal", Attention(Source::Assertion)),
                    ("doorbell", DoorbellOverflow),
                    ("pglue", Attention(Source::Pglue)),
                    ("grc", Attention(Source::Grc)),
                    ("pswhst", Attention(Source::Pswhst)),
                    ("mcp", Attention(Source::McpCpu)),
                    ("parity", Attention(Source::Parity)),
                    ("timers", Attention(Source::Timers)),
                ];
                self.injection = Some(choice(value, &causes)?);
            }
            "ramrod-hang" => self.ramrod_hang = ramrods(value)?,
            "ramrod-fail" => self.ramrod_fail = ramrods(value)?,
            "ramrod-delay" => self.ramrod_delay = ramrods(value)?,
            _ => bail!("no such key; Documentation/model.md lists them"),
        }
        Ok(())
    }
}

/// The key in its plain form, and the value as it was typed.
fn split(setting: &str) -> Result<(String, &str)> {
    let (key, value) = setting.split_once('=').context("expected KEY=VALUE")?;
    Ok((key.trim().to_lowercase().replace('_', "-"), value.trim()))
}
