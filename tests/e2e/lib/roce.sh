# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Traffic over each kind of RoCE path, and the model's view of it.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"

port=/sys/class/infiniband/$RDMA_DEV/ports/1

# find_gid TYPE NETDEV PATTERN: sets GID_INDEX.
find_gid() {
	for GID_INDEX in {0..15}; do
		[[ $(<"$port/gid_attrs/types/$GID_INDEX") == *"$1" &&
			$(<"$port/gid_attrs/ndevs/$GID_INDEX") == "$2" &&
			$(<"$port/gids/$GID_INDEX") == *"$3"* ]] && return
	done 2>/dev/null
	return 1
}

stays_zero() {
	[[ -z $PCI_DEV ]] || (($(model_reading "$1") == 0))
}

# shellcheck disable=SC2153 # The lab sets the IPv6 addresses too.
over_ipv6() {
	local LOCAL_IP=$LOCAL_IP6 PEER_IP=$PEER_IP6
	rping_pair -S 4000
}

over_vlan() {
	local LOCAL_IP=198.51.100.${LOCAL_IP##*.} PEER_IP=198.51.100.${PEER_IP##*.} GID_INDEX
	modprobe 8021q &&
		ip link add link "$NETDEV" name vlan5 up type vlan id 5 &&
		ip address add "$LOCAL_IP/24" dev vlan5 &&
		eventually 20 find_gid v2 vlan5 :ffff:
	rping_pair -S 4000
}

over_v1() {
	local GID_INDEX
	find_gid v1 "$NETDEV" :ffff: && pingpong_pair ibv_rc_pingpong
}

rdma_cm_over_v1() {
	local settings=/sys/kernel/config/rdma_cm/$RDMA_DEV
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir "$settings" && echo 'IB/RoCE v1' >"$settings/ports/1/default_roce_mode" &&
		rping_pair -S 4000 && rmdir "$settings"
}

xrc() {
	local command=(ibv_xsrq_pingpong -d "$RDMA_DEV" -g "$GID_INDEX" -p "$PORT" -n 20)
	pair tcp "${command[@]}" -- "${command[@]}" "$(server_address)"
}

# survives_dropped_doorbells COMMAND...: it succeeds although the doorbell queue overflows meanwhile.
survives_dropped_doorbells() {
	local status=0
	lab-model set doorbell-overflow=211
	raises doorbells-dropped "$@" || status=$?
	lab-model set doorbell-overflow=0
	return $status
}
