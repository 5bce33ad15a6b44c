# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each allocation of the two probes fails in turn.
# lab: --kernel debug --consumer --timeout 30000
# lab: --kernel debug --transport iwarp --consumer --timeout 30000
# lab: --kernel kasan --consumer --timeout 30000
# lab: --kernel kasan --transport iwarp --consumer --timeout 30000

source ../lib/sweeps.sh

check_probe_allocations
