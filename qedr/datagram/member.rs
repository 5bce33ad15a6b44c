// SPDX-License-Identifier: GPL-2.0-only

//! A UD queue pair's share of the switch, made to look like a packet queue of its own.

use super::{
    switch::{
        Mailbox,
        Seat,
        Switch,
        COPY_UNIT, //
    },
    Events,
};
use crate::adapter::Adapter;
use kernel::{
    prelude::*,
    sync::Arc, //
};
use krdma::QpState;
use qed_ops::{
    DatagramPacket,
    DatagramQueue,
    DatagramReceived,
    DatagramSpec,
    Fragment,
    QpNumber,
    UdQp, //
};

/// Fields drop in order: the packet queue closes after the firmware's last UD QP has gone.
pub(super) struct Member {
    mailbox: Arc<Mailbox>,
    firmware: KBox<dyn UdQp>,
    switch: Arc<Switch>,
    _seat: Seat,
}

impl Member {
    pub(super) fn new(adapter: &Adapter, spec: &DatagramSpec, events: Arc<Events>) -> Result<Self> {
        let (seat, switch) = Seat::take(adapter, spec.send_depth)?;
        let member = Self {
            mailbox: Mailbox::new(spec.receive_depth, events)?,
            firmware: adapter.ops.create_ud_qp()?,
            switch,
            _seat: seat,
        };
        member.switch.add(member.number(), &member.mailbox)?;
        Ok(member)
    }

    pub(super) fn number(&self) -> QpNumber {
        self.firmware.number()
    }

    /// Follows the QP into `state`. For a reset or an error, it has been stopped.
    pub(super) fn follow(&self, state: QpState) {
        let mut mail = self.mailbox.mail.lock();
        mail.open = matches!(state, QpState::Rtr | QpState::Rts);
        if state == QpState::Reset {
            mail.buffers.clear();
            mail.received.clear();
            mail.sent = 0;
        }
    }
}

impl DatagramQueue for Member {
    fn post_send(&self, packet: &DatagramPacket<'_>) -> Result {
        self.switch.post_send(&self.mailbox, packet)
    }

    fn post_receive(&self, buffer: Fragment) -> Result {
        if buffer.address.get().checked_rem(COPY_UNIT.into()) != Some(0) {
            return Err(EINVAL);
        }
        self.mailbox.mail.lock().buffers.vacancy()?.fill(buffer);
        Ok(())
    }

    fn commit(&self) {
        self.switch.commit();
    }

    fn poll_send(&self) -> bool {
        let mut mail = self.mailbox.mail.lock();
        let left = mail.sent.checked_sub(1);
        mail.sent = left.unwrap_or(0);
        left.is_some()
    }

    fn poll_receive(&self) -> Option<DatagramReceived> {
        self.mailbox.mail.lock().received.pop()
    }

    fn wait_sent(&self) {
        self.switch.settle();
    }

    fn stop(&self) {
        self.switch.close(&self.mailbox);
        self.wait_sent();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.switch.remove(self.number());
        self.stop();
    }
}
