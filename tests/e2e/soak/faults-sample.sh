# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A seeded sample of the sweeps beside this file, by itself.
# lab: --kernel debug --consumer --timeout 900
# lab: --kernel debug --transport iwarp --consumer --timeout 900

source ../lib/sweeps.sh

check_sample
