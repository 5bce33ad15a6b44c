// SPDX-License-Identifier: GPL-2.0-only

//! The VLANs that the port receives.
//!
//! The first of them have a filter each. If there are more than filters, all VLANs are let in.
//! VLAN 0 is not among them: a vport starts with its filter, which untagged frames need.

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
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, &id)| vport.add_vlan(id, index))
    }

    pub(super) fn add(&mut self, id: u16, vport: Option<&Vport>) -> Result {
        if id == 0 {
            return Ok(());
        }
        self.0.reserve(1, GFP_KERNEL)?;
        if let Some(vport) = vport {
            vport.add_vlan(id, self.0.len())?;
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
        vport.remove_vlan(id)?;
        let last = vport.vlan_filters() - 1;
        self.0
            .get(last)
            .map_or(Ok(()), |&heir| vport.add_vlan(heir, last))
    }
}
