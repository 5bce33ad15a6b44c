# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Counts the cases of the KUnit suites, which run when the modules load. Then, behind the IOMMU, the
# model has to catch DMA to memory that the driver has freed.
# lab: --kernel debug --kunit --expect-violation dma-unmapped

source ../lib/counters.sh

results=/sys/kernel/debug/kunit

# A suite that is written but not built in would otherwise go unnoticed.
mapfile -t suites < <(grep -rhoP 'kunit_tests\(\K\w+' "$LAB_CHECKOUT/tests/kunit")
check "the sources have suites" test ${#suites[@]} -gt 0
for suite in "${suites[@]}"; do
	check "suite $suite ran and passed" grep -q "^ok [0-9]* $suite$" "$results/$suite/results"
done

for suite in "$results"/*; do
	while IFS= read -r line; do
		if [[ $line =~ ^\ +(ok|not\ ok)\ [0-9]+\ (.*) ]]; then
			verdict=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]}
			[[ $name != *'# SKIP'* ]] || verdict=skipped
			check "${suite##*/}: $name" test "$verdict" = ok
		elif [[ $line == *FAILED* || $line == *Expected* ]]; then
			echo "$line"
		fi
	done <"$suite/results"
done

violations_after_dma_are() {
	lab-model set late-dma=once && [[ $(model_reading violations) == "$1" ]]
}

check "DMA to the event queue passes while the driver is loaded" violations_after_dma_are 0
lab-driver unload
check "the same DMA is caught once the queue is freed" violations_after_dma_are 1
