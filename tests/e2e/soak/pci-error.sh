# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The driver recovers from errors that the PCIe root port reports, while processes use the device.
# lab: --kernel debug --root-port --timeout 900
# lab: --kernel debug --transport iwarp --root-port --timeout 900

source ../lib/faults.sh
source ../lib/storage.sh
source ../lib/aer.sh

# in_traffic COMMAND...
in_traffic() {
	start_traffic && "$@" && kill_traffic && carries_rdma
}

PF_START=8:1
cause="the PCI bus reports an error"
check "a non-fatal error resets only the function" \
	in_traffic spares_link recovers "$cause" inject_pci_error $COMPLETION_TIMEOUT
check "a fatal error" in_traffic recovers "$cause" inject_pci_error $MALFORMED_PACKET
check "a reset of the link of which nobody is told" in_traffic recovers "*" reset_link_unannounced

# lost_while_down COMMAND...: it has to bring back a port whose driver was not looking.
lost_while_down() {
	lab-model set "ramrod-fail=$PF_START" && ! devlink dev reload "pci/$PCI_DEV" 2>/dev/null &&
		lab-model set ramrod-fail=none && reset_link_unannounced && "$@" && lab-driver up &&
		carries_rdma
}

function_reset() {
	dmesg -C
	echo 1 >"/sys/bus/pci/devices/$PCI_DEV/reset" && await_log ': recovered'
}

rebind() {
	unbind && bind
}

check "a reload restores a lost configuration" lost_while_down devlink dev reload "pci/$PCI_DEV"
check "so does a reset through sysfs" lost_while_down function_reset
check "so does binding again" lost_while_down rebind

nvme_export use_srq=1 srq_size=256 && nvme_attach || exit
check "NVMe data verifies across one, beside rping" \
	in_traffic nvme_under_io 1 recovers "the PCI bus *" inject_pci_error $MALFORMED_PACKET
nvme_detach
