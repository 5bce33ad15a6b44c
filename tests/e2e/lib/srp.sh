# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# SRP over rdma_cm: a RAM disk in one guest, and a SCSI disk in the other.

source "$LAB_CHECKOUT/tests/e2e/lib/nvme.sh"

SRP_PORT=5555

# srp_export DISK
srp_export() {
	local disk=/sys/kernel/config/target/core/iblock_1/srp srpt=/sys/kernel/config/target/srpt group
	ram_disks && modprobe -a target_core_iblock ib_srpt && mkdir -p $disk $srpt &&
		echo "udev_path=$1" >$disk/control && echo 1 >$disk/enable &&
		echo $SRP_PORT >$srpt/discovery_auth/rdma_cm_port || return
	group=$srpt/$(cut -d : -f 5- "/sys/class/infiniband/$RDMA_DEV/ports/1/gids/0")/tpgt_1
	# The target names a session after its own address.
	mkdir -p "$group/lun/lun_0" "$group/acls/$LOCAL_IP/lun_0" && ln -s $disk "$group/lun/lun_0/" &&
		ln -s "$group/lun/lun_0" "$group/acls/$LOCAL_IP/lun_0/" &&
		echo 256 >"$group/attrib/srp_sq_size" && echo 1 >"$group/enable"
}

srp_disk_exists() {
	local disks=(/sys/class/srp_remote_ports/*/device/../target*/*/block/*)
	SRP_DISK=/dev/${disks[0]##*/}
	[[ -b $SRP_DISK ]]
}

# srp_attach NODE_GUID: connects to the disk of the other guest, whose GUID it is, and sets SRP_DISK.
# Its commands do not time out, since srp_abort leaks the mapping of one that it cannot abort.
srp_attach() {
	modprobe -a sd_mod && modprobe ib_srp reconnect_delay=2 fast_io_fail_tmo=off dev_loss_tmo=600 &&
		printf '%s,' "id_ext=$1" "ioc_guid=$1" "dest=$PEER_IP:$SRP_PORT" queue_size=16 ch_count=1 \
			>"/sys/class/infiniband_srp/srp-$RDMA_DEV-1/add_target" && eventually 60 srp_disk_exists &&
		echo 900 >"/sys/block/${SRP_DISK##*/}/device/timeout"
}
