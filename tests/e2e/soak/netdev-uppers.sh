# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RoCE on the addresses of interfaces on top of the port's.
# lab: --peer rxe

source ../lib/ethernet.sh

has_gid_on() {
	grep -qsx "$1" /sys/class/infiniband/*/ports/1/gid_attrs/ndevs/*
}

# Main's address is on a bridge, on a VLAN, on the port.
bridge_rping() {
	local LOCAL_IP=203.0.113.${LOCAL_IP##*.} PEER_IP=203.0.113.${PEER_IP##*.} LIMIT=30
	[[ $ROLE != main ]] || eventually 60 has_gid_on br0
	lab-sync "bridge ready $PORT"
	ip neighbour flush all
	answers
	rping_pair -S 64
}

restarts() {
	mark_log
	lab-model set attention=fatal && eventually 60 kernel_logged recovered
}

# The bridge has the first filter.
names_the_address_left_out() {
	local number
	mark_log
	for number in {10..22}; do
		echo "link add link $NETDEV name macvlan$number address 02:00:00:00:77:$number up type macvlan"
	done | ip -batch - &&
		ip link set macvlan10 address 02:00:00:00:77:10 &&
		[[ $(dmesg | grep 'further MAC') == *"not on 02:00:00:00:77:22 of macvlan22" ]] &&
		(($(dmesg | grep -c 'further MAC') == 1))
	local status=$?
	printf 'link delete macvlan%s\n' {10..22} | ip -batch -
	return $status
}

top=vlan7
ip link add link "$NETDEV" name vlan7 up type vlan id 7
if [[ $ROLE == main ]]; then
	top=br0
	ip link add br0 address 02:00:00:00:88:01 up type bridge
	ip link set vlan7 master br0
fi
ip address add "203.0.113.${LOCAL_IP##*.}/24" dev $top
check "RoCE on the address of a bridge" bridge_rping
[[ $ROLE != main ]] || ip link set br0 address 02:00:00:00:88:02
check "and on its next one" bridge_rping
check_on_main "the address without a filter is named, once" names_the_address_left_out
check_on_main "the adapter is restarted" restarts
check "the bridge has its filter back" bridge_rping
[[ $ROLE != main ]] || ip link delete br0
ip link delete vlan7
