# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RoCE is sent in the traffic class that DCBX gives it, and so stops when the switch pauses that.
# lab: --kernel debug --peer rxe --model load=function

source ../lib/pair.sh
source ../lib/roce.sh
source ../lib/pfc.sh

restart() {
	devlink dev reload "pci/$PCI_DEV" && lab-driver up
}

check_pfc
check "the driver follows DCBX after a restart" follows restart
check "RoCE still waits" while_paused is_held

check "DCBX stops naming a priority for RoCE" follows lab-model set dcbx=pfc
check "a VLAN carries RoCE" over_vlan
eventually 20 find_gid v2 vlan5 :ffff:
check "a QP with the paused VLAN priority waits" while_paused is_held --sl 3
check "one with another goes on" while_paused goes_on --sl 2
