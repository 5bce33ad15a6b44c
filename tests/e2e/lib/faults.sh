# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Faults at any moment of the driver's life, on the debug kernel.

source "$LAB_CHECKOUT/tests/e2e/lib/life.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/verbs.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/error-paths.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"

# A function load is quicker than an engine load, and takes the same path through recovery.
[[ -z $PCI_DEV ]] || lab-model set load=function

RANDOM=${SEED:-1}
# Loose enough for KASAN or a busy host, and far below any timeout that could hold an unbind up.
UNBIND_SECONDS=15

# repeat COUNT COMMAND...
repeat() {
	local round
	for ((round = 1; round <= $1; round++)); do
		"${@:2}" || { echo "round $round of $1 failed" && return 1; }
	done
}

is_bound() {
	[[ -e $PCI_DRIVER/$PCI_DEV ]]
}

# Starts an rping without end, and sets TRAFFIC to its two processes once data flows.
start_traffic() {
	local options=(-a "$LOCAL_IP" -p "$PORT" -V -S 4000) before
	rping -s "${options[@]}" &>/dev/null &
	TRAFFIC=($!)
	eventually 60 listens_on_cm || return
	before=$(model_reading cqes)
	rping -c "${options[@]}" &>/dev/null &
	TRAFFIC+=($!)
	((PORT += 1))
	eventually 60 counts_more_than cqes $((before + 20))
}

kill_traffic() {
	kill -9 "${TRAFFIC[@]}"
	wait "${TRAFFIC[@]}"
	return 0
} 2>/dev/null

killed_in_traffic() {
	start_traffic && kill_traffic
}

comes_back() {
	bind && lab-driver up
}

unbinds_promptly() {
	local start=${EPOCHREALTIME/./} millis
	unbind || return
	millis=$(((${EPOCHREALTIME/./} - start) / 1000))
	echo "# unbinding took $millis ms"
	is_released && ((millis < UNBIND_SECONDS * 1000))
}

unbinds_under_load() {
	start_traffic || return
	unbinds_promptly
	local status=$?
	kill_traffic && comes_back && return $status
}

# The stopped processes keep their files and mappings until the modules' code is gone.
unloads_under_processes() {
	start_traffic && kill -STOP "${TRAFFIC[@]}" && timeout 60 lab-driver unload && is_released &&
		kill_traffic && lab-driver load
}

# Nobody has the address that is called, and the firmware would go on trying for a minute.
unbinds_in_a_handshake() {
	local silent=192.0.2.97
	lab-model set iwarp-timeout=60s
	ip neighbour replace $silent lladdr 00:00:5e:00:53:97 dev "$NETDEV"
	rping -c -a $silent &>/dev/null &
	TRAFFIC=($!)
	eventually 60 has_a_connection && dmesg -C && unbinds_promptly &&
		logged "an iWARP handshake holds up the unload" && kill_traffic &&
		lab-model set iwarp-timeout=15s && comes_back
}

has_a_connection() {
	[[ $(driver_counter connections) == [1-9]* ]]
}

killed_in_a_creation() {
	local kinds=(qp cq mr srq) kind status=0
	kind=${kinds[RANDOM % ${#kinds[@]}]}
	# Without the delay, the few SRQs would all be created before the kill.
	[[ $kind != srq ]] || lab-model set ramrod-latency=100ms
	killed_while_creating "$kind" || status=$?
	lab-model set timing=brisk
	return $status
}

remove_adapter() {
	echo 1 | timeout 60 tee "/sys/bus/pci/devices/$PCI_DEV/remove" >/dev/null
}

put_adapter_back() {
	lab-model set slot=full && echo 1 >/sys/bus/pci/rescan && lab-driver up
}

# The driver is not told first, as with a card that loses power.
is_pulled_under_load() {
	start_traffic && lab-model set slot=empty && remove_adapter &&
		has_no_dma_memory && kill_traffic && put_adapter_back
}

# check_interrupted_traffic KILLS UNBINDS
check_interrupted_traffic() {
	check "$1 kills in mid-traffic leave nothing" gives_all_back repeat "$1" killed_in_traffic
	check "$1 kills in mid-create leave nothing" gives_all_back repeat "$1" killed_in_a_creation
	check "$2 unbinds under load take under $UNBIND_SECONDS s each" repeat "$2" unbinds_under_load
	[[ $TRANSPORT == roce ]] || check "a silent peer does not hold an unbind up" unbinds_in_a_handshake
	check "the modules unload while processes have the device open" unloads_under_processes
	check "the adapter is pulled under load, and put back" is_pulled_under_load
}
