// SPDX-License-Identifier: GPL-2.0-only

//! The part of guest memory that the function may reach, by bus address.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{fence, Ordering};
use std::sync::Arc;

use vm_memory::{FileOffset, MmapRegion, VolatileMemory, VolatileSlice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub read: bool,
    pub write: bool,
}

impl Rights {
    pub const READ: Self = Self::new(true, false);
    pub const WRITE: Self = Self::new(false, true);
    pub const ALL: Self = Self::new(true, true);

    pub const fn new(read: bool, write: bool) -> Self {
        Self { read, write }
    }

    fn cover(self, needed: Self) -> bool {
        (self.read || !needed.read) && (self.write || !needed.write)
    }
}

/// Why an access failed, with the first address at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Unmapped(u64),
    Denied(u64),
}

#[derive(Clone)]
struct Map {
    ram: Arc<MmapRegion>,
    offset: u64,
    len: u64,
    rights: Rights,
}

#[derive(Default)]
pub struct Memory {
    maps: BTreeMap<u64, Map>,
    /// Behind an IOMMU every page is a map with a descriptor of its own for the same file.
    /// Each file is therefore mapped once, whole, and found again by device and inode.
    files: HashMap<(u64, u64), Arc<MmapRegion>>,
}

impl Memory {
    pub fn map_file(
        &mut self,
        address: u64,
        len: u64,
        rights: Rights,
        file: File,
        offset: u64,
    ) -> io::Result<()> {
        let metadata = file.metadata()?;
        let id = (metadata.dev(), metadata.ino());
        let ram = match self.files.get(&id) {
            Some(ram) => ram.clone(),
            None => {
                let whole =
                    MmapRegion::from_file(FileOffset::new(file, 0), metadata.len() as usize);
                let ram = Arc::new(whole.map_err(io::Error::other)?);
                self.files.insert(id, ram.clone());
                ram
            }
        };
        self.map(address, len, rights, ram, offset);
        Ok(())
    }

    pub fn map(
        &mut self,
        address: u64,
        len: u64,
        rights: Rights,
        ram: Arc<MmapRegion>,
        offset: u64,
    ) {
        self.unmap(address, len);
        self.maps.insert(
            address,
            Map {
                ram,
                offset,
                len,
                rights,
            },
        );
    }

    /// Removes a range, which may span several maps and cut into the outer ones.
    pub fn unmap(&mut self, address: u64, len: u64) {
        let end = address.saturating_add(len);
        self.split_at(address);
        self.split_at(end);
        while let Some((&start, _)) = self.maps.range(address..end).next() {
            self.maps.remove(&start);
        }
    }

    fn split_at(&mut self, address: u64) {
        let Some((&start, map)) = self.maps.range_mut(..address).next_back() else {
            return;
        };
        let head = address - start;
        if head < map.len {
            let tail = Map {
                offset: map.offset + head,
                len: map.len - head,
                ..map.clone()
            };
            map.len = head;
            self.maps.insert(address, tail);
        }
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.each_piece(address, bytes.len(), Rights::READ, |done, piece| {
            piece.copy_to(&mut bytes[done..]);
        })?;
        fence(Ordering::Acquire);
        Ok(())
    }

    /// The guest sees writes in the order of the calls, and an aligned write of 2, 4 or 8
    /// bytes all at once.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        // The copy is only as wide as the alignment of both sides allows.
        #[repr(align(8))]
        struct Word([u8; 8]);
        let mut word = Word([0; 8]);
        let bytes = match word.0.get_mut(..bytes.len()) {
            Some(aligned) => {
                aligned.copy_from_slice(bytes);
                &*aligned
            }
            None => bytes,
        };
        fence(Ordering::Release);
        self.each_piece(address, bytes.len(), Rights::WRITE, |done, piece| {
            piece.copy_from(&bytes[done..]);
        })
    }

    pub fn check(&self, address: u64, len: usize, needed: Rights) -> Result<(), Fault> {
        self.each_piece(address, len, needed, |_, _| {})
    }

    fn each_piece(
        &self,
        address: u64,
        len: usize,
        needed: Rights,
        mut visit: impl FnMut(usize, VolatileSlice<'_>),
    ) -> Result<(), Fault> {
        let mut done = 0;
        while done < len {
            let at = address.wrapping_add(done as u64);
            let (start, map) = (self.maps.range(..=at).next_back())
                .filter(|(&start, map)| at - start < map.len)
                .ok_or(Fault::Unmapped(at))?;
            if !map.rights.cover(needed) {
                return Err(Fault::Denied(at));
            }
            let within = at - start;
            let count = (len - done).min((map.len - within) as usize);
            let piece = map.ram.get_slice((map.offset + within) as usize, count);
            visit(done, piece.map_err(|_| Fault::Unmapped(at))?);
            done += count;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three_pages() -> Memory {
        let mut memory = Memory::default();
        let ram = Arc::new(MmapRegion::new(0x3000).unwrap());
        memory.map(0x1000, 0x2000, Rights::ALL, ram.clone(), 0x1000);
        memory.map(0x3000, 0x1000, Rights::ALL, ram, 0);
        memory
    }

    #[test]
    fn an_access_may_cross_maps() {
        let memory = three_pages();
        memory.write(0x2ffa, b"hello, world").unwrap();
        let mut tail = [0; 6];
        memory.read(0x3000, &mut tail).unwrap();
        assert_eq!(&tail, b" world");
        assert_eq!(memory.write(0x3fff, b"ab"), Err(Fault::Unmapped(0x4000)));
    }

    #[test]
    fn unmapping_part_of_a_map_keeps_the_rest() {
        let mut memory = three_pages();
        memory.write(0x2800, b"x").unwrap();
        memory.unmap(0x1800, 0x1000);
        let mut byte = [0];
        assert_eq!(memory.read(0x17ff, &mut byte), Ok(()));
        assert_eq!(memory.read(0x27ff, &mut byte), Err(Fault::Unmapped(0x27ff)));
        memory.read(0x2800, &mut byte).unwrap();
        assert_eq!(&byte, b"x");
    }
}
