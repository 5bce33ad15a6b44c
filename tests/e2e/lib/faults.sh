# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Faults at any moment of the driver's life, on the debug kernel.

# shellcheck source=tests/e2e/lib/life.sh
source ../lib/life.sh
# shellcheck source=tests/e2e/lib/verbs.sh
source ../lib/verbs.sh
# shellcheck source=tests/e2e/lib/error-paths.sh
source ../lib/error-paths.sh

# The short load. The long one follows the same path in the driver.
[[ -z $PCI_DEV ]] || lab-model set load=function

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

# counts_more_than COUNTER VALUE
counts_more_than() {
	(($(lab-model get "$1") > $2))
}

# Starts an rping without end, and sets TRAFFIC to its two processes once data flows.
start_traffic() {
	local options=(-a "$LOCAL_IP" -p "$PORT" -V -S 4000) before
	rping -s "${options[@]}" &>/dev/null &
	TRAFFIC=($!)
	eventually 60 listens_on_cm || return
	before=$(lab-model get cqes)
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

unbinds_under_load() {
	local start millis
	start_traffic || return
	start=${EPOCHREALTIME/./}
	unbind || return
	millis=$(((${EPOCHREALTIME/./} - start) / 1000))
	echo "# unbinding took $millis ms"
	is_released && kill_traffic && comes_back && ((millis < 5000))
}

# The driver is not told first, as with a card that loses power.
is_pulled_under_load() {
	start_traffic && lab-model set slot=empty &&
		echo 1 | timeout 60 tee "/sys/bus/pci/devices/$PCI_DEV/remove" >/dev/null &&
		! grep -F -m3 "$PCI_DEV" /sys/kernel/debug/dma-api/dump && kill_traffic &&
		lab-model set slot=full && echo 1 >/sys/bus/pci/rescan && lab-driver up
}

# Binds, sets the port up, pings once and unbinds, as far as a fault lets it.
one_life() {
	local faults options=(-a "$LOCAL_IP" -p "$PORT" -V -C 1)
	faults=$(lab-model get ramrod-faults)
	if bind 2>/dev/null && lab-driver addresses 2>/dev/null; then
		eventually 30 is_up_or_faulty "$faults"
		rping -s "${options[@]}" &>/dev/null &
		TRAFFIC=($!)
		eventually 30 listens_or_is_faulty "$faults"
		timeout 60 rping -c "${options[@]}" &>/dev/null &
		TRAFFIC+=($!)
		eventually 60 has_ended_or_is_faulty $! "$faults"
		kill_traffic
	fi
	((PORT += 1))
	! is_bound || echo "$PCI_DEV" | timeout 120 tee "$PCI_DRIVER/unbind" >/dev/null
	is_released
}

is_up_or_faulty() {
	counts_more_than ramrod-faults "$1" || { port_is ACTIVE && has_gid; }
}

listens_or_is_faulty() {
	counts_more_than ramrod-faults "$1" || listens_on_cm
}

has_ended_or_is_faulty() {
	counts_more_than ramrod-faults "$2" || ! kill -0 "$1" 2>/dev/null
}

# each_ramrod fail|hang STRIDE: spoils each STRIDEth ramrod of a life in turn, from a seeded start.
each_ramrod() {
	local nth faults
	RANDOM=${SEED:-1}
	unbind || return
	for ((nth = RANDOM % $2 + 1; ; nth += $2)); do
		faults=$(lab-model get ramrod-faults)
		lab-model set "ramrod-$1=$nth"
		one_life || { echo "with ramrod $nth" && return 1; }
		counts_more_than ramrod-faults "$faults" || break
	done
	echo "# a life has fewer than $nth ramrods"
	lab-model set "ramrod-$1=none"
	((nth > 20)) && comes_back && carries_rdma
}

# bind_with_fault N: fails the Nth allocation of a probe. Says whether there were as many.
bind_with_fault() (
	exec 5>"$PCI_DRIVER/bind" 6<>/proc/self/fail-nth
	local left
	echo "$1" >&6
	echo "$PCI_DEV" >&5 2>/dev/null
	read -r left </proc/self/fail-nth
	echo 0 >&6
	((left == 0))
)

# Spares the allocations that the kernel makes far from our modules, for thousands of sysfs files.
fail_only_near_the_driver() {
	local kind symbols
	mapfile -t symbols < <(grep -iE ' t .*\[qedr?_rs\]' /proc/kallsyms | cut -d' ' -f1 | sort)
	for kind in /sys/kernel/debug/{failslab,fail_page_alloc}; do
		echo 7 >"$kind/stacktrace-depth" && echo "0x${symbols[0]}" >"$kind/require-start" &&
			echo "0x${symbols[-1]}" >"$kind/require-end" || return
	done
}

# each_probe_allocation STRIDE
each_probe_allocation() {
	local nth reached=0 errors=0
	RANDOM=${SEED:-1}
	allow_allocation_faults && fail_only_near_the_driver && unbind || return
	for ((nth = RANDOM % $1 + 1; reached == 0; nth += $1)); do
		bind_with_fault $nth
		reached=$?
		compgen -G '/sys/class/infiniband/*' >/dev/null || ((errors += 1))
		! is_bound || unbind
		is_released || { echo "with allocation $nth" && return 1; }
	done
	echo "# a probe has fewer than $((nth - $1)) allocations; $errors faults made it fail"
	((errors > 0)) && comes_back && carries_rdma
}

# check_interrupted_traffic KILLS UNBINDS
check_interrupted_traffic() {
	check "$1 kills in mid-traffic leave nothing" gives_all_back repeat "$1" killed_in_traffic
	check "$2 unbinds under load take under 5 s each" repeat "$2" unbinds_under_load
	check "the adapter is pulled under load, and put back" is_pulled_under_load
}

# check_ramrods fail|hang STRIDE
check_ramrods() {
	check "1 in $2 ramrods $1s in turn" each_ramrod "$@"
}

# check_probe_allocations STRIDE
check_probe_allocations() {
	check "1 in $1 allocations of the probe fails in turn" each_probe_allocation "$1"
}

# check_sample KILLS_AND_UNBINDS
check_sample() {
	check_interrupted_traffic "$1" "$1"
	check_ramrods fail 17
	check_probe_allocations 250
}
