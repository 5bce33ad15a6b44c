# SPDX-License-Identifier: GPL-2.0-only
"""Sends SYNs, good and bad, to the other guest's iWARP listeners, and sees which are answered.

usage: iwarp_syns.py EXACT_PORT EXACT_BACKLOG WILDCARD_PORT MARKER_PORT

The first listener is on that guest's IPv4 address. The second is on the IPv4 wildcard, with a
backlog above the driver's spare endpoints. The third only shows when the driver has caught up.
"""

import contextlib
import itertools
import os
import socket
import struct
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

# Three quarters of the spare endpoints.
SHARE = 192
SECONDS = 50
BATCH = 50
CLOSED_PORT = 9
FIN, SYN, RST, ACK = 1, 2, 4, 16
SO_RCVBUFFORCE = 33
ETH_P_IP, ETH_P_IPV6, ETH_P_ALL = 0x800, 0x86DD, 3
# Nobody has these, so that no TCP but ours answers the SYN-ACKs.
CALLER, CALLER6 = "192.0.2.99", "2001:db8::99"
TARGET, TARGET6 = os.environ["PEER_IP"], os.environ["PEER_IP6"]


def checksum(data: bytes) -> bytes:
    number = int.from_bytes(data + bytes(len(data) % 2))
    return (-number % 0xFFFF).to_bytes(2)


@dataclass(frozen=True)
class Segment:
    mac: bytes
    port: int
    source_port: int
    flags: int = SYN
    tag: bytes = b""
    ipv6: bool = False
    target: str = TARGET
    options: bytes = b""
    payload: bytes = b""
    fragment: int = 0
    extra_ip_length: int = 0
    extra_ip_words: int = 0
    extra_tcp_words: int = 0
    damaged: bool = False

    def tcp(self, addresses: bytes) -> bytes:
        words = 5 + len(self.options) // 4 + self.extra_tcp_words
        sequence = int(self.flags == RST)
        fields = (
            self.source_port,
            self.port,
            sequence,
            0,
            words << 4,
            self.flags,
            0xFFFF,
        )
        head, tail = (
            struct.pack("!HHIIBBH", *fields),
            bytes(2) + self.options + self.payload,
        )
        pseudo = addresses + struct.pack("!HH", 6, len(head + tail) + 2 + self.damaged)
        return head + checksum(pseudo + head + tail) + tail

    def packet(self) -> bytes:
        if self.ipv6:
            addresses = b"".join(
                socket.inet_pton(socket.AF_INET6, a) for a in (CALLER6, TARGET6)
            )
            tcp = self.tcp(addresses)
            return (
                struct.pack("!HIHBB", ETH_P_IPV6, 6 << 28, len(tcp), 6, 64)
                + addresses
                + tcp
            )
        addresses = socket.inet_aton(CALLER) + socket.inet_aton(self.target)
        tail, tcp = addresses + self.options, self.tcp(addresses)
        first = 0x45 + len(self.options) // 4 + self.extra_ip_words
        length = 12 + len(tail + tcp) + self.extra_ip_length
        head = struct.pack("!BBHHHBB", first, 0, length, 1, self.fragment, 64, 6)
        return ETH_P_IP.to_bytes(2) + head + checksum(head + tail) + tail + tcp


class Wire:
    def __init__(self, marker_port: int) -> None:
        self.marker_port = marker_port
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 25)
        self.socket.bind((os.environ["NETDEV"], ETH_P_ALL))
        self.own_mac = self.socket.getsockname()[4]
        self.answered: set[int] = set()
        self.source_ports = itertools.cycle(range(1000, 1 << 16))
        self.target_mac = b""
        self.hear_the_host()

    def syn(self, port: int) -> Segment:
        return Segment(self.target_mac, port, next(self.source_ports))

    def send(self, segments: Iterable[Segment]) -> None:
        for batch in itertools.batched(segments, BATCH, strict=False):
            for segment in batch:
                self.put(segment)
            self.settle()

    def put(self, segment: Segment) -> None:
        self.socket.send(segment.mac + self.own_mac + segment.tag + segment.packet())

    def settle(self) -> None:
        """SYNs are admitted in order, so the answer to one shows that all others are decided."""
        marker = self.syn(self.marker_port)
        self.put(marker)
        deadline = time.monotonic() + SECONDS
        while not self.count([marker]):
            if time.monotonic() > deadline:
                raise TimeoutError("the third listener does not answer")
            self.hear_the_host()
        self.put(replace(marker, flags=RST))

    def hear_the_host(self) -> None:
        with contextlib.suppress(ConnectionRefusedError):
            socket.create_connection((TARGET, CLOSED_PORT), SECONDS)
        with contextlib.suppress(BlockingIOError):
            while True:
                self.note(self.socket.recv(128, socket.MSG_DONTWAIT))

    def note(self, frame: bytes) -> None:
        kind = int.from_bytes(frame[12:14])
        if kind == ETH_P_IP and frame[26:30] == socket.inet_aton(TARGET):
            self.target_mac = frame[6:12]
        tcp = {ETH_P_IP: frame[34:], ETH_P_IPV6: frame[54:]}.get(kind, b"")
        if len(tcp) >= 20 and tcp[13] == SYN | ACK:
            self.answered.add(int.from_bytes(tcp[2:4]))

    def count(self, syns: list[Segment]) -> int:
        return sum(syn.source_port in self.answered for syn in syns)

    def reset(self, syns: list[Segment]) -> None:
        self.send(Segment(syn.mac, syn.port, syn.source_port, RST) for syn in syns)

    def answers(self, syn: Segment) -> bool:
        self.send([syn])
        # Its answer can follow the marker's, and a reset that comes before that is lost.
        self.settle()
        is_answered = self.count([syn]) == 1
        self.reset([syn])
        return is_answered

    def takes_exactly(self, room: int, port: int) -> bool:
        """Each SYN goes twice, and again while the room of earlier connections is coming back."""
        syns = [self.syn(port) for _ in range(room + 10)]
        deadline = time.monotonic() + SECONDS
        while self.count(syns) < room and time.monotonic() < deadline:
            waiting = [syn for syn in syns if syn.source_port not in self.answered]
            self.send(copy for syn in waiting for copy in (syn, syn))
        self.send(syn for syn in syns if syn.source_port not in self.answered)
        self.reset(syns)
        return self.count(syns) == room


def main() -> int:
    exact, backlog, wildcard, marker = map(int, sys.argv[1:])
    wire = Wire(marker)

    def answers(port: int = wildcard, **changes: object) -> bool:
        return wire.answers(replace(wire.syn(port), **changes))

    results = {
        "a SYN for an exact address is answered": answers(exact),
        "a SYN that fills a frame is answered": answers(
            options=b"\1" * 40, payload=bytes(1380)
        ),
        "a SYN on another VLAN is not answered": not answers(
            exact, tag=b"\x81\0\0\x09"
        ),
        "a SYN of another family is not answered": not answers(ipv6=True),
        "a SYN for another MAC is not answered": not answers(mac=b"\0\0\x5e\0\x53\x99"),
        "a SYN for another host is not answered": not answers(target="192.0.2.98"),
        "a SYN with a FIN is not answered": not answers(flags=SYN | FIN),
        "a SYN with a reset is not answered": not answers(flags=SYN | RST),
        "a fragment of a SYN is not answered": not answers(fragment=0x2000),
        "a SYN with a wrong checksum is not answered": not answers(damaged=True),
        "a SYN longer than its frame is not answered": not answers(extra_ip_length=100),
        "a SYN with too short an IP header is not answered": not answers(
            extra_ip_words=-1
        ),
        "a SYN with too short a TCP header is not answered": not answers(
            extra_tcp_words=-1
        ),
        "a SYN with too long a TCP header is not answered": not answers(
            extra_tcp_words=10
        ),
        "a listener takes as many SYNs as its backlog": wire.takes_exactly(
            backlog, exact
        ),
        "and as many again once those are reset": wire.takes_exactly(backlog, exact),
        "a listener takes only its share": wire.takes_exactly(SHARE, wildcard),
    }
    for name, passed in results.items():
        print("ok" if passed else "not ok", "-", name)
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main())
