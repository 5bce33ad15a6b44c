# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The C driver follows DCBX as ours does, in DPM and traffic classes. Five CPUs make a small BAR too
# small for DPM.
# lab: --driver c --peer rxe --cpus 5

source ../lib/pair.sh
source ../lib/roce.sh
source ../lib/bursts.sh
source ../lib/pfc.sh

check "enhanced bursts" raises bursts-edpm short_inline_sends
check "a DCBX change under a QP stops bursts" dcbx_change_under_a_qp_stops_dpm
check "a DCBX change without QPs resumes bursts" dcbx_change_without_qps_resumes_dpm
check_pfc

if [[ $ROLE == main ]]; then
	lab-driver unload && lab-model set doorbell-bar=128k && lab-driver load
	check "a DCBX change leaves bursts off on a small BAR" dcbx_change_leaves_dpm_off
fi
lab-sync "small BAR"
check "no bursts are sent on a small BAR" sends_no_dpm
