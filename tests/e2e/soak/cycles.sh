# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# 10,000 connections are made, used and closed, and nothing of them is left.
# lab: --kernel debug --timeout 7200
# lab: --kernel debug --transport iwarp --timeout 7200
# lab: --kernel kasan --timeout 7200
# lab: --kernel kasan --transport iwarp --timeout 7200

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh

fifty_connections() {
	local options=(-p "$PORT" -c 50 -C 1)
	pair cm ucmatose "${options[@]}" -- ucmatose -s "$LOCAL_IP" "${options[@]}"
}

check "10,000 connection cycles leave nothing" gives_all_back repeat 200 fifty_connections
check "rping works after them" carries_rdma
