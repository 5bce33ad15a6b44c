# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Faults that mean the same to both drivers. Each is over when its function returns.

source ../lib/faults.sh
source ../lib/storage.sh
source ../lib/aer.sh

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
management_restart() { lab-model set mcp=restart; }
pci_error() { inject_pci_error $MALFORMED_PACKET; }
link_flaps() { repeat 5 link_flap; }
function_reset() { echo 1 >"$DEVICE/reset"; }
dropped_doorbells() { lab-model set attention=doorbell; }
garbage_events() { lab-model set eq=garbage; }
garbage_notifications() { lab-model set cnq=garbage; }
# The stopped processes cannot close the device.
unbinding() { kill -STOP "${TRAFFIC[@]}" && unbind && comes_back; }

pulled_adapter() { lab-model set slot=empty && remove_adapter && put_adapter_back; }

# These faults start their own traffic.

kills() { leaves_nothing repeat 20 killed_in_traffic && leaves_nothing repeat 20 killed_in_a_creation; }
cycles() { leaves_nothing verbs cycles "$LOCAL_IP:30000" 300; }
bad_driver_data() { leaves_nothing abi_as_nobody; }

exhaustion() {
	local kind
	for kind in pd cq qp srq; do
		echo "stage: every $kind"
		leaves_nothing verbs exhaust $kind || return
	done
}

nvme_across_a_pci_error() {
	nvme_export use_srq=0 && nvme_attach && nvme_under_io 1 noticed pci_error &&
		verified_io "$NVME_DISK" && nvme_detach
}

# noticed FAULT: a driver that has not noticed it yet would pass for one that has recovered.
noticed() {
	"$1" && sleep 10
}

# in_traffic FAULT
in_traffic() {
	start_traffic && noticed "$1" || return
	echo "stage: killing the processes"
	kill_traffic
}

# outlives COMMAND...: the last stage that it prints is where a driver has got stuck.
outlives() {
	echo "stage: the fault"
	"$@" || return
	echo "stage: a new rping"
	eventually 45 carries_rdma || return
	echo "stage: unloading"
}
