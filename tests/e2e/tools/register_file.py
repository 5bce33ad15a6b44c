# SPDX-License-Identifier: GPL-2.0-only
"""register_file.py DEVICE FILE: maps the file, and registers it once /tmp/go exists."""

import ctypes
import mmap
import sys
import time
from pathlib import Path

from pyverbs.device import Context  # type: ignore[import-not-found]
from pyverbs.mr import MR  # type: ignore[import-not-found]
from pyverbs.pd import PD  # type: ignore[import-not-found]


def main() -> None:
    pd = PD(Context(name=sys.argv[1]))
    with open(sys.argv[2], "r+b") as file:
        pages = mmap.mmap(file.fileno(), 0)
        address = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        Path("/tmp/mapped").touch()
        while not Path("/tmp/go").exists():
            time.sleep(0.1)
        MR(pd, len(pages), 0, address=address)


main()
