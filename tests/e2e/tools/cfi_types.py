# SPDX-License-Identifier: GPL-2.0-only
"""cfi_types.py VMLINUX MODULE...: fails for a callback that no indirect call in C could reach.

On x86-64 the hash of a function's type stands before the function, and each indirect call adds the
negative of the hash that it expects. This covers callbacks that no scenario can make the kernel call.
"""

import re
import subprocess
import sys
from pathlib import Path

BINDINGS = Path(__file__).resolve().parents[3] / "bindings"
CRATES = {"base": "kbase", "net": "knet", "rdma": "krdma"}
CALL = re.compile(r"mov +\$0x([0-9a-f]+),%r10d")
PREAMBLE = re.compile(
    r"^[0-9a-f]+ <__cfi_(\w+)>:\n(?:.*\tnop\n)*.*\tmov +\$0x([0-9a-f]+),%eax", re.M
)


def disassemble(path: str) -> str:
    return subprocess.check_output(
        ["objdump", "-d", "--no-show-raw-insn", path], text=True
    )


def callbacks() -> set[tuple[str, str, str]]:
    """The crate, module and name of each `extern "C" fn` in the sources."""
    return {
        (crate, file.stem, name)
        for folder, crate in CRATES.items()
        for file in (BINDINGS / folder).rglob("*.rs")
        for name in re.findall(r'extern "C" fn (\w+)', file.read_text())
    }


def main() -> int:
    kernel, *modules = map(disassemble, sys.argv[1:])
    expected = {-int(value, 16) % 2**32 for value in CALL.findall(kernel)}
    preambles = [found for module in modules for found in PREAMBLE.findall(module)]
    names = subprocess.check_output(
        ["c++filt", "--format=rust"],
        input="\n".join(name for name, _ in preambles),
        text=True,
    ).splitlines()
    wrong = 0
    for crate, module, name in sorted(callbacks()):
        path = re.compile(
            rf"<?{crate}(\[\w+\])?::(\w+::)*{module}::(\w+(<.*>)?>::)?{name}(::<.*>)?"
        )
        hashes = {
            int(value, 16)
            for symbol, (_, value) in zip(names, preambles, strict=True)
            if path.fullmatch(symbol)
        }
        if not hashes or not hashes <= expected:
            print(
                f"{crate}::{module}::{name}: {'no call expects it' if hashes else 'not found'}"
            )
            wrong += 1
    print(f"{len(callbacks())} callbacks, {wrong} wrong")
    return int(wrong > 0 or not callbacks())


if __name__ == "__main__":
    sys.exit(main())
