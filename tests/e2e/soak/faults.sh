# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Kills, unbinds and failures at every moment of the driver's life.
# lab: --kernel debug --timeout 40000
# lab: --kernel debug --transport iwarp --timeout 40000
# lab: --kernel kasan --timeout 40000
# lab: --kernel kasan --transport iwarp --timeout 40000

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

check_faults 200 50 1 1
check "each ramrod hangs in turn" each_ramrod hang 1
