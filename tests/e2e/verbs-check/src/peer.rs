// SPDX-License-Identifier: GPL-2.0-only

//! The TCP connection over which two copies of the program keep in step.

use crate::endpoint::TIMEOUT;
use anyhow::{bail, Context, Result};
use std::{
    io::{Read, Write},
    net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, TcpStream},
};

/// Keeps the iWARP ports of one run clear of the next run's TCP port.
const PORT_STRIDE: u16 = 1000;

pub struct Peer {
    stream: TcpStream,
    port: u16,
    /// True in exactly one of the two copies.
    pub is_server: bool,
}

impl Peer {
    pub fn connect(server: Option<IpAddr>, port: u16) -> Result<Self> {
        let stream = match server {
            Some(address) => TcpStream::connect((address, port)).context("calling the server")?,
            None => {
                TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?
                    .accept()?
                    .0
            }
        };
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(2 * TIMEOUT))?;
        Ok(Self {
            stream,
            port,
            is_server: server.is_none(),
        })
    }

    /// This copy's address and the other's, on the `index`th port that is set aside for iWARP.
    pub fn rdma_addresses(&self, index: u16) -> Result<(SocketAddrV4, SocketAddrV4)> {
        let port = self.port + PORT_STRIDE * (index + 1);
        let with_port = |address| match address {
            SocketAddr::V4(address) => Ok(SocketAddrV4::new(*address.ip(), port)),
            SocketAddr::V6(_) => bail!("the iWARP checks need IPv4"),
        };
        Ok((
            with_port(self.stream.local_addr()?)?,
            with_port(self.stream.peer_addr()?)?,
        ))
    }

    /// Trades `ours` for the other copy's value.
    pub fn exchange<const N: usize>(&mut self, ours: [u8; N]) -> Result<[u8; N]> {
        let mut theirs = [0; N];
        self.stream.write_all(&ours)?;
        self.stream
            .read_exact(&mut theirs)
            .context("the other end has stopped")?;
        Ok(theirs)
    }

    /// Waits until the other copy is here too.
    pub fn sync(&mut self) -> Result<()> {
        self.exchange([0]).map(drop)
    }
}
