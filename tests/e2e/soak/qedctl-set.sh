# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# qedctl on a port that the Rust driver has. qedctl-move.sh has the moves and udev.
# lab: --model transport=both --model load=function --timeout 1200

source ../lib/qedctl.sh

takes_every_name() {
	local name
	for name in "${NETDEV^^}" uplink vlan5 "$RDMA_DEV" "${PCI_DEV#0000:0}"; do
		says "^$PCI_DEV: now: tos=8$" qedctl set "$name" tos=8 || return
	done
	has_tos 8
}

needs_root() {
	cp "$(command -v qedctl)" /tmp &&
		fails_with "needs root" setpriv --reuid=nobody /tmp/qedctl move "$PCI_DEV" c
}

names_the_holder() {
	hold_port &&
		fails_with "in use by ibv_rc_pingpong (pid $holder);" qedctl move "$NETDEV" c &&
		fails_with "(pid $holder)" qedctl set "$NETDEV" dcqcn_cnp_dscp=1
	local status=$?
	release_port && return $status
}

sets_all_or_none() {
	fails_with "must be from 0 to 7" \
		qedctl set "$NETDEV" enable_iwarp=on dcqcn_cnp_priority=8 tos=4 --boot --now &&
		fails_with "dcqcn is no setting" qedctl set "$NETDEV" dcqcn=on --boot &&
		[[ ! -e $settings_file ]] &&
		says 'dcqcn_cnp_dscp +0 .*enable_iwarp +false .*enable_roce +true .*tos +8 ' qedctl show "$NETDEV"
}

waits_for_the_boot() {
	mkdir -p /etc/qed-rs && printf '# Rack 4\r\nTOS = 1 ; storage\r\n' >"$settings_file" &&
		says "from the next boot" qedctl set "$NETDEV" tos=104 DCQCN_CNP_DSCP=48 --boot &&
		cmp "$settings_file" <(printf '# Rack 4\r\nTOS = 104 ; storage\r\ndcqcn_cnp_dscp = 48\r\n') &&
		says 'dcqcn_cnp_dscp +0 +48.*tos +8 +104' qedctl show "$NETDEV"
}

applies_the_good_lines() {
	printf 'dcqcn_cnp_priority = 8\r\nDcqcn-Notification-Point=Yes' >>"$settings_file" &&
		fails_with "$settings_file:4: dcqcn_cnp_priority must be from 0 to 7" qedctl apply "$NETDEV" &&
		has_cnp_dscp 48 && has_tos 104
}

finds_mistakes_before_the_boot() {
	printf '\r\ndcqcn_cnp_dcsp = 4\r\n' >>"$settings_file" &&
		fails_with "$settings_file:6: dcqcn_cnp_dcsp is no setting" qedctl check &&
		fails_with "$settings_file:6: " qedctl show "$NETDEV"
}

# The function is unloaded first, so that the next ramrod is that of the reload's start.
survives_a_failed_reload() {
	local pf_start=8:1
	lab-model set "ramrod-fail=$pf_start" && ! devlink dev reload "pci/$PCI_DEV" &>/dev/null &&
		lab-model set ramrod-fail=1 &&
		fails_with "keeps its earlier settings" qedctl set "$NETDEV" dcqcn_cnp_dscp=9 --boot --now &&
		has_cnp_dscp 48 && has_tos 104 && says 'dcqcn_cnp_dscp +48 +48' qedctl show "$NETDEV"
}

changes_the_transport() {
	says "now: enable_iwarp=true" qedctl set "$NETDEV" enable_iwarp=true && is_node RNIC && has_tos 104
}

ip -batch - <<-END
	link property add dev $NETDEV altname uplink
	address flush dev $NETDEV scope global
	link add link $NETDEV name vlan5 up type vlan id 5
	address add $LOCAL_IP/24 dev vlan5
END
check "every name of a port is taken" takes_every_name
check "the self-test finds an address on a VLAN" says "passed: .* on vlan5" qedctl test "$PCI_DEV"
check "an ordinary user is told to be root" needs_root
check "a move or a reload names the process that it would cut off" names_the_holder
check "one refused setting stops them all" sets_all_or_none
check "a setting for the next boot changes only its value in the file" waits_for_the_boot
check "a bad line is named, and the others are applied" applies_the_good_lines
check "after a failed reload the port has its earlier settings" survives_a_failed_reload
check "a misspelt name is found before the boot" finds_mistakes_before_the_boot
check "the type of service outlasts a change of transport" changes_the_transport
