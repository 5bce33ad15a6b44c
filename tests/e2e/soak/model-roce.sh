# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The model's RoCE features under the C driver, beyond what the interop scenario shows.
# lab: --driver c --peer rxe
# lab: --driver c

source ../lib/pair.sh
source ../lib/roce.sh
source ../lib/verbs.sh

set_drop() {
	[[ $DRIVER != c ]] || lab-model set "drop=$1"
	lab-sync "drop $1"
}

with_rxe() {
	local feature
	check "two-level regions" raises mr-two-level verbs_pair data two-level
	check "enhanced bursts" raises bursts-edpm verbs_pair data inline
	check "legacy bursts" raises bursts-ldpm verbs_pair data send
	check "every burst equals its WQE" stays_zero bursts-mismatched
	check "IPv6" over_ipv6
	check "VLAN" over_vlan
	for feature in solicited fence atomics; do
		check "feature: $feature" verbs_pair feature $feature
	done
	check "SRQ" pingpong_pair ibv_srq_pingpong -q 4

	set_drop 2
	check "rping with 2% of frames dropped" raises roce-retransmits rping_pair -S 60000
	check "reads with 2% of frames dropped" verbs_pair data read
	set_drop 0
	check "no frame had a bad ICRC" stays_zero roce-icrc-errors
}

# rxe has neither XRC nor RoCE v1.
with_itself() {
	check "loop-back: rping" raises looped-frames rping_pair -S 4000
	check "loop-back: reads" perftest_pair cm ib_read_bw -s 1048576
	check "RoCE v1" over_v1
	check "RoCE v1: rdma_cm" rdma_cm_over_v1
	check "XRC" xrc
}

if alone; then with_itself; else with_rxe; fi
