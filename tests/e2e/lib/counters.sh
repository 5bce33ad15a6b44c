# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The counters of the Rust driver and of the model.

# answer_of COMMAND...: prints it. No answer fails the run, since arithmetic would take it for zero.
answer_of() {
	answered "$("$@")" "$*"
}

# answered ANSWER QUESTION
answered() {
	[[ -n $1 ]] && echo "$1" && return
	check "there is an answer to: $2" false >&2
	false
}

# model_reading NAME
model_reading() {
	answer_of lab-model get "$1"
}

# driver_counter NAME
driver_counter() {
	local value=''
	read -r value <"/sys/class/infiniband/$RDMA_DEV/ports/1/hw_counters/$1"
	answered "$value" "$1"
}

# has_counted NAME: of the driver.
has_counted() {
	(($(driver_counter "$1") > 0))
}

# counts_more_than COUNTER VALUE: of the model.
counts_more_than() {
	(($(model_reading "$1") > $2))
}

# raises COUNTER COMMAND...: the command succeeds, and the model's counter goes up meanwhile.
raises() {
	local before
	[[ $PCI_DEV ]] || { "${@:2}"; return; }
	before=$(model_reading "$1")
	"${@:2}" && counts_more_than "$1" "$before"
}

model_says() {
	local value
	[[ $PCI_DEV ]] || return 0
	value=$(model_reading "$1") || return
	((value == $2)) || { echo "$1 is $value, not $2" && false; }
}

# leaves COUNTER COMMAND...: the command succeeds, and the model's counter stays as it is.
leaves() {
	local before=0
	[[ -z $PCI_DEV ]] || before=$(model_reading "$1")
	"${@:2}" && model_says "$1" "$before"
}
