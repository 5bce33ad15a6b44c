// SPDX-License-Identifier: GPL-2.0-only

//! Sending chosen flows to a queue, or dropping them: `ethtool -N`, `tc flower` and aRFS.

use crate::{
    callback::{callbacks, Call},
    sys, Explanation, Interface, Offload,
};
use core::slice;
use kernel::{bindings::net_device, prelude::*};

/// The ring cookie of a rule that drops.
pub(crate) const DROP: u64 = u64::MAX;

/// Some TCP or UDP packets. An address or a port that is zero stands for any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    /// IPv6, or else IPv4.
    pub is_ipv6: bool,
    /// TCP, or else UDP.
    pub is_tcp: bool,
    /// The source and the destination. An IPv4 address takes the first four bytes.
    pub addresses: [[u8; 16]; 2],
    /// The source port and the destination port.
    pub ports: [u16; 2],
}

/// What becomes of a flow's packets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// They are dropped.
    Drop,
    /// They go to this receive queue.
    Queue(u16),
}

/// The name that a rule's owner has for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuleId {
    /// `ethtool`'s.
    Location(u32),
    /// `tc`'s.
    Flower(usize),
}

/// An administrator's rule.
#[derive(Clone, Copy)]
pub struct Rule {
    /// Its name.
    pub id: RuleId,
    /// What it applies to.
    pub flow: Flow,
    /// What it does.
    pub action: Action,
}

/// A driver's side of flow steering, given [`Offload::FlowSteering`].
pub trait Steering {
    /// Shows each rule. May sleep.
    fn rules(&self, visit: &mut dyn FnMut(&Rule));

    /// Takes a rule whose queue exists. May sleep.
    fn add_rule(&self, rule: Rule, why: &mut Explanation<'_>) -> Result;

    /// `ENOENT` if there is no such rule. May sleep.
    fn remove_rule(&self, id: RuleId) -> Result;

    /// Steers a flow to `queue` soon, until [`Interface::may_expire`] says so, and gives it a
    /// number. Must not sleep.
    fn follow(&self, flow: Flow, queue: u16, flow_id: u32) -> Result<u16>;
}

impl Interface {
    /// Whether the stack has lost interest in what [`Steering::follow`] has given `number`.
    pub fn may_expire(&self, queue: u16, flow_id: u32, number: u16) -> bool {
        usize::from(queue) >= self.0.channels.len()
            // SAFETY: The device is valid, and has that queue.
            || unsafe { sys::rs_net_may_expire_flow(self.as_raw(), queue, flow_id, number) }
    }
}

/// Each kind of flow, and whether it is IPv6 and TCP.
const KINDS: [(u32, bool, bool); 4] = [
    (sys::TCP_V4_FLOW, false, true),
    (sys::UDP_V4_FLOW, false, false),
    (sys::TCP_V6_FLOW, true, true),
    (sys::UDP_V6_FLOW, true, false),
];

impl Flow {
    /// How many bytes each address has.
    pub fn address_len(&self) -> usize {
        if self.is_ipv6 {
            16
        } else {
            4
        }
    }

    /// The addresses and then the ports, as they follow each other in a packet.
    pub fn bytes(&self) -> impl Iterator<Item = u8> + '_ {
        let addresses = self
            .addresses
            .into_iter()
            .flat_map(|address| address.into_iter().take(self.address_len()));
        Iterator::chain(addresses, self.ports.into_iter().flat_map(u16::to_be_bytes))
    }

    /// A flow of the same kind, with the fields that [`Self::bytes`] would make `bytes` of.
    fn with(mut self, bytes: &[u8]) -> Self {
        let (len, mut bytes) = (self.address_len(), bytes.iter().copied());
        let mut next = || bytes.next().unwrap_or(0);
        for address in &mut self.addresses {
            address.iter_mut().take(len).for_each(|byte| *byte = next());
        }
        self.ports = self.ports.map(|_| u16::from_be_bytes([next(), next()]));
        self
    }

    /// All ones in each field that is given.
    pub fn mask(&self) -> Self {
        Self {
            addresses: self
                .addresses
                .map(|address| [if address == [0; 16] { 0 } else { u8::MAX }; 16]),
            ports: self.ports.map(|port| if port == 0 { 0 } else { u16::MAX }),
            ..*self
        }
    }

    fn of(spec: &sys::ethtool_rx_flow_spec) -> Result<Self, &'static str> {
        let kind = KINDS.iter().find(|(kind, ..)| *kind == spec.flow_type);
        let &(_, is_ipv6, is_tcp) =
            kind.ok_or("A rule must be for TCP or UDP, by its addresses and ports alone")?;
        // SAFETY: Each member of the unions is plain bytes.
        let (mut key, mask) = unsafe { (spec.h_u.hdata, spec.m_u.hdata) };
        key.iter_mut()
            .zip(mask)
            .for_each(|(byte, mask)| *byte &= mask);
        let flow = Self {
            is_ipv6,
            is_tcp,
            ..Self::default()
        }
        .with(&key);
        let whole = flow.mask();
        let mut expected = whole.bytes();
        let is_whole = mask
            .iter()
            .all(|&byte| byte == expected.next().unwrap_or(0));
        is_whole
            .then_some(flow)
            .ok_or("A rule can only match whole addresses and ports that are not zero")
    }

    fn show(&self, spec: &mut sys::ethtool_rx_flow_spec) {
        let kind = KINDS
            .iter()
            .find(|&&(_, is_ipv6, is_tcp)| (is_ipv6, is_tcp) == (self.is_ipv6, self.is_tcp));
        spec.flow_type = kind.map_or(0, |(kind, ..)| *kind);
        let padded = |flow: &Self| {
            let mut bytes = flow.bytes();
            core::array::from_fn(|_| bytes.next().unwrap_or(0))
        };
        (spec.h_u.hdata, spec.m_u.hdata) = (padded(self), padded(&self.mask()));
    }
}

pub(crate) fn check_ability(call: Call<'_>, why: &mut Explanation<'_>) -> Result {
    match call.shared.config.offloads.contains(Offload::FlowSteering) {
        true => Ok(()),
        false => Err(why.fail(EOPNOTSUPP, fmt!("This port cannot steer flows"))),
    }
}

pub(crate) fn add_rule(
    call: Call<'_>,
    id: RuleId,
    spec: &sys::ethtool_rx_flow_spec,
    why: &mut Explanation<'_>,
) -> Result {
    let flow = Flow::of(spec).map_err(|cause| why.fail(EINVAL, fmt!("{cause}")))?;
    let action = match spec.ring_cookie {
        DROP => Action::Drop,
        queue if queue < call.ops.queues().pairs.into() => Action::Queue(queue as u16),
        _ => return Err(why.fail(EINVAL, fmt!("There is no such queue"))),
    };
    call.ops.add_rule(Rule { id, flow, action }, why)
}

/// Shows each of `ethtool`'s rules, with its location.
fn located_rules(call: Call<'_>, mut visit: impl FnMut(u32, &Rule)) {
    call.ops.rules(&mut |rule| {
        if let RuleId::Location(location) = rule.id {
            visit(location, rule);
        }
    });
}

callbacks! {
    /// The request ends in the list of locations, so it is no Rust value as a whole.
    pub(crate) fn get_rules(call, request: *mut sys::ethtool_rxnfc, locations: *mut u32) -> Result {
        // SAFETY: The request is the callback's own, and both members of its union are numbers.
        let (command, spec, count, size) = unsafe {
            let count = &mut (*request).__bindgen_anon_1.rule_cnt;
            ((*request).cmd, &mut (*request).fs, count, &mut (*request).data)
        };
        let mut outcome = Ok(());
        match command {
            sys::ETHTOOL_GRXCLSRLCNT => {
                (*count, *size) = (0, call.shared.config.max_rules.into());
                located_rules(call, |_, _| *count += 1);
            }
            sys::ETHTOOL_GRXCLSRLALL => {
                let room = match core::mem::take(count) {
                    0 => &mut [],
                    // SAFETY: The stack passes so many zeroed places, apart from the request.
                    len => unsafe { slice::from_raw_parts_mut(locations, len as usize) },
                };
                *size = call.shared.config.max_rules.into();
                located_rules(call, |location, _| match room.get_mut(*count as usize) {
                    Some(place) => (*place, *count) = (location, *count + 1),
                    None => outcome = Err(EMSGSIZE),
                });
            }
            sys::ETHTOOL_GRXCLSRULE => {
                outcome = Err(ENOENT);
                located_rules(call, |location, rule| {
                    if location == spec.location {
                        rule.flow.show(spec);
                        spec.ring_cookie = match rule.action {
                            Action::Drop => DROP,
                            Action::Queue(queue) => queue.into(),
                        };
                        outcome = Ok(());
                    }
                });
            }
            _ => return Err(EOPNOTSUPP),
        }
        outcome
    }

    pub(crate) fn set_rule(call, request: &mut sys::ethtool_rxnfc) -> Result {
        let (location, why) = (request.fs.location, &mut call.why(None));
        check_ability(call, why)?;
        let most = call.shared.config.max_rules;
        why.require(location < most, fmt!("A rule's location must be below {most}"))?;
        match request.cmd {
            sys::ETHTOOL_SRXCLSRLINS => add_rule(call, RuleId::Location(location), &request.fs, why),
            sys::ETHTOOL_SRXCLSRLDEL => call.ops.remove_rule(RuleId::Location(location)),
            _ => Err(EOPNOTSUPP),
        }
    }
}

/// # Safety
///
/// Only the stack calls this, as `ndo_rx_flow_steer`.
#[cfg(CONFIG_RFS_ACCEL)]
pub(crate) unsafe extern "C" fn follow(
    dev: *mut sys::net_device,
    skb: *const sys::sk_buff,
    queue: u16,
    flow_id: u32,
) -> c_int {
    kernel::error::from_result(|| {
        let mut spec = sys::ethtool_rx_flow_spec::default();
        // SAFETY: This is a callback of `dev`, for a packet that it has received.
        let (call, is_known) = unsafe { (Call::new(dev), sys::rs_net_skb_flow(skb, &mut spec)) };
        let flow = Flow::of(&spec)
            .ok()
            .filter(|_| is_known)
            .ok_or(EOPNOTSUPP)?;
        call.ops.follow(flow, queue, flow_id).map(Into::into)
    })
}
