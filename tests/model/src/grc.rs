// SPDX-License-Identifier: GPL-2.0-only

//! Storage for the chip's 32 MiB register space (GRC), which includes the storms' RAM.

use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const SIZE: u32 = 32 << 20;

/// The six processors that run the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storm {
    T,
    M,
    U,
    X,
    Y,
    P,
}

/// Each storm's RAM appears twice: in a row with the others, and in the storm's own block.
const RAM_ROW: u32 = 0x1c8_0000;
const RAM_IN_BLOCK: u32 = 0x6_0000;
const RAM_SIZE: u32 = 0x2_0000;
const STRIDE: u32 = 0x8_0000;

impl Storm {
    pub const ALL: [Self; 6] = [Self::T, Self::M, Self::U, Self::X, Self::Y, Self::P];

    /// The start of the storm's block of registers (`*SEM_REG_*`).
    pub const fn block(self) -> u32 {
        match self {
            Self::X => 0x140_0000,
            Self::Y => 0x150_0000,
            Self::P => 0x160_0000,
            Self::T => 0x170_0000,
            Self::M => 0x180_0000,
            Self::U => 0x190_0000,
        }
    }

    /// The GRC address of an offset in the storm's RAM, such as the IRO table gives.
    pub const fn ram(self, offset: u32) -> u32 {
        self.block() + RAM_IN_BLOCK + offset
    }

    /// The storm and offset that a GRC address stands for, by either of its two names.
    pub fn at(address: u32) -> Option<(Self, u32)> {
        Self::ALL.into_iter().find_map(|storm| {
            [storm.ram(0), RAM_ROW + storm as u32 * STRIDE]
                .into_iter()
                .map(|base| address.wrapping_sub(base))
                .find(|&offset| offset < RAM_SIZE)
                .map(|offset| (storm, offset))
        })
    }
}

/// Plain storage: an access here has none of the effects that the host's access has.
pub struct Grc(Vec<u8>);

impl Default for Grc {
    fn default() -> Self {
        Self(vec![0; SIZE as usize])
    }
}

impl Grc {
    fn index(address: u32) -> usize {
        match address {
            ..RAM_ROW => address as usize,
            _ => Storm::at(address).map_or(address, |(storm, offset)| storm.ram(offset)) as usize,
        }
    }

    pub fn bytes(&self, address: u32, len: usize) -> &[u8] {
        &self.0[Self::index(address)..][..len]
    }

    pub fn bytes_mut(&mut self, address: u32, len: usize) -> &mut [u8] {
        &mut self.0[Self::index(address)..][..len]
    }

    pub fn load<T: FromBytes>(&self, address: u32) -> T {
        T::read_from_bytes(self.bytes(address, size_of::<T>())).expect("the sizes are equal")
    }

    pub fn store<T: IntoBytes + Immutable + ?Sized>(&mut self, address: u32, value: &T) {
        let bytes = value.as_bytes();
        self.bytes_mut(address, bytes.len()).copy_from_slice(bytes);
    }

    pub fn get(&self, address: u32) -> u32 {
        self.load(address)
    }

    pub fn set(&mut self, address: u32, value: u32) {
        self.store(address, &value);
    }

    /// Adds to a 64-bit statistic.
    pub fn add(&mut self, address: u32, amount: u64) {
        self.store(address, &self.load::<u64>(address).wrapping_add(amount));
    }
}
