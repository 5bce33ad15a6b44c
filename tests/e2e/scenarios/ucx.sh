# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ucx_perftest between two guests, with no setting on our side. This folder holds UCX.

source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

cp -rs --update=none "$PWD"/{etc,usr} /
# rxe does not say in a completion that a datagram came over IPv4, so UCX would drop them all.
[[ $DRIVER != rxe ]] || export UCX_UD_VERBS_ETH_DGID_CHECK=n
MESSAGES=200

moved_bytes() {
	local counters=/sys/class/infiniband/$RDMA_DEV/ports/1/hw_counters
	echo 0 >"$counters/lifespan" && echo $(($(<"$counters/tx_bytes") + $(<"$counters/rx_bytes")))
}

# runs TEST BYTES. Unless its input is a terminal, Debian's ucx_perftest looks for MPI.
runs() {
	local before=0 program=(sh -c 'exec ucx_perftest "$@" </dev/ptmx' - -p "$PORT")
	[[ $DRIVER == rxe ]] || before=$(moved_bytes)
	pair tcp "${program[@]}" -- "${program[@]}" "$(server_address)" -t "$1" -s "$2" -n $MESSAGES -w 5 || return
	[[ $ROLE == "$SERVER" ]] || grep '^Final:' /tmp/client.log || return
	[[ $DRIVER == rxe ]] || (($(moved_bytes) - before >= MESSAGES * $2))
}

for SERVER in main peer; do
	for test in tag_bw:8 tag_bw:100000 ucp_put_bw:4096 ucp_get:4096 ucp_fadd:8 ucp_cswap:8; do
		check "$SERVER serves: ucx_perftest $test" runs "${test%:*}" "${test#*:}"
	done
	[[ $DRIVER != "$PEER_DRIVER" ]] || break
done
