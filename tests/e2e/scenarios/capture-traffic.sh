# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Traffic of every kind and over every kind of path, with rxe, for host/capture-roce.sh to judge.

source ../lib/pair.sh
source ../lib/roce.sh
source ../lib/bursts.sh

own=${LOCAL_IP##*.} other=${PEER_IP##*.}

# each_way COMMAND...: with either guest as the server.
each_way() {
	local SERVER status=0
	for SERVER in main peer; do "$@" || status=1; done
	return $status
}

# rping_in PREFIX: between the guests' addresses in another network.
rping_in() {
	local LOCAL_IP=$1$own PEER_IP=$1$other
	lab-sync "network $1" && PINGS=2 each_way rping_pair -S 3001
}

# gains_gid NETDEV PATTERN
gains_gid() {
	local GID_INDEX
	eventually 30 find_gid v2 "$@"
}

set_type_of_service() {
	local settings=/sys/kernel/config/rdma_cm/$RDMA_DEV
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir -p "$settings" && echo "$1" >"$settings/ports/1/default_roce_tos"
}

# Type of service 104 is DSCP 26, and the kernel's priority 2, which the VLAN maps to 5.
add_vlan() {
	modprobe 8021q && set_type_of_service 104 &&
		ip link add link "$NETDEV" name vlan5 up type vlan id 5 egress-qos-map 2:5 &&
		ip address add "198.51.100.$own/24" dev vlan5 &&
		ip address add "2001:db8:5::$own/64" dev vlan5 nodad &&
		gains_gid vlan5 :ffff: && gains_gid vlan5 2001:0db8:0005
}

add_macvlan() {
	[[ $ROLE == main ]] || { ip address add "203.0.113.$own/24" dev vlan5 && gains_gid vlan5 :cb00:; return; }
	# Without arp_ignore the VLAN would answer for the macvlan's address too.
	sysctl -q net.ipv4.conf.all.arp_ignore=1 && modprobe macvlan &&
		ip link add link vlan5 name macvlan0 address 00:00:5e:00:53:20 up type macvlan &&
		ip address add "203.0.113.$own/24" dev macvlan0 && gains_gid macvlan0 :cb00:
}

remove_vlan() {
	ip link delete vlan5 && set_type_of_service 0 && rmdir "/sys/kernel/config/rdma_cm/$RDMA_DEV"
}

has_active_mtu() {
	ibv_devinfo -d "$RDMA_DEV" | grep -q "active_mtu:\s*$1 "
}

# set_link_mtu BYTES PATH_MTU
set_link_mtu() {
	ip link set "$NETDEV" mtu "$1" && eventually 30 has_active_mtu "$2"
}

change_mac() {
	[[ $ROLE != main ]] || ip link set "$NETDEV" address 00:00:5e:00:53:10
	lab-sync "new MAC address"
	# The default GID is made of the MAC address.
	[[ $ROLE != main ]] || gains_gid "$NETDEV" fe00:5310 || return
	ip neigh flush all && gains_gid "$NETDEV" :c000:
}

lacks_gid() {
	local GID_INDEX
	! find_gid v2 "$@"
}

change_address() {
	ip address delete "$LOCAL_IP/24" dev "$NETDEV" && eventually 30 lacks_gid "$NETDEV" :ffff: &&
		ip address add "192.0.2.10$own/24" dev "$NETDEV" && gains_gid "$NETDEV" :c000:
}

turn_dpm_on || exit
lab-sync "bursts are on"
check "rping" each_way rping_pair -S 3001
check "rping over IPv6" rping_in "${LOCAL_IP6%"$own"}"
check "ibv_rc_pingpong, in legacy bursts" raises bursts-ldpm each_way pingpong_pair ibv_rc_pingpong -s 3001
check "ibv_srq_pingpong" pingpong_pair ibv_srq_pingpong -q 4
for kind in FETCH_AND_ADD CMP_AND_SWAP; do
	check "ib_atomic_bw, $kind" each_way perftest_pair tcp ib_atomic_bw -A $kind
done

check "enhanced bursts" raises bursts-edpm short_inline_sends
check "a DCBX change under a QP stops bursts" dcbx_change_under_a_qp_stops_dpm
check "a DCBX change without QPs resumes bursts" dcbx_change_without_qps_resumes_dpm
check "every burst equals its WQE" stays_zero bursts-mismatched

check "a VLAN gets GIDs" add_vlan
check "rping over a VLAN" rping_in 198.51.100.
check "rping over a VLAN and IPv6" rping_in 2001:db8:5::
check "a macvlan gets a GID" add_macvlan
check "rping over a macvlan on a VLAN" rping_in 203.0.113.
check "the VLAN can be removed" remove_vlan

check "the path MTU grows with the link's" set_link_mtu 9000 4096
for mtu in 256 512 1024 2048 4096; do
	check "path MTU $mtu" pingpong_pair ibv_rc_pingpong -s 8200 -n 2 -m $mtu
done
check "the path MTU shrinks with the link's" set_link_mtu 1500 1024

check "the GIDs follow a new MAC address" change_mac
check "rping with the new MAC address" rping_in 192.0.2.
check "the GIDs follow a new IP address" change_address
check "rping with the new IP address" rping_in 192.0.2.10
