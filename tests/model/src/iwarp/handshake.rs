// SPDX-License-Identifier: GPL-2.0-only

//! A connection's MPA exchange, in which the firmware and the host take turns.

use std::time::Duration;

use qed_hsi::iwarp::*;
use qed_hsi::rdma::RDMA_RETURN_OK;

use super::connection::{ConnectionCx, Stage};
use super::ddp::{Fault, Header};
use super::mpa::{self, Frame, REPLY_KEY, REQUEST_KEY};
use super::tcp;
use crate::violation::Result;

/// RFC 5044 has the MPA responder wait for the first FPDU, yet some programs' servers speak first.
const RESPONDER_QUIET: Duration = Duration::from_millis(500);
const RTR_TYPES_BY_PREFERENCE: [u8; 3] = [
    MPA_RTR_TYPE_ZERO_WRITE,
    MPA_RTR_TYPE_ZERO_SEND,
    MPA_RTR_TYPE_ZERO_READ,
];

impl ConnectionCx<'_, '_> {
    pub fn connected(&mut self) {
        self.enter(Stage::AwaitingOffload);
        self.report(IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE, RDMA_RETURN_OK);
    }

    fn establish(&mut self) {
        self.cx.chip.count("iwarp-connections");
        self.enter(Stage::Established);
        self.report(
            IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE,
            RDMA_RETURN_OK,
        );
    }

    fn is_enhanced(&self) -> bool {
        self.connection.offer.mode == MPA_NEGOTIATION_TYPE_ENHANCED
    }

    fn offered_rtr_types(&self) -> u8 {
        let rtr_types =
            IWARP_MPA_OFFLOAD_RAMROD_DATA_RTR_SUPPORTED.get(self.connection.offer.rtr_pref);
        if self.is_enhanced() {
            rtr_types
        } else {
            MPA_RTR_TYPE_NONE
        }
    }

    /// Fills the host's buffers for the next event. `detail` is the revision or the RTR type.
    fn pass_up(&mut self, private_data: &[u8], detail: u8) -> Result {
        let event_target = self.connection.event_target;
        let data = &private_data[..private_data
            .len()
            .min(event_target.private_data.len.get().into())];
        self.cx
            .chip
            .write(event_target.private_data.addr.get(), data)?;
        let length = match self.cx.chip.settings.mpa_length_wrong {
            true => u16::MAX,
            false => data.len() as u16,
        };
        let output = IwarpEqeDataTcpAsyncCompletion {
            ulp_data_len: length.into(),
            mpa_handshake_mode: detail,
            ..Default::default()
        };
        self.cx.chip.write(event_target.output, &output)
    }

    /// Takes the peer's whole request or reply.
    pub fn mpa_frame(&mut self, bytes: &[u8]) -> Result {
        let passive = self.connection.passive;
        let frame = match Frame::parse(bytes, if passive { REQUEST_KEY } else { REPLY_KEY }) {
            Ok(frame) => frame,
            Err(code) => return self.refuse(code),
        };
        self.connection.crc |= frame.crc;
        if !passive {
            return self.reply(&frame);
        }
        let mode = if frame.enhanced {
            MPA_NEGOTIATION_TYPE_ENHANCED
        } else {
            MPA_NEGOTIATION_TYPE_BASIC
        };
        self.pass_up(&frame.private_data, mode)?;
        self.connected();
        Ok(())
    }

    fn reply(&mut self, frame: &Frame) -> Result {
        let negotiation = frame.negotiation();
        let agreed = negotiation
            .as_ref()
            .and_then(|peer| peer.rtr_types)
            .map(|peer| peer & self.offered_rtr_types());
        let rtr = RTR_TYPES_BY_PREFERENCE
            .into_iter()
            .find(|rtr| agreed.unwrap_or(0) & rtr != 0);
        self.pass_up(&frame.private_data, rtr.unwrap_or(MPA_RTR_TYPE_NONE))?;
        if frame.reject {
            return self.refuse(IWARP_CONN_ERROR_MPA_ERROR_REJECT);
        }
        if frame.enhanced != self.is_enhanced() {
            return self.refuse(IWARP_CONN_ERROR_MPA_NOT_SUPPORTED_VER);
        }
        let Some(peer) = negotiation else {
            self.establish();
            return Ok(());
        };
        if peer.ord > self.connection.offer.common.out_rq.ird.get() {
            return self.refuse(IWARP_CONN_ERROR_MPA_INSUF_IRD);
        }
        if agreed == Some(MPA_RTR_TYPE_NONE) {
            return self.refuse(IWARP_CONN_ERROR_MPA_RTR_MISMATCH);
        }
        if let Some(stream) = &mut self.connection.stream {
            stream.outbound.max_reads = stream.outbound.max_reads.min(peer.ird);
        }
        self.enter(Stage::AwaitingHost(rtr.unwrap_or(MPA_RTR_TYPE_NONE)));
        self.report(
            IWARP_EVENT_TYPE_ASYNC_ENHANCED_MPA_REPLY_ARRIVED,
            RDMA_RETURN_OK,
        );
        Ok(())
    }

    /// The failure to report, if the connection has ended while it was the host's turn.
    fn missed_end(&self) -> Option<u8> {
        let tcp = &self.connection.tcp;
        match tcp.state() {
            tcp::State::Open => tcp.peer_has_closed().then_some(IWARP_CONN_ERROR_MPA_FIN),
            tcp::State::TimedOut => Some(IWARP_CONN_ERROR_MPA_TIMEOUT),
            _ => Some(IWARP_CONN_ERROR_MPA_RST),
        }
    }

    /// Sends the request or the reply that `MPA_OFFLOAD` has brought.
    pub fn offload(&mut self, private_data: Vec<u8>) -> Result {
        let offer = self.connection.offer;
        self.connection.crc |= offer.common.crc_needed != 0;
        self.connection.tcp.set_window(offer.rcv_wnd.get());
        let (crc, reject) = (self.connection.crc, offer.common.reject != 0);
        let frame = Frame {
            crc,
            reject,
            enhanced: self.is_enhanced(),
            private_data,
        };
        if !self.connection.passive {
            // The host reads a length with the last event, even if no reply has come.
            self.pass_up(&[], MPA_RTR_TYPE_NONE)?;
        }
        if let Some(code) = self.missed_end().filter(|_| !reject) {
            return self.refuse(code);
        }
        let key = if self.connection.passive {
            REPLY_KEY
        } else {
            REQUEST_KEY
        };
        self.connection.tcp.send(&frame.to_bytes(key));
        if reject {
            return self.refuse(IWARP_CONN_ERROR_MPA_ERROR_REJECT);
        }
        if !self.connection.passive {
            self.enter(Stage::AwaitingReply);
        } else if self.offered_rtr_types() != MPA_RTR_TYPE_NONE {
            self.enter(Stage::AwaitingRtr);
        } else {
            if let Some(stream) = &mut self.connection.stream {
                stream.quiet_until = Some(self.cx.chip.now + RESPONDER_QUIET);
            }
            self.establish();
        }
        Ok(())
    }

    pub fn send_rtr(&mut self, rtr: u8) -> Result {
        if let Some(code) = self.missed_end() {
            return self.refuse(code);
        }
        if let Some(stream) = &mut self.connection.stream {
            stream
                .outbound
                .send_rtr(self.cx, &mut self.connection.tcp, rtr);
        }
        self.establish();
        Ok(())
    }

    /// Takes one whole FPDU.
    pub fn fpdu(&mut self, fpdu: &[u8]) -> Result {
        self.cx.chip.count("iwarp-fpdus-received");
        if self.connection.fault.is_some() {
            return Ok(());
        }
        // Work that the peer has acknowledged is complete, whatever this FPDU brings.
        match self.work().and_then(|()| self.place(fpdu)) {
            Ok(()) => Ok(()),
            Err(fault) => self.fault(fault),
        }
    }

    fn place(&mut self, fpdu: &[u8]) -> std::result::Result<(), Fault> {
        let content = mpa::open(fpdu, self.connection.crc).ok_or(Fault::BAD_CRC)?;
        let (header, last, payload) = Header::parse(content)?;
        let is_rtr = self.connection.stage == Stage::AwaitingRtr && header != Header::Terminate;
        if is_rtr {
            let rtr = match (header, payload) {
                (Header::Write { .. }, []) => MPA_RTR_TYPE_ZERO_WRITE,
                (Header::Send { .. }, []) => MPA_RTR_TYPE_ZERO_SEND,
                (Header::ReadRequest(_), _) => MPA_RTR_TYPE_ZERO_READ,
                _ => MPA_RTR_TYPE_NONE,
            };
            if rtr & self.offered_rtr_types() == 0 {
                return Ok(self.refuse(IWARP_CONN_ERROR_MPA_RTR_MISMATCH)?);
            }
            self.establish();
        }
        let (Some(stream), Some(qp)) = (&mut self.connection.stream, &mut self.qp) else {
            return Ok(());
        };
        stream.quiet_until = None;
        stream.outbound.traffic.received(self.cx.chip, fpdu.len());
        if is_rtr && matches!(header, Header::Send { .. }) {
            stream.inbound.skip_send();
            return Ok(());
        }
        stream
            .inbound
            .take(self.cx, qp, &mut stream.outbound, (header, last, payload))
    }
}
