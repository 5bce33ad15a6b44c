// SPDX-License-Identifier: GPL-2.0-only

//! A UD queue pair's share of the demux, with the interface of an LL2 queue of its own.

use super::demux::{Endpoint, SendCredits, UdDemux, UdDemuxSlot, UdRxQueue, COPY_UNIT};
use crate::adapter::Adapter;
use kernel::{prelude::*, sync::Arc};
use krdma::QpState;
use qed_ops::{
    DatagramEvents, DatagramPacket, DatagramQueue, DatagramReceived, DatagramSpec, Fragment, Owned,
    QpNumber,
};

/// Fields drop in order: the LL2 queue closes after the firmware's last UD QP has gone.
pub(super) struct UdEndpoint {
    rx_queue: Arc<UdRxQueue>,
    firmware: Owned<QpNumber>,
    demux: Arc<UdDemux>,
    _credits: SendCredits,
}

impl UdEndpoint {
    pub(super) fn new(
        adapter: &Adapter,
        slot: &Arc<UdDemuxSlot>,
        spec: &DatagramSpec,
        events: Arc<DatagramEvents>,
    ) -> Result<Self> {
        let (credits, demux) = SendCredits::take(adapter, slot, spec.send_depth)?;
        let endpoint = Self {
            rx_queue: UdRxQueue::new(spec.receive_depth, events)?,
            firmware: adapter.ops.create_ud_qp(true)?,
            demux,
            _credits: credits,
        };
        endpoint.demux.add(
            endpoint.number(),
            Endpoint::Kernel(endpoint.rx_queue.clone()),
        )?;
        Ok(endpoint)
    }

    pub(super) fn number(&self) -> QpNumber {
        self.firmware.id
    }

    pub(super) fn stop(&self) {
        self.demux.close(&self.rx_queue);
        self.demux.wait_idle();
    }

    /// Follows the QP into `state`. For a reset or an error, it has been stopped.
    pub(super) fn follow(&self, state: QpState) {
        let mut rx = self.rx_queue.rx.lock();
        rx.open = matches!(state, QpState::Rtr | QpState::Rts);
        if state == QpState::Reset {
            rx.buffers.clear();
            rx.received.clear();
            rx.sent = 0;
        }
    }
}

impl DatagramQueue for UdEndpoint {
    fn post_send(&self, packet: &DatagramPacket<'_>) -> Result {
        self.demux.post_send(&self.rx_queue, packet)
    }

    fn post_receive(&self, buffer: Fragment) -> Result {
        if buffer.address.get().checked_rem(COPY_UNIT.into()) != Some(0) {
            return Err(EINVAL);
        }
        self.rx_queue.rx.lock().buffers.vacancy()?.fill(buffer);
        Ok(())
    }

    fn commit(&self) {
        self.demux.commit();
    }

    fn poll_send(&self) -> bool {
        let mut rx = self.rx_queue.rx.lock();
        let left = rx.sent.checked_sub(1);
        rx.sent = left.unwrap_or(0);
        left.is_some()
    }

    fn poll_receive(&self) -> Option<DatagramReceived> {
        self.rx_queue.rx.lock().received.pop_front()
    }
}

impl Drop for UdEndpoint {
    fn drop(&mut self) {
        self.demux.remove(self.number());
        self.stop();
    }
}
