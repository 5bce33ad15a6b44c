// SPDX-License-Identifier: GPL-2.0-only

//! Commands to the management firmware, one at a time.

use kernel::{prelude::*, time::Delta};
use qed_hsi::{mfw::*, reg};
use zerocopy::Immutable;

use super::{shmem::field, Mcp};

const TIMEOUT: Delta = Delta::from_secs(8);
/// The firmware holds these requests back while another function loads or unloads.
const HANDSHAKE_TIMEOUT: Delta = Delta::from_secs(30);

/// The data that goes with a command or a response, in the CPU's byte order.
type Words = [u32; size_of::<DrvUnionData>() / 4];

pub(super) struct Response {
    pub(super) code: u32,
    pub(super) param: u32,
    words: Words,
}

impl Response {
    pub(super) fn data<T: FromBytes>(&self) -> Result<T> {
        let (data, _) = T::read_from_prefix(self.words.as_bytes()).map_err(|_| EINVAL)?;
        Ok(data)
    }
}

impl Mcp {
    /// Halts the device if it is gone, or if its firmware has restarted and so forgotten us.
    pub(crate) fn check_alive(&self) -> Result {
        let hw = &self.hw;
        match hw.read(reg::MISCS_REG_GENERIC_POR_0) {
            count if count == self.boot_count => hw.check_running(),
            u32::MAX => Err(hw.halt(fmt!("the adapter does not answer register reads"))),
            _ => Err(hw.halt(fmt!("the management firmware has restarted"))),
        }
    }

    /// Sends a command whose response does not matter. Old firmware may not know it.
    pub(super) fn notify(&self, code: u32, param: u32) -> Result {
        self.command(code, param).map(drop)
    }

    pub(super) fn command(&self, code: u32, param: u32) -> Result<Response> {
        self.exchange(code, param, &())
    }

    /// Sends a command with data. The mailbox has no interrupt; a timeout halts the device.
    pub(super) fn exchange<T>(&self, code: u32, param: u32, data: &T) -> Result<Response>
    where
        T: IntoBytes + Immutable,
    {
        let (hw, mailbox) = (&self.hw, self.shmem.mailbox);
        let mut words = Words::default();
        data.write_to_prefix(words.as_mut_bytes())
            .map_err(|_| EINVAL)?;

        let mut sequence = self.sequence.lock();
        self.check_alive()?;
        *sequence = sequence.wrapping_add(1);
        let number = u32::from(*sequence);

        let data_addr = field!(mailbox, PublicDrvMb, union_data);
        hw.write_struct(data_addr, &words.map(u32::to_le));
        hw.write(field!(mailbox, PublicDrvMb, drv_mb_param), param);
        hw.write(field!(mailbox, PublicDrvMb, drv_mb_header), code | number);

        let timeout = match code {
            DRV_MSG_CODE_LOAD_REQ | DRV_MSG_CODE_UNLOAD_REQ => HANDSHAKE_TIMEOUT,
            _ => TIMEOUT,
        };
        let mut header = 0;
        let answered = || {
            header = hw.read(field!(mailbox, PublicDrvMb, fw_mb_header));
            FW_MSG_SEQ_NUMBER.get(header) == number
        };
        hw.poll(timeout, answered).map_err(|_| {
            let command = DRV_MSG_CODE.get(code);
            hw.halt(fmt!(
                "the management firmware does not answer command {command:#06x}"
            ))
        })?;

        let response = Response {
            code: FW_MSG_CODE.val(FW_MSG_CODE.get(header)),
            param: hw.read(field!(mailbox, PublicDrvMb, fw_mb_param)),
            words: hw.read_struct::<Words>(data_addr).map(u32::from_le),
        };
        hw.check_running()?;
        Ok(response)
    }
}
