# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The recoveries that `make test` runs on RoCE, on iWARP too and under KASAN.
# lab: --kernel debug --transport iwarp --timeout 1800
# lab: --kernel kasan --timeout 1800
# lab: --kernel kasan --transport iwarp --timeout 1800

# shellcheck source=tests/e2e/guest/recovery.sh
source ../guest/recovery.sh
