// SPDX-License-Identifier: GPL-2.0-only

//! TCP and UDP between two guests. The measured one tells a server in the other what to do.

use anyhow::{Context as _, Result};
use clap::{Parser, ValueEnum};
use nix::sys::socket::{setsockopt, sockopt::Timestamping, TimestampingFlag};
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
const PTP_PORT: u16 = 319;
/// A Sync message of PTP's version 2.
const PTP_START: [u8; 2] = [0, 2];
/// Longer than a datagram takes, so that none is lost and each has an interrupt of its own.
const GAP: Duration = Duration::from_millis(4);

/// As the measured guest sees it.
#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Each write waits for a byte in answer.
    TcpSend,
    TcpReceive,
    /// A request, and an answer as long.
    TcpExchange,
    UdpSend,
    UdpReceive,
    Xdp,
    /// PTP's event messages, with the adapter's time stamps.
    PtpSend,
    PtpReceive,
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
        let port = match self.kind {
            Kind::Xdp => XDP_PORT,
            _ => socket.local_addr()?.port(),
        };
        data.iter_mut()
            .zip(PTP_START)
            .for_each(|(to, byte)| *to = byte);
        let other = (stream.peer_addr()?.ip(), port);
        for _ in 0..self.rounds {
            match (self.kind, is_server) {
                (Kind::TcpSend, false) | (Kind::TcpReceive, true) => stream
                    .write_all(&data)
                    .and_then(|()| stream.read_exact(&mut [0]))?,
                (Kind::TcpSend, true) | (Kind::TcpReceive, false) => {
                    stream
                        .read_exact(&mut data)
                        .and_then(|()| stream.write_all(&[0]))?
                }
                (Kind::TcpExchange, false) => stream
                    .write_all(&data)
                    .and_then(|()| stream.read_exact(&mut data))?,
                (Kind::TcpExchange, true) => stream
                    .read_exact(&mut data)
                    .and_then(|()| stream.write_all(&data))?,
                (Kind::UdpSend | Kind::PtpSend, false)
                | (Kind::UdpReceive | Kind::PtpReceive | Kind::Xdp, true) => {
                    socket.send_to(&data, other)?;
                    thread::sleep(GAP);
                }
                (Kind::UdpSend | Kind::PtpSend, true)
                | (Kind::UdpReceive | Kind::PtpReceive, false) => {
                    _ = socket.recv(&mut data).context("a datagram is lost")?
                }
                (Kind::Xdp, false) => {}
            }
        }
        Ok(())
    }

    pub fn measure(&self) -> Result<()> {
        let (socket, mut stream) = (
            self.data_socket()?,
            TcpStream::connect((self.server, CONTROL_PORT))?,
        );
        if let Kind::PtpSend = self.kind {
            let wanted = TimestampingFlag::SOF_TIMESTAMPING_TX_HARDWARE;
            setsockopt(&socket, Timestamping, &wanted)?;
        }
        stream.set_nodelay(true)?;
        writeln!(stream, "{}", Vec::from_iter(env::args().skip(1)).join(" "))?;
        stream.read_exact(&mut [0])?;
        counted(|| {
            stream.write_all(&[0])?;
            self.run(&stream, &socket, false)?;
            Ok(io::copy(&mut stream, &mut io::sink()).map(drop)?)
        })
    }

    fn data_socket(&self) -> Result<UdpSocket> {
        let port = match self.kind {
            Kind::PtpSend | Kind::PtpReceive => PTP_PORT,
            _ => DATA_PORT,
        };
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, port))?;
        socket.set_read_timeout(Some(Duration::from_secs(30)))?;
        Ok(socket)
    }
}

pub fn serve() -> Result<()> {
    for stream in TcpListener::bind((Ipv4Addr::UNSPECIFIED, CONTROL_PORT))?.incoming() {
        let (mut stream, mut request) = (stream?, String::new());
        stream.set_nodelay(true)?;
        BufReader::new(&stream).read_line(&mut request)?;
        let traffic = Traffic::try_parse_from(request.split_whitespace())?;
        let socket = traffic.data_socket()?;
        stream.write_all(&[0])?;
        stream.read_exact(&mut [0])?;
        traffic.run(&stream, &socket, true)?;
    }
    Ok(())
}
