# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernel's verbs, as a module of ours calls them; then a seeded sample of the fault sweeps.
# lab: --kernel debug --consumer --high-memory --timeout 1200
# lab: --kernel debug --consumer --transport iwarp --timeout 1200

source ../lib/sweeps.sh
source ../lib/roce.sh

datagrams_on_a_vlan() {
	local LOCAL_IP=198.51.100.1 GID_INDEX
	modprobe 8021q && ip link add link "$NETDEV" name vlan5 up type vlan id 5 &&
		ip address add $LOCAL_IP/24 dev vlan5 && eventually 20 find_gid v2 vlan5 :ffff: || return
	dmesg -C
	consume growing-datagram 5 &
	eventually 60 consumer_said 'raise the MTU now' && ip link set "$NETDEV" mtu 2200
	wait $! && ip link delete vlan5 && ip link set "$NETDEV" mtu 1500
}

refused_ud_qp() {
	local create_ud_qp=2:17
	lab-model set ramrod-fail=$create_ud_qp && ! consume datagrams 2>/dev/null &&
		lab-model set ramrod-fail=none && (($(<"$port/hw_counters/qps") == 0)) && consume datagrams
}

survives_bad_mads() {
	consume bad-mads && carries_rdma
}

# across_a_halt CASE
across_a_halt() {
	dmesg -C
	consume "$1" &
	eventually 60 consumer_said 'halt the device now' && lab-model set attention=fatal
	wait $! && await_log ': recovered'
}

check "sends, writes and reads carry every byte" consume data
check "a fenced send waits for the read before it" consume fence
check "a bad request is named, and the QP goes on" consume refusals
check "unusual arguments work as with the C driver" consume lenient
check "an invalidated key is refused" consume invalidation
check "the largest fast registration maps each page" consume largest-region
check "all CPUs post and poll, in every context" consume contexts
check "each CPU has a completion vector" consume vectors
check "two CQs share a receive queue" consume shared-receives 1000
check "its buffers are limited, and a destroyed QP gives its room back" consume shared-limits
check "dropped doorbells are rung again" survives_dropped_doorbells consume writes
check "armed CQs are destroyed under load" consume armed-teardown
check "each request is flushed once, from every state" consume flush
check "ib_drain_qp returns promptly, from every state but an open handshake" consume drain
if [[ $TRANSPORT == roce ]]; then
	check "so are those of receive queues" survives_dropped_doorbells consume contexts
	check "immediate data" consume immediates
	check "atomics" consume atomics
	check "UD QPs get their own datagrams" consume datagrams
	check "UD QPs take chains, and refuse what does not fit" consume datagram-chains
	check "UD QPs follow a VLAN and the MTU" datagrams_on_a_vlan
	check "a UD QP that the firmware refuses leaves nothing" refused_ud_qp
	check "a send queue drains, and goes on afterwards" consume pause
	check "rdma_cm works after a flood of bad MADs" survives_bad_mads
else
	check "a QP that has failed connects again after a reset" consume iwarp-reset
	check_error_paths
fi
check "a halted device's requests are flushed" across_a_halt halt
check "CQs, shared receives, regions and UD QPs outlast a halt" across_a_halt restart
check "the device comes back afterwards" carries_rdma
lab-driver up || exit
check_sample
