# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The NVMe target with an SRQ, for hosts on rxe and siw.
# lab: --kernel debug --peer rxe --timeout 1200
# lab: --kernel debug --transport iwarp --peer siw --timeout 1200

source ../lib/storage.sh
source ../lib/iwarp.sh

avoid_siw_races || exit
SERVER=main check_nvme srq
