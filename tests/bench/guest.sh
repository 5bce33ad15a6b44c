# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the benchmarks' guests share. They load both drivers in turn, so both get the same
# udelay(). Each result is a line `KIND DRIVER NUMBER NAME`.
set -eo pipefail

# shellcheck source=/dev/null
source "$LAB_CHECKOUT/build/bench/settings"
RANDOM=$SEED

[[ -z $PCI_DEV ]] || lab-model set load=function

# with_driver DRIVER COMMAND...
with_driver() {
	export DRIVER=$1
	lab-driver load
	"${@:2}"
	lab-driver unload
}

# draw NAME LEAST MOST [UNIT]: sets the variable to a number that follows from the seed.
draw() {
	printf -v "$1" %d $((($2 + RANDOM % ($3 - $2 + 1)) * ${4:-1}))
}

# on_rxe COMMAND...: its results go in the column of the C driver.
on_rxe() {
	local -x DRIVER=c RDMA_DEV=rxe0 GID_INDEX=1
	modprobe -a dummy rdma_rxe
	ip link add soft up type dummy
	ip address add 203.0.113.1/24 dev soft
	rdma link add $RDMA_DEV type rxe netdev soft
	eventually 20 grep -q ffff /sys/class/infiniband/$RDMA_DEV/ports/1/gids/$GID_INDEX
	"$@"
}
