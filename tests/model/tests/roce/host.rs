// SPDX-License-Identifier: GPL-2.0-only

//! A host with one function, whose wire leads back to itself.

use std::time::{Duration, Instant};

use qed_hsi::common::*;
use qed_hsi::rdma::*;
use qed_hsi::reg::*;
use qed_hsi::roce::*;
use qed_model::chip::{Event, Output};
use qed_model::firmware::{Doorbell, RdmaFirmware};
use qed_model::fixture::Fixture;
use qed_model::rdma::mr::Sge;
use qed_model::rdma::Firmware;
use qed_model::resources::Resource;
use qed_model::roce::packet::Packet;
use qed_model::roce::route::RoceFrame;
use zerocopy::{FromZeros, Immutable, IntoBytes};

pub const PD: u16 = 7;
pub const FIRST_ORDINARY_SRQ: u16 = 100;
pub const ALL_RIGHTS: u16 = 0x1f << RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ.shift;

pub fn first(resource: Resource) -> u16 {
    resource.first_share().start as u16
}

pub fn pattern(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u8(..)).collect()
}

/// A registered region of scattered pages, which starts in the middle of the first.
#[derive(Clone, Copy)]
pub struct Region {
    pub key: u32,
    pub pages: u64,
}

impl Region {
    pub const START: u64 = 0x7f00_0000_0123;
    pub const PAGES: usize = 600;
    pub const LENGTH: u32 = (Self::PAGES as u32 - 1) * 4096;

    pub fn at(self, offset: u32, length: u32) -> Sge {
        Sge {
            address: Self::START + u64::from(offset),
            length,
            key: self.key,
        }
    }
}

pub struct Host {
    pub fixture: Fixture,
    pub firmware: Firmware,
    pub cnq: u64,
    pub events: Vec<Event>,
    /// Every frame sent on the wire, lost or not.
    pub wire: Vec<Vec<u8>>,
    /// Is asked with the number of each such frame.
    pub loses: Box<dyn FnMut(usize) -> bool>,
    pub last_index: Option<(u8, u16)>,
    due: Option<Instant>,
    next_id: u16,
}

impl Host {
    /// Before `FUNC_INIT`.
    pub fn cold() -> Self {
        let mut fixture = Fixture::default();
        for register in [
            PRS_REG_SEARCH_ROCE,
            PRS_REG_LIGHT_L2_ETHERTYPE_EN,
            DORQ_REG_PF_DPM_ENABLE,
        ] {
            fixture.grc.set(register, 1);
        }
        fixture.grc.set(PRS_REG_ROCE_DEST_QP_MAX_PF, 1000);
        Self {
            firmware: Firmware::new(&fixture),
            cnq: fixture.pbl(1),
            fixture,
            events: Vec::new(),
            wire: Vec::new(),
            loses: Box::new(|_| false),
            last_index: None,
            due: None,
            next_id: 0,
        }
    }

    pub fn new() -> Self {
        let mut host = Self::cold();
        assert!(host.ramrod(RDMA_RAMROD_FUNC_INIT, 0, &host.init_data()));
        host
    }

    pub fn init_data(&self) -> RoceInitFuncRamrodData {
        let mut data = RoceInitFuncRamrodData::new_zeroed();
        data.rdma.params_header = RdmaInitFuncHdr {
            cnq_start_offset: first(Resource::Cnq) as u8,
            num_cnqs: 1,
            first_reg_srq_id: FIRST_ORDINARY_SRQ.into(),
            ..Default::default()
        };
        data.roce.ll2_queue_id = first(Resource::Ll2RamQueue) as u8;
        data.rdma.cnq_params[0] = RdmaCnqParams {
            sb_num: first(Resource::StatusBlock).into(),
            sb_index: 3,
            num_pbl_pages: 1,
            pbl_base_addr: self.cnq.into(),
            queue_zone_num: first(Resource::L2Queue).into(),
            ..Default::default()
        };
        data
    }

    /// A new even id.
    pub fn id(&mut self) -> u16 {
        self.next_id += 2;
        self.next_id
    }

    /// Says whether the ramrod completed.
    pub fn ramrod<T: IntoBytes + Immutable>(&mut self, command: u8, cid: u16, data: &T) -> bool {
        self.ramrod_of(PROTOCOLID_ROCE, command, cid, data)
    }

    pub fn ramrod_of<T>(&mut self, protocol: u8, command: u8, cid: u16, data: &T) -> bool
    where
        T: IntoBytes + Immutable,
    {
        let ramrod = self.fixture.ramrod(protocol, command, cid.into(), data);
        let _ = self.firmware.ramrod(&mut self.fixture, &ramrod);
        self.settle();
        let before = self.events.len();
        self.events.retain(|event| event.echo != Some(ramrod.echo));
        self.events.len() < before
    }

    /// Runs a ramrod whose data is where to write 8 bytes of output, and gives them.
    pub fn output_of(&mut self, command: u8, cid: u16) -> Option<u64> {
        let output = self.fixture.alloc(8);
        let completed = self.ramrod(command, cid, &[output, 0]);
        completed.then(|| self.fixture.read(output).unwrap())
    }

    /// Stores to a DPI. `word` is a `DQ_PWM_OFFSET_*`.
    pub fn ring(&mut self, dpi: u16, word: u32, bytes: &[u8]) {
        let mut value = 0u64;
        value.as_mut_bytes()[..bytes.len()].copy_from_slice(bytes);
        self.doorbell(Doorbell::Dpi {
            dpi,
            offset: word * 8,
            len: bytes.len(),
            value,
        });
    }

    pub fn doorbell(&mut self, doorbell: Doorbell) {
        let _ = self.firmware.doorbell(&mut self.fixture, doorbell);
        self.settle();
    }

    /// Says whether the firmware took the frame.
    pub fn inject(&mut self, frame: &[u8]) -> bool {
        let taken = self.firmware.receive(&mut self.fixture, frame);
        self.settle();
        taken != Ok(false)
    }

    /// Runs the firmware until only timers are left.
    pub fn settle(&mut self) {
        loop {
            self.due = self.firmware.poll(&mut self.fixture);
            let outputs = self.fixture.take_outputs();
            if outputs.is_empty() && self.due.is_none_or(|due| due > self.fixture.now) {
                return;
            }
            for output in outputs {
                let frame = match output {
                    Output::Event(event) => {
                        self.events.push(event);
                        continue;
                    }
                    Output::Index { slot, value, .. } => {
                        self.last_index = Some((slot, value));
                        continue;
                    }
                    Output::HoldInterrupt { .. } => continue,
                    Output::Wire(frame) => {
                        self.wire.push(frame.clone());
                        if (self.loses)(self.wire.len() - 1) {
                            continue;
                        }
                        frame
                    }
                    Output::LoopBack(frame) | Output::Ethernet(frame) => frame,
                };
                let _ = self.firmware.receive(&mut self.fixture, &frame);
            }
        }
    }

    pub fn wait(&mut self, milliseconds: u64) {
        let end = self.fixture.now + Duration::from_millis(milliseconds);
        while let Some(due) = self.due.filter(|&due| due <= end) {
            self.fixture.now = due;
            self.settle();
        }
        self.fixture.now = end;
    }

    /// The asynchronous events since the last call, with their data.
    pub fn take_events(&mut self) -> Vec<(u8, u64)> {
        let events = self.events.drain(..);
        events
            .map(|event| (event.opcode, u64::from_le_bytes(event.data)))
            .collect()
    }

    pub fn packets(&self) -> Vec<Packet<'_>> {
        let transports = (self.wire.iter()).map(|frame| RoceFrame::parse(frame)?.transport());
        transports
            .map(|bytes| Packet::decode(bytes.unwrap()).unwrap())
            .collect()
    }

    /// Asserts that exactly this rule was broken since the last call.
    #[track_caller]
    pub fn broke(&mut self, rule: &str) {
        assert_eq!(self.fixture.take_violations(), [rule]);
    }

    pub fn region_data(&mut self) -> RdmaRegisterTidRamrodData {
        RdmaRegisterTidRamrodData {
            flags: ALL_RIGHTS.into(),
            pd: PD.into(),
            length_lo: Region::LENGTH.into(),
            itid: u32::from(self.id()).into(),
            va: Region::START.into(),
            pbl_base: self.fixture.pbl(Region::PAGES).into(),
            ..Default::default()
        }
    }

    pub fn region(&mut self) -> Region {
        self.region_with(|_, _| {})
    }

    pub fn region_with(
        &mut self,
        change: impl FnOnce(&mut Fixture, &mut RdmaRegisterTidRamrodData),
    ) -> Region {
        let mut data = self.region_data();
        let (key, pages) = (data.itid.get() << 8, data.pbl_base.get());
        change(&mut self.fixture, &mut data);
        assert!(self.ramrod(RDMA_RAMROD_REGISTER_MR, 0, &data));
        Region { key, pages }
    }

    fn address(&self, region: Region, offset: u64) -> u64 {
        (self
            .fixture
            .in_pages(region.pages, Region::START % 4096 + offset))
        .unwrap()
    }

    pub fn fill(&self, region: Region, offset: u64, bytes: &[u8]) {
        for (offset, byte) in (offset..).zip(bytes) {
            self.fixture
                .write(self.address(region, offset), byte)
                .unwrap();
        }
    }

    pub fn contents(&self, region: Region, offset: u64, len: usize) -> Vec<u8> {
        let addresses = (offset..).take(len).map(|at| self.address(region, at));
        addresses
            .map(|at| self.fixture.read::<u8>(at).unwrap())
            .collect()
    }
}

/// Every violation must be one that the test has asked about.
impl Drop for Host {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.fixture.take_violations(), [""; 0]);
        }
    }
}
