// SPDX-License-Identifier: GPL-2.0-only

//! The Ethernet firmware: virtual ports, their filters and their queues.

mod gft;
mod parser;
mod rss;
mod rx;
mod tpa;
mod tunnel;
mod tx;
mod vport;

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::time::Instant;

use qed_hsi::common::PROTOCOLID_ETH;
use qed_hsi::eth::*;
use qed_hsi::iro::IRO_TSTORM_PORT_STAT;

use self::gft::{FlowTable, Target};
pub use self::parser::parse_flags;
use self::parser::Parsed;
use self::rx::RxQueue;
use self::tx::TxQueue;
use self::vport::Vport;
use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::grc::Storm;
use crate::packet::{Mac, ETHERNET_HEADER};
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

/// Statistics come in threes: for unicast, multicast and broadcast.
pub fn cast_index(frame: &[u8]) -> u32 {
    let target = Mac::destination(frame);
    u32::from(target.is_multicast()) + u32::from(target == Mac::BROADCAST)
}

/// Adds a frame to a queue's statistics: three counts of bytes, then three of frames.
fn count_frame(chip: &mut Chip, statistics: u32, frame: &[u8]) {
    let bytes = statistics + 8 * cast_index(frame);
    chip.grc.add(bytes, frame.len() as u64);
    chip.grc.add(bytes + 3 * 8, 1);
}

/// Counts a frame in one of the fields of the port's `TstormPerPortStat`.
pub fn count_discard(chip: &mut Chip, field: usize) {
    let board = chip.settings.board;
    let statistics = IRO_TSTORM_PORT_STAT.at(board.function % board.ports);
    chip.grc.add(Storm::T.ram(statistics + field as u32), 1);
}

#[derive(Default)]
pub struct Ethernet {
    flows: FlowTable,
    vports: BTreeMap<u8, Vport>,
    /// By queue id.
    rx_queues: BTreeMap<u16, RxQueue>,
    /// By connection.
    tx_queues: BTreeMap<u32, TxQueue>,
}

impl Ethernet {
    pub fn ramrod(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let (opcode, return_code) = match ramrod.command {
            ETH_RAMROD_VPORT_START => (ETH_EVENT_VPORT_START, self.start_vport(chip, ramrod)?),
            ETH_RAMROD_VPORT_UPDATE => (ETH_EVENT_VPORT_UPDATE, self.update_vport(chip, ramrod)?),
            ETH_RAMROD_VPORT_STOP => (ETH_EVENT_VPORT_STOP, self.stop_vport(chip, ramrod)?),
            ETH_RAMROD_FILTERS_UPDATE => {
                (ETH_EVENT_FILTERS_UPDATE, self.update_filters(chip, ramrod)?)
            }
            ETH_RAMROD_RX_UPDATE_GFT_FILTER => {
                let code = self.flows.update(chip, &chip.read(ramrod.data)?)?;
                (ETH_EVENT_RX_GFT_UPDATE_FILTER, code)
            }
            ETH_RAMROD_TX_QUEUE_START => (ETH_EVENT_TX_QUEUE_START, self.start_tx(chip, ramrod)?),
            ETH_RAMROD_TX_QUEUE_STOP => (ETH_EVENT_TX_QUEUE_STOP, self.stop_tx(chip, ramrod)?),
            ETH_RAMROD_RX_QUEUE_START => return self.start_rx(chip, ramrod),
            ETH_RAMROD_RX_QUEUE_STOP => return self.stop_rx(chip, ramrod),
            _ => return Err(chip.violation("unsupported", format_args!("{ramrod:x?}"))),
        };
        chip.complete(
            &Ramrod {
                command: opcode,
                ..*ramrod
            },
            return_code,
        );
        Ok(())
    }

    fn vport(&mut self, chip: &Chip, id: u8) -> Result<&mut Vport> {
        chip.granted(Resource::Vport, id)?;
        (self.vports.get_mut(&id))
            .ok_or_else(|| chip.violation("eth-order", format_args!("vport {id} is not started")))
    }

    fn start_vport(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result<u8> {
        let data: VportStartRamrodData = chip.read(ramrod.data)?;
        let id = data.vport_id;
        chip.granted(Resource::Vport, id)?;
        require!(
            chip,
            !self.vports.contains_key(&id),
            "eth-order",
            "vport {id} is already started"
        );
        self.vports.insert(id, Vport::new(&data));
        Ok(ETH_OK)
    }

    fn update_vport(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result<u8> {
        let data: VportUpdateRamrodData = chip.read(ramrod.data)?;
        self.vport(chip, data.common.vport_id)?
            .update(chip, &data)?;
        Ok(ETH_OK)
    }

    fn stop_vport(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result<u8> {
        let id = chip.read::<VportStopRamrodData>(ramrod.data)?.vport_id;
        self.vport(chip, id)?;
        let in_use = self.rx_queues.values().any(|queue| queue.vport == id)
            || self.tx_queues.values().any(|queue| queue.vport == id);
        require!(
            chip,
            !in_use,
            "eth-order",
            "vport {id} is stopped before its queues"
        );
        self.vports.remove(&id);
        Ok(ETH_OK)
    }

    fn update_filters(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result<u8> {
        let data: VportFilterUpdateRamrodData = chip.read(ramrod.data)?;
        let header = data.filter_cmd_hdr;
        let mut return_code = ETH_OK;
        // Filters for transmission only steer frames between virtual ports.
        for command in data
            .filter_cmds
            .iter()
            .take(header.cmd_cnt.into())
            .filter(|_| header.rx != 0)
        {
            return_code = return_code.max(
                self.vport(chip, command.vport_id)?
                    .change_filter(chip, command)?,
            );
        }
        Ok(return_code)
    }

    fn check_cid_free(&self, chip: &Chip, cid: u32, taken: bool) -> Result {
        let ours = chip.connection_type(cid)? == PROTOCOLID_ETH;
        require!(
            chip,
            ours,
            "cid-range",
            "cid {cid:#x} is not an Ethernet connection"
        );
        require!(
            chip,
            !taken,
            "eth-order",
            "the queue of cid {cid:#x} is already started"
        );
        Ok(())
    }

    fn start_tx(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result<u8> {
        let data: TxQueueStartRamrodData = chip.read(ramrod.data)?;
        self.vport(chip, data.vport_id)?;
        self.check_cid_free(chip, ramrod.cid, self.tx_queues.contains_key(&ramrod.cid))?;
        self.tx_queues
            .insert(ramrod.cid, TxQueue::new(chip, &data)?);
        Ok(ETH_OK)
    }

    fn stop_tx(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result<u8> {
        let (cid, stopped) = (ramrod.cid, self.tx_queues.remove(&ramrod.cid));
        require!(
            chip,
            stopped.is_some(),
            "eth-order",
            "cid {cid:#x} has no Tx queue to stop"
        );
        Ok(ETH_OK)
    }

    fn start_rx(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RxQueueStartRamrodData = chip.read(ramrod.data)?;
        let id = data.rx_queue_id.get();
        self.vport(chip, data.vport_id)?;
        self.check_cid_free(chip, ramrod.cid, self.rx_queues.contains_key(&id))?;
        let queue = self
            .rx_queues
            .entry(id)
            .or_insert(RxQueue::new(chip, ramrod.cid, &data)?);
        queue.complete(
            chip,
            ramrod,
            ETH_EVENT_RX_QUEUE_START,
            data.complete_cqe_flg,
            data.complete_event_flg,
        )
    }

    fn stop_rx(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RxQueueStopRamrodData = chip.read(ramrod.data)?;
        let (id, cid) = (data.rx_queue_id.get(), ramrod.cid);
        let mut queue =
            (self.rx_queues.remove(&id).filter(|queue| queue.cid == cid)).ok_or_else(|| {
                chip.violation(
                    "eth-order",
                    format_args!("cid {cid:#x} has no Rx queue {id} to stop"),
                )
            })?;
        queue.end_aggregations(chip, true)?;
        queue.complete(
            chip,
            ramrod,
            ETH_EVENT_RX_QUEUE_STOP,
            data.complete_cqe_flg,
            data.complete_event_flg,
        )
    }

    pub fn doorbell(&mut self, chip: &mut Chip, cid: u32, value: u32) -> Result {
        let queue = (self.tx_queues.get_mut(&cid)).ok_or_else(|| {
            chip.violation(
                "eth-order",
                format_args!("cid {cid:#x} has no Tx queue to ring"),
            )
        })?;
        queue.doorbell(chip, &self.vports[&queue.vport], value)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.rx_queues.values().filter_map(RxQueue::next_due).min()
    }

    /// Ends the aggregations that are due, and lets the transmit queues catch up after a pause.
    pub fn poll(&mut self, chip: &mut Chip) -> Result {
        (self.rx_queues.values_mut()).try_for_each(|queue| queue.end_aggregations(chip, false))?;
        (self.tx_queues.values_mut())
            .try_for_each(|queue| queue.poll(chip, &self.vports[&queue.vport]))
    }

    /// Throws away the packets that wait in the transmit queues.
    pub fn drain(&mut self, chip: &mut Chip) {
        for queue in self.tx_queues.values_mut() {
            queue.drain(chip);
        }
    }

    pub fn receive(&mut self, chip: &mut Chip, frame: &[u8]) -> Result {
        let parsed = Parsed::new(chip, frame);
        let steered = match self.flows.search(chip, frame, parsed.ip.as_ref()) {
            Some(Target::Drop) => {
                count_discard(chip, offset_of!(TstormPerPortStat, eth_gft_drop_pkt));
                return Ok(());
            }
            Some(Target::Queue(queue)) => Some(queue),
            None => None,
        };
        let takers = self
            .vports
            .iter()
            .filter(|(_, vport)| frame.len() >= ETHERNET_HEADER && vport.accepts(frame));
        let mut taken = false;
        for (&id, vport) in takers {
            let hash = vport.rss.hash(frame, parsed.ip.as_ref());
            let chosen = steered.or(hash.and_then(|hash| vport.rss.queue(hash.value)));
            let mut queues = self
                .rx_queues
                .iter_mut()
                .filter(|(_, queue)| queue.vport == id);
            if let Some((_, queue)) = queues.find(|(&id, _)| chosen.unwrap_or(id) == id) {
                queue.deliver(chip, vport, frame, &parsed, hash)?;
                taken = true;
            }
        }
        if !taken {
            chip.count("eth-rx-filtered");
            count_discard(chip, offset_of!(TstormPerPortStat, eth_mac_filter_discard));
        }
        Ok(())
    }

    pub fn alive(&self) -> Vec<String> {
        let vports = self.vports.keys().map(|id| format!("vport {id}"));
        let rx = self.rx_queues.keys().map(|id| format!("Rx queue {id}"));
        let tx = self
            .tx_queues
            .keys()
            .map(|cid| format!("the Tx queue of cid {cid:#x}"));
        let flows = (0..self.flows.count()).map(|_| "a flow filter".into());
        vports.chain(rx).chain(tx).chain(flows).collect()
    }
}
