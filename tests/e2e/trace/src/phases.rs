// SPDX-License-Identifier: GPL-2.0-only

//! Compares what follows the bring-up: each phase as a whole, and its ramrods object by object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{ensure, Context, Result};
use qed_hsi::{common::*, iro::*, reg::*};

use crate::compare::{register_name, Intended, Report};
use crate::fields::{self, Fields};
use crate::{host, trace};

/// These amend one object, in as many steps as a driver likes. Only the outcome counts.
const AMENDMENTS: [&str; 2] = ["VportUpdate", "VportFilterUpdate"];

/// With each of these flags an update replaces the fields that start so, zeros included.
const REPLACES: [(&str, &str); 9] = [
    ("update_rx_active_flg", "common.rx_active_flg"),
    ("update_tx_active_flg", "common.tx_active_flg"),
    ("update_rx_mode_flg", "rx_mode."),
    ("update_tx_mode_flg", "tx_mode."),
    ("update_approx_mcast_flg", "approx_mcast."),
    ("update_rss_flg", "rss_config."),
    ("update_inner_vlan_removal_en_flg", "common.inner_vlan_"),
    ("update_tx_switching_en_flg", "common.tx_switching_en"),
    ("update_accept_any_vlan_flg", "common.accept_any_vlan"),
];

/// The fields that tell a queue from its siblings, which may start and stop in any order.
const IDENTITY: [&str; 6] = [
    "rx_queue_id",
    "queue_zone_id",
    "qm_pq_id",
    "pd",
    "dst_qp_id",
    "srq_id.srq_idx",
];

/// What a driver did between two `phase=` settings.
#[derive(Default)]
pub struct Phase {
    name: String,
    /// Register writes, by address and value.
    writes: BTreeSet<(u32, String)>,
    commands: BTreeSet<String>,
    /// The ramrods of each kind and identity, oldest first.
    objects: BTreeMap<(String, Vec<String>), Vec<Fields>>,
}

/// Receive rings have their doorbells in the storms' memory.
fn is_doorbell(address: u32) -> bool {
    let ethernet = BAR0_MAP_REG_MSDM_RAM + IRO_MSTORM_ETH_PF_PRODS_GTT.base;
    let ll2 = BAR0_MAP_REG_TSDM_RAM + IRO_TSTORM_LL2_RX_PRODS_GTT.base;
    address.wrapping_sub(ethernet) < 4 * MAX_NUM_L2_QUEUES_K2
        || address.wrapping_sub(ll2) < 4 * MAX_NUM_LL2_RX_RAM_QUEUES
}

fn amend(object: &mut Fields, update: Fields) {
    for (flag, start) in REPLACES {
        if update.contains_key(&format!("common.{flag}")) {
            object.retain(|path, _| !path.starts_with(start));
        }
    }
    object.extend(update);
}

impl Phase {
    fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let (kind, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (kind, &rest.split(' ').collect::<Vec<_>>()[..]) {
            ("write", [address, ..]) => {
                let number = u32::from_str_radix(address, 16)?;
                let masked = host::mask(line)?.unwrap_or_default();
                let value = masked.splitn(3, ' ').last().unwrap_or_default();
                if !is_doorbell(number) {
                    self.writes.insert((number, value.into()));
                }
            }
            ("ramrod", [protocol, command, _cid]) => {
                let kind = format!("ramrod {protocol} {command}");
                let objects = self.objects.entry((kind, Vec::new())).or_default();
                objects.push(Fields::new());
            }
            // The next line has the same data.
            ("ramrod", _) => {}
            ("fields", _) => {
                let (name, fields) = fields::parse(rest)?;
                let identity = IDENTITY
                    .iter()
                    .filter_map(|&path| fields.get(path).cloned());
                let objects = self
                    .objects
                    .entry((name.into(), identity.collect()))
                    .or_default();
                match objects.first_mut().filter(|_| AMENDMENTS.contains(&name)) {
                    Some(object) => amend(object, fields),
                    None => objects.push(fields),
                }
            }
            _ => drop(self.commands.insert(line.into())),
        }
        Ok(())
    }

    /// What this phase has and `other` lacks. Fields that it leaves zero are not shown.
    fn surplus(&self, other: &Self) -> BTreeSet<String> {
        let mut lines = runs(self.writes.difference(&other.writes));
        lines.extend(self.commands.difference(&other.commands).cloned());
        for (key @ (kind, identity), objects) in &self.objects {
            let others = other.objects.get(key).map_or(&[][..], Vec::as_slice);
            if objects.len() > others.len() {
                let name = [std::slice::from_ref(kind), identity].concat().join(" ");
                lines.insert(format!("{name} x{}", objects.len() - others.len()));
            }
            for (object, other) in objects.iter().zip(others) {
                let own = object.iter().filter(|&(k, v)| other.get(k) != Some(v));
                lines.extend(own.map(|(path, value)| format!("{kind}.{path} {value}")));
            }
        }
        lines
    }
}

/// One line for each run of registers that get the same value.
fn runs<'a>(writes: impl Iterator<Item = &'a (u32, String)>) -> BTreeSet<String> {
    let writes: Vec<_> = writes.collect();
    let runs = writes.chunk_by(|(a, x), (b, y)| a + 4 == *b && x == y);
    runs.map(|run| match (run[0], run.len()) {
        ((address, value), 1) => format!("write {address:x} {value}"),
        ((address, value), len) => format!("write {address:x} {value} x{len}"),
    })
    .collect()
}

/// The phases of a trace. A phase without a name is left out, as is all before the first. One that
/// contains a bring-up begins at its end.
pub fn parse(trace: &str) -> Result<Vec<Phase>> {
    let mut phases = Vec::<Phase>::new();
    for (number, line) in (1..).zip(trace.lines()) {
        if let Some(name) = line.strip_prefix("set phase=") {
            phases.push(Phase::new(name));
        } else if let Some(phase) = phases.last_mut().filter(|phase| !phase.name.is_empty()) {
            if trace::is_load_done(line) {
                *phase = Phase::new(&phase.name);
            }
            phase.add(line).with_context(|| format!("line {number}"))?;
        }
    }
    phases.retain(|phase| !phase.name.is_empty());
    ensure!(!phases.is_empty(), "the trace has no phase");
    Ok(phases)
}

/// In a `sample` of the cards and transports, not every intended difference has to occur.
pub fn compare(
    expected: &[Phase],
    actual: &[Phase],
    intended: &[Intended],
    sample: bool,
) -> Result<Report> {
    let names = |phases: &[Phase]| Vec::from_iter(phases.iter().map(|phase| phase.name.clone()));
    let (wanted, found) = (names(expected), names(actual));
    ensure!(
        wanted == found,
        "the traces are of different phases: {wanted:?} and {found:?}"
    );

    let required = intended.iter().filter(|_| !sample);
    let mut unmet: BTreeSet<_> = required.flat_map(Intended::lines).collect();
    let mut report = Report {
        agree: true,
        text: String::new(),
    };
    for (old, new) in expected.iter().zip(actual) {
        let in_scope = intended.iter().filter(|entry| {
            entry
                .scope
                .split_whitespace()
                .any(|word| old.name.contains(word))
        });
        let listed: BTreeSet<_> = in_scope.flat_map(Intended::lines).collect();
        let removed = old.surplus(new).into_iter().map(|line| ('-', line));
        let added = new.surplus(old).into_iter().map(|line| ('+', line));
        let (excused, mut others): (Vec<_>, Vec<_>) =
            removed.chain(added).partition(|line| listed.contains(line));
        unmet.retain(|line| !excused.contains(line));
        report.agree &= others.is_empty();

        let fields: usize = old.objects.values().flatten().map(Fields::len).sum();
        writeln!(
            report.text,
            "phase {}: {} writes and commands, {fields} fields; differences: {} intended, {} not",
            old.name,
            old.writes.len() + old.commands.len(),
            excused.len(),
            others.len()
        )?;
        others.sort_by(|a, b| a.1.cmp(&b.1));
        for (sign, line) in others {
            let name = register_name(&line).unwrap_or_default();
            writeln!(
                report.text,
                "{}",
                format!("{sign} {line:32} {name}").trim_end()
            )?;
        }
    }
    for (sign, line) in unmet {
        report.agree = false;
        writeln!(report.text, "listed, but not found: {sign} {line}")?;
    }
    Ok(report)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::parse_intended;

    fn agree(expected: &str, actual: &str, intended: &str) -> bool {
        let [old, new] = [expected, actual].map(|t| parse(&format!("set phase=a\n{t}")).unwrap());
        compare(&old, &new, &parse_intended(intended).unwrap(), false)
            .unwrap()
            .agree
    }

    #[test]
    fn order_counts_only_among_ramrods_of_a_kind() {
        let (one, two) = ("fields X { a: 1 }\n", "fields X { a: 2 }\n");
        let (first, second) = ("write 4 1\n", "mailbox 1 2\n");
        let trace = [first, one, second, two].concat();
        assert!(agree(
            &trace,
            &[second, one, two, first, first].concat(),
            ""
        ));
        assert!(!agree(&trace, &[first, two, second, one].concat(), ""));
        assert!(!agree(&trace, &[first, one, second].concat(), ""));
        assert!(!agree(&trace, &[first, one, two].concat(), ""));
    }

    #[test]
    fn a_write_in_another_phase_differs() {
        assert!(!agree(
            "write 4 1\nset phase=b",
            "set phase=b\nwrite 4 1",
            ""
        ));
    }

    #[test]
    fn a_phase_with_a_bring_up_begins_at_load_done() {
        let done = "mailbox 1100 0\n";
        assert!(agree(&format!("write 4 1\n{done}"), done, ""));
        assert!(!agree(&format!("{done}write 4 1"), done, ""));
    }

    #[test]
    fn an_entry_excuses_exactly_its_values() {
        let (old, list) = ("fields X { a: 1 }", "Why.\n@ a\n- X.a 1\n+ X.a 2\n");
        assert!(agree(old, "fields X { a: 2 }", list));
        assert!(!agree(old, "fields X { a: 3 }", list));
        assert!(!agree(old, old, list));
    }

    #[test]
    fn an_entry_excuses_only_within_its_scope() {
        assert!(agree("write 4 1", "", "Why.\n@ a\n- write 4 1\n"));
        let twice = "write 4 1\nset phase=b\nwrite 4 1";
        assert!(!agree(twice, "set phase=b", "Why.\n@ a\n- write 4 1\n"));
        assert!(agree(twice, "set phase=b", "Why.\n@ a b\n- write 4 1\n"));
        assert!(!agree("write 4 1", "", "Why.\n- write 4 1\n"));
    }

    #[test]
    fn an_update_can_clear_what_an_earlier_one_set() {
        let update = |active| {
            format!(
                "fields VportUpdateRamrodData {{ common: C {{ update_rx_active_flg: 1, \
                 rx_active_flg: {active} }} }}\n"
            )
        };
        assert!(agree(&update(1), &(update(0) + &update(1)), ""));
        assert!(!agree(&update(1), &(update(1) + &update(0)), ""));
    }
}
