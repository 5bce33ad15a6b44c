# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# An administrator's two boots. What the first one writes to /etc, /usr and /var is kept in disk.tar.

source "$LAB_CHECKOUT/tests/e2e/lib/qedctl.sh"

release=$(uname -r)
# It stays with the C driver, and is cabled to the one that moves.
other_port=0000:03:00.0
library=/usr/lib/x86_64-linux-gnu/libibverbs/libqedr-rdmav34.so
firmware=/usr/lib/firmware/qed/qed_init_values_zipped-8.59.1.0.bin

boot() {
	start_udev && announce_ports
}

announce_ports() {
	udevadm trigger --action=add /sys/bus/pci/devices/{"$PCI_DEV",$other_port} && udevadm settle
}

# lists DRIVER DRIVER_AT_BOOT
lists() {
	local list
	list=$(qedctl list)
	grep -qE "^$PCI_DEV +$1 +$2 " <<<"$list" && grep -qE "^$other_port +qede +qede " <<<"$list" && return
	echo "$list"
	false
}

# Only udev has loaded the RDMA module.
carries_traffic() {
	udevadm settle && modprobe -a ib_uverbs rdma_ucm && lab-driver up && rping_pair -S 4000
}

# The other port gets a network namespace, so that the data has to cross the cable.
carries_tcp() {
	local other=(nsenter --net=/run/netns/other) interface
	interface=$(ls "/sys/bus/pci/devices/$other_port/net")
	seq 200000 >/tmp/sent
	ip netns add other && ip link set "$interface" netns other up &&
		"${other[@]}" ip address add 192.0.2.2/24 dev "$interface" &&
		pair tcp socat -u "TCP-LISTEN:$PORT" CREATE:/tmp/received -- \
			"${other[@]}" socat -u OPEN:/tmp/sent "TCP:$LOCAL_IP:$PORT" && cmp /tmp/sent /tmp/received
}

install_packages() {
	dpkg -i --ignore-depends="linux-image-$release" ./*.deb >/tmp/dpkg.log 2>&1 ||
		{ cat /tmp/dpkg.log && false; }
}

takes_no_port() {
	boot && lists qede qede && [[ ! -d /sys/module/qed_rs ]]
}

without_firmware() {
	mv $firmware /tmp/firmware
	fails_with "install firmware-qlogic" qedctl check &&
		fails_with "is missing" qedctl move "$PCI_DEV" rust &&
		fails_with "is missing" qedctl move "$PCI_DEV" rust --boot && lists qede qede
	local status=$?
	mv /tmp/firmware $firmware
	return $status
}

# is_refused_with ATTRIBUTE VALUE TEXT: a file covers the attribute, which the model cannot vary.
is_refused_with() {
	local attribute=/sys/bus/pci/devices/$PCI_DEV/$1
	echo "$2" >/tmp/attribute && mount --bind /tmp/attribute "$attribute" || return
	fails_with "$3" qedctl move "$PCI_DEV" rust
	local status=$?
	umount "$attribute" && ((status == 0)) && lists qede qede
}

waits_for_the_boot() {
	qedctl move "$PCI_DEV" rust --boot && announce_ports && lists qede qed_rs &&
		qedctl move "$PCI_DEV" c --boot && lists qede qede
}

# As at a boot, no driver has the port yet.
goes_back_after_a_failed_probe() {
	modprobe qed_rs && lists qede qede && echo "$PCI_DEV" >/sys/bus/pci/drivers/qede/unbind &&
		lab-model set ramrod-fail=1 &&
		fails_with "stays with qede" qedctl move "$PCI_DEV" rust && lists qede qede
}

moves_to_rust() {
	qedctl move " ${PCI_DEV#0000:}" Rust --boot --now && lists qed_rs qed_rs &&
		qedctl set "$PCI_DEV" dcqcn_notification_point=on dcqcn_cnp_dscp=48 tos=104 --boot
}

self_test_passes() {
	qedctl test "$NETDEV" >report.md
	local status=$?
	((status == 0)) && grep -q "^Loopback passed" report.md && grep -q 'fw.mgmt' report.md &&
		grep -q PORT_ACTIVE report.md && return
	cat report.md
	false
}

# names_the_provider TEXT
names_the_provider() {
	qedctl check | grep "provider: .*$1"
}

first_boot() {
	check "without ours, the check names libqedr" fails_with "provider: libqedr," qedctl check
	check "the packages install" install_packages
	check "installing takes no port from the C driver" takes_no_port
	check "the host passes the check" qedctl check
	check "a wrong port is named" fails_with "'00:1F.0' is no FastLinQ port" qedctl move 00:1F.0 c
	check "a missing firmware file stops a move" without_firmware
	check "so do virtual functions" is_refused_with sriov_numvfs 2 "virtual functions"
	check "a move from the next boot waits for it" waits_for_the_boot
	check "after a failed probe the C driver gets the port" goes_back_after_a_failed_probe
	check "the port moves to the Rust driver" moves_to_rust
	udevadm settle
	check "the self-test says that the link is down" fails_with "has no link" qedctl test "$PCI_DEV"
	check "rping works, with qedr_rs loaded by itself" carries_traffic
	check "the check names our provider" names_the_provider "ours for"
	check "so does a TCP transfer" carries_tcp
	check "the self-test passes" self_test_passes
	dpkg -L qed-rs-{tools,provider} "qed-rs-modules-$release" | grep '^/usr/.' |
		tar -cPf disk.tar --no-recursion -T - "/usr/lib/modules/$release"/modules.* \
			$library.distrib /etc/qed-rs{,/*} /var/lib/dpkg/{status,diversions,info/qed-rs-*}
}

# qede comes first, as from an initramfs.
boots_with_rust() {
	modprobe qede && boot && lists qed_rs qed_rs && carries_traffic
}

moves_to_c() {
	qedctl move "$NETDEV" c --boot --now && lists qede qede && modprobe qedr && carries_traffic
}

removes_packages() {
	dpkg --purge qed-rs-{tools,provider} "qed-rs-modules-$release" >/dev/null &&
		cmp $library /tmp/libqedr && [[ ! -e $library.distrib && -z $(dpkg-divert --list '*qedr*') ]] &&
		! modinfo qed_rs 2>/dev/null && [[ ! -e /etc/qed-rs && ! -e /usr/sbin/qedctl ]]
}

second_boot() {
	cp $library /tmp/libqedr
	tar -xPf disk.tar
	check "after a reboot each port has the driver chosen for it" boots_with_rust
	check "and its devlink parameters" has_cnp_dscp 48
	check "and its type of service" has_tos 104
	check "the port moves back to the C driver" moves_to_c
	check "and so to libqedr" names_the_provider "libqedr for .*not qedr_rs"
	check "the packages leave nothing behind" removes_packages
}

make_modules_writable
if [[ -e disk.tar ]]; then second_boot; else first_boot; fi
