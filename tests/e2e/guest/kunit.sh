# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Counts the cases of the KUnit suites, which run when the modules load.
# lab: --kernel debug --kunit

results=/sys/kernel/debug/kunit

# A suite that is written but not built in would otherwise go unnoticed.
while read -r suite; do
	check "suite $suite ran and passed" grep -q "^ok [0-9]* $suite$" "$results/$suite/results"
done < <(grep -rhoP 'kunit_tests\(\K\w+' "$LAB_CHECKOUT/tests/kunit")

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
