# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RoCE's connections, and the packets that set them up.

source counting.sh

nobody=192.0.2.9

connections() {
	count_rounds "RoCE QP cycle" 30 qps 0
	per_round "Ramrods for a RoCE QP cycle" 30 on_the_model ramrods qed-workload qps 0
	ip neighbour replace $nobody lladdr 00:00:5e:00:53:09 dev "$NETDEV"
	count_rounds "A connection request, sent as a GSI packet" 30 requests $nobody
	per_round "DMA bytes allocated for it and its withdrawal" 30 coherent_bytes all \
		qed-workload requests $nobody
}

counting_with c connections
counting_with rust connections
