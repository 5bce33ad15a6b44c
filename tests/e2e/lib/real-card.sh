# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Helpers of the real-card scenarios. Those run on the C driver too, which checks the model.

source "$LAB_CHECKOUT/tests/e2e/lib/faults.sh"

# shellcheck disable=SC2034 # The scenarios use it.
RECOVERED=': recovered\|Recovery handling is done'

upsets() {
	local counter
	for counter in loads resets chip-resets violations; do model_reading $counter; done
}

# undisturbed COMMAND...: it succeeds, with no reset, no new load and no violation.
undisturbed() {
	local before
	[[ $PCI_DEV ]] || { "$@"; return; }
	before=$(upsets)
	"$@" && [[ $(upsets) == "$before" ]] && return
	dmesg | tail -n 5
	false
}

# with KEY=VALUE USUAL COMMAND...: sets the key for as long as the command takes.
with() {
	local status=0
	[[ -z $PCI_DEV ]] || lab-model set "$1" || return
	"${@:3}" || status=$?
	[[ -z $PCI_DEV ]] || lab-model set "${1%%=*}=$2"
	return $status
}

# The next ramrod gets no answer.
hangs() {
	lab-model set storms=hung && ! timeout 60 ibv_rc_pingpong -d "$(ls "/sys/bus/pci/devices/$PCI_DEV/infiniband")" &>/dev/null
}

# The rping of start_traffic goes on.
traffic_flows() {
	eventually 20 counts_more_than cqes $(($(model_reading cqes) + 20))
}

# under_traffic COMMAND...
under_traffic() {
	local status=0
	start_traffic && "$@" && traffic_flows || status=$?
	kill_traffic
	return $status
}

# restore_rdma DRIVER: the C driver's recovery leaves the port without its RDMA device.
restore_rdma() {
	[[ $1 == rust ]] || { rmmod qedr && modprobe qedr; }
}

# The C driver's dump needs registers that the model does not have.
spare_the_c_driver_its_dump() {
	devlink health set "pci/$1" reporter fw_fatal auto_dump false
}
