# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the iWARP scenarios share. Documentation/iwarp.md explains the work-arounds.

source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"

# Avoids two races in siw, by keeping its socket from filling and by delaying its MPA replies.
avoid_siw_races() {
	[[ $DRIVER == siw ]] || return 0
	local reply_key='u32 0x65702046 0xffffffff' # "ep F", 8 bytes into an MPA reply.
	echo 4194304 4194304 4194304 >/proc/sys/net/ipv4/tcp_wmem && tc -batch - <<-END
		qdisc add dev $NETDEV root handle 1: prio bands 4
		qdisc add dev $NETDEV parent 1:4 netem delay 100ms
		filter add dev $NETDEV parent 1: protocol ip u32 match $reply_key at 60 flowid 1:4
		filter add dev $NETDEV parent 1: protocol ipv6 u32 match $reply_key at 80 flowid 1:4
	END
}
