# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Flow steering, tunnels, receive aggregation and XDP. The C driver vouches for the model.
# lab: --peer rxe --cpus 2 --model card=small --model load=function
# soak: --peer rxe --cpus 2 --model card=small --model load=function --kernel debug
# soak: --peer rxe --cpus 2 --model card=small --model load=function --driver c

source ../lib/ethernet.sh

host=${LOCAL_IP##*.} other=${PEER_IP##*.}

unheard_datagrams() {
	nstat -az UdpNoPorts Udp6NoPorts | awk '/NoPorts/ { sum += $2 } END { print sum }'
}

steers() {
	ethtool -N "$NETDEV" flow-type "$@" >/dev/null
}

shows_its_rules() {
	# qede leaves the masks out, so each field seems to be ignored.
	local -A masks=([c]=0xffff [rust]=0x0)
	ethtool_says -n 'Total 3 rules' && says "Dest port: 7001 mask: ${masks[$DRIVER]} Action: Direct to queue 3" \
		ethtool -n "$NETDEV" rule 1 && says 'Action: Drop' ethtool -n "$NETDEV" rule 2
}

refuses_bad_rules() {
	refuses 'same fields' steers udp4 src-ip "$PEER_IP" action 0 loc 9 &&
		refuses 'no such queue' steers udp4 dst-port 7009 action 4 loc 9 &&
		refuses 'whole' steers udp4 dst-port 7009 m 0xf action 0 loc 9 &&
		refuses 'TCP or UDP' steers sctp4 dst-port 7009 action 0 loc 9 &&
		refuses 'already' steers udp4 dst-port 7001 action 0 loc 9 && shows_its_rules
}

deletes_its_rules() {
	local location
	for location in 1 2 3; do ethtool -N "$NETDEV" delete $location || return; done
}

flower_drops() {
	tc qdisc add dev "$NETDEV" ingress &&
		tc filter add dev "$NETDEV" ingress protocol ip flower skip_sw ip_proto udp src_ip "$PEER_IP" action drop
}

# One CPU for each of two queues, and tables in which the stack notes where each flow is read.
prepares_arfs() {
	local cpu=0 irq queue
	sets -L combined 2 && sets -X weight 1 0 || return
	while read -r irq; do
		echo $((cpu++)) >"/proc/irq/$irq/smp_affinity_list"
	done < <(awk -F '[: ]+' '/qed_rs-eth|-fp-/ { print $2 }' /proc/interrupts)
	sysctl -qw net.core.rps_sock_flow_entries=1024
	for queue in 0 1; do echo 512 >"/sys/class/net/$NETDEV/queues/rx-$queue/rps_flow_cnt"; done
}

follows_the_reader() {
	local SERVER=main before
	[[ $ROLE == main ]] || { transfer "$PEER_IP"; return; }
	before=$(ethtool_counter '1: rcv_pkts')
	taskset -pc 1 $$ >/dev/null && transfer "$PEER_IP" && taskset -pc 0,1 $$ >/dev/null &&
		(($(ethtool_counter '1: rcv_pkts') > before + 20))
}

# main_raises COUNTER COMMAND..., main_leaves COUNTER COMMAND...: both guests run the command.
main_raises() {
	if [[ $ROLE == main ]]; then raises "$@"; else "${@:2}"; fi
}

main_leaves() {
	if [[ $ROLE == main ]]; then leaves "$@"; else "${@:2}"; fi
}

# tunnel TYPE ARGUMENT...: between 198.51.100.N and the peer's, in place of the last one.
tunnel() {
	# A sender is done before its data has arrived.
	lab-sync "before $1"
	[[ ! -e /sys/class/net/tunnel ]] || ip link delete tunnel
	ip link add tunnel up type "$@" && ip address add "198.51.100.$host/24" dev tunnel &&
		lab-sync "tunnel $1" && eventually 20 ping -qc 1 -W 1 "198.51.100.$other" >/dev/null
}

# check_tunnel NAME TYPE ARGUMENT...
check_tunnel() {
	check "$1 comes up" tunnel "${@:2}"
	SERVER=peer
	check "the device cuts TCP in $1" main_raises eth-tx-tunnelled is_cut_by device "198.51.100.$other"
	SERVER=main
	check "TCP arrives through $1" transfer "198.51.100.$other"
}

# Of the peer's datagrams in the tunnel, only the right one reaches the stack as verified.
verifies() {
	local sender verified
	if [[ $ROLE == peer ]]; then
		python3 ../tools/udp_checksums.py send "198.51.100.$other" &
		sender=$!
		lab-sync "verified" && kill $sender
		return
	fi
	ethtool -K "$NETDEV" gro off >/dev/null &&
		verified=$(timeout 60 python3 ../tools/udp_checksums.py receive "$NETDEV")
	lab-sync "verified" && ethtool -K "$NETDEV" gro on >/dev/null && [[ $verified == right ]]
}

# echoes COUNT: so many datagrams to port 9999 come back as they were sent.
echoes() {
	local line
	exec 7<>"/dev/udp/$PEER_IP/9999"
	for line in $(seq "$1"); do
		echo "$line" >&7 && [[ $(timeout 5 head -n 1 <&7) == "$line" ]] || return
	done
}

long_datagrams() {
	for _ in {1..20}; do dd if=/dev/zero bs=8000 count=1 status=none >"/dev/udp/$PEER_IP/$1"; done
	pings -s 8000 -M 'do' "$PEER_IP"
}

check_on_main "four queues" eval 'has_four_queues && sets -X weight 1 0 0 0'
check_on_main "ethtool takes rules" eval \
	'steers udp4 dst-port 7001 action 3 loc 1 && steers udp4 dst-port 7002 action -1 loc 2 &&
	steers udp6 dst-port 7001 action 2 loc 3'
check_on_main "and shows them" shows_its_rules
queue_3() { ethtool_counter '3: rcv_pkts'; }
queue_2() { ethtool_counter '2: rcv_pkts'; }
check_ours "bad rules are refused" refuses_bad_rules
check_ours "the adapter recovers" recovers
check "a rule picks a queue" rises_by 20 20 queue_3 datagrams 20 "$PEER_IP" 7001
check "for IPv6 too" rises_by 20 20 queue_2 datagrams 20 "$PEER_IP6" 7001
check "or drops" rises_by 20 20 "ethtool_counter gft_filter_drop" datagrams 20 "$PEER_IP" 7002
check_on_main "the rules are deleted" deletes_its_rules
check "and count no more" rises_by 0 0 queue_3 datagrams 20 "$PEER_IP" 7001
check_on_main "tc flower takes a rule" flower_drops
check "which drops" rises_by 0 0 unheard_datagrams datagrams 20 "$PEER_IP" 7003
check_on_main "it goes with its qdisc" tc qdisc delete dev "$NETDEV" ingress
check "and drops no more" rises_by 20 20 unheard_datagrams datagrams 20 "$PEER_IP" 7003
check_on_main "aRFS is set up" prepares_arfs
check "a flow moves to the queue of its reader's CPU" follows_the_reader

SERVER=main
check "the device aggregates TCP" main_raises eth-rx-aggregated transfer "$PEER_IP"
check "over IPv6 too" main_raises eth-rx-aggregated transfer "[$PEER_IP6]"
check_on_main "aggregation is turned off" sets -K rx-gro-hw off
check "and then it does not" main_leaves eth-rx-aggregated transfer "$PEER_IP"
check_on_main "and on again" sets -K rx-gro-hw on

check_tunnel VXLAN vxlan id 5 remote "$PEER_IP" dstport 4790 udpcsum
check_ours "the adapter recovers again" recovers
check "the device verifies inner checksums" verifies
check_tunnel "GENEVE over IPv6" geneve id 5 remote "$PEER_IP6"
check_tunnel GRE gre remote "$PEER_IP" local "$LOCAL_IP" csum
ip link add first up type vxlan id 6 remote "$PEER_IP" dstport 4790
check "VXLAN on a second port comes up" tunnel vxlan id 5 remote "$PEER_IP" dstport 4792
SERVER=peer
check "and is left to the stack" is_cut_by stack "198.51.100.$other"
lab-sync "tunnels done"
ip link delete tunnel && ip link delete first

check_on_main "an XDP program is attached" runs_xdp drop
check "it drops" rises_by 0 0 unheard_datagrams datagrams 20 "$PEER_IP" 9999
check "and passes" rises_by 20 20 unheard_datagrams datagrams 20 "$PEER_IP" 9998
both_ways "TCP with XDP" "$PEER_IP"
check_on_main "another takes its place" runs_xdp tx
check_ours "and outlasts a recovery" recovers
check "it sends back" on_peer echoes 10
check_on_main "a third redirects" runs_xdp redirect "$(<"/sys/class/net/$NETDEV/ifindex")"
check "to this port" on_peer echoes 10
ip link set "$NETDEV" mtu 9000
check_on_main "the first program takes jumbo frames too" runs_xdp drop
check "it drops them" rises_by 0 0 unheard_datagrams long_datagrams 9999
check "and passes them" rises_by 20 20 unheard_datagrams long_datagrams 9998
check "no checksum was wrong" on_peer no_checksum_errors
