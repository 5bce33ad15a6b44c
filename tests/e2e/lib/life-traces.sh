# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Records both drivers' lives after LOAD_DONE, on the host, in the folder $traces.

# record CARD TRANSPORT OPTION...: adds to each driver's trace, with the card's name before each phase's.
# C_MODEL is a setting for the C driver alone.
record() {
	local driver
	local -A judges=([roce]=rxe [iwarp]=siw) own=([c]=${C_MODEL:-})
	for driver in c rust; do
		scripts/lab run --cached --no-load --cpus "${CPUS:-8}" --driver $driver --transport "$2" \
			--peer "${judges[$2]}" --trace "${traces:?}/latest" --model card=small "${@:3}" \
			${own[$driver]:+--model "${own[$driver]}"} tests/e2e/scenarios/one-life.sh
		keep_trace "$1" $driver
	done
}

# keep_trace CARD DRIVER
keep_trace() {
	sed "s/^set phase=\(.\)/set phase=$1-\1/" "$traces/latest" >>"$traces/$2"
}

record_objects() {
	local driver
	for driver in c rust; do
		scripts/lab run --cached --consumer --driver $driver --trace "$traces/latest" \
			--model={card=small,load=function} tests/e2e/scenarios/object-lives.sh
		keep_trace objects $driver
	done
}

record_settings() {
	local driver
	for driver in c rust; do
		scripts/lab run --cached --driver $driver --trace "$traces/latest" \
			--model={card=small,load=function} tests/e2e/scenarios/each-setting.sh
		keep_trace settings $driver
	done
}

# compare_with_c NAME [OPTION]...
compare_with_c() {
	qed-trace-diff --phases --intended tests/e2e/expected/life-differences.txt "${@:2}" "$traces"/{c,"$1"}
}

wrong_field_is_caught() {
	sed '0,/max_ord: [0-9a-f]*/s//max_ord: 7f/' "$traces/rust" >"$traces/wrong"
	! compare_with_c wrong --sample >"$traces/report" &&
		grep '^+ RoceCreateQpReq.max_ord 7f' "$traces/report"
}

rm -rf "${traces:?}"
mkdir -p "$traces"
