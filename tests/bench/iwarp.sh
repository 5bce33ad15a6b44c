# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# iWARP's connections, SYNs and FPDU alignment.

source counting.sh

alignment() {
	local sample segments
	# The C driver logs each partial FPDU, and the serial console is not its fault.
	dmesg -n 3
	lab-model set recut=100
	for ((sample = 0; sample < SAMPLES; sample++)); do
		qed-workload report
		segments=$(on_the_model iwarp-unaligned qed-workload writes 200)
		qed-workload report
		echo "count $DRIVER $segments FPDU alignment, per segment"
	done
	lab-model set recut=0
}

connections() {
	count_rounds "iWARP connection, both ends" 10 connections 0
	per_round "Ramrods for an iWARP connection" 10 on_the_model ramrods qed-workload connections 0
	per_round "Task switches for an iWARP connection" 40 task_switches qed-workload connections 0
	alignment
}

counting_with c connections
counting_with rust connections
