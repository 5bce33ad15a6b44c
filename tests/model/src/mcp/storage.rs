// SPDX-License-Identifier: GPL-2.0-only

//! What the MFW reads for a driver: the images in its flash, and the module's EEPROM.

use qed_hsi::mfw::*;
use zerocopy::IntoBytes;

use crate::chip::Chip;

pub const IMAGES: u32 = 3;
const IMAGE_BYTES: u32 = 256;
const IMAGE_SPACING: u32 = 1 << 16;

pub fn describe_image(index: u32) -> BistNvmImageAtt {
    BistNvmImageAtt {
        return_code: 1,
        image_type: index + 1,
        nvm_start_addr: index * IMAGE_SPACING,
        len: IMAGE_BYTES,
    }
}

/// Any dwords, and then the CRC of their big-endian form.
fn image(chip: &Chip, index: u32) -> Vec<u8> {
    let mut dwords: Vec<u32> = (1..IMAGE_BYTES / 4)
        .map(|at| (at + index).wrapping_mul(0x9e37_79b9))
        .collect();
    let big_endian: Vec<u32> = dwords.iter().map(|dword| dword.to_be()).collect();
    dwords.push(crc32fast::hash(big_endian.as_bytes()).swap_bytes());
    dwords[9] ^= u32::from(chip.settings.flash_corrupt && index == IMAGES - 1);
    dwords.as_bytes().to_vec()
}

/// Puts the part of `bytes` into the mailbox, if there is such a part.
fn give(mailbox: &mut PublicDrvMb, bytes: &[u8], offset: u32, len: u32) -> Option<()> {
    let part = bytes.get(offset as usize..(offset + len) as usize)?;
    mailbox
        .union_data
        .get_mut(..part.len())?
        .copy_from_slice(part);
    mailbox.fw_mb_param = len;
    Some(())
}

pub fn read_flash(chip: &Chip, mailbox: &mut PublicDrvMb) -> u32 {
    let [address, len] = [DRV_MB_PARAM_NVM_OFFSET, DRV_MB_PARAM_NVM_LEN]
        .map(|field| field.get(mailbox.drv_mb_param));
    let image = image(chip, address / IMAGE_SPACING);
    give(mailbox, &image, address % IMAGE_SPACING, len)
        .map_or(FW_MSG_CODE_UNSUPPORTED, |()| FW_MSG_CODE_NVM_OK)
}

/// The two pages of an SFP28 module with diagnostics, as in SFF-8472.
fn module_page(i2c_address: u32) -> Option<[u8; 256]> {
    let fields: &[(usize, &[u8])] = match i2c_address {
        0xa0 => &[
            (0, &[0x03, 0x04, 0x07]),
            (20, b"QED MODEL       "),
            (40, b"SFP28-MODEL     "),
            (92, &[0x68, 0x00, 0x08]),
        ],
        // It is at 36.5 degrees Celsius.
        0xa2 => &[(96, &[36, 128])],
        _ => return None,
    };
    let mut page = [0; 256];
    for &(offset, bytes) in fields {
        page[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    Some(page)
}

pub fn read_module(chip: &Chip, mailbox: &mut PublicDrvMb) -> u32 {
    let [port, address, offset, len] = [
        DRV_MB_PARAM_TRANSCEIVER_PORT,
        DRV_MB_PARAM_TRANSCEIVER_I2C_ADDRESS,
        DRV_MB_PARAM_TRANSCEIVER_OFFSET,
        DRV_MB_PARAM_TRANSCEIVER_SIZE,
    ]
    .map(|field| field.get(mailbox.drv_mb_param));
    let board = chip.settings.board;
    if chip.settings.module_absent || port != board.function % board.ports {
        return FW_MSG_CODE_TRANSCEIVER_NOT_PRESENT;
    }
    let page = module_page(address).filter(|_| len <= MAX_I2C_TRANSACTION_SIZE);
    (page.and_then(|page| give(mailbox, &page, offset, len)))
        .map_or(FW_MSG_CODE_UNSUPPORTED, |()| {
            FW_MSG_CODE_TRANSCEIVER_DIAG_OK
        })
}
