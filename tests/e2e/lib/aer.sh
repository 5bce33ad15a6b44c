# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# PCIe errors. Needs the lab option --root-port.

# shellcheck disable=SC2034
COMPLETION_TIMEOUT=0x4000 MALFORMED_PACKET=0x40000

# inject_pci_error STATUS [ADDRESS]: writes a `struct aer_error_inj` with that uncorrectable status.
inject_pci_error() {
	local address=${2:-$PCI_DEV}
	modprobe aer_inject || return
	python3 -c 'import struct, sys
bus, function, status = (int(number, 16) for number in sys.argv[1:])
sys.stdout.buffer.write(struct.pack("BBB7I", bus, 0, function, status, *[0] * 6))' \
		"${address:5:2}" "${address: -1}" "$1" >/dev/aer_inject
}

# Pulses the secondary bus reset of the port above the adapter. Linux does not hear of it.
reset_link_unannounced() {
	python3 -c 'import os, sys, time
BRIDGE_CONTROL, BUS_RESET = 0x3E, 0x40
config = os.open(sys.argv[1], os.O_RDWR)
control = os.pread(config, 1, BRIDGE_CONTROL)[0]
os.pwrite(config, bytes([control | BUS_RESET]), BRIDGE_CONTROL)
time.sleep(0.01)
os.pwrite(config, bytes([control]), BRIDGE_CONTROL)' "/sys/bus/pci/devices/$PCI_DEV/../config"
}

link_was_reset() {
	[[ $(dmesg) == *"link has been reset"* ]]
}

# spares_link COMMAND...: the command begins by clearing the log.
spares_link() {
	"$@" && ! link_was_reset
}
