# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the interface does about stalls, drops and halts, and what it says.
# lab: --peer rxe
# lab: --peer rxe --kernel debug

source ../lib/ethernet.sh

# from_peer COMMAND...: the peer runs it while main waits. Both guests call this.
from_peer() {
	lab-sync "before $1"
	[[ $ROLE != peer ]] || "$@" &>/dev/null
	lab-sync "after $1"
}

counter_is() {
	(($(netdev_counter "$1") == $2))
}

shows_lost_frames() {
	local lost
	lost=$(model_reading eth-rx-no-buffer)
	((lost > 0)) && counter_is rx_missed_errors "$lost" && counter_is rx_fifo_errors "$lost"
}

shows_other_counts() {
	counter_is rx_length_errors 3 && counter_is rx_errors 3 && (($(netdev_counter multicast) >= 20))
}

send_odd_frames() {
	ip link set "$NETDEV" mtu 3000
	ping -q -c 3 -i 0.01 -W 0.1 -s 2000 "$PEER_IP"
	ip link set "$NETDEV" mtu 1500
	ping -qb -c 20 -i 0.01 -W 0.1 192.0.2.255
}

# More frames than the ring has buffers, faster than the watchdog polls. A closed port's answers
# would make a connected socket fail.
send_a_burst() {
	head -c 2000 /dev/zero | socat -u -b 1 - "UDP-SENDTO:$PEER_IP:9"
}

# Main sends too little here for its transmit queue to fill up.
check_lost_interrupt() {
	[[ $ROLE != main ]] || ethtool -G "$NETDEV" rx 128
	mark_log
	from_peer answers
	[[ $ROLE != main ]] || lab-model set interrupts=lost
	from_peer send_a_burst
	[[ $ROLE != main ]] || lab-model set interrupts=normal
	lab-sync "interrupt lost"
	[[ $ROLE != peer ]] || check "a queue receives again after a lost interrupt" answers
	check_on_main "which is logged" kernel_logged "$NETDEV: queue 0 has stalled on a lost interrupt"
	check_on_main "frames without a buffer show in the statistics" eventually 20 shows_lost_frames
	from_peer send_odd_frames
	check_on_main "and so do long frames and broadcasts" eventually 20 shows_other_counts
}

has_sent() {
	(($(model_reading eth-tx-frames) >= $1))
}

# The byte limit stops the queue after ten lines, and the watchdog polls only every two seconds.
netconsole_needs_no_interrupt() {
	local limit=/sys/class/net/$NETDEV/queues/tx-0/byte_queue_limits goal line status=0
	echo 2000 >"$limit/limit_max" && echo 2000 >"$limit/limit_min" &&
		modprobe netconsole "netconsole=@$LOCAL_IP/$NETDEV,@$PEER_IP/" || return
	goal=$(($(model_reading eth-tx-frames) + 150))
	lab-model set interrupts=lost
	for line in {1..150}; do
		printf '<1>%0140d\n' "$line" >/dev/kmsg
		# The model must keep up: netpoll waits for room for only one tick.
		((line % 5)) || lab-model get eth-tx-frames >/dev/null
	done
	eventually 6 has_sent $goal || status=1
	lab-model set interrupts=normal
	rmmod netconsole && echo 0 >"$limit/limit_min" && echo max >"$limit/limit_max" && answers &&
		return $status
}

send_one() {
	true 2>/dev/null >"/dev/udp/$PEER_IP/9"
}

drains_a_paused_port() {
	local resets
	resets=$(model_reading resets)
	mark_log
	lab-model set eth-tx=paused
	send_one
	eventually 60 kernel_logged "$NETDEV: transmit queue 0 has stalled" &&
		eventually 60 netdev_shows queues/tx-0/byte_queue_limits/inflight 0
	local status=$?
	lab-model set eth-tx=normal
	((status == 0)) && answers && (($(model_reading resets) == resets))
}

all_counts() {
	ethtool -S "$NETDEV" | awk 'NR > 1 { print $2 }'
	cat "/sys/class/net/$NETDEV"/statistics/*
}

none_fell() {
	paste "$1" <(all_counts) | awk '$2 < $1 { print; fell = 1 } END { exit fell }'
}

resets_a_hung_queue() {
	all_counts >/tmp/counts
	mark_log
	lab-model set eth-tx=hang
	send_one
	eventually 60 kernel_logged "transmit queue 0 does not drain" && answers
}

# Every load fails meanwhile, so the adapter stays halted.
takes_changes_while_halted() {
	local pause status=0
	pause=$(ethtool -a "$NETDEV")
	mark_log
	lab-model set ramrod-fail=any
	ip link set "$NETDEV" mtu 1400 2>/dev/null
	ip link set "$NETDEV" mtu 1450 && [[ $(ethtool -a "$NETDEV") == "$pause" ]] || status=1
	lab-model set ramrod-fail=none
	answers && netdev_shows mtu 1450 && ip link set "$NETDEV" mtu 1500 && ! kernel_logged "down and up" &&
		return $status
}

has_a_reserve_thread() {
	grep -qsx 'kworker/R-qed_rs-eth' /proc/[0-9]*/comm
}

starts_no_io() {
	local stat pf_memalloc_noio=0x80000
	read -ra stat <"/proc/$1/stat" && ((stat[8] & pf_memalloc_noio))
}

# The change holds RTNL and the port's state, and waits for a ramrod that is never answered.
halts_during_a_change() {
	local change status=0
	mark_log
	lab-model set ramrod-hang=1
	ip link set "$NETDEV" mtu 1400 2>/dev/null &
	change=$!
	eventually 4 starts_no_io $change || status=1
	lab-model set attention=fatal
	! wait $change && answers && netdev_shows mtu 1500 && ! kernel_logged "down and up" && return $status
}

[[ $ROLE != main ]] || lab-model set load=function
check_on_main "the watchdog has a thread in reserve" has_a_reserve_thread
check_lost_interrupt
# The small kernels have no netconsole.
[[ $ROLE != main || $LAB_MODULES != */stock ]] ||
	check "netconsole frees transmit slots by itself" netconsole_needs_no_interrupt
check_on_main "a port that the peer has paused is drained, and not reset" drains_a_paused_port
check_on_main "a transmit queue that hangs is cured by a reset" resets_a_hung_queue
check_on_main "no counter falls over the recovery" none_fell /tmp/counts
check_on_main "a halted adapter takes changes, and gives no wrong advice" takes_changes_while_halted
check_on_main "a change starts no I/O, and ends at a halt" halts_during_a_change
