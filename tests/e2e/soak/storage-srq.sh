# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The NVMe target with an SRQ, for hosts on rxe and siw.
# lab: --kernel debug --peer rxe --timeout 1200
# lab: --kernel debug --transport iwarp --peer siw --timeout 1200

# shellcheck source=tests/e2e/lib/storage.sh
source ../lib/storage.sh
# shellcheck source=tests/e2e/lib/iwarp.sh
source ../lib/iwarp.sh

tame_siw || exit
check_nvme srq
