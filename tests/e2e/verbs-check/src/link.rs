// SPDX-License-Identifier: GPL-2.0-only

//! A connection between two copies of the program, on either transport.

use crate::{
    endpoint::{connect, Device},
    iwarp,
    peer::Peer,
};
use anyhow::Result;
use userverbs::{Change, CmId, Path, Qp, Region, Remote};

pub struct Link {
    /// The smaller of the two ports' MTUs.
    pub mtu_bytes: usize,
    _iwarp: Option<CmId>,
}

impl Link {
    /// On iWARP, the client must then send first.
    pub fn connect(device: &Device, qp: &Qp<'_>, peer: &mut Peer) -> Result<Self> {
        let mtu = u32::from_be_bytes(peer.exchange(device.mtu.to_be_bytes())?).min(device.mtu);
        let iwarp = if device.context.is_iwarp() {
            Some(connect_iwarp(qp, peer)?)
        } else {
            let peer_qp = u32::from_be_bytes(peer.exchange(qp.number().to_be_bytes())?);
            let path = device.path(peer.exchange(device.gid)?, peer_qp);
            connect(qp, Path { mtu, ..path })?;
            None
        };
        Ok(Self {
            mtu_bytes: 128 << mtu,
            _iwarp: iwarp,
        })
    }
}

fn connect_iwarp(qp: &Qp<'_>, peer: &mut Peer) -> Result<CmId> {
    let (local, remote) = peer.rdma_addresses(0)?;
    let listener = peer.is_server.then(|| iwarp::listen(local)).transpose()?;
    qp.modify(Change::INIT)?;
    peer.sync()?;
    let id = match &listener {
        Some(listener) => iwarp::accept(qp, iwarp::take_request(listener)?)?,
        None => iwarp::connect(qp, remote)?,
    };
    Ok(id)
}

/// Trades the address and key of `region` for those of the other copy's.
pub fn exchange_remote(region: &Region<'_>, peer: &mut Peer) -> Result<Remote> {
    let ours = region.remote();
    Ok(Remote {
        address: u64::from_be_bytes(peer.exchange(ours.address.to_be_bytes())?),
        key: u32::from_be_bytes(peer.exchange(ours.key.to_be_bytes())?),
    })
}
