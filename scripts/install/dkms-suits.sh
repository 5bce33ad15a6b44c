#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# dkms-suits.sh RELEASE KDIR: succeeds if DKMS should build for that kernel, or else says why not.
set -euo pipefail
# The build will not run in the caller's folder either.
tree=$(realpath -ms "$2")
cd "$(dirname "$0")"
source ../kernel/series.sh

if ! is_known_series "$(series_of "$1")"; then
	reason="only Linux ${KNOWN_SERIES[*]} is known to work."
elif reason=$(./check-tree.sh "$tree" 2>&1); then
	exit 0
fi
echo "qed-rs is not built for Linux $1: $reason" >&2
exit 1
