// SPDX-License-Identifier: GPL-2.0-only

//! The VLANs that the port receives.
//!
//! The first of them have a filter each. If there are more than filters, all VLANs are let in.

use super::vport::Vport;
use kernel::prelude::*;

#[derive(Default)]
pub(super) struct Vlans(KVec<u16>);

impl Vlans {
    /// Whether some of them have no filter on `vport`.
    pub(super) fn overflow(&self, vport: &Vport) -> bool {
        self.0.len() > vport.vlan_filters()
    }

    /// Gives a new vport its filters.
    pub(super) fn install(&self, vport: &Vport) -> Result {
        let mut filtered = self.0.iter().take(vport.vlan_filters());
        filtered.try_for_each(|&id| vport.filter_vlan(id, true))
    }

    pub(super) fn add(&mut self, id: u16, vport: Option<&Vport>) -> Result {
        self.0.reserve(1, GFP_KERNEL)?;
        if let Some(vport) = vport.filter(|vport| self.0.len() < vport.vlan_filters()) {
            vport.filter_vlan(id, true)?;
        }
        Ok(self.0.push(id, GFP_KERNEL)?)
    }

    /// Forgets the VLAN even on an error. Its filter goes to the first that has none.
    pub(super) fn remove(&mut self, id: u16, vport: Option<&Vport>) -> Result {
        let index = self.0.iter().position(|&vlan| vlan == id).ok_or(ENOENT)?;
        self.0.remove(index)?;
        let Some(vport) = vport.filter(|vport| index < vport.vlan_filters()) else {
            return Ok(());
        };
        vport.filter_vlan(id, false)?;
        let heir = self.0.get(vport.vlan_filters() - 1);
        heir.map_or(Ok(()), |&heir| vport.filter_vlan(heir, true))
    }
}
