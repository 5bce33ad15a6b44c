// SPDX-License-Identifier: GPL-2.0-only

//! The GFT (generic flow table), which sends chosen flows to a queue or drops them.

use std::collections::BTreeMap;

use qed_hsi::eth::*;
use qed_hsi::reg::*;

use crate::chip::Chip;
use crate::packet::Ip;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

#[derive(Clone, Copy)]
pub enum Target {
    Drop,
    Queue(u16),
}

#[derive(Default)]
pub struct FlowTable(BTreeMap<Vec<u8>, Target>);

/// The fields of a packet that the function's profile selects, if the search is on.
fn key(chip: &Chip, frame: &[u8], ip: &Ip) -> Option<Vec<u8>> {
    let line = chip.grc.get(PRS_REG_GFT_CAM + 4 * chip.pf());
    let is_on = chip.grc.get(PRS_REG_SEARCH_GFT) != 0
        && GFT_CAM_LINE_MAPPED_VALID.is_set(line)
        && GFT_CAM_LINE_MAPPED_PF_ID.get(line) == chip.pf();
    let [source_port, destination_port] = ip.ports(frame).filter(|_| is_on)?.map(u16::to_be_bytes);
    let [low, high]: [u32; 2] = chip.grc.load(PRS_REG_GFT_PROFILE_MASK_RAM + 8 * chip.pf());
    let (source, destination) = frame[ip.addresses()].split_at(ip.addresses().len() / 2);
    let fields: [(bool, &[u8]); 6] = [
        (GFT_RAM_LINE_ETHERTYPE.is_set(low), &[ip.v6.into()]),
        (GFT_RAM_LINE_OVER_IP_PROTOCOL.is_set(high), &[ip.protocol]),
        (GFT_RAM_LINE_SRC_IP.is_set(high), source),
        (GFT_RAM_LINE_DST_IP.is_set(high), destination),
        (GFT_RAM_LINE_SRC_PORT.is_set(low), &source_port),
        (GFT_RAM_LINE_DST_PORT.is_set(low), &destination_port),
    ];
    let chosen = fields.into_iter().filter(|(is_chosen, _)| *is_chosen);
    Some(chosen.flat_map(|(_, bytes)| bytes.to_vec()).collect())
}

impl FlowTable {
    /// Gives the firmware's return code.
    pub fn update(&mut self, chip: &Chip, data: &RxUpdateGftFilterRamrodData) -> Result<u8> {
        let header = chip.read_vec(data.pkt_hdr_addr.get(), data.pkt_hdr_length.get().into())?;
        let Some(key) = Ip::find(&header).and_then(|ip| key(chip, &header, &ip)) else {
            let detail = "a filter needs a profile, and the headers of a TCP or UDP packet";
            return Err(chip.violation("eth-flow", detail));
        };
        let target = if data.vport_id == ETH_GFT_TRASHCAN_VPORT {
            Target::Drop
        } else {
            chip.granted(Resource::Vport, data.vport_id.get())?;
            require!(
                chip,
                data.rx_qid_valid != 0,
                "unsupported",
                "a filter without a queue"
            );
            chip.granted(Resource::L2Queue, data.rx_qid.get())?;
            Target::Queue(data.rx_qid.get())
        };
        let is_done = match data.filter_action {
            GFT_ADD_FILTER => !self.0.contains_key(&key) && self.0.insert(key, target).is_none(),
            _ => self.0.remove(&key).is_some(),
        };
        Ok(if is_done {
            ETH_OK
        } else {
            ETH_FILTERS_GFT_UPDATE_FAIL
        })
    }

    pub fn search(&self, chip: &Chip, frame: &[u8], ip: Option<&Ip>) -> Option<Target> {
        self.0
            .get(&key(chip, frame, ip.filter(|_| !self.0.is_empty())?)?)
            .copied()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
