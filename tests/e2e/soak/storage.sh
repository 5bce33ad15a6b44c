# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NVMe over Fabrics and NFS, against rxe and siw, with resets and unloads.
# lab: --kernel debug --peer rxe --timeout 1200
# lab: --kernel debug --transport iwarp --peer siw --timeout 1200

source ../lib/storage.sh
source ../lib/iwarp.sh

avoid_siw_races || exit
check_storage
