# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each allocation of the probe fails in turn.
# lab: --kernel debug --timeout 30000
# lab: --kernel debug --transport iwarp --timeout 30000
# lab: --kernel kasan --timeout 30000
# lab: --kernel kasan --transport iwarp --timeout 30000

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

check_probe_allocations 1
