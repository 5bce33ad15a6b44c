# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What a process runs in shared libraries: libqedr on the C driver, and our provider on ours.

source counting.sh

SECOND_IP=192.0.2.7

library_verbs() {
	[[ $DRIVER == c ]] || lab-provider rust
	# Neither library sends an EDPM burst to the QP's own address.
	ip address add $SECOND_IP/24 dev "$NETDEV"
	local -x OTHER_GID_INDEX
	OTHER_GID_INDEX=$(LOCAL_IP=$SECOND_IP lab-driver up && sed 's/.*=//' /run/device)
	lab-driver up

	count_requests "post + poll a lone send" 1 sends 1 0
	count_requests "post + poll a send, batch of 16" 16 sends 16 0
	count_requests "post + poll an inline send, 64 bytes" 1 sends 1 64
	count_requests "post + poll an inline send, 256 bytes" 1 sends 1 256
	count_requests "post + poll a lone receive" 1 receives 1
	count_requests "post + poll a receive, batch of 16" 16 receives 16
	count_requests "post + poll a lone receive on an SRQ" 1 shared-receives 1
	count_requests "post + poll a receive on an SRQ, batch of 16" 16 shared-receives 16
	for verb in empty-poll arm query-device query-port query-qp pd region cq srq device; do
		count_requests "$verb" 1 verb $verb 256
	done
	count_requests "RoCE QP cycle" 1 qps 0
	[[ $DRIVER == c ]] || count_rounds "Library: a UD message (C: rxe)" 20 datagrams
}

# count_requests NAME REQUESTS_A_ROUND WORK...
count_requests() {
	count_rounds "Library: $1" 20 "${@:3}" | sed "s/^count $DRIVER 20 /count $DRIVER $((20 * $2)) /"
}

lab-provider libqedr
SAMPLES=1
with_driver c library_verbs
with_driver rust library_verbs
on_rxe count_rounds "Library: a UD message (C: rxe)" 20 datagrams
