# SPDX-License-Identifier: GPL-2.0-only
"""Loads an XDP program and pins it: xdp_program.py PATH drop | tx | redirect IFINDEX

The program passes all but IPv4 datagrams to port 9999. Those it drops, or sends back.
"""

import ctypes
import os
import socket
import struct
import sys

SYS_BPF, PROG_LOAD, OBJ_PIN, PROG_TYPE_XDP = 321, 5, 6, 6
DROP, PASS, TX = 1, 2, 3
REDIRECT_HELPER = 23
LOAD = {1: 0x71, 2: 0x69, 4: 0x61}
STORE = {2: 0x6B, 4: 0x63}
MOVE, MOVE_REGISTER, ADD, CALL, EXIT = 0xB7, 0xBF, 0x07, 0x85, 0x95
JUMP_IF_ABOVE_REGISTER, JUMP_UNLESS_EQUAL = 0x2D, 0x55
# The opcode, the two registers, the offset and the constant.
Instruction = tuple[int, int, int, int, int]


def swap(size: int, first: int, second: int) -> list[Instruction]:
    loads = [(LOAD[size], 4, 2, first, 0), (LOAD[size], 5, 2, second, 0)]
    return [*loads, (STORE[size], 2, 4, second, 0), (STORE[size], 2, 5, first, 0)]


def program(action: str, arguments: list[str]) -> list[Instruction]:
    body = swap(4, 0, 6) + swap(2, 4, 10) + swap(4, 26, 30) + swap(2, 34, 36)
    if action == "drop":
        body = [(MOVE, 0, 0, 0, DROP)]
    elif action == "tx":
        body += [(MOVE, 0, 0, 0, TX)]
    else:
        body += [(MOVE, 1, 0, 0, int(arguments[0])), (MOVE, 2, 0, 0, 0)]
        body += [(CALL, 0, 0, 0, REDIRECT_HELPER)]
    fields = [(2, 12, socket.htons(0x800)), (1, 23, 17), (2, 36, socket.htons(9999))]
    for size, offset, value in fields:
        body = [
            (LOAD[size], 4, 2, offset, 0),
            (JUMP_UNLESS_EQUAL, 4, 0, len(body), value),
            *body,
        ]
    start = [(MOVE, 0, 0, 0, PASS), (LOAD[4], 2, 1, 0, 0), (LOAD[4], 3, 1, 4, 0)]
    start += [(MOVE_REGISTER, 4, 2, 0, 0), (ADD, 4, 0, 0, 42)]
    return [
        *start,
        (JUMP_IF_ABOVE_REGISTER, 4, 3, len(body), 0),
        *body,
        (EXIT, 0, 0, 0, 0),
    ]


def bpf(command: int, attributes: bytes) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(
        SYS_BPF, command, attributes, len(attributes)
    )
    if result < 0:
        sys.exit(f"bpf: {os.strerror(ctypes.get_errno())}")
    return result


def main() -> None:
    instructions = program(sys.argv[2], sys.argv[3:])
    packed = (
        struct.pack("BBhi", op, to | of << 4, *rest)
        for op, to, of, *rest in instructions
    )
    buffers = [
        ctypes.create_string_buffer(data)
        for data in (b"".join(packed), b"GPL", os.fsencode(sys.argv[1]))
    ]
    code, licence, path = map(ctypes.addressof, buffers)
    loaded = bpf(
        PROG_LOAD, struct.pack("IIQQ", PROG_TYPE_XDP, len(instructions), code, licence)
    )
    bpf(OBJ_PIN, struct.pack("QI", path, loaded))


main()
