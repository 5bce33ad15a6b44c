# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The driver recovers from errors that the PCIe root port reports, while processes use the device.
# lab: --kernel debug --root-port --timeout 900
# lab: --kernel debug --transport iwarp --root-port --timeout 900

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh
# shellcheck source=tests/e2e/lib/storage.sh
source ../lib/storage.sh
# shellcheck source=tests/e2e/lib/aer.sh
source ../lib/aer.sh

# in_traffic COMMAND...
in_traffic() {
	start_traffic && "$@" && kill_traffic && carries_rdma
}

cause="the PCI bus reports an error"
check "an error that spares the link" in_traffic recovers "$cause" inject_pci_error $COMPLETION_TIMEOUT
check "a fatal error" in_traffic recovers "$cause" inject_pci_error $MALFORMED_PACKET

nvme_export use_srq=1 srq_size=256 && nvme_attach || exit
check "NVMe data verifies across one, beside rping" \
	in_traffic nvme_under_io 1 recovers "the PCI bus *" inject_pci_error $MALFORMED_PACKET
nvme_detach
