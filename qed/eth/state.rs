// SPDX-License-Identifier: GPL-2.0-only

//! Keeps the device in step with what the administrator has set.

use super::{
    datapath::Datapath,
    filter::Filter,
    link::LinkRequest,
    steering::{Steering, UpperAddresses},
    vlans::Vlans,
    vport::Vport,
    Host, NetdevSettings,
};
use crate::{
    function::{Function, MacFilter},
    mcp::{LinkChoice, LinkSettings, Personality, Version},
};
use kernel::{prelude::*, sync::Arc};
use knet::Queues;

/// What the last load found out, for the time between two loads.
pub(super) struct Board {
    pub(super) mfw_version: Version,
    /// Those in flash.
    pub(super) link_settings: LinkSettings,
    pub(super) has_roce: bool,
}

impl Board {
    fn of(Function { info, .. }: &Function) -> Self {
        Self {
            mfw_version: info.identity.mfw_version,
            link_settings: info.link_settings,
            has_roce: info.personality == Personality::Roce,
        }
    }
}

/// A loaded function that the port uses. The fields are in the order of their teardown.
pub(super) struct Attached {
    link: Option<LinkRequest>,
    datapath: Option<Datapath>,
    /// Steers frames for the port's address to this function, RDMA included.
    pub(super) _steering: MacFilter,
    pub(super) uppers: Steering,
    pub(super) function: Arc<Function>,
}

impl Attached {
    pub(super) fn open(&mut self, host: &Host, settings: &NetdevSettings) -> Result {
        let datapath = Datapath::start(&self.function, host, settings)?;
        let link = LinkRequest::new(&self.function, &host.interface, settings.link)?;
        self.link = Some(link);
        self.datapath = Some(datapath);
        Ok(())
    }

    pub(super) fn close(&mut self) {
        self.link = None;
        self.datapath = None;
    }

    /// Makes the queues anew. The link stays up, so that RDMA connections do not notice.
    fn restart(&mut self, host: &Host, settings: &NetdevSettings) -> Result {
        self.datapath = None;
        self.datapath = Some(Datapath::start(&self.function, host, settings)?);
        Ok(())
    }
}

pub(super) struct State {
    pub(super) attached: Option<Attached>,
    pub(super) settings: NetdevSettings,
    pub(super) board: Board,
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

    /// The vport, while the interface is up on a loaded function.
    pub(super) fn vport(&self) -> Option<&Vport> {
        Some(&self.attached.as_ref()?.datapath.as_ref()?.vport)
    }

    pub(super) fn attach(&mut self, function: Arc<Function>) -> Result {
        if self.attached.is_some() {
            return Err(EBUSY);
        }
        self.board = Board::of(&function);
        self.host.counters.restart(&function);
        let mut attached = Attached {
            link: None,
            datapath: None,
            _steering: function.filters.add(self.settings.mac)?,
            uppers: Steering::default(),

            function,
        };
        (attached.uppers).update(&attached.function, &self.settings.uppers)?;
        if self.settings.up {
            attached.open(&self.host, &self.settings)?;
        }
        self.attached = Some(attached);
        Ok(())
    }

    /// Makes running queues anew with `new` in the place `setting`, or else as they were.
    pub(super) fn restart_with<T>(
        &mut self,
        setting: fn(&mut NetdevSettings) -> &mut T,
        new: T,
    ) -> Result {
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

    pub(super) fn change_link(&mut self, change: impl FnOnce(&mut LinkChoice)) -> Result {
        let mut choice = self.settings.link;
        change(&mut choice);
        if let Some(link) = self.attached.as_mut().and_then(|a| a.link.as_mut()) {
            link.change(choice)?;
        }
        self.settings.link = choice;
        Ok(())
    }

    pub(super) fn change_vlans(
        &mut self,
        change: impl FnOnce(&mut Vlans, Option<&Vport>) -> Result,
    ) -> Result {
        let NetdevSettings { vlans, filter, .. } = &mut self.settings;
        let Some(datapath) = self.attached.as_ref().and_then(|a| a.datapath.as_ref()) else {
            return change(vlans, None);
        };
        let vport = &datapath.vport;
        let overflowed = vlans.overflow(vport);
        change(vlans, Some(vport))?;
        if vlans.overflow(vport) != overflowed {
            vport.set_filter(filter, !overflowed)?;
        }
        Ok(())
    }
}
