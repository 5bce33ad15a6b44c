# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernel memory that a process's objects take.

source "$LAB_CHECKOUT/tests/e2e/lib/verbs.sh"

# hoard KIND COUNT: prints the bytes that one object takes, and how many its cgroup is charged.
hoard() (
	groups=/tmp/groups
	mkdir -p $groups && { mountpoint -q $groups || mount -t cgroup2 none $groups; } &&
		echo +memory >$groups/cgroup.subtree_control && group=$(mktemp -dp $groups) &&
		echo $BASHPID >"$group/cgroup.procs" && verbs hoard "$1" "$2" "$group"
)

# A QP has two pages of doorbell records, and at least one for its PBLs.
qps_are_charged() {
	local charged
	read -r _ charged < <(hoard qp 200) && ((charged >= 3 * 4096))
}
