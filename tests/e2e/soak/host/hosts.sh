# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Whatever the host's CPUs, vectors, memory and other adapters, the bring-up equals the C driver's.
# job: --guests 1

traces=build/logs/hosts

# is_equal_with --cpus N OPTION...
is_equal_with() {
	local driver traces=$traces/cpus-$2
	mkdir -p "$traces"
	for driver in c rust; do
		scripts/lab run --cached --no-load --driver $driver --trace "$traces/$driver" "$@" \
			tests/e2e/scenarios/load-each-way.sh || return
	done
	qed-trace-diff --intended tests/e2e/expected/differences.txt "$traces"/{c,rust}
}

check "one CPU, and a second adapter" is_equal_with --cpus 1 --second-adapter --model load=function
check "three CPUs, and five vectors" is_equal_with --cpus 3 --model vectors=5
check "four CPUs, and memory above 4 GiB" is_equal_with --cpus 4 --high-memory
