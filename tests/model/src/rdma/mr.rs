// SPDX-License-Identifier: GPL-2.0-only

//! Memory regions: keys, rights, bounds and PBLs. A key is a TID (task id), which names the
//! region's context, and a tag of eight bits.

use std::collections::BTreeMap;

use qed_hsi::rdma::*;

use crate::chip::{Chip, PAGE_SIZE};
use crate::firmware::Ramrod;
use crate::memory::Rights;
use crate::require;
use crate::violation::{Aborted, Result};

/// With this key, the addresses of a privileged queue are bus addresses.
const RESERVED_KEY: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    LocalRead,
    LocalWrite,
    RemoteRead,
    RemoteWrite,
    Atomic,
}

/// A set of [`Access`]es.
#[derive(Clone, Copy, Debug)]
pub struct Allowed(u8);

impl Allowed {
    pub fn new(accesses: impl IntoIterator<Item = (Access, bool)>) -> Self {
        let bits = accesses.into_iter();
        Self(bits.fold(0, |set, (access, on)| set | (u8::from(on) << access as u8)))
    }

    pub fn contains(self, access: Access) -> bool {
        self.0 & (1 << access as u8) != 0
    }
}

/// On whose behalf memory is used.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    pub pd: u16,
    /// May use the reserved key and fast registration.
    pub privileged: bool,
}

/// A scatter/gather element (SGE): a range of memory under a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sge {
    pub address: u64,
    pub length: u32,
    pub key: u32,
}

/// Why a key was refused. iWARP tells the peer; RoCE has one code for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denied {
    Key,
    Domain,
    Rights,
    Bounds,
}

/// The outer result fails if the driver is at fault, the inner one if the key's user is.
pub type Checked<T = ()> = Result<std::result::Result<T, Denied>>;

/// What a valid key stands for.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub allowed: Allowed,
    pub start: u64,
    pub length: u64,
    pub page_size: u64,
    pub pbl: u64,
}

/// What a memory window opens: a part of the region whose key is `parent`.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub allowed: Allowed,
    pub start: u64,
    pub length: u64,
    pub parent: u32,
}

#[derive(Clone, Copy)]
enum Kind {
    Registered(Mapping),
    /// Addresses are bus addresses.
    Dma(Allowed),
    /// Empty until a WQE fills it.
    Fast(Option<Mapping>),
    /// Likewise. No driver is known to bind one, so this follows the verbs specification.
    Window(Option<Window>),
}

struct Region {
    kind: Kind,
    tag: u8,
    pd: u16,
    is_bindable: bool,
    /// The entries in each leaf table, if the PBL has two levels.
    leaf_entries: Option<u64>,
    /// The declared size of each table of the PBL, in bytes.
    table_size: u64,
}

impl Region {
    /// The bus address of `address`, and how many bytes follow it in the same page.
    fn locate(&self, chip: &Chip, address: u64) -> Result<(u64, u64)> {
        let (Kind::Registered(mapping) | Kind::Fast(Some(mapping))) = self.kind else {
            return Ok((address, u64::MAX));
        };
        let offset = address - mapping.start + mapping.start % mapping.page_size;
        let (page, within) = (offset / mapping.page_size, offset % mapping.page_size);
        let entry = |table: u64, index: u64| chip.read::<u64>(table.wrapping_add(index * 8));
        let base = match self.leaf_entries {
            Some(entries) => entry(entry(mapping.pbl, page / entries)?, page % entries)?,
            None => entry(mapping.pbl, page)?,
        };
        Ok((base.wrapping_add(within), mapping.page_size - within))
    }

    /// The firmware may mask the low bits of a table's address, and read all of the table.
    fn check_table(&self, chip: &Chip, address: u64) -> Result {
        let size = self.table_size;
        require!(
            chip,
            address % size == 0,
            "mr-layout",
            "a PBL of {size} bytes is at {address:#x}"
        );
        chip.check_mapped(address, size as usize, Rights::READ)
    }

    /// Checks the pages at both ends of a registered region.
    fn check_mapped(&self, chip: &Chip) -> Result {
        match self.kind {
            Kind::Registered(mapping) if mapping.length > 0 => {
                self.check_table(chip, mapping.pbl)?;
                for address in [mapping.start, mapping.start + (mapping.length - 1)] {
                    chip.check_mapped(self.locate(chip, address)?.0, 1, Rights::READ)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct Regions(BTreeMap<u32, Region>);

impl Regions {
    pub fn register(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RdmaRegisterTidRamrodData = chip.read(ramrod.data)?;
        let tid = data.itid.get();
        require!(
            chip,
            (1..RDMA_MAX_TIDS).contains(&tid) && !self.0.contains_key(&tid),
            "mr-state",
            "TID {tid} is reserved, out of range or registered already"
        );
        chip.task_context(tid)?;
        let leaf_size =
            PAGE_SIZE << RDMA_REGISTER_TID_RAMROD_DATA_PBL_PAGE_SIZE_LOG.get(data.flags1);
        let two_level = RDMA_REGISTER_TID_RAMROD_DATA_TWO_LEVEL_PBL.is_set(data.flags);
        let region = Region {
            kind: kind_of(chip, &data)?,
            tag: data.key,
            pd: data.pd.get(),
            is_bindable: RDMA_REGISTER_TID_RAMROD_DATA_ENABLE_MW_BIND.is_set(data.flags),
            leaf_entries: two_level.then_some(leaf_size / 8),
            table_size: leaf_size,
        };
        require!(
            chip,
            !(two_level && matches!(region.kind, Kind::Fast(_))),
            "mr-layout",
            "TID {tid}: no driver has made a fast registration with two levels work"
        );
        region.check_mapped(chip)?;
        if let Kind::Registered(mapping) = region.kind {
            chip.count_many("mr-two-level", two_level.into());
            chip.count_many("mr-large-page", (mapping.page_size > PAGE_SIZE).into());
        }
        self.0.insert(tid, region);
        Ok(())
    }

    pub fn deregister(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RdmaDeregisterTidRamrodData = chip.read(ramrod.data)?;
        let tid = data.itid.get();
        match self.0.remove(&tid) {
            Some(region) => {
                if region.is_bindable {
                    self.unbind_from(tid);
                }
                region.check_mapped(chip)
            }
            None => Err(chip.violation("mr-state", format_args!("TID {tid} is not registered"))),
        }
    }

    fn unbind_from(&mut self, tid: u32) {
        for region in self.0.values_mut() {
            if let Kind::Window(window) = &mut region.kind {
                window.take_if(|window| window.parent >> 8 == tid);
            }
        }
    }

    /// A fast region or a window.
    fn changeable(&mut self, pd: u16, key: u32) -> std::result::Result<&mut Region, Denied> {
        match self.0.get_mut(&(key >> 8)) {
            Some(region) if region.pd != pd => Err(Denied::Domain),
            Some(region) if matches!(region.kind, Kind::Fast(_) | Kind::Window(_)) => Ok(region),
            _ => Err(Denied::Key),
        }
    }

    /// Fills an empty fast region, and gives it the tag of `key`.
    pub fn fast_register(
        &mut self,
        chip: &mut Chip,
        domain: Domain,
        key: u32,
        mapping: Mapping,
    ) -> std::result::Result<(), Denied> {
        let region = self.changeable(domain.pd, key)?;
        if !domain.privileged || !matches!(region.kind, Kind::Fast(None)) {
            return Err(Denied::Rights);
        }
        (mapping.start.checked_add(mapping.length)).ok_or(Denied::Bounds)?;
        region
            .check_table(chip, mapping.pbl)
            .map_err(|_| Denied::Bounds)?;
        (region.kind, region.tag) = (Kind::Fast(Some(mapping)), key as u8);
        chip.count("fast-registrations");
        Ok(())
    }

    /// Binds an unbound window, and gives it the tag of `key`.
    pub fn bind(
        &mut self,
        chip: &mut Chip,
        domain: Domain,
        key: u32,
        window: Window,
    ) -> std::result::Result<(), Denied> {
        let parent = self
            .0
            .get(&(window.parent >> 8))
            .filter(|parent| parent.tag == window.parent as u8);
        let Some(&Region {
            kind: Kind::Registered(mapping),
            is_bindable: true,
            pd,
            ..
        }) = parent
        else {
            return Err(Denied::Key);
        };
        let writes =
            [Access::RemoteWrite, Access::Atomic].map(|access| window.allowed.contains(access));
        if pd != domain.pd
            || (writes.contains(&true) && !mapping.allowed.contains(Access::LocalWrite))
        {
            return Err(Denied::Rights);
        }
        let end =
            (window.start.checked_sub(mapping.start)).and_then(|at| at.checked_add(window.length));
        end.filter(|&end| end <= mapping.length)
            .ok_or(Denied::Bounds)?;
        let region = self.changeable(domain.pd, key)?;
        if !matches!(region.kind, Kind::Window(None)) {
            return Err(Denied::Rights);
        }
        (region.kind, region.tag) = (Kind::Window(Some(window)), key as u8);
        chip.count("window-binds");
        Ok(())
    }

    /// Empties a fast region or a window, which may be empty already.
    pub fn invalidate(
        &mut self,
        chip: &mut Chip,
        domain: Domain,
        key: u32,
    ) -> std::result::Result<(), Denied> {
        let region = self.changeable(domain.pd, key)?;
        region.kind = match region.kind {
            Kind::Fast(Some(_)) | Kind::Window(Some(_)) if region.tag != key as u8 => {
                return Err(Denied::Key)
            }
            Kind::Window(_) => Kind::Window(None),
            _ => Kind::Fast(None),
        };
        chip.count("invalidations");
        Ok(())
    }

    /// The one place where keys are checked. `None` stands for plain bus addresses.
    fn open(
        &self,
        domain: Domain,
        sge: &Sge,
        access: Access,
    ) -> std::result::Result<Option<&Region>, Denied> {
        let local = matches!(access, Access::LocalRead | Access::LocalWrite);
        if sge.length == 0 || (sge.key == RESERVED_KEY && local && domain.privileged) {
            return Ok(None);
        }
        let region = self.0.get(&(sge.key >> 8));
        let region = (region.filter(|region| region.tag == sge.key as u8)).ok_or(Denied::Key)?;
        let (allowed, start, length) = match region.kind {
            Kind::Registered(map) | Kind::Fast(Some(map)) => (map.allowed, map.start, map.length),
            Kind::Dma(allowed) => (allowed, 0, u64::MAX),
            Kind::Window(Some(window)) => (window.allowed, window.start, window.length),
            Kind::Fast(None) | Kind::Window(None) => return Err(Denied::Key),
        };
        if region.pd != domain.pd {
            return Err(Denied::Domain);
        }
        if !allowed.contains(access) {
            return Err(Denied::Rights);
        }
        let end = (sge.address.checked_sub(start)).and_then(|at| at.checked_add(sge.length.into()));
        end.filter(|&end| end <= length).ok_or(Denied::Bounds)?;
        match region.kind {
            Kind::Window(Some(window)) => self
                .0
                .get(&(window.parent >> 8))
                .map(Some)
                .ok_or(Denied::Key),
            _ => Ok(Some(region)),
        }
    }

    /// Checks the whole of each range.
    pub fn check(
        &self,
        domain: Domain,
        sges: &[Sge],
        access: Access,
    ) -> std::result::Result<(), Denied> {
        (sges.iter()).try_for_each(|sge| self.open(domain, sge, access).map(drop))
    }

    /// Fills `bytes` from `offset` on in the ranges, taken as one run of bytes.
    pub fn gather(
        &self,
        chip: &Chip,
        (domain, access): (Domain, Access),
        sges: &[Sge],
        offset: u64,
        bytes: &mut [u8],
    ) -> Checked {
        let len = bytes.len();
        self.each_piece(chip, (domain, access), sges, offset, len, |address, at| {
            chip.read_bytes(address, &mut bytes[at])
        })
    }

    /// The reverse of [`Self::gather`].
    pub fn scatter(
        &self,
        chip: &Chip,
        (domain, access): (Domain, Access),
        sges: &[Sge],
        offset: u64,
        bytes: &[u8],
    ) -> Checked {
        let len = bytes.len();
        self.each_piece(chip, (domain, access), sges, offset, len, |address, at| {
            chip.write(address, &bytes[at])
        })
    }

    fn each_piece(
        &self,
        chip: &Chip,
        (domain, access): (Domain, Access),
        sges: &[Sge],
        mut skip: u64,
        len: usize,
        mut visit: impl FnMut(u64, std::ops::Range<usize>) -> Result,
    ) -> Checked {
        let mut done = 0;
        for sge in sges {
            let mut at = skip.min(sge.length.into());
            skip -= at;
            while done < len && at < sge.length.into() {
                let address = sge.address.wrapping_add(at);
                let (bus_address, in_page) = match self.open(domain, sge, access) {
                    Ok(Some(region)) => region.locate(chip, address)?,
                    Ok(None) => (address, u64::MAX),
                    Err(denied) => return Ok(Err(denied)),
                };
                let in_sge = u64::from(sge.length) - at;
                let count = in_page.min(in_sge).min((len - done) as u64);
                visit(bus_address, done..done + count as usize)?;
                done += count as usize;
                at += count;
            }
        }
        Ok(if done == len {
            Ok(())
        } else {
            Err(Denied::Bounds)
        })
    }

    pub fn alive(&self) -> impl Iterator<Item = String> + '_ {
        self.0.keys().map(|tid| format!("TID {tid}"))
    }
}

fn kind_of(chip: &Chip, data: &RdmaRegisterTidRamrodData) -> Result<Kind> {
    let refuse = |what: &str| -> Aborted {
        chip.violation("mr-layout", format_args!("TID {}: {what}", data.itid))
    };
    let flags = data.flags;
    if RDMA_REGISTER_TID_RAMROD_DATA_ZERO_BASED.is_set(flags)
        || RDMA_REGISTER_TID_RAMROD_DATA_DIF_ON_HOST_FLG.is_set(data.flags2)
    {
        return Err(refuse("no public source defines zero-based or DIF regions"));
    }
    let rights = [
        (Access::LocalRead, RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_READ),
        (
            Access::LocalWrite,
            RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_WRITE,
        ),
        (
            Access::RemoteRead,
            RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ,
        ),
        (
            Access::RemoteWrite,
            RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_WRITE,
        ),
        (Access::Atomic, RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_ATOMIC),
    ];
    let allowed = Allowed::new(rights.map(|(access, field)| (access, field.is_set(flags))));
    let mapping = Mapping {
        allowed,
        start: data.va.get(),
        length: (u64::from(data.length_hi) << 32) | u64::from(data.length_lo.get()),
        page_size: PAGE_SIZE << RDMA_REGISTER_TID_RAMROD_DATA_PAGE_SIZE_LOG.get(flags),
        pbl: data.pbl_base.get(),
    };
    match RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE.get(data.flags1) {
        RDMA_TID_FMR => Ok(Kind::Fast(None)),
        RDMA_TID_REGISTERED_MR if RDMA_REGISTER_TID_RAMROD_DATA_DMA_MR.is_set(data.flags2) => {
            Ok(Kind::Dma(allowed))
        }
        RDMA_TID_REGISTERED_MR => match mapping.start.checked_add(mapping.length.saturating_sub(1))
        {
            Some(_) => Ok(Kind::Registered(mapping)),
            None => Err(refuse("the region wraps round the address space")),
        },
        RDMA_TID_MW => Ok(Kind::Window(None)),
        _ => Err(refuse("its type is unknown")),
    }
}
