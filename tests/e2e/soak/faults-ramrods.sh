# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each ramrod of the driver's life fails in turn, and then each hangs.
# lab: --kernel debug --timeout 15000
# lab: --kernel debug --transport iwarp --timeout 15000
# lab: --kernel kasan --timeout 15000
# lab: --kernel kasan --transport iwarp --timeout 15000

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

check_ramrods fail 1
check_ramrods hang 1
