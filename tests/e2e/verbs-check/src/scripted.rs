// SPDX-License-Identifier: GPL-2.0-only

//! An iWARP peer that the client plays on plain TCP sockets. It needs the lab's model.
//!
//! The server is the device under test. All along it keeps a good connection to the client's own
//! device, and after each script that must still carry a message.

mod callers;
mod listeners;
mod negotiation;
mod streams;
mod wire;

use crate::{
    endpoint::{expect, Device, Queues},
    faults::set_model as set,
    iwarp::{
        accept, connect, expect_close, expect_no_event, idle_qp, listen, passed, take_request,
        HostTcp,
    },
    peer::Peer,
};
use anyhow::{bail, Context, Result};
use clap::ValueEnum;
use std::{fmt::Debug, net::SocketAddrV4, time::Duration};
use userverbs::{Access, Buffer, CmId, Operation, Qp, Region, Remote, Request, Span, Status};

const REGION_SIZE: usize = 65536;

#[derive(Clone, Copy, ValueEnum)]
pub enum Group {
    /// Each revision of MPA, each ready-to-receive message, and FPDUs large and small.
    Negotiation,
    /// Callers that break off the handshake, or break its rules.
    Callers,
    /// Listeners that do.
    Listeners,
    /// Connections that end badly.
    Streams,
}

trait Script: ValueEnum + Copy + Debug {
    /// The device's part.
    fn run_device_side(self, device_side: &mut DeviceSide<'_>) -> Result<()>;
    /// The peer's part.
    fn run_peer_side(self, peer_side: &mut PeerSide<'_>) -> Result<()>;
}

/// What the device has for one script.
struct DeviceSide<'a> {
    device: &'a Device,
    queues: &'a Queues<'a>,
    region: &'a Region<'a>,
    peer: &'a mut Peer,
    local: SocketAddrV4,
    remote: SocketAddrV4,
    /// The ids that have had their last event.
    finished: Vec<CmId>,
}

struct PeerSide<'a> {
    peer: &'a mut Peer,
    local: SocketAddrV4,
    remote: SocketAddrV4,
    /// The device's region.
    target: Remote,
}

pub fn run(device: &Device, group: Group, peer: Peer) -> Result<()> {
    match group {
        Group::Negotiation => run_all::<negotiation::Style>(device, peer),
        Group::Callers => run_all::<callers::Fault>(device, peer),
        Group::Listeners => run_all::<listeners::Fault>(device, peer),
        Group::Streams => run_all::<streams::Fault>(device, peer),
    }
}

fn run_all<S: Script>(device: &Device, mut peer: Peer) -> Result<()> {
    let queues = Queues::new(device)?;
    let region = Region::new(&queues.pd, Buffer::new(64), 0, 0, Access::ALL)?;
    let bystander = idle_qp(&queues)?;
    let (local, remote) = peer.rdma_addresses(0)?;
    let listener = peer.is_server.then(|| listen(local)).transpose()?;
    let host_tcp = HostTcp::new(&mut peer)?;
    let id = match &listener {
        Some(listener) => accept(&bystander, take_request(listener)?)?,
        None => connect(&bystander, remote)?,
    };

    for &script in S::value_variants() {
        let context = || format!("{script:?}");
        if peer.is_server {
            bystander.receive(1, &[region.span(0..64)])?;
            run_device_side(device, script, &mut peer).with_context(context)?;
            expect(&queues.receives, 1, Status::Success).context("on the good connection")?;
        } else {
            run_peer_side(script, &mut peer).with_context(context)?;
            send(&bystander, region.span(0..64))?;
            expect(&queues.sends, 1, Status::Success)?;
        }
        host_tcp.connect_once()?;
        passed(&peer, script);
    }
    peer.sync()?;
    if !peer.is_server {
        id.disconnect()?;
    }
    expect_close(&id)
}

fn run_device_side(device: &Device, script: impl Script, peer: &mut Peer) -> Result<()> {
    let queues = Queues::new(device)?;
    let region = Region::new(&queues.pd, Buffer::new(REGION_SIZE), 0, 0, Access::ALL)?;
    peer.exchange(region.remote().address.to_be_bytes())?;
    peer.exchange(region.remote().key.to_be_bytes())?;
    let (local, remote) = peer.rdma_addresses(1)?;
    let mut device_side = DeviceSide {
        device,
        queues: &queues,
        region: &region,
        peer,
        local,
        remote,
        finished: Vec::new(),
    };
    script.run_device_side(&mut device_side)?;
    device_side.peer.sync()?;
    device_side.finished.iter().try_for_each(expect_no_event)?;
    device_side.expect_no_async_event()
}

fn run_peer_side(script: impl Script, peer: &mut Peer) -> Result<()> {
    let address = u64::from_be_bytes(peer.exchange([0; 8])?);
    let key = u32::from_be_bytes(peer.exchange([0; 4])?);
    let (local, remote) = peer.rdma_addresses(1)?;
    script.run_peer_side(&mut PeerSide {
        peer,
        local,
        remote,
        target: Remote { address, key },
    })?;
    peer.sync()
}

impl DeviceSide<'_> {
    fn expect_no_async_event(&self) -> Result<()> {
        match self.device.context.event(Duration::ZERO)? {
            Some(event) => bail!("an unexpected event: {event:?}"),
            None => Ok(()),
        }
    }
}

fn send(qp: &Qp<'_>, span: Span<'_>) -> Result<()> {
    Ok(qp.post(Request {
        id: 1,
        operation: Operation::Send { immediate: None },
        spans: &[span],
        signalled: true,
        inline: false,
    })?)
}

/// A setting of the model, which gets its usual value back when this is dropped.
struct Setting(&'static str);

impl Setting {
    /// For the connections opened from now on.
    fn short_timeout() -> Result<Self> {
        set("iwarp-timeout=4s").map(|()| Self("iwarp-timeout=15s"))
    }

    fn miscount_private_data() -> Result<Self> {
        set("mpa-length=garbage").map(|()| Self("mpa-length=exact"))
    }

    fn lose_all_frames() -> Result<Self> {
        set("drop=100").map(|()| Self("drop=0"))
    }
}

impl Drop for Setting {
    fn drop(&mut self) {
        set(self.0).expect("the model took this key before");
    }
}
