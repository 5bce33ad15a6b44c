# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What siw cannot judge, in one guest, and rdma-core's suite.
# lab: --transport iwarp

# shellcheck source=tests/e2e/lib/features.sh
source ../lib/features.sh
# shellcheck source=tests/e2e/lib/rdma-core-suite.sh
source ../lib/rdma-core-suite.sh

for feature in solicited srq-limit; do
	check "feature: $feature" verbs_pair feature "$feature"
done
check_common_features
check_suite ../lib/rdma-core-iwarp.txt
check_bursts

# The first namespace then has no route to the address.
in_a_namespace() {
	local other=(nsenter --net=/run/netns/other)
	ip netns add other && ip link set "$NETDEV" netns other up && "${other[@]}" ip link set lo up &&
		"${other[@]}" ip address add "$LOCAL_IP/24" dev "$NETDEV" &&
		eventually 20 grep -q ACTIVE "/sys/class/infiniband/$RDMA_DEV/ports/1/state" &&
		"${other[@]}" bash -c "source ../lib/pair.sh && PORT=$PORT rping_pair"
}

check "rping with the port in another network namespace" in_a_namespace
