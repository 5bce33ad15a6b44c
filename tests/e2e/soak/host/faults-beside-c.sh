# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each fault strikes each driver in a guest of its own. The Rust driver has to outlive it; what the
# C driver does is only written down, in build/logs/beside-c/results.
# job: --guests 2 --input tests/e2e/soak/floods.sh

out=build/logs/beside-c
mkdir -p $out
: >$out/results

# judged DRIVER NAME OPTION... SCRIPT: runs it on $transport, and writes down how it ends.
judged() {
	local log=$out/$2-$transport-$1.log status=0
	scripts/lab run --driver "$1" --transport "$transport" "${@:3}" &>"$log" || status=$?
	if ((status == 0)); then
		echo "$2, $transport, $1: passes"
	else
		echo "$2, $transport, $1: fails"
		{ grep '^stage: ' "$log" | tail -n 1 && grep -E '^lab: |not ok - ' "$log"; } | sed 's/^/    /'
	fi | tee -a $out/results
	return $status
}

# both_drivers NAME OPTION... SCRIPT
both_drivers() {
	check "$transport: the Rust driver outlives ${1//_/ }" judged rust "$@"
	judged c "$@" || (($? == 1)) || exit
}

# script COMMAND...: prints the name of one that runs a command of one-fault.sh.
script() {
	echo "cd \"\$LAB_CHECKOUT/tests/e2e/scenarios\" && source one-fault.sh && outlives $*" >"$out/${*: -1}.sh"
	echo "$out/${*: -1}.sh"
}

declare -A peers=([roce]=rxe [iwarp]=siw)
for transport in roce iwarp; do
	check "$transport: the C driver passes without a fault" \
		judged c none --timeout 180 "$(script in_traffic none)"
	for fault in hung_ramrod failed_teardown lost_interrupts firmware_assertion management_restart \
		function_reset dropped_doorbells garbage_events garbage_notifications link_flaps unbinding \
		pulled_adapter; do
		both_drivers $fault --timeout 180 "$(script in_traffic $fault)"
	done
	both_drivers pci_error --root-port --timeout 180 "$(script in_traffic pci_error)"
	for work in kills cycles exhaustion bad_driver_data nvme_across_a_pci_error; do
		both_drivers $work --root-port --timeout 600 "$(script $work)"
	done
	both_drivers a_flood --peer "${peers[$transport]}" --timeout 600 tests/e2e/soak/floods.sh
done
