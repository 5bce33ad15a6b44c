# SPDX-License-Identifier: GPL-2.0-only
"""Sends UDP datagrams with a right and a wrong checksum, or says which came as verified."""

import argparse
import socket
import struct
import time

PORT = 20999
RIGHT, WRONG = b"right", b"wrong"
ETH_P_IP = 0x0800
SOL_PACKET, PACKET_AUXDATA, TP_STATUS_CSUM_VALID = 263, 8, 1 << 7


def send(address: str) -> None:
    """Repeats them until it is killed, as the receiver may be slow to start."""
    plain = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP)
    damaged = struct.pack("!4H", PORT, PORT, 8 + len(WRONG), 1) + WRONG
    while True:
        plain.sendto(RIGHT, (address, PORT))
        raw.sendto(damaged, (address, 0))
        time.sleep(0.2)


def receive(interface: str) -> None:
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)
    packets.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    packets.bind((interface, ETH_P_IP))
    verified: dict[bytes, bool] = {}
    while len(verified) < 2:
        packet, [(_, _, about)], _, _ = packets.recvmsg(2048, 64)
        # The end of the outermost IP packet, which in a tunnel is also that of the inner one.
        (length,) = struct.unpack_from("!H", packet, 2)
        payload = packet[length - len(RIGHT) : length]
        if packet[9] == socket.IPPROTO_UDP and payload in (RIGHT, WRONG):
            (status,) = struct.unpack_from("I", about)
            verified[payload] = bool(status & TP_STATUS_CSUM_VALID)
    print(*(name.decode() for name in verified if verified[name]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["send", "receive"])
    parser.add_argument("where", help="the receiver's address, or its interface")
    options = parser.parse_args()
    {"send": send, "receive": receive}[options.action](options.where)
