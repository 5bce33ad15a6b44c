# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rping, ucmatose and perftest over iWARP, on a good network and a bad one.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/iwarp.sh"

# The driver whose adapter gets the bad network, and the model's settings that make it.
SUFFERER=rust
BAD_NETWORK=(recut=30 reorder=10 duplicate=2 lose=2 placement-step=1)

ucmatose_pair() {
	local options=(-p "$PORT" -c 3 -C 5 -S 2000)
	pair cm ucmatose -b "$(server_address)" "${options[@]}" -- \
		ucmatose -s "$(server_address)" "${options[@]}"
}

# tools_each_way PREFIX: unlike drivers take turns to serve.
tools_each_way() {
	local SERVER servers=(main) tool
	[[ $DRIVER == "$PEER_DRIVER" ]] || alone || servers+=(peer)
	for SERVER in "${servers[@]}"; do
		check "$1$SERVER serves: rping" rping_pair -S 60000
		check "$1$SERVER serves: ucmatose" ucmatose_pair
		for tool in ib_{write,read,send}_bw; do
			check "$1$SERVER serves: $tool" perftest_pair cm "$tool" -s 131072
		done
	done
}

set_network() {
	local setting
	[[ $DRIVER != "$SUFFERER" ]] || for setting; do lab-model set "$setting"; done
}

on_a_bad_network() {
	local status=0
	set_network "${BAD_NETWORK[@]}"
	"$@" || status=$?
	set_network "${BAD_NETWORK[@]/=*/=0}"
	return $status
}

has_met() {
	local count
	count=$(model_reading "iwarp-$1")
	echo "# $1: $count"
	((count > 0))
}

tools_on_a_bad_network() {
	local case
	on_a_bad_network tools_each_way "on a bad network: "
	[[ $ROLE == main ]] || return 0
	for case in cut-{packed,partial,in-length,in-crc,continued,completed} window-edges flushes \
		islands-{new,left,right,joined,released,in-order,dropped} lost; do
		check "the driver has met the case $case" has_met "$case"
	done
}
