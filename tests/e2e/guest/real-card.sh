# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What a driver has to take from a card: attentions, messages, slow blocks, old firmware.
# lab: --timeout 900
# lab: --driver c --cached --timeout 900
# soak: --kernel debug --timeout 1500

source ../lib/real-card.sh

HARMLESS=(link flr-ack-failed vf-disabled lldp dcbx-remote dcbx bandwidth s-tag lan-stats
	iscsi-stats rdma-stats transceiver eee tlv-request oem-config lldp-tlvs idc tx-fault rx-loss
	fcoe-capabilities link-dump idle-check dcbx-applied)
# The MFW's messages that need a reply: bandwidth, the S-tag, each kind of statistics and the TLVs.
REPLIES=6
# The C driver crashes on a request for FCoE statistics. See Documentation/fault-tests.md.
[[ $DRIVER == c ]] || HARMLESS+=(fcoe-stats) REPLIES=7

# is_cleared SOURCE LINE
is_cleared() {
	dmesg -C
	raises errors-raised lab-model set "attention=$1" && eventually 10 model_says errors-pending 0 &&
		{ [[ $DRIVER == c ]] || logged "$2"; }
}

each_attention() {
	is_cleared pglue "*a DMA was blocked*" && is_cleared grc "*a register access timed out*" &&
		is_cleared pswhst "*wrong access*" && is_cleared mcp "*management processor*" &&
		is_cleared parity "*parity error in QM*"
}

is_told() {
	local before
	before=$(model_reading attentions)
	lab-model set "mfw-message=$1" && eventually 10 counts_more_than attentions "$before"
}

each_message() {
	local kind replies all
	printf -v all %s, "${HARMLESS[@]}"
	replies=$(model_reading mfw-replies)
	for kind in "${HARMLESS[@]}"; do is_told "$kind" || return; done
	eventually 10 model_says mfw-replies $((replies + REPLIES)) && is_told "${all%,}" &&
		eventually 10 model_says mfw-replies $((replies + 2 * REPLIES))
}

# The first command comes while the shared memory is not ready. The C driver would then sleep under a
# spin lock, and it goes on comparing the firmware's message counts with those from before.
restarts_the_mfw() {
	lab-model set mcp=restart && { [[ $DRIVER == rust ]] || sleep 1; } &&
		raises mailbox-commands ethtool -A "$NETDEV" rx on tx on && eventually 10 port_is ACTIVE || return
	[[ $DRIVER == c ]] || { with link=down up eventually 10 port_is DOWN && eventually 10 port_is ACTIVE; }
}

loses_doorbells() {
	local before
	before=$(model_reading doorbells-dropped)
	lab-model set "$1" && rping_pair -S 64 && counts_more_than doorbells-dropped "$before"
}

check "harmless attentions are cleared" undisturbed under_traffic each_attention
check "each harmless message, alone and all at once" undisturbed under_traffic each_message
check "a killed process's QP fails before it is destroyed" \
	undisturbed with live-destroy=refused allowed killed_in_traffic
# The C driver rings the doorbell of a CQ that it has given back. See Documentation/fault-tests.md.
if [[ $DRIVER == rust ]]; then
	check "an overflow that raises no attention" undisturbed under_traffic lab-model set doorbell-overflow=silent
	check "a doorbell queue that drains slowly" \
		undisturbed with doorbell-drain=1500ms 0 under_traffic loses_doorbells attention=doorbell
fi

# 8021q adds VLAN 0 to each interface that comes up, and a bond to each that joins it.
joins_a_bond() {
	modprobe -a 8021q bonding && ip -batch - <<-END && lab-driver up && carries_rdma
		link add bond1 up type bond
		link set $NETDEV down
		link set $NETDEV master bond1
		link delete bond1
	END
}

has_more_vlans_than_filters() {
	printf "link add link $NETDEV name vlan%s up type vlan id %s\n" 5 5 6 6 7 7 8 8 | ip -batch - &&
		ip link set "$NETDEV" down && lab-driver up && printf 'link delete vlan%s\n' 5 6 7 8 | ip -batch -
}

[[ $LAB_MODULES != */stock ]] || check "the port joins a bond while 8021q is loaded" undisturbed joins_a_bond
check "the firmware has fewer VLAN filters than it grants" \
	undisturbed with vlan-filters=2 4095 has_more_vlans_than_filters

# comes_back_after COMMAND...: the whole chip is reset once, and the function loaded again.
comes_back_after() {
	local chip_resets loads
	chip_resets=$(model_reading chip-resets) loads=$(model_reading loads)
	dmesg -C
	"$@" && eventually 40 model_says chip-resets $((chip_resets + 1)) &&
		eventually 60 counts_more_than loads "$loads" && await_log "$RECOVERED" && restore_rdma "$DRIVER" &&
		carries_rdma && model_says chip-resets $((chip_resets + 1))
}

[[ $DRIVER == rust ]] || spare_the_c_driver_its_dump "$PCI_DEV"
check "the management firmware resets the chip" \
	leaves resets comes_back_after lab-model set mfw-message=recovery
check "an assertion is answered by a reset of the chip" \
	leaves resets comes_back_after lab-model set attention=fatal

# loads_with SETTING...
loads_with() {
	local setting
	lab-driver unload || return
	for setting; do lab-model set "$setting" || return; done
	lab-driver load && carries_rdma
}

unloads() {
	leaves resets lab-driver unload && lab-driver load
}

if [[ $DRIVER == rust ]]; then
	check "hung storms, which another function keeps from an engine load" comes_back_after hangs
	check "32 SRQs, and no more" undisturbed verbs exhaust srq
fi
check "the management firmware restarts" undisturbed under_traffic restarts_the_mfw
check "the last function on old management firmware" loads_with function=1 mfw=old load=port
check "a window that a tool has left, and old registers" loads_with mfw=new window=stale registers=kept
check "a block that never says it is ready" loads_with init-poll=stuck load=engine registers=cleared
lab-model set init-poll=normal
check "timers that never say they have stopped" with timers=stuck normal unloads
