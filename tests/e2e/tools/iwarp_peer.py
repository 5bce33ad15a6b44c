# SPDX-License-Identifier: GPL-2.0-only
"""Plays the other end of iWARP handshakes on plain TCP sockets.

usage: iwarp_peer.py calls|listens ADDRESS PORT MSS    the connection must get this MSS
       iwarp_peer.py waits ADDRESS PORT COUNT          sends so many requests, and stays
       iwarp_peer.py is-silent ADDRESS PORT 0          takes a call, calls back, and says nothing
       iwarp_peer.py calls-only ADDRESS PORT 0         calls, and says nothing
"""

import contextlib
import selectors
import signal
import socket
import sys

REQUEST = b"MPA ID Req Frame\x40\x01\0\0"


def has_mss(connection: socket.socket, wanted: int) -> bool:
    mss = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG)
    print(f"# the MSS is {mss}")
    return mss == wanted


def send_requests(address: tuple[str, int], count: int) -> None:
    """Gives up the calls that are not through once none has been for five seconds."""
    calls = [socket.socket() for _ in range(count)]
    waiting = selectors.DefaultSelector()
    for call in calls:
        call.setblocking(False)
        call.connect_ex(address)
        waiting.register(call, selectors.EVENT_WRITE, call)
    while ready := waiting.select(5):
        for key, _ in ready:
            waiting.unregister(key.data)
            with contextlib.suppress(OSError):
                key.data.send(REQUEST)
    for key in waiting.get_map().values():
        key.data.close()
    signal.pause()


def stay_silent(address: tuple[str, int]) -> None:
    server = socket.create_server(("", address[1]))
    with server.accept()[0], socket.create_connection(address, 60):
        signal.pause()


def main() -> int:
    role, host, port, number = sys.argv[1:]
    address = (host, int(port))
    if role == "waits":
        send_requests(address, int(number))
    if role == "calls-only":
        with socket.create_connection(address, 60):
            signal.pause()
    if role == "is-silent":
        stay_silent(address)
    if role == "calls":
        connection = socket.create_connection(address, 60)
    else:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        server = socket.create_server(("", int(port)), family=family)
        server.settimeout(60)
        connection = server.accept()[0]
    return int(not has_mss(connection, int(number)))


if __name__ == "__main__":
    sys.exit(main())
