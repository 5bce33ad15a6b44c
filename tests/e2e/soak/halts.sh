# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Halts and recoveries that take long.
# lab: --kernel debug --timeout 1500
# lab: --kernel debug --transport iwarp --timeout 1500

source ../lib/faults.sh

# The firmware is slow to release a QP's CIDs. Only the QP that needs them again fails.
keeps_a_connection() {
	dmesg -C
	lab-model set destroy-latency=30s && ! verbs states reuse &>/dev/null &&
		lab-model set destroy-latency=0ms && logged "the firmware holds on to *" && carries_rdma &&
		(($(model_reading resets) == 0))
}

tells_a_process() {
	stdbuf -oL ibv_asyncwatch >/tmp/events 2>&1 &
	eventually 20 grep -q 'async event FD' /tmp/events &&
		recovers "an assertion failed*" lab-model set attention=fatal &&
		eventually 20 grep -q IBV_EVENT_DEVICE_FATAL /tmp/events
}

# without_rdma_firmware FAULT OUTCOME: five loads try to start it, and none is called a recovery.
without_rdma_firmware() {
	dmesg -C
	lab-model set "$1=$FUNC_INIT" && lab-model set attention=fatal && await_log "$2" &&
		lab-model set "$1=none" && [[ $(driver_log) != *recovered* ]] &&
		(($(driver_log | grep -c FUNC_INIT) == 5))
}

has_carrier() {
	(($(<"/sys/class/net/$NETDEV/carrier")))
}

restarts() {
	devlink dev reload "pci/$PCI_DEV" && carries_rdma
}

goes_on_with_ethernet() {
	without_rdma_firmware ramrod-fail 'going on without it' && eventually 30 has_carrier && restarts
}

gives_up() {
	without_rdma_firmware ramrod-hang 'giving up' && cannot_do_dma && restarts
}

notices_all_ones() {
	dmesg -C
	start_traffic && lab-model set slot=empty && await_log 'giving up' && kill_traffic &&
		[[ $(driver_log) == 'the adapter does not answer'* ]] && remove_adapter && put_adapter_back
}

[[ $TRANSPORT == iwarp ]] ||
	check "firmware that keeps a connection needs no restart" keeps_a_connection
check "a process gets a fatal event" tells_a_process
check "a port whose firmware refuses RDMA keeps Ethernet" goes_on_with_ethernet
check "recovery gives up if starting RDMA hangs each time" gives_up
check "an adapter that reads as all ones is given up" notices_all_ones
check "rping works after these" carries_rdma
