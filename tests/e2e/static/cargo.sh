# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The cargo tests, each counted as a check.
# job: --guests 0 --alone
set -euo pipefail

source scripts/setup/linux.sh

QED_LINUX_SOURCE=$(fetch_linux)/source
export QED_LINUX_SOURCE
timeout 1200 cargo test --locked --workspace --no-fail-fast 2>&1 |
	sed -E 's/^test (.*) \.\.\. ok$/ok - \1/; s/^test (.*) \.\.\. (FAILED|ignored.*)$/not ok - \1/'
