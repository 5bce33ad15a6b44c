# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each fault strikes each driver in a guest of its own. The Rust driver has to outlive it; what the
# C driver does is only written down, in build/logs/beside-c/results.

out=build/logs/beside-c
mkdir -p $out
: >$out/results

# outlives DRIVER FAULT
outlives() {
	local run=$out/$2-$1 status=0
	echo "cd \"\$LAB_CHECKOUT/tests/e2e/lib\" && source one-fault.sh && outlives $2" >"$run.sh"
	scripts/lab run --driver "$1" --timeout 180 "$run.sh" &>"$run.log" || status=$?
	if ((status == 0)); then
		echo "$2, $1: outlives it"
	else
		echo "$2, $1: fails; the last $(grep '^stage: ' "$run.log" | tail -n 1)"
		grep '^lab: ' "$run.log" | sed 's/^/    /'
	fi | tee -a $out/results
	return $status
}

check "the C driver passes without a fault" outlives c none
for fault in hung_ramrod failed_teardown lost_interrupts firmware_assertion function_reset \
	dropped_doorbells garbage_events garbage_notifications unbinding pulled_adapter; do
	check "the Rust driver outlives ${fault//_/ }" outlives rust $fault
	outlives c $fault || (($? == 1)) || exit
done
