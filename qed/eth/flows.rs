// SPDX-License-Identifier: GPL-2.0-only

//! Rules for flows, in the firmware's GFT (generic flow table).
//!
//! The table has one profile for the function, which says what fields all of its rules match.

use super::{vport::Vport, Port};
use crate::{function::Function, spq::commands::GFT_UPDATE};
use kbase::dma::Coherent;
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use knet::{Action, Explanation, Flow, Rule, RuleId};
use qed_hsi::{eth::*, reg::*};

/// The searcher has entries for so many.
pub(super) const MAX_RULES: usize = 256;
/// Ethernet, IPv6 and TCP.
const LONGEST_HEADERS: usize = 14 + 40 + 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Profile {
    Connection,
    DestinationPort,
    Source,
    Destination,
}

impl Profile {
    fn of(flow: &Flow) -> Option<Self> {
        match (
            flow.addresses.map(|it| it != [0; 16]),
            flow.ports.map(|it| it != 0),
        ) {
            ([true, true], [true, true]) => Some(Self::Connection),
            ([false, false], [false, true]) => Some(Self::DestinationPort),
            ([true, false], [false, false]) => Some(Self::Source),
            ([false, true], [false, false]) => Some(Self::Destination),
            _ => None,
        }
    }

    fn has_ports(self) -> bool {
        matches!(self, Self::Connection | Self::DestinationPort)
    }

    /// The two dwords of the profile's line.
    fn mask(self) -> [u32; 2] {
        let low = GFT_RAM_LINE_TUNNEL_DST_PORT.flag(true)
            | GFT_RAM_LINE_TUNNEL_OVER_IP_PROTOCOL.flag(true)
            | GFT_RAM_LINE_ETHERTYPE.flag(true)
            | GFT_RAM_LINE_SRC_PORT.flag(self == Self::Connection)
            | GFT_RAM_LINE_DST_PORT.flag(self.has_ports());
        let high = GFT_RAM_LINE_OVER_IP_PROTOCOL.flag(self.has_ports())
            | GFT_RAM_LINE_SRC_IP.flag(matches!(self, Self::Connection | Self::Source))
            | GFT_RAM_LINE_DST_IP.flag(matches!(self, Self::Connection | Self::Destination));
        [low, high]
    }
}

/// Why a table with the flows `present` cannot take `new`.
fn obstacle<'a>(
    mut present: impl ExactSizeIterator<Item = &'a Flow> + Clone,
    new: &Flow,
) -> Option<&'static str> {
    let Some(profile) = Profile::of(new) else {
        return Some("Match both addresses and ports, one address, or the destination port");
    };
    // A profile without ports does not look at the protocol either.
    let key = |flow: &Flow| Flow {
        is_tcp: flow.is_tcp && profile.has_ports(),
        ..*flow
    };
    if present.len() >= MAX_RULES {
        Some("The flow table is full")
    } else if present
        .clone()
        .next()
        .is_some_and(|flow| Profile::of(flow) != Some(profile))
    {
        Some("All rules, and those of aRFS, must match the same fields")
    } else {
        present
            .any(|flow| key(flow) == key(new))
            .then_some("There is already a rule for that flow")
    }
}

/// The headers of a packet of `flow`, from which the firmware takes the fields, and their length.
pub(super) fn headers(flow: &Flow) -> ([u8; LONGEST_HEADERS], u16) {
    let (protocol, transport_len) = if flow.is_tcp { (6, 20) } else { (17, 8) };
    let (start, ip_len): (&[u8], u8) = match flow.is_ipv6 {
        true => (
            &[0x86, 0xdd, 0x60, 0, 0, 0, 0, transport_len, protocol, 0],
            40,
        ),
        false => (
            &[
                0x08,
                0,
                0x45,
                0,
                0,
                20 + transport_len,
                0,
                0,
                0,
                0,
                0,
                protocol,
                0,
                0,
            ],
            20,
        ),
    };
    let mut bytes = Iterator::chain(
        Iterator::chain([0; 12].into_iter(), start.iter().copied()),
        flow.bytes(),
    );
    (
        core::array::from_fn(|_| bytes.next().unwrap_or(0)),
        (14 + ip_len + transport_len).into(),
    )
}

/// The rules that the firmware has. Dropping it removes them.
pub(super) struct FlowTable {
    function: Arc<Function>,
    vport: u8,
    installed: KVec<(Flow, Action)>,
    headers: Option<Coherent>,
}

impl FlowTable {
    pub(super) fn new(vport: &Vport) -> Result<Arc<Mutex<Self>>> {
        let (function, vport) = vport
            .parts()
            .next()
            .map(|part| (part.function.clone(), part.id))
            .ok_or(EINVAL)?;
        let table = Self {
            function,
            vport,
            installed: KVec::new(),
            headers: None,
        };

        Arc::pin_init(new_mutex!(table), GFP_KERNEL)
    }

    pub(super) fn obstacle(&self, new: &Flow) -> Option<&'static str> {
        obstacle(self.installed.iter().map(|(flow, _)| flow), new)
    }

    /// The flow must have no [`Self::obstacle`].
    pub(super) fn add(&mut self, flow: Flow, action: Action) -> Result {
        self.installed.reserve(1, GFP_KERNEL)?;
        if self.installed.is_empty() {
            self.headers = Some(self.function.hw.dma.alloc(LONGEST_HEADERS)?);
            self.start_search(Profile::of(&flow).ok_or(EINVAL)?)?;
        }
        let outcome = self.update(&flow, action, GFT_ADD_FILTER);
        if outcome.is_ok() {
            self.installed.push((flow, action), GFP_KERNEL)?;
        }
        outcome.and(self.stop_search_if_empty())
    }

    /// Forgets the rule even on an error. One that the firmware has refused is not here.
    pub(super) fn remove(&mut self, flow: &Flow) -> Result {
        let Some(index) = self.installed.iter().position(|(other, _)| other == flow) else {
            return Ok(());
        };
        let (flow, action) = self.installed.remove(index)?;
        self.update(&flow, action, GFT_DELETE_FILTER)
            .and(self.stop_search_if_empty())
    }

    fn update(&self, flow: &Flow, action: Action, filter_action: u8) -> Result {
        let Function { info, spq, .. } = &*self.function;
        let (memory, (bytes, len)) = (self.headers.as_ref().ok_or(EINVAL)?, headers(flow));
        memory.write_bytes(0, &bytes)?;
        let mut data = RxUpdateGftFilterRamrodData {
            pkt_hdr_addr: memory.addr().get().into(),
            pkt_hdr_length: len.into(),
            vport_id: ETH_GFT_TRASHCAN_VPORT.into(),
            filter_action,
            ..Default::default()
        };
        if let Action::Queue(queue) = action {
            data.vport_id.set(self.vport.into());
            data.rx_qid.set(
                info.resources
                    .l2_queues
                    .absolute(queue.into())?
                    .try_into()?,
            );
            data.rx_qid_valid = 1;
        }
        // Other functions share the table, so a refusal is no fault of the device.
        match spq.call(GFT_UPDATE, spq.cid, &data)? {
            ETH_OK => Ok(()),
            _ => Err(ENOSPC),
        }
    }

    fn set_mask(&self, line: u32, mask: [u32; 2]) -> Result {
        self.function.hw.dmae_write(
            PRS_REG_GFT_PROFILE_MASK_RAM + 8 * line,
            mask.map(u32::to_le).as_bytes(),
        )
    }

    fn start_search(&self, profile: Profile) -> Result {
        /// What packets that match no line of the CAM are searched by.
        const ALL_FIELDS: [u32; 2] = [u32::MAX, 0x3ff];

        let (hw, pf) = (&self.function.hw, u32::from(self.function.hw.id.pf));
        hw.write(
            PRS_REG_CM_HDR_GFT,
            T_ETH_PACKET_MATCH_RFS_EVENTID << PRS_REG_CM_HDR_GFT_EVENT_ID_SHIFT
                | PARSER_ETH_CONN_CM_HDR << PRS_REG_CM_HDR_GFT_CM_HDR_SHIFT,
        );
        hw.write(PRS_REG_LOAD_L2_FILTER, 0);
        hw.write(PRS_REG_SEARCH_TENANT_ID, 0);
        let line = GFT_CAM_LINE_MAPPED_VALID.flag(true)
            | GFT_CAM_LINE_MAPPED_PF_ID.val(pf)
            | GFT_CAM_LINE_MAPPED_PF_ID_MASK.val(u32::MAX);
        hw.write(PRS_REG_GFT_CAM + 4 * pf, line);
        hw.write(PRS_REG_SEARCH_NON_IP_AS_GFT, 0);
        self.set_mask(pf, profile.mask())?;
        self.set_mask(PRS_GFT_CAM_LINES_NO_MATCH, ALL_FIELDS)?;
        hw.write(PRS_REG_SEARCH_GFT, 1);
        Ok(())
    }

    fn stop_search_if_empty(&mut self) -> Result {
        if !self.installed.is_empty() || self.headers.take().is_none() {
            return Ok(());
        }
        let (hw, pf) = (&self.function.hw, u32::from(self.function.hw.id.pf));
        hw.write(PRS_REG_SEARCH_GFT, 0);
        hw.write(PRS_REG_GFT_CAM + 4 * pf, 0);
        self.set_mask(pf, [0; 2])
    }
}

impl Drop for FlowTable {
    fn drop(&mut self) {
        while let Some(&(flow, _)) = self
            .installed
            .last()
            .filter(|_| !self.function.hw.is_halted())
        {
            // If the firmware does not answer, the device is halted.
            let _ = self.remove(&flow);
        }
    }
}

impl knet::Steering for Port {
    fn rules(&self, visit: &mut dyn FnMut(&Rule)) {
        self.state.lock().settings.rules.iter().for_each(visit);
    }

    fn add_rule(&self, rule: Rule, why: &mut Explanation<'_>) -> Result {
        let state = &mut *self.change().0;
        let rules = &mut state.settings.rules;
        why.require(
            rules.iter().all(|other| other.id != rule.id),
            fmt!("There is already a rule in that place"),
        )?;
        rules.reserve(1, GFP_KERNEL)?;
        let mut table =
            (state.attached.as_ref()).and_then(|it| Some(it.datapath.as_ref()?.flows.lock()));
        let obstacle = match &table {
            Some(table) => table.obstacle(&rule.flow),
            None => obstacle(rules.iter().map(|rule| &rule.flow), &rule.flow),
        };
        obstacle.map_or(Ok(()), |obstacle| Err(why.fail(EINVAL, fmt!("{obstacle}"))))?;
        table
            .as_mut()
            .map_or(Ok(()), |table| table.add(rule.flow, rule.action))?;
        Ok(rules.push(rule, GFP_KERNEL)?)
    }

    fn remove_rule(&self, id: RuleId) -> Result {
        let state = &mut *self.change().0;
        let index = state
            .settings
            .rules
            .iter()
            .position(|rule| rule.id == id)
            .ok_or(ENOENT)?;
        let rule = state.settings.rules.remove(index)?;
        state
            .datapath()
            .map_or(Ok(()), |datapath| datapath.flows.lock().remove(&rule.flow))
    }

    fn follow(&self, flow: Flow, queue: u16, flow_id: u32) -> Result<u16> {
        self.host.arfs.follow(flow, queue, flow_id)
    }
}
