# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The stock tools against siw and against the Rust driver, with tshark as the judge of the wire.
# job: --guests 2
set -eu

# Without the second option, tshark loses the FPDUs' borders at a retransmission.
dissect() {
	tshark -n -r "$capture" -o tcp.try_heuristic_first:TRUE -o tcp.reassemble_out_of_order:TRUE "$@"
}

# values FILTER FIELD...: the distinct values in the frames that match.
values() {
	dissect -Y "$1" -T fields -E separator=/s "${@:2}" | sort -u
}

# are EXPECTED FILTER FIELD...
are() {
	local fields=("${@:3}") found
	found=$(values "$2" "${fields[@]/#/-e}")
	[[ $found == "$1" ]] || { echo "expected '$1', found '$found'" && false; }
}

every_crc_is_good() {
	local verdicts
	verdicts=$(dissect -O iwarp_mpa | grep -oE '(Good|Bad) CRC32|CRC: 0x' | sort | uniq -c)
	echo "$verdicts"
	[[ $verdicts =~ ^\ *([0-9]+)\ Good\ CRC32$ ]] && ((BASH_REMATCH[1] > 5000))
}

for peer in siw rust; do
	capture=build/logs/capture-iwarp-$peer.pcap
	check "the tools pass with $peer" scripts/lab run --transport iwarp --peer $peer \
		--pcap "$capture" tests/e2e/guest/interop-iwarp.sh
	check "with $peer: tshark finds every MPA CRC good" every_crc_is_good
done

check "each side's frames carry its TOS, VLAN and priority" \
	are $'198.51.100.1 0x68 7 5\n198.51.100.2 0x68 7 3' 'tcp.port == 24000' \
	ip.src ip.dsfield vlan.id vlan.priority
check "each side's MSS follows the MTU, up to the firmware's limit" \
	are $'192.0.2.1 2160\n192.0.2.1 4120\n192.0.2.2 2160\n192.0.2.2 4120' \
	'tcp.port in {25000, 25001} && tcp.flags.syn == 1' ip.src tcp.options.mss_val
check "connections in both directions come from the new MAC" \
	are 00:00:5e:00:53:77 'tcp.port in {25003, 25004} && ip.src == 192.0.2.1' eth.src
