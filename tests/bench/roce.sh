# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RoCE's connections, the packets that set them up, and UD.

source counting.sh

nobody=192.0.2.9

datagrams() {
	count_rounds "A process's UD message of 64 bytes (C: rxe)" 100 datagrams
}

connections() {
	count_rounds "RoCE QP cycle" 30 qps 0
	per_round "Ramrods for a RoCE QP cycle" 30 on_the_model ramrods qed-workload qps 0
	per_round "Task switches for a RoCE QP cycle" 100 task_switches qed-workload qps 0
	ip neighbour replace $nobody lladdr 00:00:5e:00:53:09 dev "$NETDEV"
	count_rounds "A connection request, sent as a GSI packet" 30 requests $nobody
	per_round "DMA bytes allocated for it and its withdrawal" 30 coherent_bytes all \
		qed-workload requests $nobody
	[[ $DRIVER == c ]] || datagrams
}

counting_with c connections
counting_with rust connections

on_rxe after_module_symbols datagrams
