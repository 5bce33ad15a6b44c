# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The counters of the Rust driver and of the model.

# driver_counter NAME
driver_counter() {
	local value
	read -r value <"/sys/class/infiniband/$RDMA_DEV/ports/1/hw_counters/$1" && echo "$value"
}

# counts_more_than COUNTER VALUE: of the model.
counts_more_than() {
	(($(lab-model get "$1") > $2))
}

# raises COUNTER COMMAND...: the command succeeds, and the model's counter goes up meanwhile.
raises() {
	local before
	[[ $PCI_DEV ]] || { "${@:2}"; return; }
	before=$(lab-model get "$1")
	"${@:2}" && counts_more_than "$1" "$before"
}
