# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs verbs-check, alone or against a copy in the other guest.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

verbs() {
	verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" "$@"
}

verbs_pair() {
	local command=(verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" "$@" -p "$PORT")
	pair tcp "${command[@]}" -- "${command[@]}" "$(server_address)"
}

check_lenient_inputs() {
	local input inputs=(sizes empty-region)
	[[ $TRANSPORT == iwarp ]] || inputs+=(path-mtu read-depth timers current-state peer-number zero-based)
	for input in "${inputs[@]}"; do
		check "unusual arguments: $input" verbs lenient "$input"
	done
}

has_resources() {
	[[ $(rdma resource show "$RDMA_DEV") == "$1" ]]
}

# leaves_nothing COMMAND...: it succeeds, and the device has the objects that it had before.
leaves_nothing() {
	local before
	before=$(rdma resource show "$RDMA_DEV")
	"$@" && eventually 10 has_resources "$before"
}

on_main() {
	[[ $ROLE != main ]] || "$@"
}
