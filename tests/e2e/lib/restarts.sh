# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What outlasts a recovery and a reload.

source "$LAB_CHECKOUT/tests/e2e/lib/life.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/verbs.sh"

# These two end when RDMA is back. A process runs them too.
halt_and_recover() {
	local before
	before=$(dmesg | grep -c "$PCI_DEV: recovered")
	lab-model set attention=fatal &&
		(($(timeout 180 grep -c -m $((before + 1)) "$PCI_DEV: recovered" < <(dmesg --follow)) > before)) &&
		eventually 30 port_is ACTIVE
}

reload() {
	devlink dev reload "pci/$PCI_DEV" >/dev/null && eventually 30 port_is ACTIVE
}

export -f halt_and_recover reload port_is

# process_goes_on RESTART
process_goes_on() {
	((PORT += 1))
	verbs restart "$LOCAL_IP:$PORT" -- bash -c "$1"
}

TOS_FOLDER=/sys/kernel/config/rdma_cm/storage0

rdma_settings() {
	rdma dev show storage0 &&
		cat $TOS_FOLDER/ports/1/default_roce_tos /tmp/groups/tenant/rdma.max 2>&1
}

# keeps_settings RESTART: the device's index, name, type of service and cgroup limits.
keeps_settings() {
	local before after
	modprobe -a configfs rdma_cm && mkdir -p /tmp/groups && mount -t cgroup2 none /tmp/groups &&
		{ mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config; } &&
		echo +rdma >/tmp/groups/cgroup.subtree_control && mkdir /tmp/groups/tenant &&
		rdma dev set "$RDMA_DEV" name storage0 && mkdir $TOS_FOLDER &&
		echo 104 >$TOS_FOLDER/ports/1/default_roce_tos &&
		echo 'storage0 hca_handle=2 hca_object=100' >/tmp/groups/tenant/rdma.max &&
		before=$(rdma_settings) && "$1" || return
	after=$(rdma_settings)
	rmdir $TOS_FOLDER /tmp/groups/tenant && umount /tmp/groups && rdma dev set storage0 name "$RDMA_DEV"
	[[ $after == "$before" && $after == *104*hca_handle=2* ]] || { echo "$after" && false; }
}
