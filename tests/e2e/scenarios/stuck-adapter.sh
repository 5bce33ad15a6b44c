# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# An adapter that cannot be reset goes on taking the peer's RDMA writes and pings.

source ../lib/faults.sh

writes=(ib_write_bw -d "$RDMA_DEV" -x "$GID_INDEX" -F -p "$PORT" -s 256 -t 1 --run_infinitely)

# rises COUNTER STEP
rises() {
	eventually 60 counts_more_than "$1" $(($(model_reading "$1") + $2))
}

takes_writes() {
	rises roce-received 200 && rises eth-rx-frames 2
}

stays_off() {
	dmesg -C
	lab-model set reset=ignored && lab-model set attention=fatal && await_log 'stays off' &&
		sleep 2 && logged "an assertion failed*" "cannot reset the adapter*" "*so it stays off"
}

refuses_a_reload() {
	dmesg -C
	! devlink dev reload "pci/$PCI_DEV" 2>/dev/null && logged "*so it stays off" && port_is DOWN
}

outlasts_the_process() {
	kill_traffic && takes_writes
}

# Each of these makes the adapter write to one kind of ring.
outlasts_the_binding() {
	local incident
	unbind || return
	for incident in late-dma=once {cnq,cq,ll2}=garbage; do
		lab-model set "$incident" || return
	done
	takes_writes
}

starts_anew() {
	lab-model set reset=normal && comes_back
}

if [[ $ROLE == main ]]; then
	"${writes[@]}" &>/dev/null &
	TRAFFIC=($!)
	eventually 60 listens_on_tcp
	lab-sync listening
	check "the peer writes to a process's memory" takes_writes
	check "the driver says that the reset has failed" stays_off
	check "a reload is refused" refuses_a_reload
	check "the writes go on after the process has ended" outlasts_the_process
	check "they go on after unbinding" outlasts_the_binding
	check "a new binding starts the adapter" starts_anew
	lab-sync recovered
else
	# A halted port answers no ARP.
	ip neighbour replace "$PEER_IP" lladdr 00:00:5e:00:53:01 dev "$NETDEV"
	lab-sync listening
	"${writes[@]}" "$PEER_IP" &>/dev/null &
	TRAFFIC=($!)
	ping -q -i 0.5 "$PEER_IP" &>/dev/null &
	TRAFFIC+=($!)
	lab-sync recovered
	kill_traffic
fi
check "rping works again" rping_pair -S 64
