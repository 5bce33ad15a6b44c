// SPDX-License-Identifier: GPL-2.0-only

//! Direct packet mode (DPM), in which libqedr writes a request along with its doorbell: the
//! packet's contents in enhanced DPM (EDPM), the WQE in legacy DPM (LDPM).
//!
//! The WQE is always in the SQ too, and the model runs that copy. The DPM is only compared with it.
//! Two threads may mix their DPMs, so a difference is counted and is no violation.

use std::collections::BTreeMap;

use bytes::BufMut;
use qed_hsi::common::*;
use qed_hsi::reg::DORQ_REG_PF_DPM_ENABLE;

use super::doorbell::Dpi;
use super::sq::SendQueue;
use super::wqe::{Data, Extra, Operation, Wqe};
use crate::chip::Chip;

/// A DPI, and the number of a WID in it.
type Wid = (Dpi, u32);

struct Dpm {
    counter: &'static str,
    /// What the body must start with, if the WQE can be sent this way at all.
    expected: Option<Vec<u8>>,
    words: usize,
    body: Vec<u8>,
}

#[derive(Default)]
pub struct PendingDpms(BTreeMap<Wid, Dpm>);

impl PendingDpms {
    /// Takes the first word, after it has been rung as a doorbell of `queue`.
    pub fn begin(
        &mut self,
        chip: &mut Chip,
        wid: Wid,
        header: &DbRdmaDpmData,
        queue: Option<&SendQueue>,
    ) {
        if self.0.remove(&wid).is_some() {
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
        let dpm = Dpm {
            counter,
            expected,
            words: (DB_RDMA_DPM_PARAMS_SIZE.get(params) as usize).saturating_sub(1),
            body: Vec::new(),
        };
        self.compare_if_complete(chip, wid, dpm);
    }

    /// Takes a later word.
    pub fn store(&mut self, chip: &mut Chip, wid: Wid, word: u32, len: usize, value: u64) {
        let Some(mut dpm) = self.0.remove(&wid) else {
            return;
        };
        if len != 8 || word as usize != 1 + dpm.body.len() / 8 {
            return chip.count("bursts-aborted");
        }
        dpm.body.put_u64_le(value);
        self.compare_if_complete(chip, wid, dpm);
    }

    fn compare_if_complete(&mut self, chip: &mut Chip, wid: Wid, dpm: Dpm) {
        if dpm.body.len() / 8 < dpm.words {
            self.0.insert(wid, dpm);
        } else if (dpm.expected).is_some_and(|expected| dpm.body.starts_with(&expected)) {
            chip.count(dpm.counter);
        } else {
            chip.count("bursts-mismatched");
        }
    }
}

/// An EDPM holds what follows the base transport header in the one packet of `wqe`.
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
