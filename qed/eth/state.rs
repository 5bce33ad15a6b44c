// SPDX-License-Identifier: GPL-2.0-only

//! Keeps the device in step with what the administrator has set.

use super::{
    clock::Running,
    coalescing,
    datapath::Datapath,
    dcb,
    filter::Filter,
    link::LinkRequest,
    steering::{Steering, UpperAddresses},
    vlans::Vlans,
    vport::Vport,
    Host, NetdevSettings,
};
use crate::{
    function::{Engines, Function, MacFilter, Watch},
    init,
    mcp::{LinkChoice, LinkSettings, Personality, Version},
};
use kernel::{prelude::*, time::Delta};
use knet::{Coalescing, Queues, UdpTunnel};
use qed_hsi::common::{MAX_NUM_PORTS_K2, NUM_OF_PHYS_TCS, NUM_PHYS_TCS_4PORT_K2};

/// What the last load found out, for the time between two loads.
pub(super) struct Board {
    pub(super) mfw_version: Version,
    /// Those in flash.
    pub(super) link_settings: LinkSettings,
    pub(super) has_roce: bool,
    pub(super) can_wake: bool,
    pub(super) engines: u16,
    /// How many traffic classes DCB can use.
    pub(super) classes: u8,
}

impl Board {
    fn of(Function { info, .. }: &Function) -> Self {
        Self {
            mfw_version: info.identity.mfw_version,
            link_settings: info.link_settings,
            has_roce: info.personality == Personality::Roce,
            can_wake: info.can_wake,
            engines: info.identity.engines() as u16,
            classes: match u32::from(info.ports_in_engine) {
                MAX_NUM_PORTS_K2 => NUM_PHYS_TCS_4PORT_K2,
                _ => NUM_OF_PHYS_TCS,
            } as u8,
        }
    }
}

/// A loaded function that the port uses. The fields are in the order of their teardown.
pub(super) struct Attached {
    pub(super) link: Option<LinkRequest>,
    pub(super) datapath: Option<Datapath>,
    _clock: Option<Running>,
    _dcb_mode: Watch,
    /// Steers frames for the port's address to this function, RDMA included.
    pub(super) _steering: MacFilter,
    pub(super) uppers: Steering,
    pub(super) engines: Engines,
}

impl Attached {
    pub(super) fn open(&mut self, host: &Host, settings: &NetdevSettings) -> Result {
        let datapath = Datapath::start(&self.engines, host, settings)?;
        let link = LinkRequest::new(&self.engines, &host.interface, settings.link)?;
        self.link = Some(link);
        self.datapath = Some(datapath);
        Ok(())
    }

    pub(super) fn set_tunnel_port(&self, tunnel: UdpTunnel, port: u16) -> Result {
        self.engines.iter().try_for_each(|function| {
            function.spq.update_tunnel_port(tunnel, port)?;
            init::set_tunnel_port(&function.hw, tunnel, port);
            Ok(())
        })
    }

    pub(super) fn close(&mut self) {
        self.link = None;
        self.datapath = None;
    }

    /// Makes the queues anew. The link stays up, so that RDMA connections do not notice.
    fn restart(&mut self, host: &Host, settings: &NetdevSettings) -> Result {
        self.datapath = None;
        self.datapath = Some(Datapath::start(&self.engines, host, settings)?);
        Ok(())
    }
}

impl NetdevSettings {
    pub(super) fn coalescing(&self, channel: u16) -> Coalescing {
        *self
            .coalescing
            .get(usize::from(channel))
            .unwrap_or(&coalescing::DEFAULT)
    }
}

pub(super) struct State {
    pub(super) attached: Option<KBox<Attached>>,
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
                unicast: KVec::new(),
                vlans: Vlans::default(),
                queues,
                coalescing: KVec::new(),
                rules: KVec::new(),
                tunnel_ports: [0; 2],
                dcb: None,
                wakes: None,
                link: LinkChoice::default(),
                uppers: UpperAddresses::default(),
                up: false,
            },
            board: Board::of(function),
            host,
        }
    }

    /// The function on its first engine.
    pub(super) fn function(&self) -> Option<&Function> {
        Some(&self.attached.as_ref()?.engines.lead)
    }

    /// The queues, while the interface is up on a loaded function.
    pub(super) fn datapath(&self) -> Option<&Datapath> {
        self.attached.as_ref()?.datapath.as_ref()
    }

    /// Brings the vport's filters into line with the addresses, and with the mode if that `is_new`.
    pub(super) fn apply_filters(&mut self, is_new: bool) -> Result {
        let Some(datapath) = self.attached.as_mut().and_then(|it| it.datapath.as_mut()) else {
            return Ok(());
        };
        if datapath
            .vport
            .set_macs(self.settings.mac, &self.settings.unicast)?
            || is_new
        {
            datapath.set_filter(&self.settings)?;
        }
        Ok(())
    }

    pub(super) fn attach(&mut self, engines: Engines) -> Result {
        if self.attached.is_some() {
            return Err(EBUSY);
        }
        let (lead, host, settings) = (engines.lead.clone(), &self.host, &self.settings);
        self.board = Board::of(&lead);
        host.counters.restart(&engines);
        let attached = Attached {
            link: None,
            datapath: None,
            _clock: engines
                .has_clock
                .then(|| host.clock.attach(&lead.hw))
                .transpose()?,
            _dcb_mode: dcb::follow_mode(&lead, &host.interface)?,
            _steering: lead.filters.add(settings.mac)?,
            uppers: Steering::default(),
            engines,
        };
        let mut attached = KBox::new(attached, GFP_KERNEL)?;
        attached.uppers.update(&lead, &settings.uppers)?;
        let tunnels = [UdpTunnel::Vxlan, UdpTunnel::Geneve]
            .into_iter()
            .zip(settings.tunnel_ports);
        for (tunnel, port) in tunnels.filter(|&(_, port)| port != 0) {
            attached.set_tunnel_port(tunnel, port)?;
        }
        if let Some(dcb) = &settings.dcb {
            lead.mcp.set_dcb(dcb, Delta::ZERO)?;
        }
        if let Some(wakes) = settings.wakes {
            lead.mcp.set_wake(wakes, settings.mac)?;
        }
        if settings.up {
            attached.open(host, settings)?;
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
                let hw = &attached.engines.lead.hw;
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
