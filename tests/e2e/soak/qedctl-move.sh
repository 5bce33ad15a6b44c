# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# qedctl beside udev: moves of a port that is in use, and its settings through a boot and a rebind.
# lab: --no-load --second-adapter --model load=function --model transport=both --timeout 1500

source ../lib/qedctl.sh
source ../lib/nvme.sh

other=(nsenter --net=/run/netns/other)

# is_with DRIVER
is_with() {
	says "/$1$" readlink "$sysfs/driver"
}

# refuses TEXT DRIVER [OPTION]
refuses() {
	fails_with "$1" timeout 120 qedctl move "$PCI_DEV" "${@:2}"
}

# The C driver would wait for them for ever. One has only inherited the device.
names_processes() {
	local heir
	hold_port || return
	sleep 600 3<"/dev/infiniband/$(ls "$sysfs/infiniband_verbs")" &
	heir=$!
	refuses "ibv_rc_pingpong (pid $holder), sleep (pid $heir);" rust &&
		refuses "qedr waits" rust --force && is_with qede
	local status=$?
	kill $heir
	wait $heir
	release_port && return $status
}

shows_another_namespace() {
	local port=0000:03:00.0 interface
	interface=$(ls /sys/bus/pci/devices/$port/net)
	ip netns add other && ip link set "$interface" netns other name cable up &&
		"${other[@]}" ip address add 192.0.2.2/24 dev cable &&
		says "$port +qede +qede +cable in netns other +qedr" qedctl list &&
		fails_with "$port is in use by cable in netns other;" qedctl move cable rust
}

is_connected() {
	[[ -n $(ss -Htn state established src "$LOCAL_IP:$PORT") ]]
}

boot() {
	rm -rf /run/qed-rs && udevadm trigger --action=add "$sysfs" && udevadm settle
}

# An empty file is how the first release stored the choice.
choose_as_version_1() {
	mkdir -p /etc/qed-rs && : >"/etc/qed-rs/$PCI_DEV"
}

# As when the root file system is behind the port.
boot_spares_a_port_in_use() {
	local server client
	((++PORT))
	socat -u "TCP-LISTEN:$PORT" /dev/null &
	server=$!
	eventually 60 listens_on_tcp || return
	"${other[@]}" socat -u "TCP:$LOCAL_IP:$PORT" /dev/null &
	client=$!
	eventually 60 is_connected && choose_as_version_1 && boot && is_with qede &&
		says "qedctl $PCI_DEV: .* in use by socat \(pid $server\)" dmesg
	local status=$?
	kill $server
	wait $server $client
	return $status
}

boots_with_version_1() {
	choose_as_version_1 && boot && is_with qed_rs && is_node CA &&
		says "$PCI_DEV +qed_rs +qed_rs " qedctl list
}

names_kernel_consumers() {
	lab-driver up && nvme_export use_srq=0 && nvme_attach &&
		refuses "in use by nvme_rdma (kernel), nvmet_rdma (kernel);" c && is_with qed_rs && nvme_detach
}

moves_by_force() {
	hold_port &&
		says "moved to qede; interface enp2s0, RDMA device rocep2s0$" qedctl move rocep2s0 c --force
	local status=$?
	release_port && return $status
}

is_tagged_as_under_qede() {
	[[ $rust_tags == *ID_RDMA_ROCE=1*@roce.service* && $rust_tags == "$(udev_tags)" ]] ||
		{ echo "$rust_tags" && udev_tags && false; }
}

stores_under_the_c_driver() {
	fails_with "only tos can be set" qedctl set "$PCI_DEV" dcqcn_cnp_dscp=48 &&
		says "checked only once" qedctl set "$PCI_DEV" dcqcn_{notification_point=on,cnp_dscp=48} --boot &&
		qedctl set "$PCI_DEV" tos=104 --boot --now && has_tos 104
}

# A rule for the interface stands for the network manager, and notes what is set by then.
settings_come_before_the_interface() {
	echo 'dcqcn_cnp_dscp: 7' >>"$settings_file"
	echo 'ACTION=="add", SUBSYSTEM=="net", DRIVERS=="qed_rs",' \
		"RUN+=\"/bin/sh -c '/usr/sbin/qedctl show $PCI_DEV >/tmp/shown'\"" >/etc/udev/rules.d/99-test.rules
	udevadm control --reload && boot && rm /etc/udev/rules.d/99-test.rules && udevadm control --reload &&
		says 'dcqcn_cnp_dscp +48 +48.*tos +104 +104' cat /tmp/shown && has_cnp_dscp 48 && has_tos 104
}

names_a_bad_line() {
	says '^1$' grep -c "qedctl $PCI_DEV: $settings_file:4: .* is not NAME=VALUE" <(dmesg) &&
		cp "$settings_file" /etc/qed-rs/02:00.0.conf &&
		fails_with "$settings_file:4: " qedctl check &&
		fails_with "02:00.0.conf is not read" qedctl check && lab-driver up && rping_pair -S 64
}

outlast_a_rebind() {
	qedctl set "$PCI_DEV" dcqcn_cnp_dscp=46 tos=96 &&
		echo "$PCI_DEV" >/sys/bus/pci/drivers/qed_rs/unbind &&
		echo "$PCI_DEV" >/sys/bus/pci/drivers/qed_rs/bind &&
		udevadm settle && has_cnp_dscp 46 && has_tos 96
}

tos_outlasts_the_rdma_device() {
	rmmod qedr_rs && modprobe qedr_rs && udevadm settle && says '^rocep2s0$' rdma_device && has_tos 96
}

# udev's programs may not mount, and systemd may not have yet.
tos_waits_for_configfs() {
	umount /sys/kernel/config || return
	setpriv --bounding-set=-sys_admin qedctl set "$PCI_DEV" tos=32 &
	local setter=$!
	eventually 60 grep -q 32 "/run/qed-rs/$PCI_DEV.conf" && sleep 3 &&
		mount -t configfs none /sys/kernel/config && wait $setter && has_tos 32
}

tags_iwarp() {
	qedctl set "$PCI_DEV" enable_iwarp=on && is_node RNIC &&
		says 'ID_RDMA_IWARP=1.*@iwarp.service' udev_tags && [[ $(udev_tags) != *iwpmd* ]]
}

tests_iwarp_on_a_vlan() {
	ip link set "$NETDEV" up && ip address flush dev "$NETDEV" &&
		ip link add link "$NETDEV" name vlan5 up type vlan id 5 &&
		ip address add "$LOCAL_IP/24" dev vlan5 &&
		eventually 60 grep -q ACTIVE "$sysfs"/infiniband/*/ports/1/state &&
		says "passed: .* on vlan5" qedctl test iwp2s0
}

says_what_it_did() {
	qedctl move vlan5 c >/dev/null &&
		says "moved to qed_rs; interface enp2s0, RDMA device iwp2s0$" qedctl move "$PCI_DEV" rust &&
		says "was already with qed_rs" qedctl move "$PCI_DEV" rust
}

uninstall_keeps_only_the_settings() {
	local scripts=$LAB_CHECKOUT/scripts/install
	"$scripts/dkms.sh" "" >/dev/null && dkms add /usr/src/qed-rs-* >/dev/null &&
		"$scripts/remove.sh" "" && [[ ! -e /var/lib/dkms/qed-rs && ! -e /etc/qed-rs/$PCI_DEV ]] &&
		grep -q 'tos = 104' "$settings_file"
}

export DRIVER=c
lab-driver load || exit
make_modules_writable
install -D -t "/usr/lib/modules/$(uname -r)/updates" "$LAB_MODULES"/qed{,r}_rs.ko
depmod
install_tools
check "a move names the processes that have the device open" names_processes
check "an interface in another namespace is listed, and not moved" shows_another_namespace
start_udev
check "a boot leaves a port with a TCP connection where it is" boot_spares_a_port_in_use
check "an empty boot-choice file gives the port to the Rust driver" boots_with_version_1
rust_tags=$(udev_tags)
check "a move names the kernel's consumers" names_kernel_consumers
check "--force cuts a process off" moves_by_force
check "udev tags the RDMA device as it does under qede" is_tagged_as_under_qede
check "settings can be stored while the C driver has the port" stores_under_the_c_driver
check "at boot the settings are in place before the interface is" settings_come_before_the_interface
check "a bad line is logged once, and the port works" names_a_bad_line
check "settings outlast a rebind" outlast_a_rebind
check "the type of service outlasts the RDMA device" tos_outlasts_the_rdma_device
check "it is set once configfs is mounted" tos_waits_for_configfs
check "udev tags an iWARP device, and starts no iwpmd" tags_iwarp
check "the self-test finds an iWARP address on a VLAN" tests_iwarp_on_a_vlan
check "a move says what it did, with the names that udev has given" says_what_it_did
udevadm control --exit
check "uninstalling clears DKMS and the boot choice, and keeps the settings" uninstall_keeps_only_the_settings
