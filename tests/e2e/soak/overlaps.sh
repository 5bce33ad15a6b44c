# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Unbinds and recoveries while others read the port's state or change it.
# lab: --kernel debug --timeout 1500
# lab: --kernel debug --transport iwarp --timeout 1500

source ../lib/faults.sh

DEVICE=/sys/bus/pci/devices/$PCI_DEV

# beside NOISE COMMAND...: NOISE, whose errors are expected, runs again and again meanwhile.
beside() {
	local noise status=0
	rm -f /tmp/enough /tmp/rounds
	until [[ -e /tmp/enough ]]; do
		"$1" &>/dev/null
		echo >>/tmp/rounds
	done &
	noise=$!
	"${@:2}" || status=1
	: >/tmp/enough
	wait $noise
	((status == 0 && $(wc -l </tmp/rounds) > 1))
}

read_state() {
	cat "$DEVICE"/net/*/{speed,duplex,carrier,statistics/rx_bytes} \
		"$DEVICE"/infiniband/*/ports/1/{state,rate,hw_counters/*}
	ethtool "$NETDEV"
	ethtool -S "$NETDEV"
	ibv_devinfo -v
}

change_port() {
	lab-model set link=down
	ip link set "$NETDEV" address "00:00:5e:00:53:$((RANDOM % 90 + 10))" mtu $((RANDOM % 7000 + 1500))
	lab-model set link=up
}

rebind() {
	unbind && is_released && bind && lab-driver addresses
}

assertion_fails() {
	dmesg -C
	lab-model set attention=fatal && await_log ': recovered'
}

for noise in read_state change_port; do
	check "5 unbinds beside ${noise/_/ }" beside $noise repeat 5 rebind
	check "5 recoveries beside ${noise/_/ }" beside $noise repeat 5 assertion_fails
	check "rping works after them" carries_rdma
done
