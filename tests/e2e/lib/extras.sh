# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# On the host: programs that only one scenario needs, unpacked beside the lab root.

source scripts/setup/packages.sh

# with_packages NAME PACKAGE...: sets $extras to a folder that holds them, and a copy of
# scenarios/NAME.sh. A guest sees the folder of its script.
with_packages() {
	extras=$QED_LAB_ROOT-$1
	step "$extras.ready" "${*:2}" "fetching ${*:2}" unpack_packages "$extras" "${@:2}"
	cp "tests/e2e/scenarios/$1.sh" "$extras"
}
