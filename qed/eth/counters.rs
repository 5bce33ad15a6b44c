// SPDX-License-Identifier: GPL-2.0-only

//! The counts of the firmware, for a vport, and of the MAC, for the whole port. The names are qede's.

use crate::{
    counters::{counters, Totals},
    function::{Engines, Function},
    hw::Chip,
};
use core::mem::offset_of;
use kbase::work::{Queue, Work, Worker};
use kernel::{
    fmt, new_spinlock_irq,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, SpinLockIrq,
    },
    time::Delta,
};
use knet::{DeviceStats, MacStats};
use qed_hsi::{eth::*, iro::*, mfw::PortStats, reg::*};
use zerocopy::little_endian::U64;

counters! {
    NAMES: &str,
    fn read(Function { hw, info, .. }: &Function) {
        let at = |ram: u32, table: Iro| ram + table.at(info.resources.vports.start);
        let rx: EthUstormPerQueueStat =
            hw.read_struct(at(BAR0_MAP_REG_USDM_RAM, IRO_USTORM_QUEUE_STAT));
        let tx: EthPstormPerQueueStat =
            hw.read_struct(at(BAR0_MAP_REG_PSDM_RAM, IRO_PSTORM_QUEUE_STAT));
        let placed: EthMstormPerQueueStat =
            hw.read_struct(at(BAR0_MAP_REG_MSDM_RAM, IRO_MSTORM_QUEUE_STAT));
        let port = BAR0_MAP_REG_TSDM_RAM + IRO_TSTORM_PORT_STAT.at(info.identity.port.into());
        let filtered = |field: usize| hw.read_struct::<U64>(port + field as u32);
    }
    "rx_ucast_bytes" = rx.rcv_ucast_bytes,
    "rx_mcast_bytes" = rx.rcv_mcast_bytes,
    "rx_bcast_bytes" = rx.rcv_bcast_bytes,
    "rx_ucast_pkts" = rx.rcv_ucast_pkts,
    "rx_mcast_pkts" = rx.rcv_mcast_pkts,
    "rx_bcast_pkts" = rx.rcv_bcast_pkts,
    "tx_ucast_bytes" = tx.sent_ucast_bytes,
    "tx_mcast_bytes" = tx.sent_mcast_bytes,
    "tx_bcast_bytes" = tx.sent_bcast_bytes,
    "tx_ucast_pkts" = tx.sent_ucast_pkts,
    "tx_mcast_pkts" = tx.sent_mcast_pkts,
    "tx_bcast_pkts" = tx.sent_bcast_pkts,
    "mftag_filter_discards" = filtered(offset_of!(TstormPerPortStat, mftag_filter_discard)),
    "mac_filter_discards" = filtered(offset_of!(TstormPerPortStat, eth_mac_filter_discard)),
    "gft_filter_drop" = filtered(offset_of!(TstormPerPortStat, eth_gft_drop_pkt)),
    "coalesced_pkts" = placed.tpa_coalesced_pkts,
    "coalesced_events" = placed.tpa_coalesced_events,
    "coalesced_aborts_num" = placed.tpa_aborts_num,
    "coalesced_bytes" = placed.tpa_coalesced_bytes,
    "tx_err_drop_pkts" = tx.error_drop_pkts,
    "ttl0_discard" = placed.ttl0_discard,
    "packet_too_big_discard" = placed.packet_too_big_discard,
    "no_buff_discards" = placed.no_buff_discard,
    "not_active_discards" = placed.not_active_discard,
}

const PORT_COUNTS: usize = size_of::<PortStats>() / size_of::<u64>();
const SIZES: [&str; 6] = [
    "64",
    "65_to_127",
    "128_to_255",
    "256_to_511",
    "512_to_1023",
    "1024_to_1518",
];
const LONG_SIZES: [&str; 4] = [
    "1519_to_2047",
    "2048_to_4095",
    "4096_to_9216",
    "9217_to_16383",
];

/// One reading of all counters.
fn read_all(engines: &Engines) -> ([u64; NAMES.len()], [u64; PORT_COUNTS]) {
    let mut sums = [0u64; NAMES.len()];
    for counts in engines.iter().map(|function| read(function)) {
        sums.iter_mut()
            .zip(counts)
            .for_each(|(sum, count)| *sum = sum.wrapping_add(count));
    }
    (sums, zerocopy::transmute!(engines.lead.mcp.port_stats()))
}

fn total(counts: &[u64]) -> u64 {
    counts.iter().fold(0, |sum, &count| sum.wrapping_add(count))
}

struct Sums {
    vport: Totals<{ NAMES.len() }>,
    port: Totals<PORT_COUNTS>,
    link_changes: u32,
}

#[pin_data]
struct Shared {
    #[pin]
    sums: SpinLockIrq<Sums>,
    chip: Chip,
    interval_micros: Atomic<u32>,
    sampling: Work,
}

/// The counts over all loads, as of the last sample.
#[derive(Clone)]
pub(super) struct Counters(Arc<Shared>);

impl Counters {
    #[inline(never)] // Its large values must be off the stack before the probe goes on.
    pub(super) fn new(chip: Chip, queue: &Queue) -> Result<Self> {
        let sampling = Work::new(queue)?;
        let shared = pin_init!(Shared {
            sums <- new_spinlock_irq!(Sums { vport: Totals::ZERO, port: Totals::ZERO, link_changes: 0 }),
            chip,
            interval_micros: Atomic::new(1_000_000),
            sampling,
        });
        Arc::pin_init(shared, GFP_KERNEL).map(Self)
    }

    #[inline(never)] // Likewise.
    pub(super) fn restart(&self, engines: &Engines) {
        let (vport, port) = read_all(engines);
        let mut sums = self.0.sums.lock();
        sums.vport.restart(vport);
        sums.port.restart(port);
    }

    /// A halted device reads as zero, which adds nothing.
    #[inline(never)] // Likewise.
    pub(super) fn sample(&self, engines: &Engines) {
        let ((vport, port), link_changes) = (read_all(engines), engines.lead.mcp.link_changes());
        let mut sums = self.0.sums.lock();
        sums.vport.add(vport, u64::MAX);
        sums.port.add(port, u64::MAX);
        if !matches!(link_changes, 0 | u32::MAX) {
            sums.link_changes = link_changes;
        }
    }

    /// Takes a sample after each interval, until the result is dropped.
    pub(super) fn keep_sampling(&self, engines: &Engines) -> Result<Worker> {
        let worker =
            self.0
                .sampling
                .attach((self.clone(), engines.clone()), |(this, engines)| {
                    this.sample(engines);
                    this.interval().filter(|_| !engines.lead.hw.is_halted())
                })?;
        self.interval()
            .inspect(|&interval| worker.schedule_after(interval));
        Ok(worker)
    }

    fn interval(&self) -> Option<Delta> {
        Some(self.interval_micros())
            .filter(|&micros| micros != 0)
            .map(|micros| Delta::from_micros(micros.into()))
    }

    pub(super) fn interval_micros(&self) -> u32 {
        self.0.interval_micros.load(Relaxed)
    }

    pub(super) fn set_interval_micros(&self, micros: u32) {
        if self.0.interval_micros.xchg(micros, Relaxed) != micros {
            self.0.sampling.schedule();
        }
    }

    fn port(&self) -> PortStats {
        zerocopy::transmute!(self.0.sums.lock().port.sums)
    }

    pub(super) fn list(&self, visit: &mut dyn FnMut(fmt::Arguments<'_>, u64)) {
        let (vport, link_changes) = {
            let sums = self.0.sums.lock();
            (sums.vport.sums, sums.link_changes)
        };
        let (PortStats { brb, eth }, mac) = (self.port(), self.mac_stats());
        let ([tagged, long @ ..], [lpi_entries, collisions]) = (eth.u0, eth.u2);
        for ((direction, [sizes @ .., longer]), long) in
            ["rx", "tx"].into_iter().zip(mac.sizes).zip([long, eth.u1])
        {
            let mut sized = |(size, count)| visit(fmt!("{direction}_{size}_byte_packets"), count);
            SIZES.into_iter().zip(sizes).for_each(&mut sized);
            match self.0.chip {
                Chip::Ah => sized(("1519_to_max", longer)),
                Chip::Bb => LONG_SIZES.into_iter().zip(long).for_each(sized),
            }
        }
        let of_bb = [
            ("rx_1519_to_1522_byte_packets", tagged),
            ("tx_lpi_entry_count", lpi_entries),
            ("tx_total_collisions", collisions),
        ];
        let of_all = [
            // qede spells it so.
            ("rx_mac_crtl_frames", eth.rxcf),
            ("tx_mac_ctrl_frames", eth.txcf),
            ("rx_pause_frames", eth.rxpf),
            ("tx_pause_frames", eth.txpf),
            ("rx_pfc_frames", eth.rxpp),
            ("tx_pfc_frames", eth.txpp),
            ("rx_crc_errors", eth.rfcs),
            ("rx_align_errors", eth.raln),
            ("rx_carrier_errors", eth.rfcr),
            ("rx_oversize_packets", eth.rovr),
            ("rx_jabbers", eth.rjbr),
            ("rx_undersize_packets", eth.rund),
            ("rx_fragments", eth.rfrg),
            ("brb_truncates", total(&brb.brb_truncate)),
            ("brb_discards", total(&brb.brb_discard)),
            ("link_change_count", link_changes.into()),
            // qede has this one too, and never counts in it.
            ("non_coalesced_pkts", 0),
        ];
        let mut named = |(name, count): (&str, u64)| visit(fmt!("{name}"), count);
        of_bb
            .into_iter()
            .filter(|_| self.0.chip == Chip::Bb)
            .for_each(&mut named);
        of_all.into_iter().for_each(&mut named);
        NAMES.into_iter().zip(vport).for_each(named);
    }

    pub(super) fn mac_stats(&self) -> MacStats {
        let eth = self.port().eth;
        let (([_, rx_long, ..], [tx_long, ..]), is_bb) =
            ((eth.u0, eth.u1), self.0.chip == Chip::Bb);
        let long = if is_bb {
            [total(&eth.u0), total(&eth.u1)]
        } else {
            [rx_long, tx_long]
        };
        MacStats {
            frames: [eth.rxpok, total(&[eth.txuca, eth.txmca, eth.txbca])],
            bytes: [eth.rbyte, eth.tbyte],
            multicast: [eth.rxmca, eth.txmca],
            broadcast: [eth.rxbca, eth.txbca],
            control: [eth.rxcf, eth.txcf],
            pause: [eth.rxpf, eth.txpf],
            sizes: [
                [
                    eth.r64, eth.r127, eth.r255, eth.r511, eth.r1023, eth.r1518, long[0],
                ],
                [
                    eth.t64, eth.t127, eth.t255, eth.t511, eth.t1023, eth.t1518, long[1],
                ],
            ],
            crc_errors: eth.rfcs,
            alignment_errors: eth.raln,
            undersize: eth.rund,
            oversize: eth.rovr,
            fragments: eth.rfrg,
            jabbers: eth.rjbr,
        }
    }

    pub(super) fn device_stats(&self) -> DeviceStats {
        let [_, _, _, _, rx_mcast, rx_bcast, .., tx_errors, _, rx_too_long, rx_no_buffer, _] =
            self.0.sums.lock().vport.sums;
        let eth = self.port().eth;
        DeviceStats {
            // qede counts broadcasts here too.
            multicast: rx_mcast.wrapping_add(rx_bcast),
            rx_no_buffer,
            rx_too_long,
            rx_crc_errors: eth.rfcs,
            rx_alignment_errors: eth.raln,
            tx_errors,
        }
    }
}
