# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ethtool's settings and their effects. The C driver vouches for the model.
# lab: --peer rxe --model card=small --model load=function
# soak: --peer rxe --model card=small --model load=function --driver c
# soak: --peer rxe --model card=small --model load=function --kernel debug
# soak: --peer rxe --model card=small --model load=function --model chip=bb

source ../lib/ethernet.sh

shows_the_partner() {
	says 'Link partner advertised link modes: 25000baseCR/Full 10000baseCR/Full' ethtool "$NETDEV" ||
		[[ $DRIVER == c ]] &&
		says 'partner advertised pause frame use: Symmetric Link partner advertised auto-negotiation: Yes' \
			ethtool "$NETDEV"
}

link_needs_the_partners_fec() {
	lab-model set partner-fec=baser && ethtool --set-fec "$NETDEV" encoding rs &&
		eventually 10 netdev_shows carrier 0 && sets --set-fec encoding baser &&
		ethtool_says --show-fec 'Active FEC encoding: BaseR'
}

shows_the_negotiated_fec() {
	sets --set-fec encoding auto && ethtool_says --show-fec 'encodings: Auto Active FEC encoding: BaseR' &&
		sets --set-fec encoding baser
}

negotiates_anew() {
	local before
	before=$(ethtool_counter link_change_count)
	sets -r && (($(ethtool_counter link_change_count) == before + 2))
}

reads_the_module() {
	says 'Vendor name : QED MODEL' ethtool -m "$NETDEV" &&
		says 'Module temperature : 36.50 degrees C' ethtool -m "$NETDEV" &&
		lab-model set module=absent && fails_with 'No such device' ethtool -m "$NETDEV" &&
		lab-model set module=present
}

saves_energy_at_10g() {
	sets -s speed 10000 autoneg off && sets --set-eee eee off && ethtool_says --show-eee 'EEE status: disabled' &&
		sets --set-eee eee on advertise 0x1000 tx-lpi on tx-timer 300 &&
		ethtool_says --show-eee 'EEE status: enabled - active Tx LPI: 300 (us)'
}

counts_pauses() {
	lab-model set pause=3 && lab-model set pause=none && lab-model set eth-tx=paused && lab-model set eth-tx=normal &&
		ethtool_says -S 'rx_pause_frames: 1 tx_pause_frames: 0 rx_pfc_frames: 1'
}

counts_crc_errors() {
	lab-model set crc-errors=100 && ! ping -qc 3 -i 0.05 -W 0.3 "$PEER_IP" >/dev/null &&
		lab-model set crc-errors=0 && crc_errors=$(ethtool_counter rx_crc_errors) && ((crc_errors >= 3)) &&
		eventually 10 netdev_shows statistics/rx_crc_errors "$crc_errors"
}

has_standard_counters() {
	says 'rx_pause_frames: 1' ethtool -I -a "$NETDEV" &&
		ethtool -S "$NETDEV" --all-groups >/tmp/groups &&
		says "eth-mac-FrameCheckSequenceErrors: $crc_errors " cat /tmp/groups &&
		says 'eth-ctrl-MACControlFramesReceived: 2 ' cat /tmp/groups &&
		says "rx-rmon-etherStatsPkts512to1023Octets: $(ethtool_counter rx_512_to_1023_byte_packets) " cat /tmp/groups
}

# delays_by rx|tx MICROSECONDS: each of the adapter's completions holds the interrupt back so long.
delays_by() {
	local before delay
	before=$(model_reading "eth-$1-delay-us")
	pings "$PEER_IP" || return
	delay=$(($(model_reading "eth-$1-delay-us") - before))
	((delay >= 3 * $2 && delay < 12 * $2 && delay % $2 == 0)) || { echo "$1: $delay us" && false; }
}

coalesces() {
	ethtool_says -c 'rx-usecs: 12 ' && delays_by rx 12 && delays_by tx 48 &&
		sets -C rx-usecs 403 tx-usecs 202 && ethtool_says -c 'rx-usecs: 400 ' &&
		delays_by rx 400 && delays_by tx 202
}

coalesces_one_queue() {
	ethtool -Q "$NETDEV" queue_mask 0x4 --coalesce rx-usecs 77 &&
		says 'rx-usecs: 77 ' ethtool -Q "$NETDEV" queue_mask 0x4 --show-coalesce &&
		says 'rx-usecs: 400 ' ethtool -Q "$NETDEV" queue_mask 0x2 --show-coalesce
}

# tests_itself ONLINE|OFFLINE RESULT...: of loopback, interrupt, memory, register, clock and flash.
tests_itself() {
	local results
	results=$(ethtool -t "$NETDEV" "$1" | awk '/line\)/ { printf "%s ", $NF }')
	[[ $results == "${*:2} " ]] || { echo "the results are $results" && false; }
}

# Like a bridge, which the debug kernel lacks, such a macvlan takes every frame.
tests_itself_below_another_interface() {
	ip link delete second && ip link add link "$NETDEV" name taker up type macvlan mode passthru &&
		tests_itself offline 0 0 0 0 0 0 && ip link delete taker &&
		ip link add link "$NETDEV" name second address "$second" up type macvlan && answers
}

stops_waking() {
	sets -s wol d && says "Wake-on: d" ethtool "$NETDEV"
}

finds_faults_in_itself() {
	lab-model set flash=corrupt && tests_itself online 0 0 0 0 0 1 && lab-model set flash=intact &&
		lab-model set self-test=fails && tests_itself online 0 0 0 1 1 0 && lab-model set self-test=passes
}

# The C driver's rings do not survive a loopback test that fails.
finds_a_dead_loopback() {
	lab-model set drop=100 && tests_itself offline 1 0 0 0 0 0 && lab-model set drop=0 && answers
}

blinks() {
	ethtool -p "$NETDEV" 1 && counts_more_than led-changes 2 && model_says led 0
}

dumps() {
	ethtool -d "$NETDEV" raw on >/tmp/dump && grep -aq '^profile: .*chip=' /tmp/dump &&
		ethtool -w "$NETDEV" data /tmp/dump && grep -aq '^doorbells: ' /tmp/dump
}

settings() {
	local option
	for option in -c --show-fec --show-eee; do ethtool $option "$NETDEV"; done
	ethtool -Q "$NETDEV" queue_mask 0x4 --show-coalesce
	ethtool "$NETDEV" | grep Wake-on
}

settings_outlast_a_recovery() {
	local before
	before=$(settings) && recovers && diff <(settings) - <<<"$before" && delays_by tx 202
}

# sends_magic_packet MAC
sends_magic_packet() {
	local bytes=\\x${1//:/\\x} packet='\xff\xff\xff\xff\xff\xff'
	for _ in {1..16}; do packet+=$bytes; done
	printf %b "$packet" | socat -u - UDP-DATAGRAM:192.0.2.255:9,broadcast && nap && nap
}

check_on_main "the partner's link modes are shown" shows_the_partner
check_on_main "the link needs the partner's FEC" link_needs_the_partners_fec
check_ours "the negotiated FEC is shown" shows_the_negotiated_fec
check_ours "an unknown FEC is refused" refuses 'FEC must be one of' ethtool --set-fec "$NETDEV" encoding llrs
check_on_main "the link is negotiated anew" negotiates_anew
check_on_main "the module's EEPROM is read" reads_the_module
check_on_main "EEE follows the setting" saves_energy_at_10g
check_ours "too long an idle time is refused" refuses 'EEE' ethtool --set-eee "$NETDEV" tx-timer 300000000

check "the MAC counts frames by size" rises_by 5 5 "ethtool_counter rx_512_to_1023_byte_packets" \
	pings -c 5 -s 600 "$PEER_IP"
check_on_main "and pause frames" counts_pauses
check_on_main "and CRC errors, which ip shows too" counts_crc_errors
check_ours "the standard groups have the same counts" has_standard_counters

check_on_main "interrupts are coalesced" coalesces
check_ours "too long a time is refused" refuses 'at most 511' ethtool -C "$NETDEV" rx-usecs 512
check_on_main "four queues" has_four_queues
check_on_main "one of them is coalesced otherwise" coalesces_one_queue
check "UDP between two hosts goes to one queue" flows_reach "1 of them" udp
check_on_main "UDP ports are hashed" sets -N rx-flow-hash udp4 sdfn
check_on_main "for IPv4 alone" eval 'hashes udp4 4 && hashes udp6 2'
check "and then it spreads" flows_reach "0 1 2 3" udp
check_ours "hashing one port alone is refused" refuses 'both ports' ethtool -N "$NETDEV" rx-flow-hash udp4 sdf

VIA=$NETDEV second=02:00:00:00:01:02 third=02:00:00:00:01:03 stranger=02:00:00:00:00:99
filter "a further address gets in" yes $second link add link "$NETDEV" name second address $second up type macvlan
filter "and others do not" no $stranger
[[ $ROLE != main ]] || lab-model set mac-filters=2
# The C driver gives up at the first address that the firmware has no room for.
[[ $ROLE != main || $DRIVER == rust ]] || lab-model set mac-filters=9
filter "so does one that has no filter" yes $third link add link "$NETDEV" name third address $third up type macvlan
filter "until it is removed" no $third link delete third

check_on_main "the self-test passes" tests_itself offline 0 0 0 0 0 0
check_ours "below another interface too" tests_itself_below_another_interface
check_on_main "and finds faults" finds_faults_in_itself
check_ours "and a loopback that returns nothing" finds_a_dead_loopback
check_on_main "the LED blinks" blinks
check_ours "ethtool gives a dump" dumps
check_on_main "wake-on-LAN is turned off" stops_waking
check_ours "the settings outlast a recovery" settings_outlast_a_recovery
filter "and so does the further address" yes $second
check "and the hash of UDP ports" flows_reach "0 1 2 3" udp

check_on_main "wake-on-LAN is turned on" sets -s wol g
read -r _ _ _ _ mac _ < <(ip neighbour show "$PEER_IP")
check_on_main "the driver leaves" lab-driver unload
check "a magic packet wakes the host" rises_by 1 1 "model_reading wake-ups" sends_magic_packet "$mac"
