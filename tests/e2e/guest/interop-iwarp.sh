# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stock RDMA tools over iWARP. host/capture-iwarp.sh runs the pairings that are missing here.
# lab: --transport iwarp --driver c --peer siw --cached
# lab: --transport iwarp --driver rust --peer c --high-memory
# lab: --transport iwarp --driver rust

source ../lib/iwarp-tools.sh
source ../lib/verbs.sh

# In a network of its own, with the same host numbers. Each guest gives verbs-check's TOS, which is
# the kernel's priority 2, another VLAN priority.
add_vlan() {
	local -A priority=([main]=5 [peer]=3)
	LOCAL_TAGGED=198.51.100.${LOCAL_IP##*.} PEER_TAGGED=198.51.100.${PEER_IP##*.}
	ip link add link "$NETDEV" name tagged up type vlan id 7 egress-qos-map "2:${priority[$ROLE]}" &&
		ip address add "$LOCAL_TAGGED/24" dev tagged
}

# over LOCAL PEER COMMAND...
over() {
	LOCAL_IP=$1 PEER_IP=$2 "${@:3}"
}

# addressing PREFIX
addressing() {
	check "$1rping over IPv6" over "$LOCAL_IP6" "$PEER_IP6" rping_pair -S 4000
	check "$1rping over a VLAN" over "$LOCAL_TAGGED" "$PEER_TAGGED" rping_pair -S 4000
}

# with_mtu ETHERNET RDMA
with_mtu() {
	ip link set "$NETDEV" mtu "$1" && lab-driver up &&
		ibv_devinfo -d "$RDMA_DEV" | grep -q "active_mtu:\s*$2 " && rping_pair -S 60000
}

with_a_new_mac() {
	on_main ip link set "$NETDEV" address 00:00:5e:00:53:77 && lab-driver up
	lab-sync "a new MAC"
	ip neighbour flush all
	rping_pair -S 4000 && SERVER=peer rping_pair -S 4000
}

has_port_mapper() {
	grep -q ":$(printf %04X 3935) " /proc/net/udp6
}

# Without the port mapper, the iWARP listener would take the TCP server's SYN.
shares_a_port_with_tcp() {
	local options=(-a "$(server_address)" -p "$PORT" -V -C 10)
	[[ $ROLE != "$SERVER" ]] || { socat "TCP4-LISTEN:$PORT" 'EXEC:echo greeting' & }
	[[ $ROLE != "$SERVER" ]] || eventually 60 listens_on_tcp
	pair cm rping -s "${options[@]}" -- \
		bash -c "grep greeting </dev/tcp/$(server_address)/$PORT && rping -c ${options[*]}"
}

avoid_siw_races || exit
tools_each_way ""
[[ $DRIVER == rust || $PEER_DRIVER == rust ]] || SUFFERER=c
tools_on_a_bad_network
[[ $DRIVER != c && $PEER_DRIVER != c ]] || exit 0

add_vlan || exit
addressing ""
[[ $DRIVER != siw && $PEER_DRIVER != siw ]] || exit 0

# The capture is searched for these ports.
PORT=23000
check "a TOS over a VLAN" over "$LOCAL_TAGGED" "$PEER_TAGGED" verbs_pair data inline
PORT=25000
check "an MTU of 2200 is followed" with_mtu 2200 2048
check "an MTU of 9000 is followed" with_mtu 9000 4096
check "jumbo frames on a bad network" on_a_bad_network rping_pair -S 60000
alone || check "a new MAC is followed" with_a_new_mac

# Linux 7.3's iwpm_register_pid() sends its request before it notes where the answer goes, and
# crashes if iwpmd is quicker. On one CPU with real-time callers, iwpmd runs only once they sleep.
taskset --pid --cpu-list 0 $$ >/dev/null || exit
iwpmd --systemd &
eventually 30 has_port_mapper && chrt --rr --pid 1 $$ || exit
check "with iwpmd: rping beside a TCP server on its port" shares_a_port_with_tcp
addressing "with iwpmd: "
