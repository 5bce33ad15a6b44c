# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A driver's life, in phases that the trace shows: the probe, the link, RDMA, a connection each way,
# DCBX and the unload.
# With eight CPUs installed, both drivers make as many CNQs.
set -e

source ../lib/two-ports.sh
source ../lib/iwarp.sh
source ../lib/phases.sh

# load C_MODULE RUST_MODULE
load() {
	if [[ $DRIVER == c ]]; then modprobe "$1"; else insmod "$LAB_MODULES/$2.ko"; fi
}

# A second function comes up first, on the C driver, and stays to the end.
start_neighbour() {
	echo 0 >/sys/bus/pci/drivers_autoprobe
	modprobe qede
	give $second c
	ip link set "$(name_of $second net)" up
}

# Up to four CPUs make two Ethernet channels at most.
for cpu in /sys/devices/system/cpu/cpu[4-7]; do
	[[ ! -e $cpu ]] || echo 0 >"$cpu/online"
done
if [[ $ROLE == main ]]; then
	[[ ! -e /sys/bus/pci/devices/$second ]] || start_neighbour
	phase probe
	load qede qed_rs
	[[ -e /sys/bus/pci/devices/$PCI_DEV/driver ]] || give "$PCI_DEV" "$DRIVER"
	phase link
	lab-driver addresses
	phase rdma
	modprobe -a ib_uverbs rdma_ucm
	load qedr qedr_rs
	eventually 30 port_is ACTIVE
	eventually 30 has_gid
else
	lab-driver load
	avoid_siw_races
fi
PINGS=1
for SERVER in peer main; do
	phase "$SERVER-serves"
	rping_pair -S 4000
done
lab-sync "connections over"
phase dcbx
[[ $ROLE != main ]] || lab-model set dcbx=pfc-roce
phase unload
lab-driver unload
phase ''
