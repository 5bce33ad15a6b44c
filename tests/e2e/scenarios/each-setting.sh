# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Changes one setting of the network interface in each phase of the trace.
set -e

source ../lib/ethernet.sh
source ../lib/phases.sh

# changes PHASE ETHTOOL_OPTION [ARGUMENT]...
changes() {
	phase "$1"
	ethtool "$2" "$NETDEV" "${@:3}" >/dev/null
}

ethtool -L "$NETDEV" combined 2
changes coalescing -C rx-usecs 100 tx-usecs 20
changes udp-hash -N rx-flow-hash udp4 sdfn
changes rule -N flow-type udp4 dst-port 7001 action 1 loc 1
changes drop-rule -N flow-type tcp6 dst-port 7002 action -1 loc 2
changes one-rule-less -N delete 1
changes no-rule -N delete 2
changes fec --set-fec encoding baser
changes eee --set-eee eee on tx-lpi on tx-timer 300
changes negotiation -r
changes module -m offset 0 length 96
changes self-test -t online
changes wake -s wol d
phase unicast
ip link add link "$NETDEV" name second address 02:00:00:00:01:02 up type macvlan
phase vxlan
ip link add vxlan up type vxlan id 5 dstport 4790
phase geneve
ip link add geneve up type geneve id 5 remote 192.0.2.2
phase no-tunnels
ip link delete vxlan && ip link delete geneve
phase stamping
python3 ../tools/stamping.py "$NETDEV"
phase ''
