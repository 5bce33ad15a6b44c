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

# The frames that each receive queue has had.
queue_counts() {
	ethtool -S "$NETDEV" | awk '/[0-3]: rcv_pkts/ { print $NF }'
}

# flows_reach QUEUES [tcp|udp]: the peer calls 64 closed ports, and only so many queues, or these,
# get many of its packets.
flows_reach() {
	local before after queue port busy=()
	[[ $ROLE != main ]] || mapfile -t before < <(queue_counts)
	lab-sync "flows to $1"
	[[ $ROLE == main ]] || for port in {30001..30064}; do
		echo 2>/dev/null >"/dev/${2:-tcp}/$PEER_IP/$port"
	done
	lab-sync "flows sent to $1"
	[[ $ROLE == main ]] || return 0
	mapfile -t after < <(queue_counts)
	for queue in {0..3}; do
		((after[queue] - before[queue] < 5)) || busy+=("$queue")
	done
	[[ ${busy[*]} == "$1" || "${#busy[@]} of them" == "$1" ]] || { echo "from ${before[*]} to ${after[*]}" && false; }
}

# sets OPTION ARGUMENT...: ethtool takes it, and traffic flows afterwards.
sets() {
	ethtool "$1" "$NETDEV" "${@:2}" >/dev/null && eventually 20 netdev_shows carrier 1 && pings "$PEER_IP"
}

# says TEXT COMMAND...: its output has the text, whatever the spaces and line ends.
says() {
	local said
	said=$("${@:2}" 2>&1 | tr -s '\t\n ' ' ')
	[[ $said == *"$1"* ]] || { echo "${*:2}: ${said:0:1500}" && false; }
}

# ethtool_says OPTION TEXT
ethtool_says() {
	says "$2" ethtool "$1" "$NETDEV"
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

firmware_counts_broadcasts() {
	local before
	before=$(ethtool_counter tx_bcast_pkts)
	ping -qb -c 7 -i 0.01 -W 0.1 192.0.2.255 &>/dev/null
	(($(ethtool_counter tx_bcast_pkts) == before + 7))
}

# hears MAC: whether frames that the peer sends to MAC, on $VIA, pass the device's filter. Both guests
# call it.
hears() {
	local before
	# The C driver reads the firmware's counters only for ethtool, or now and then.
	ethtool -S "$NETDEV" >/dev/null
	before=$(netdev_counter rx_bytes)
	lab-sync "send to $1 $((++round))"
	if [[ $ROLE == peer ]]; then
		ip neighbour replace 192.0.2.99 lladdr "$1" dev "$VIA"
		ping -q -c 20 -i 0.01 -W 0.1 -s 1400 -I "$VIA" 192.0.2.99 >/dev/null
	fi
	lab-sync "sent to $1 $round"
	ethtool -S "$NETDEV" >/dev/null
	(($(netdev_counter rx_bytes) - before >= 20 * 1400))
}

# filter NAME yes|no MAC [IP ARGUMENT]...: changes a setting in main, then listens.
filter() {
	local heard=no
	[[ $ROLE != main || $# == 3 ]] || ip "${@:4}"
	! hears "$3" || heard=yes
	[[ $ROLE != main ]] || check "$1" test $heard = "$2"
}

hashes() {
	[[ $(ethtool -n "$NETDEV" rx-flow-hash "$1" | grep -cE '^(IP [SD]A|L4 bytes)') == "$2" ]]
}

# ethtool_counter NAME
ethtool_counter() {
	answer_of grep -oP "^ +$1: \K\d+" < <(ethtool -S "$NETDEV")
}

# on_peer COMMAND...: runs it in the peer, while the main guest waits.
on_peer() {
	local status=0
	lab-sync "peer begins $((++round))"
	[[ $ROLE != peer ]] || "$@" || status=1
	lab-sync "peer ends $round"
	return $status
}

# rises_by LEAST MOST READING COMMAND...: while the peer runs the command, the main guest's reading
# rises by so much. READING is a command, with its arguments.
rises_by() {
	local before rise
	[[ $ROLE == main ]] || { on_peer "${@:4}"; return; }
	before=$($3)
	on_peer
	rise=$(($($3) - before))
	((rise >= $1 && rise <= $2)) || { echo "$3 has risen by $rise" && false; }
}

# datagrams COUNT ADDRESS PORT: each from another port.
datagrams() {
	for _ in $(seq "$1"); do echo >"/dev/udp/$2/$3"; done
	# The answer comes after them.
	ping -qc 1 -w 20 "$PEER_IP" >/dev/null
}

# recovers [SETTING]: the Rust driver comes back from a fault, by default a fatal attention.
# shellcheck disable=SC2120 # The setting is optional.
recovers() {
	local loads
	loads=$(model_reading loads)
	lab-model set load=function && lab-model set "${1:-attention=fatal}" &&
		eventually 120 counts_more_than loads "$loads" && eventually 60 netdev_shows carrier 1 && answers
}

# check_ours NAME COMMAND...: as check_on_main, for what only the Rust driver does.
check_ours() {
	lab-sync "before $1"
	[[ $ROLE != main || $DRIVER != rust ]] || check "$@"
	lab-sync "after $1"
}

# runs_xdp ACTION [IFINDEX]: attaches one of the programs of tools/xdp_program.py.
runs_xdp() {
	local pin=/sys/fs/bpf/$1${2:-}
	mountpoint -q /sys/fs/bpf || mount -t bpf none /sys/fs/bpf
	[[ -e $pin ]] || python3 "$LAB_CHECKOUT/tests/e2e/tools/xdp_program.py" "$pin" "$@" || return
	ip -force link set "$NETDEV" xdpdrv pinned "$pin" && answers
}

# refuses TEXT COMMAND...: it fails, and says why. Where its request carries no message, the log does.
refuses() {
	local said
	mark_log
	! said=$("${@:2}" 2>&1) && { [[ $said == *"$1"* ]] || kernel_logged "$1"; } && return
	echo "${*:2}: $said"
	false
}

# check_rping WHEN
check_rping() {
	for SERVER in main peer; do
		check "rping $1, to $SERVER" rping_pair -S 4000
	done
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
