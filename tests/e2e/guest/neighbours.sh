# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Two functions of one chip: what the first does leaves the second alone, and a reset of the chip
# brings both back.
# lab: --no-load --second-adapter --same-chip 2 --model card=ql41-npar --timeout 900
# soak: --no-load --second-adapter --same-chip 1 --timeout 900
# soak: --no-load --second-adapter --same-chip 2 --model card=ql41-npar --model mfw=old --timeout 900

source ../lib/real-card.sh
source ../lib/two-ports.sh

second_has_recovered() {
	dmesg | grep "$second\|qede" | grep -q "$RECOVERED"
}

# spares_the_second COMMAND...
spares_the_second() {
	local before
	before=$(model_reading chip-resets)
	dmesg -C
	"$@" && exchange_data && model_says chip-resets "$before" && ! second_has_recovered
}

halts() {
	function_reset && await_log "$PCI_DEV: recovered"
}

rebinds() {
	unbind && bind
}

# both_come_back COMMAND...
both_come_back() {
	dmesg -C
	raises chip-resets eval "$* && await_log '$PCI_DEV: recovered'" && eventually 60 second_has_recovered &&
		restore_rdma "$NEIGHBOUR" && exchange_data
}

# beside DRIVER
beside() {
	local NEIGHBOUR=$1
	give $second "$1" && exchange_data || return
	[[ $1 == rust ]] || spare_the_c_driver_its_dump $second
	check "$1: a halt leaves the neighbour alone" spares_the_second halts
	check "$1: so do an unbind and a blocked DMA" spares_the_second eval 'rebinds && lab-model set attention=pglue'
	check "$1: both come back from hung storms" both_come_back hangs
	check "$1: both come back from an assertion" both_come_back lab-model set attention=fatal
}

# The partitions of a port hear of a negotiation together. The first is slow to run a command.
take_turns() {
	local before
	before=$(model_reading priority-updates)
	lab-model set "dcbx=$1" && eventually 20 counts_more_than priority-updates "$before" && sleep 1
}

# ECN marks are counted at the first port. The second GID is of RoCE v2.
is_marked() {
	GID=1 exchange_data && counts_more_than ecn-marked 0
}

marks_only_a_reaction_point() {
	lab-model set ecn-mark=100 && ! is_marked && apply dcqcn_reaction_point=true && is_marked
}

echo 0 >/sys/bus/pci/drivers_autoprobe
modprobe -a ib_uverbs rdma_ucm qede qedr && insmod "$LAB_MODULES/qed_rs.ko" &&
	insmod "$LAB_MODULES/qedr_rs.ko" && bind || exit
check "the C driver joins" beside c
echo $second >/sys/bus/pci/drivers/qede/unbind
check "the Rust driver joins" beside rust
check "the two take turns at the queue manager" undisturbed with qm-latency=150ms 0 take_turns pfc
check "only a reaction point's packets can be marked" marks_only_a_reaction_point
