# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Priority flow control at the main guest's port.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"

# follows COMMAND...: after it, the driver hands the firmware the results of DCBX.
follows() {
	local before
	[[ $ROLE == main ]] || return 0
	before=$(model_reading priority-updates)
	"$@" >/dev/null && eventually 60 counts_more_than priority-updates "$before"
}

# dcb_sets ARGUMENT...: the C driver keeps each change to itself until CEE's request to commit.
dcb_sets() {
	dcb "$1" "$2" dev "$NETDEV" "${@:3}" &&
		{ [[ $DRIVER != c ]] || python3 "$LAB_CHECKOUT/tests/e2e/tools/cee.py" "$NETDEV" commit; }
}

# while_paused is_held|goes_on [OPTION]...: what becomes of RDMA writes while priority 3 is paused.
while_paused() {
	local command=(timeout "$LIMIT" ib_write_bw -d "$RDMA_DEV" -x "$GID_INDEX" -F -p "$PORT"
		-n 5 -s 4000 -u 20 "${@:2}") held status=0
	if [[ $ROLE == peer ]]; then
		"${command[@]}" >/dev/null &
		eventually 60 listens_on_tcp
		lab-sync "port $((PORT++))" && wait $!
		return
	fi
	held=$(model_reading held-frames)
	lab-model set pause=3
	lab-sync "port $((PORT++))"
	"${command[@]}" "$PEER_IP" >/dev/null &
	"$1" $! "$held" || status=1
	lab-model set pause=none
	wait $! && return $status
}

# is_held WRITER HELD_BEFORE: the writes wait, and other traffic does not.
is_held() {
	eventually 30 counts_more_than held-frames "$2" &&
		ping -q -c 1 -w 20 "$PEER_IP" >/dev/null && kill -0 "$1"
}

goes_on() {
	timeout 60 tail --pid="$1" -f /dev/null && ! counts_more_than held-frames "$2"
}

check_pfc() {
	check "the driver follows DCBX" follows lab-model set dcbx=pfc
	check "RoCE goes on while another priority is paused" while_paused goes_on
	check "the driver follows DCBX again" follows lab-model set dcbx=pfc-roce
	check "RoCE waits while the priority that DCBX gives it is paused" while_paused is_held
}
