# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Set-up steps that run once, and resume after an interruption.

die() {
	echo "lab: $*" >&2
	exit 1
}

# step STAMP INPUTS DESCRIPTION COMMAND...
# Runs COMMAND unless STAMP says that it has finished for the same INPUTS. A second caller waits.
step() (
	stamp=$1 key=$(sha256sum <<<"$2") description=$3
	shift 3
	finished() { [[ -f $stamp && $(<"$stamp") == "$key" ]]; }

	finished && return
	exec 9>"$stamp.lock"
	flock -n 9 || { echo "lab: waiting for another run that is $description" >&2 && flock 9; }
	finished && return

	echo "lab: $description" >&2
	rm -f "$stamp"
	SECONDS=0
	report_progress 9>&- >/dev/null &
	reporter=$!
	trap 'kill $reporter' EXIT
	set -e
	"$@"
	# Under an `if`, errexit is off.
	status=$?
	((status == 0)) || exit "$status"
	echo "$key" >"$stamp"
	echo "lab: done in $SECONDS s" >&2
)

report_progress() {
	local ticks=0
	while sleep 1 2>/dev/null; do
		((++ticks % 60)) || echo "lab: ... $((ticks / 60)) min" >&2
	done
}
