# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# lab: --transport iwarp --peer siw --model close-latency=20ms --timeout 1200
# soak: --kernel debug --transport iwarp --peer siw --timeout 1200
# soak: --kernel kasan --transport iwarp --peer siw --timeout 1800
# Every byte of sends, writes and reads against siw; then each way for a connection to go, and
# storage protocols.

source ../lib/life.sh
source ../lib/verbs.sh
source ../lib/iwarp.sh
source ../lib/error-paths.sh
source ../lib/storage.sh
LIMIT=400

holdings() {
	rdma resource show "$RDMA_DEV"
	[[ $ROLE != main ]] ||
		grep . "/sys/class/infiniband/$RDMA_DEV"/ports/1/hw_counters/{connections,spare_endpoints,cids,held_buffers}
}

holds_as_at_the_start() {
	[[ $(holdings) == "$at_the_start" ]]
}

all_comes_back() {
	eventually 60 holds_as_at_the_start || { echo "$at_the_start" && holdings && false; }
}

# cases CHECK GROUP: the server prints a line for each case that has passed.
cases() {
	verbs_pair "$@" && on_main grep '^ok - ' /tmp/server.log
}

# rping's backlog is 3, and ucmatose's 1024.
raw_syns() {
	local exact=$PORT wildcard=$((PORT + 1)) marker=$((PORT + 2)) listeners=() port status=0
	if [[ $ROLE == main ]]; then
		lab-model set iwarp-timeout=60s
		rping -s -a "$LOCAL_IP" -p $exact &>/dev/null &
		listeners+=($!)
		eventually 60 listens_on_cm || status=1
		for port in $wildcard $marker; do
			ucmatose -p "$port" &>/dev/null &
			listeners+=($!)
			PORT=$port eventually 60 listens_on_cm || status=1
		done
	fi
	lab-sync "listening for SYNs"
	[[ $ROLE == main ]] || python3 ../tools/iwarp_syns.py $exact 3 $wildcard $marker || status=1
	lab-sync "SYNs sent"
	on_main kill "${listeners[@]}"
	((PORT += 3))
	return $status
}

unbinds_from_a_dead_firmware() {
	local options=(-a "$LOCAL_IP" -p "$PORT") before
	before=$(model_reading iwarp-connections)
	rping -s -P "${options[@]}" &>/dev/null &
	eventually 60 listens_on_cm || return
	while rping -c -C 1 "${options[@]}"; do :; done &>/dev/null &
	eventually 60 counts_more_than iwarp-connections $((before + 2)) && lab-model set ramrod-hang=any &&
		echo "$PCI_DEV" | timeout 120 tee "$PCI_DRIVER/unbind" >/dev/null && is_released
}

avoid_siw_races || exit
at_the_start=$(holdings)

for group in send write read inline stream; do
	check "data: $group" verbs_pair data "$group"
done
check "feature: fence" verbs_pair feature fence
# The stock kernel cannot inject faults. consumer.sh has these on iWARP too.
[[ $LAB_MODULES == */stock ]] || on_main check_error_paths
for limit in cq qp srq mr; do
	on_main check "limits: $limit" leaves_nothing verbs limits $limit
done
check "each way to end a connection" cases connections endings
for group in negotiation callers listeners streams; do
	check "a scripted peer: $group" cases scripted "$group"
done
check "SYNs, good and bad" raw_syns
check "bad peers leave nothing behind" all_comes_back
for counter in aligner_stalls oversize_fpdus syns_over_backlog syns_repeated; do
	on_main check "the driver has counted $counter" has_counted $counter
done

check "300 mixed cycles, beside ordinary TCP" verbs_pair connections cycles
check "the cycles leave nothing behind" all_comes_back
# rdma_cm may give siw a port that one of those TCP connections still has in TIME_WAIT.
[[ $DRIVER != siw ]] || echo 61000 65535 >/proc/sys/net/ipv4/ip_local_port_range
check_storage_data
lab-sync "the peer is done"
on_main check "unbinding ends when the firmware stops among connections" unbinds_from_a_dead_firmware
