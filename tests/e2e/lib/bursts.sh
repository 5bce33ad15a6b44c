# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# When DPM is on and off.

source "$LAB_CHECKOUT/tests/e2e/lib/roce.sh"

source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"

# turn_on PARAMETER: reloads the Rust driver with it.
turn_on() {
	devlink dev param set "pci/$PCI_DEV" name "$1" value true cmode driverinit &&
		devlink dev reload "pci/$PCI_DEV" >/dev/null && lab-driver up
}

# For libqedr too. The C driver always offers DPM.
turn_dpm_on() {
	[[ $DRIVER != rust ]] || turn_on doorbell_bursts
}

# libqedr sends these as EDPM doorbells, but not to its own address.
short_inline_sends() {
	perftest_pair tcp ib_send_lat -s 32 -I 32
}

change_dcbx() {
	[[ -z $PCI_DEV ]] || lab-model set dcbx=change
}

dcbx_change_under_a_qp_stops_dpm() {
	local holder status=0
	ibv_rc_pingpong -d "$RDMA_DEV" -g "$GID_INDEX" -p 19000 >/dev/null &
	holder=$!
	PORT=19000 eventually 60 listens_on_tcp && change_dcbx &&
		eventually 30 model_says bursts-enabled 0 || status=1
	raises bursts-refused leaves bursts-edpm short_inline_sends || status=1
	raises bursts-refused leaves bursts-ldpm pingpong_pair ibv_rc_pingpong || status=1
	kill $holder
	wait $holder 2>/dev/null
	return $status
}

dcbx_change_without_qps_resumes_dpm() {
	local status=0
	change_dcbx && eventually 30 model_says bursts-enabled 1 || status=1
	raises bursts-edpm leaves bursts-refused short_inline_sends && return $status
}

# libqedr has been told that DPM is off, so the adapter has no DPM doorbell to refuse.
sends_no_dpm() {
	model_says bursts-enabled 0 &&
		leaves bursts-refused leaves bursts-ldpm pingpong_pair ibv_rc_pingpong
}

link_is() {
	[[ $(<"/sys/class/net/$NETDEV/carrier") == "$1" ]]
}

# A driver that turned DPM back on would do so just after the priority update, hence the sleep.
dcbx_change_leaves_dpm_off() {
	local updates
	updates=$(model_reading priority-updates)
	change_dcbx && eventually 30 model_says priority-updates $((updates + 1)) >/dev/null && sleep 1 &&
		model_says bursts-enabled 0
}
