// SPDX-License-Identifier: GPL-2.0-only

//! Presents the function to QEMU over vfio-user.

use std::fs::File;
use std::io;
use std::path::Path;

use vfio_bindings::bindings::vfio::*;
use vfio_user::{DmaMapFlags, DmaUnmapFlags, Error, IrqInfo, Server, ServerBackend, ServerRegion};

use super::Shared;
use crate::board::Board;
use crate::function::Function;
use crate::memory::Rights;
use crate::pci::{CONFIG_SIZE, DOORBELL_BAR_SIZE, MSIX_BAR_SIZE, VECTORS};

const REGISTERS: u32 = VFIO_PCI_BAR0_REGION_INDEX;
const DOORBELLS: u32 = VFIO_PCI_BAR2_REGION_INDEX;
const MSIX: u32 = VFIO_PCI_BAR4_REGION_INDEX;
const CONFIG: u32 = VFIO_PCI_CONFIG_REGION_INDEX;

pub struct Socket(Server);

fn region(board: Board, index: u32) -> ServerRegion {
    let size = match index {
        REGISTERS => board.register_bar_size().into(),
        DOORBELLS => DOORBELL_BAR_SIZE,
        MSIX => MSIX_BAR_SIZE,
        CONFIG => CONFIG_SIZE as u64,
        _ => 0,
    };
    let flags = if size == 0 {
        0
    } else {
        VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE
    };
    let argsz = size_of::<vfio_region_info>() as u32;
    let region_info = vfio_region_info {
        argsz,
        flags,
        index,
        size,
        ..Default::default()
    };
    ServerRegion {
        region_info,
        sparse_areas: Vec::new(),
        mmap_fd: None,
    }
}

fn interrupt(index: u32) -> IrqInfo {
    let count = if index == VFIO_PCI_MSIX_IRQ_INDEX {
        VECTORS
    } else {
        0
    };
    IrqInfo {
        index,
        flags: VFIO_IRQ_INFO_EVENTFD,
        count,
    }
}

impl Socket {
    pub fn listen(path: &Path, board: Board) -> Result<Self, Error> {
        let interrupts = (0..VFIO_PCI_NUM_IRQS).map(interrupt).collect();
        let regions = (0..VFIO_PCI_NUM_REGIONS)
            .map(|index| region(board, index))
            .collect();
        Server::new(path, true, interrupts, regions).map(Self)
    }

    /// Serves one connection, until QEMU goes away.
    pub fn serve(&self, shared: &Shared) -> Result<(), Error> {
        match self.0.run(&mut Backend(shared)) {
            // QEMU may exit with a message or a reply still on its way.
            Err(Error::ReceiveWithFd(_) | Error::StreamWrite(_)) => Ok(()),
            other => other,
        }
    }
}

/// An access never fails: QEMU would take the answer to a posted write for a protocol error.
struct Backend<'a>(&'a Shared);

impl ServerBackend for Backend<'_> {
    fn region_read(&mut self, region: u32, offset: u64, data: &mut [u8]) -> io::Result<()> {
        self.0.for_guest(|adapter| match region {
            _ if adapter.first.unplugged => data.fill(u8::MAX),
            REGISTERS => adapter.register_bar_read(offset as u32, data),
            CONFIG => adapter.first.config_read(offset as usize, data),
            _ => data.fill(0),
        });
        Ok(())
    }

    fn region_write(&mut self, region: u32, offset: u64, data: &[u8]) -> io::Result<()> {
        self.0.for_guest(|adapter| match region {
            _ if adapter.first.unplugged => {}
            REGISTERS => adapter.register_bar_write(offset as u32, data),
            DOORBELLS => adapter.doorbell_bar_write(offset as u32, data),
            CONFIG => adapter
                .engines()
                .for_each(|engine| engine.config_write(offset as usize, data)),
            _ => {}
        });
        Ok(())
    }

    fn dma_map(
        &mut self,
        flags: DmaMapFlags,
        offset: u64,
        address: u64,
        size: u64,
        file: Option<File>,
    ) -> io::Result<()> {
        // ROMs and other devices' BARs come without a file, and are no place for DMA.
        let Some(file) = file else {
            return Ok(());
        };
        let rights = Rights::new(
            flags.contains(DmaMapFlags::READ),
            flags.contains(DmaMapFlags::WRITE),
        );
        self.0.for_guest(|adapter| {
            adapter.engines().try_for_each(|engine| {
                engine
                    .chip
                    .memory
                    .map_file(address, size, rights, file.try_clone()?, offset)
            })
        })
    }

    fn dma_unmap(&mut self, flags: DmaUnmapFlags, address: u64, size: u64) -> io::Result<()> {
        let (address, size) = if flags.contains(DmaUnmapFlags::UNMAP_ALL) {
            (0, u64::MAX)
        } else {
            (address, size)
        };
        self.0.for_guest(|adapter| {
            adapter
                .engines()
                .for_each(|engine| engine.chip.memory.unmap(address, size))
        });
        Ok(())
    }

    fn reset(&mut self) -> io::Result<()> {
        self.0
            .for_guest(|adapter| adapter.engines().for_each(Function::reset));
        Ok(())
    }

    fn set_irqs(
        &mut self,
        index: u32,
        flags: u32,
        start: u32,
        count: u32,
        files: Vec<File>,
    ) -> io::Result<()> {
        if index == VFIO_PCI_MSIX_IRQ_INDEX && flags & VFIO_IRQ_SET_ACTION_TRIGGER != 0 {
            let vectors = if count == 0 {
                0..VECTORS
            } else {
                start..start.saturating_add(count).min(VECTORS)
            };
            let mut files = files.into_iter();
            self.0.for_guest(|adapter| {
                vectors.for_each(|vector| adapter.connect_vector(vector, files.next()))
            });
        }
        Ok(())
    }
}
