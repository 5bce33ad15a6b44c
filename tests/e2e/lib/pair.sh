# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs a server and its client: one in each guest, or both in a lone guest.

# The role of the guest that serves.
SERVER=main
# The address that the client calls.
server_address() {
	if [[ $ROLE == "$SERVER" ]]; then echo "$LOCAL_IP"; else echo "$PEER_IP"; fi
}
# Seconds that either end may take.
LIMIT=120
# Each pair gets a port of its own: the one before may still be closing.
PORT=20000
# How many messages rping exchanges.
PINGS=10
# How many messages perftest sends.
ITERATIONS=5

alone() {
	[[ $PEER_IP == "$LOCAL_IP" ]]
}

listens_on_tcp() {
	local hex
	printf -v hex %04X "$PORT"
	grep -q ":$hex 0*:0000 0A" /proc/net/tcp /proc/net/tcp6
}

listens_on_cm() {
	[[ $(rdma resource show cm_id) == *"state LISTEN"*":$PORT"* ]]
}

# pair tcp|cm SERVER_COMMAND... -- CLIENT_COMMAND...
# The first argument says how the server listens on $PORT. Output is shown only on failure.
pair() {
	local listens=listens_on_$1 server=() status=0 pid=
	shift
	while [[ $1 != -- ]]; do
		server+=("$1")
		shift
	done
	shift

	: >/tmp/server.log
	: >/tmp/client.log
	if [[ $ROLE == "$SERVER" ]]; then
		timeout -k 5 "$LIMIT" "${server[@]}" >/tmp/server.log 2>&1 &
		pid=$!
		eventually 60 "$listens" || status=1
	fi
	lab-sync "port $PORT" || status=1
	if [[ $ROLE != "$SERVER" ]] || alone; then
		timeout -k 5 "$LIMIT" "$@" >/tmp/client.log 2>&1 || status=$?
	fi
	[[ -z $pid ]] || wait "$pid" || status=$?
	((status == 0)) || { echo "status $status" && tail -n 30 /tmp/server.log /tmp/client.log | cut -c -200; }
	((PORT += 1))
	return "$status"
}

# rping_pair [OPTION]...: pings whose data is compared.
rping_pair() {
	local options=(-a "$(server_address)" -p "$PORT" -V -C "$PINGS" "$@")
	pair cm rping -s "${options[@]}" -- rping -c -v "${options[@]}" || return
	[[ $ROLE != "$SERVER" ]] || alone || return 0
	# rping exits with 0 if the connection breaks early, and prints each ping that was right.
	grep -q "^ping data: rdma-ping-$((PINGS - 1)):" /tmp/client.log ||
		{ tail -n 5 /tmp/client.log | cut -c -200 && false; }
}

# pingpong_pair TOOL [OPTION]...: one of libibverbs' examples, with its data check.
pingpong_pair() {
	local command=("$1" -d "$RDMA_DEV" -g "$GID_INDEX" -p "$PORT" -n 20 -c "${@:2}")
	# The examples report bad data but still exit with 0.
	pair tcp "${command[@]}" -- "${command[@]}" "$(server_address)" &&
		lacks 'invalid data' /tmp/server.log
}

# perftest_pair tcp|cm TOOL [OPTION]...: connected over a socket, or by rdma_cm.
perftest_pair() {
	local command=("$2" -d "$RDMA_DEV" -F -p "$PORT" -n "$ITERATIONS" "${@:3}")
	if [[ $1 == cm ]]; then
		# Left alone, the client may call before the server listens, and then crashes.
		command=(env "LD_PRELOAD=$LAB_CHECKOUT/target/debug/librendezvous.so"
			"RENDEZVOUS_HOST=$(server_address)" "RENDEZVOUS_PORT=$((5000 + PORT % 1000 * 4))"
			"${command[@]}" -R)
	else
		command+=(-x "$GID_INDEX")
	fi
	# perftest asks for as many outstanding reads as its peer allows, which with rxe is too many.
	[[ $2 != ib_read_* && $2 != ib_atomic_* ]] || command+=(-o 16)
	pair "$1" "${command[@]}" -- "${command[@]}" "$(server_address)"
}
