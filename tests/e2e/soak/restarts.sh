# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Halts and reloads at random moments, while every kernel consumer and a process move verified data.
# Only the main guest is struck. It is a client of every protocol, and an NVMe target too.
# lab: --kernel debug --peer rust --memory 2 --timeout 3000
# lab: --kernel debug --transport iwarp --peer rust --memory 2 --timeout 3000
# lab: --kernel kasan --peer rust --memory 2 --timeout 3000
# lab: --kernel kasan --transport iwarp --peer rust --memory 2 --timeout 3000
# lab: --peer rust --memory 2 --timeout 3000

source ../lib/faults.sh
source ../lib/restarts.sh
source ../lib/storage.sh
source ../lib/iser.sh
source ../lib/srp.sh

HALTS=20
RELOADS=5
WRITERS=4
declare -A users

# start NAME COMMAND...: a user of the port, which goes on until /tmp/enough exists.
start() {
	"${@:2}" >"/tmp/$1.log" 2>&1 &
	users[$1]=$!
}

went_on() {
	local status=0
	wait "${users[$1]}" || status=$?
	tail -n 5 "/tmp/$1.log"
	return $status
}

# writes_verify FILE: it stays open throughout, so a disk that is replaced gives an error.
writes_verify() {
	local rounds=0 name=${1##*/}
	exec 3<>"$1" || return
	until ((rounds > 0)) && [[ -e /tmp/enough ]]; do
		# iSER lowers the device's largest DMA segment to 64 KiB, for NVMe too.
		local length=$((4096 * (RANDOM % 16 + 1)))
		local options=("bs=$length" count=1 status=none conv=notrunc)
		head -c $length /dev/urandom >"/tmp/$name.data"
		dd if="/tmp/$name.data" of=/dev/fd/3 oflag=direct "${options[@]}" &&
			dd if=/dev/fd/3 iflag=direct "${options[@]}" | cmp - "/tmp/$name.data" || return
		((++rounds)) && : >"/tmp/$name.written"
	done
	echo "# $1: $rounds writes verified"
}

all_have_written() {
	local marks=(/tmp/*.written)
	((${#marks[@]} == WRITERS))
}

# On iWARP, a second login during the handshake of the first deadlocks Linux's SRP target. So there
# SRP reconnects only while no restart is due.
srp_reconnects_after() {
	[[ $TRANSPORT == roce ]] || echo "$1" | tee /sys/class/srp_remote_ports/*/reconnect_delay >/dev/null
}

# Linux's iSER target never ends a session whose connection broke during the login. So iscsid, too,
# runs only while no restart is due.
all_write_again() {
	rm -f /tmp/*.written
	srp_reconnects_after 1 && pkill -CONT -x iscsid || return
	eventually 300 all_have_written || { ls /tmp/*.written; return 1; }
	srp_reconnects_after off && pkill -STOP -x iscsid
}

# Every fifth restart waits until all writers are going again, so that it strikes them in full flow.
strike() {
	local halts=$HALTS reloads=$RELOADS
	while ((halts + reloads > 0)); do
		if (((halts + reloads) % 5 == 0)); then
			all_write_again || return
		fi
		sleep "$((RANDOM % 4 + 1)).$((RANDOM % 10))"
		if ((RANDOM % (halts + reloads) < reloads)); then
			((reloads--)) && reload || return
		else
			((halts--)) && halt_and_recover || return
		fi
	done
	all_write_again && pkill -CONT -x iscsid
}

# RDS needs RoCE, and trips lockdep and the DMA API's checks by itself.
with_rds() {
	[[ $TRANSPORT == roce && $LAB_MODULES == */stock ]]
}

rds() {
	modprobe rds_rdma && python3 ../tools/rds_echo.py "$1" "$LOCAL_IP" "$PEER_IP"
}

serves_everything() {
	nvme_export use_srq=0 && nfs_export && iser_export || return
	! with_rds || { rds serve & }
	srp_export /dev/ram2
}

connects_to_everything() {
	nvme_attach && nfs_mount 3 && iser_attach && srp_attach "$(tr -d : </tmp/peer-guid)"
}

device_index() {
	rdma dev show "$RDMA_DEV"
}

if [[ $ROLE == main ]]; then
	check "the NVMe target starts" nvme_export use_srq=1 srq_size=256
	socat -u "TCP:$PEER_IP:19000,retry=600,interval=0.5" /tmp/peer-guid,creat
	lab-sync serving
	check "the clients connect" connects_to_everything
	start NVMe writes_verify "$NVME_DISK"
	start NFS writes_verify /tmp/nfs/data
	start iSER writes_verify /dev/sda
	start SRP writes_verify "$SRP_DISK"
	! with_rds || start RDS rds call
	start 'a process' verbs persist "$LOCAL_IP:$PORT" /tmp/enough
	index=$(device_index)
	lab-sync writing
	sleep 5
	check "$HALTS halts and $RELOADS reloads end with the port up" strike
	check "the RDMA device is the same" test "$(device_index)" = "$index"
else
	check "the servers start" serves_everything
	socat -u "/sys/class/infiniband/$RDMA_DEV/node_guid" TCP-LISTEN:19000
	lab-sync serving
	check "the NVMe host connects" nvme_attach
	start 'the NVMe target' writes_verify "$NVME_DISK"
	lab-sync writing
fi
lab-sync struck
: >/tmp/enough
for user in "${!users[@]}"; do
	check "$user went on, with the right data" went_on "$user"
done
lab-sync checked
nvme_detach
if [[ $ROLE == main ]]; then
	umount /tmp/nfs
	iser_detach
	echo 1 | tee /sys/class/srp_remote_ports/*/delete >/dev/null
fi
lab-sync detached
