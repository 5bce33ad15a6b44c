# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The series of Linux that the modules are known to work with, oldest first.

KNOWN_SERIES=(7.3)

is_known_series() {
	[[ " ${KNOWN_SERIES[*]} " == *" $1 "* ]]
}

# series_of RELEASE
series_of() {
	[[ $1 =~ ^[0-9]+\.[0-9]+ ]] && echo "${BASH_REMATCH[0]}"
}
