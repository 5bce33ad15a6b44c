# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A seeded sample of the sweeps beside this file.
# lab: --kernel debug --transport iwarp --timeout 900

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

check_sample 1
