# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Verbs that fail half-way, on the debug kernel.

source "$LAB_CHECKOUT/tests/e2e/lib/verbs.sh"

# What the driver has taken from the adapter.
objects() {
	cat "/sys/class/infiniband/$RDMA_DEV/ports/1/hw_counters/"{doorbell_windows,pds,cqs,qps,srqs,mrs}
}

has_objects() {
	[[ $(objects) == "$1" ]]
}

# gives_all_back COMMAND...
gives_all_back() {
	local before
	before=$(objects)
	leaves_nothing "$@" && eventually 10 has_objects "$before"
}

# Lets a process's fail-nth reach every allocation but the DMA checker's, which would turn it off.
allow_allocation_faults() {
	local kind checker
	mapfile -t checker < <(grep -A1 ' add_dma_entry$' /proc/kallsyms | cut -d' ' -f1)
	for kind in /sys/kernel/debug/{failslab,fail_page_alloc}; do
		echo 0 >"$kind/verbose" && echo N >"$kind/ignore-gfp-wait" &&
			echo "0x${checker[0]}" >"$kind/reject-start" &&
			echo "0x${checker[1]}" >"$kind/reject-end" || return
	done
	echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
}

with_failed_allocations() {
	allow_allocation_faults && verbs allocations
}

abi_as_nobody() {
	chmod a+rw /dev/infiniband/uverbs* && cp "$(command -v verbs-check)" /tmp/ &&
		setpriv --reuid=nobody --regid=nogroup --clear-groups \
			/tmp/verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" abi
}

has_many() {
	[[ $(rdma resource show "$RDMA_DEV") =~ " $1 "([0-9]+) ]] && ((BASH_REMATCH[1] > 8))
}

# killed_while_creating KIND...
killed_while_creating() {
	local kind
	for kind; do
		verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" exhaust "$kind" &
		eventually 60 has_many "$kind" && kill -9 $! || return
		wait $! 2>/dev/null
		(($? == 128 + 9)) || return
	done
}

check_error_paths() {
	check "each failed allocation gives a clean error" gives_all_back with_failed_allocations
	check "short or wrong driver data is refused" gives_all_back abi_as_nobody
	check "a process killed while creating leaves nothing" gives_all_back killed_while_creating qp cq mr
}
