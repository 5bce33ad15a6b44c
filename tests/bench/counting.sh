# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Counts instructions, doorbells and DMA memory. Each is the difference between a run of N rounds and
# one of none. A `count` line stands for the plugin's next two samples.

source guest.sh

tracing=/sys/kernel/tracing

# count NAME OPERATIONS ROUNDS COMMAND...: the command gets the number of rounds as its last word.
count() {
	local sample rounds
	for ((sample = 0; sample < SAMPLES; sample++)); do
		for rounds in 0 "$3"; do
			"${@:4}" "$rounds" >/dev/null
			qed-workload report
		done
		echo "count $DRIVER $2 $1"
	done
}

# count_rounds NAME ROUNDS WORK...: the same for qed-workload, whose set-up is not counted anyway.
count_rounds() {
	local sample
	for ((sample = 0; sample < SAMPLES; sample++)); do
		qed-workload report
		qed-workload "${@:3}" "$2" >/dev/null
		qed-workload report
		echo "count $DRIVER $2 $1"
	done
}

# per_round NAME ROUNDS METER COMMAND...: METER runs a command, and prints what that took.
per_round() {
	local none some
	none=$("${@:3}" 0) some=$("${@:3}" "$2")
	echo "value $DRIVER $(awk "BEGIN { print ($some - $none) / $2 }") $1"
	qed-workload report
	echo "discard $DRIVER 0 $1"
}

# on_the_model COUNTER COMMAND...
on_the_model() {
	local before
	before=$(lab-model get "$1")
	"${@:2}" >/dev/null
	echo $(($(lab-model get "$1") - before))
}

# task_switches COMMAND...
task_switches() {
	local before
	before=$(sed -n 's/^ctxt //p' /proc/stat)
	"$@" >/dev/null
	echo $(($(sed -n 's/^ctxt //p' /proc/stat) - before))
}

# coherent_bytes all|kept COMMAND...: what the command allocates for DMA, or leaves allocated.
coherent_bytes() {
	: >$tracing/trace
	echo 1 | tee $tracing/events/dma/dma_{alloc,free}/enable >/dev/null
	"${@:2}" >/dev/null
	echo 0 | tee $tracing/events/dma/dma_{alloc,free}/enable >/dev/null
	awk -v kind="$1" 'match($0, /size=[0-9]+/) {
		bytes = int((substr($0, RSTART + 5, RLENGTH - 5) + 4095) / 4096) * 4096
		total += /dma_alloc/ ? bytes : kind == "kept" ? -bytes : 0
	} END { print total + 0 }' $tracing/trace
}

after_module_symbols() {
	# Or the second driver would get more scattered pages than the first.
	echo 1 >/proc/sys/vm/compact_memory
	echo forget-modules ffffffffa0000000
	grep -F '[' /proc/kallsyms | sed -n 's/ [tT] / /; T; s/^/symbol /p'
	"$@"
}

# counting_with DRIVER COMMAND...
counting_with() {
	with_driver "$1" after_module_symbols "${@:2}"
}

# A guest that is counted runs about a hundred times slower than its clock expects. Time slices that
# end and RCU's thread would add that many more task switches.
mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
echo 100000000 >/sys/kernel/debug/sched/base_slice_ns
echo 25 | tee /sys/module/rcutree/parameters/jiffies_till_{first,next}_fqs >/dev/null

mount -t tracefs tracefs $tracing
echo 8192 >$tracing/buffer_size_kb
modprobe -a ib_uverbs rdma_ucm
