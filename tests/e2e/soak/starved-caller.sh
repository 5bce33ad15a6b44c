# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A process gets no CPU to collect its ramrod's answer, for longer than a ramrod may take.
# lab: --kernel debug

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

RAMROD_PLACES=64

take_cpu_1() {
	chrt --fifo --pid 2 $BASHPID && taskset --cpu-list --pid 1 $BASHPID >/dev/null || return
	until [[ -e /tmp/enough ]]; do :; done
}

# The others fill the queue behind the starved one's place, and wait.
holds_others_up() {
	local first resets others posted
	first=$(lab-model get ramrods) resets=$(lab-model get resets)
	lab-model set ramrod-delay=1
	chrt --fifo 1 taskset --cpu-list 1 ibv_rc_pingpong &>/dev/null &
	TRAFFIC=($!)
	eventually 60 grep -q rs_base_wait_for_change "/proc/$!/wchan" || return
	take_cpu_1 &
	verbs cycles "$LOCAL_IP:$PORT" 30 &
	others=$!
	eventually 60 counts_more_than ramrods $((first + RAMROD_PLACES - 1)) && sleep 15
	posted=$(($(lab-model get ramrods) - first))
	: >/tmp/enough
	echo "# $posted ramrods meanwhile"
	wait $others && kill_traffic && ((posted == RAMROD_PLACES)) && ! counts_more_than resets "$resets"
}

taskset --cpu-list --pid 0 $BASHPID >/dev/null
check "a starved caller delays the others, and costs no reset" gives_all_back holds_others_up
