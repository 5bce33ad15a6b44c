// SPDX-License-Identifier: GPL-2.0-only

//! TCP and UDP between two guests. The measured one tells a server in the other what to do.

use crate::rig::variable;
use anyhow::{Context as _, Result};
use clap::{Parser, ValueEnum};
use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket},
    thread,
    time::Duration,
};
use userverbs::counted;

const CONTROL_PORT: u16 = 9997;
const DATA_PORT: u16 = 9998;
/// The lab's XDP programs take the datagrams for this port.
const XDP_PORT: u16 = 9999;
/// Longer than a datagram takes, so that none is lost and each has an interrupt of its own.
const GAP: Duration = Duration::from_millis(4);

/// As the measured guest sees it.
#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    TcpSend,
    TcpReceive,
    /// A request, and an answer as long.
    TcpExchange,
    UdpSend,
    UdpReceive,
    Xdp,
}

#[derive(Parser)]
pub struct Traffic {
    server: Ipv4Addr,
    kind: Kind,
    /// Of each write.
    bytes: usize,
    rounds: u32,
}

impl Traffic {
    fn run(&self, mut stream: &TcpStream, socket: &UdpSocket, is_server: bool) -> Result<()> {
        let mut data = vec![0; self.bytes];
        let port = if matches!(self.kind, Kind::Xdp) {
            XDP_PORT
        } else {
            DATA_PORT
        };
        let other = (stream.peer_addr()?.ip(), port);
        for _ in 0..self.rounds {
            match (self.kind, is_server) {
                (Kind::TcpSend, false) | (Kind::TcpReceive, true) => stream.write_all(&data)?,
                (Kind::TcpSend, true) | (Kind::TcpReceive, false) => {
                    stream.read_exact(&mut data)?
                }
                (Kind::TcpExchange, false) => stream
                    .write_all(&data)
                    .and_then(|()| stream.read_exact(&mut data))?,
                (Kind::TcpExchange, true) => stream
                    .read_exact(&mut data)
                    .and_then(|()| stream.write_all(&data))?,
                (Kind::UdpSend, false) | (Kind::UdpReceive | Kind::Xdp, true) => {
                    socket.send_to(&data, other)?;
                    thread::sleep(GAP);
                }
                (Kind::UdpSend, true) | (Kind::UdpReceive, false) => {
                    _ = socket.recv(&mut data).context("a datagram is lost")?
                }
                (Kind::Xdp, false) => {}
            }
        }
        Ok(())
    }

    pub fn measure(&self) -> Result<()> {
        let (socket, mut stream) = (
            data_socket()?,
            TcpStream::connect((self.server, CONTROL_PORT))?,
        );
        stream.set_nodelay(true)?;
        writeln!(stream, "{}", Vec::from_iter(env::args().skip(1)).join(" "))?;
        stream.read_exact(&mut [0])?;
        counted(|| {
            stream.write_all(&[0])?;
            self.run(&stream, &socket, false)?;
            Ok(io::copy(&mut stream, &mut io::sink()).map(drop)?)
        })
    }
}

fn data_socket() -> Result<UdpSocket> {
    let socket = UdpSocket::bind((variable::<Ipv4Addr>("LOCAL_IP")?, DATA_PORT))?;
    socket.set_read_timeout(Some(Duration::from_secs(30)))?;
    Ok(socket)
}

pub fn serve() -> Result<()> {
    let socket = data_socket()?;
    for stream in TcpListener::bind((Ipv4Addr::UNSPECIFIED, CONTROL_PORT))?.incoming() {
        let (mut stream, mut request) = (stream?, String::new());
        stream.set_nodelay(true)?;
        BufReader::new(&stream).read_line(&mut request)?;
        stream.write_all(&[0])?;
        stream.read_exact(&mut [0])?;
        Traffic::try_parse_from(request.split_whitespace())?.run(&stream, &socket, true)?;
    }
    Ok(())
}
