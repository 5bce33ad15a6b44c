// SPDX-License-Identifier: GPL-2.0-only

//! The PCI driver.

use super::State;
use crate::{adapter::Binding, health::Health, hw::Chip};
use kbase::{
    dma::Domain,
    pci::Disruption,
    work::{Queue, Work},
};
use kernel::{
    pci::{self, DeviceId, Vendor},
    prelude::*,
};

kernel::pci_device_table!(
    PCI_TABLE,
    Chip,
    [
        // The 57980S at 40G, partitioned, and at 100G, 50G, 25G and 10G.
        (DeviceId::from_id(Vendor::QLOGIC, 0x1634), Chip::Bb),
        (DeviceId::from_id(Vendor::QLOGIC, 0x1636), Chip::Bb),
        (DeviceId::from_id(Vendor::QLOGIC, 0x1644), Chip::Bb),
        (DeviceId::from_id(Vendor::QLOGIC, 0x1654), Chip::Bb),
        (DeviceId::from_id(Vendor::QLOGIC, 0x1656), Chip::Bb),
        (DeviceId::from_id(Vendor::QLOGIC, 0x1666), Chip::Bb),
        (DeviceId::from_id(Vendor::QLOGIC, 0x8070), Chip::Ah),
    ]
);

impl kbase::pci::Driver for Binding {
    type IdInfo = Chip;
    const ID_TABLE: pci::IdTable<Chip> = &PCI_TABLE;
    const DMA_ADDRESS_BITS: u32 = 64;

    fn describe_unknown(vendor: Vendor, device: u16) -> &'static str {
        match (vendor, device) {
            (Vendor::QLOGIC, 0x1664 | 0x8090) => "a virtual function",
            _ => "a device of this kind",
        }
    }

    fn probe(dma: Domain, chip: &Chip) -> Result<Self> {
        let pci = dma.function().clone();
        let health = Health::new(Work::new(&Queue::for_reclaim(c"qed_rs_recovery")?)?)?;
        Self::new(dma, *chip, health.clone()).inspect_err(|error| {
            if *error != ENOMEM {
                health.log_failed_probe(pci.device());
            }
        })
    }

    fn shutdown(&self) {
        let adapter = &self.adapter.0;
        adapter.unload(&mut adapter.life.lock(), State::Closed);
    }

    fn disrupted(&self, disruption: Disruption) {
        self.adapter.0.disrupted(disruption);
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/driver.rs"]
mod tests;
