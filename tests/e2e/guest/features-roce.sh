# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What rxe cannot judge, in one guest: XRC, RoCE v1, doorbells, large pages, and rdma-core's suite.
# lab: --driver rust --timeout 600
# lab: --driver rust --provider libqedr --timeout 600

source ../lib/features.sh
source ../lib/rdma-core-suite.sh
source ../lib/roce-tools.sh

only_qp1_is_left() {
	local name counts=
	for name in doorbell_windows pds cqs qps srqs mrs; do counts+="$(rdma_statistic $name) "; done
	[[ $counts == '1 1 1 0 0 0 ' ]]
}

macvlan_rping() {
	local LOCAL_IP=203.0.113.1 PEER_IP=203.0.113.1 GID_INDEX
	ip address add $LOCAL_IP/24 dev "$1" && rping_pair -S 64
}

warns_of_addresses() {
	[[ $(dmesg) == *'RDMA works on only 13 further MAC addresses'* ]]
}

too_many_macvlans() {
	local number
	for number in {1..14}; do
		((number < 14)) || ! warns_of_addresses || return
		ip link add link "$NETDEV" name "macvlan$number" up type macvlan || return
	done
	eventually 10 warns_of_addresses && ip link delete macvlan1 && macvlan_rping macvlan14 || return
	for number in {2..14}; do ip link delete "macvlan$number" || return; done
}

check_each_tool
check "XRC" xrc
check "XRC: a QP that fails early is flushed" python3 ../tools/xrc_flush.py
check "RoCE v1" over_v1
check "RoCE v1: rdma_cm" rdma_cm_over_v1
check_common_features
PINGS=40 check "rping survives dropped doorbells" survives_dropped_doorbells rping_pair -S 64
if [[ $PROVIDER == libqedr ]]; then
	check_suite ../expected/rdma-core-roce.txt
else
	check "memory windows can be turned on" turn_on memory_windows
	check_whole_suite ../expected/rdma-core-roce{,-provider,-skipped}.txt
	check "the model has bound windows" counts_more_than window-binds 0
fi
for name in {req,resp}_remote_access_errors req_cqe_error; do
	check "the suite's bad keys show in $name" has_counted "$name"
done
check "a 14th macvlan gets a warning, and the filter of one that goes" too_many_macvlans
check "rdma statistic shows that nothing is left" eventually 10 only_qp1_is_left
check_dpm
