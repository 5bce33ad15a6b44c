// SPDX-License-Identifier: GPL-2.0-only

//! The least driver that keeps every rule.

use std::fs::File;
use std::mem::offset_of;
use std::sync::mpsc::{self, Receiver};

use qed_hsi::common::*;
use qed_hsi::init::*;
use qed_hsi::mfw::*;
use qed_hsi::reg::*;
use qed_hsi::spq::*;
use qed_model::context::*;
use qed_model::fixture::{HostRam, Recorder};
use qed_model::function::{Config, Function, GTT_ENTRIES};
use qed_model::grc::Storm;
use qed_model::init::{overlay_pointer, FirmwareFile};
use qed_model::mcp::shmem::MAILBOX;
use qed_model::packet::Mac;
use qed_model::pci;
use qed_model::resources::Resource;
use qed_model::trace::Trace;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::firmware::*;

pub const MAC: Mac = Mac([2, 0, 0, 0, 0, 1]);
pub const STATUS_BLOCK: u32 = Resource::StatusBlock.first_share().start;
pub const FIRST_LINE: u32 = Resource::IltLine.first_share().start;
pub const PQ: u16 = (CM_TX_PQ_BASE + Resource::PhysicalQueue.first_share().start) as u16;
/// The first 16 connections are core ones, and the next 16 Ethernet's.
pub const ETH_CID: u32 = 16;
pub const FIRST_PTT: u32 = 0x1000;

/// The steps of a load, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    BusMaster,
    Request,
    EnableMaster,
    Begin,
    Poll,
    AfterPoll,
    Code,
    PortPhase,
    FinalCleanup,
    FunctionPhase,
    Ilt,
    QueueMap,
    Overlay,
    Cleanup,
    StatusBlock,
    Attentions,
    Interrupts,
    Context,
    Start,
    Done,
}
use Step::*;

pub const PREPARATION: [Step; 18] = [
    BusMaster,
    Request,
    EnableMaster,
    Begin,
    Poll,
    AfterPoll,
    Code,
    PortPhase,
    FinalCleanup,
    FunctionPhase,
    Ilt,
    QueueMap,
    Overlay,
    Cleanup,
    StatusBlock,
    Attentions,
    Interrupts,
    Context,
];

/// A driver's mistake, and the rule that it breaks.
pub type Case = (fn(&mut Rig), &'static str);

pub struct Rig {
    pub function: Function,
    pub wire: Receiver<Vec<u8>>,
    pub start_data: PfStartRamrodData,
    pub contexts: u64,
    pub overlay: u64,
    pub status_block: u64,
    pub attention_block: u64,
    ram: HostRam,
    ring: u64,
    producer: u16,
    sequence: u32,
}

impl Rig {
    pub fn new() -> Self {
        let (sender, wire) = mpsc::channel();
        let mut function = Function::new(Config {
            firmware: FirmwareFile::parse(&file()).unwrap(),
            mac: MAC,
            settings: Default::default(),
            trace: Trace::default(),
            wire: Some(sender),
            make_rdma: |_| Box::new(Recorder),
            rdma_counters: Vec::new(),
        });
        function.connect_vector(0, Some(File::create("/dev/null").unwrap()));
        let (mut ram, chip) = (HostRam::default(), &mut function.chip);
        let start_data = PfStartRamrodData {
            event_ring_pbl_addr: ram.pbl(chip, 1).into(),
            event_ring_num_pages: 1,
            event_ring_sb_id: (STATUS_BLOCK as u16).into(),
            consolid_q_pbl_base_addr: ram.pbl(chip, 1).into(),
            consolid_q_num_pages: 1,
            personality: PERSONALITY_RDMA_AND_ETH,
            hsi_fp_ver: HsiFpVerStruct {
                major_ver_arr: [3, 0],
                minor_ver_arr: [11, 0],
            },
            ..Default::default()
        };
        Self {
            wire,
            start_data,
            contexts: ram.alloc(chip, 64 << 10),
            overlay: ram.place(chip, &OVERLAY),
            status_block: ram.alloc(chip, 32),
            attention_block: ram.alloc(chip, 16),
            ring: ram.alloc(chip, 4096),
            producer: 0,
            sequence: 0,
            ram,
            function,
        }
    }

    /// Ready for `PF_START`.
    pub fn prepared() -> Self {
        let mut rig = Self::new();
        rig.run(&PREPARATION);
        rig
    }

    pub fn loaded() -> Self {
        let mut rig = Self::prepared();
        rig.run(&[Start, Done]);
        let phy = EthPhyCfg {
            speed: 25_000,
            ..Default::default()
        };
        rig.command(DRV_MSG_CODE_INIT_PHY, 0, &phy);
        rig.expect(&[]);
        rig
    }

    pub fn run(&mut self, steps: &[Step]) {
        steps.iter().for_each(|&step| self.step(step));
    }

    fn step(&mut self, step: Step) {
        match step {
            BusMaster => self
                .function
                .config_write(pci::COMMAND, &[pci::COMMAND_BUS_MASTER]),
            Request => {
                self.producer = 0;
                self.request_load(VERSION);
                for (entry, page) in (PXP_PF_WINDOW_ADMIN_GLOBAL_START..)
                    .step_by(4)
                    .zip(GTT_ENTRIES)
                {
                    self.bar_write(entry, page);
                }
            }
            EnableMaster => self.write(PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER, 1),
            Begin => self.write(ENGINE_REGISTER, 1),
            Poll => _ = (0..5).find(|_| self.read(POLLED_REGISTER) == 1),
            AfterPoll => self.write(AFTER_POLL_REGISTER, 5),
            Code => self.dmae(STORM_CODE, &CODE),
            PortPhase => self.write(PORT_REGISTER, 0x80),
            FinalCleanup => self.write(XSDM_REG_OPERATION_GEN, 1),
            FunctionPhase => {
                self.write(QM_REG_PF_EN, 1);
                self.write(DORQ_REG_PF_DB_ENABLE, 1);
                self.write(DORQ_REG_PF_MIN_ADDR_REG1, 1);
                for (kind, limit) in (0..).zip([0, 0, 0, 1, 2, 2, 2, 2]) {
                    self.write(DORQ_PF_MAX_ICID + 4 * kind, limit);
                }
            }
            Ilt => {
                self.write(CDU_REG_CID_ADDR_PARAMS, (51 << 24) | 1280);
                let queues = self.alloc(4096);
                let clients = [
                    (IltClient::Connections, self.contexts),
                    (IltClient::QueueManager, queues),
                ];
                for (line, (client, page)) in (FIRST_LINE..).zip(clients) {
                    self.write(client.page_size_register(), 4);
                    self.write(client.first_line_register(), line);
                    self.write(client.first_line_register() + 4, line);
                    self.dmae(
                        PSWRQ2_REG_ILT_MEMORY + 8 * line,
                        &(ILT_ENTRY_VALID | (page >> 12)),
                    );
                }
            }
            QueueMap => self.write(QM_TX_PQ_MAP + 4 * (u32::from(PQ) - CM_TX_PQ_BASE), 1),
            Overlay => self.dmae(overlay_pointer(Storm::T, 0), &{ self.overlay }),
            Cleanup => {
                for set in [true, false] {
                    self.write(
                        IGU_REG_COMMAND_REG_32LSB_DATA,
                        IGU_CLEANUP_CLEANUP_SET.flag(set),
                    );
                    self.write(
                        IGU_REG_COMMAND_REG_CTRL,
                        (IGU_CMD_INT_ACK_BASE + STATUS_BLOCK) << 16,
                    );
                }
            }
            StatusBlock => {
                self.dmae(CAU_REG_SB_ADDR_MEMORY + 8 * STATUS_BLOCK, &{
                    self.status_block
                });
                self.dmae(CAU_REG_SB_VAR_MEMORY + 8 * STATUS_BLOCK, &1u64);
            }
            Attentions => {
                self.dmae(IGU_REG_ATTN_MSG_ADDR_L, &{ self.attention_block });
                for register in [
                    IGU_REG_LEADING_EDGE_LATCH,
                    IGU_REG_TRAILING_EDGE_LATCH,
                    IGU_REG_ATTENTION_ENABLE,
                ] {
                    self.write(register, 0xfff);
                }
            }
            Interrupts => self.write(IGU_REG_PF_CONFIGURATION, 0xb),
            Context => {
                let mut context = CoreConnContext::new_zeroed();
                context.xstorm_st_context.spq_base_addr = self.ring.into();
                let flags = &mut context.xstorm_ag_context;
                (flags.flags1, flags.flags9, flags.flags10) = (0x80, 0x40, 1);
                flags.physical_q0 = PQ.into();
                self.poke(self.contexts, &context);
            }
            Start => self.ramrod(PROTOCOLID_COMMON, COMMON_RAMROD_PF_START, 0, &{
                self.start_data
            }),
            Done => _ = self.command(DRV_MSG_CODE_LOAD_DONE, 0, &()),
        }
    }

    #[track_caller]
    pub fn expect(&mut self, rules: &[&str]) {
        assert_eq!(self.function.chip.violations.take_rules(), rules);
    }

    pub fn set(&mut self, setting: &str) {
        assert_eq!(self.function.control(&format!("set {setting}")), "ok");
    }

    pub fn counter(&self, name: &str) -> u64 {
        self.function.chip.counter(name)
    }

    pub fn alloc(&mut self, len: usize) -> u64 {
        self.ram.alloc(&mut self.function.chip, len)
    }

    pub fn place<T: IntoBytes + Immutable + ?Sized>(&mut self, value: &T) -> u64 {
        self.ram.place(&mut self.function.chip, value)
    }

    pub fn peek<T: FromBytes + IntoBytes>(&self, address: u64) -> T {
        self.function.chip.read(address).unwrap()
    }

    pub fn poke<T: IntoBytes + Immutable + ?Sized>(&mut self, address: u64, value: &T) {
        self.function
            .chip
            .memory
            .write(address, value.as_bytes())
            .unwrap();
    }

    pub fn bar_write(&mut self, offset: u32, value: u32) {
        self.function.register_bar_write(offset, value.as_bytes());
    }

    pub fn write(&mut self, address: u32, value: u32) {
        self.bar_write(0, address / 4);
        self.bar_write(FIRST_PTT, value);
    }

    pub fn read(&mut self, address: u32) -> u32 {
        let mut value = 0;
        self.bar_write(0, address / 4);
        self.function
            .register_bar_read(FIRST_PTT, u32::as_mut_bytes(&mut value));
        value
    }

    pub fn igu_command(&mut self, command: u32, value: u32) {
        self.bar_write(
            GTT_BAR0_MAP_REG_IGU_CMD + 8 * (command - IGU_CMD_INT_ACK_BASE),
            value,
        );
    }

    pub fn dmae<T: IntoBytes + Immutable + ?Sized>(&mut self, address: u32, data: &T) {
        let source = self.place(data);
        self.dmae_from(source, address, size_of_val(data) as u32 / 4);
    }

    pub fn dmae_from(&mut self, source: u64, address: u32, dwords: u32) {
        let command = [
            DMAE_CMD_DST.val(2),
            source as u32,
            (source >> 32) as u32,
            address / 4,
            0,
            dwords,
        ];
        for (register, value) in (DMAE_REG_CMD_MEM..).step_by(4).zip(command) {
            self.write(register, value);
        }
        self.write(DMAE_REG_GO_C0, 1);
    }

    /// Gives the response's code, if there is a response.
    pub fn command(
        &mut self,
        code: u32,
        parameter: u32,
        data: &(impl IntoBytes + Immutable),
    ) -> Option<u32> {
        self.sequence += 1;
        self.function
            .chip
            .grc
            .store(MAILBOX + offset_of!(PublicDrvMb, union_data) as u32, data);
        self.write(MAILBOX + 4, parameter);
        self.write(MAILBOX, code | self.sequence);
        let response = self.read(MAILBOX + 8);
        (response & 0xffff == self.sequence).then_some(response & !0xffff)
    }

    pub fn request_load(&mut self, fw_ver: u32) -> Option<u32> {
        self.command(
            DRV_MSG_CODE_LOAD_REQ,
            0,
            &LoadReqStc {
                fw_ver,
                ..Default::default()
            },
        )
    }

    pub fn ring(&mut self, cid: u32, value: u32) {
        self.function.doorbell_bar_write(4 * cid, value.as_bytes());
    }

    pub fn ramrod(
        &mut self,
        protocol_id: u8,
        cmd_id: u8,
        cid: u32,
        data: &(impl IntoBytes + Immutable),
    ) {
        let hdr = RamrodHeader {
            cid: cid.into(),
            cmd_id,
            protocol_id,
            echo: self.producer.into(),
        };
        let element = SlowPathElement {
            hdr,
            data_ptr: self.place(data).into(),
        };
        self.poke(self.ring + u64::from(self.producer % 256) * 16, &element);
        self.producer += 1;
        self.ring(0, (u32::from(self.producer) << 16) | 0x108c);
    }

    pub fn empty_ramrod(&mut self) {
        self.ramrod(PROTOCOLID_COMMON, COMMON_RAMROD_EMPTY, 0, &());
    }

    pub fn unload(&mut self) {
        self.command(DRV_MSG_CODE_UNLOAD_REQ, 0, &());
        self.ramrod(PROTOCOLID_COMMON, COMMON_RAMROD_PF_STOP, 0, &());
        self.command(DRV_MSG_CODE_UNLOAD_DONE, 0, &());
    }

    /// How many events the status block reports.
    pub fn events(&self) -> u16 {
        self.peek(self.status_block)
    }

    pub fn event_page(&self) -> u64 {
        self.peek(self.start_data.event_ring_pbl_addr.get())
    }

    pub fn last_event(&self) -> EventRingEntry {
        self.peek(self.event_page() + u64::from((self.events() - 1) % 256) * 16)
    }
}
