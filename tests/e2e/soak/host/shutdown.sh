# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A shutdown in mid-traffic ends, and unloads the adapter in good order.
# job: --guests 1 --kernel debug

UNLOAD_DONE=2100
trace=build/logs/shutdown.trace
mkdir -p build/logs

powers_off() {
	scripts/lab run --kernel debug --transport "$1" --model load=function --timeout 300 \
		--trace $trace tests/e2e/scenarios/power-off-in-traffic.sh &&
		[[ $(grep -E "^(mailbox $UNLOAD_DONE|ramrod|flr)" $trace | tail -n 1) == mailbox* ]] &&
		lacks -qx flr $trace
}

for transport in roce iwarp; do
	check "$transport: power-off unloads the adapter" powers_off $transport
done
