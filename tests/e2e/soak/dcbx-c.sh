# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The C driver follows DCBX as ours does, in bursts and classes. A BAR is small only for five CPUs.
# lab: --driver c --peer rxe --cpus 5

source ../lib/pair.sh
source ../lib/roce.sh
source ../lib/bursts.sh
source ../lib/pfc.sh

check "enhanced bursts" raises bursts-edpm short_inline_sends
check "a DCBX change under a QP stops bursts" dcbx_change_under_a_qp_stops_bursts
check "a DCBX change without QPs resumes bursts" dcbx_change_without_qps_resumes_bursts
check_pfc

if [[ $ROLE == main ]]; then
	lab-driver unload && lab-model set doorbell-bar=128k && lab-driver load
	check "a DCBX change leaves bursts off on a small BAR" dcbx_change_leaves_bursts_off
fi
lab-sync "small BAR"
check "no bursts are sent on a small BAR" sends_no_bursts
