# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The main guest's clock runs fast, and follows the peer's. This folder holds linuxptp.

source "$LAB_CHECKOUT/tests/e2e/lib/ethernet.sh"

FAST_PPM=3000

# The last 16 corrections of a locked servo cancel that to a tenth, and leave less than a millisecond.
is_locked() {
	awk '$5 == "s2" { print $4, $7 }' /tmp/ptp4l | tail -n 16 | awk -v ppm=$FAST_PPM '
		{ offset += $1 < 0 ? -$1 : $1; error += $2 / 1000 - ppm }
		END { exit !(NR == 16 && offset / NR < 1e6 && (error / NR) ^ 2 < (ppm / 10) ^ 2) }'
}

# locks OPTION...
locks() {
	local status=0
	usr/sbin/ptp4l -i "$NETDEV" -m -q -H --logSyncInterval -2 --summary_interval -2 --logAnnounceInterval -1 \
		--announceReceiptTimeout 10 --tx_timestamp_timeout 2000 --max_frequency 50000000 \
		--clientOnly "$([[ $ROLE == main ]] && echo 1 || echo 0)" "$@" >/tmp/ptp4l 2>&1 &
	[[ $ROLE != main ]] || eventually 90 is_locked || { tail -n 20 /tmp/ptp4l && status=1; }
	lab-sync "locked $*" && kill $! && wait $!
	return $status
}

time_of_the_clock() {
	usr/sbin/phc_ctl -q "$NETDEV" get | grep -oP 'clock time is \K\d+'
}

goes_on_over_a_recovery() {
	local start=$SECONDS
	usr/sbin/phc_ctl -q "$NETDEV" set 1000 >/dev/null && recovers &&
		(($(time_of_the_clock) - 1000 - (SECONDS - start) <= 1 && $(time_of_the_clock) > 1000))
}

[[ $ROLE != main ]] || lab-model set clock-ppm=$FAST_PPM
check_on_main "the port has a clock" ethtool_says -T hardware-transmit
check "ptp4l locks over UDP" locks -4
check_ours "the time goes on over a recovery" goes_on_over_a_recovery
check "and it locks over Ethernet" locks -2
