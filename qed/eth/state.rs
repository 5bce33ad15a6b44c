// SPDX-License-Identifier: GPL-2.0-only

//! Keeps the device in step with what the administrator has set.

use super::{
    counters::Counters, datapath::Datapath, filter::Filter, link::LinkRequest, steering::Steering,
    vlans::Vlans, vport::Vport,
};
use crate::{
    function::{Function, MacFilter},
    mcp::LinkChoice,
};
use kernel::{prelude::*, sync::Arc};
use knet::{Interface, Mac, Queues};

/// What survives a restart of the device.
pub(super) struct Settings {
    pub(super) mac: Mac,
    pub(super) mtu: u16,
    pub(super) filter: Filter,
    pub(super) vlans: Vlans,
    pub(super) queues: Queues,
    pub(super) link: LinkChoice,
    /// The addresses of the interfaces on top of this one.
    stacked: KVec<Mac>,
    up: bool,
}

/// A function at the port's service. The fields are in the order of their teardown.
struct Attached {
    link: Option<LinkRequest>,
    datapath: Option<Datapath>,
    /// Steers frames for the port's address to this function, RDMA included.
    _steering: MacFilter,
    stacked: Steering,
    counters: Counters,
    function: Arc<Function>,
}

impl Attached {
    fn open(&mut self, interface: &Interface, settings: &Settings) -> Result {
        let datapath = Datapath::start(&self.function, interface, settings)?;
        self.link = Some(LinkRequest::new(&self.function, interface, settings.link)?);
        self.datapath = Some(datapath);
        Ok(())
    }

    fn close(&mut self) {
        self.link = None;
        self.datapath = None;
    }

    /// Makes the queues anew. The link stays up, so that RDMA connections do not notice.
    fn restart(&mut self, interface: &Interface, settings: &Settings) -> Result {
        self.datapath = None;
        self.datapath = Some(Datapath::start(&self.function, interface, settings)?);
        Ok(())
    }
}

pub(super) struct State {
    attached: Option<Attached>,
    settings: Settings,
    interface: Interface,
}

impl State {
    pub(super) fn new(interface: Interface, mac: Mac, mtu: u16, queues: Queues) -> Self {
        Self {
            attached: None,
            settings: Settings {
                mac,
                mtu,
                filter: Filter::default(),
                vlans: Vlans::default(),
                queues,
                link: LinkChoice::default(),
                stacked: KVec::new(),
                up: false,
            },
            interface,
        }
    }

    pub(super) fn function(&self) -> Option<&Function> {
        Some(&self.attached.as_ref()?.function)
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn read_counters(&self, values: &mut [u64]) {
        if let Some(attached) = &self.attached {
            attached.counters.read(&attached.function.hw, values);
        }
    }

    fn datapath(&self) -> Option<&Datapath> {
        self.attached.as_ref()?.datapath.as_ref()
    }

    pub(super) fn attach(&mut self, function: Arc<Function>) -> Result {
        if self.attached.is_some() {
            return Err(EBUSY);
        }
        let mut attached = Attached {
            link: None,
            datapath: None,
            _steering: function.add_mac_filter(self.settings.mac)?,
            stacked: Steering::default(),
            counters: Counters::new(&function.hw, Vport::id_of(&function)?),
            function,
        };
        (attached.stacked).update(&attached.function, &self.settings.stacked)?;
        if self.settings.up {
            attached.open(&self.interface, &self.settings)?;
        }
        self.attached = Some(attached);
        Ok(())
    }

    pub(super) fn detach(&mut self) {
        self.attached = None;
    }

    pub(super) fn open(&mut self) -> Result {
        if let Some(attached) = &mut self.attached {
            attached.open(&self.interface, &self.settings)?;
        }
        self.settings.up = true;
        Ok(())
    }

    pub(super) fn close(&mut self) {
        self.settings.up = false;
        if let Some(attached) = &mut self.attached {
            attached.close();
        }
    }

    pub(super) fn set_mac(&mut self, mac: Mac) -> Result {
        if let Some(attached) = &mut self.attached {
            let steering = attached.function.add_mac_filter(mac)?;
            if let Some(datapath) = &attached.datapath {
                datapath.vport().set_mac(mac)?;
            }
            attached._steering = steering;
            // Only a notice, which old management firmware refuses.
            let _ = attached.function.mcp.report_mac(mac);
        }
        self.settings.mac = mac;
        Ok(())
    }

    /// Makes running queues anew with `new` in the place `setting`, or else as they were.
    fn restart_with<T>(&mut self, setting: fn(&mut Settings) -> &mut T, new: T) -> Result {
        let old = core::mem::replace(setting(&mut self.settings), new);
        let Some(attached) = self.attached.as_mut().filter(|a| a.datapath.is_some()) else {
            return Ok(());
        };
        let outcome = attached.restart(&self.interface, &self.settings);
        if outcome.is_err() {
            *setting(&mut self.settings) = old;
            if attached.restart(&self.interface, &self.settings).is_err() {
                let hw = &attached.function.hw;
                dev_err!(
                    hw.dev(),
                    "cannot restart the queues; set the interface down and up\n"
                );
                attached.close();
            }
        }
        outcome
    }

    pub(super) fn set_mtu(&mut self, mtu: u16) -> Result {
        self.restart_with(|settings| &mut settings.mtu, mtu)?;
        // Only a notice, as above.
        let _ = self.function().map(|function| function.mcp.report_mtu(mtu));
        Ok(())
    }

    pub(super) fn set_queues(&mut self, queues: &Queues) -> Result {
        let shape = |queues: &Queues| (queues.pairs, queues.rx_entries, queues.tx_entries);
        if shape(queues) != shape(&self.settings.queues) {
            return self.restart_with(|settings| &mut settings.queues, *queues);
        }
        if let Some(datapath) = self.datapath() {
            datapath.vport().spread(queues)?;
        }
        self.settings.queues = *queues;
        Ok(())
    }

    pub(super) fn change_link(&mut self, change: impl FnOnce(&mut LinkChoice)) -> Result {
        let mut choice = self.settings.link;
        change(&mut choice);
        if let Some(link) = self.attached.as_mut().and_then(|a| a.link.as_mut()) {
            link.change(choice)?;
        }
        self.settings.link = choice;
        Ok(())
    }

    pub(super) fn set_stacked(&mut self, addresses: KVec<Mac>) -> Result {
        if addresses == self.settings.stacked {
            return Ok(());
        }
        if let Some(attached) = &mut self.attached {
            attached.stacked.update(&attached.function, &addresses)?;
        }
        self.settings.stacked = addresses;
        Ok(())
    }

    fn change_vlans(
        &mut self,
        change: impl FnOnce(&mut Vlans, Option<&Vport>) -> Result,
    ) -> Result {
        let Settings { vlans, filter, .. } = &mut self.settings;
        let Some(datapath) = self.attached.as_ref().and_then(|a| a.datapath.as_ref()) else {
            return change(vlans, None);
        };
        let vport = datapath.vport();
        let overflowed = vlans.overflow(vport);
        change(vlans, Some(vport))?;
        if vlans.overflow(vport) != overflowed {
            vport.set_filter(filter, vlans)?;
        }
        Ok(())
    }

    pub(super) fn add_vlan(&mut self, id: u16) -> Result {
        let outcome = self.change_vlans(|vlans, vport| vlans.add(id, vport));
        outcome.inspect_err(|_| self.remove_vlan(id))
    }

    pub(super) fn remove_vlan(&mut self, id: u16) {
        // The stack could not act on a failure, which has been logged if it was a ramrod's.
        let _ = self.change_vlans(|vlans, vport| vlans.remove(id, vport));
    }

    pub(super) fn set_filter(&mut self, filter: Filter) -> Result {
        if filter == self.settings.filter {
            return Ok(());
        }
        if let Some(datapath) = self.datapath() {
            datapath.vport().set_filter(&filter, &self.settings.vlans)?;
        }
        self.settings.filter = filter;
        Ok(())
    }
}
