# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

# check NAME COMMAND...: one counted test. A failure fails the run, and later checks still happen.
check() {
	if "${@:2}"; then
		echo "ok - $1"
	else
		echo "not ok - $1"
		[[ -z ${ROLE:-} ]] || : >/run/check-failed
	fi
}

# fails_with TEXT COMMAND...: it fails, and its output contains TEXT.
fails_with() {
	local said
	! said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] && return
	echo "${*:2}: $said"
	return 1
}

# lacks GREP_ARGUMENT...: nothing matches. Unlike `! grep`, it fails if a file cannot be read.
lacks() {
	local status=0
	grep "$@" || status=$?
	((status == 1))
}
