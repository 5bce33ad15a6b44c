# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The unmodified C driver judges the model's bring-up and Ethernet, against virtio-net.
# lab: --driver c --peer rxe --cpus 2

source ../lib/counters.sh
source ../lib/pair.sh

answers() {
	ping -q -c 1 -w 20 "$@" >/dev/null
}

counted() {
	(($(model_reading "$1") > 0))
}

carrier_is() {
	[[ $(<"/sys/class/net/$NETDEV/carrier") == "$1" ]]
}

# Both guests have the same file. The server keeps what it gets, and compares.
transfer() {
	pair tcp socat -u "TCP6-LISTEN:$PORT" CREATE:/tmp/received -- socat -u OPEN:/bin/bash "TCP:$1:$PORT" &&
		{ [[ $ROLE != "$SERVER" ]] || cmp /bin/bash /tmp/received; }
}

reload_as() {
	lab-driver unload && lab-model set "load=$1" && lab-driver load && answers "$PEER_IP"
}

check "ping" answers "$PEER_IP"
check "ping over IPv6, which needs the multicast filter" answers "$PEER_IP6"
check "TCP into the adapter" transfer "$PEER_IP"
SERVER=peer
check "TCP out of the adapter" transfer "$PEER_IP"
check "TCP over IPv6 out of the adapter" transfer "[$PEER_IP6]"

if [[ $ROLE == main ]]; then
	check "the adapter made the checksums" counted eth-tx-checksums
	check "the adapter cut the segments" counted eth-tx-segmented
	lab-model set link=down
	check "the link goes down" eventually 20 carrier_is 0
	lab-model set link=up
	check "the link comes back" eventually 20 carrier_is 1
	lab-model set attention=doorbell
	check "the driver gets over a doorbell overflow" answers "$PEER_IP"
	check "a port load works" reload_as port
	check "a function load works" reload_as function
fi
lab-sync end
