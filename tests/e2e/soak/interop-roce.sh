# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stock RDMA tools over RoCE, at every size, in every pairing of drivers.
# lab: --driver c --peer rxe
# lab: --driver rust --peer rxe
# lab: --driver rust --peer c
# lab: --driver rust --peer rust
# lab: --driver rust

source ../lib/roce-tools.sh

check_each_tool_and_size
