# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Kills, unbinds and a pulled adapter in mid-traffic.
# lab: --kernel debug --timeout 7200
# lab: --kernel debug --transport iwarp --timeout 7200
# lab: --kernel kasan --timeout 7200
# lab: --kernel kasan --transport iwarp --timeout 7200

source ../lib/faults.sh

[[ $LAB_MODULES == */kasan ]] || UNBIND_SECONDS=5
check_interrupted_traffic 200 50
