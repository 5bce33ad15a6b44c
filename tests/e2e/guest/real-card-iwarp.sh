# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Nothing that an iWARP peer does, or that the firmware says of it, resets the function.
# lab: --transport iwarp --peer siw --timeout 900
# lab: --transport iwarp --peer siw --driver c --cached --timeout 900
# soak: --transport iwarp --peer siw --kernel debug --timeout 1500

source ../lib/real-card.sh
source ../lib/iwarp.sh

PINGS=2 LIMIT=40

both_ways() {
	local SERVER status=0
	for SERVER in main peer; do rping_pair -S 64 || status=1; done
	return $status
}

avoid_siw_races || exit
for ramrod in MPA_OFFLOAD=14 SEND_RTR=15 MODIFY_QP=18; do
	check "a return code from ${ramrod%=*}" \
		undisturbed raises ramrod-faults with "ramrod-code=5:${ramrod#*=}" none both_ways
done
check "a close that takes a second" undisturbed with close-latency=1s 0 both_ways

has_connections() {
	(($(driver_counter connections) == $1))
}

# The peer's handshake outlasts its listener, and the firmware would wait a minute for it.
unloads_beside_a_silent_peer() {
	if [[ $ROLE == peer ]]; then
		lab-sync "listening" || return
		python3 ../tools/iwarp_peer.py calls-only "$PEER_IP" $PORT 0 &
		lab-sync "loaded again" && kill $!
		return
	fi
	lab-model set iwarp-timeout=60s
	rping -s -a "$LOCAL_IP" -p $PORT &>/dev/null &
	eventually 60 listens_on_cm && lab-sync "listening" && eventually 60 has_connections 1 &&
		kill $! && raises iwarp-aborted-offloads rmmod qedr_rs
	local status=$?
	insmod "$LAB_MODULES/qedr_rs.ko" && lab-sync "loaded again" && ((status == 0))
}

# The peer completes a TCP handshake each way, and then says nothing.
unbinds_beside_silent_peers() {
	local resets
	if [[ $ROLE == peer ]]; then
		python3 ../tools/iwarp_peer.py is-silent "$PEER_IP" $PORT 0 &
		eventually 60 listens_on_tcp && lab-sync "silent"
		return
	fi
	resets=$(model_reading resets)
	lab-model set iwarp-timeout=60s
	rping -s -a "$LOCAL_IP" -p $PORT &>/dev/null &
	eventually 60 listens_on_cm && lab-sync "silent" || return
	rping -c -a "$PEER_IP" -p $PORT &>/dev/null &
	eventually 60 has_connections 2 && raises iwarp-aborted-offloads unbinds_promptly && model_says resets "$resets"
}

check "cids that stay in TIME_WAIT" undisturbed with time-wait=4s 0 both_ways
# The C driver would wait for the firmware's timeouts, and at its unload does not wait for TIME_WAIT.
if [[ $DRIVER == c || $PEER_DRIVER == c ]]; then
	sleep 5
else
	check "qedr_rs is unloaded beside a silent peer" undisturbed unloads_beside_a_silent_peer
	((PORT += 1))
	check "an unbind beside silent peers" unbinds_beside_silent_peers
fi
lab-sync "the end"
