# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Connections a second, in interleaved runs.

source guest.sh

rates() {
	local latency work=(qps 0) name="RoCE QP cycles" rounds=50 seconds threads
	[[ $TRANSPORT == roce ]] || work=(connections 0) name="iWARP connections" rounds=15
	for latency in 200us 2ms; do
		lab-model set ramrod-latency=$latency
		seconds=$(qed-workload "${work[@]}" $rounds)
		echo "value $DRIVER $(awk "BEGIN { print $rounds / $seconds }") $name a second, ramrods of $latency"
		[[ $TRANSPORT == roce ]] || continue
		for threads in 1 16; do
			seconds=$(qed-workload threads $threads 30)
			echo "value $DRIVER $(awk "BEGIN { print 30 * $threads / $seconds }")" \
				"Regions a second, $threads at once, ramrods of $latency"
		done
	done
	lab-model set ramrod-latency=0
}

for ((sample = 0; sample < SAMPLES; sample++)); do
	with_driver c rates
	with_driver rust rates
done
