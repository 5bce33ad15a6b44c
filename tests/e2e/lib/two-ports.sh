# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Two ports in one guest. Without a peer they are cabled together.

source "$LAB_CHECKOUT/tests/e2e/lib/life.sh"

second=0000:03:00.0

# name_of ADDRESS net|infiniband
name_of() {
	basename "/sys/bus/pci/devices/$1/$2"/*
}

# give ADDRESS c|rust
give() {
	local module=qede
	[[ $2 == c ]] || module=qed_rs
	echo "$1" >/sys/bus/pci/drivers/$module/bind
}

is_active() {
	grep -qs ACTIVE "/sys/bus/pci/devices/$1"/infiniband/*/ports/1/state
}

set_up() {
	ip link set "$(name_of "$1" net)" up && eventually 30 is_active "$1"
}

# pings_itself ADDRESS: only that port has an IP address meanwhile.
pings_itself() {
	local netdev
	netdev=$(name_of "$1" net)
	set_up "$1" && ip address add "$LOCAL_IP/24" dev "$netdev" && eventually 30 has_gid &&
		rping_pair -S 4000 && ip address flush dev "$netdev" scope global
}

# Each port's first GID comes from its MAC address, so no route can take a short cut.
exchange_data() {
	local command=(ibv_rc_pingpong -g "${GID:-0}" -p "$PORT" -n 20 -c) before
	set_up "$PCI_DEV" && set_up $second || return
	before=$(model_reading tx-frames)
	pair tcp "${command[@]}" -d "$(name_of "$PCI_DEV" infiniband)" -- \
		"${command[@]}" -d "$(name_of $second infiniband)" localhost &&
		lacks 'invalid data' /tmp/server.log && (($(model_reading tx-frames) > before + 20))
}

only_the_first_restarts() {
	local device=/sys/bus/pci/devices/$second/infiniband before
	before=$(stat -c %i "$device"/*)
	dmesg -C
	function_reset && await_log "$PCI_DEV: recovered" &&
		[[ $(stat -c %i "$device"/*) == "$before" ]] && exchange_data
}
