# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# tshark and scapy judge the frames that the Rust driver and the model put on the wire.
# job: --guests 2
set -eu

capture=build/logs/capture-roce.pcap
frames=build/logs/capture-roce.txt
ours='eth.src != 00:00:5e:00:53:02 && udp.dstport == 4791'
scripts/lab run --peer rxe --pcap "$capture" tests/e2e/scenarios/capture-traffic.sh

# The names that conditions use, and tshark's field for each.
declare -A fields=(
	[mac]=eth.src [vlan]=vlan.id [priority]=vlan.priority
	[ip]=ip.src [dscp]=ip.dsfield.dscp [checksum]=ip.checksum.status
	[ip6]=ipv6.src [dscp6]=ipv6.tclass.dscp
	[port]=udp.srcport [size]=udp.length
	[opcode]=infiniband.bth.opcode [qp]=infiniband.bth.destqp
	[mad]=infiniband.mad.attributeid [malformed]=_ws.malformed
)
columns=() names=
for name in "${!fields[@]}"; do
	columns+=(-e "${fields[$name]}")
	names+="$name = \$$((${#columns[@]} / 2)); "
done
tshark -n -r "$capture" -o ip.check_checksum:TRUE -Y "$ours" -T fields "${columns[@]}" >"$frames"

# decoded EXPRESSION CONDITION: the values in our frames. Both are in awk's language.
decoded() {
	awk -F '\t' "{ $names } $2 { print $1 }" "$frames" | sort -u
}

all_decoded() {
	local values value
	values=$(decoded "$1" "$2")
	for value in "${@:3}"; do
		grep -qx "$value" <<<"$values" || { echo "no $1 of $value among: $values" && return 1; }
	done
}

only_decoded() {
	local values
	values=$(decoded "$1" "$2")
	[[ $values == "$3" ]] || { echo "$1: $values" && return 1; }
}

# A request, a reply and a ready-to-use of the connection manager.
setting_up='mad ~ /^0x001[034]$/'

# is_marked CONDITION: those connections have VLAN 5, priority 5 and DSCP 26 throughout.
is_marked() {
	all_decoded mad "$1" 0x0010 0x0013 0x0014 && all_decoded opcode "$1" 4 6 12 13 17 &&
		only_decoded 'vlan, priority, dscp dscp6' "$1 && (opcode < 100 || $setting_up)" '5 5 26'
}

# Two flows in a few dozen may hash to the same one of 16384 ports.
each_flow_has_a_source_port() {
	local flows pairs ports
	flows=$(decoded qp 'opcode < 100' | wc -l)
	pairs=$(decoded 'qp, port' 'opcode < 100' | wc -l)
	ports=$(decoded port 'opcode < 100' | wc -l)
	echo "$flows flows, $pairs pairs of flow and port, $ports ports"
	((flows > 20 && pairs == flows && ports > flows / 2)) && only_decoded port 'port < 49152' ''
}

# Send, write, read response (first, middle, last each), send only, read, ACK and UD send.
check "tshark decodes each RC opcode over IPv4" all_decoded opcode ip 0 1 2 6 7 8 13 14 15 4 12 17 100
check "tshark decodes both atomics and their answer" all_decoded opcode ip 18 19 20
check "tshark decodes RoCE over IPv6" all_decoded opcode ip6 4 17 100
check "tshark decodes a CM request and reply" all_decoded mad "$setting_up" 0x0010 0x0013
check "no frame is malformed or has a bad IP checksum" \
	only_decoded '"one is"' 'opcode == "" || malformed || ip && checksum != 1' ''
check "VLAN, priority and DSCP over IPv4" is_marked 'ip == "198.51.100.1"'
check "VLAN, priority and DSCP over IPv6" is_marked 'ip6 == "2001:db8:5::1"'
check "VLAN, priority and DSCP under macvlan" is_marked 'ip == "203.0.113.1"'
check "a macvlan sends from its own MAC address" only_decoded mac 'ip == "203.0.113.1"' 00:00:5e:00:53:20
check "other frames have no tag and no DSCP" only_decoded 'vlan dscp' 'ip == "192.0.2.1"' 0
check "each flow has a UDP source port of its own" each_flow_has_a_source_port
# The UDP header, the BTH and the ICRC take 24 bytes.
check "first packets fill each path MTU" all_decoded 'size - 24' 'opcode == 0' 256 512 1024 2048 4096
check "new addresses are used" only_decoded mac 'ip == "192.0.2.101"' 00:00:5e:00:53:10
check "scapy agrees with every ICRC" python3 tests/e2e/tools/check_icrc.py "$capture"
