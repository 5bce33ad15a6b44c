# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NVMe over Fabrics and NFS, in the pairings for which `make test` has no time.
# lab: --kernel debug --peer rxe --timeout 1200
# lab: --kernel debug --transport iwarp --peer rust --timeout 1200

# shellcheck source=tests/e2e/lib/storage.sh
source ../lib/storage.sh
# shellcheck source=tests/e2e/lib/iwarp.sh
source ../lib/iwarp.sh

tame_siw || exit
check_storage
