# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Loading, unloading, restarting, and probes that have to fail.
# lab: --no-load
# soak: --kernel debug --no-load

source ../lib/life.sh

firmware=/usr/lib/firmware/qed/qed_init_values_zipped-8.59.1.0.bin

# cycle SCOPE: the MFW has the driver initialise that much of the chip.
cycle() {
	lab-model set "load=$1" && dmesg -C && lab-driver load && lab-driver unload &&
		is_released && logged
}

for scope in engine port function; do
	check "load of the $scope and unload" cycle $scope
done

restart() {
	local before
	before=$(identity)
	devlink dev reload "pci/$PCI_DEV" && eventually 30 has_identity "$before" && carries_rdma
}

restart_while_down() {
	ip link set "$NETDEV" down && devlink dev reload "pci/$PCI_DEV" && port_is DOWN &&
		lab-driver up
}

failed_restart() {
	local index
	index=$(<"/sys/class/net/$NETDEV/ifindex")
	lab-model set mcp=silent
	! devlink dev reload "pci/$PCI_DEV" 2>/dev/null && cannot_do_dma && lab-model set mcp=normal &&
		devlink dev reload "pci/$PCI_DEV" && eventually 30 port_is ACTIVE &&
		[[ $(<"/sys/class/net/$NETDEV/ifindex") == "$index" ]]
}

unbind_with_device_open() {
	local server
	rping -s -a "$LOCAL_IP" -p 19000 &>/dev/null &
	server=$!
	PORT=19000 eventually 20 listens_on_cm || return
	# The stopped server cannot close the device, however long the driver waits.
	kill -STOP $server
	unbind && is_released
	local status=$?
	kill -9 $server 2>/dev/null
	wait $server 2>/dev/null
	return $status
}

lab-driver load
lab-model set load=engine
ip link set "$NETDEV" address 02:00:00:00:5a:01 mtu 4200
ip address add 198.51.100.7/24 dev "$NETDEV"
check "a restart keeps the interface, its addresses and the GUID, and rping works" restart
lab-model set load=function
check "a restart leaves an interface that is down so" restart_while_down
check "a restart that fails keeps the interface, and the next one works" failed_restart
check "unbinding does not wait for a process that has the device open" unbind_with_device_open

# refused PATTERN: the probe fails with one line, and leaves nothing behind.
refused() {
	dmesg -C
	! bind 2>/dev/null && logged "$1" && is_released
}

works_again() {
	bind && lab-driver up && unbind
}

mv $firmware /tmp/firmware
check "a missing firmware file is named" refused "firmware file *8.59.1.0.bin is missing"
head -c 400000 /tmp/firmware >$firmware
check "a truncated firmware file is named" refused "firmware file *: truncated*"
cp "${firmware/8.59.1.0/8.42.2.0}" $firmware
check "a firmware file of another version is named" refused "*wrong version: 8.42.2,*"
mv /tmp/firmware $firmware
check "binding works once the file is right" works_again

lab-model set mode=storage
check "a storage function is refused" refused "a storage function is not supported"
lab-model set mode=plain

# Binds by driver_override to the host bridge, which no other driver has.
refuses_another_device() {
	local PCI_DEV=0000:00:00.0
	dmesg -C
	echo qed_rs >"/sys/bus/pci/devices/$PCI_DEV/driver_override" && ! bind 2>/dev/null &&
		logged "a device of this kind is not supported" &&
		echo >"/sys/bus/pci/devices/$PCI_DEV/driver_override"
}

check "another device is refused" refuses_another_device
lab-model set occupant=old-driver
check "another port's older firmware is left running" refused "another port's driver runs firmware*"
lab-model set occupant=none

lab-model set mcp=silent
check "a silent management firmware is named" refused "the management firmware does not answer*"
lab-model set mcp=normal
check "binding works once the management firmware answers" works_again
