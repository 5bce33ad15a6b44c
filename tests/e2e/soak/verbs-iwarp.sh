# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The bad peers and the endings of iWARP connections that `make test` runs, under KASAN.
# lab: --kernel kasan --transport iwarp --peer siw --timeout 1800

# shellcheck source=tests/e2e/guest/verbs-iwarp.sh
source ../guest/verbs-iwarp.sh
