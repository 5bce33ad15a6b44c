# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The lives of SRQs, XRC QPs and fast registrations, and a teardown under traffic, each in a phase of the trace.
set -e

source ../lib/life.sh
source ../lib/roce.sh
source ../lib/consumer.sh
source ../lib/phases.sh

# One end after the other, so that their ramrods have an order.
kill_in_traffic() {
	local command=(ibv_rc_pingpong -g "$GID_INDEX" -p "$PORT" -n 100000000) ends=() before end
	before=$(model_reading cqes)
	"${command[@]}" >/dev/null &
	ends+=($!)
	eventually 60 listens_on_tcp
	"${command[@]}" "$LOCAL_IP" >/dev/null &
	ends+=($!)
	eventually 60 counts_more_than cqes $((before + 20))
	for end in "${ends[@]}"; do
		kill -9 "$end"
		wait "$end" || true
	done 2>/dev/null
}

phase srq
pingpong_pair ibv_srq_pingpong -q 1
phase xrc
xrc
phase fast-registration
consume bench-registrations 3
phase killed
kill_in_traffic
phase ''
