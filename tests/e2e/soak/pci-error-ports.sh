# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# PCIe errors on a card with two ports, both of which the PCI core takes through every recovery.
# lab: --kernel debug --root-port --second-adapter --same-chip 1 --model ports=2 --timeout 900

source ../lib/two-ports.sh
source ../lib/aer.sh

first=$PCI_DEV second=0000:03:00.1
cause="the PCI bus reports an error"
# Each port hears of the requests that the other's halt cuts off.
IGNORED_LINE="a DMA was blocked"

# strike STATUS ADDRESS: returns once the PCI core is done.
strike() {
	dmesg -C
	inject_pci_error "$@" && await_log 'device recovery'
}

# has_recovered ADDRESS
has_recovered() {
	await_log "$1: recovered" && PCI_DEV=$1 logged "$cause" recovered && eventually 30 is_active "$1"
}

# is_left_alone ADDRESS
is_left_alone() {
	PCI_DEV=$1 logged && is_active "$1"
}

# only_one_recovers ADDRESS OTHER
only_one_recovers() {
	spares_link strike $COMPLETION_TIMEOUT "$1" && has_recovered "$1" && is_left_alone "$2" &&
		exchange_data
}

both_recover() {
	strike $MALFORMED_PACKET "$first" && link_was_reset && has_recovered "$first" &&
		has_recovered $second && exchange_data
}

core_gives_up() {
	strike "$@" && [[ $(dmesg) == *"device recovery failed"* ]]
}

# recovers_alone STATUS
recovers_alone() {
	core_gives_up "$1" "$first" && has_recovered "$first" && carries_rdma
}

ignores_the_other() {
	core_gives_up $COMPLETION_TIMEOUT $second && is_left_alone "$first" && carries_rdma
}

set_up $second || exit
check "a non-fatal error of the first port leaves the second alone" only_one_recovers "$first" $second
check "one of the second leaves the first alone" only_one_recovers $second "$first"
check "both recover from a fatal error" both_recover

# The PCI core now reports a permanent failure after every error.
echo $second >"$PCI_DRIVER/unbind" || exit
check "beside a function without a driver, it recovers from a non-fatal error" \
	recovers_alone $COMPLETION_TIMEOUT
check "and from a fatal one" recovers_alone $MALFORMED_PACKET
check "and takes no notice of that function's error" ignores_the_other
