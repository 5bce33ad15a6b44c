# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stock RDMA tools over RoCE, in every pairing of drivers. features-roce.sh has the lone guest.
# lab: --driver c --peer rxe --cached
# lab: --driver rust --peer rxe
# lab: --driver rust --peer c
# lab: --driver rust --peer rust

source ../lib/roce-tools.sh

only_rust_modules() {
	[[ -d /sys/module/qedr_rs ]] && lacks -E '^qed[er]? ' /proc/modules
}

[[ $DRIVER != rust ]] || check "no C module is loaded" only_rust_modules
check_each_tool
if [[ $DRIVER-$PEER_DRIVER =~ rust-rxe|rxe-rust ]]; then
	SERVER=peer check_each_tool_and_size
fi
