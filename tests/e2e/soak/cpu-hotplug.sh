# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The RDMA device's limits depend on the number of CPUs, but a change of that does not replace it.
# lab: --cpus 2

source ../lib/faults.sh
source ../lib/restarts.sh

CPUS=/sys/devices/system/cpu

removes_a_cpu() {
	echo 1 >$CPUS/cpu1/firmware_node/eject && eventually 60 grep -qx 0 $CPUS/present
}

check "a CPU is removed" removes_a_cpu
check "the RDMA device stays through a recovery" keeps_settings halt_and_recover
check "and through a reload" keeps_settings reload
check "and it works" carries_rdma
