# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernel memory of a process's smallest objects, DMA included.

source guest.sh
source ../e2e/lib/object-memory.sh

declare -A transports=([roce]=RoCE [iwarp]=iWARP)

# weigh NAME KIND COUNT
weigh() {
	local sizes
	sizes=$(settled_hoard "${@:2}")
	echo "value $DRIVER ${sizes% *} Kernel bytes of $1"
}

objects() {
	weigh "a QP on ${transports[$TRANSPORT]}" qp 1000
	[[ $TRANSPORT == roce ]] || return 0
	weigh "a connected RoCE QP" connected-qp 1000
	weigh "a CQ" cq 1000
	weigh "a region" region 1000
	weigh "a context" context 100
}

lab-provider libqedr
with_driver c objects
with_driver rust objects
