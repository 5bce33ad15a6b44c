# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What only our provider does: its ways to post, UD for processes, and leaving ports to libqedr.
# lab: --timeout 600
# soak: --kernel debug --timeout 1200
# soak: --kernel kasan --timeout 1800

source ../lib/bursts.sh
source ../lib/verbs.sh

PROCESSES=64

# as_nobody ARGUMENT...: becomes verbs-check, with Debian's limit on pinned memory.
as_nobody() {
	ulimit -l 8192
	exec setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" "$@"
}

has_lines() {
	(($(sort -u "$1" | wc -l) == $2))
}

# Two more processes flood the port meanwhile.
share_the_port() {
	local started=() index status=0
	for ((index = 0; index < PROCESSES; index++)); do
		as_nobody datagrams hold >>/tmp/holders &
		started+=($!)
	done
	eventually 300 has_lines /tmp/holders $PROCESSES || status=1
	for index in 1 2; do
		as_nobody datagrams flood >>/tmp/flooders &
		started+=($!)
	done
	eventually 60 test -s /tmp/flooders && rping_pair && verbs datagrams echo || status=1
	kill "${started[@]}" || status=1
	wait "${started[@]}" 2>/dev/null
	return $status
}

# RC traffic of another process goes on meanwhile.
scribbling_harms_nobody() {
	local scribbler
	as_nobody datagrams scribble &
	scribbler=$!
	verbs_pair data stream && wait $scribbler
}

# Both runs make the same system calls, although one has many more messages.
makes_no_system_call() {
	local count command calls=()
	for count in 10 1000; do
		command=(ibv_rc_pingpong -d "$RDMA_DEV" -g "$GID_INDEX" -p "$PORT" -n "$count" -s 64)
		pair tcp "${command[@]}" -- strace -o /tmp/calls -e '!sched_yield,gettimeofday' "${command[@]}" "$LOCAL_IP" || return
		calls+=("$(wc -l </tmp/calls)")
	done
	((calls[0] > 50 && calls[1] == calls[0])) || { echo "${calls[*]} system calls" && false; }
}

# explains TEXT
explains() {
	QED_RS_EXPLAIN=1 ibv_devices 2>&1 | grep -F "$1"
}

# The library's file name ends with its release.
declines_another_release() {
	mkdir /tmp/other && cp -L /usr/lib/x86_64-linux-gnu/libibverbs.so.1 /tmp/other/libibverbs.so.1.14.57.0 &&
		ln -s libibverbs.so.1.14.57.0 /tmp/other/libibverbs.so.1 || return
	local -x LD_LIBRARY_PATH=/tmp/other
	explains "declines all devices" && leaves bursts-ldpm rping_pair -S 64
}

declines_the_c_driver() {
	lab-driver unload && DRIVER=c lab-driver load &&
		explains "declines $RDMA_DEV" && rping_pair
}

install -m 755 "$(command -v verbs-check)" /tmp
chmod a+rw /dev/infiniband/uverbs*

check "the provider takes the port" explains "takes $RDMA_DEV"
for scenario in chains batches threads destroyed; do
	check "posting: $scenario" verbs posting $scenario
done
check "an RC data path makes no system call" makes_no_system_call
for scenario in limits forge private; do
	check "UD: $scenario" leaves_nothing verbs datagrams $scenario
done
check "$PROCESSES unprivileged processes have UD QPs, and a flood starves nobody" leaves_nothing share_the_port
check "a process that scribbles on its rings harms nobody else" leaves_nothing scribbling_harms_nobody
lab-model set load=function
check "a recovery flushes a process's UD QP" verbs datagrams restart
lab-driver up
check "another release of libibverbs gets libqedr" declines_another_release
check "so does a port of the C driver" declines_the_c_driver
