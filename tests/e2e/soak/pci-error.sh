# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The driver recovers from errors that the PCIe root port reports, while processes use the device.
# lab: --kernel debug --root-port --timeout 900
# lab: --kernel debug --transport iwarp --root-port --timeout 900

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh
# shellcheck source=tests/e2e/lib/storage.sh
source ../lib/storage.sh

COMPLETION_TIMEOUT=0x4000
MALFORMED_PACKET=0x40000

# inject STATUS: writes a `struct aer_error_inj` with that uncorrectable status.
inject() {
	python3 -c 'import struct, sys
bus, status = (int(number, 16) for number in sys.argv[1:])
sys.stdout.buffer.write(struct.pack("BBB7I", bus, 0, 0, status, *[0] * 6))' \
		"${PCI_DEV:5:2}" "$1" >/dev/aer_inject
}

recovers_in_traffic() {
	start_traffic && recovers "the PCI bus reports an error" inject "$1" && kill_traffic && carries_rdma
}

check "an error that spares the link" recovers_in_traffic $COMPLETION_TIMEOUT
check "a fatal error" recovers_in_traffic $MALFORMED_PACKET

nvme_export use_srq=1 srq_size=256 && nvme_attach || exit
check "NVMe data verifies across one" nvme_under_io 1 recovers "the PCI bus *" inject $MALFORMED_PACKET
nvme_detach
