// SPDX-License-Identifier: GPL-2.0-only

//! Which card the model is, and which of its functions.

use std::ops::Range;

use crate::mcp::MfwRelease;
use crate::pci::REGISTER_BAR_SIZE;
use crate::resources::{Grant, Resource};
use crate::settings::Load;
use qed_hsi::common::*;
use qed_hsi::init::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    /// The QL41000: one engine.
    #[default]
    Ah,
    /// The 57980S and QL45000: two engines, which take the functions in turn.
    Bb,
}

/// How the flash has the function share its port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Plain,
    /// By MAC address.
    Npar,
    /// By an outer tag, which the switch adds and strips: plain switch-dependent mode, and two
    /// blade makers' kinds of it.
    Vlan,
    Ufp,
    Bd,
    /// The model shows this one, but cannot run it.
    Storage,
    /// The function has both engines of the chip. The second shows itself as the next function.
    TwoEngines,
}

impl Mode {
    pub fn is_tagged(self) -> bool {
        matches!(self, Self::Vlan | Self::Ufp | Self::Bd)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Board {
    pub family: Family,
    pub ports: u32,
    /// The function's number on the chip.
    pub function: u32,
    pub mode: Mode,
    /// The size of its MSI-X table.
    pub vectors: u32,
    /// How many virtual functions it offers.
    pub vfs: u32,
    /// How many functions the chip shows at least.
    pub functions: u32,
    /// The functions divide the chip equally, instead of each having a small share.
    pub has_equal_shares: bool,
    /// Another function has the first small share.
    pub second_share: bool,
    /// Shares that are neither, by [`Resource`].
    pub grants: [Grant; Resource::ALL.len()],
    pub mfw: MfwRelease,
    /// Whether the function can be reset through PCI.
    pub has_flr: bool,
}

impl Default for Board {
    fn default() -> Self {
        Self {
            family: Family::default(),
            ports: 1,
            function: 0,
            mode: Mode::default(),
            vectors: Resource::StatusBlock.count(),
            vfs: 0,
            functions: 1,
            has_equal_shares: false,
            second_share: false,
            grants: [Grant::Usual; Resource::ALL.len()],
            mfw: MfwRelease::NEW,
            has_flr: true,
        }
    }
}

impl Board {
    pub fn device_id(self) -> u32 {
        match self.family {
            Family::Ah => 0x8070,
            Family::Bb if self.mode == Mode::TwoEngines => 0x1644,
            Family::Bb => 0x1656,
        }
    }

    /// How many engines share the function's BARs and vectors.
    pub fn own_engines(self) -> u32 {
        1 + u32::from(self.mode == Mode::TwoEngines)
    }

    pub fn is_second_engine(self) -> bool {
        self.mode == Mode::TwoEngines && self.engine() == 1
    }

    pub fn register_bar_size(self) -> u32 {
        REGISTER_BAR_SIZE as u32 * self.own_engines()
    }

    fn engines(self) -> u32 {
        match self.family {
            Family::Ah => 1,
            Family::Bb => 2,
        }
    }

    pub fn engine(self) -> u32 {
        self.function % self.engines()
    }

    /// The function's number on its engine.
    pub fn pf(self) -> u32 {
        self.function / self.engines()
    }

    pub fn ports_in_engine(self) -> u32 {
        self.ports.div_ceil(self.engines())
    }

    pub fn port_in_engine(self) -> u32 {
        self.pf() % self.ports_in_engine()
    }

    /// How much of the chip is left to load, while function `other` runs.
    pub fn load_beside(self, function: u32) -> Load {
        let other = Self { function, ..self };
        if other.engine() != self.engine() {
            Load::Engine
        } else if other.port_in_engine() != self.port_in_engine() {
            Load::Port
        } else {
            Load::Function
        }
    }

    /// The engine's numbers of the virtual functions. Like any small share, they do not start at zero.
    pub fn virtual_functions(self) -> Range<u32> {
        let first = match self.has_equal_shares {
            true => self.pf() * self.vfs,
            false => 24,
        };
        first..first + self.vfs
    }

    /// On the bus, all of the chip's virtual functions follow its physical ones.
    pub fn first_vf_offset(self) -> u32 {
        let on_chip = self.engine() * MAX_NUM_VFS_BB + self.virtual_functions().start;
        MAX_NUM_PFS_K2 + on_chip - self.function
    }

    /// Each port has as many functions, and the last round of them includes ours.
    pub fn visible_functions(self) -> u32 {
        (self.functions.max(self.function + 1)).next_multiple_of(self.ports)
    }

    pub fn functions_in_engine(self) -> u32 {
        (self.visible_functions() - self.engine()).div_ceil(self.engines())
    }

    /// What the function reads about itself at `PXP_PF_ME_CONCRETE_ADDR`.
    pub fn concrete_id(self) -> u32 {
        let id = PXP_CONCRETE_FID_PFID.val(self.pf() as u16)
            | PXP_CONCRETE_FID_PORT.val(self.port_in_engine() as u16)
            | PXP_CONCRETE_FID_PATH.val(self.engine() as u16);
        (self.function << 16) | u32::from(id)
    }

    /// The modes that the firmware file's conditions ask about, one bit each.
    pub fn init_modes(self) -> u32 {
        let family = match self.family {
            Family::Ah => MODE_K2,
            Family::Bb => MODE_BB,
        };
        let ports = u32::from(MODE_PORTS_PER_ENG_1) + self.ports_in_engine().ilog2();
        let sorting = if self.mode.is_tagged() {
            MODE_MF_SD
        } else {
            MODE_MF_SI
        };
        let paired = u32::from(self.mode == Mode::TwoEngines) << MODE_100G;
        (1 << family) | (1 << MODE_ASIC) | (1 << sorting) | (1 << ports) | paired
    }
}
