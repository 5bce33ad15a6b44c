# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# From probe to LOAD_DONE the Rust driver tells the adapter what the C driver tells it.
# job: --guests 1
set -eu

traces=build/logs/bring-up
mkdir -p "$traces"

# record NAME DRIVER [OPTION]...
record() {
	scripts/lab run --cached --no-load --trace "$traces/$1" --driver "${@:2}" tests/e2e/scenarios/load-each-way.sh
}

compare_with_c() {
	qed-trace-diff --intended tests/e2e/expected/differences.txt "$traces/$1" "$traces/$2"
}

# caught LINE_START: the comparison fails, and shows the line, if one bit of its first value is wrong.
caught() {
	local line wrong status=0
	line=$(grep -m1 "^$1 " "$traces/rust")
	wrong="${line% *} $(printf %x $((16#${line##* } ^ 1)))"
	sed "0,/^$line\$/s//$wrong/" "$traces/rust" >"$traces/wrong"
	compare_with_c c wrong >"$traces/report" || status=$?
	((status == 1)) && [[ $(grep -c '^+ ' "$traces/report") == 1 ]] && grep "^+ $1 " "$traces/report"
}

record c c
record c-again c
check "the C driver equals itself" qed-trace-diff "$traces/c" "$traces/c-again"

record rust rust
check "the Rust driver equals the C driver" compare_with_c c rust
check "one wrong register value is caught" caught 'write 580900'
check "one wrong context word is caught" caught 'context 42f0 180'
check "one wrong word of PF_START is caught" caught 'ramrod 8 1'
