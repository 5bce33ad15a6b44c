# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Loads and unloads the PCI driver alone, for each transport and each scope of load.
set -eu

# cycle SETTING...
cycle() {
	local setting
	for setting; do lab-model set "$setting"; done
	if [[ $DRIVER == c ]]; then
		modprobe qede
	else
		insmod "$LAB_MODULES/qed_rs.ko"
	fi
	test -e "/sys/bus/pci/devices/$PCI_DEV/driver"
	lab-driver unload
}

cycle transport=roce load=engine
cycle transport=iwarp occupant=boot-rom
cycle transport=roce load=port
cycle transport=iwarp load=function
cycle transport=none
cycle transport=roce ports=4 function=11 mode=npar vfs=15
cycle ports=2 function=1 mode=plain vfs=0 mfw=old load=port
