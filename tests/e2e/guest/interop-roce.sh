# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stock RDMA tools over RoCE, in every pairing of drivers.
# lab: --driver c --peer rxe
# lab: --driver rust --peer rxe
# lab: --driver rust --peer c
# lab: --driver rust --peer rust
# lab: --driver rust

# shellcheck source=tests/e2e/lib/pair.sh
source ../lib/pair.sh

# The path MTU on a link of 1500 bytes.
mtu=1024

tools() {
	local from="$SERVER serves:" tool setup size
	check "$from rping" rping_pair -S 4000
	check "$from ibv_rc_pingpong, polling" pingpong_pair ibv_rc_pingpong
	check "$from ibv_rc_pingpong, with events" pingpong_pair ibv_rc_pingpong -e
	for setup in tcp cm; do
		for tool in ib_{write,read,send}_bw; do
			for size in 1 $((mtu - 1)) $((mtu + 1)) 65536 1048576; do
				check "$from $tool, $size bytes, set up by $setup" \
					perftest_pair $setup "$tool" -s $size
			done
			[[ $tool == ib_read_bw ]] || check "$from $tool, inline, set up by $setup" \
				perftest_pair $setup "$tool" -s 200 -I 200
		done
	done
}

only_rust_modules() {
	[[ -d /sys/module/qedr_rs ]] && ! grep -E '^qed[er]? ' /proc/modules
}

[[ $DRIVER != rust ]] || check "no C module is loaded" only_rust_modules
tools
if [[ $DRIVER-$PEER_DRIVER =~ rust-rxe|rxe-rust ]]; then
	SERVER=peer
	tools
fi
