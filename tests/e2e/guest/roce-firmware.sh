# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# lab: --kernel debug
# RoCE verbs when memory runs out, a process misbehaves, or the firmware refuses or is slow.

source ../lib/life.sh
source ../lib/verbs.sh
source ../lib/error-paths.sh
source ../lib/roce.sh

# restarts COMMAND...: the RDMA driver unloads in silence straight after COMMAND, and works again.
restarts() {
	dmesg -C
	"$@" && rmmod qedr_rs && [[ -z $(driver_log) ]] && lab-driver load && rping_pair -S 4000
}

returns_to_roce_v1() {
	local v1
	v1=$(find_gid v1 "$NETDEV" :ffff: && echo "$GID_INDEX") && verbs change-gid "$v1"
}

at_rest=$(objects)
check "a command that the firmware refuses changes nothing" verbs faults
check "doorbells from before a QP's reset are not rung again" verbs states replay
check "a reset QP goes from RoCE v2 to v1" returns_to_roce_v1
check_error_paths

lab-model set destroy-latency=500ms
check "a reset QP connects again only once the firmware has let go" verbs states reuse
check "new QPs avoid the ids that the firmware still holds" verbs states query
check "all objects are given back" eventually 5 has_objects "$at_rest"
check "unloading waits for the firmware to let go" restarts verbs states query
lab-model set destroy-latency=0ms

check "completion queues work across a second restart" restarts true
