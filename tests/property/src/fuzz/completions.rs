// SPDX-License-Identifier: GPL-2.0-only

//! CQEs, and what they do to a kernel consumer's requests.

use crate::srq::tags::Tags;
use arbitrary::{Result, Unstructured};
use qed_hsi::queue::*;
use qed_queue::cqe::{Cqe, Report, WORDS};
use qed_queue::pending::{Progress, Request, Sink, WrConsumer};
use std::collections::BTreeMap;
use verbs_common::{Wc, WcOpcode, WcStatus};
use zerocopy::transmute;

pub const PROPERTIES: super::Target = &[status, own_queue, shared_queue];

/// Only a CQE that says so is a success, and the fast path agrees with the general one.
fn status(input: &mut Unstructured<'_>) -> Result<usize> {
    let words: [u64; WORDS] = input.arbitrary()?;
    let (sent, received): (RdmaCqeRequester, RdmaCqeResponder) =
        (transmute!(words), transmute!(words));
    let cqe = Cqe(words);
    assert!(cqe
        .plain_receive()
        .is_none_or(|wc| Report::Received(wc) == cqe.report()));
    assert!(cqe
        .plain_shared_receive()
        .is_none_or(|(tag, wc)| Report::SharedReceived { tag, wc } == cqe.report()));
    match cqe.report() {
        Report::Through { end, status } => {
            let succeeded = status == WcStatus::Success;
            assert_eq!(succeeded, sent.status == RDMA_CQE_REQ_STS_OK);
            assert_eq!(cqe.sent_through(), succeeded.then_some(end));
        }
        Report::Received(wc) | Report::SharedReceived { wc, .. } => {
            assert!(wc.status != WcStatus::Success || received.status == RDMA_CQE_RESP_STS_OK);
            assert_eq!(cqe.sent_through(), None);
        }
    }
    Ok(cqe.sent_through().map_or(0, |_| 1))
}

/// A consumer's array, with room for so many more.
#[derive(Default)]
struct Polled {
    ids: Vec<u32>,
    latest: Option<WcStatus>,
    room: u8,
}

impl Sink<u32> for Polled {
    fn is_full(&self) -> bool {
        self.room == 0
    }

    fn push(&mut self, id: u32, wc: Wc) {
        self.room = self.room.checked_sub(1).unwrap();
        self.ids.push(id);
        self.latest = Some(wc.status);
    }
}

/// Requests complete in order and once at most, and the signaled ones exactly once. The last that a
/// CQE completes has its status.
fn own_queue(input: &mut Unstructured<'_>) -> Result<usize> {
    let depth = input.int_in_range(1..=8)?;
    let (mut producer, mut consumer) = WrConsumer::new(depth, depth.into()).unwrap();
    let (mut posted, mut due) = (0, Vec::new());
    let mut polled = Polled::default();
    while !input.is_empty() {
        if let Some(signaled) = input.arbitrary()? {
            let request = Request {
                signaled,
                opcode: WcOpcode::Send,
                byte_len: 0,
            };
            if let Ok(slot) = producer.reserve(request, 1) {
                slot.confirm(posted);
                producer.publish();
                due.extend(signaled.then_some(posted));
                posted += 1;
            }
            continue;
        }
        let report = Cqe(input.arbitrary()?).report();
        let room = input.int_in_range(1..=4)?;
        let ends = (0..=depth).any(|_| {
            polled.room = room;
            report.complete(&mut consumer, &mut polled) == Progress::Finished
        });
        assert!(ends);
        if let (
            Some(latest),
            Report::Through { status, .. } | Report::Received(Wc { status, .. }),
        ) = (polled.latest.take(), report)
        {
            assert_eq!(latest, status);
        }
    }
    let completed = polled.ids.len();
    polled.room = u8::MAX;
    assert_eq!(consumer.flush(&mut polled), Progress::Finished);
    assert_eq!(producer.outstanding(), 0);
    assert!(polled.ids.is_sorted_by(|earlier, later| earlier < later));
    assert!(due.iter().all(|id| polled.ids.binary_search(id).is_ok()));
    Ok(completed)
}

/// A tag completes the request that it was given for, once, and makes room for another.
fn shared_queue(input: &mut Unstructured<'_>) -> Result<usize> {
    let depth = input.int_in_range(1..=8)?;
    let mut tags = Tags::new(depth).unwrap();
    let (mut waiting, mut issued) = (BTreeMap::new(), Vec::new());
    while !input.is_empty() {
        if input.arbitrary()? {
            let (id, has_room) = (issued.len(), waiting.len() < depth as usize);
            let outcome = tags.issue(|tag| {
                assert!(!issued.contains(&tag));
                issued.push(tag);
                waiting.insert(tag, id);
                id
            });
            assert_eq!(outcome.is_ok(), has_room);
            continue;
        }
        let mut entry: RdmaCqeResponder = transmute!(input.arbitrary::<[u64; WORDS]>()?);
        if !issued.is_empty() && input.arbitrary()? {
            entry.srq_wr_id.set(*input.choose(&issued)?);
        }
        if let Report::SharedReceived { tag, .. } = Cqe(transmute!(entry)).report() {
            assert_eq!(tags.redeem(tag), waiting.remove(&tag));
        }
    }
    Ok(issued.len() - waiting.len())
}
