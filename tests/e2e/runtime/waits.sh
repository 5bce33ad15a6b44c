# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Waiting in a guest, for a condition or for the harness. An emulated CPU takes a fifth of a second
# to start a program, so these start none. bin/ has the last two as commands for other programs.

# Waits a tenth of a second. Nothing writes to that pipe.
nap() {
	read -rt 0.1 <>/run/silence || true
}

# eventually SECONDS COMMAND...: waits until COMMAND succeeds.
eventually() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS < deadline)) || return 1
		nap
	done
}

# Sends the harness one line and prints the value in its reply.
lab-request() (
	request=$*
	# The port can be open only once.
	until exec 6<>/dev/lab-control; do nap; done 2>/dev/null
	echo "${request//$'\n'/ }" >&6
	IFS=' ' read -r verdict value <&6
	if [[ $verdict != ok ]]; then
		echo "lab: $*: $value" >&2
		exit 1
	fi
	[[ -z $value ]] || echo "$value"
)

# lab-sync NAME: waits until the other guest is at the same barrier.
lab-sync() {
	lab-request sync "${1:?usage: lab-sync NAME}"
}

# lab-model set KEY=VALUE | get COUNTER: talks to this guest's adapter model.
lab-model() {
	lab-request model "$@"
}
