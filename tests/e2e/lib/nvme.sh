# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NVMe over Fabrics: a RAM disk in one guest, and checksummed I/O on it from the other.

NQN=nqn.2026-01.org.example:lab
nvmet=/sys/kernel/config/nvmet

# What a storage target needs: three disks, and the file system that configures it.
ram_disks() {
	modprobe brd rd_nr=3 rd_size=32768 && modprobe configfs &&
		{ mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config; }
}

# nvme_export [PARAMETER=VALUE]...: serves a RAM disk. The parameters are nvmet_rdma's.
nvme_export() {
	local subsystem=$nvmet/subsystems/$NQN port=$nvmet/ports/1
	ram_disks && modprobe nvmet_rdma "$@" || return
	mkdir "$subsystem" "$subsystem/namespaces/1" "$port" &&
		echo 1 >"$subsystem/attr_allow_any_host" &&
		echo -n /dev/ram0 >"$subsystem/namespaces/1/device_path" &&
		echo 1 >"$subsystem/namespaces/1/enable" &&
		echo rdma >"$port/addr_trtype" &&
		echo ipv4 >"$port/addr_adrfam" &&
		echo "$LOCAL_IP" >"$port/addr_traddr" &&
		echo 4420 >"$port/addr_trsvcid" &&
		ln -s "$subsystem" "$port/subsystems/"
}

nvme_disk_exists() {
	local disks=(/dev/nvme[0-9]n1)
	NVME_DISK=${disks[0]}
	[[ -b $NVME_DISK ]]
}

# Connects to the other guest's disk, and sets NVME_DISK.
nvme_attach() {
	modprobe nvme_rdma &&
		nvme connect -t rdma -a "$PEER_IP" -s 4420 -n "$NQN" -q "$NQN-$ROLE" \
			--queue-size 16 --reconnect-delay 1 --keep-alive-tmo 60 >/dev/null &&
		eventually 30 nvme_disk_exists
}

nvme_detach() {
	nvme disconnect -n "$NQN" >/dev/null
}

# verified_io FILE [FIO_OPTION]...: writes blocks of 512 bytes to 256 KiB, and reads them back.
verified_io() {
	fio --name=verify --filename="$1" --size=2m --rw=randwrite --bsrange=512-256k \
		--direct=1 --ioengine=libaio --iodepth=8 --verify=crc32c --verify_fatal=1 \
		--verify_state_save=0 --randrepeat=0 "${@:2}" >/tmp/fio.log 2>&1 || { cat /tmp/fio.log && false; }
}
