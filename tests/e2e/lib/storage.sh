# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Storage protocols between two guests, over either transport.

source "$LAB_CHECKOUT/tests/e2e/lib/nvme.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/nfs.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/ramrods.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"

steps=0

# step server|client NAME COMMAND...: a check in the guest with that part, while the other waits.
step() {
	local part=client
	[[ $ROLE != "$SERVER" ]] || part=server
	[[ $1 != "$part" ]] || check "$SERVER serves: $2" "${@:3}"
	lab-sync "storage step $((steps += 1))"
}

# our_step server|client NAME COMMAND...: the same, if that guest has the Rust driver.
our_step() {
	if [[ $DRIVER == rust ]]; then step "$@"; else step nobody; fi
}

# within SECONDS COMMAND...
within() {
	local start=$SECONDS
	"${@:2}" && ((SECONDS - start <= $1))
}

no_connection_is_left() {
	[[ $(rdma resource show qp) != *"type RC"* ]]
}

# The host drains a QP that never got past INIT, which no firmware flushes.
nvme_is_refused() {
	modprobe nvme_rdma &&
		! timeout 30 nvme connect -t rdma -a "$PEER_IP" -s 4421 -n "$NQN" -q "$NQN-$ROLE" 2>/dev/null
}

nvme_is_refused_keys() {
	local status
	lab-model set "ramrod-fail=$REGISTER_MR"
	! nvme_attach 2>/dev/null
	status=$?
	lab-model set ramrod-fail=none
	return $status
}

io_until_told() {
	until [[ -e /tmp/enough ]]; do verified_io "$NVME_DISK" || return; done
}

sectors_written() {
	awk '{ print $7 }' "/sys/block/${NVME_DISK#/dev/}/stat"
}

has_written_more_than() {
	(($(sectors_written) > $1))
}

nvme_reset() {
	nvme reset "${NVME_DISK%n1}"
}

adapter_reset() {
	local loads
	loads=$(model_reading loads)
	lab-model set load=function && lab-model set attention=fatal &&
		eventually 120 counts_more_than loads "$loads"
}

link_flap() {
	lab-model set link=down && sleep 1 && lab-model set link=up
}

# nvme_under_io COUNT COMMAND...: data verifies while the command runs so many times.
nvme_under_io() {
	local io status=0
	rm -f /tmp/enough
	io_until_told &
	io=$!
	for _ in $(seq "$1"); do
		eventually 120 has_written_more_than "$(sectors_written)" && "${@:2}" || status=1
		((status == 0)) || break
	done
	: >/tmp/enough
	wait "$io" && ((status == 0))
}

nvme_has_srq() {
	[[ $(rdma resource show srq) ]]
}

# check_nvme plain|srq
# The target runs until its device is removed. Taking its port down instead makes lockdep report an
# order within nvmet_rdma, between a cm_id's mutex and nvmet_config_sem, whenever a host's first
# command has overtaken the end of the handshake.
check_nvme() {
	if [[ $1 == srq ]]; then
		step server "NVMe target starts with an SRQ" nvme_export use_srq=1 srq_size=256
	else
		step server "NVMe target starts" nvme_export
	fi
	step client "a refused NVMe connection ends promptly" within 20 nvme_is_refused
	our_step client "NVMe gives up if the adapter registers no memory" nvme_is_refused_keys
	step client "NVMe host connects" nvme_attach
	if [[ $1 == srq ]]; then
		step server "the NVMe target uses an SRQ" nvme_has_srq
		step client "NVMe data verifies while the SRQ wraps" verified_io "$NVME_DISK" --bsrange=4k-8k
	else
		step client "NVMe data verifies across a controller reset" nvme_under_io 1 nvme_reset
	fi
	step client "NVMe host disconnects" nvme_detach
	# A QP on an SRQ waits a minute if the last-WQE event does not come.
	step server "NVMe target drains its QPs promptly" eventually 30 no_connection_is_left
}

# check_nfs VERSION...
check_nfs() {
	local version
	step server "NFS server starts" nfs_export
	for version; do
		step client "NFS $version mounts" nfs_mount "$version"
		step client "NFS $version data verifies" verified_io "/tmp/nfs/v$version"
		step client "NFS $version unmounts" umount /tmp/nfs
	done
}

# The client first, while its server still answers. It ends the scenario.
check_unload_with_sessions() {
	step client "NVMe host connects again" nvme_attach
	[[ $DRIVER != "$PEER_DRIVER" ]] ||
		step client "NVMe data verifies across an adapter reset" nvme_under_io 1 adapter_reset
	step client "NFS mounts again" nfs_mount 3
	our_step client "the driver unloads under its clients" within 60 lab-driver unload
	our_step server "the driver unloads under its servers" within 60 lab-driver unload
}

# Against another driver each guest serves in turn. Against itself, one serves with an SRQ.
check_storage() {
	local servers=(main peer) receives=plain
	if [[ $DRIVER == "$PEER_DRIVER" ]]; then servers=(main) receives=srq; fi
	for SERVER in "${servers[@]}"; do
		check_nvme $receives
		check_nfs 3 4
	done
	check "no connected QP is left" eventually 30 no_connection_is_left
	check_unload_with_sessions
}

# Only the data, for a scenario whose guests are up anyway. Each serves in turn, and goes on listening.
check_storage_data() {
	local SERVER
	for SERVER in main peer; do
		step server "NVMe target starts" nvme_export
		step client "NVMe host connects" nvme_attach
		step client "NVMe data verifies" verified_io "$NVME_DISK"
		step client "NVMe host disconnects" nvme_detach
		check_nfs 3
	done
}
