# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The driver brings the port back by itself, and logs a cause and an outcome.
# lab: --kernel debug --timeout 900
# soak: --kernel debug --transport iwarp --timeout 1800
# soak: --kernel kasan --timeout 1800
# soak: --kernel kasan --transport iwarp --timeout 1800

source ../lib/life.sh
source ../lib/counters.sh
source ../lib/nvme.sh
source ../lib/verbs.sh
source ../lib/restarts.sh

hung_ramrod() {
	lab-model set "ramrod-hang=$REGISTER_MR"
	timeout 60 ibv_rc_pingpong &>/dev/null
	local status=$?
	lab-model set ramrod-hang=none
	((status == 1))
}

lost_interrupts() {
	lab-model set interrupts=lost
	timeout 60 ibv_rc_pingpong &>/dev/null &
	await_log 'timed out' && lab-model set interrupts=normal && ! wait $!
}

failed_teardown() {
	lab-model set "ramrod-fail=$DEREGISTER_MR"
	LIMIT=10 rping_pair -S 64 >/dev/null
	((PORT += 1))
	lab-model set ramrod-fail=none
}

# A function load is quicker than an engine load, and takes the same path through recovery.
lab-model set load=function

check "a ramrod that is never answered" recovers "ramrod REGISTER_MR timed out" hung_ramrod
check "lost interrupts" recovers "ramrod * timed out" lost_interrupts
check "a teardown that fails" recovers "key * cannot be withdrawn" failed_teardown
check "a function reset" recovers "the function is being reset" function_reset
check "a firmware assertion" recovers "an assertion failed*" lab-model set attention=fatal
check "a fatal attention" recovers "fatal attention: TM*" lab-model set attention=timers
check "a critical error" recovers "*critical error" lab-model set mfw-message=critical-error
check "rping works after all of these" carries_rdma
check "a process goes on after a recovery" process_goes_on halt_and_recover
check "a process goes on after a reload" process_goes_on reload
check "the RDMA device keeps its settings through a recovery" keeps_settings halt_and_recover
check "and through a reload" keeps_settings reload

# survives SETTING PATTERN...: the driver logs the fault and carries on.
survives() {
	dmesg -C
	lab-model set "$1" && rping_pair -S 64 && logged "${@:2}"
}

# The last event of a process that only registers memory is a ramrod's answer.
repeats_an_answer() {
	timeout 5 ibv_rc_pingpong &>/dev/null
	survives eq=repeat "no ramrod awaits*"
}

check "dropped doorbells need no restart" survives attention=doorbell "doorbell dropped*" "*has overflowed*"
check "garbage events need no restart" survives eq=garbage "no ramrod awaits*" "unexpected event*"
check "a slow ramrod needs no restart" raises ramrod-faults survives ramrod-delay=1
check "a repeated event needs no restart" repeats_an_answer
for ring in cnq ll2; do
	check "garbage in each $ring needs no restart" raises $ring-garbage survives $ring=garbage
done
# An idle iWARP device has no CQ.
[[ $TRANSPORT == iwarp ]] ||
	check "garbage in each cq needs no restart" raises cq-garbage survives cq=garbage

gives_up() {
	local pf_start=8:1
	dmesg -C
	lab-model set "ramrod-fail=$pf_start"
	function_reset && await_log 'giving up' && cannot_do_dma && port_is DOWN &&
		! compgen -G "/sys/bus/pci/devices/$PCI_DEV/msi_irqs/*" &&
		[[ $(driver_log | grep -c PF_START) == 5 ]]
}

restarts_on_request() {
	lab-model set ramrod-fail=none && devlink dev reload "pci/$PCI_DEV" &&
		eventually 30 port_is ACTIVE
}

check "recovery that keeps failing gives up with the device stopped" gives_up
check "a restart brings it back afterwards" restarts_on_request

# NVMe drains its QPs as the device goes. The first move to the error state halts the adapter, which
# then flushes nothing. NVMe waits out its admin timeout for an answer to its last command.
fails_while_consumers_leave() {
	local lines=("ramrod MODIFY_RESPONDER failed*") refused="ramrod IWARP_MODIFY_QP gave code 1"
	# On iWARP a peer can cause that code, so the halt comes when the connection has not ended.
	[[ $TRANSPORT == roce ]] || lines=("$refused" "$refused" "the connection of QP * does not end")
	modprobe nvme_core admin_timeout=15 && nvme_export use_srq=1 srq_size=256 && nvme_attach &&
		lab-model set "ramrod-fail=$MODIFY_QP" || return
	dmesg -C
	unbind &
	eventually 60 has_ended $! && wait $! && logged "${lines[@]}"
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

check "an unbind ends if the adapter fails while consumers drain" fails_while_consumers_leave
