# SPDX-License-Identifier: GPL-2.0-only
"""rds_echo.py serve|call LOCAL_IP PEER_IP: numbered messages over RDS, until /tmp/enough exists."""

import os
import random
import socket
import sys
import time

PORT = 4000
# RDS repeats what a broken connection has lost. But both ends call at once and refuse each other,
# which in a slow guest can go on from one restart to the next.
PATIENCE = 1200


def serve(endpoint: socket.socket) -> None:
    while True:
        message, caller = endpoint.recvfrom(1 << 16)
        endpoint.sendto(message, caller)


def call(endpoint: socket.socket, peer: str) -> None:
    endpoint.settimeout(PATIENCE)
    count = 0
    while count == 0 or not os.path.exists("/tmp/enough"):
        message = count.to_bytes(4) + random.randbytes(random.randrange(20000))
        endpoint.sendto(message, (peer, PORT))
        if endpoint.recv(1 << 16) != message:
            sys.exit(f"message {count} came back wrong")
        count += 1
        time.sleep(0.2)
    print(f"# RDS carried {count} messages")


def main() -> None:
    part, local, peer = sys.argv[1:]
    endpoint = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    endpoint.bind((local, PORT if part == "serve" else 0))
    if part == "serve":
        serve(endpoint)
    else:
        call(endpoint, peer)


main()
