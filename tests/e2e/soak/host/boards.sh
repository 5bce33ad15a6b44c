# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# On both chips, with any ports and for any function, the bring-up equals the C driver's.
# job: --guests 1

traces=build/logs/boards
mkdir -p "$traces"

for chip in ah bb; do
	for driver in c rust; do
		check "$chip: $driver breaks no rule" scripts/lab run --cached --no-load --driver $driver \
			--model={card=small,chip=$chip} --trace "$traces/$chip-$driver" tests/e2e/scenarios/each-board.sh
	done
	check "$chip: the Rust driver equals the C driver" \
		qed-trace-diff --intended tests/e2e/expected/differences.txt "$traces/$chip"-{c,rust}
done
