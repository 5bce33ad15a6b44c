# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Beside the C driver on one chip, on another port or the same, the bring-up equals the C driver's.
# job: --guests 1

traces=build/logs/two-functions
mkdir -p "$traces"

for card in '1 plain' '2 npar'; do
	read -r function mode <<<"$card"
	for driver in c rust; do
		check "$mode: $driver breaks no rule" scripts/lab run --cached --no-load --driver $driver \
			--second-adapter --same-chip "$function" --model ports=2 --model "mode=$mode" \
			--trace "$traces/$mode-$driver" tests/e2e/scenarios/two-functions.sh
	done
	check "$mode: the Rust driver equals the C driver" \
		qed-trace-diff --sample --intended tests/e2e/expected/differences.txt "$traces/$mode"-{c,rust}
done
