# SPDX-License-Identifier: GPL-2.0-only
"""Has scapy compute the ICRC of every RoCE v2 frame in a capture."""

import argparse
import sys

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

ICRC_BYTES = 4


def icrc_is_right(frame: bytes) -> bool:
    packet = Ether(frame)
    del packet[BTH].icrc
    return bytes(packet) == frame


def flip_a_bit(frame: bytes) -> bytes:
    damaged = bytearray(frame)
    damaged[-ICRC_BYTES - 1] ^= 1
    return bytes(damaged)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture")
    frames = [
        frame
        for frame, _ in RawPcapReader(parser.parse_args().capture)
        if BTH in Ether(frame)
    ]
    wrong = sum(not icrc_is_right(frame) for frame in frames)
    print(f"{len(frames)} RoCE frames, {wrong} with a wrong ICRC")
    if not frames or icrc_is_right(flip_a_bit(frames[0])):
        print("the check proves nothing: no frames, or a damaged one passed")
        return 1
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
