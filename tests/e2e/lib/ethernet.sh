# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Traffic on the network interface, and the offloads and settings that the C driver has too.

source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

seq 1 500000 >/tmp/data

# check_on_main NAME COMMAND...: a check in the guest under test, which the peer waits for.
check_on_main() {
	lab-sync "before $1"
	[[ $ROLE != main ]] || check "$@"
	lab-sync "after $1"
}

pings() {
	ping -q -c 3 -i 0.05 -w 20 "$@" >/tmp/ping.log || { cat /tmp/ping.log && false; }
}

netdev_shows() {
	[[ $(cat "/sys/class/net/$NETDEV/$1" 2>&1) == "$2" ]]
}

netdev_counter() {
	answer_of cat "/sys/class/net/$NETDEV/statistics/$1"
}

# Forgets the kernel's messages so far. The console log keeps them.
mark_log() {
	dmesg -C
}

kernel_logged() {
	[[ $(dmesg) == *"$1"* ]]
}

# Waits for the peer, whose neighbour entry may have failed meanwhile.
answers() {
	eventually 60 ping -qc 1 -W 1 "$PEER_IP" >/dev/null
}

# transfer ADDRESS: the client sends, the server compares. 3 MB wrap every receive ring.
transfer() {
	rm -f /tmp/received
	pair tcp socat -u "TCP6-LISTEN:$PORT,ipv6only=0" CREATE:/tmp/received -- \
		socat -b 65536 -u OPEN:/tmp/data "TCP:$1:$PORT" &&
		{ [[ $ROLE != "$SERVER" ]] || cmp /tmp/data /tmp/received; }
}

both_ways() {
	for SERVER in main peer; do
		check "$1, to $SERVER" transfer "$2"
	done
}

no_checksum_errors() {
	nstat -az TcpInCsumErrors UdpInCsumErrors IpInHdrErrors >/tmp/errors
	(($(grep -cE 'Errors +0 ' /tmp/errors) == 3)) || { cat /tmp/errors && false; }
}

# is_cut_by device|stack ADDRESS: who makes the frames of what the main guest sends.
is_cut_by() {
	local SERVER=peer before cutter=stack
	[[ $ROLE == main ]] || { transfer "$2"; return; }
	before=$(model_reading eth-tx-segmented)
	transfer "$2" || return
	(($(model_reading eth-tx-segmented) == before)) || cutter=device
	[[ $cutter == "$1" ]]
}

# The frames that each receive queue has had. The C driver's counters have names of their own.
queue_counts() {
	ethtool -S "$NETDEV" | awk '/rx[0-3]_packets|[0-3]: rcv_pkts/ { print $NF }'
}

# flows_reach QUEUES: the peer calls 64 closed ports, and only these queues get many of its SYNs.
flows_reach() {
	local before after queue port busy=()
	[[ $ROLE != main ]] || mapfile -t before < <(queue_counts)
	lab-sync "flows to $1"
	[[ $ROLE == main ]] || for port in {30001..30064}; do
		true 2>/dev/null <>"/dev/tcp/$PEER_IP/$port"
	done
	lab-sync "flows sent to $1"
	[[ $ROLE == main ]] || return 0
	mapfile -t after < <(queue_counts)
	for queue in {0..3}; do
		((after[queue] - before[queue] < 5)) || busy+=("$queue")
	done
	[[ ${busy[*]} == "$1" ]] || { echo "from ${before[*]} to ${after[*]}" && false; }
}

# sets OPTION ARGUMENT...: ethtool takes it, and traffic flows afterwards.
sets() {
	ethtool "$1" "$NETDEV" "${@:2}" >/dev/null && eventually 20 netdev_shows carrier 1 && pings "$PEER_IP"
}

ethtool_says() {
	ethtool "$1" "$NETDEV" | tr -s '\t\n ' ' ' | grep -qF "$2"
}

has_four_queues() {
	local key
	# A fixed key gives the same hashes in each run.
	key=$(printf '%02x:' {101..140})
	sets -L combined 4 && sets -X hkey "${key%:}" && ethtool_says -x "${key%:}" &&
		[[ -d /sys/class/net/$NETDEV/queues/rx-3 && ! -d /sys/class/net/$NETDEV/queues/rx-4 ]]
}

has_small_rings() {
	sets -G rx 128 tx 128 && ethtool_says -g "settings: RX: 128"
}

# runs_at MBPS ARGUMENT...
runs_at() {
	sets -s "${@:2}" && eventually 10 netdev_shows speed "$1"
}

speed_follows_the_setting() {
	local only_10g=0x40000000000 only_25g=0x80000000
	runs_at 10000 speed 10000 autoneg off && runs_at 25000 autoneg on advertise $only_25g &&
		runs_at 10000 advertise $only_10g && runs_at 25000 advertise $only_25g &&
		! ethtool -s "$NETDEV" speed 40000 autoneg off 2>/dev/null && netdev_shows speed 25000
}

pause_reaches_the_firmware() {
	sets -A rx on tx off && (($(model_reading link-pause) == 2)) &&
		sets -A autoneg on rx off tx on && (($(model_reading link-pause) == 5)) &&
		ethtool_says -a "Autonegotiate: on RX: off TX: on"
}

broadcasts_sent() {
	answer_of grep -oP ' tx_bcast_pkts: \K\d+' < <(ethtool -S "$NETDEV")
}

firmware_counts_broadcasts() {
	local before
	before=$(broadcasts_sent)
	ping -qb -c 7 -i 0.01 -W 0.1 192.0.2.255 &>/dev/null
	(($(broadcasts_sent) == before + 7))
}

check_offloads_and_ethtool() {
	check "the device cuts TCP over IPv4" is_cut_by device "$PEER_IP"
	check "the device cuts TCP over IPv6" is_cut_by device "[$PEER_IP6]"
	check_on_main "segmentation is turned off" sets -K tso off
	check "then the stack cuts" is_cut_by stack "$PEER_IP"
	check_on_main "and on again" sets -K tso on

	check_on_main "four queues, and a key" has_four_queues
	check "flows spread over the queues" flows_reach "0 1 2 3"
	check_on_main "a table of the administrator's" sets -X weight 0 1 0 1
	check "flows follow the table" flows_reach "1 3"
	check_on_main "the smallest rings" has_small_rings
	both_ways "TCP on four small queues" "$PEER_IP"

	check_on_main "the speed follows the setting" speed_follows_the_setting
	check_on_main "flow control reaches the firmware" pause_reaches_the_firmware
	check_on_main "the firmware's counters count" firmware_counts_broadcasts
}
