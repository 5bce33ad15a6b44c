# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each ramrod of the verbs and of a binding fails in turn, and then each hangs.
# lab: --kernel debug --consumer --timeout 15000
# lab: --kernel debug --transport iwarp --consumer --timeout 15000
# lab: --kernel kasan --consumer --timeout 15000
# lab: --kernel kasan --transport iwarp --consumer --timeout 15000

source ../lib/sweeps.sh

check_ramrods ramrod-fail
check_ramrods ramrod-hang
