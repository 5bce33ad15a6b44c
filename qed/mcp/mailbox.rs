// SPDX-License-Identifier: GPL-2.0-only

//! Commands to the MFW, one at a time.

use super::{
    shmem::{field, Shmem},
    Mcp,
};
use crate::health::Entry;
use kernel::{prelude::*, time::Delta};
use qed_hsi::{mfw::*, reg};
use zerocopy::Immutable;

const TIMEOUT: Delta = Delta::from_secs(8);
/// The MFW holds these requests back while another function loads or unloads.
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
    /// Halts the device if it is gone, and follows a restart of its MFW.
    pub(crate) fn check_alive(&self) -> Result {
        match self.has_restarted()? {
            true => self.follow_restart(&mut self.sequence.lock()),
            false => Ok(()),
        }
    }

    fn has_restarted(&self) -> Result<bool> {
        let hw = &self.hw;
        match hw.read(reg::MISCS_REG_GENERIC_POR_0) {
            u32::MAX => Err(hw.halt(fmt!("the adapter does not answer register reads"))),
            count => hw
                .check_running()
                .map(|()| count != self.shmem().boot_count),
        }
    }

    /// The MFW remembers the drivers through a restart, but may move its shared memory.
    fn follow_restart(&self, sequence: &mut u16) -> Result {
        let hw = &self.hw;
        if self.has_restarted()? {
            let shmem = Shmem::find(hw, TIMEOUT).map_err(|_| {
                hw.halt(fmt!(
                    "the management firmware does not come back from a restart"
                ))
            })?;
            *sequence = shmem.sequence(hw);
            *self.shmem.lock() = shmem;
            dev_warn!(hw.dev(), "the management firmware has restarted\n");
        }
        Ok(())
    }

    /// Sends a command whose response does not matter. An old MFW may not know it.
    pub(super) fn notify(&self, code: u32, param: u32) -> Result {
        self.command(code, param).map(drop)
    }

    pub(super) fn command(&self, code: u32, param: u32) -> Result<Response> {
        self.exchange(code, param, &())
    }

    /// Sends a command with data. The mailbox has no interrupt; a timeout halts the device.
    pub(super) fn exchange<T: IntoBytes + Immutable>(
        &self,
        code: u32,
        param: u32,
        data: &T,
    ) -> Result<Response> {
        let (hw, command) = (&self.hw, DRV_MSG_CODE.get(code));
        let mut words = Words::default();
        data.write_to_prefix(words.as_mut_bytes())
            .map_err(|_| EINVAL)?;

        let mut sequence = self.sequence.lock();
        let ticket = hw.health.journal.add(Entry::Mailbox(command, param));
        let mut attempt = || self.attempt(&mut sequence, code, param, &words);
        // A restart loses the command that is in the mailbox.
        let response = attempt().transpose().or_else(|| attempt().transpose());
        let Some(Ok(response)) = response else {
            return Err(hw.halt(fmt!(
                "the management firmware does not answer command {command:#06x}"
            )));
        };
        let (answer, value) = (FW_MSG_CODE.get(response.code), response.param);
        hw.health.journal.answer(ticket, (answer, value));
        kbase::debug!(
            Mailbox,
            hw.dev(),
            "command {command:#06x}({param:#x}): {answer:#06x}({value:#x})"
        );
        Ok(response)
    }

    /// Gives `None` if the MFW has restarted instead of answering.
    fn attempt(
        &self,
        sequence: &mut u16,
        code: u32,
        param: u32,
        words: &Words,
    ) -> Result<Option<Response>> {
        self.follow_restart(sequence)?;
        *sequence = sequence.wrapping_add(1);
        let (hw, mailbox, number) = (&self.hw, self.shmem().mailbox, u32::from(*sequence));

        let data_addr = field!(mailbox, PublicDrvMb, union_data);
        hw.write_struct(data_addr, &words.map(u32::to_le));
        hw.write(field!(mailbox, PublicDrvMb, drv_mb_param), param);
        hw.write(field!(mailbox, PublicDrvMb, drv_mb_header), code | number);

        let timeout = match code {
            DRV_MSG_CODE_LOAD_REQ | DRV_MSG_CODE_UNLOAD_REQ => HANDSHAKE_TIMEOUT,
            _ => TIMEOUT,
        };
        let mut header = None;
        hw.poll(timeout, || {
            let latest = hw.read(field!(mailbox, PublicDrvMb, fw_mb_header));
            header = (FW_MSG_SEQ_NUMBER.get(latest) == number).then_some(latest);
            header.is_some() || self.has_restarted() != Ok(false)
        })?;

        let response = header.map(|header| Response {
            code: FW_MSG_CODE.val(FW_MSG_CODE.get(header)),
            param: hw.read(field!(mailbox, PublicDrvMb, fw_mb_param)),
            words: hw.read_struct::<Words>(data_addr).map(u32::from_le),
        });
        hw.check_running().map(|()| response)
    }
}
