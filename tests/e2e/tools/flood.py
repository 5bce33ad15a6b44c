# SPDX-License-Identifier: GPL-2.0-only
"""Floods the other guest with what opens a connection: SYNs on iWARP, and MADs on RoCE.

usage: flood.py PORT [cm]

It goes on until it is killed. With `cm`, the MADs are for the connection manager.
"""

import itertools
import os
import random
import socket
import struct
import sys
import zlib

from iwarp_syns import ETH_P_IP, TARGET, Wire, checksum

ROCE_PORT, UD_SEND, GSI_QKEY = 4791, 0x64, 0x80010000
CM_CLASS, CM_MESSAGES = 7, range(0x10, 0x19)
# The MAD layer itself answers a Get of a class that has no agent.
UNSERVED_CLASS, GET, SEND = 0x20, 1, 3
# More than the adapter has buffers for.
BURST = 1000


def mad(number: int, is_for_cm: bool) -> bytes:
    """Random bytes, nearly always behind a header that the MAD layer takes."""
    body = random.randbytes(256)
    if number % 16 == 0:
        return body
    kind = (CM_CLASS, 2, SEND) if is_for_cm else (UNSERVED_CLASS, 1, GET)
    head = struct.pack("!BBBB4xQH6x", 1, *kind, number, random.choice(CM_MESSAGES))
    return head + body[len(head) :]


def datagram(payload: bytes) -> bytes:
    """A RoCE v2 packet for QP 1."""
    addresses = socket.inet_aton(os.environ["LOCAL_IP"]) + socket.inet_aton(TARGET)
    transport = struct.pack("!BxHIIII", UD_SEND, 0xFFFF, 1, 0, GSI_QKEY, 1) + payload
    udp = struct.pack("!HHHH", 49152, ROCE_PORT, 8 + len(transport) + 4, 0) + transport
    head = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(udp) + 4, 1, 0x4000, 64, 17)
    packet = head + checksum(head + addresses) + addresses + udp
    invariant = bytearray(packet)
    for place in (1, 8, 10, 11, 26, 27, 32):
        invariant[place] = 0xFF
    icrc = zlib.crc32(b"\xff" * 8 + invariant).to_bytes(4, "little")
    return ETH_P_IP.to_bytes(2) + packet + icrc


def main() -> None:
    port, is_for_cm = int(sys.argv[1]), sys.argv[2:] == ["cm"]
    random.seed(1)
    wire = Wire(port)
    is_roce = os.environ["TRANSPORT"] == "roce"
    for first in itertools.count(0, BURST):
        packets = [
            datagram(mad(number, is_for_cm)) if is_roce else wire.syn(port).packet()
            for number in range(first, first + BURST)
        ]
        for packet in packets:
            wire.socket.send(wire.target_mac + wire.own_mac + packet)
        wire.hear_the_host()


main()
