# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rping, ibv_rc_pingpong and perftest over RoCE.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

# The path MTU on a link of 1500 bytes.
PATH_MTU=1024

# check_tools_with tcp|cm SIZE...
check_tools_with() {
	local from="$SERVER serves:" tool size
	for tool in ib_{write,read,send}_bw; do
		for size in "${@:2}"; do
			check "$from $tool, $size bytes, set up by $1" perftest_pair "$1" "$tool" -s "$size"
		done
	done
}

check_inline_with() {
	local tool
	for tool in ib_{write,send}_bw; do
		check "$SERVER serves: $tool, inline, set up by $1" perftest_pair "$1" "$tool" -s 200 -I 200
	done
}

check_tools_that_compare_data() {
	check "$SERVER serves: rping" rping_pair -S 4000
	check "$SERVER serves: ibv_rc_pingpong, polling" pingpong_pair ibv_rc_pingpong
	check "$SERVER serves: ibv_rc_pingpong, with events" pingpong_pair ibv_rc_pingpong -e
}

check_each_tool() {
	check_tools_that_compare_data
	check_tools_with cm $((PATH_MTU + 1))
}

check_each_tool_and_size() {
	local setup
	check_tools_that_compare_data
	for setup in tcp cm; do
		check_tools_with $setup 1 $((PATH_MTU - 1)) $((PATH_MTU + 1)) 65536 1048576
		check_inline_with $setup
	done
}


# with_the_newer_posts TOOL [OPTION]...: on the side with our provider, perftest uses ibv_wr_*.
with_the_newer_posts() {
	[[ $PROVIDER == rust ]] || { perftest_pair tcp "$@"; return; }
	# Without the option it asks Mellanox's library about the device.
	LD_PRELOAD=$LAB_CHECKOUT/target/debug/libpart_id.so perftest_pair tcp "$@" --no_ddp &&
		grep -q 'ibv_wr\* API *: ON' /tmp/{server,client}.log
}
