# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The qedr_rs.ko beside this script is from other sources, and must not load.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

check "rping" rping_pair -S 4000
rmmod qedr_rs || exit
check "the other module is refused" fails_with "Unknown symbol" insmod qedr_rs.ko
check "for the interface between the two" grep -q 'Unknown symbol .*qed_ops' <(dmesg)
