# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# libFuzzer on each target of tests/property. Corpora, logs and findings stay in build/fuzz.
# job: --guests 0
set -eu

SECONDS_EACH=600
out=build/fuzz
# With a target named, the flags spare the build scripts.
triple=x86_64-unknown-linux-gnu
coverage=(-Cpasses=sancov-module
	-Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares})

RUSTFLAGS=${coverage[*]} cargo build --quiet --locked --target $triple --target-dir $out/target \
	--package qed-property --features libfuzzer

fuzz() {
	mkdir -p "$out/$1"
	FUZZ_TARGET=$1 nice "$out/target/$triple/debug/qed-fuzz" -max_total_time=$SECONDS_EACH \
		-timeout=10 -use_value_profile=1 "-artifact_prefix=$out/$1-" "$out/$1" &>"$out/$1.log" ||
		{ tail -n 30 "$out/$1.log" && return 1; }
	grep DONE "$out/$1.log"
}

for target in firmware-file syn mpa aligner islands events completions; do
	check "fuzzing $target finds nothing" fuzz $target
done
