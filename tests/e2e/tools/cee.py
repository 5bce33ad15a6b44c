# SPDX-License-Identifier: GPL-2.0-only
"""Sends dcbnl's CEE requests, like lldpad: cee.py IF commit | pfc PRIORITY | shares PERCENT..."""

import socket
import struct
import sys

RTM_SETDCB = 79
REQUEST_AND_ACK = 5
NLMSG_ERROR = 2
CMD_PGTX_SCFG, CMD_PFC_SCFG, CMD_SET_ALL = 4, 8, 9
ATTR_IFNAME, ATTR_PFC_CFG, ATTR_PG_CFG, ATTR_SET_ALL = 1, 4, 6, 7
PG_ATTR_BW_ID_0 = 11
NESTED = 0x8000


def attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def request(interface: str, command: int, attributes: bytes) -> None:
    body = struct.pack("BBH", 0, command, 0)
    body += attribute(ATTR_IFNAME, interface.encode() + b"\0") + attributes
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as link:
        link.send(
            struct.pack("IHHII", 16 + len(body), RTM_SETDCB, REQUEST_AND_ACK, 1, 0)
            + body
        )
        reply = link.recv(4096)
    # The status is an error, or else the one byte of the reply's attribute.
    if struct.unpack_from("H", reply, 4)[0] == NLMSG_ERROR or reply[24] != 0:
        sys.exit(f"command {command} has failed")


def main() -> None:
    interface, action = sys.argv[1:3]
    if action == "pfc":
        flags = (bytes([priority == int(sys.argv[3])]) for priority in range(8))
        table = b"".join(
            attribute(1 + priority, flag) for priority, flag in enumerate(flags)
        )
        request(interface, CMD_PFC_SCFG, attribute(NESTED | ATTR_PFC_CFG, table))
    elif action == "shares":
        shares = enumerate(map(int, sys.argv[3:]), PG_ATTR_BW_ID_0)
        table = b"".join(attribute(kind, bytes([share])) for kind, share in shares)
        request(interface, CMD_PGTX_SCFG, attribute(NESTED | ATTR_PG_CFG, table))
    else:
        request(interface, CMD_SET_ALL, attribute(ATTR_SET_ALL, b"\1"))


main()
