// SPDX-License-Identifier: GPL-2.0-only

//! The queues of a QP that a process drives itself.

use super::{unrecorded, QpParams};
use crate::{
    adapter::Adapter,
    context::User,
    cq::{Cq, UserAttachment},
    doorbell::{Doorbell, Kind, IWARP_WAKE_OFFSET},
    user_pages::UserPages,
    user_record::UserRecord,
};
use kbase::{registry::Registered, work::Worker};
use kernel::{prelude::*, sync::Arc};
use krdma::Access;
use qed_ops::{QpChange, QpSpec, QpState};
use qed_queue::{abi, cqe::Side};

/// The records drop before the firmware's QP: doorbell recovery must not ring a freed ICID.
pub(super) struct UserQueues {
    attachments: [Option<UserAttachment>; 2],
    records: [Option<UserRecord>; 2],
    _unrecorded: Option<Registered<Worker>>,
    pub(super) firmware: Arc<dyn qed_ops::Qp>,
    may_reset: bool,
    /// Whether the library starts its rings again when an iWARP QP is reset.
    rewinds: bool,
}

impl Drop for UserQueues {
    /// A RoCE QP fails before it is destroyed, which flushes its requests. libqedr would follow
    /// those entries to the QP that it has freed, so a process that may yet poll them gets a reset
    /// instead.
    fn drop(&mut self) {
        let [send, _] = &self.attachments;
        let is_finished = || {
            send.is_some()
                && self
                    .attachments
                    .iter()
                    .flatten()
                    .all(UserAttachment::is_finished)
        };
        if self.may_reset && !kbase::task_is_exiting() && !is_finished() {
            (self.attachments, self.records) = Default::default();
            // Its ramrods halt the device rather than fail.
            let _ = self.firmware.modify(&QpChange::to(QpState::Reset));
        }
    }
}

impl UserQueues {
    pub(super) fn new(params: &QpParams<'_>, user: &User<'_>) -> Result<Self> {
        let adapter = params.adapter;
        let limits = &adapter.limits;
        let context = user.context();
        let request: abi::QpRequest = user.read(abi::QP_REQUEST_LEN)?;

        let pin = |buffer, max_pages: u32| {
            UserPages::pin_ring(user, buffer, max_pages as usize, Access::NONE)
        };
        let send = pin(request.sq, limits.max_sq_pages)?;
        let receive = || pin(request.rq, limits.max_rq_pages);
        let receive = params.has_receive_ring.then(receive).transpose()?;
        let firmware = params.create(QpSpec {
            dpi: context.dpi.clone(),
            cqe_handle: request.handle(),
            edpm_mode: context.edpm_mode,
            ..params.spec([Some(send), receive])?
        })?;
        let ids = firmware.ids();

        let send_record = UserRecord::new(adapter, user, Kind::Send, ids.sq_icid)?;
        let mut response = abi::QpResponse {
            qp_id: ids.number.0,
            atomic_supported: limits.atomics.into(),
            sq_icid: ids.sq_icid,
            sq_db_offset: Kind::Send.offset(),
            sq_db_rec_addr: UserRecord::offset(&send_record),
            ..Default::default()
        };
        let mut receive_record = None;
        if params.has_receive_ring {
            let kind = Kind::Receive(adapter.limits.transport);
            response.rq_icid = ids.rq_icid;
            response.rq_db_offset = kind.offset();
            response.rq_db2_offset = if adapter.is_roce() {
                0
            } else {
                IWARP_WAKE_OFFSET
            };
            receive_record = UserRecord::new(adapter, user, kind, response.rq_icid)?;
            response.rq_db_rec_addr = UserRecord::offset(&receive_record);
        }
        let mut unrecorded = None;
        if send_record.is_none() {
            let (qp, events, transport) = (
                firmware.clone(),
                params.events.clone(),
                adapter.limits.transport,
            );
            let receives = params.has_receive_ring && receive_record.is_none();
            let job = move || unrecorded::fail(&*qp, &events, transport, receives);
            unrecorded = Some(adapter.doorbells.add_unrecorded(job)?);
        }
        let attach = |cq: Option<&Cq>, side, record: &Option<UserRecord>| {
            let attach = |(cq, record): (&Cq, _)| {
                UserAttachment::new(cq.user()?, (request.handle(), side), record)
            };
            cq.zip(record.as_ref()).map(attach).transpose()
        };
        let attachments = [
            attach(params.init.send_cq, Side::Send, &send_record)?,
            attach(params.init.recv_cq, Side::Receive, &receive_record)?,
        ];
        user.restore_bar()?;
        user.write(&response)?;

        Ok(Self {
            attachments,
            records: [send_record, receive_record],
            _unrecorded: unrecorded,
            firmware,
            may_reset: adapter.is_roce() && limits.reset_on_destroy && !context.is_ours(),
            rewinds: context.is_ours(),
        })
    }

    /// Repeats the receive doorbell, which the firmware ignored while it had no responder.
    pub(super) fn replay_receive_doorbell(&self, adapter: &Adapter) {
        if let [_, Some(record)] = &self.records {
            adapter.doorbells.replay(&record.doorbell);
        }
    }

    pub(super) fn send_doorbell(&self) -> Option<Arc<Doorbell>> {
        let [send, _] = &self.records;
        send.as_ref().map(|record| record.doorbell.clone())
    }

    /// Whether the rings of an iWARP QP are at their start after a reset. libqedr goes on where it
    /// was, so with that nothing must have been posted.
    pub(super) fn is_rewound_by_reset(&self) -> bool {
        let [send, _] = &self.records;
        self.rewinds
            || send.is_some()
                && !self
                    .records
                    .iter()
                    .flatten()
                    .any(|record| record.doorbell.recorded() != 0)
    }

    pub(super) fn forget_doorbells(&self) {
        // libqedr leaves its records as they are when it resets a QP.
        self.records
            .iter()
            .flatten()
            .for_each(|record| record.doorbell.reset());
        (self.attachments.iter().flatten()).for_each(UserAttachment::reset);
    }
}
