#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# run.sh [PATTERN]: measures both drivers, and reports into build/bench. Runs in the lab root.
# With a pattern, the parts whose names lack it keep their earlier results.
set -euo pipefail
cd "$(dirname "$0")/../.."

out=build/bench pattern=${1:-}
guest=(scripts/lab run --no-load --timeout 3000 --model timing=instant)
parts=(symbols)
mkdir -p $out
[[ ${SEED:=1}${SAMPLES:=3}${CPUS:=1} =~ ^[0-9]+$ ]] || { echo "SEED, SAMPLES and CPUS must be numbers" >&2 && exit 2; }
guest+=(--cpus "$CPUS")
echo "export SEED=$SEED SAMPLES=$SAMPLES" >$out/settings

# part NAME SCRIPT [OPTION]...
part() {
	if [[ $1 =~ $pattern ]]; then
		echo "lab: measuring $1" >&2
		rm -f "$out/$1.txt"
		: >"$out/$1.samples"
		"${guest[@]}" "${@:3}" "tests/bench/$2.sh" >"$out/$1.running"
		sed 's/^\[main\] //' "$out/$1.running" >"$out/$1.txt"
	fi
	[[ ! -f $out/$1.txt ]] || parts+=("$1")
}

counted_part() {
	part "$@" --memory 2 --plugin "target/debug/libcounter.so,out=$out/$1.samples$landmarks"
}

[[ $out/symbols.txt -nt $(scripts/setup/kernel.sh stock)/ready ]] ||
	{ "${guest[@]}" tests/bench/symbols.sh >$out/running && mv $out/running $out/symbols.txt; }
: >$out/symbols.samples
landmarks=
for landmark in timer=asm_sysvec_apic_timer_interrupt device=asm_common_interrupt idle=do_idle; do
	landmarks+=,${landmark%=*}=$(awk -v name="${landmark#*=}" '$3 == name { print $2 }' $out/symbols.txt)
done

counted_part counts-kernel kernel --consumer
counted_part counts-storage storage
counted_part counts-ethernet ethernet --peer rxe
counted_part counts-verbs verbs
counted_part counts-regions regions
counted_part counts-roce roce
counted_part counts-iwarp iwarp --transport iwarp
landmarks+=,libraries=on counted_part counts-library library
counted_part crowd-roce crowd
counted_part crowd-iwarp crowd --transport iwarp
part memory-roce memory
part memory-iwarp memory --transport iwarp
echo "lab: the rest is timed; keep the machine idle" >&2
part times-roce rates
part times-iwarp rates --transport iwarp
part times-traffic traffic --peer rust

target/debug/qed-report $out "${parts[@]}"
