# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# On each engine of a 100G port, and on each kind of tagged partition, the bring-up equals the C driver's.
# job: --guests 1

traces=build/logs/cards
mkdir -p $traces

# same_bring_up SETTING...
same_bring_up() {
	local driver
	for driver in c rust; do
		scripts/lab run --cached --no-load --driver $driver --trace "$traces/up-$driver" "${@/#/--model=}" \
			tests/e2e/scenarios/load-once.sh || return
	done
	qed-trace-diff --sample --intended tests/e2e/expected/differences.txt "$traces"/up-{c,rust}
}

for engine in 0 1; do
	check "100G, engine $engine: the bring-ups are equal" same_bring_up engine=$engine card=ql45-100g rdma-engine=1
done
for mode in vlan ufp bd; do
	check "$mode: the bring-ups are equal" same_bring_up card=small mode=$mode
done
