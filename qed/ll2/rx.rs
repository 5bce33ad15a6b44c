// SPDX-License-Identifier: GPL-2.0-only

//! The receiving direction of a queue.

use super::{Rings, Role, Spec};
use crate::{
    function::Function,
    hw::{Cid, Doorbell, Hw},
    ring::Cursor,
};
use kbase::{doorbell::Width, fifo::Fifo};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    common::*,
    init::GTT_BAR0_MAP_REG_TSDM_RAM,
    iro::IRO_TSTORM_LL2_RX_PRODS_GTT,
    ll2::*,
    tcp::{OooOpaque, TCP_EVENT_NOP},
};
use qed_ops::{DatagramReceived, Fragment};
use zerocopy::transmute;

/// A whole frame in a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// The number under which the buffer was posted.
    pub(crate) buffer: u16,
    /// Where in the buffer the frame begins.
    pub(crate) offset: u8,
    pub(crate) length: u16,
    /// Whether the parser found fault with it.
    pub(crate) damaged: bool,
    /// What the firmware has to say about it; the role decides the layout.
    pub(crate) opaque: [u8; 8],
}

/// What the device reports.
pub(crate) enum Completion {
    Frame(Frame),
    Gsi(DatagramReceived),
    /// Opaque data without a frame.
    Notice([u8; 8]),
    /// A connection has ended; the opaque data names it.
    Flush([u8; 8]),
}

/// Where the device learns of new buffers.
enum Producers {
    Ram { hw: Arc<Hw>, offset: u32 },
    Doorbell { doorbell: Doorbell, cid: Cid },
}

/// Buffers go in, and come back filled in the same order.
pub(crate) struct Rx {
    rings: Arc<Rings>,
    role: Role,
    producers: Producers,
    producer: Cursor,
    completed: Cursor,
    /// The owner's number for each posted buffer.
    buffers: Fifo<u16>,
    /// Whether there is room that the device has not heard of.
    unannounced: bool,
}

impl Rx {
    pub(super) fn new(
        function: &Function,
        rings: &Arc<Rings>,
        spec: &Spec,
        cid: Cid,
        queue_id: u8,
    ) -> Result<Self> {
        let hw = &function.hw;
        let producers = if spec.role == Role::Syn {
            let first_dpi = function.doorbell_layout.dpi_start;
            let offset = first_dpi + (DQ_PWM_OFFSET_TCM_LL2_PROD_UPDATE << 3);
            let doorbell = Doorbell::new(hw, offset, Width::U64)?;
            Producers::Doorbell { doorbell, cid }
        } else {
            let offset =
                GTT_BAR0_MAP_REG_TSDM_RAM + IRO_TSTORM_LL2_RX_PRODS_GTT.at(queue_id.into());
            hw.bar_write32(offset, 0);
            let hw = hw.clone();
            Producers::Ram { hw, offset }
        };
        Ok(Self {
            rings: rings.clone(),
            role: spec.role,
            producers,
            producer: Cursor::default(),

            completed: Cursor::default(),
            buffers: Fifo::new(spec.rx_buffers)?,
            unannounced: false,
        })
    }

    /// Adds a buffer, to come back as `number`. The device hears of it at [`Rx::commit`].
    pub(crate) fn post(&mut self, buffer: Fragment, number: u16) -> Result {
        self.buffers.vacancy()?.fill(number);
        let descriptor = CoreRxBdWithBuffLen {
            addr: buffer.address.get().into(),
            buff_length: buffer.length.into(),
            ..Default::default()
        };
        self.rings.rx_buffers.push(&mut self.producer, &descriptor);

        self.unannounced = true;
        Ok(())
    }

    /// Hands the posted buffers to the device.
    pub(crate) fn commit(&mut self) {
        if !core::mem::take(&mut self.unannounced) {
            return;
        }
        // Some completions use no buffer, so their room is counted from the consumer.
        let completions = self
            .completed
            .index()
            .wrapping_add(self.buffers.len() as u16);
        let prod = CoreLl2RxProd {
            bd_prod: self.producer.index().into(),
            cqe_prod: completions.into(),
        };
        match &self.producers {
            Producers::Ram { hw, offset } => {
                hw.bar_write32(*offset, u32::from_le_bytes(transmute!(prod)));
            }
            Producers::Doorbell { doorbell, cid } => {
                let data = CorePwmProdUpdateData {
                    icid: (cid.0 as u16).into(),
                    reserved0: 0,
                    params: CORE_PWM_PROD_UPDATE_DATA_AGG_CMD.val(DB_AGG_CMD_SET),
                    prod,
                };
                doorbell.ring(u64::from_le_bytes(transmute!(data)));
            }
        }
    }

    /// Takes the next completion. Those that make no sense are skipped.
    pub(crate) fn poll(&mut self) -> Option<Completion> {
        let device = self.rings.rx_slot.value();
        for _ in 0..self.rings.rx_completions.pending(self.completed, device)? {
            let entry = self.rings.rx_completions.pop(&mut self.completed);
            self.unannounced = true;
            if let Some(completion) = self.decode(entry) {
                return Some(completion);
            }
        }
        None
    }

    fn decode(&mut self, entry: CoreRxCqeUnion) -> Option<Completion> {
        let notice: CoreRxSlowPathCqe = transmute!(entry);
        match notice.r#type {
            CORE_RX_CQE_TYPE_REGULAR => self.decode_frame(transmute!(entry)),
            CORE_RX_CQE_TYPE_GSI_OFFLOAD => {
                self.buffers.pop_front()?;
                Some(Completion::Gsi(decode_gsi(transmute!(entry))))
            }
            CORE_RX_CQE_TYPE_SLOW_PATH if notice.ramrod_cmd_id == CORE_RAMROD_RX_QUEUE_FLUSH => {
                Some(Completion::Flush(transmute!(notice.opaque_data)))
            }
            _ => None,
        }
    }

    fn decode_frame(&mut self, entry: CoreRxFastPathCqe) -> Option<Completion> {
        let opaque: [u8; 8] = transmute!(entry.opaque_data);
        let order: OooOpaque = transmute!(opaque);
        if self.role == Role::OutOfOrder && order.ooo_opcode == TCP_EVENT_NOP {
            return Some(Completion::Notice(opaque));
        }
        let parsed = entry.parse_flags.flags;
        let bad_checksum = PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED.is_set(parsed)
            && PARSING_AND_ERR_FLAGS_L4CHKSMERROR.is_set(parsed);
        Some(Completion::Frame(Frame {
            buffer: self.buffers.pop_front()?,
            offset: entry.placement_offset,
            length: entry.packet_length.get(),
            damaged: bad_checksum || entry.err_flags.flags.get() != 0,
            opaque,
        }))
    }
}

fn decode_gsi(entry: CoreRxGsiOffloadCqe) -> DatagramReceived {
    let [a, b, c, d] = entry.src_mac_addrhi.get().to_be_bytes();
    let [e, f] = entry.src_mac_addrlo.get().to_be_bytes();
    DatagramReceived {
        length: entry.data_length.get(),
        truncated: entry.data_length_error != 0,
        vlan_tci: entry.vlan.get(),
        source_mac: [a, b, c, d, e, f],
        source_qp: entry.src_qp.get() & 0xff_ffff,
        destination: entry.qp_id.get(),
    }
}
