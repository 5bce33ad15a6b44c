# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Lossless RoCE and traffic classes, set up from the host. The C driver vouches for the model.
# lab: --peer rxe --model card=small --model load=function --kernel debug
# soak: --peer rxe --model card=small --model load=function
# soak: --peer rxe --model card=small --model load=function --driver c

source ../lib/ethernet.sh
source ../lib/pfc.sh

# dcb_says TEXT OBJECT
dcb_says() {
	says "$1" dcb "$2" show dev "$NETDEV"
}

sets_a_lossless_class() {
	follows dcb_sets dcbx set ieee && dcb_says ieee dcbx &&
		follows dcb_sets ets set willing off prio-tc 3:2 tc-tsa 0:ets 2:ets tc-bw 0:30 2:70 &&
		follows dcb_sets pfc set prio-pfc 3:on && shows_the_class
}

shows_the_class() {
	dcb_says 'prio-pfc 0:off 1:off 2:off 3:on 4:off' pfc &&
		dcb_says 'prio-tc 0:0 1:0 2:0 3:2 4:0' ets && dcb_says 'tc-bw 0:30 1:0 2:70' ets
}

gives_it_to_roce() {
	follows dcb_sets app add dgram-port-prio 4791:3 && dcb_says 'dgram-port-prio 4791:3' app
}

refuses_bad_settings() {
	refuses 'strict, CBS or ETS' dcb_sets ets set tc-tsa 1:vendor &&
		refuses 'EtherType or port' dcb_sets app add dscp-prio 26:3 && shows_the_class &&
		! dcb app show dev "$NETDEV" | grep dscp-prio
}

takes_cee_requests() {
	python3 ../tools/cee.py "$NETDEV" pfc 5 && dcb_says '3:on 4:off 5:off' pfc &&
		follows python3 ../tools/cee.py "$NETDEV" commit && dcb_says '3:off 4:off 5:on' pfc &&
		follows dcb_sets pfc set prio-pfc 3:on 5:off
}

takes_cee_shares() {
	python3 ../tools/cee.py "$NETDEV" shares 45 0 55 && follows python3 ../tools/cee.py "$NETDEV" commit &&
		dcb_says 'tc-bw 0:45 1:0 2:55' ets && follows dcb_sets ets set tc-bw 0:30 2:70
}

keeps_the_stacks_own_classes() {
	sets -L combined 2 && tc qdisc add dev "$NETDEV" root mqprio num_tc 2 map 0 1 queues 1@0 1@1 hw 0 &&
		sets -L combined 4 && says '(0:0) (1:1)' tc qdisc show dev "$NETDEV" &&
		tc qdisc delete dev "$NETDEV" root && sets -L combined 1
}

# Priority 6 is what ping's lowest-delay TOS maps to.
has_classes() {
	tc qdisc add dev "$NETDEV" root mqprio num_tc 3 map 0 0 0 0 0 0 2 0 hw 1 &&
		says '(0:0) (1:1) (2:2)' tc qdisc show dev "$NETDEV" && answers
}

is_unanswered() {
	! ping -qc 1 -W 1 -Q 0x10 "$PEER_IP" >/dev/null
}

only_its_class_waits() {
	lab-model set pause=3 && leaves held-frames pings "$PEER_IP" &&
		raises held-frames is_unanswered &&
		lab-model set pause=none && pings -Q 0x10 "$PEER_IP"
}

classes_follow_the_channels() {
	sets -L combined 2 && says '(0:1) (2:3) (4:5)' tc qdisc show dev "$NETDEV" && only_its_class_waits &&
		ethtool_says -S '1_2: xmit_pkts'
}

refuses_bad_classes() {
	fails_with 'at most 4 traffic classes' \
		tc qdisc add dev "$NETDEV" root mqprio num_tc 5 map 0 1 2 3 4 hw 1 && [[ ! -e /sys/class/net/$NETDEV/queues/tx-1 ]]
}

loses_its_classes() {
	tc qdisc delete dev "$NETDEV" root && [[ ! -e /sys/class/net/$NETDEV/queues/tx-2 ]] && pings -Q 0x10 "$PEER_IP"
}

check_ours "a setting needs a mode" refuses 'dcb dcbx set' dcb_sets pfc set prio-pfc 3:on
check_on_main "the host sets a lossless class up" sets_a_lossless_class
check "RoCE goes on while that is paused" while_paused goes_on
check_on_main "the host gives it to RoCE" gives_it_to_roce
check "RoCE waits while it is paused" while_paused is_held
check_ours "bad settings are refused" refuses_bad_settings
check_on_main "CEE's requests wait for their commit" takes_cee_requests
check_on_main "they set the shares too" takes_cee_shares
check_ours "classes that are not offloaded stay as they are" keeps_the_stacks_own_classes
check_ours "too many traffic classes are refused" refuses_bad_classes
check_on_main "mqprio makes traffic classes" has_classes
check_on_main "and only the paused one waits" only_its_class_waits
check_ours "they follow the number of channels" classes_follow_the_channels
check_ours "the chip is reset" eval 'recovers mfw-message=critical-error && lab-driver up'
check_ours "the settings outlast that" eventually 10 shows_the_class
check_ours "and so do the classes" only_its_class_waits
check "and RoCE's priority" while_paused is_held
check_ours "the classes go with mqprio" loses_its_classes
check_ours "RoCE's priority is taken away" follows dcb_sets app del dgram-port-prio 4791:3
check_on_main "the switch has settings of its own" follows lab-model set dcbx=change
check_on_main "which count only once the host is willing" eval \
	'shows_the_class && follows dcb_sets ets set willing on && dcb_says "prio-tc 0:0 1:0 2:0 3:0" ets'
