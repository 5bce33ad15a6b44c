# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# UD QPs of kernel consumers against rxe. Each guest in turn echoes the other's datagrams.
# lab: --consumer --peer rxe

source ../lib/consumer.sh

echoes() {
	local echo number
	dmesg -C
	consume echo &
	echo=$!
	eventually 60 consumer_said 'echoing on QP'
	number=$(consumer_log | grep -oP 'echoing on QP \K\d+')
	echo "$(<"/sys/class/net/$NETDEV/address") $number" | timeout 60 socat -u - TCP-LISTEN:20000,reuseaddr
	wait $echo
}

calls() {
	local mac number
	read -r mac number < <(socat -u "TCP:$PEER_IP:20000,retry=300,interval=0.2" -) &&
		consume call "$PEER_IP" "$mac" "$number"
}

for server in main peer; do
	if [[ $ROLE == "$server" ]]; then
		check "$DRIVER echoes datagrams" echoes
	else
		check "$DRIVER gets its datagrams back" calls
	fi
	lab-sync "$server has echoed"
done
