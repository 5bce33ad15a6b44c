# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# iSER: a RAM disk in one guest, and a SCSI disk in the other.

source "$LAB_CHECKOUT/tests/e2e/lib/nvme.sh"

IQN=iqn.2026-01.org.example:lab
# The target's timer for a broken session takes locks in an order that lockdep reports.
RETAIN_SECONDS=3600

# Serves the second RAM disk.
iser_export() {
	local disk=/sys/kernel/config/target/core/iblock_0/disk
	local group=/sys/kernel/config/target/iscsi/$IQN/tpgt_1
	local reports=/sys/kernel/debug/dma-api/num_errors
	# isert_create_send_desc syncs a descriptor before it has mapped it, with any driver.
	[[ ! -e $reports ]] || echo 0 >$reports
	ram_disks && modprobe -a target_core_iblock iscsi_target_mod ib_isert &&
		mkdir -p $disk && echo udev_path=/dev/ram1 >$disk/control && echo 1 >$disk/enable &&
		mkdir -p $group/lun/lun_0 "$group/np/$LOCAL_IP:3260" && ln -s $disk $group/lun/lun_0/ &&
		echo 1 >"$group/np/$LOCAL_IP:3260/iser" &&
		echo 0 | tee $group/attrib/{authentication,demo_mode_write_protect} >/dev/null &&
		echo $RETAIN_SECONDS >$group/param/DefaultTime2Retain &&
		echo 1 | tee $group/attrib/generate_node_acls $group/enable >/dev/null
}

iscsi_node() {
	iscsiadm --mode node --targetname $IQN --portal "$PEER_IP:3260" "$@" >/dev/null
}

# Connects to the other guest's disk, which becomes /dev/sda.
iser_attach() {
	modprobe -a ib_iser sd_mod && mkdir -p /run/lock || return
	echo "InitiatorName=$IQN-$ROLE" >/etc/iscsi/initiatorname.iscsi
	pgrep -x iscsid >/dev/null || iscsid || return
	iscsi_node --op new && iscsi_node --op update --name iface.transport_name --value iser &&
		iscsi_node --op update --name node.session.iscsi.DefaultTime2Retain --value $RETAIN_SECONDS &&
		iscsi_node --login && eventually 60 test -b /dev/sda &&
		[[ $(iscsiadm --mode session) == iser:* ]]
}

iser_detach() {
	iscsi_node --logout
}
