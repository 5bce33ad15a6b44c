# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Traffic from each driver in turn to a peer that stays the same.

source guest.sh
source ../e2e/lib/pair.sh

SERVER=peer
TCP_MIB=16

# perftest NAME COLUMN TOOL [OPTION]...
perftest() {
	perftest_pair tcp "${@:3}"
	[[ $ROLE == peer ]] ||
		echo "value $DRIVER $(awk -v column="$2" '$1 ~ /^[0-9]+$/ { print $column }' /tmp/client.log) $1"
}

timed_transfer() {
	local start=$EPOCHREALTIME
	socat -b 65536 -u "OPEN:/dev/zero,readbytes=$((TCP_MIB << 20))" "TCP:$PEER_IP:$PORT"
	awk "BEGIN { print $TCP_MIB / ($EPOCHREALTIME - $start) }"
}

traffic() {
	ITERATIONS=500 perftest "ib_write_bw, 64 KiB: MiB a second" 4 ib_write_bw -s 65536
	ITERATIONS=500 perftest "ib_send_lat, 2 bytes: typical microseconds" 5 ib_send_lat
	pair tcp socat -b 65536 -u "TCP-LISTEN:$PORT" OPEN:/dev/null -- \
		env PORT="$PORT" TCP_MIB=$TCP_MIB bash -ec "$(declare -f timed_transfer); timed_transfer"
	[[ $ROLE == peer ]] || echo "value $DRIVER $(</tmp/client.log) TCP: MiB a second"
	lab-sync "sent $PORT"
}

both_drivers() {
	local sample driver
	for ((sample = 0; sample < 5; sample++)); do
		for driver in c rust; do
			if [[ $ROLE == peer ]]; then traffic; else with_driver $driver traffic; fi
		done
	done
}

if [[ $ROLE == peer ]]; then with_driver rust both_drivers; else both_drivers; fi
