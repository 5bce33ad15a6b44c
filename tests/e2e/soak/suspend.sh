# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The driver refuses to suspend, and goes on working. Only Debian's kernel has power management.
# lab: --timeout 300

source ../lib/life.sh

# refuses STATE STEP
refuses() {
	dmesg -C
	! echo "$1" 2>/dev/null >/sys/power/state &&
		[[ $(driver_log) == "the adapter cannot be suspended"*"failed to $2: error -95" ]] &&
		carries_rdma
}

# In turn, so that the adapter is asked before the guest's file system, which also refuses.
echo 0 >/sys/power/pm_async && echo devices >/sys/power/pm_test || exit
check "suspend is refused" refuses freeze suspend
check "hibernation is refused" refuses disk freeze
