# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A halt for firmware that keeps a connection, and a halt as a process sees it.
# lab: --kernel debug

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

keeps_a_connection() {
	lab-model set destroy-latency=30s && ! verbs states reuse &>/dev/null &&
		lab-model set destroy-latency=0ms
}

tells_a_process() {
	stdbuf -oL ibv_asyncwatch >/tmp/events 2>&1 &
	eventually 20 grep -q 'async event FD' /tmp/events &&
		recovers "an assertion failed*" lab-model set attention=fatal &&
		eventually 20 grep -q IBV_EVENT_DEVICE_FATAL /tmp/events
}

check "firmware that keeps a connection" recovers "the firmware holds on to *" keeps_a_connection
check "a process gets a fatal event" tells_a_process
check "rping works after these" carries_rdma
