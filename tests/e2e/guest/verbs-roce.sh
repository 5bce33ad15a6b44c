# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# lab: --peer rxe --timeout 1200
# soak: --kernel debug --peer rxe --timeout 1200
# Every byte of sends, writes and reads against rxe; then features, limits, QP states, port events
# and storage protocols.

source ../lib/pair.sh
source ../lib/verbs.sh
source ../lib/roce.sh
source ../lib/storage.sh

for group in send write read inline two-level long stream; do
	check "data: $group" verbs_pair data "$group"
done

on_main check "some of that went as EDPM bursts" counts_more_than bursts-edpm 0
on_main check "and some as LDPM bursts" counts_more_than bursts-ldpm 0
on_main check "every burst equals its WQE" model_says bursts-mismatched 0

for feature in solicited fence atomics srq-limit; do
	check "feature: $feature" verbs_pair feature $feature
done

lossy_data() {
	local group status=0
	for group in send write read inline two-level; do verbs_pair data $group || status=1; done
	return $status
}

on_main lab-model set drop=2 && on_main lab-model set swap=1
check "data with 2% of frames dropped and 1% overtaken" \
	raises dropped-frames raises swapped-frames raises roce-retransmits lossy_data
on_main lab-model set drop=0 && on_main lab-model set swap=0
on_main check "the driver has counted the retransmits" \
	test "$(cat "$port/hw_counters/retransmits" 2>/dev/null)" -gt 0

if [[ $ROLE == main ]]; then
	for limit in cq qp srq mr modify post; do
		check "limits: $limit" leaves_nothing verbs limits "$limit"
	done
	for scenario in query drain flush early-flush reuse overrun rights; do
		check "QP states: $scenario" verbs states "$scenario"
	done
	for state in down up; do
		check "link $state: port state and one event" \
			verbs port "$state" -- lab-model set "link=$state"
	done
fi

lab-sync "the link is back"
check_storage_data
