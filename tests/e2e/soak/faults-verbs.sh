# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each allocation of the verbs and of connecting fails in turn, in whichever task it is made.
# lab: --kernel debug --consumer --timeout 10000
# lab: --kernel debug --transport iwarp --consumer --timeout 10000
# lab: --kernel kasan --consumer --timeout 10000
# lab: --kernel kasan --transport iwarp --consumer --timeout 10000

source ../lib/sweeps.sh

check_error_paths
check_verbs failslab
check_verbs fail_page_alloc
