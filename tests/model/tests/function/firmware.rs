// SPDX-License-Identifier: GPL-2.0-only

//! A firmware file with one operation of each kind.

use qed_hsi::init::*;
use qed_hsi::reg::*;
use qed_model::init::FirmwareFile;
use zerocopy::IntoBytes;

pub const VERSION: u32 = 0x083b_0100;
pub const ENGINE_REGISTER: u32 = 0x2a_0000;
pub const POLLED_REGISTER: u32 = 0x2a_0004;
pub const AFTER_POLL_REGISTER: u32 = 0x2a_0010;
pub const STORM_CODE: u32 = 0x178_0000;
pub const CODE: [u32; 4] = [1, 2, 3, 4];
pub const PORT_REGISTER: u32 = 0x50_1024;
pub const OVERLAY: [u32; 2] = [0xc0de, 0xf00d];

fn write(source: u8, address: u32, wide: bool, argument: u32) -> [u32; 2] {
    let op = u32::from(INIT_OP_WRITE)
        | INIT_WRITE_OP_SOURCE.val(source.into())
        | INIT_WRITE_OP_WIDE_BUS.flag(wide)
        | INIT_WRITE_OP_ADDRESS.val(address / 4);
    [op, argument]
}

fn phase(phase: u8, ops: &[[u32; 2]]) -> Vec<[u32; 2]> {
    let head = [
        u32::from(INIT_OP_IF_PHASE) | INIT_IF_PHASE_OP_CMD_OFFSET.val(ops.len() as u32),
        u32::from(phase) | INIT_IF_PHASE_OP_PHASE_ID.val(ANY_PHASE_ID),
    ];
    [&[head], ops].concat()
}

pub fn file() -> Vec<u8> {
    let inline = |address, value| write(INIT_SRC_INLINE, address, false, value);
    let poll = u32::from(INIT_OP_READ)
        | INIT_READ_OP_POLL_TYPE.val(INIT_POLL_EQ.into())
        | INIT_READ_OP_ADDRESS.val(POLLED_REGISTER / 4);
    let engine = [
        inline(ENGINE_REGISTER, 1),
        [poll, 1],
        inline(AFTER_POLL_REGISTER, 5),
        // The next write is for another chip.
        [
            u32::from(INIT_OP_IF_MODE) | INIT_IF_MODE_OP_CMD_OFFSET.val(1),
            0,
        ],
        inline(ENGINE_REGISTER, 0xbb),
        [INIT_OP_CALLBACK.into(), 0],
        write(INIT_SRC_ARRAY, STORM_CODE, true, 0),
    ];
    let function = [
        write(
            INIT_SRC_RUNTIME,
            PSWRQ2_REG_ILT_MEMORY,
            true,
            PSWRQ2_REG_ILT_MEMORY_SIZE_K2,
        ),
        inline(QM_REG_PF_EN, 1),
        inline(DORQ_REG_PF_DB_ENABLE, 1),
    ];
    let port = [inline(PORT_REGISTER, 0x80)];
    let ops = [
        phase(PHASE_ENGINE, &engine),
        phase(PHASE_PORT, &port),
        phase(PHASE_PF, &function),
    ]
    .concat();
    let zipped = miniz_oxide::deflate::compress_to_vec_zlib(CODE.as_bytes(), 6);
    let header =
        u32::from(INIT_ARR_ZIPPED) | INIT_ARRAY_ZIPPED_HDR_ZIPPED_SIZE.val(zipped.len() as u32);
    let overlay = FW_OVERLAY_BUF_HDR_BUF_SIZE.val(OVERLAY.len() as u32);
    let sections = [
        [0, VERSION.swap_bytes(), 0, 0].as_bytes().to_vec(),
        ops.as_bytes().to_vec(),
        [header.as_bytes(), &zipped].concat(),
        vec![MAX_INIT_MODE_OPS + MODE_BB],
        Vec::new(),
        [overlay.as_bytes(), OVERLAY.as_bytes()].concat(),
    ];
    let mut file = vec![0; 4];
    let mut offset = sections.len() * size_of::<BinBufferHdr>();
    for section in &sections {
        file.extend([offset as u32, section.len() as u32].as_bytes());
        offset += section.len();
    }
    [file, sections.concat()].concat()
}

#[test]
fn a_cut_file_is_refused() {
    let file = file();
    assert_eq!(FirmwareFile::parse(&file).unwrap().version, VERSION);
    for len in 0..file.len() {
        assert!(
            FirmwareFile::parse(&file[..len]).is_err(),
            "{len} bytes passed"
        );
    }
}
