# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Threads lose their CPU while they wait for the adapter, and nobody else waits for them.
# lab: --kernel debug --timeout 900

source ../lib/faults.sh

RAMROD_SLOTS=64 THREADS=100

# Starts verbs-check on CPU 1, where `starving` can keep it from running.
start_victim() {
	chrt --fifo 1 taskset --cpu-list 1 verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" "$@" &>/dev/null &
	TRAFFIC=($!)
}

take_cpu_1() {
	chrt --fifo --pid 2 $BASHPID && taskset --cpu-list --pid 1 $BASHPID >/dev/null || return
	: >/tmp/starving
	while [[ -e /tmp/starving ]]; do :; done
}

# starving COMMAND...: the victim gets no CPU until the command has ended, and is then killed.
starving() {
	local status
	take_cpu_1 &
	eventually 30 test -e /tmp/starving && "$@"
	status=$?
	rm /tmp/starving
	kill_traffic
	return $status
}

# Enough ramrods to need every slot again. The caller may be stuck where no signal reaches it.
start_others() {
	rm -f /tmp/served
	{ verbs crowd 1 $RAMROD_SLOTS >/dev/null && : >/tmp/served; } &
}

others_are_served() {
	start_others && eventually 40 test -e /tmp/served
}

# costs_no_reset COMMAND...
costs_no_reset() {
	local resets
	resets=$(model_reading resets)
	gives_all_back "$@" && ! counts_more_than resets "$resets"
}

starved_with_its_answer() {
	local faults
	faults=$(model_reading ramrod-faults)
	lab-model set ramrod-delay=1 && start_victim crowd 1 1 &&
		eventually 60 counts_more_than ramrod-faults "$faults" && starving others_are_served
}

# All but the first thread wait in a verb.
crowd_waits() {
	(($(grep -l '^State:.D' "/proc/${TRAFFIC[0]}"/task/*/status | wc -l) >= THREADS))
}

queue_empties() {
	lab-model set ramrod-delay=none && eventually 40 counts_more_than ramrods $(($1 + THREADS - 1)) &&
		others_are_served
}

starved_in_the_queue() {
	local first
	first=$(model_reading ramrods)
	lab-model set "ramrod-delay=$REGISTER_MR" && start_victim crowd $THREADS 1 &&
		eventually 60 crowd_waits && starving queue_empties "$first"
}

releases_dmae() {
	lab-model set dmae=normal && others_are_served
}

# A region now and then needs a new page of contexts, which DMAE enters in the ILT.
starved_in_a_transfer() {
	lab-model set dmae=held && start_victim exhaust mr &&
		eventually 60 counts_more_than dmae-held 0 && starving releases_dmae
}

others_halt() {
	start_others && eventually 40 has_timed_out
}

has_timed_out() {
	[[ $(driver_log) == *"timed out"* ]]
}

starved_without_an_answer() {
	local faults
	faults=$(model_reading ramrod-faults)
	lab-model set ramrod-hang=1 && start_victim crowd 1 1 &&
		eventually 60 counts_more_than ramrod-faults "$faults" && starving others_halt
}

# Each thread finds the slots full, and waits for those before it.
sleeps_once() {
	lab-model set ramrod-latency=20ms && verbs crowd 400 3
	local status=$?
	lab-model set ramrod-latency=0 && return $status
}

check "an answer wakes only its own caller" costs_no_reset sleeps_once
taskset --cpu-list --pid 0 $BASHPID >/dev/null
check "a starved caller keeps no slot" costs_no_reset starved_with_its_answer
check "starved callers keep nobody behind them waiting" costs_no_reset starved_in_the_queue
check "a starved caller keeps neither the DMA engine nor the contexts" \
	costs_no_reset starved_in_a_transfer
check "others notice that a starved caller's ramrod hangs" \
	recovers "ramrod REGISTER_MR timed out" starved_without_an_answer
