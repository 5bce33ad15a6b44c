// SPDX-License-Identifier: GPL-2.0-only

//! Which instructions count, and through which calls they were reached. Those between markers do, but
//! for timer ticks and idling.

#![forbid(unsafe_code)]

use std::{collections::HashMap, mem};

/// An address, as reached by one chain of calls.
pub struct Node {
    /// The number of the call's node. Node 0 stands for no call.
    pub caller: usize,
    pub address: u64,
    pub instructions: u64,
    /// If this is a call, the one that is innermost again once it returns.
    outer: usize,
}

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
    Call,
    /// A jump to another module or to the kernel proper, which thus returns for both.
    TailCall,
    Return,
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

    /// The effect of a call or a return.
    pub fn of_branch(code: &[u8]) -> Option<Self> {
        match *code {
            [0x2e | 0x3e | 0x40..=0x4f, ref rest @ ..] => Self::of_branch(rest),
            [0xe8, ..] => Some(Self::Call),
            [0xff, operand, ..] if (operand >> 3) & 7 == 2 => Some(Self::Call),
            [0xe9, a, b, c, d] if i32::from_le_bytes([a, b, c, d]).unsigned_abs() > 1 << 16 => {
                Some(Self::TailCall)
            }
            [0xc3] => Some(Self::Return),
            _ => None,
        }
    }
}

struct Site {
    address: u64,
    weight: u64,
    effect: Option<Effect>,
    /// Its latest node, which is as a rule its next one too.
    node: usize,
}

#[derive(Default)]
struct Task {
    id: u64,
    /// The node of the innermost call. Those before `Begin` are not known.
    call: usize,
    idle: bool,
    /// The interrupts that are being served, innermost last, with the calls that they interrupted.
    interrupts: Vec<(Effect, usize)>,
}

#[derive(Default)]
pub struct Tally {
    sites: Vec<Site>,
    /// The task on each CPU, and all others.
    running: Vec<Task>,
    waiting: HashMap<u64, Task>,
    /// Node `n` is at index `n - 1`.
    nodes: Vec<Node>,
    numbers: HashMap<(usize, u64), usize>,
    /// Each node that has had instructions since `Begin`, and how many.
    touched: Vec<usize>,
    pending: Vec<u64>,
    counting: bool,
}

impl Tally {
    /// Returns the number of a place whose execution stands for `weight` instructions.
    pub fn add_site(&mut self, address: u64, weight: u64, effect: Option<Effect>) -> usize {
        self.sites.push(Site {
            address,
            weight,
            effect,
            node: 0,
        });
        self.sites.len() - 1
    }

    fn task_on(running: &mut Vec<Task>, cpu: usize) -> &mut Task {
        if cpu >= running.len() {
            running.resize_with(cpu + 1, Task::default);
        }
        &mut running[cpu]
    }

    pub fn switch(&mut self, cpu: usize, id: u64) {
        let mut next = self.waiting.remove(&id).unwrap_or_default();
        // A tick is over at a switch. Its task may even have ended, and left the id to another.
        for (kind, _) in &mut next.interrupts {
            *kind = Effect::DeviceInterrupt;
        }
        let previous = mem::replace(Self::task_on(&mut self.running, cpu), Task { id, ..next });
        self.waiting.insert(previous.id, previous);
    }

    /// At a report, returns the nodes from 1 on.
    pub fn execute(&mut self, cpu: usize, site: usize) -> Option<Vec<Node>> {
        let Task {
            call,
            idle,
            interrupts,
            ..
        } = Self::task_on(&mut self.running, cpu);
        match self.sites[site].effect {
            Some(Effect::Report) => return Some(self.report()),
            Some(Effect::Begin) => self.counting = true,
            Some(last @ (Effect::End | Effect::Abandon)) => self.stop(last == Effect::End),
            Some(kind @ (Effect::TimerInterrupt | Effect::DeviceInterrupt)) => {
                interrupts.push((kind, mem::take(call)))
            }
            Some(Effect::InterruptReturn) => {
                *call = interrupts.pop().map_or(*call, |(_, call)| call)
            }
            Some(Effect::Idle) => *idle = true,
            Some(Effect::Call | Effect::TailCall | Effect::Return) | None => {}
        }
        if self.counting {
            self.count(cpu, site);
        }
        None
    }

    fn count(&mut self, cpu: usize, site: usize) {
        let (task, site) = (&mut self.running[cpu], &mut self.sites[site]);
        let is_work = match task.interrupts.last() {
            Some((kind, _)) => *kind == Effect::DeviceInterrupt,
            None => !task.idle,
        };
        if !is_work {
            return;
        }
        let (caller, address) = (task.call, site.address);
        let latest = self.nodes.get(site.node.wrapping_sub(1));
        if latest.is_none_or(|node| (node.caller, node.address) != (caller, address)) {
            site.node = *self.numbers.entry((caller, address)).or_insert_with(|| {
                let outer = match (site.effect, caller) {
                    (Some(Effect::TailCall), 1..) => self.nodes[caller - 1].outer,
                    _ => caller,
                };
                self.nodes.push(Node {
                    caller,
                    address,
                    instructions: 0,
                    outer,
                });
                self.pending.push(0);
                self.nodes.len()
            });
        }
        let pending = &mut self.pending[site.node - 1];
        if *pending == 0 && site.weight > 0 {
            self.touched.push(site.node - 1);
        }
        *pending += site.weight;
        match site.effect {
            Some(Effect::Call | Effect::TailCall) => task.call = site.node,
            Some(Effect::Return) if caller != 0 => task.call = self.nodes[caller - 1].outer,
            _ => {}
        }
    }

    fn stop(&mut self, keep: bool) {
        self.counting = false;
        for index in self.touched.drain(..) {
            let count = mem::take(&mut self.pending[index]);
            self.nodes[index].instructions += if keep { count } else { 0 };
        }
        for task in self.running.iter_mut().chain(self.waiting.values_mut()) {
            task.call = 0;
            task.interrupts.iter_mut().for_each(|(_, call)| *call = 0);
        }
    }

    fn report(&mut self) -> Vec<Node> {
        self.stop(false);
        self.numbers.clear();
        self.pending.clear();
        mem::take(&mut self.nodes)
    }
}

#[cfg(test)]
mod tests {
    use super::{Effect::*, *};

    /// The nodes of some work, which comes after each of `effects`.
    fn work_after(effects: &[Effect]) -> Vec<Node> {
        let mut tally = Tally::default();
        let work = tally.add_site(1, 1, None);
        for &effect in effects {
            let site = tally.add_site(2, 0, Some(effect));
            tally.execute(0, site);
            tally.execute(0, work);
        }
        let report = tally.add_site(3, 0, Some(Report));
        let mut nodes = tally.execute(0, report).unwrap();
        nodes.retain(|node| node.address == 1);
        nodes
    }

    fn counted(effects: &[Effect]) -> u64 {
        work_after(effects)
            .iter()
            .map(|node| node.instructions)
            .sum()
    }

    #[test]
    fn an_interrupt_is_no_part_of_the_call_that_it_interrupts() {
        let nodes = work_after(&[Begin, Call, DeviceInterrupt, InterruptReturn, Return, End]);
        let counts = nodes
            .iter()
            .map(|node| (node.caller != 0, node.instructions));
        assert_eq!(Vec::from_iter(counts), [(false, 3), (true, 2)]);
    }

    #[test]
    fn a_tail_call_returns_for_its_caller_too() {
        let nodes = work_after(&[Begin, Call, TailCall, Return, End]);
        assert_eq!(
            Vec::from_iter(nodes.iter().map(|node| node.instructions)),
            [2, 1, 1]
        );
    }

    #[test]
    fn only_work_between_kept_markers_counts() {
        assert_eq!(counted(&[Begin, End, Begin, Abandon, Begin, End]), 2);
    }

    #[test]
    fn ticks_and_idling_do_not_count_but_a_device_does() {
        assert_eq!(counted(&[Begin, TimerInterrupt, InterruptReturn, End]), 2);
        assert_eq!(
            counted(&[Begin, Idle, DeviceInterrupt, InterruptReturn, End]),
            2
        );
    }

    #[test]
    fn idling_ends_with_a_task_switch() {
        let mut tally = Tally::default();
        let [begin, idle, end, report] =
            [Begin, Idle, End, Report].map(|effect| tally.add_site(0, 0, Some(effect)));
        let work = tally.add_site(1, 1, None);
        for site in [begin, idle, work] {
            tally.execute(0, site);
        }
        tally.switch(0, 1);
        for site in [work, end] {
            tally.execute(0, site);
        }
        let nodes = tally.execute(0, report).unwrap();
        assert_eq!(nodes.iter().map(|node| node.instructions).sum::<u64>(), 1);
    }

    #[test]
    fn a_task_goes_on_in_the_call_that_it_was_in() {
        let mut tally = Tally::default();
        let [begin, call, end, report] =
            [Begin, Call, End, Report].map(|effect| tally.add_site(0, 0, Some(effect)));
        for site in [begin, call] {
            tally.execute(0, site);
        }
        for task in [1, 0] {
            tally.switch(0, task);
            let work = tally.add_site(task, 1, None);
            tally.execute(0, work);
        }
        tally.execute(0, end);
        let nodes = tally.execute(0, report).unwrap();
        let work = nodes.iter().filter(|node| node.instructions > 0);
        let in_a_call = Vec::from_iter(work.map(|node| (node.address, node.caller != 0)));
        assert_eq!(in_a_call, [(1, false), (0, true)]);
    }
}
