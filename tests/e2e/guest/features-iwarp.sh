# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What siw cannot judge, in one guest, and rdma-core's suite.
# lab: --transport iwarp
# lab: --transport iwarp --provider libqedr

source ../lib/features.sh
source ../lib/rdma-core-suite.sh

# calls_the_ipv6_wildcard BINDV6ONLY
calls_the_ipv6_wildcard() {
	local PORT=$((19100 + $1)) said
	echo "$1" >/proc/sys/net/ipv6/bindv6only
	rping -s -a :: -p $PORT -C 1 &>/dev/null &
	eventually 60 listens_on_cm && said=$(timeout 60 rping -c -a "$LOCAL_IP" -p $PORT -C 1 -v 2>&1)
	echo 0 >/proc/sys/net/ipv6/bindv6only
	kill $! 2>/dev/null
	[[ $said == *"ping data"* ]] || { echo "$said" && false; }
}

for feature in solicited srq-limit; do
	check "feature: $feature" verbs_pair feature "$feature"
done
check_common_features
if [[ $PROVIDER == rust ]]; then
	check "data: five to eight buffers" verbs_pair data long
fi
check "ports and QP states" leaves_nothing verbs iwarp-local "$LOCAL_IP:19000"
check "a slow accept holds up nothing else" leaves_nothing verbs iwarp-overtake "$LOCAL_IP:19100"
check "a listener on :: takes IPv4" calls_the_ipv6_wildcard 0
check "but not if it is for IPv6 only" fails_with REJECTED calls_the_ipv6_wildcard 1
for queue in qed_rs_iwarp qed_rs_syns qed_rs_segments iw_requests; do
	check "$queue has a reserve thread" grep -qsx "kworker/R-$queue" /proc/[0-9]*/comm
done
check_suite ../expected/rdma-core-iwarp.txt
check_dpm

# Moves the port to a new network namespace; the initial one then has no route to its address.
in_a_namespace() {
	local other=(nsenter --net=/run/netns/other)
	ip netns add other && ip link set "$NETDEV" netns other up && "${other[@]}" ip link set lo up &&
		"${other[@]}" ip address add "$LOCAL_IP/24" dev "$NETDEV" &&
		eventually 20 grep -q ACTIVE "/sys/class/infiniband/$RDMA_DEV/ports/1/state" &&
		"${other[@]}" bash -c "source ../lib/pair.sh && PORT=$PORT rping_pair"
}

# The interface comes back only when nothing holds the namespace.
namespace_ends() {
	local PORT=19102 status=0
	rping -s -a 0.0.0.0 -p $PORT &>/dev/null &
	eventually 60 listens_on_cm && ip netns delete other &&
		eventually 30 test -e "/sys/class/net/$NETDEV" || status=1
	kill $!
	return $status
}

check "rping with the port in another network namespace" in_a_namespace
check "a listener of the host does not keep that namespace" namespace_ends
