# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# With two MSI-X vectors there is only Ethernet, with one nothing, and the log says why.
# lab: --no-load --model vectors=2
# lab: --no-load --model vectors=1

source ../lib/life.sh

has_only_ethernet() {
	lab-driver addresses && eventually 30 grep -qx 1 "/sys/bus/pci/devices/$PCI_DEV"/net/*/carrier &&
		! compgen -G '/sys/class/infiniband/*'
}

# The table's size, less one, is in the MSI-X capability.
vectors=$((($(od -An -tu2 -j $((0xb2)) -N2 "/sys/bus/pci/devices/$PCI_DEV/config") & 0x7ff) + 1))
modprobe ib_uverbs
dmesg -C
insmod "$LAB_MODULES/qed_rs.ko" && insmod "$LAB_MODULES/qedr_rs.ko" || exit
if ((vectors == 1)); then
	check "one vector is refused" logged "cannot get 2 MSI-X vectors*"
	check "nothing is left bound" test ! -e "/sys/bus/pci/devices/$PCI_DEV/driver"
else
	check "RDMA says why it does not start" await_log "no interrupt vector is left for RDMA"
	check "the Ethernet link comes up" has_only_ethernet
fi
