// SPDX-License-Identifier: GPL-2.0-only

//! Loading the firmware file, and the parts of it that stay in host memory.

use super::image::{Image, STORMS};
use crate::hw::{self, Hw};
use kbase::dma::Coherent;
use kernel::{device::Device, firmware, prelude::*};
use qed_hsi::reg::*;

/// The file, as `linux-firmware` names it.
pub(super) const FIRMWARE_NAME: &CStr = c"qed/qed_init_values_zipped-8.59.1.0.bin";

/// A firmware file that [`Image::parse`] accepts.
pub(crate) struct Firmware(firmware::Firmware);

impl Firmware {
    /// Loads and checks the file. A failure is logged in one line.
    pub(crate) fn request(dev: &Device) -> Result<Self> {
        let file = firmware::Firmware::request_nowarn(FIRMWARE_NAME, dev).inspect_err(|error| {
            if *error == ENOENT {
                dev_err!(dev, "firmware file {FIRMWARE_NAME} is missing\n");
            } else {
                dev_err!(
                    dev,
                    "firmware file {FIRMWARE_NAME} cannot be read: {error:?}\n"
                );
            }
        })?;
        let firmware = Self(file);
        firmware.image(dev)?;
        Ok(firmware)
    }

    pub(super) fn image(&self, dev: &Device) -> Result<Image<'_>> {
        Image::parse(self.0.data()).map_err(|error| {
            dev_err!(
                dev,
                "firmware file {FIRMWARE_NAME}: {}\n",
                format_args!("{error}")
            );
            EINVAL
        })
    }
}

/// Code that the storms fetch from the host as they run. Keep it until the function has stopped.
pub(crate) struct Overlays([Option<Coherent>; STORMS]);

impl Overlays {
    pub(super) fn new(hw: &Hw, image: &Image<'_>) -> Result<Self> {
        let mut buffers = [const { None }; STORMS];
        for (buffer, code) in buffers.iter_mut().zip(image.overlays) {
            if let Some(code) = code {
                buffer
                    .insert(hw.dma.alloc(code.len())?)
                    .write_bytes(0, code)?;
            }
        }
        Ok(Self(buffers))
    }

    /// Tells each storm where its overlay is.
    pub(super) fn announce(&self, hw: &Hw) {
        for (buffer, (_, memory, table)) in self.0.iter().zip(hw::STORMS) {
            if let Some(buffer) = buffer {
                let entry = memory + SEM_FAST_REG_INT_RAM + table.base + 8 * u32::from(hw.id.pf);
                hw.write(entry, buffer.addr().lo());
                hw.write(entry + 4, buffer.addr().hi());
            }
        }
    }
}
