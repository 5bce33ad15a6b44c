# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The network interface, against a virtio peer that checks every checksum in software.
# lab: --driver rust --peer rxe --high-memory --model card=small

source ../lib/ethernet.sh

counters_add_up() {
	local size
	size=$(stat -c %s /tmp/data)
	(($(netdev_counter rx_bytes) > size && $(netdev_counter tx_bytes) > size)) &&
		(($(netdev_counter rx_bytes) < 2 * size && $(netdev_counter tx_dropped) == 0))
}

ethtool_describes_it() {
	ethtool -i "$NETDEV" | grep -qx 'driver: qed_rs' &&
		ethtool -i "$NETDEV" | grep -qE '^firmware-version: mfw [0-9.]+$' &&
		netdev_shows speed 25000 && netdev_shows duplex full
}

names_its_versions() {
	local version
	version=$(modinfo -F version "$LAB_MODULES/qed_rs.ko")
	[[ $version =~ ^[0-9.]+\+[0-9a-f]{7}$ && $(</sys/module/qedr_rs/version) == "$version" ]] &&
		ethtool_says -i "version: $version [storm 8.59.1.0] firmware-version"
}

names_its_port() {
	[[ $(ethtool "$NETDEV") == *'Supported ports: [ FIBRE ]'* ]]
}

names_the_hashed_fields() {
	hashes tcp4 4 && hashes tcp6 4 && hashes udp4 2 && hashes udp6 2
}

lists_queues() {
	(($(ethtool -S "$NETDEV" | grep -cE '[rt]x[0-9]+_packets') == 2 * $1))
}

link_flaps() {
	mark_log
	lab-model set link=down && eventually 10 netdev_shows carrier 0 &&
		lab-model set link=up && eventually 10 netdev_shows carrier 1
}

carrier_follows_the_link() {
	link_flaps && pings "$PEER_IP"
}

logged_the_link() {
	kernel_logged "$NETDEV: Link is down" && kernel_logged "$NETDEV: Link is up, 25000 Mbit/s, full duplex"
}

msglvl_silences_the_link() {
	ethtool -s "$NETDEV" msglvl link off && link_flaps && ! kernel_logged 'Link is' &&
		ethtool -s "$NETDEV" msglvl link on && ethtool "$NETDEV" | grep -q 'drv link tx_err intr'
}

survives_down_and_up() {
	for _ in 1 2 3; do
		ip link set "$NETDEV" down && ip link set "$NETDEV" up || return
	done
	lab-driver up && pings "$PEER_IP"
}

refuses_bad_settings() {
	! ip link set "$NETDEV" mtu 9601 && ! ip link set "$NETDEV" address 01:00:00:00:00:01 &&
		netdev_shows mtu 1500
} 2>/dev/null

# The code of a failed ramrod says here that the firmware has no filter left. Joining a group has the
# driver look at its filters again.
takes_an_address_that_gets_no_filter() {
	local before
	before=$(<"/sys/class/net/$NETDEV/address")
	lab-model set load=function && lab-model set ramrod-fail=1 &&
		ip link set "$NETDEV" address 02:00:00:00:00:98 && answers &&
		ip maddress add 01:00:5e:09:09:09 dev "$NETDEV" && pings "$PEER_IP" &&
		ip link set "$NETDEV" address "$before" && answers
}

settings() {
	local option
	for option in -l -g -x -a; do ethtool $option "$NETDEV"; done
	cat "/sys/class/net/$NETDEV/speed"
	lab-model get link-pause
}

settings_outlast_a_restart() {
	local before
	ethtool -s "$NETDEV" speed 10000 autoneg off && eventually 10 netdev_shows speed 10000 &&
		before=$(settings) && lab-model set load=function && devlink dev reload "pci/$PCI_DEV" &&
		eventually 30 netdev_shows carrier 1 && diff <(settings) - <<<"$before" && pings "$PEER_IP"
}

refuses_bad_queues() {
	! ethtool -L "$NETDEV" combined 9 && ! ethtool -G "$NETDEV" tx 8192 &&
		fails_with "at least 128 entries" ethtool -G "$NETDEV" rx 127
} 2>/dev/null

check "ping" pings "$PEER_IP"
check "ping over IPv6" pings "$PEER_IP6"
both_ways "TCP" "$PEER_IP"
check_on_main "the counters add up" counters_add_up
check_on_main "ethtool describes the port" ethtool_describes_it
check_on_main "the modules and ethtool name their versions" names_its_versions
check_on_main "ethtool names the kind of port" names_its_port
check_on_main "ethtool names the hashed fields" names_the_hashed_fields
check_on_main "the carrier follows the link" carrier_follows_the_link
check_on_main "which is logged" logged_the_link
check_on_main "unless msglvl says not to" msglvl_silences_the_link
check_on_main "down and up" survives_down_and_up
check_on_main "a bad MTU or address is refused" refuses_bad_settings
check_on_main "an address that gets no filter works too" takes_an_address_that_gets_no_filter

check_offloads_and_ethtool
check_on_main "ethtool counts only the queues that run" lists_queues 4
check_on_main "too many queues, and rings out of range, are refused" refuses_bad_queues

stranger=02:00:00:00:00:99 group=01:00:5e:01:02:03 VIA=$NETDEV
filter "another's frames are filtered" no $stranger
filter "promiscuous mode lets them in" yes $stranger link set "$NETDEV" promisc on
filter "another group is filtered" no $group link set "$NETDEV" promisc off
filter "all-multicast mode lets it in" yes $group link set "$NETDEV" allmulticast on
filter "and ends" no $group link set "$NETDEV" allmulticast off
filter "a joined group gets in" yes $group maddress add $group dev "$NETDEV"
old_mac=$(<"/sys/class/net/$NETDEV/address")
lab-sync "addresses"
filter "a new address gets in" yes $stranger link set "$NETDEV" address $stranger
filter "a replaced address is filtered" no $stranger link set "$NETDEV" address "$old_mac"

vlan_peer=198.51.100.${PEER_IP##*.}
ip link add link "$NETDEV" name vlan5 up type vlan id 5
ip address add "198.51.100.${LOCAL_IP##*.}/24" dev vlan5
lab-sync "vlan"
check "ping over a VLAN" pings -s 1472 -M 'do' "$vlan_peer"
check "the device tags TCP that it cuts" is_cut_by device "$vlan_peer"
check_on_main "tag insertion is turned off" sets -K txvlan off
SERVER=peer
check "TCP that the stack has tagged arrives" transfer "$vlan_peer"
check_on_main "and on again" sets -K txvlan on

everyone=ff:ff:ff:ff:ff:ff VIA=vlan5
# These are one more than the 64 filters. VLAN 0 takes none of them.
for id in {100..164}; do echo "link add link $NETDEV name vlan$id type vlan id $id"; done >/tmp/others
filter "another VLAN is filtered" no $everyone link delete vlan5
filter "promiscuous mode lets that in too" yes $everyone link set "$NETDEV" promisc on
[[ $ROLE != main ]] || ip link set "$NETDEV" promisc off
filter "with more VLANs than filters, all get in" yes $everyone -batch /tmp/others
filter "with as many as filters, others are filtered again" no $everyone link delete vlan100
[[ $ROLE != peer ]] || { ip link add link "$NETDEV" name vlan164 up type vlan id 164 && VIA=vlan164; }
filter "the last one has inherited a filter" yes $everyone

changes=$(<"/sys/class/net/$NETDEV/carrier_changes")
ip link set "$NETDEV" mtu 9000
lab-sync "jumbo"
check_on_main "a new MTU leaves the link up" netdev_shows carrier_changes "$changes"
check "ping with jumbo frames" pings -s 8972 -M 'do' "$PEER_IP"
both_ways "TCP over IPv6 with jumbo frames" "[$PEER_IP6]"
check_on_main "ethtool's settings outlast a restart" settings_outlast_a_restart

# is_summed_by device|stack: who makes the checksums of what the main guest sends.
is_summed_by() {
	local before maker=stack
	before=$(model_reading eth-tx-checksums)
	true 2>/dev/null <>"/dev/tcp/$PEER_IP/9"
	(($(model_reading eth-tx-checksums) == before)) || maker=device
	[[ $maker == "$1" ]]
}

check_on_main "the device makes checksums" is_summed_by device
check_on_main "the transmit offloads are turned off" sets -K tx off sg off
check_on_main "then the stack makes them" is_summed_by stack
SERVER=peer
check "and TCP still works" transfer "$PEER_IP"
check "no checksum was wrong" no_checksum_errors

# verifies right|'': which of the peer's datagrams reach the stack as verified.
verifies() {
	local verified
	verified=$(timeout 60 python3 ../tools/udp_checksums.py receive "$NETDEV") && [[ $verified == "$1" ]]
}

verifies_nothing_when_off() {
	ethtool -K "$NETDEV" rx off && verifies ''
}

[[ $ROLE != peer ]] || python3 ../tools/udp_checksums.py send "$PEER_IP" &
check_on_main "GRO, which would verify them itself, is turned off" sets -K gro off
check_on_main "the device verifies right checksums, and no others" verifies right
check_on_main "unless that is turned off" verifies_nothing_when_off
