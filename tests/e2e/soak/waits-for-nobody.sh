# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Recovery and reload end while a process is stuck in a verb, and a consumer in a connect.
# lab: --peer rust --timeout 400
# lab: --transport iwarp --peer rust --timeout 400

source ../lib/faults.sh
source ../lib/restarts.sh
source ../lib/storage.sh

SERVER=peer
SILENT=192.0.2.97

answers() {
	ping -c1 -W0.2 "$PEER_IP" &>/dev/null
}

# comes_back_after RESTART: Ethernet and RDMA do, whatever is stuck.
comes_back_after() {
	local start=${EPOCHREALTIME/./}
	timeout 60 bash -c "$1" && eventually 30 answers || return
	echo "# back after $(((${EPOCHREALTIME/./} - start) / 1000)) ms"
}

is_stuck_in_a_verb() {
	grep -qs ib_umem_get "/proc/$1/stack"
}

# The process registers a mapped file, whose server has been silenced.
beside_a_stuck_process() {
	local process status=0
	truncate -s 64k "/tmp/nfs/$1" && rm -f /tmp/mapped /tmp/go || return
	python3 ../tools/register_file.py "$RDMA_DEV" "/tmp/nfs/$1" &
	process=$!
	eventually 60 test -e /tmp/mapped && ip route add blackhole "$PEER_IP" && : >/tmp/go &&
		eventually 60 is_stuck_in_a_verb $process && timeout 60 bash -c "$1" &&
		is_stuck_in_a_verb $process || status=1
	ip route delete blackhole "$PEER_IP"
	wait $process && eventually 30 answers && return $status
}

mounts_over_tcp() {
	mkdir -p /tmp/nfs && modprobe nfsv3 && mount -t nfs -o vers=3,nolock,timeo=20 "$PEER_IP:/tmp/export" /tmp/nfs
}

has_failed_to_start() {
	(($(driver_log | grep -c FUNC_INIT) >= $1))
}

# Ethernet is back, so NFS finds the device, and tries to make queues on it.
nfs_waits_for_rdma() {
	local writer
	dmesg -C
	# NFS pauses before it replaces a connection that is younger than 5 s.
	nfs_mount 3 && sleep 6 && lab-model set "ramrod-fail=$FUNC_INIT" && lab-model set attention=fatal &&
		eventually 60 has_failed_to_start 1 || return
	dd if=/dev/urandom of=/tmp/nfs/waits bs=64k count=1 oflag=direct status=none &
	writer=$!
	eventually 60 has_failed_to_start 4 && lab-model set ramrod-fail=none && wait $writer &&
		await_log ': recovered' && umount /tmp/nfs
}

is_connecting() {
	[[ $(rdma resource show cm_id) == *"state CONNECT"*"$SILENT"* ]]
}

beside_a_stuck_connect() {
	local status=0
	ip neighbour replace $SILENT lladdr 00:00:5e:00:53:97 dev "$NETDEV"
	nvme connect -t rdma -a $SILENT -s 4420 -n "$NQN-other" -q "$NQN-$ROLE" &>/dev/null &
	eventually 30 is_connecting && comes_back_after "$1" && test -b "$NVME_DISK" &&
		verified_io "$NVME_DISK" || status=1
	kill $! 2>/dev/null
	wait $!
	return $status
}

stays_in_its_namespace() {
	local in_tenant=(ip netns exec tenant)
	dmesg -C
	lab-driver unload && modprobe -r nvme_rdma && rdma system set netns exclusive && lab-driver load &&
		ip netns add tenant && rdma dev set "$RDMA_DEV" netns tenant && lab-model set attention=fatal &&
		await_log ': recovered' && "${in_tenant[@]}" rdma dev show "$RDMA_DEV" >/dev/null &&
		devlink dev reload "pci/$PCI_DEV" >/dev/null &&
		"${in_tenant[@]}" rdma dev show "$RDMA_DEV" >/dev/null && ip netns delete tenant
}

step server "the NFS server starts" nfs_export
step server "the NVMe target starts" nvme_export
step client "NFS mounts" mounts_over_tcp
step client "the NVMe host connects" nvme_attach
for restart in halt_and_recover reload; do
	step client "${restart//_/ } beside a process that waits for NFS" beside_a_stuck_process $restart
	step client "${restart//_/ } beside an NVMe connect, and the disk stays" beside_a_stuck_connect $restart
done
step client "NFS unmounts" umount /tmp/nfs
step client "the NVMe host disconnects" nvme_detach
step client "NFS over RDMA waits for the port, and reports no error" nfs_waits_for_rdma
step client "the RDMA device stays in its namespace" stays_in_its_namespace
