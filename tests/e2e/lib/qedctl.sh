# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the scenarios of qedctl share.

source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

# shellcheck disable=SC2034 # The scenarios use it.
settings_file=/etc/qed-rs/$PCI_DEV.conf
sysfs=/sys/bus/pci/devices/$PCI_DEV

install_tools() {
	cp "$LAB_CHECKOUT/target/debug/qedctl" /usr/sbin &&
		cp "$LAB_CHECKOUT"/scripts/install/*.rules /usr/lib/udev/rules.d &&
		cp "$LAB_CHECKOUT/scripts/install/qed-rs.conf" /usr/lib/modprobe.d
}

make_modules_writable() {
	local modules=/usr/lib/modules
	mkdir /tmp/upper /tmp/work
	mount -t overlay -o lowerdir=$modules,upperdir=/tmp/upper,workdir=/tmp/work modules $modules
}

start_udev() {
	/usr/lib/systemd/systemd-udevd --daemon 2>/dev/null
}

# says PATTERN COMMAND...: it succeeds, and a part of its output matches.
says() {
	local said
	said=$("${@:2}" 2>&1) && [[ $said =~ $1 ]] && return
	echo "${*:2}: $said"
	false
}

rdma_device() {
	local devices=("$sysfs"/infiniband/*)
	echo "${devices[0]##*/}"
}

# has_tos VALUE: as Linux tells it.
has_tos() {
	local folder tos
	folder=/sys/kernel/config/rdma_cm/$(rdma_device)
	mkdir "$folder" && read -r tos <"$folder/ports/1/default_roce_tos" && rmdir "$folder" || return
	[[ $tos == "$1" ]] || { echo "the type of service is $tos" && false; }
}

# has_cnp_dscp VALUE: as the firmware was told.
has_cnp_dscp() {
	says "^$1$" lab-model get dcqcn-cnp-dscp
}

# is_node CA|RNIC
is_node() {
	says ": $1$" cat "$sysfs"/infiniband/*/node_type
}

# Prints the RDMA device's ID_RDMA_ properties and the services that it wants, on one line.
udev_tags() {
	udevadm info --query=property "$sysfs"/infiniband/* | grep -E '^(ID_RDMA_|SYSTEMD_WANTS)' | sort | xargs
}

# Starts a process with a QP, and sets `holder`.
hold_port() {
	((++PORT))
	ibv_rc_pingpong -d "$(rdma_device)" -g 0 -p "$PORT" >/dev/null &
	holder=$!
	eventually 60 listens_on_tcp
}

release_port() {
	kill "$holder"
	wait "$holder"
	true
}
