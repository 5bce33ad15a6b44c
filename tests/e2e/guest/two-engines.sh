# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A 100G port, whose function has both engines of the chip. The C driver vouches for the model.
# lab: --peer rxe --model card=ql45-100g --model load=function --model rdma-engine=1
# soak: --peer rxe --model card=ql45-100g --kernel debug
# soak: --peer rxe --model card=ql45-100g --model load=function --model rdma-engine=1 --driver c
# soak: --peer siw --model card=ql45-100g --model load=function --model rdma-engine=1 --transport iwarp --no-load

source ../lib/ethernet.sh

waits_for_iwarp_cmt() {
	! lab-driver load 2>/dev/null && kernel_logged 'set iwarp_cmt' && answers &&
		devlink dev param set "pci/$PCI_DEV" name iwarp_cmt value true cmode driverinit &&
		devlink dev reload "pci/$PCI_DEV" && lab-driver up
}

# fault_in ENGINE
fault_in() {
	lab-model set "engine=$1" && recovers && lab-driver up
}

if [[ $TRANSPORT == iwarp ]]; then
	[[ $ROLE == main ]] || lab-driver load
	check_on_main "iWARP waits for iwarp_cmt" waits_for_iwarp_cmt
fi
check_on_main "the link has 100 Gbit/s" netdev_shows speed 100000
check_rping "at first"
both_ways TCP "$PEER_IP"
check_on_main "four queues" sets -L combined 4
check_ours "with a key of our choice, which qede refuses" has_four_queues
# With iWARP, the port sends all frames to one engine.
[[ $TRANSPORT == roce ]] && queues="0 1 2 3" || queues="1 3"
check "flows spread over the engines' queues" flows_reach "$queues"
check_ours "each engine needs a queue" refuses 'even' ethtool -L "$NETDEV" combined 3
check_ours "the table of queues is fixed" refuses 'two engines' ethtool -X "$NETDEV" equal 1
check_on_main "the self-test passes" says PASS ethtool -t "$NETDEV" online
check_on_main "the firmware's counters count" firmware_counts_broadcasts
for engine in 0 1; do
	check_ours "the adapter recovers from a fault in engine $engine" fault_in $engine
	check_rping "after that"
done
