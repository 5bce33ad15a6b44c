# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Storage protocols. Both ends are in this guest.

source counting.sh
source ../e2e/lib/iser.sh
source ../e2e/lib/nfs.sh

declare large
draw large 16 64 4

# direct_io read|write FILE KIB COUNT
direct_io() {
	local ends=("if=$2" of=/dev/null iflag=direct)
	[[ $1 == read ]] || ends=(if=/dev/zero "of=$2" oflag=direct conv=notrunc)
	qed-workload around dd "${ends[@]}" "bs=${3}k" status=none "count=$4"
}

# count_io NAME FILE
count_io() {
	local way
	for way in write read; do
		count "$1 $way of 4 KiB" 150 150 direct_io $way "$2" 4
		count "$1 $way of $large KiB" 20 20 direct_io $way "$2" "$large"
	done
}

protocols() {
	nvme_attach
	count_io NVMe-oF "$NVME_DISK"
	nvme_detach
	nfs_mount 3
	count_io NFS /tmp/nfs/file
	umount /tmp/nfs
	iser_attach
	count_io iSER /dev/sda
	iser_detach
}

modprobe -a nvme_rdma ib_iser sd_mod rpcrdma nfsv3
# No driver has the address yet.
LOCAL_IP=0.0.0.0 nvme_export use_srq=0
LOCAL_IP=0.0.0.0 iser_export
LOCAL_IP=127.0.0.1 nfs_export
counting_with c protocols
counting_with rust protocols
