# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A seeded sample of soak/faults.sh.
# lab: --kernel debug --transport iwarp --timeout 900

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

check_faults 1 1 17 250
