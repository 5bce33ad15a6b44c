# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs cases of the module in tests/e2e/consumer. Needs the lab option --consumer.

insmod "$LAB_MODULES/rdma_consumer.ko" || exit

consumer_log() {
	dmesg -t | sed -n 's/^rdma_consumer: //p'
}

consumer_said() {
	[[ $(consumer_log) == *"$1"* ]]
}

# run_case CASE [ARGUMENT]...
run_case() {
	echo "$1 $NETDEV $GID_INDEX $LOCAL_IP $(<"/sys/class/net/$NETDEV/address") ${*:2}" \
		>/sys/kernel/debug/rdma_consumer/run
}

# consume CASE [ARGUMENT]...: the same, with a fresh log, whose end is shown on failure.
consume() {
	dmesg -C
	run_case "$@" || { consumer_log | tail -n 3 && false; }
}
