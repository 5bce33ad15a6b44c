// SPDX-License-Identifier: GPL-2.0-only

//! The firmware that serves LL2 and RDMA. See Documentation/model-roce.md.
//!
//! Queues, completions and memory keys are the same for RoCE and iWARP, and live here. What
//! happens on the wire is a [`Transport`].

mod cnq;
pub mod cq;
mod doorbell;
mod dpm;
pub mod mr;
pub mod ring;
pub mod rq;
pub mod sq;
pub mod srq;
pub mod stats;
pub mod wqe;

use std::time::Instant;

use qed_hsi::common::{PROTOCOLID_CORE, PROTOCOLID_IWARP, PROTOCOLID_ROCE};
use qed_hsi::rdma::*;
use qed_hsi::roce::{RoceInitFuncRamrodData, ROCE_RAMROD_CREATE_QP};

use crate::bad_entry::BadEntry;
use crate::chip::Chip;
use crate::firmware::{Doorbell, Ramrod, RdmaFirmware, RingKind};
use crate::iwarp::Iwarp;
use crate::ll2::{self, Ll2};
use crate::require;
use crate::roce::Roce;
use crate::settings::Transport as Offer;
use crate::violation::Result;

use cq::CompletionQueues;
use dpm::PendingDpms;
use mr::Regions;
use rq::ReceiveQueue;
use sq::SendQueue;
use srq::SharedQueues;

pub const COUNTERS: &[&str] = &[
    "bursts-aborted",
    "bursts-edpm",
    "bursts-ldpm",
    "bursts-mismatched",
    "bursts-refused",
    "cq-doorbells",
    "cq-notifications",
    "cq-overflows",
    "cqes",
    "dcqcn-limited-halves",
    "doorbells-ignored",
    "fast-registrations",
    "invalidations",
    "window-binds",
    "ll2-dropped",
    "ll2-received",
    "ll2-sent",
    "mr-large-page",
    "mr-two-level",
    "roce-discarded",
    "roce-live-destroys",
    "roce-duplicates",
    "roce-icrc-errors",
    "roce-out-of-sequence",
    "roce-received",
    "roce-retransmits",
    "roce-rnr-naks",
    "roce-sent",
    "roce-timeouts",
    "rq-doorbells",
    "sq-doorbells",
];

/// The numbers that a transport gives to the events of the objects that it shares.
#[derive(Clone, Copy)]
pub struct EventCodes {
    pub protocol: u8,
    pub cq_overflow: u8,
    pub srq_limit: u8,
}

/// Everything outside itself that a transport works with.
pub struct Context<'a> {
    pub chip: &'a mut Chip,
    pub ll2: &'a mut Ll2,
    pub cqs: &'a mut CompletionQueues,
    pub regions: &'a mut Regions,
    pub srqs: &'a mut SharedQueues,
}

/// The queue pairs of one protocol, and their traffic. It exists from `FUNC_INIT` to `FUNC_CLOSE`.
pub trait Transport: Send {
    /// Runs a ramrod that is not one of the shared `RDMA_RAMROD_*`.
    fn ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result;

    /// The queue that a doorbell names. Asking for it means that there may be work for `poll`.
    fn send_queue(&mut self, icid: u16) -> Option<&mut SendQueue>;

    /// Likewise. Each protocol has its own `DQ_PWM_OFFSET_*` for this doorbell: `word`.
    fn receive_queue(&mut self, icid: u16, word: u32) -> Option<&mut ReceiveQueue>;

    /// Sends a packet that the host has put on an LL2 queue.
    fn transmit(&mut self, cx: &mut Context<'_>, packet: ll2::Packet) -> Result;

    /// As [`RdmaFirmware::receive`].
    fn receive(&mut self, cx: &mut Context<'_>, frame: &[u8]) -> Result<bool>;

    /// As [`RdmaFirmware::poll`].
    fn poll(&mut self, cx: &mut Context<'_>) -> Option<Instant>;

    /// As [`RdmaFirmware::alive`].
    fn alive(&self) -> Vec<String>;
}

/// The RDMA function, between `FUNC_INIT` and `FUNC_CLOSE`.
struct Function {
    protocol: u8,
    transport: Box<dyn Transport>,
    cqs: CompletionQueues,
    regions: Regions,
    srqs: SharedQueues,
}

impl Function {
    fn start(chip: &mut Chip, ramrod: &Ramrod) -> Result<Self> {
        let offer = chip.settings.transport;
        let (transport, codes): (Box<dyn Transport>, _) = match ramrod.protocol {
            PROTOCOLID_ROCE if matches!(offer, Offer::Roce | Offer::Both) => {
                chip.start_dcqcn(chip.read::<RoceInitFuncRamrodData>(ramrod.data)?.roce)?;
                (Box::new(Roce::start(chip, ramrod)?), Roce::EVENT_CODES)
            }
            PROTOCOLID_IWARP if matches!(offer, Offer::Iwarp | Offer::Both) => {
                (Box::new(Iwarp::start(chip, ramrod)?), Iwarp::EVENT_CODES)
            }
            protocol => {
                let detail = format!("the function does not offer protocol {protocol}");
                return Err(chip.violation("rdma-function", detail));
            }
        };
        // The data of each protocol starts with the shared part.
        let data: RdmaInitFuncRamrodData = chip.read(ramrod.data)?;
        Ok(Self {
            protocol: ramrod.protocol,
            transport,
            cqs: CompletionQueues::new(chip, &data, codes)?,
            regions: Regions::default(),
            srqs: SharedQueues::new(&data.params_header, codes),
        })
    }

    fn split<'a>(
        &'a mut self,
        chip: &'a mut Chip,
        ll2: &'a mut Ll2,
    ) -> (&'a mut dyn Transport, Context<'a>) {
        let cx = Context {
            chip,
            ll2,
            cqs: &mut self.cqs,
            regions: &mut self.regions,
            srqs: &mut self.srqs,
        };
        (&mut *self.transport, cx)
    }

    fn ramrod(&mut self, chip: &mut Chip, ll2: &mut Ll2, ramrod: &Ramrod) -> Result {
        match ramrod.command {
            RDMA_RAMROD_REGISTER_MR => self.regions.register(chip, ramrod)?,
            RDMA_RAMROD_DEREGISTER_MR => self.regions.deregister(chip, ramrod)?,
            RDMA_RAMROD_CREATE_CQ => self.cqs.create(chip, ramrod)?,
            RDMA_RAMROD_DESTROY_CQ => self.cqs.destroy(chip, ramrod)?,
            RDMA_RAMROD_CREATE_SRQ => self.srqs.create(chip, &self.cqs, ramrod)?,
            RDMA_RAMROD_MODIFY_SRQ => self.srqs.modify(chip, ramrod)?,
            RDMA_RAMROD_DESTROY_SRQ => self.srqs.destroy(chip, ramrod)?,
            command => {
                if (self.protocol, command) == (PROTOCOLID_ROCE, ROCE_RAMROD_CREATE_QP) {
                    chip.check_qp_limiter(ramrod)?;
                }
                let (transport, mut cx) = self.split(chip, ll2);
                return transport.ramrod(&mut cx, ramrod);
            }
        }
        chip.complete(ramrod, RDMA_RETURN_OK);
        Ok(())
    }

    fn alive(&self) -> Vec<String> {
        let mut alive = self.transport.alive();
        alive.extend(self.cqs.alive());
        alive.extend(self.regions.alive());
        alive.extend(self.srqs.alive());
        alive
    }
}

#[derive(Default)]
pub struct Firmware {
    ll2: Ll2,
    function: Option<Function>,
    dpms: PendingDpms,
}

impl Firmware {
    pub fn new(_chip: &Chip) -> Self {
        Self::default()
    }

    fn transmit(&mut self, chip: &mut Chip, cid: u32, doorbell: u32) -> Result {
        while let Some(packet) = self.ll2.next_packet(chip, cid, doorbell)? {
            match &mut self.function {
                Some(function) => {
                    let (transport, mut cx) = function.split(chip, &mut self.ll2);
                    transport.transmit(&mut cx, packet)?;
                }
                None => packet.send(chip),
            }
        }
        Ok(())
    }
}

impl RdmaFirmware for Firmware {
    fn post_bad_entries(
        &mut self,
        chip: &mut Chip,
        ring: RingKind,
        bad_entry: BadEntry,
        random: &mut fastrand::Rng,
    ) -> Result {
        let cqs = self.function.as_mut().map(|function| &mut function.cqs);
        match (ring, bad_entry, cqs) {
            (RingKind::Ll2, BadEntry::Garbage, _) => self.ll2.post_garbage(chip, random),
            (RingKind::Ll2, BadEntry::Again(age), _) => self.ll2.post_again(chip, age),
            (_, _, None) => Ok(()),
            (RingKind::Cnq, BadEntry::Garbage, Some(cqs)) => cqs.notify_at_random(chip, random),
            (RingKind::Cnq, BadEntry::Again(age), Some(cqs)) => cqs.notify_again(chip, age),
            (RingKind::Cq, BadEntry::Garbage, Some(cqs)) => cqs.complete_at_random(chip, random),
            (RingKind::Cq, BadEntry::Again(age), Some(cqs)) => cqs.complete_again(chip, age),
        }
    }

    fn ramrod(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let Ramrod {
            protocol, command, ..
        } = *ramrod;
        if protocol == PROTOCOLID_CORE {
            return self.ll2.ramrod(chip, ramrod);
        }
        let Some(function) = &mut self.function else {
            require!(
                chip,
                command == RDMA_RAMROD_FUNC_INIT,
                "rdma-function",
                "ramrod {protocol}:{command} before FUNC_INIT"
            );
            self.function = Some(Function::start(chip, ramrod)?);
            chip.complete(ramrod, RDMA_RETURN_OK);
            return Ok(());
        };
        require!(
            chip,
            protocol == function.protocol && command != RDMA_RAMROD_FUNC_INIT,
            "rdma-function",
            "ramrod {protocol}:{command} while protocol {} runs",
            function.protocol
        );
        if command != RDMA_RAMROD_FUNC_CLOSE {
            return function.ramrod(chip, &mut self.ll2, ramrod);
        }
        let alive = function.alive();
        require!(
            chip,
            alive.is_empty(),
            "rdma-function",
            "FUNC_CLOSE with {}",
            alive.join(", ")
        );
        function.cqs.check_close(chip, &chip.read(ramrod.data)?)?;
        self.function = None;
        chip.stop_dcqcn();
        chip.complete(ramrod, RDMA_RETURN_OK);
        Ok(())
    }

    fn doorbell(&mut self, chip: &mut Chip, doorbell: Doorbell) -> Result {
        match doorbell {
            Doorbell::Connection { cid, value } => self.transmit(chip, cid, value),
            Doorbell::Dpi {
                dpi,
                offset,
                len,
                value,
            } => self.dpi_write(chip, doorbell::Dpi(dpi), offset, len, value),
        }
    }

    fn receive(&mut self, chip: &mut Chip, frame: &[u8]) -> Result<bool> {
        let Some(function) = &mut self.function else {
            return Ok(false);
        };
        let (transport, mut cx) = function.split(chip, &mut self.ll2);
        transport.receive(&mut cx, frame)
    }

    fn poll(&mut self, chip: &mut Chip) -> Option<Instant> {
        let (transport, mut cx) = self.function.as_mut()?.split(chip, &mut self.ll2);
        transport.poll(&mut cx)
    }

    fn alive(&self) -> Vec<String> {
        let mut alive = self.ll2.alive();
        if let Some(function) = &self.function {
            alive.push("the RDMA function".into());
            alive.extend(function.alive());
        }
        alive
    }
}
