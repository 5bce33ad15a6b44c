// SPDX-License-Identifier: GPL-2.0-only

//! Keeps the device in step with what the administrator has set.

use super::{
    counters::Counters,
    datapath::Datapath,
    filter::Filter,
    link::LinkRequest,
    steering::{Steering, UpperAddresses, MAX_ADDRESSES},
    vlans::Vlans,
    vport::Vport,
    Host,
};
use crate::{
    function::{Function, MacFilter},
    mcp::{LinkChoice, LinkSettings, Personality},
};
use kernel::{prelude::*, sync::Arc};
use knet::{Mac, Queues, Topic, Upper};

/// What survives a restart of the device.
pub(super) struct NetdevSettings {
    pub(super) mac: Mac,
    pub(super) mtu: u16,
    pub(super) filter: Filter,
    pub(super) vlans: Vlans,
    pub(super) queues: Queues,
    pub(super) link: LinkChoice,
    uppers: UpperAddresses,
    up: bool,
}

/// What the last load found out, for the time between two loads.
pub(super) struct Board {
    pub(super) mfw_version: u32,
    /// Those in flash.
    pub(super) link_settings: LinkSettings,
    has_roce: bool,
}

impl Board {
    fn of(Function { info, .. }: &Function) -> Self {
        Self {
            mfw_version: info.mfw_version,
            link_settings: info.link_settings,
            has_roce: info.personality == Personality::Roce,
        }
    }
}

/// A function at the port's service. The fields are in the order of their teardown.
struct Attached {
    link: Option<LinkRequest>,
    datapath: Option<Datapath>,
    /// Steers frames for the port's address to this function, RDMA included.
    _steering: MacFilter,
    uppers: Steering,
    counters: Arc<Counters>,
    function: Arc<Function>,
}

impl Attached {
    fn open(&mut self, host: &Host, settings: &NetdevSettings) -> Result {
        let datapath = Datapath::start(&self.function, host, &self.counters, settings)?;
        let link = LinkRequest::new(&self.function, &host.interface, settings.link)?;
        self.link = Some(link);
        self.datapath = Some(datapath);
        Ok(())
    }

    fn close(&mut self) {
        self.link = None;
        self.datapath = None;
    }

    /// Makes the queues anew. The link stays up, so that RDMA connections do not notice.
    fn restart(&mut self, host: &Host, settings: &NetdevSettings) -> Result {
        self.datapath = None;
        let datapath = Datapath::start(&self.function, host, &self.counters, settings)?;
        self.datapath = Some(datapath);
        Ok(())
    }
}

pub(super) struct State {
    attached: Option<Attached>,
    settings: NetdevSettings,
    board: Board,
    host: Host,
}

impl State {
    pub(super) fn new(host: Host, function: &Function, mtu: u16, queues: Queues) -> Self {
        Self {
            attached: None,
            settings: NetdevSettings {
                mac: function.info.mac,
                mtu,
                filter: Filter::default(),
                vlans: Vlans::default(),
                queues,
                link: LinkChoice::default(),
                uppers: UpperAddresses::default(),
                up: false,
            },
            board: Board::of(function),
            host,
        }
    }

    pub(super) fn function(&self) -> Option<&Function> {
        Some(&self.attached.as_ref()?.function)
    }

    pub(super) fn settings(&self) -> &NetdevSettings {
        &self.settings
    }

    pub(super) fn board(&self) -> &Board {
        &self.board
    }

    pub(super) fn sample_counters(&self) {
        if let Some(attached) = &self.attached {
            attached.counters.sample();
        }
    }

    fn datapath(&self) -> Option<&Datapath> {
        self.attached.as_ref()?.datapath.as_ref()
    }

    pub(super) fn attach(&mut self, function: Arc<Function>) -> Result {
        if self.attached.is_some() {
            return Err(EBUSY);
        }
        self.board = Board::of(&function);
        let mut attached = Attached {
            link: None,
            datapath: None,
            _steering: function.add_mac_filter(self.settings.mac)?,
            uppers: Steering::default(),
            counters: Counters::new(&function.hw, Vport::id_of(&function)?, &self.host.totals)?,
            function,
        };
        (attached.uppers).update(&attached.function, &self.settings.uppers)?;
        if self.settings.up {
            attached.open(&self.host, &self.settings)?;
        }
        self.attached = Some(attached);
        Ok(())
    }

    pub(super) fn detach(&mut self) {
        self.attached = None;
    }

    pub(super) fn open(&mut self) -> Result {
        if let Some(attached) = &mut self.attached {
            attached.open(&self.host, &self.settings)?;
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
    fn restart_with<T>(&mut self, setting: fn(&mut NetdevSettings) -> &mut T, new: T) -> Result {
        let old = core::mem::replace(setting(&mut self.settings), new);
        let Some(attached) = self.attached.as_mut().filter(|a| a.datapath.is_some()) else {
            return Ok(());
        };
        let outcome = attached.restart(&self.host, &self.settings);
        if outcome.is_err() {
            *setting(&mut self.settings) = old;
            if attached.restart(&self.host, &self.settings).is_err() {
                let hw = &attached.function.hw;
                // After a halt, the recovery opens the interface by itself.
                if hw.check_running().is_ok() {
                    dev_err!(
                        hw.dev(),
                        "cannot restart the queues; set the interface down and up\n"
                    );
                }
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

    pub(super) fn set_uppers(&mut self, uppers: &[Upper]) -> Result {
        self.settings.uppers.update(uppers, |upper| {
            if self.board.has_roce {
                let (name, [a, b, c, d, e, f]) = (upper.name(), upper.mac);
                kbase::ratelimited!(self.host.interface.warn(
                    Topic::Driver,
                    fmt!(
                        "RDMA works on only {MAX_ADDRESSES} further MAC addresses, and so not on \
                         {a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x} of {}",
                        name
                    )
                ));
            }
        })?;
        let Some(attached) = &mut self.attached else {
            return Ok(());
        };
        (attached.uppers).update(&attached.function, &self.settings.uppers)
    }

    fn change_vlans(
        &mut self,
        change: impl FnOnce(&mut Vlans, Option<&Vport>) -> Result,
    ) -> Result {
        let NetdevSettings { vlans, filter, .. } = &mut self.settings;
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
