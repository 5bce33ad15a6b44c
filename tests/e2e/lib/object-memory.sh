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

# settled_hoard KIND COUNT: the same, without what only the first objects take or leave out.
settled_hoard() {
	local cache
	# The adapter's context pages stay once they have been used, and belong to no process.
	[[ $1 == connected-qp ]] || hoard "$@" >/dev/null
	# Free room in the kernel's caches would hide a part of what objects take.
	echo 2 >/proc/sys/vm/drop_caches
	for cache in /sys/kernel/slab/*/shrink; do echo 1 >"$cache"; done
	hoard "$@"
}

# A QP has two pages of doorbell records, and at least one for its PBLs.
qps_are_charged() {
	local charged
	read -r _ charged < <(hoard qp 200) && ((charged >= 3 * 4096))
}
