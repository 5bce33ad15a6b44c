# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Divides a trace into phases.

is_quiet() {
	local before
	before=$(model_reading ramrods)
	sleep 1
	(($(model_reading ramrods) == before))
}

# phase NAME: begins once the work of the one before has ended.
phase() {
	[[ $ROLE != main ]] || { eventually 30 is_quiet && lab-model set "phase=${1:+$TRANSPORT-$1}"; }
}
