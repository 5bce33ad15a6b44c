# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# 10,000 connections are made, used and closed, and nothing of them is left.
# lab: --kernel debug --timeout 7200
# lab: --kernel debug --transport iwarp --timeout 7200
# lab: --kernel kasan --timeout 7200
# lab: --kernel kasan --transport iwarp --timeout 7200

source ../lib/faults.sh

check "10,000 connection cycles leave nothing" gives_all_back verbs cycles "$LOCAL_IP:30000" 10000
check "rping works after them" carries_rdma
