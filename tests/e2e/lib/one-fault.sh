# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Faults that mean the same to both drivers. Each strikes in mid-traffic, and is over when its
# function returns.

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

DEVICE=/sys/bus/pci/devices/$PCI_DEV
PCI_DRIVER=$(realpath "$DEVICE/driver")
LIMIT=20

# for_a_while SETTING UNDO: a process opens the device meanwhile, and is made to close it.
for_a_while() {
	lab-model set "$1" || return
	timeout -s KILL 15 ibv_rc_pingpong &>/dev/null
	lab-model set "$2"
}

none() { true; }
hung_ramrod() { for_a_while "ramrod-hang=$REGISTER_MR" ramrod-hang=none; }
failed_teardown() { for_a_while "ramrod-fail=$DEREGISTER_MR" ramrod-fail=none; }
lost_interrupts() { for_a_while interrupts=lost interrupts=normal; }
firmware_assertion() { lab-model set attention=fatal; }
function_reset() { echo 1 >"$DEVICE/reset"; }
dropped_doorbells() { lab-model set attention=doorbell; }
garbage_events() { lab-model set eq=garbage; }
garbage_notifications() { lab-model set cnq=garbage; }
unbinding() { unbind && comes_back; }

pulled_adapter() {
	lab-model set slot=empty && echo 1 >"$DEVICE/remove" &&
		lab-model set slot=full && echo 1 >/sys/bus/pci/rescan && lab-driver up
}

# outlives FAULT. The last stage that it prints is where a driver has got stuck.
outlives() {
	start_traffic || return
	echo "stage: the fault"
	"$1" || return
	# A driver that has not noticed the fault yet would pass for one that has recovered.
	sleep 10
	echo "stage: killing the processes"
	kill_traffic
	echo "stage: a new rping"
	eventually 45 carries_rdma || return
	echo "stage: unloading"
}
