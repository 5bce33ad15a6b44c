# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# TCP, UDP and each offload, to a peer on virtio-net.

source counting.sh
source ../e2e/lib/ethernet.sh

declare small medium large
draw small 16 256
draw medium 1000 1400
draw large 32 64 1024

# add_tunnel HOST
add_tunnel() {
	ip link add tunnel up type vxlan id 5 remote "$PEER_IP" dstport 4789
	ip address add "198.51.100.$1/24" dev tunnel
}

# count_socket NAME ROUNDS KIND BYTES
count_socket() {
	count "$1" "$2" "$2" qed-workload socket "${server:-$PEER_IP}" "${@:3}"
}

# count_streams [HOW]
count_streams() {
	count_socket "TCP send of $((large >> 10)) KiB${1:-}" 60 tcp-send "$large"
	count_socket "TCP receive of $((large >> 10)) KiB${1:-}" 60 tcp-receive "$large"
}

traffic() {
	local size action
	answers
	for size in "$small" "$medium"; do
		count_socket "UDP send of $size bytes" 100 udp-send "$size"
		count_socket "UDP receive of $size bytes" 100 udp-receive "$size"
	done
	count_socket "TCP request and answer of $small bytes" 100 tcp-exchange "$small"
	count_streams
	add_tunnel 1
	server=198.51.100.2 count_streams " in VXLAN"
	ip link delete tunnel
	ethtool -K "$NETDEV" rx-gro-hw off && answers
	count_socket "TCP receive of $((large >> 10)) KiB, not aggregated" 60 tcp-receive "$large"
	ethtool -N "$NETDEV" flow-type udp4 dst-port 9998 action 0 loc 1 >/dev/null
	count_socket "UDP receive, by a rule" 100 udp-receive "$small"
	ethtool -N "$NETDEV" delete 1
	python3 ../e2e/tools/stamping.py "$NETDEV"
	count_socket "PTP send, with a time stamp" 100 ptp-send 44
	count_socket "PTP receive, with a time stamp" 100 ptp-receive 44
	for action in drop tx redirect; do
		runs_xdp $action "$(<"/sys/class/net/$NETDEV/ifindex")"
		count_socket "XDP_${action^^}" 100 xdp "$small"
	done
	count_socket "XDP_PASS" 100 udp-receive "$small"
}

modprobe vxlan
# TCP would size its packets by the emulation's speed, which varies more than the drivers do.
sysctl -qw net.ipv4.tcp_{min_tso_segs=64,slow_start_after_idle=0,congestion_control=reno,no_metrics_save=1}
if [[ $ROLE == peer ]]; then
	lab-driver load
	add_tunnel 2
	# So that it takes a write as a whole, and acknowledges it once.
	echo 1 >"/sys/class/net/$NETDEV/napi_defer_hard_irqs"
	echo 10000000 >"/sys/class/net/$NETDEV/gro_flush_timeout"
	qed-workload serve &
else
	counting_with c traffic
	counting_with rust traffic
fi
lab-sync measured
