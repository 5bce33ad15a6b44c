// SPDX-License-Identifier: GPL-2.0-only

//! What the MFW does on the board for a driver: the module, the flash, the LED and self-tests.

use super::{mailbox::Response, shmem::field, Mcp};
use kernel::prelude::*;
use knet::Led;
use qed_hsi::mfw::*;

/// The most data in a response.
const CHUNK: usize = size_of::<DrvUnionData>();

impl Response {
    /// Copies the data of a response whose parameter is its length.
    fn copy_to(&self, chunk: &mut [u8]) -> Result {
        let data: DrvUnionData = self.data()?;
        let given = data
            .get(..self.param as usize)
            .filter(|data| data.len() == chunk.len());
        given.map(|data| chunk.copy_from_slice(data)).ok_or(EIO)
    }
}

impl Mcp {
    /// As [`knet::Ethtool::read_module`].
    pub(crate) fn read_module(&self, address: u8, offset: u8, data: &mut [u8]) -> Result {
        let step = MAX_I2C_TRANSACTION_SIZE as usize;
        for (offset, chunk) in (u32::from(offset)..)
            .step_by(step)
            .zip(data.chunks_mut(step))
        {
            let param = DRV_MB_PARAM_TRANSCEIVER_PORT.val(self.shmem().port_index.into())
                | DRV_MB_PARAM_TRANSCEIVER_I2C_ADDRESS.val(address.into())
                | DRV_MB_PARAM_TRANSCEIVER_OFFSET.val(offset)
                | DRV_MB_PARAM_TRANSCEIVER_SIZE.val(chunk.len() as u32);
            let response = self.command(DRV_MSG_CODE_TRANSCEIVER_READ, param)?;
            match response.code {
                FW_MSG_CODE_TRANSCEIVER_DIAG_OK => response.copy_to(chunk)?,
                FW_MSG_CODE_TRANSCEIVER_NOT_PRESENT => return Err(ENODEV),
                _ => return Err(EIO),
            }
        }
        Ok(())
    }

    pub(crate) fn set_led(&self, led: Led) -> Result {
        let mode = match led {
            Led::On => DRV_MB_PARAM_SET_LED_MODE_ON,
            Led::Off => DRV_MB_PARAM_SET_LED_MODE_OFF,
            Led::Normal => DRV_MB_PARAM_SET_LED_MODE_OPER,
        };
        self.notify(DRV_MSG_CODE_SET_LED_MODE, mode)
    }

    /// The counters of the port's MAC and of its receive buffer.
    pub(crate) fn port_stats(&self) -> PortStats {
        self.hw
            .read_struct(field!(self.shmem().port, PublicPort, stats))
    }

    pub(crate) fn link_changes(&self) -> u32 {
        self.hw
            .read(field!(self.shmem().port, PublicPort, link_change_count))
    }

    /// Runs a `DRV_MB_PARAM_BIST_*_TEST`.
    pub(crate) fn run_test(&self, test: u32) -> Result {
        let Response { code, param, .. } = self.command(DRV_MSG_CODE_BIST_TEST, test)?;
        (code == FW_MSG_CODE_OK && param == DRV_MB_PARAM_BIST_RC_PASSED)
            .then_some(())
            .ok_or(EIO)
    }

    /// Shows what the MFW says of each image in its flash, and returns their number.
    pub(super) fn flash_images(&self, mut visit: impl FnMut(Response) -> Result) -> Result<u32> {
        let images = self.command(
            DRV_MSG_CODE_BIST_TEST,
            DRV_MB_PARAM_BIST_NVM_TEST_NUM_IMAGES,
        )?;
        let count = if images.code == FW_MSG_CODE_OK {
            images.param
        } else {
            0
        };
        for index in 0..count.min(DRV_MB_PARAM_BIST_TEST_IMAGE_INDEX.mask) {
            let image = DRV_MB_PARAM_BIST_TEST_IMAGE_INDEX.val(index);
            visit(self.command(
                DRV_MSG_CODE_BIST_TEST,
                DRV_MB_PARAM_BIST_NVM_TEST_IMAGE_BY_INDEX | image,
            )?)?;
        }
        Ok(count)
    }

    /// Checks the CRC of each image in flash.
    pub(crate) fn check_flash(&self) -> Result {
        let count = self.flash_images(|response| {
            let image: BistNvmImageAtt = response.data()?;
            match (response.code, image.return_code, image.image_type) {
                // A crash dump is written without a CRC.
                (FW_MSG_CODE_OK, 1, NVM_TYPE_MDUMP) => Ok(()),
                (FW_MSG_CODE_OK, 1, _) => self.check_image(image.nvm_start_addr, image.len),
                _ => Err(EIO),
            }
        })?;
        (count > 0).then_some(()).ok_or(EOPNOTSUPP)
    }

    /// An image is dwords, the last of which is the CRC of the others' big-endian form.
    fn check_image(&self, start: u32, len: u32) -> Result {
        let end = start
            .checked_add(len)
            .filter(|&end| end <= 1 << 24 && len % 4 == 0)
            .ok_or(EIO)?;
        let (mut crc, mut last) = (u32::MAX, None);
        for address in (start..end).step_by(CHUNK) {
            let (mut buffer, len) = ([0; CHUNK], end.saturating_sub(address).min(CHUNK as u32));
            let chunk = buffer.get_mut(..len as usize).ok_or(EINVAL)?;
            let param = DRV_MB_PARAM_NVM_OFFSET.val(address) | DRV_MB_PARAM_NVM_LEN.val(len);
            let response = self.command(DRV_MSG_CODE_NVM_READ_NVRAM, param)?;
            if response.code != FW_MSG_CODE_NVM_OK {
                return Err(EIO);
            }
            response.copy_to(chunk)?;
            for dword in chunk.chunks_exact(4) {
                let dword = u32::read_from_bytes(dword)
                    .map_err(|_| EINVAL)?
                    .to_be_bytes();
                if let Some(earlier) = last.replace(dword) {
                    crc = knet::crc32(crc, &earlier);
                }
            }
        }
        (last.map(u32::from_le_bytes) == Some(!crc))
            .then_some(())
            .ok_or(EIO)
    }
}
