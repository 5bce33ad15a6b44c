// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell bursts (DPM), in which libqedr sends a work request along with its doorbell.
//!
//! The request is always in the ring too, and the model runs that copy. The burst is only
//! compared with it. Two threads may mix their bursts, so a difference is counted, not punished.

use std::collections::BTreeMap;

use bytes::BufMut;
use qed_hsi::common::*;
use qed_hsi::reg::DORQ_REG_PF_DPM_ENABLE;

use super::doorbell::Window;
use super::sq::SendQueue;
use super::wqe::{Data, Extra, Operation, Wqe};
use crate::chip::Chip;

/// A window, and which of its copies of the layout.
type Slot = (Window, u32);

struct Burst {
    counter: &'static str,
    /// What the body must start with, if the WQE can be sent this way at all.
    expected: Option<Vec<u8>>,
    words: usize,
    body: Vec<u8>,
}

#[derive(Default)]
pub struct Bursts(BTreeMap<Slot, Burst>);

impl Bursts {
    /// Takes the first word, after it has been rung as a doorbell of `queue`.
    pub fn begin(
        &mut self,
        chip: &mut Chip,
        slot: Slot,
        header: &DbRdmaDpmData,
        queue: Option<&SendQueue>,
    ) {
        if self.0.remove(&slot).is_some() {
            chip.count("bursts-aborted");
        }
        if chip.grc.get(DORQ_REG_PF_DPM_ENABLE) == 0 {
            return chip.count("bursts-refused");
        }
        let Some(wqe) = queue.and_then(SendQueue::newest) else {
            return chip.count("bursts-aborted");
        };
        let params = header.params.params.get();
        let (counter, expected) = match DB_RDMA_DPM_PARAMS_DPM_TYPE.get(params) as u8 {
            DPM_RDMA => ("bursts-edpm", packet_body(wqe, params)),
            DPM_LEGACY => ("bursts-ldpm", Some(super::wqe::swap_words(&wqe.elements))),
            _ => ("bursts-mismatched", None),
        };
        let burst = Burst {
            counter,
            expected,
            words: (DB_RDMA_DPM_PARAMS_SIZE.get(params) as usize).saturating_sub(1),
            body: Vec::new(),
        };
        self.judge_or_keep(chip, slot, burst);
    }

    /// Takes a later word.
    pub fn store(&mut self, chip: &mut Chip, slot: Slot, word: u32, len: usize, value: u64) {
        let Some(mut burst) = self.0.remove(&slot) else {
            return;
        };
        if len != 8 || word as usize != 1 + burst.body.len() / 8 {
            return chip.count("bursts-aborted");
        }
        burst.body.put_u64_le(value);
        self.judge_or_keep(chip, slot, burst);
    }

    fn judge_or_keep(&mut self, chip: &mut Chip, slot: Slot, burst: Burst) {
        if burst.body.len() / 8 < burst.words {
            self.0.insert(slot, burst);
        } else if (burst.expected).is_some_and(|expected| burst.body.starts_with(&expected)) {
            chip.count(burst.counter);
        } else {
            chip.count("bursts-mismatched");
        }
    }
}

/// An enhanced burst holds what follows the base transport header in the one packet of `wqe`.
fn packet_body(wqe: &Wqe, params: u32) -> Option<Vec<u8>> {
    let Data::Inline(payload) = &wqe.data else {
        return (wqe.data.length() == 0).then(|| headers(wqe, params))?;
    };
    Some([headers(wqe, params)?, payload.clone()].concat())
}

fn headers(wqe: &Wqe, params: u32) -> Option<Vec<u8>> {
    let mut headers = Vec::new();
    let (opcode, trailer) = match wqe.operation {
        Operation::Send(Extra::None) => (0x04, None),
        Operation::Send(Extra::Immediate(value)) => (0x05, Some(value)),
        Operation::Send(Extra::Invalidate(key)) => (0x17, Some(key)),
        Operation::Write { target, immediate } => {
            headers.put_u64(target.address);
            headers.put_u32(target.key);
            headers.put_u32(wqe.data.length() as u32);
            (0x0a + u32::from(immediate.is_some()), immediate)
        }
        _ => return None,
    };
    headers.extend(trailer.iter().flat_map(|value| value.to_be_bytes()));
    let size = headers.len() as u64 + wqe.data.length();
    let agrees = DB_RDMA_DPM_PARAMS_OPCODE.get(params) == opcode
        && u64::from(DB_RDMA_DPM_PARAMS_WQE_SIZE.get(params)) == size
        && DB_RDMA_DPM_PARAMS_S_FLG.is_set(params) == wqe.solicited;
    agrees.then_some(headers)
}
