# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NFS over RDMA: a folder in one guest, mounted at /tmp/nfs in the other.

nfs_export() {
	mkdir -p /tmp/export /run/rpcbind
	mount -t tmpfs none /tmp/export && modprobe -a nfsd rpcrdma &&
		mount -t nfsd none /proc/fs/nfsd || return
	rpcbind -f &
	exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check "$PEER_IP:/tmp/export" || return
	eventually 20 rpcinfo -p >/dev/null 2>&1 || return
	rpc.mountd --foreground &
	# Clients can create nothing during the grace period, and 10 seconds is its least.
	rpc.nfsd --rdma=20049 --grace-time 10 --lease-time 10 2 &&
		eventually 20 rpcinfo -T tcp "$LOCAL_IP" mountd >/dev/null 2>&1
}

# nfs_mount 3|4: mounts the other guest's folder with that version of the protocol.
nfs_mount() {
	local path=/ options=vers=$1,proto=rdma,port=20049
	if (($1 == 3)); then path=/tmp/export options+=,nolock; fi
	mkdir -p /tmp/nfs
	modprobe -a rpcrdma "nfsv$1" && mount -t nfs -o "$options" "$PEER_IP:$path" /tmp/nfs &&
		grep -q '/tmp/nfs .*proto=rdma' /proc/mounts
}
