# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# PCIe errors. Needs the lab option --root-port.

# shellcheck disable=SC2034
COMPLETION_TIMEOUT=0x4000 MALFORMED_PACKET=0x40000

# inject_pci_error STATUS: writes a `struct aer_error_inj` with that uncorrectable status.
inject_pci_error() {
	modprobe aer_inject || return
	python3 -c 'import struct, sys
bus, status = (int(number, 16) for number in sys.argv[1:])
sys.stdout.buffer.write(struct.pack("BBB7I", bus, 0, 0, status, *[0] * 6))' \
		"${PCI_DEV:5:2}" "$1" >/dev/aer_inject
}
