# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# If a reset fails, the driver frees neither its own memory nor the pages of a process.
# The lab fails any run that leaks, so this looks at its reasons.
# job: --guests 2 --kernel debug

output=build/logs/failed-reset.log
mkdir -p build/logs
scripts/lab run --kernel debug --peer rxe --timeout 900 tests/e2e/scenarios/stuck-adapter.sh |& tee $output

on_purpose='main: (leak: |kernel: .*dma_debug_device_change)'

fails_only_for_the_leak() {
	grep -q '^lab: main: leak' $output &&
		! grep '^lab: ' $output | grep -vE "^lab: (building|console log|$on_purpose)"
}

# The lab reports only the kernel's first complaint.
has_no_other_complaint() {
	(($(grep -c 'Call Trace:' "$(sed -n 's/^lab: console log: \(.*main-.*\)/\1/p' $output)") == 1))
}

check "the kernel warns of nothing else" has_no_other_complaint
check "the memory is leaked, and the adapter reaches none that was freed" fails_only_for_the_leak
