# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A kernel consumer's shared receive queue, until every 16-bit counter has wrapped.
# lab: --kernel debug --consumer --timeout 3000
# lab: --kernel debug --consumer --transport iwarp --timeout 3000

source ../lib/consumer.sh

check "two CQs share 70000 receives" consume shared-receives 70000
