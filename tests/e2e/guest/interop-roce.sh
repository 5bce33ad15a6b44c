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
	check "ibv_rc_pingpong, with ibv_wr_*" pingpong_pair ibv_rc_pingpong -N
	for options in ib_{send,write,read,atomic}_bw 'ib_send_bw -s 200 -I 200' 'ib_send_bw -c UD -s 1000'; do
		# shellcheck disable=SC2086 # several words
		SERVER=peer check "$options, with ibv_wr_*" with_the_newer_posts $options
	done
	check "ibv_ud_pingpong, polling" pingpong_pair ibv_ud_pingpong -s $PATH_MTU
	check "ibv_ud_pingpong, with events" pingpong_pair ibv_ud_pingpong -s 1 -e
	for server in main peer; do
		SERVER=$server check "$server serves: ib_send_bw over UD" perftest_pair tcp ib_send_bw -c UD -s 1000
	done
fi
