# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the driver tells of itself: the log, dynamic debug, tracepoints, devlink health and the report.
# lab: --model transport=both

source ../lib/real-card.sh

DEVICE=pci/$PCI_DEV
REPORTER=("$DEVICE" reporter fw_fatal)
REPORT=("$LAB_CHECKOUT/target/debug/qedctl" test "$PCI_DEV")
TRACING=/sys/kernel/tracing

# shows FILE PATTERN...: each matches a line.
shows() {
	local pattern
	for pattern in "${@:2}"; do
		grep -qE -- "$pattern" "$1" || { echo "no line matches $pattern" && tail -n 20 "$1" && return 1; }
	done
}

# prints COMMAND... -- PATTERN...
prints() {
	local command=()
	while [[ $1 != -- ]]; do command+=("$1") && shift; done
	"${command[@]}" >/tmp/printed && shows /tmp/printed "${@:2}"
}

# debugs AREA PATTERN COMMAND...: only that debug area logs, and only while it is on.
debugs() {
	local status=0
	dmesg -C
	echo "module qed_rs format $1: +p; module qedr_rs format $1: +p" >/proc/dynamic_debug/control || return
	"${@:3}" || status=1
	echo 'module qed_rs -p; module qedr_rs -p' >/proc/dynamic_debug/control
	dmesg | grep -E ': (load|mailbox|attention|ramrod|qp|connection|verb): ' >/tmp/spoken
	((status == 0)) && shows /tmp/spoken "$1: .*$2" && lacks -v ": $1: " /tmp/spoken
}

is_quiet() {
	dmesg -C && carries_rdma && logged
}

blocks_a_dma() {
	lab-model set attention=pglue && await_log 'a DMA was blocked'
}

# traces EVENT PATTERN
traces() {
	[[ -e $TRACING/trace ]] || mount -t tracefs tracefs $TRACING || return
	echo 1 >"$TRACING/events/qed_rs/$1/enable" && carries_rdma &&
		echo 0 >"$TRACING/events/qed_rs/$1/enable" && shows $TRACING/trace "$1: $PCI_DEV.*$2"
}

# health_is STATE ERRORS RECOVERIES
health_is() {
	[[ $(devlink health show "${REPORTER[@]}") == *"state $1 error $2 recover $3 "* ]]
}

asserts() {
	dmesg -C && lab-model set attention=fatal && await_log "$1"
}

dump_shows_the_fault() {
	asserts ': recovered' && eventually 10 health_is healthy 1 1 &&
		prints devlink health dump show "${REPORTER[@]}" -- 'storm ., entry 1' 'on cid .*: code 0' \
			'event [0-9]+ of protocol' 'command 0x' 'profile-version=1' 'assertion'
}

stays_down_until_asked() {
	devlink health set "${REPORTER[@]}" auto_recover false && asserts 'the port stays down' &&
		health_is error 2 1 && prints devlink health diagnose "${REPORTER[@]}" -- down 'storm ., entry' &&
		port_is DOWN && devlink health recover "${REPORTER[@]}" && health_is healthy 2 2 && carries_rdma &&
		devlink health set "${REPORTER[@]}" auto_recover true
}

masks() {
	local secrets=(-e "$LOCAL_IP" -e "$(<"/sys/class/net/$NETDEV/address")"
		-e "$(<"/sys/class/infiniband/$RDMA_DEV/node_guid")")
	"${REPORT[@]}" >/tmp/plain && grep -qF "${secrets[@]}" /tmp/plain &&
		prints "${REPORT[@]}" --mask -- 'Loopback passed' '^mfw-version=[0-9]' && lacks -F "${secrets[@]}" /tmp/printed
}

names_an_adapter_without_rdma() {
	dmesg -C && lab-model set transport=none && devlink dev reload "$DEVICE" >/dev/null &&
		logged "*flash allow no RDMA"
}

reports_a_failed_probe() {
	unbind && lab-model set mcp=silent && ! bind 2>/dev/null && ! "${REPORT[@]}" >/tmp/printed &&
		shows /tmp/printed 'FAILED: the port has no driver' 'dump: mailbox: .*no answer' '^profile-version=1$' '^end$'
}

check "a load names the driver, the chip, its firmware, the function and the mode" \
	prints dmesg -- 'version [0-9][^ ]+ on a QL41000, .*firmware [0-9.]+, function 0, port 0 of 2, mode plain'
check "devlink shows the versions" prints devlink dev info "$DEVICE" -- 'fw.mgmt [0-9]' 'fw.app 8' 'asic.id'
check "a DCBX result is logged" eval 'lab-model set dcbx=pfc-roce && await_log ": DCBX.*RoCE"'
check "nothing is logged while all is well" is_quiet
check "debug: ramrods" debugs ramrod 'CREATE_REQUESTER on cid .*: code 0 after [0-9]+ us' carries_rdma
check "debug: QPs" debugs qp 'goes from Rtr to Rts' carries_rdma
check "debug: refused verbs" debugs verb 'all 32 SRQs are in use' verbs exhaust srq
check "debug: attentions" debugs attention PGLUE blocks_a_dma
check "debug: mailbox commands" debugs mailbox 'command 0x' ethtool -A "$NETDEV" rx on tx on
check "ramrods are traced" traces qed_rs_ramrod CREATE_REQUESTER
check "devlink diagnoses a healthy port" prints devlink health diagnose "${REPORTER[@]}" -- running 'on cid'
check "a halt is counted, and its dump shows the fault" dump_shows_the_fault
check "without auto_recover the port stays down until asked" stays_down_until_asked
check "the report has the dump" prints "${REPORT[@]}" -- '^assertions: storm' 'MSI-X' 'qed_rs' '^profile-version=1$'
check "and can leave addresses out" masks
check "debug: the steps of a load" debugs load 'the firmware runs' apply enable_roce=false enable_iwarp=true
TRANSPORT=iwarp
check "debug: connections" debugs connection 'and is established' carries_rdma
check "connections are traced" traces qed_rs_connection established
check "an adapter that allows no RDMA is named" names_an_adapter_without_rdma
check "a failed probe leaves a report too" reports_a_failed_probe
lab-model set mcp=normal
